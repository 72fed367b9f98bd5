import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine

from fastclf.linear_model import linear_separability

IRIS, SPECIES = load_iris(return_X_y=True)


def verdict(X, y):
    """The answer, once its evidence has been checked here too."""
    found = linear_separability(X, y)
    X, y = X.toarray() if sp.issparse(X) else np.asarray(X), np.asarray(y)
    if found:
        scores = X @ found.coef.T + found.intercept
        chosen = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
        assert_array_equal(found.classes[chosen], y)
        return True
    rows = X[found.rows] - X[found.rows[0]]
    terms = np.column_stack([rows / abs(rows).max(axis=0).clip(1e-300), np.ones(len(rows))])
    assert found.weights.min() > 0
    assert (found.rivals != y[found.rows]).all()
    for label in found.classes:
        signs = (y[found.rows] == label) * 1 - (found.rivals == label)
        assert_allclose(signs * found.weights @ terms, 0, atol=1e-8)
    return False


@pytest.mark.parametrize(
    "form", [np.asarray, sp.csr_array, lambda X: X * [1e-9, 1, 1e9, 1] + [0, 1e6, 0, 0]]
)
def test_setosa_alone_is_separable(form):
    assert verdict(form(IRIS), np.where(SPECIES == 0, "setosa", "other"))
    assert not verdict(form(IRIS[50:]), SPECIES[50:])
    assert not verdict(form(IRIS), SPECIES)


def test_several_classes_need_only_an_argmax():
    assert verdict([[0], [1], [2]], list("abc"))  # no line parts the middle one from the rest
    assert verdict(*load_wine(return_X_y=True))
    assert not verdict([[0], [1], [2], [3]], list("abca"))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_wrong_row_among_many_is_found(n_classes, rng):
    X = rng.normal(size=(20_000, 5))
    scores = X @ rng.normal(size=(5, n_classes))
    y = scores.argmax(axis=1)
    assert verdict(X, y)
    y[12_345] = scores[12_345].argmin()
    assert not verdict(X, y)


@pytest.mark.parametrize("gap", [1e-3, 1e-8, 1e-12])
def test_a_narrow_gap_is_not_an_overlap(gap):
    assert verdict([[-1], [0.5], [0.5 + gap], [1]], [0, 0, 1, 1])
    assert not verdict([[-1], [0.5 + gap], [0.5], [1]], [0, 0, 1, 1])


def test_equal_rows_overlap_and_wide_rows_do_not(rng):
    assert not verdict([[1, 2], [1, 2]], [0, 1])
    assert verdict(rng.normal(size=(30, 200)), np.arange(30) % 3)
    with pytest.raises(ValueError, match="one class"):
        linear_separability(IRIS[:50], SPECIES[:50])


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_gap_across_two_columns_is_found(seed):
    rng = np.random.default_rng(seed)
    start, duration = 1.7e12 + rng.integers(0, 3e10, 2000), rng.integers(0, 1000, 2000)
    assert verdict(np.c_[start, start + duration], duration > 499)
    assert not verdict(np.c_[start, start + duration], duration % 2)


def test_rows_in_line_but_for_rounding_overlap():
    assert not verdict([[100.1, 0.7], [100.2, 1.4], [100.3, 2.1]], [0, 1, 0])


def test_unsorted_sparse_rows_work():
    assert verdict(sp.csr_array(([1.0, 2, 3], [1, 0, 1], [0, 2, 3])), [0, 1])

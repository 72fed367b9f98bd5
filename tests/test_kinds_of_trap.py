"""Faults that have been reported in single models of other libraries, each tried on all of ours."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tests.catalogue import MODELS, answer, counted_rows, fitted, name_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = counted_rows()


def each(condition=lambda model: True):
    return pytest.mark.parametrize("model", list(filter(condition, MODELS)), ids=name_of)


def named(*parts):
    return lambda model: any(part in name_of(model) for part in parts)


# Repeated rows change these models' random draws, their folds, or their counts of rows in a leaf.
counts_rows = named("SGD", "Perceptron", "MLP", "RandomForest", "CV", "HistGradient")


@each(lambda model: has_fit_parameter(model, "sample_weight") and not counts_rows(model))
def test_whole_weights_equal_repeats(model, rng):
    weights = rng.integers(4, size=len(y))
    model = clone(model).set_params(**{"tol": 1e-7} if named("SV")(model) else {})
    repeated = fitted(model, X.repeat(weights, axis=0), y.repeat(weights))
    weighted, seen = fitted(model, X, y, sample_weight=weights), X[weights > 0]
    assert_allclose(answer(weighted, seen), answer(repeated, seen), atol=2e-4)


@each(
    lambda m: has_fit_parameter(m, "sample_weight") and not named("CV", "Forest", "SGD", "Perc")(m)
)
def test_rows_of_no_weight_are_not_there(model, rng):
    junk, weights = rng.integers(9, size=(12, 4)) * 5.0, np.r_[np.ones(len(y)), np.zeros(12)]
    padded = fitted(model, np.r_[X, junk], np.r_[y, y[:12]], sample_weight=weights)
    assert_allclose(answer(padded, X), answer(fitted(model, X, y), X), atol=2e-3)


needs_origin = named("SGD", "Perceptron", "MLP", "NB", "SV", "Polynomial")


@each(lambda model: not needs_origin(model) or name_of(model) == "GaussianNB")
def test_a_column_may_lie_far_from_zero(model):
    far = X + np.array([0, 1.7e9, 0, -1e6])
    assert_allclose(answer(fitted(model, far, y), far), answer(fitted(model, X, y), X), atol=1e-3)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_a_radial_kernel_ignores_the_origin(name):
    model = clone(next(model for model in MODELS if name_of(model) == name)).set_params(gamma=0.1)
    far = X + np.array([0, 1.7e9, 0, -1e6])
    assert_allclose(answer(fitted(model, far, y), far), answer(fitted(model, X, y), X), atol=1e-2)


@each(named("Tree", "Forest", "Boost", "Stump", "LinearRegression", "Discriminant", "Scaler"))
def test_units_do_not_matter_without_a_penalty_or_a_distance(model):
    scaled = X * 2.0 ** np.array([-40, 0, 30, 60])
    found = answer(fitted(model, scaled, y), scaled)
    assert_allclose(found, answer(fitted(model, X, y), X), atol=1e-8)


LABELS = {
    "digits": np.array(["1", "10", "2"])[y],
    "objects": np.array([-5, 3, 2**40], object)[y],
    "nullable": pd.Series(np.array([7, 2**53 + 1, 2**53 + 3])[y], dtype="Int64"),
    "categories": pd.Categorical(np.array(list("abc"))[y], categories=list("zcba")),
    "floats": (y - 1.0).tolist(),
    "dates": np.datetime64("2020-01-01") + y,
}


@each(is_classifier)
def test_labels_of_any_type_name_the_same_classes(model):
    expected = fitted(model, X, y).predict(X)
    for labels in LABELS.values():
        names = np.array(list(labels)[:3], object)
        assert_array_equal(fitted(model, X, labels).predict(X), names[expected])


@each(lambda model: get_tags(model).input_tags.sparse)
def test_sparse_rows_may_be_read_only_with_64_bit_indices(model):
    rows = sp.csr_array(X)
    odd = sp.csr_array(rows.shape)
    odd.data, odd.indices, odd.indptr = (
        rows.data.copy(),
        *(part.astype(np.int64) for part in (rows.indices, rows.indptr)),
    )
    for part in odd.data, odd.indices, odd.indptr:
        part.flags.writeable = False
    assert_array_equal(answer(fitted(model, odd, y), odd), answer(fitted(model, rows, y), rows))


DEGENERATE = {
    "zeros": (0 * X, y),
    "constant": (0 * X + 3, y),
    "twin columns": (X[:, [0, 0, 1, 1]], y),
    "one class": (X, 0 * y),
    "one row": (X[:1], y[:1]),
    "a row a class": (X[:3], y[:3]),
    "one column": (X[:, :1], y),
    "wide": (np.tile(X[:9], 5), y[:9]),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@each()
def test_degenerate_data_gives_finite_answers_or_a_reason(model):
    for case, (rows, targets) in DEGENERATE.items():
        try:
            found = answer(fitted(model, rows, targets), rows)
        except ValueError as error:
            reasons = "class", "sample", "neighbours", "chance"
            assert any(word in str(error) for word in reasons), case  # noqa: PT017
        else:
            assert np.isfinite(found).all(), case

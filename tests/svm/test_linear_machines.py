import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from fastclf.svm import SVC, LinearSVC, LinearSVR
from tests.samples import blobs, regression_problem

SHAPES = [(150, 4), (40, 700)]  # for Newton's method, and for the dual
EXACT = {"tol": 1e-8, "max_iter": 1_000_000}


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"loss": "hinge"},
        {"multi_class": "crammer_singer"},
        {"intercept_scaling": 7, "C": 0.1},
        {"fit_intercept": False},
        {"class_weight": {1: 3}},
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_reach_liblinears_optimum(params, shape, n_classes, rng):
    X, y = blobs(*shape, n_classes, gap=0.5)
    weights = rng.integers(3, size=len(y))
    theirs = sklearn.svm.LinearSVC(**params, **EXACT).fit(X.repeat(weights, 0), y.repeat(weights))
    for form in np.asarray, sp.csr_array:
        ours = LinearSVC(**params, tol=1e-6).fit(form(X), y, weights)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
        assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_l1_penalty_reaches_liblinears_optimum(shape):
    X, y = blobs(*shape, 2, gap=0.5)
    theirs = sklearn.svm.LinearSVC("l1", C=0.05, **EXACT).fit(X, y)
    assert_allclose(LinearSVC("l1", C=0.05, tol=1e-6).fit(X, y).coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("epsilon", [0, 0.5])
@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_reach_liblinears_optimum(loss, epsilon, shape):
    X, y, _ = regression_problem(*shape)
    theirs = sklearn.svm.LinearSVR(loss=loss, epsilon=epsilon, **EXACT).fit(X, y)
    ours = LinearSVR(loss=loss, epsilon=epsilon, tol=1e-7).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


def test_the_hinge_converges_on_unscaled_columns():
    """Rows beside their opposites need no intercept, so a kernel machine gives the answer."""
    X, y = load_breast_cancer(return_X_y=True)
    X, y = np.vstack([X, -X]), np.append(y, 1 - y)
    expected = SVC(kernel="linear", tol=1e-6).fit(X, y).coef_
    assert_allclose(LinearSVC(loss="hinge").fit(X, y).coef_, expected, atol=1e-3)


def test_repeated_sparse_entries_are_summed():
    X, y = blobs(*SHAPES[1], 2)
    whole = sp.csr_array(X * (X > 1))
    parts = sp.csr_array(
        (whole.data.repeat(4) / 4, whole.indices.repeat(4), 4 * whole.indptr), X.shape
    )
    assert_allclose(
        LinearSVC(loss="hinge").fit(parts, y).coef_,
        LinearSVC(loss="hinge").fit(whole, y).coef_,
        atol=1e-5,
    )


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_threads_change_no_bit(loss):
    X, y = blobs(6000, 20, gap=0.3)
    assert_array_equal(*(LinearSVC(loss=loss, n_jobs=n).fit(X, y).coef_ for n in (1, 3)))


def test_what_cannot_be_done_says_so():
    X, y = blobs()
    with pytest.warns(ConvergenceWarning):
        assert LinearSVC(max_iter=1).fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="squared_hinge"):
        LinearSVC("l1", "hinge").fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        LinearSVC().fit(X, y, y == 0)


@pytest.mark.parametrize("outlier", [1e7, 1e10])
def test_the_size_of_an_outlier_does_not_move_a_regression(outlier, rng):
    X = rng.normal(size=(700, 4))
    y = X @ [1, 2, 0, 0] + 0.3 * rng.normal(size=700)
    near, far = (LinearSVR().fit(X, np.append(size, y[1:])).coef_ for size in (100, outlier))
    assert_allclose(far, near, atol=5e-3)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_many_rows_that_all_lie_within_epsilon_need_no_slope(loss, rng):
    X = rng.normal(size=(40_000, 5))
    assert not LinearSVR(loss=loss, epsilon=10).fit(X, X[:, 0]).coef_.any()

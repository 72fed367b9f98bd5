import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels

from fastclf.svm import SVC, SVR
from tests.samples import blobs, regression_problem

X, y = blobs(150, gap=0.8)
KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "poly", "coef0": 1, "degree": 2},
    {"kernel": "sigmoid", "gamma": 0.01},
]


def violation(model, matrix, targets, lower, upper, epsilon=0.0):
    """The most by which one row gains from rising more than another loses by falling."""
    coef = np.zeros(len(targets))
    coef[model.support_] = sp.csr_array(model.dual_coef_).toarray()[0]
    assert abs(coef.sum()) < 1e-9 * abs(coef).sum()
    assert ((lower <= coef) & (coef <= upper)).all()
    residuals = targets - matrix @ coef
    gains = (residuals + np.where(coef < 0, epsilon, -epsilon))[coef < upper]
    return gains.max() - (residuals + np.where(coef > 0, -epsilon, epsilon))[coef > lower].min()


@pytest.mark.parametrize("params", KERNELS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_classes_reach_libsvms_optimum(params, form, n_classes, rng):
    X, y = blobs(160, n_classes=n_classes)
    params = {"tol": 1e-9, "class_weight": {0: 2}, "decision_function_shape": "ovo", **params}
    ours, theirs = (cls(**params).fit(form(X), y) for cls in (SVC, sklearn.svm.SVC))
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    for shape, breaks in ("ovo", False), ("ovr", False), ("ovr", True):
        for model in ours, theirs:
            model.set_params(decision_function_shape=shape, break_ties=breaks)
        assert_allclose(
            ours.decision_function(form(X)), theirs.decision_function(form(X)), atol=1e-3
        )
        assert_array_equal(ours.predict(form(X)), theirs.predict(form(X)))


@pytest.mark.parametrize("params", KERNELS, ids=str)
def test_numbers_reach_libsvms_optimum(params):
    X, y, weights = regression_problem(120, 4)
    params = {"tol": 1e-9, "gamma": 0.2, **params}
    ours, theirs = (cls(**params).fit(X, y, weights) for cls in (SVR, sklearn.svm.SVR))
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize(("C", "tol"), [(1, 1e-3), (300, 1e-3), (1, 1e-8)])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_working_sets_end_within_tol_in_exact_arithmetic(C, tol, offset):
    X, y = blobs(1500, 6, 2, gap=0.4)
    X, signs = X + offset, 2.0 * y - 1
    matrix = np.exp(-0.3 * cdist(X, X, "sqeuclidean"))
    model = SVC(C=C, gamma=0.3, tol=tol).fit(X, y)
    assert violation(model, matrix, signs, C * signs.clip(max=0), C * signs.clip(0)) <= tol
    targets = np.sin(X[:, 0] - offset) + y
    model = SVR(C=C, gamma=0.3, tol=tol).fit(X, targets)
    assert violation(model, matrix, targets, -C, C, 0.1) <= tol


def test_very_sparse_rows_give_the_dense_fit(rng):
    X = sp.random_array((700, 400), density=0.02, format="csr", rng=rng)
    y = X @ rng.normal(size=400) > 0
    thin, full = SVC(tol=1e-8).fit(X, y), SVC(tol=1e-8).fit(X.toarray(), y)
    for rows in X, X.toarray():
        assert_allclose(thin.decision_function(rows), full.decision_function(rows), atol=1e-6)


def test_neither_threads_nor_the_cache_change_a_bit():
    X, y = blobs(3000, 30, gap=0.2)
    first, *others = (
        SVC(**params).fit(X, y) for params in ({"n_jobs": 1}, {"n_jobs": 3}, {"cache_size": 0.1})
    )
    for other in others:
        assert_array_equal(other.dual_coef_, first.dual_coef_)
        assert_array_equal(other.decision_function(X), first.decision_function(X))


def test_memory_follows_the_cache_size():
    X, y = blobs(8000, 5, 2, gap=0.1)  # the whole matrix would take 256 MB
    SVC().fit(X[:1000], y[:1000])
    tracemalloc.start()
    SVC(cache_size=4).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 << 20


def test_a_given_kernel_equals_its_name():
    expected = SVC(gamma=0.3, tol=1e-9).fit(X, y).decision_function(X[:9])
    matrix = pairwise_kernels(X, metric="rbf", gamma=0.3)
    assert_allclose(
        SVC(kernel="precomputed", tol=1e-9).fit(matrix, y).decision_function(matrix[:9]),
        expected,
        atol=1e-6,
    )
    by_index = SVC(kernel=lambda a, b: matrix[np.ix_(a, b)], tol=1e-9).fit(list(range(len(y))), y)
    assert_allclose(by_index.decision_function(list(range(9))), expected, atol=1e-6)
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, y)


def test_a_class_of_no_weight_is_not_there():
    kept = np.flatnonzero(y != 1)
    weighted, dropped = SVC().fit(X, y, y != 1), SVC().fit(X[kept], y[kept])
    assert weighted.classes_.tolist() == [0, 2]
    assert_array_equal(weighted.support_, kept[dropped.support_])
    assert_allclose(weighted.decision_function(X), dropped.decision_function(X), atol=1e-9)


def test_linear_weights_give_the_decisions():
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X + 100, y)
    assert_allclose(
        (X + 100) @ model.coef_.T + model.intercept_, model.decision_function(X + 100), atol=1e-9
    )
    assert not hasattr(SVC().fit(X, y), "coef_")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_as_good_as_libsvms(n_classes):
    X, y = blobs(900, n_classes=n_classes)
    ours, theirs = (
        cls(probability=True, random_state=0).fit(X[:400], y[:400]).predict_proba(X[400:])
        for cls in (SVC, sklearn.svm.SVC)
    )
    assert_allclose(ours.sum(axis=1), 1)
    assert log_loss(y[400:], ours) < 1.03 * log_loss(y[400:], theirs)
    assert not hasattr(SVC(), "predict_proba")


def test_unscaled_columns_converge():
    X, y = load_breast_cancer(return_X_y=True)
    signs = 2.0 * y - 1
    model = SVC(kernel="linear").fit(X, y)
    assert violation(model, X @ X.T, signs, signs.clip(max=0), signs.clip(0)) < 1.1e-3


def test_a_fit_that_is_cut_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVC(max_iter=3).fit(X, y).fit_status_ == 1


def test_attributes_that_no_longer_fit_are_refused():
    model = SVC().fit(X, y)
    model.n_support_ = model.n_support_ + 1000
    with pytest.raises(ValueError, match="no longer fit"):
        model.predict(X)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_machine_without_support_vectors_predicts_its_intercept(form):
    model = SVR(epsilon=9).fit(form(X), y)
    assert not len(model.support_)
    assert_array_equal(model.predict(form(X)), 1)


def test_sparse_columns_far_from_zero_keep_their_linear_weights():
    far = X + 1e12
    expected = SVC(kernel="linear").fit(far, y).coef_
    assert_allclose(SVC(kernel="linear").fit(sp.csr_array(far), y).coef_.toarray(), expected)


def test_a_fit_that_is_lost_to_rounding_warns():
    with pytest.warns(ConvergenceWarning):
        SVC(C=np.inf).fit(np.vstack([X, X[:3]]), np.append(y == 0, y[:3] != 0))


def test_coef_is_never_that_of_an_earlier_fit():
    model = SVC(kernel="linear").fit(X, y).set_params(kernel="rbf").fit(X, y)
    assert not hasattr(model.set_params(kernel="linear"), "coef_")


def test_a_full_column_among_sparse_ones_is_centred(rng):
    near = sp.random_array((234, 600), density=0.01, rng=rng).toarray()
    near[:, 0] = rng.integers(1, 9, len(near))
    far, labels = near + 1e9 * np.eye(600)[0], near[:, 0] + rng.normal(size=len(near)) > 4
    expected = SVC(kernel="linear").fit(near, labels).coef_
    found = SVC(kernel="linear").fit(sp.csr_array(far), labels).coef_
    assert_allclose(found.toarray(), expected, atol=5e-3)

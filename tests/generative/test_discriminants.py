import numpy as np
import pytest
import sklearn.discriminant_analysis as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import OAS

from fastclf.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from tests.samples import blobs

X, y = blobs(100)
MODELS = pytest.mark.parametrize(
    "model", [LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis]
)
SHRUNK = [{}, {"shrinkage": 0.3}, {"shrinkage": "auto"}, {"covariance_estimator": OAS()}]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("has_priors", [False, True])
@pytest.mark.parametrize(
    "params",
    [{"store_covariance": True}, *({"solver": s, **p} for s in ("lsqr", "eigen") for p in SHRUNK)],
)
def test_linear_fits_are_scikit_learns(n_classes, has_priors, params):
    rows, labels = blobs(101, 5, n_classes)
    priors = np.arange(1, n_classes + 1) / (n_classes * (n_classes + 1) / 2) if has_priors else None
    found, expected = (
        make(priors=priors, **params).fit(rows, labels)
        for make in (LinearDiscriminantAnalysis, theirs.LinearDiscriminantAnalysis)
    )
    for name in {"coef_", "intercept_", "means_", "covariance_", "explained_variance_ratio_"} & set(
        vars(expected)
    ):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9, err_msg=name)
    assert_allclose(found.predict_proba(rows), expected.predict_proba(rows), atol=1e-9)
    if found.solver != "lsqr":
        assert_allclose(abs(found.transform(rows)), abs(expected.transform(rows)), atol=1e-9)


def test_wide_linear_fits_are_scikit_learns():
    rows, labels = blobs(30, 80)
    expected = theirs.LinearDiscriminantAnalysis().fit(rows, labels)
    assert_allclose(LinearDiscriminantAnalysis().fit(rows, labels).coef_, expected.coef_, atol=1e-8)


@pytest.mark.parametrize(
    "params", [{"reg_param": 0.2}, *({"solver": "eigen", **p} for p in SHRUNK)]
)
def test_quadratic_fits_are_scikit_learns(params):
    found, expected = (
        make(store_covariance=True, **params).fit(X, y)
        for make in (QuadraticDiscriminantAnalysis, theirs.QuadraticDiscriminantAnalysis)
    )
    assert_allclose(found.decision_function(X), expected.decision_function(X))
    assert_allclose(found.scalings_, expected.scalings_)
    assert_allclose(np.abs(found.rotations_), np.abs(expected.rotations_), atol=1e-9)


@MODELS
def test_units_and_origins_do_not_matter(model):
    moved = X * [1e-9, 1, 1e9, 1] + [0, 1e7, 0, 0]
    assert_allclose(
        model().fit(moved, y).predict_proba(moved), model().fit(X, y).predict_proba(X), atol=1e-6
    )


@MODELS
def test_threads_change_no_bit(model):
    rows, labels = blobs(30_000, 20)
    assert_array_equal(*(model(n_jobs=n).fit(rows, labels).predict_proba(rows) for n in (1, 3)))


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_collinear_and_constant_columns_add_nothing_unless_they_give_the_class(solver):
    model, padded = (
        LinearDiscriminantAnalysis(solver),
        np.c_[X, X[:, 0] - X[:, 1], np.full(100, 0.1)],
    )
    assert_allclose(
        model.fit(padded, y).predict_proba(padded), model.fit(X, y).predict_proba(X), atol=1e-9
    )
    assert model.fit(np.c_[X, y], y).score(np.c_[X, y], y) == 1


def test_a_flat_class_is_named():
    with pytest.raises(np.linalg.LinAlgError, match="class 1 is not full rank"):
        QuadraticDiscriminantAnalysis().fit(np.c_[X, np.where(y == 1, 0, X[:, 0] ** 2)], y)


@MODELS
def test_the_gap_between_two_timestamps_is_kept(model, rng):
    start, duration = 1.7e9 + rng.uniform(0, 3e7, 2000), rng.uniform(0, 600, 2000)
    rows = np.c_[start, start + duration]
    assert model().fit(rows, duration > 300).score(rows, duration > 300) > 0.98


@MODELS
def test_a_class_with_no_prior_is_never_predicted(model):
    rows = X + 50 * (y[:, None] == 0)
    assert model(priors=[0, 0.5, 0.5]).fit(rows, y).predict(rows).all()


def test_a_huge_constant_does_not_disturb_shrinkage():
    model = LinearDiscriminantAnalysis("lsqr", shrinkage=0.1)
    for n in range(70, 100):
        huge, zero = (np.c_[X[:n], np.full(n, value)] for value in (1.7e18, 0))
        assert_allclose(
            model.fit(huge, y[:n]).predict_proba(huge), model.fit(zero, y[:n]).predict_proba(zero)
        )

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, make_multilabel_classification
from sklearn.exceptions import ConvergenceWarning

from fastclf.linear_model import LinearRegression, Ridge, RidgeClassifier, RidgeCV
from fastclf_kernels import products, scatter
from fastclf_kernels.regression import squares
from fastclf_kernels.samples import features_only
from tests.samples import awkward_matrix, blobs, regression_problem

SHAPES = pytest.mark.parametrize("shape", [(60, 7), (15, 40)], ids=["tall", "wide"])
FORMS = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
INTERCEPTS = pytest.mark.parametrize("fit_intercept", [True, False])


def exact_slopes(X, y, alpha=0):
    """From the centred normal equations, in rational arithmetic."""
    table = np.vectorize(Fraction, otypes=[object])(np.column_stack([X, y]))
    table -= table.sum(axis=0) / len(y)
    system = table[:, :-1].T @ table + Fraction(alpha) * np.eye(
        X.shape[1], X.shape[1] + 1, dtype=int
    )
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


def assert_same_fit(found, expected, atol=1e-9):
    assert np.shape(found.coef_) == np.shape(expected.coef_)
    assert np.shape(found.intercept_) == np.shape(expected.intercept_)
    assert_allclose(found.coef_, expected.coef_, atol=atol)
    assert_allclose(found.intercept_, expected.intercept_, atol=atol)


@pytest.mark.parametrize("kind", ["normal", "ties", "offset", "huge", "tiny", "scales", "sorted"])
@FORMS
def test_slopes_are_exact_in_any_units(kind, form, rng):
    X, y = awkward_matrix(kind, 50, 5, rng), rng.normal(size=50)
    assert_allclose(LinearRegression().fit(form(X), y).coef_, exact_slopes(X, y), rtol=1e-9)


@pytest.mark.parametrize(("low", "high", "rtol"), [(-9, -3, 1e-6), (0, 20, 1e-7)])
@pytest.mark.parametrize("alpha", [0, 1e-6])
def test_a_polynomial_of_degree_ten_keeps_every_term(low, high, rtol, alpha, rng):
    x = rng.uniform(low, high, 82)
    X, y = x[:, None] ** np.arange(1, 11), np.sin(x) + rng.normal(0, 0.01, 82)
    model = Ridge(alpha) if alpha else LinearRegression()
    assert_allclose(model.fit(X, y).coef_, exact_slopes(X, y, alpha), rtol=rtol)


@SHAPES
@FORMS
@INTERCEPTS
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_weighted_fits_of_several_outputs_are_scikit_learns(shape, form, fit_intercept, name):
    X, Y, weights = regression_problem(*shape, n_outputs=2)
    found = globals()[name](fit_intercept=fit_intercept).fit(form(X), Y, weights)
    assert_same_fit(found, getattr(theirs, name)(fit_intercept=fit_intercept).fit(X, Y, weights))


@SHAPES
def test_rank_and_singular_values_are_those_of_the_centred_rows(shape):
    X, y, _ = regression_problem(*shape)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == min(shape[0] - 1, shape[1])
    assert_allclose(model.singular_, np.linalg.svd(X - X.mean(axis=0))[1], atol=1e-9)


@SHAPES
@FORMS
def test_collinear_columns_and_repeated_rows_give_the_shortest_answer(shape, form):
    X, y, _ = regression_problem(*shape)
    levels = np.eye(3)[np.arange(len(y)) % 3]
    X = np.column_stack([X, 100 * X[:, 0] - X[:, 1], levels, np.full(len(y), 0.1)])
    X[-1] = X[0]
    expected = np.linalg.pinv(X - X.mean(axis=0), 1e-12) @ (y - y.mean())
    assert_allclose(LinearRegression().fit(form(X), y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("model", [LinearRegression(positive=True), Ridge(3, positive=True)])
def test_positive_fits_meet_their_conditions(model):
    X, y, _ = regression_problem(60, 7)
    y = X[:, :3].sum(axis=1) - X[:, 3] + y / 9
    slopes = X.T @ (model.fit(X, y).predict(X) - y) + getattr(model, "alpha", 0) * model.coef_
    assert 0 < np.count_nonzero(model.coef_ > 0) == np.count_nonzero(model.coef_) < 7
    assert_allclose(np.where(model.coef_ > 0, slopes, slopes.clip(max=0)), 0, atol=1e-9)


@SHAPES
@pytest.mark.parametrize("make", [LinearRegression, lambda: Ridge([0.5, 2], tol=1e-8)])
def test_iteration_finds_the_direct_answer(shape, make, monkeypatch):
    X, Y, weights = regression_problem(*shape, n_outputs=2)
    expected = make().fit(X, Y, weights)
    monkeypatch.setattr(squares, "_LARGEST_SPARSE", 0)
    assert_same_fit(make().fit(sp.csr_array(X), Y, weights), expected, atol=1e-4)
    with pytest.warns(ConvergenceWarning, match="after 1 steps"):
        Ridge(max_iter=1).fit(sp.csr_array(X), Y)


@pytest.mark.parametrize("width", [1, 5, 8, 23, 26, 75])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_our_own_tile_sums_the_products(width, dtype, rng, monkeypatch):
    monkeypatch.setattr(products, "_FEWEST_TILED", 0)
    monkeypatch.setattr(products, "_CALL_VALUES", 150 * width)
    X, weights = rng.normal(3, size=(1000, width)).astype(dtype), rng.integers(0, 3, 1000)
    X[0], weights[0] = 1e4, 1e-3  # the first row is the first origin
    found = scatter.scatter_matrix(features_only(X, weights * 1.0))
    assert_allclose(
        found.products / weights.sum(), np.cov(X.T, aweights=weights, ddof=0), 1e-9, 1e-12
    )


@pytest.mark.parametrize("model", [LinearRegression, Ridge])
def test_threads_change_no_bit(model):
    X, y, _ = regression_problem(20_000, 30)
    assert_array_equal(*(model(n_jobs=n).fit(X, y).coef_ for n in (1, 3)))


def test_float32_is_kept_unless_rounding_would_show():
    X, y, _ = regression_problem(60, 3)
    assert LinearRegression().fit(X.astype("f4"), y).predict(X.astype("f4")).dtype == np.float32
    far = (X + 1e5).astype("f4")
    expected = LinearRegression().fit(far.astype("f8"), y).predict(far)
    assert_allclose(LinearRegression().fit(far, y).predict(far), expected, atol=1e-6)


@SHAPES
@FORMS
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), RidgeCV()])
def test_nan_is_located_even_in_a_row_of_no_weight(shape, form, model):
    X, y, _ = regression_problem(*shape)
    X[3, 2] = np.nan
    for weights in None, np.arange(len(y)) != 3:
        with pytest.raises(ValueError, match="NaN, first at row 3, column 2"):
            model.fit(form(X), y, weights)


@pytest.mark.parametrize(
    "data", [blobs(n_classes=2), blobs(), make_multilabel_classification(random_state=0)]
)
def test_the_ridge_classifier_is_scikit_learns(data):
    class_weight = "balanced" if data[1].ndim == 1 else None
    found, expected = (
        make(class_weight=class_weight).fit(*data)
        for make in (RidgeClassifier, theirs.RidgeClassifier)
    )
    assert_same_fit(found, expected)
    assert_array_equal(found.predict(data[0]), expected.predict(data[0]))


@SHAPES
@FORMS
@INTERCEPTS
@pytest.mark.parametrize("n_alphas", [2, 7])  # few are solved one by one
def test_leave_one_out_errors_are_those_of_refits(shape, form, fit_intercept, n_alphas):
    X, y, weights = regression_problem(*shape)
    model = RidgeCV(
        np.geomspace(1e-3, 5, n_alphas), fit_intercept=fit_intercept, store_cv_results=True
    )
    for i, row in enumerate(model.fit(form(X), y, weights).cv_results_):
        others = np.where(np.arange(len(y)) == i, 0, weights)
        fits = [Ridge(a, fit_intercept=fit_intercept).fit(X, y, others) for a in model.alphas]
        errors = [weights[i] * (fit.predict(X[[i]])[0] - y[i]) ** 2 for fit in fits]
        assert_allclose(row, errors, rtol=1e-6)


@pytest.mark.parametrize(
    "params", [{}, {"cv": 4}, {"scoring": "neg_mean_absolute_error"}, {"alpha_per_target": True}]
)
def test_ridge_chooses_as_scikit_learns_does(params):
    X, y = load_diabetes(return_X_y=True)
    Y, alphas = np.column_stack([y, y[::-1] / 9]), np.logspace(-3, 2, 6)
    found, expected = (make(alphas, **params).fit(X, Y) for make in (RidgeCV, theirs.RidgeCV))
    assert_allclose([found.alpha_, found.best_score_], [expected.alpha_, expected.best_score_])
    assert_same_fit(found, expected, atol=1e-7)


@pytest.mark.parametrize("shape", [(40, 4), (10, 14)])
@pytest.mark.parametrize("unit", [1, 1e9])
@FORMS
def test_ridge_keeps_small_columns_beside_a_timestamp(shape, unit, form, rng):
    X, y, _ = regression_problem(*shape)
    X[:, -1] = unit * rng.integers(1.7e9, 2e9, len(y))
    assert_allclose(Ridge().fit(form(X), y).coef_, exact_slopes(X, y, 1), 1e-8)
    error = Ridge().fit(X[1:], y[1:]).predict(X[:1])[0] - y[0]
    found = RidgeCV([1.0], store_cv_results=True).fit(form(X), y).cv_results_[0, 0]
    assert found == pytest.approx(error**2, rel=1e-6)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge()])
def test_iteration_goes_on_after_one_huge_column_has_explained_most(model, rng, monkeypatch):
    X, y, _ = regression_problem(300, 60)
    X[:, 0] = rng.normal(0, 1e4, 300)
    expected = model.fit(X, y + X[:, 0]).coef_
    monkeypatch.setattr(squares, "_LARGEST_SPARSE", 0)
    assert_allclose(model.fit(sp.csr_array(X), y + X[:, 0]).coef_, expected, atol=1e-3)


def test_float32_dates_are_not_noise():
    X = (20240100 + 2 * np.arange(15, dtype="f4"))[:, None]
    assert LinearRegression().fit(X, np.arange(15.0)).coef_ == pytest.approx(0.5)


def test_a_duration_is_collinear_with_its_start_and_end(rng):
    start, duration = 1.7e12 + rng.integers(0, 3e10, 300), rng.integers(1, 60, 300)
    model = LinearRegression().fit(np.c_[start, start + duration, duration], 3 * duration)
    assert_allclose(model.coef_, [-1, 1, 2], atol=1e-4)

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold

from fastclf import linear_model
from fastclf.linear_model import ElasticNet, Lasso, LassoCV, LinearRegression, Ridge
from tests.samples import regression_problem

TIGHT = {"tol": 1e-12, "max_iter": 100_000}


def objective(model, X, y, weights=None):
    size = (
        model.l1_ratio * abs(model.coef_).sum() + (1 - model.l1_ratio) * (model.coef_**2).sum() / 2
    )
    return np.average((model.predict(X) - y) ** 2, weights=weights) / 2 + model.alpha * size


@pytest.mark.parametrize("shape", [(60, 7), (25, 70)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "params", [{"l1_ratio": 1}, {}, {"positive": True, "l1_ratio": 1}, {"fit_intercept": False}]
)
def test_default_fits_are_at_the_optimum(shape, form, params):
    X, Y, weights = regression_problem(*shape, n_outputs=2)
    found = ElasticNet(0.1, **params).fit(form(X), Y, weights)
    expected = theirs.ElasticNet(0.1, **params, **TIGHT).fit(X, Y, weights)
    assert_allclose(found.coef_, expected.coef_, atol=1e-6)
    assert_allclose(found.intercept_, expected.intercept_, atol=1e-6)
    assert_array_equal(found.sparse_coef_.toarray() != 0, expected.coef_ != 0)


def test_the_gap_bounds_what_an_unfinished_fit_has_left():
    X, y, _ = regression_problem(25, 70)
    with pytest.warns(ConvergenceWarning, match="max_iter=2 sweeps"):
        early = Lasso(0.01, max_iter=2).fit(X, y)
    assert 0 < objective(early, X, y) - objective(Lasso(0.01).fit(X, y), X, y) <= early.dual_gap_


def test_nearly_collinear_and_unscaled_columns_converge(rng):
    x = rng.uniform(1, 30, 200)
    X, y = x[:, None] ** np.arange(1, 6), np.sin(x / 3)
    model = Lasso(1e-3).fit(X, y)
    pulls = (X - X.mean(axis=0)).T @ (y - model.predict(X)) / len(y)
    assert_allclose(pulls, 1e-3 * np.sign(model.coef_), rtol=0.01)


def test_the_ends_of_the_penalty_are_other_models():
    X, y, _ = regression_problem(60, 7)
    assert_allclose(Lasso(0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_)
    assert_allclose(ElasticNet(0.1, l1_ratio=0).fit(X, y).coef_, Ridge(6).fit(X, y).coef_)


def test_a_warm_start_saves_sweeps_and_must_fit():
    X, y, _ = regression_problem(60, 7)
    model = Lasso(0.01, warm_start=True)
    assert model.fit(X, y).n_iter_ > model.fit(X, y).n_iter_
    with pytest.raises(ValueError, match="warm_start needs"):
        model.fit(X[:, 1:], y)


@pytest.mark.parametrize("shape", [(60, 7), (25, 40)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("name", "params"), [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.3, 0.9]})]
)
def test_paths_and_choices_are_scikit_learns(shape, form, name, params):
    X, y, weights = regression_problem(*shape)
    found, expected = (
        getattr(module, name)(alphas=8, eps=0.01, cv=3, **params, **TIGHT).fit(rows, y, weights)
        for module, rows in ((linear_model, form(X)), (theirs, X))
    )
    for attribute in "alphas_", "mse_path_", "alpha_", "coef_", "intercept_":
        assert_allclose(getattr(found, attribute), getattr(expected, attribute), 1e-6, 1e-7)


def test_groups_reach_the_splitter():
    X, y, _ = regression_problem(60, 7)
    groups, cv = np.arange(60) % 4, GroupKFold(4)
    listed = LassoCV(cv=list(cv.split(X, y, groups))).fit(X, y)
    assert_array_equal(LassoCV(cv=cv).fit(X, y, groups=groups).mse_path_, listed.mse_path_)


def test_a_sparse_timestamp_does_no_harm():
    X, y, _ = regression_problem(30, 60)
    X[:, 0] = 1.7e12 + 1e3 * X[:, 0]
    for model in Lasso(), LassoCV(alphas=[1, 3]):
        assert_allclose(
            model.fit(sp.csr_array(X), y).predict(X), model.fit(X, y).predict(X), atol=1e-4
        )

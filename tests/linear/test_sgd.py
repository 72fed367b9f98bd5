"""A seed fixes every step, so scikit-learn's weights are the expected ones."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fastclf import linear_model
from fastclf.linear_model import SGDClassifier, SGDRegressor
from tests.samples import blobs, regression_problem

X, NUMBERS, WEIGHTS = regression_problem(90, 5)
WEIGHTS = WEIGHTS / 2 + 0.1
LABELS = np.digitize(NUMBERS, [2, 4])
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 4}
LOSSES = "hinge", "squared_hinge", "modified_huber", "log_loss"
CASES = [
    *(("SGDClassifier", {"loss": loss, "alpha": 0.5}) for loss in LOSSES),
    ("SGDClassifier", {"penalty": "elasticnet", "alpha": 0.1, "class_weight": {0: 2}}),
    ("SGDClassifier", {"average": 30, "alpha": 0.1}),
    ("SGDClassifier", {"learning_rate": "pa1", "penalty": None}),
    ("Perceptron", {}),
    ("SGDRegressor", {}),
    ("SGDRegressor", {"loss": "huber", "average": True, "fit_intercept": False}),
    ("SGDRegressor", {"loss": "epsilon_insensitive", "learning_rate": "pa2", "penalty": None}),
    ("SGDRegressor", {"loss": "squared_epsilon_insensitive", "penalty": "l1", "alpha": 0.3}),
]


@pytest.mark.parametrize(("name", "params"), CASES)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_steps_are_scikit_learns(name, params, form):
    for y in [NUMBERS] if name == "SGDRegressor" else [LABELS, LABELS > 0]:
        found, expected = (
            getattr(module, name)(**params, tol=None, max_iter=4, random_state=1).fit(
                form(X), y, sample_weight=WEIGHTS
            )
            for module in (linear_model, theirs)
        )
        assert_allclose(found.coef_, expected.coef_, atol=1e-8)
        assert_allclose(found.intercept_, expected.intercept_, atol=1e-8)
        assert found.t_ == expected.t_
        if hasattr(expected, "predict_proba"):
            assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("name", ["SGDClassifier", "SGDRegressor", "Perceptron"])
def test_it_stops_when_scikit_learn_does(name):
    found, expected = (
        getattr(module, name)(random_state=0).fit(X, LABELS) for module in (linear_model, theirs)
    )
    assert found.n_iter_ == expected.n_iter_
    assert_allclose(found.coef_, expected.coef_)


@pytest.mark.parametrize("params", [{}, {"average": True, "penalty": "elasticnet"}])
def test_batches_take_the_steps_of_one_epoch(params):
    whole = SGDClassifier(alpha=0.1, **params, **IN_ORDER | {"max_iter": 1}).fit(X, LABELS)
    model = SGDClassifier(alpha=0.1, shuffle=False, **params)
    for rows in np.array_split(np.arange(90), 30):
        model.partial_fit(X[rows], LABELS[rows], classes=[0, 1, 2])
    assert_allclose(model.coef_, whole.coef_, atol=1e-10)


def test_the_loss_curve_approaches_the_least_objective():
    model = SGDRegressor(alpha=0.1, tol=None, max_iter=300, eta0=0.003, random_state=0).fit(
        X, NUMBERS
    )
    best = linear_model.Ridge(0.1 * len(X)).fit(X, NUMBERS)
    least = (np.mean((best.predict(X) - NUMBERS) ** 2) + 0.1 * best.coef_ @ best.coef_) / 2
    assert model.loss_curve_[0] > 2 * least
    assert model.loss_curve_[-1] == pytest.approx(least, rel=0.02)


@pytest.mark.parametrize("params", [{}, {"early_stopping": True}, {"learning_rate": "adaptive"}])
def test_it_stops_by_itself_with_the_same_bits_on_any_threads(params):
    data = blobs(20_000, 10)
    one, many = (SGDClassifier(random_state=0, n_jobs=n, **params).fit(*data) for n in (1, 3))
    assert_array_equal(one.coef_, many.coef_)
    assert len(one.loss_curve_) == one.n_iter_ < 1000
    assert one.score(*data) > theirs.LogisticRegression().fit(*data).score(*data) - 0.02


def test_a_row_of_no_weight_takes_no_step():
    weights = np.arange(90) % 3 > 0
    found = SGDRegressor(**IN_ORDER).fit(X, NUMBERS, sample_weight=weights)
    assert_array_equal(
        found.coef_, SGDRegressor(**IN_ORDER).fit(X[weights], NUMBERS[weights]).coef_
    )


def test_trouble_is_named():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        SGDRegressor(max_iter=2).fit(X, NUMBERS)
    with pytest.raises(ValueError, match="Scale the columns"):
        SGDRegressor().fit(X * 1e200, NUMBERS)
    with pytest.raises(ValueError, match="not among the classes"):
        SGDClassifier().partial_fit(X, LABELS, classes=[0, 1])


def test_learning_goes_on_from_weights_set_by_hand_or_once_averaged():
    averaged = SGDRegressor(average=True).fit(X, NUMBERS).set_params(average=False, shuffle=False)
    by_hand = SGDRegressor(shuffle=False, learning_rate="constant")
    by_hand.coef_, by_hand.intercept_ = averaged.coef_, averaged.intercept_
    averaged.set_params(learning_rate="constant").partial_fit(X, -NUMBERS)
    assert_allclose(averaged.coef_, by_hand.partial_fit(X, -NUMBERS).coef_)

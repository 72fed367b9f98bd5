import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.neural_network
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.exceptions import ConvergenceWarning

from fastclf.neural_network import MLPClassifier, MLPRegressor
from fastclf_kernels.neural import network
from fastclf_kernels.neural.optimisers import SUM
from fastclf_kernels.neural.training import Architecture, Examples, Trainer
from tests.samples import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = blobs(230, 7)
X *= abs(X) > 0.5
TARGETS = {
    "binary": y == 1,
    "classes": np.array(list("abc"))[y],
    "labels": (X[:, :3] > 0) * 1,
    "number": X[:, 0] ** 2,
    "numbers": X[:, :2] ** 2,
}


@pytest.mark.parametrize("hidden", [network.IDENTITY, network.RELU, network.TANH, network.LOGISTIC])
@pytest.mark.parametrize(
    "output", [network.IDENTITY, network.LOGISTIC, network.SOFTMAX, network.EXP]
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_gradients_equal_finite_differences(hidden, output, form, rng):
    targets = y[:, None] if output == network.SOFTMAX else TARGETS["labels"]
    examples = Examples(form(X), targets * 1.0, rng.random(len(y)), np.arange(40))
    trainer = Trainer(
        Architecture([7, 9, 5, 3], hidden, output),
        examples,
        np.float64,
        17,
        (SUM, 0.0, 0.0, 0.0),
        0.7,
    )
    flat = 0.4 * rng.normal(size=8 * 9 + 10 * 5 + 6 * 3)
    expected = approx_fprime(flat, lambda flat: trainer.loss_and_gradient(flat)[0])
    assert_allclose(trainer.loss_and_gradient(flat)[1], expected, rtol=1e-4, atol=1e-5)


def both(target, **params):
    name = "MLPRegressor" if target.startswith("number") else "MLPClassifier"
    params = {"hidden_layer_sizes": (70, 13), "max_iter": 8, "random_state": 0, **params}
    return globals()[name](**params), getattr(sklearn.neural_network, name)(**params)


def assert_same_weights(ours, theirs, atol=1e-9):
    for found, expected in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(found, expected, atol=atol)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"activation": "tanh", "batch_size": 31, "shuffle": False},
        {"activation": "logistic", "early_stopping": True, "n_iter_no_change": 2},
        {"solver": "sgd", "learning_rate": "invscaling", "hidden_layer_sizes": ()},
        {
            "solver": "sgd",
            "learning_rate": "adaptive",
            "tol": 1,
            "n_iter_no_change": 1,
            "nesterovs_momentum": False,
        },
    ],
    ids=str,
)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_seed_takes_scikit_learns_steps(params, target, form):
    ours, theirs = (model.fit(form(X), TARGETS[target], 1 + y) for model in both(target, **params))
    assert_same_weights(ours, theirs)
    assert_allclose(ours.loss_curve_, theirs.loss_curve_)
    assert ours.score(form(X), TARGETS[target]) == pytest.approx(theirs.score(X, TARGETS[target]))
    if hasattr(ours, "classes_"):
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize(("target", "params"), [("classes", {}), ("number", {"loss": "poisson"})])
def test_lbfgs_takes_scikit_learns_steps(target, params):
    ours, theirs = (
        model.fit(X, TARGETS[target]) for model in both(target, solver="lbfgs", **params)
    )
    assert_same_weights(ours, theirs, atol=1e-7)
    assert ours.loss_curve_[-1] == pytest.approx(theirs.loss_)
    assert not hasattr(ours, "partial_fit")


def test_float32_stays_float32():
    ours, theirs = (
        model.fit(X.astype(np.float32), y) for model in both("classes", activation="tanh")
    )
    assert_same_weights(ours, theirs, atol=1e-5)
    assert ours.predict_proba(X.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fits_keep_the_optimisers_state_through_a_pickle(solver):
    ours, theirs = both("classes", solver=solver)
    for rows in slice(100), y == 2, slice(100, None):
        ours = pickle.loads(pickle.dumps(ours)).partial_fit(X[rows], y[rows], classes=[0, 1, 2])
        theirs.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert_same_weights(ours, theirs)


def test_a_warm_start_goes_on_and_refuses_other_classes():
    ours, theirs = (model.fit(X, y).fit(X, y) for model in both("classes", warm_start=True))
    assert_same_weights(ours, theirs)
    with pytest.raises(ValueError, match="classes"):
        ours.fit(X, y + 1)
    with pytest.raises(ValueError, match="sizes"):
        ours.set_params(hidden_layer_sizes=4).fit(X, y)


def test_a_row_of_no_weight_is_not_there():
    weighted, dropped = both("number")[0], both("number")[0]
    assert_same_weights(weighted.fit(X, 1.0 * y, y > 0), dropped.fit(X[y > 0], 1.0 * y[y > 0]), 0)


def test_threads_change_no_bit():
    X, y = blobs(2000, 100)
    first, *others = (
        MLPClassifier((90, 40), max_iter=3, random_state=0, n_jobs=n).fit(X, y) for n in (1, 2, 5)
    )
    for other in others:
        assert other.loss_curve_ == first.loss_curve_
        assert_array_equal(other.predict_proba(X), first.predict_proba(X))


def test_divergence_is_named():
    model = MLPRegressor(solver="sgd", hidden_layer_sizes=(), learning_rate_init=10, random_state=0)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init"):
        model.fit(1e20 * X, y)
    assert not hasattr(model, "coefs_")
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model.set_params(max_iter=2).fit(X, y)


@pytest.mark.parametrize(("loss", "rate"), [("poisson", 3), ("squared_error", 30)])
def test_overflow_under_early_stopping_is_named(loss, rate):
    model = MLPRegressor(loss, solver="sgd", learning_rate_init=rate, early_stopping=True)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(random_state=0).fit(X[:150], TARGETS["number"][:150])


@pytest.mark.parametrize("option", ["early_stopping", "warm_start"])
def test_a_rising_loss_warns_under_any_option(option):
    model = MLPRegressor(learning_rate_init=1e3, max_iter=3, random_state=0, **{option: True})
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model.fit(X, y)


def test_an_easy_first_batch_is_no_divergence(recwarn, rng):
    for seed in range(10):
        model = MLPRegressor(hidden_layer_sizes=3, batch_size=1, max_iter=2, random_state=seed)
        model.fit(X, rng.normal(size=len(X)))
    assert not any("diverged" in str(warning.message) for warning in recwarn)


def test_gradients_that_overflow_adam_are_refused():
    with pytest.raises(ValueError, match="Scale the columns"):
        MLPRegressor(random_state=0).fit((X + 1e12).astype(np.float32), y)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_warm_start_learns_harder_targets(early_stopping, rng):
    model = MLPRegressor(learning_rate_init=0.01, batch_size=20, warm_start=True, random_state=0)
    model.set_params(early_stopping=early_stopping).fit(X, X[:, 0])
    harder = 0.3 * rng.normal(size=len(X)) - X[:, 0]
    assert model.fit(X, harder).score(X, harder) > 0.7

"""The fused kernel and the explicit Hessian, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastclf_kernels.linear.design import raw_design
from fastclf_kernels.linear.hessians import hessian
from fastclf_kernels.linear.losses import LogLoss
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.linear.sampling import sample_rows
from tests import twins

SHAPES = [(1, 1), (2, 3), (15, 4), (16, 7), (17, 8), (65, 9), (130, 150), (20_011, 16)]


def objective_of(X, y, weights, n_classes, l1=0.0):
    strengths = np.ones((X.shape[1] + 1, 1))
    penalty = Penalty(l1 * strengths, 0 * strengths)
    return Objective(raw_design(X, True), LogLoss(y.astype(np.int32), weights, n_classes), penalty)


@pytest.mark.parametrize("n_classes", [2, 3, 4, 9])
@pytest.mark.parametrize("form", [np.float64, np.float32, sp.csr_array])
@pytest.mark.parametrize("size", [0.3, 1e4])
def test_loss_gradient_and_scores_equal_numpys(n_classes, form, size, rng):
    for shape in SHAPES:
        X = (rng.normal(size=shape) * (rng.random(shape) < 0.7)).astype(np.float32).astype(float)
        y, weights = rng.integers(n_classes, size=len(X)), rng.integers(0, 3, len(X)) / 2
        weights[0] = 1
        objective = objective_of(form(X), y, weights, n_classes)
        theta = size * rng.normal(size=objective.shape)
        loss, slopes, pull = twins.log_loss_and_gradient(
            X, y, weights / weights.sum(), theta[:-1].T, theta[-1]
        )
        point = objective.at(theta)
        assert point.value == pytest.approx(loss, rel=1e-12, abs=1e-15)
        assert_allclose(point.gradient, np.vstack([slopes.T, pull]), atol=1e-11)
        assert_allclose(
            objective.passes.products(theta), X @ theta[:-1] + theta[-1], atol=1e-12 * size
        )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tiny_loss_keeps_its_digits(n_classes):
    objective = objective_of(np.ones((1, 1)), np.array([1]), None, n_classes)
    theta = np.zeros(objective.shape)
    theta[0, n_classes - 2] = 100
    point = objective.at(theta)
    assert point.value == pytest.approx((n_classes - 1) * np.exp(-100), rel=1e-13, abs=0)
    assert point.gradient[0, n_classes - 2] == pytest.approx(-point.value, rel=1e-13, abs=0)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_hessian_is_the_derivative_of_the_gradient(n_classes, rng):
    X, y = rng.normal(size=(40_000, 3)), rng.integers(n_classes, size=40_000)
    objective = objective_of(X, y, rng.random(40_000), n_classes, l1=1.0)
    theta = rng.normal(size=objective.shape)
    nudges = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    changes = [objective.at(theta + h).gradient - objective.at(theta - h).gradient for h in nudges]
    expected, curvature = (
        np.reshape(changes, (theta.size, -1)) / 2e-5,
        objective.at(theta).curvature,
    )
    assert_allclose(hessian(objective, curvature, 40_000), expected, atol=1e-9)
    assert_allclose(hessian(objective, curvature, 8000), expected, atol=0.05 * expected.max())


def test_a_sample_keeps_rare_important_rows_and_the_total():
    importance = np.ones(100_000)
    importance[[3, 99_999]], importance[500:600] = 1000, 0
    rows, multiplicities = sample_rows(importance, 1000)
    assert {3, 99_999} <= set(rows)
    assert multiplicities @ importance[rows] == pytest.approx(importance.sum())


@pytest.mark.parametrize(("l1", "l2"), [(1, 0), (0, 1), (1, 1), (0.01, 5), (5, 0.01)])
@pytest.mark.parametrize("n_outputs", [3, 4])
def test_no_shift_beats_the_best_shift(l1, l2, n_outputs, rng):
    penalty = Penalty(np.array([[l1]], float), np.array([[l2]], float))
    for theta in 3 + rng.lognormal(size=(10, 1, n_outputs)):
        grid = min(penalty.value(theta - shift) for shift in np.linspace(3, theta.max(), 200))
        assert penalty.value(theta - penalty.best_shift(theta)) <= grid + 1e-12

"""Probabilities from decision values."""

import numpy as np
from scipy.special import expit

from fastclf_kernels.runtime import Array, map_spans
from fastclf_kernels.svm.dual import Dual, Machine

_N_FOLDS, _SUREST = 5, 1e-7


def calibrate(dual: Dual, machine: Machine, weights: Array, seed: int) -> tuple[float, float]:
    """A and B such that the positive class has probability 1 / (1 + exp(A * decision + B)).

    They fit the decisions of machines that did not see each row (Platt, 1999). A row whose bounds
    are 0 takes no part in a fit, but its residual is still kept.
    """
    signs, (_, _, lower, upper, _) = dual.targets, machine.state
    order = np.random.default_rng(seed).permutation(len(signs))
    order = order[np.argsort(signs[order], kind="stable")]
    decisions = np.empty(len(signs))
    for held_out in (order[k::_N_FOLDS] for k in range(min(_N_FOLDS, len(order)))):
        is_used = np.ones(len(signs), bool)
        is_used[held_out] = False
        if abs(signs[is_used].mean()) == 1:
            decisions[held_out] = signs[is_used][0]
        else:
            fold = dual.solve(lower * is_used, upper * is_used, 0.0)
            decisions[held_out] = (signs - fold.state.residuals)[held_out] + fold.intercept
    return _sigmoid(decisions, signs > 0, weights)


def _sigmoid(decisions: Array, is_positive: Array, weights: Array) -> tuple[float, float]:
    """Newton's method on the log loss, with labels softened by one more row of each class."""
    positives = weights[is_positive].sum()
    negatives = weights[~is_positive].sum()
    goals = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    terms = np.vstack([decisions, np.ones(len(goals))])
    theta = np.zeros(2)

    def loss(theta: Array) -> float:
        return float(weights @ (np.logaddexp(0, theta @ terms) - goals * (theta @ terms)))

    for _ in range(100):
        p, before = expit(theta @ terms), loss(theta)
        gradient = terms @ (weights * (p - goals))
        step = np.linalg.lstsq(terms * (weights * p * (1 - p)) @ terms.T, gradient)[0]
        while loss(theta - step) > before and step @ gradient > 1e-12 * before:
            step /= 2
        theta = theta - step
        if step @ gradient <= 1e-12 * before:
            break
    return -theta[0], -theta[1]


def coupled(decisions: Array, slopes: Array, offsets: Array, n_classes: int) -> Array:
    """The probabilities that best agree with those of all pairs (Wu, Lin and Weng, 2004)."""
    firsts = expit(-(decisions * slopes + offsets)).clip(_SUREST, 1 - _SUREST)
    if n_classes == 2:
        return np.hstack([firsts, 1 - firsts])
    (i, j), own = np.triu_indices(n_classes, 1), np.arange(n_classes)

    def task(start: int, stop: int) -> Array:
        wins = np.zeros((stop - start, n_classes, n_classes))
        wins[:, i, j], wins[:, j, i] = firsts[start:stop], 1 - firsts[start:stop]
        matrix = -wins * wins.swapaxes(1, 2)
        matrix[:, own, own] = (wins**2).sum(axis=1)
        # Among shares that sum to 1, adding a constant moves no minimum, and makes it regular.
        shares = np.linalg.solve(matrix + 1, np.ones((n_classes, 1)))[..., 0].clip(1e-300)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    return np.vstack(map_spans(task, len(firsts), 30.0 * n_classes**2, most=1024))

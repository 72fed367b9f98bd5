"""Slow, obvious versions of the tuned kernels, to hold them against."""

import numpy as np
import sklearn.metrics
from scipy.special import logsumexp, softmax, xlogy

from fastclf import metrics


def both(name, *arguments, **options):
    """A metric's value by us, and by scikit-learn."""
    return [getattr(module, name)(*arguments, **options) for module in (metrics, sklearn.metrics)]


def distances(queries, X, metric, p=2):
    """Every distance, in extended precision and in units that cannot overflow."""
    queries, X = queries.astype(np.longdouble)[:, None], X.astype(np.longdouble)
    if metric == "hamming":
        return (queries != X).mean(axis=-1)
    if metric == "cosine":
        lengths = np.linalg.norm(queries, axis=-1) * np.linalg.norm(X, axis=-1)
        return (1 - (queries * X).sum(axis=-1) / np.where(lengths > 0, lengths, 1)).astype(float)
    p = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}.get(metric, p)
    gaps = np.abs(queries - X)
    widest = gaps.max(axis=-1, keepdims=True)
    widest[widest == 0] = 1
    return (widest[..., 0] * np.linalg.norm(gaps / widest, p, axis=-1)).astype(float)


def impurity(class_weights, criterion):
    """A node's impurity times its weight."""
    total = class_weights.sum()
    if total == 0:
        return 0.0
    shares = class_weights / total
    by_name = {
        "accuracy": 1 - shares.max(),
        "gini": 1 - shares @ shares,
        "entropy": -xlogy(shares, shares).sum(),
    }
    return total * by_name[criterion]


def best_rule(X, y, weights, criterion):
    """The first best (feature, threshold, missing goes left); the last is None with no NaN."""
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    best, rule = np.inf, (0, np.inf, None)
    for j, values in enumerate(X.T):
        missing = np.isnan(values)
        for threshold in np.unique(values[~missing]):
            for missing_left in (True, False) if missing.any() else (None,):
                left = (values <= threshold) | (missing & bool(missing_left))
                if left.all():
                    continue
                sides = (np.bincount(y[side], weights[side]) for side in (left, ~left))
                cost = sum(impurity(side, criterion) for side in sides)
                if cost < best - 1e-12 * weights.sum():
                    best, rule = cost, (j, threshold, missing_left)
    return rule


def log_loss_and_gradient(X, y, weights, coef, intercept):
    """The weighted sum of the log loss, and its gradients in `coef` and `intercept`."""
    scores = X @ coef.T + intercept
    if len(coef) == 1:
        scores = np.column_stack([np.zeros(len(y)), scores])
    loss = weights @ (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    residuals = weights[:, None] * (softmax(scores, axis=1) - np.eye(scores.shape[1])[y])
    residuals = residuals[:, -len(coef) :]
    return loss, (X.T @ residuals).T, residuals.sum(axis=0)


def counts_at_thresholds(is_positive, scores, weights):
    """Falling thresholds, and the negative and positive weight that reaches each."""
    thresholds = np.unique(scores[weights != 0])[::-1]
    reaches = scores >= thresholds[:, None]
    return thresholds, reaches @ (weights * ~is_positive), reaches @ (weights * is_positive)


def pairwise_auc(is_positive, scores, weights):
    positive, negative = scores[is_positive, None], scores[~is_positive]
    wins = (positive > negative) + (positive == negative) / 2
    pair_weights = np.outer(weights[is_positive], weights[~is_positive])
    return (wins * pair_weights).sum() / pair_weights.sum()

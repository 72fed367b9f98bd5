"""Seeded data of the kinds that break kernels."""

import numpy as np

KINDS = ["normal", "ties", "constant", "offset", "huge", "tiny", "scales", "outlier", "sorted"]


def awkward_matrix(kind, n_rows, n_columns, rng):
    X = rng.normal(size=(n_rows, n_columns))
    match kind:
        case "ties":
            return rng.integers(-1, 2, X.shape).astype(float)
        case "constant":
            X[:, ::2] = 0.1
        case "offset":
            X[:, 0] += 1.7e9
        case "huge":
            X *= 1e200
        case "tiny":
            X *= 1e-200
        case "scales":
            X *= 10.0 ** rng.integers(-6, 7, n_columns)
        case "outlier":
            X[rng.integers(n_rows, size=3)] *= [[1e10], [1e25], [1e60]]
        case "sorted":
            X.sort(axis=0)
    return X


def blobs(n_rows=120, n_features=4, n_classes=3, gap=1.0, seed=0):
    """Overlapping Gaussian classes, in turn."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    centres = gap * rng.normal(size=(n_classes, n_features))
    return rng.normal(size=(n_rows, n_features)) + centres[y], y


def regression_problem(n_rows, n_features, n_outputs=None, seed=0):
    """Correlated columns with many zeros, noisy targets, and weights of which some are 0."""
    rng = np.random.default_rng(seed)
    X = rng.normal(0.5, size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    X *= rng.random(X.shape) < 0.7
    outputs = () if n_outputs is None else (n_outputs,)
    y = X @ rng.normal(size=(n_features, *outputs)) + rng.normal(3, size=(n_rows, *outputs))
    return X, y, rng.uniform(0.2, 3, n_rows) * (np.arange(n_rows) % 7 != 1)

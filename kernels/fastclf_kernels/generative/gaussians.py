"""The log densities of Gaussian classes, and the pooling of their moments."""

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_spans, serial_blas
from fastclf_kernels.scanning import NonFiniteError, all_finite

_BLOCK_VALUES = 1 << 16  # with fewer, threads spend their time waiting for the interpreter lock


def overall_variances(weights: Array, means: Array, squares: Array) -> Array:
    """Of each column over all classes. It is exactly 0 for a constant."""
    gaps = (means - means[weights.argmax()])[weights > 0]
    shares = weights[weights > 0] / weights.sum()
    return np.asarray(squares.sum(axis=0) / weights.sum() + shares @ (gaps - shares @ gaps) ** 2)


def usable_variances(variances: Array, overall: Array) -> Array:
    """With no smoothing a variance may be 0. It then becomes a sliver of the column's own."""
    return np.where(variances > 0, variances, np.where(overall > 0, 1e-30 * overall, 1.0)).clip(
        1e-300
    )


def naive_scores(X: Array, means: Array, precisions: Array, offsets: Array) -> Array:
    """By row and class: offset - sum(precision * (x - mean)²) / 2, which must be finite."""
    scores = np.empty((len(X), len(means)))
    map_spans(
        lambda a, b: _naive_scores(X[a:b], means, precisions, offsets, scores[a:b]),
        len(X),
        0.4 * means.size,
    )
    return _checked(scores)


@kernel(reassociate=True)
def _naive_scores(X: Array, means: Array, precisions: Array, offsets: Array, scores: Array) -> None:
    for i in range(len(X)):
        for k in range(len(means)):
            total = 0.0
            for j in range(X.shape[1]):
                gap = X[i, j] - means[k, j]
                total += precisions[k, j] * gap * gap
            scores[i, k] = offsets[k] - total / 2


def quadratic_scores(X: Array, means: Array, whiteners: list[Array], offsets: Array) -> Array:
    """By row and class: offset - |(x - mean) @ whitener|² / 2, which must be finite."""
    scores = np.empty((len(X), len(means)))
    step = _BLOCK_VALUES // X.shape[1] + 128

    def task(start: int, stop: int) -> None:
        space = np.empty((2, min(step, stop - start), X.shape[1]))
        for at in range(start, stop, step):
            rows = slice(at, min(at + step, stop))
            gaps, white = space[:, : stop - at]
            for k, whitener in enumerate(whiteners):
                np.matmul(np.subtract(X[rows], means[k], out=gaps), whitener, out=white)
                scores[rows, k] = offsets[k] - np.einsum("ij,ij->i", white, white) / 2

    with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
        map_spans(task, len(X), means.size * (0.05 * X.shape[1] + 2), step, most=8)
    return _checked(scores)


def _checked(scores: Array) -> Array:
    if not all_finite(scores, allow_nan=False):
        raise NonFiniteError("The log densities overflow: X holds values that are too large.")
    return scores

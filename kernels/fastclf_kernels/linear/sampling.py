"""Importance samples of rows, for first estimates and approximate Hessians."""

import numpy as np

from fastclf_kernels.runtime import Array, kernel

PILOT_SHARE = 32  # a first estimate takes one row in so many


def sample_rows(importance: Array, size: int) -> tuple[Array, Array]:
    """At most `size` rows, and multiplicities that make any sum over them an unbiased estimate.

    The rows are laid end to end, each as long as its importance. One is drawn from each of `size`
    equal stretches, so sorted data and rare classes are sampled fairly. The seed is fixed.
    """
    stretch = importance.sum() / size
    points = (np.arange(size) + np.random.default_rng(0).random(size)) * stretch
    rows, hits = np.empty(size, np.intp), np.empty(size)
    count = _locate(importance, points, rows, hits)
    rows = rows[:count]
    return rows, hits[:count] * stretch / importance[rows]


@kernel
def _locate(lengths: Array, points: Array, rows: Array, hits: Array) -> int:
    """Find the rows in which sorted points lie, and how many lie in each."""
    end, n_passed, count = 0.0, 0, 0
    for i in range(len(lengths)):
        end += lengths[i]
        before = n_passed
        while n_passed < len(points) and points[n_passed] < end:
            n_passed += 1
        if n_passed > before:
            rows[count], hits[count] = i, n_passed - before
            count += 1
    return count

"""Weighted means, and sums of products about them, in one threaded pass.

Rows are measured from one of their own group, so a constant column deviates by exactly 0, and a
timestamp keeps its digits. If such a row proves to be far from its mean, the pass is made again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.centring import MOST_CANCELLED
from fastclf_kernels.preprocessing.statistics import ColumnMoments
from fastclf_kernels.products import products_about
from fastclf_kernels.row_blocks import RowFacts, row_facts
from fastclf_kernels.runtime import Array, kernel, sum_spans
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.samples import AnySample, Sample
from fastclf_kernels.scanning import NonFiniteError


class Scatter(NamedTuple):
    weights: Array  # by group
    means: Array  # by group and column
    products: Array  # a matrix, summed over the groups; or else squares, by group and column


def scatter_matrix(sample: AnySample, is_centred: bool = True) -> Scatter:
    """Raises `NonFiniteError` if any sum is not finite."""
    return sample.reduce(lambda part: _scatter_matrix(part, is_centred), _merged_matrices)


def scatter_squares(sample: AnySample) -> Scatter:
    """Only the sums of squares, of each group apart. `X` is dense, and `Y` has no columns."""
    return sample.reduce(_scatter_squares, _merged_squares)


def _merged_squares(*parts: Scatter) -> Scatter:
    first, second = (ColumnMoments(w[:, None], means, squares) for w, means, squares in parts)
    weights, means, squares = first.merged(second)
    return Scatter(weights[:, 0], means, squares)


def _merged_matrices(first: Scatter, second: Scatter) -> Scatter:
    weights, means, _ = _merged_squares(*(Scatter(w, m, 0 * m) for w, m, _ in (first, second)))
    masses = first.weights * (second.weights / np.where(weights > 0, weights, 1))
    gaps = np.sqrt(masses)[:, None] * (second.means - first.means)
    return Scatter(weights, means, first.products + second.products + gaps.T @ gaps)


def _scatter_matrix(sample: Sample, is_centred: bool) -> Scatter:
    def sums_about(origins: Array) -> tuple[Array, Array]:
        sums, products = products_about(sample, origins)
        return sums, products[:-1, :-1]

    return _centred(sample, sums_about, is_centred)


def _scatter_squares(sample: Sample) -> Scatter:
    X, width = sample.X, sample.width

    def sums_about(origins: Array) -> tuple[Array, Array]:
        def task(start: int, stop: int) -> Array:
            result = np.zeros((2, sample.n_groups, width + 1))
            _add_squares(X[start:stop], row_facts(sample, slice(start, stop)), origins, *result)
            return result

        most = min(max(len(X) // (32 * sample.n_groups), 2), 16)
        sums, squares = sum_spans(task, len(X), 0.5 * width + 3, most=most)
        return sums, squares[:, :width]

    return _centred(sample, sums_about, is_centred=True, is_matrix=False)


@np.errstate(over="ignore", invalid="ignore")
def _centred(
    sample: Sample,
    sums_about: Callable[[Array], tuple[Array, Array]],
    is_centred: bool,
    is_matrix: bool = True,
) -> Scatter:
    means = _first_rows(sample) if is_centred else np.zeros((sample.n_groups, sample.width))
    for _ in range(2):
        sums, products = sums_about(means)
        if not np.isfinite(products).all():
            raise NonFiniteError("The squares of the data overflow: scale it down.")
        weights, sums = sums[:, -1], sums[:, :-1]
        if not is_centred:
            break
        shifts = sums / np.where(weights > 0, weights, 1)[:, None]
        before = products.diagonal() if is_matrix else products
        lost = shifts * sums
        is_accurate = ((lost.sum(axis=0) if is_matrix else lost) <= MOST_CANCELLED * before).all()
        means = means + shifts
        products = products - (shifts.T @ sums if is_matrix else lost)
        if is_accurate:
            break
    return Scatter(weights, means, products)


def _first_rows(sample: Sample) -> Array:
    """A row of each group that has any weight."""
    if sample.groups is None:
        first = 0 if sample.weights is None else int(sample.weights.argmax())
        return np.concatenate(
            [dense(sample.X[first : first + 1]), sample.Y[first : first + 1]], axis=1
        )
    rows = np.full(sample.n_groups, -1)
    _find_first(row_facts(sample, slice(None)), sample.X.shape[0], rows)
    return np.where(rows[:, None] >= 0, np.hstack([dense(sample.X[rows]), sample.Y[rows]]), 0.0)


@kernel
def _find_first(facts: RowFacts, n_rows: int, rows: Array) -> None:
    n_missing = len(rows)
    for i in range(n_rows):
        weight, group = facts.weight_and_group(i)
        if weight > 0 and rows[group] < 0:
            rows[group], n_missing = i, n_missing - 1
            if n_missing == 0:
                return


@kernel
def _add_squares(X: Array, facts: RowFacts, origins: Array, sums: Array, squares: Array) -> None:
    for i in range(len(X)):
        weight, group = facts.weight_and_group(i)
        if weight > 0:
            sums[group, -1] += weight
            for j in range(X.shape[1]):
                gap = X[i, j] - origins[group, j]
                sums[group, j] += weight * gap
                squares[group, j] += weight * gap * gap

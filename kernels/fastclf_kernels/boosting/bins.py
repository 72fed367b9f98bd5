"""Bins at the quantiles of each feature, and the rows' codes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, map_spans
from fastclf_kernels.trees.binning import codes_of, column_blocks, sampled_rows
from fastclf_kernels.trees.nodes import N_CODES

_SAMPLE_ROWS = 200_000
_MARGINS = np.array([[1 - 1e-12], [1 + 1e-12]])  # for the rounding of shares and of sums


class Binned(NamedTuple):
    """Arrays by feature. The bin after a feature's last holds its missing values."""

    counts: Array
    edges: Array  # the largest value that each bin may hold
    n_categories: Array  # 0 for a number
    codes: Array  # by feature and row


def binned(
    X: Array, rows: Array, weights: Array | None, categories: Mapping[int, int], most: int
) -> Binned:
    """Of some rows of `X`, which are in order, and each have a weight."""
    sampled = sampled_rows(len(rows), _SAMPLE_ROWS)
    n_features, is_whole = X.shape[1], len(rows) == len(X)
    sample = X[sampled if is_whole else rows[sampled]]
    weights = None if weights is None else weights[sampled]
    counts = np.empty(n_features, np.int64)
    edges = np.full((n_features, N_CODES), np.nan)

    def task(start: int, stop: int) -> None:
        for block, columns in column_blocks(sample, start, stop):
            for j, column in enumerate(columns, block.start):
                cuts = (
                    np.arange(categories[j] - 1)
                    if j in categories
                    else _cuts(column, weights, most)
                )
                counts[j] = len(cuts) + 1
                edges[j, : len(cuts)] = cuts
                edges[j, len(cuts)] = np.inf

    map_spans(task, n_features, 8.0 * len(sample))
    n_categories = np.array([categories.get(j, 0) for j in range(n_features)])
    codes = codes_of(X, counts, edges)
    return Binned(counts, edges, n_categories, codes if is_whole else codes.take(rows, axis=1))


def _cuts(values: Array, weights: Array | None, most: int) -> Array:
    values, weights = in_order(values, weights)
    values = values[: values.searchsorted(np.inf, "right")]  # NaN sorts last
    rises = values[1:] > values[:-1]
    if np.count_nonzero(rises) < most:
        return midpoints(values[:-1][rises], values[1:][rises])
    cuts = quantiles(values, weights, np.arange(1, most) / most)
    if cuts[-1] == values[-1]:  # which would part nothing
        top = values.searchsorted(values[-1])
        cuts[cuts == values[-1]] = midpoints(values[top - 1], values[top])
    return np.unique(cuts)


def in_order(values: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """This may sort the values in place."""
    if weights is None:
        values.sort()
        return values, None
    order = values.argsort()
    return values[order], weights[order]


def quantiles(values: Array, weights: Array | None, shares: Array) -> Array:
    """Of sorted values. One that falls between two of them lies midway."""
    return midpoints(*straddling(values, weights, shares))


def straddling(values: Array, weights: Array | None, shares: Array) -> Array:
    """The sorted values just below each quantile, and those just above. They may be the same."""
    reached = None if weights is None else weights[: len(values)].cumsum()
    bounds = _MARGINS * (shares * (len(values) if reached is None else reached[-1]))
    places = bounds.astype(np.intp) if reached is None else reached.searchsorted(bounds)
    return np.asarray(values.take(places, mode="clip"))


@np.errstate(invalid="ignore")
def midpoints(low: Array, high: Array) -> Array:
    """In float64. None reaches `high`, unless `low` does."""
    middle = np.divide(low, 2, dtype=np.float64) + np.divide(high, 2, dtype=np.float64)
    return np.where((low <= middle) & (middle < high), middle, low)

"""One threaded pass that sorts every value into a bin of its feature."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, kernel, map_tasks, round_up, simd, uint64
from fastclf_kernels.runtime.threads import spans
from fastclf_kernels.scanning import NonFiniteError
from fastclf_kernels.stumps.scan import Targets

LANES = simd.FLOATS
_HIGH, _NEGATED_LOW, _WEIGHTS = range(3)  # the fields of a bin; there is a weight for each class
_SIGNS = np.array([1.0, -1.0])
_ROUNDER = 1.5 * 2**23  # adding and subtracting this rounds a float32 to an integer
_SAMPLE_ROWS = 255
_ROWS_PER_FIELD = 4
_CACHED_BYTES = 256 << 10  # of histograms that one pass over some of the features fills
_RUN_VALUES = 256  # are placed at a time
_AHEAD = 512  # values


class Histograms(NamedTuple):
    """Arrays over (feature, bin). An empty bin's lowest value is above its highest."""

    lows: Array
    highs: Array
    weights: Array  # by class, too; with one more bin, for the missing values


class _Binning(NamedTuple):
    """bin = round(slope * squash((x - centre) * scale) + intercept), where squash is like asinh.

    That never decreases with x, and spreads both light and heavy tails over the bins.
    """

    centres: Array
    scales: Array
    slopes: Array
    intercepts: Array


def affordable_bins(n_rows: int, n_classes: int) -> int:
    """The most bins for which a histogram is small beside its feature."""
    return n_rows // (_ROWS_PER_FIELD * (_WEIGHTS + n_classes))


def feature_groups(n_features: int, n_bins: int, n_classes: int) -> list[slice]:
    """Runs of features whose histograms fit in cache together."""
    width = round_up(_CACHED_BYTES // (8 * (n_bins + 1) * (_WEIGHTS + n_classes)) + 1, LANES)
    return [slice(j, min(j + width, n_features)) for j in range(0, n_features, width)]


def histograms(X: Array, targets: Targets, group: slice, n_bins: int) -> Histograms:
    """Raises `NonFiniteError` if a row with any weight holds infinity."""
    width = group.stop - group.start
    # Whole rows lie end to end, so several are placed as one long run, with no ragged vector.
    run_rows = round_up(_RUN_VALUES // width + 1, LANES) if width == X.shape[1] else 1
    binning = _choose_binning(X[:, group], n_bins, run_rows)

    def fill(rows: tuple[int, int]) -> Array:
        bins = np.zeros((width, n_bins + 1, _WEIGHTS + len(targets.totals)))
        bins[..., :_WEIGHTS] = -np.inf
        places = np.empty(len(binning.centres), np.int32)
        _fill(X, targets, binning, group.start, run_rows, *rows, places, bins)
        return bins

    most = max(1, min(8 * width // X.shape[1], len(X) // (32 * n_bins)))
    parts = np.array(map_tasks(fill, spans(len(X), 1.5 * (width + 1), most=most)))
    ends = parts[:, :, :-1, :_WEIGHTS].max(axis=0)
    if ends.max() == np.inf:
        raise NonFiniteError
    weights = np.ascontiguousarray(parts[..., _WEIGHTS:].sum(axis=0))
    return Histograms(-ends[..., _NEGATED_LOW], ends[..., _HIGH], weights)


def _choose_binning(X: Array, n_bins: int, repeats: int) -> _Binning:
    rows = np.arange(min(_SAMPLE_ROWS, 2 * n_bins)) * 2654435761 % len(X)  # scattered
    sample = np.sort(X[rows].T.astype(np.float64), axis=1)  # NaN comes last
    last = np.maximum(np.isfinite(sample).sum(axis=1, keepdims=True) - 1, 0)
    quantiles = np.take_along_axis(sample, last * [0, 1, 2, 3, 4] // 4, axis=1)
    low, lower, centre, upper, high = np.nan_to_num(quantiles).T
    with np.errstate(all="ignore"):
        spread = np.where(upper > lower, upper - lower, (high - low) / 8)
        scale = (1 / np.where(spread > 0, spread, 1.0)).clip(1e-300, 1e300)
        gaps = np.array([centre - low, high - centre])
        below, above = np.log2(1 + gaps * scale).clip(0, 128) + 0.25
    slope = n_bins / (below + above)
    columns = centre, scale, slope.astype(np.float32), (slope * below).astype(np.float32)
    length = round_up(len(centre) * repeats, LANES)
    return _Binning(*(np.resize(column, length) for column in columns))


@kernel
def _fill(
    X: Array,
    targets: Targets,
    binning: _Binning,
    first: int,
    run_rows: int,
    start: int,
    stop: int,
    places: Array,
    bins: Array,
) -> None:
    """Add some rows to the histograms of the features from `first` on."""
    width, n_places, n_fields = bins.shape
    for top in range(start, stop, run_rows):
        count = min(run_rows, stop - top)
        origin = top * X.shape[1] + first
        ahead = _AHEAD if run_rows > 1 else 8 * X.shape[1]
        _place(X, origin, count * width, ahead, binning, n_places - 1, n_fields, places)
        at = 0
        for i in range(top, top + count):
            weight = targets.weight(i)
            field = _WEIGHTS + targets.labels[uint64(i)]
            for j in range(width if weight > 0 else 0):
                cell = j * n_places * n_fields + places[uint64(at + j)]
                ends = simd.load(X, origin + at + j, 1) * simd.load(_SIGNS, 0, 2)
                # Adding 0 stops LLVM from making this a masked store, which AMD does slowly.
                simd.store(bins, cell, max(simd.load(bins, cell, 2), ends) + 0.0)
                simd.store(bins, cell + field, simd.load(bins, cell + field, 1) + weight)
            at += width


@inline
def _place(
    X: Array,
    origin: int,
    count: int,
    ahead: int,
    binning: _Binning,
    n_bins: int,
    n_fields: int,
    places: Array,
) -> None:
    """Find the bins of `count` consecutive values, as offsets into their histograms."""
    for j in range(0, count, LANES):
        simd.prefetch(X, origin + j + ahead)
        if j + LANES <= count:
            x = simd.load(X, origin + j, LANES)
        else:
            x = simd.load_first(X, origin + j, count - j, LANES)
        centres = simd.load(binning.centres, j, LANES)
        scales = simd.load(binning.scales, j, LANES)
        gap = simd.narrow((x - centres) * scales)
        size = abs(gap) + 1.0  # NaN for a missing value
        squashed = simd.where(gap, simd.rough_log2(size), -simd.rough_log2(size))
        slopes = simd.load(binning.slopes, j, LANES)
        place = simd.fma(squashed, slopes, simd.load(binning.intercepts, j, LANES))
        place = (min(max(place, 0.0), n_bins - 1) + _ROUNDER) - _ROUNDER
        simd.store_integers(places, j, simd.where(size, place, n_bins) * n_fields)

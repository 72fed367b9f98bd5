"""What discrete naive Bayes counts, and the scores that follow."""

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.entries import Entries, entries_of
from fastclf_kernels.linear.prediction import linear_scores
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, sum_spans
from fastclf_kernels.runtime.arrays import Csr, as_csr, canonical
from fastclf_kernels.scanning import NonFiniteError

_FRACTION, _NEGATIVE = 1, 2  # NaN counts as negative
_FEW_VALUES = 10_000


def class_sums(X: Matrix, labels: Array, weights: Array, n_classes: int) -> tuple[Array, bool]:
    """The weighted sum of each class's rows, and whether any value is negative."""
    rows = entries_of(X)

    def task(start: int, stop: int) -> Array:
        sums = np.zeros(n_classes * X.shape[1] + 1)
        sums[-1] = _add_rows(rows, labels, weights, start, stop, sums[:-1].reshape(n_classes, -1))
        return sums

    most = min(max(X.size // (16 * n_classes * X.shape[1]), 2), 16)
    sums = sum_spans(task, len(labels), X.size / len(labels) + 3, most=most)
    if not np.isfinite(sums).all():
        raise NonFiniteError("The sums of X overflow.")
    return sums[:-1].reshape(n_classes, -1), bool(sums[-1])


@kernel
def _add_rows(
    rows: Entries, labels: Array, weights: Array, start: int, stop: int, sums: Array
) -> bool:
    is_negative = False
    for i in range(start, stop):
        first, last = rows.reach(i)
        own = sums[labels[i]]
        weight = weights[i]
        for at in range(first, last):
            j, x = rows.item(i, at)
            own[j] += weight * x
            is_negative |= x < 0
    return is_negative


def binarised(X: Matrix, threshold: float) -> Matrix:
    """1 above the threshold, and else 0."""
    if sp.issparse(X) and _repeats(as_csr(X), np.full(X.shape[1], -1, np.int32)):
        X = canonical(X)
    values = X.data if sp.issparse(X) else X
    flags = np.empty(values.shape, np.float32)
    limit = values.dtype.type(threshold)
    map_spans(
        lambda a, b: np.greater(values[a:b], limit, out=flags[a:b]), len(values), values[:1].size
    )
    return sp.csr_array((flags, X.indices, X.indptr), X.shape) if sp.issparse(X) else flags


@kernel
def _repeats(X: Csr, last_rows: Array) -> bool:
    found = False
    for i in range(len(X.indptr) - 1):
        for e in range(X.indptr[i], X.indptr[i + 1]):
            found |= last_rows[X.indices[e]] == i
            last_rows[X.indices[e]] = i
    return found


def log_likelihoods(
    X: Matrix, if_present: Array, if_absent: Array | None = None, *, is_whole: bool = True
) -> Array:
    """X @ if_present.T + (1 - X) @ if_absent.T, where 0 times -inf is 0.

    Unless `is_whole`, two classes are measured from the first, which halves the work.
    """
    absent = np.zeros((len(if_present), 1)) if if_absent is None else if_absent
    if min(if_present.min(), absent.min()) == -np.inf:
        finite = [np.where(logs > -np.inf, logs, 0.0) for logs in (if_present, absent)]
        ruled_out = [1.0 * (logs == -np.inf) for logs in (if_present, absent)]
        n_given = 1 if if_absent is None else 2
        is_ruled_out = log_likelihoods(X, *ruled_out[:n_given]) > 0
        return np.where(is_ruled_out, -np.inf, log_likelihoods(X, *finite[:n_given]))
    slopes = if_present if if_absent is None else if_present - if_absent
    offsets = absent.sum(axis=1)
    is_relative = not is_whole and len(slopes) == 2 and X.size > _FEW_VALUES
    if is_relative:
        slopes, offsets = slopes[1:] - slopes[0], offsets[1:] - offsets[0]
    if (scores := linear_scores(X, slopes, offsets)) is None:
        raise NonFiniteError("The log likelihoods overflow.")
    return np.hstack([np.zeros_like(scores), scores]) if is_relative else scores


def category_counts(
    X: Array, labels: Array, weights: Array, n_classes: int, sizes: Array
) -> list[Array]:
    """For each feature, the weight by class and category. `X` must lie within `sizes`."""
    ends = sizes.cumsum()

    def task(start: int, stop: int) -> Array:
        counts = np.zeros((n_classes, ends[-1]))
        _count(X[start:stop], labels[start:stop], weights[start:stop], ends - sizes, counts)
        return counts

    counts = sum_spans(
        task, len(X), 1.5 * X.shape[1], most=2 if 16 * n_classes * ends[-1] > X.size else 16
    )
    return np.split(counts, ends[:-1], axis=1)


@kernel
def _count(X: Array, labels: Array, weights: Array, starts: Array, counts: Array) -> None:
    for i in range(len(X)):
        for j in range(X.shape[1]):
            counts[labels[i], starts[j] + int(X[i, j])] += weights[i]


def category_scores(X: Array, tables: list[Array], unseen: Array) -> Array:
    """The sum over the features of `tables[j][:, x]`, or past a table's end of `unseen[j]`."""
    sizes = np.array([table.shape[1] for table in tables])
    rows = np.vstack(
        [part for table, last in zip(tables, unseen, strict=True) for part in (table.T, last)]
    )
    rows = np.ascontiguousarray(rows)
    starts = (sizes + 1).cumsum() - sizes - 1
    scores = np.zeros((len(X), rows.shape[1]))
    map_spans(
        lambda a, b: _look_up(X[a:b], starts, sizes, rows, scores[a:b]),
        len(X),
        rows.shape[1] * X.shape[1],
    )
    return scores


@kernel
def _look_up(X: Array, starts: Array, sizes: Array, rows: Array, scores: Array) -> None:
    for i in range(len(X)):
        for k in range(rows.shape[1]):
            total = 0.0
            for j in range(X.shape[1]):
                total += rows[starts[j] + int(min(X[i, j], sizes[j])), k]
            scores[i, k] = total


def category_limits(X: Array) -> tuple[Array, bool] | None:
    """Each column's last category, and whether all values are whole. None if any is invalid."""

    def task(start: int, stop: int) -> Array:
        highs = np.zeros(X.shape[1])
        return np.append(highs, _find_faults(X[start:stop], highs))

    found = np.max(map_spans(task, len(X), 0.5 * X.shape[1]), axis=0)
    is_valid = np.isfinite(found).all() and found[-1] < _NEGATIVE
    return (np.floor(found[:-1]), found[-1] == 0) if is_valid else None


@kernel
def _find_faults(X: Array, highs: Array) -> int:
    faults = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            faults |= _FRACTION * (X[i, j] != np.floor(X[i, j])) | _NEGATIVE * (not X[i, j] >= 0)
            highs[j] = max(highs[j], X[i, j]) + 0.0
    return faults

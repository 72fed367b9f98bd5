"""The decision values of fitted machines. Each support vector meets each row once."""

import numpy as np

from fastclf_kernels.layouts import shifted
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, round_up
from fastclf_kernels.svm.points import PADDING, Fill, Source
from fastclf_kernels.tile import HEIGHT

_BLOCK_VALUES, _LEAST_BLOCK = 1 << 16, 8 * HEIGHT


def decision_values(
    fill: Fill, queries: Source, n_rows: int, coef: Array, counts: Array, intercepts: Array
) -> Array:
    """By row and machine. `fill` gives entries with an `Assembly`'s support vectors."""
    values = np.tile(intercepts, (n_rows, 1))
    starts = np.append(0, counts.cumsum())
    if not coef.size:
        return values
    pitch = round_up(coef.shape[1] + 1, PADDING)
    step = round_up(max(_BLOCK_VALUES // pitch, _LEAST_BLOCK), HEIGHT)

    def task(start: int, stop: int) -> None:
        block = np.empty((min(step, stop - start), pitch))
        for at in range(start, stop, step):
            rows = np.arange(at, min(at + step, stop))
            fill(queries, rows, block, rows - at)
            _add_support(block, coef, starts, values[at : at + len(rows)])

    map_spans(task, n_rows, pitch * (queries.entry_ns + 0.2 * len(coef)), step)
    return values


def linear_weights(vectors: Matrix, origin: Array, coef: Array, counts: Array) -> Array:
    """Each machine's weights on the features, for a linear kernel."""
    moved = vectors - origin if isinstance(vectors, np.ndarray) else shifted(vectors, origin)
    ends = counts.cumsum()
    sums = [coef[:, a:b] @ moved[a:b] for a, b in zip(ends - counts, ends, strict=True)]
    pairs = zip(*np.triu_indices(len(counts), 1), strict=True)
    return np.array([sums[i][j - 1] + sums[j][i] for i, j in pairs]) if len(sums) > 1 else sums[0]


@kernel(reassociate=True)
def _add_support(block: Array, coef: Array, starts: Array, values: Array) -> None:
    n_classes = len(starts) - 1
    for q in range(len(values)):
        for own in range(n_classes):
            for rival in range(len(coef)):
                total = 0.0
                for at in range(starts[own], starts[own + 1]):
                    total += coef[rival, at] * block[q, at]
                i, j = (own, rival + 1) if rival >= own else (rival, own)
                values[q, i * (2 * n_classes - i - 3) // 2 + j - 1] += total


def tally(values: Array, n_classes: int) -> tuple[Array, Array]:
    """By row and class: the pairs that it wins; and its leads, squashed within ±1/3."""
    votes, leads = np.zeros((2, len(values), n_classes))
    _tally(values, votes, leads)
    return votes, leads / (3 * (abs(leads) + 1))


@kernel
def _tally(values: Array, votes: Array, leads: Array) -> None:
    for q in range(len(values)):
        pair = 0
        for i in range(votes.shape[1]):
            for j in range(i + 1, votes.shape[1]):
                value, pair = values[q, pair], pair + 1
                votes[q, i if value > 0 else j] += 1
                leads[q, i], leads[q, j] = leads[q, i] + value, leads[q, j] - value

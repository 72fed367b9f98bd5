"""Coordinate descent on the dual of a linear support vector machine (Hsieh et al., 2008).

The coefficients are a sum of rows, each times its cost and its pull. Rows are settled one at a time
in a random order, and those that rest well within a bound are left out until the end.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastclf_kernels.entries import Entries, add_row, entries_of
from fastclf_kernels.randomness import random_bits
from fastclf_kernels.runtime import (
    Array,
    Matrix,
    inline,
    int64,
    kernel,
    map_spans,
    uint64,
)
from fastclf_kernels.runtime.threads import checkpoint

_CALL_VALUES = 20_000_000  # Ctrl-C is noticed between calls
_RUN_VALUES, _FEWEST_RUNS = 1024, 1000  # neighbouring rows are visited together, as memory is slow
_AHEAD = 3
_PROGRESS = np.dtype(
    [
        ("n_visits", "i8"),
        ("count", "i8"),
        ("position", "i8"),
        ("last_worst", "f8"),
        ("is_done", "?"),
    ]
)


class _Sweeps(NamedTuple):
    progress: Any
    rows: Array
    active: Array
    found: Array  # each row's violation
    order: Array  # of the active rows, in this sweep
    run: int
    tol: float
    by_mean: bool


class RowDual(Protocol):
    @property
    def costs(self) -> Array: ...

    def move_anchor(self) -> float:
        """After each sweep. Returns how far that moved the scores."""

    def settle(self, rows: Entries, i: int) -> float:
        """Solve for one row. Returns how far it was from optimal, or minus how far within."""


def descend(
    X: Matrix, dual: RowDual, tol: float, by_mean: bool, most: float, report: Callable[[], None]
) -> tuple[float, bool]:
    """The passes' worth of rows that were visited, and whether that was enough.

    It is, when a sweep of all rows finds no violation above `tol`, or else their mean within it.
    """
    rows = np.flatnonzero(dual.costs)
    length = X.size // X.shape[0] + 20
    run = min(_RUN_VALUES // length, len(rows) // _FEWEST_RUNS) + 1
    progress = np.zeros(1, _PROGRESS)[0]
    progress["count"], progress["last_worst"] = len(rows), np.inf
    sweeps = _Sweeps(
        progress, rows, rows.copy(), np.empty(X.shape[0]), rows.copy(), run, tol, by_mean
    )
    while progress["n_visits"] < most * len(rows) and not progress["is_done"] and checkpoint():
        _sweep(
            entries_of(X),
            dual,
            sweeps,
            min(most * len(rows), progress["n_visits"] + _CALL_VALUES / length),
        )
        report()
    return progress["n_visits"] / len(rows), bool(progress["is_done"])


@kernel
def _sweep(entries: Entries, dual: RowDual, sweeps: _Sweeps, until: float) -> None:
    progress, order = sweeps.progress, sweeps.order
    while progress["n_visits"] < until and not progress["is_done"]:
        count, start = progress["count"], progress["position"]
        if start == 0:
            _shuffle_runs(sweeps)
        stop = min(count, start + int(until) - progress["n_visits"] + 1)
        for at in range(start, stop):
            entries.foresee(order[min(at + _AHEAD, count - 1)])
            sweeps.found[order[at]] = dual.settle(entries, order[at])
        progress["n_visits"] += stop - start
        progress["position"] = stop % count
        if stop == count:
            _end_sweep(sweeps, dual.move_anchor())


@inline
def _shuffle_runs(sweeps: _Sweeps) -> None:
    count, order, run = sweeps.progress["count"], sweeps.order, sweeps.run
    for at in range(count):
        order[at] = sweeps.active[at]
    for k in range(1, count // run):
        other = int64(random_bits(sweeps.progress["n_visits"], k) % uint64(k + 1))
        for at in range(run):
            a, b = k * run + at, other * run + at
            order[a], order[b] = order[b], order[a]


@inline
def _end_sweep(sweeps: _Sweeps, drift: float) -> None:
    progress, rows, active, found = sweeps[:4]
    worst, total, count = drift, drift * len(rows), 0
    for at in range(progress["count"]):
        worst = max(worst, found[active[at]])
        total = total + max(found[active[at]], 0.0)
    for at in range(progress["count"]):
        active[count] = active[at]
        count += found[active[at]] >= -min(worst, progress["last_worst"])
    is_within = (total / len(rows) if sweeps.by_mean else worst) <= sweeps.tol
    progress["is_done"] = is_within and progress["count"] == len(rows)
    if is_within or count == 0:
        count = len(rows)
        for at in range(count):
            active[at] = rows[at]
    progress["count"], progress["last_worst"] = count, worst


def squared_lengths(X: Matrix) -> Array:
    rows, lengths = entries_of(X), np.empty(X.shape[0])
    map_spans(
        lambda a, b: _measure(rows, a, np.zeros(X.shape[1]), lengths[a:b]),
        len(lengths),
        X.size / len(lengths),
        most=4,
    )
    return lengths


@kernel
def _measure(rows: Entries, first: int, zeros: Array, lengths: Array) -> None:
    """A sparse row may list a column twice, so it is summed into place first."""
    for i in range(first, first + len(lengths)):
        add_row(rows, i, 1.0, zeros)
        (start, stop), total = rows.reach(i), 0.0
        for at in range(start, stop):
            j = rows.item(i, at)[0]
            total, zeros[j] = total + zeros[j] * zeros[j], 0.0
        lengths[i - first] = total

"""The dual of one machine, solved a working set at a time.

A set holds the rows that most violate optimality, and the latest free ones. Only those whose
coefficients then change need whole kernel rows, which are worked out in one batch.

Kernel entries are float32 while their rounding leaves most of `tol` to spare. The solver then stops
that much sooner within `tol`. Otherwise it goes on in float64.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, kernel
from fastclf_kernels.scanning import NonFiniteError
from fastclf_kernels.svm.points import Points, Source, entries
from fastclf_kernels.svm.row_cache import RowCache
from fastclf_kernels.svm.steps import DualState, offsets, solve_block

_LARGEST_WHOLE, _LARGEST_SET = 512, 1024
_LARGEST_POLISHED, _POLISHED_GAP = 100, 1e-11
_MOST_NEW, _PATIENCE = 192, 150  # rows on each side, in a round; and rounds
_SET_SHARE = 0.1  # of the gap: how far a working set is solved
_NOISE_REACH = 6  # typical errors, between two residuals
_MOST_NOISE = 0.75  # of tol
_HARMLESS_ROUNDING = 1e-3  # of the largest target


class Budget(NamedTuple):
    tol: float
    most_steps: int  # negative for 10 million, or 100 a row if that is more
    most_bytes: float
    report: Callable[..., None]  # is told the gap after each round


class Machine(NamedTuple):
    state: DualState
    intercept: float
    n_steps: int
    is_converged: bool


class Dual:
    """Problems on the same rows and targets, which share their kernel entries."""

    def __init__(self, source: Source, rows: Array, targets: Array, budget: Budget) -> None:
        self._source, self._rows, self.targets, self._budget = source, rows, targets, budget
        self._most_steps = (
            budget.most_steps if budget.most_steps >= 0 else max(10**7, 100 * len(rows))
        )
        self._noise: Array | None = None
        self._diagonal = np.zeros(len(rows))  # of the rows that have been in a working set
        if len(rows) <= _LARGEST_WHOLE:
            self._block = entries(source, rows)
            self._diagonal[:] = self._block.diagonal()
            return
        if isinstance(source, Points) and source.allows_single:
            self._noise = source.noise(rows)
        dtype = np.float64 if self._noise is None else np.float32
        self._cache = RowCache(source, rows, dtype, budget.most_bytes)

    def solve(
        self, lower: Array, upper: Array, epsilon: float, last: Machine | None = None
    ) -> Machine:
        """`last` is a solution to start from, whose bounds were these times one factor."""
        state = DualState(np.zeros(len(lower)), self.targets.copy(), lower, upper, epsilon)
        if last is not None:
            self._start_from(last.state, state)
        is_whole = len(lower) <= _LARGEST_WHOLE
        n_steps, is_converged = self._solve_whole(state) if is_whole else self._solve_sets(state)
        rounding = _rounding(state, self._diagonal)
        if math.isnan(rounding):
            raise NonFiniteError("The kernel's values overflow: scale X down, or lower gamma.")
        tol = self._budget.tol
        is_sound = rounding <= tol or rounding <= _HARMLESS_ROUNDING * abs(self.targets).max()
        return Machine(state, _intercept(state), n_steps, bool(is_converged and is_sound))

    def _start_from(self, old: DualState, new: DualState) -> None:
        """The best multiple of the old coefficients that the new bounds allow."""
        fitted = self.targets - old.residuals
        gain = self.targets @ old.coef - new.epsilon * abs(old.coef).sum()
        curvature = fitted @ old.coef
        if gain > 0 and curvature > 0:
            widest = new.upper.max() / old.upper.max()
            factor = min(gain / curvature, widest)
            new.coef[:], new.residuals[:] = factor * old.coef, self.targets - factor * fitted
            for before, after in zip(old[2:4], new[2:4], strict=True) if factor == widest else ():
                np.copyto(new.coef, after, where=old.coef == before)
            new.coef.clip(new.lower, new.upper, out=new.coef)

    def _solve_whole(self, state: DualState) -> tuple[int, bool]:
        n_steps, gap = solve_block(self._block, state, self._budget.tol, self._most_steps)
        self._budget.report(gap=gap)
        if gap <= self._budget.tol and len(self._block) <= _LARGEST_POLISHED:  # which costs little
            closer = state._replace(coef=state.coef.copy(), residuals=state.residuals.copy())
            if solve_block(self._block, closer, _POLISHED_GAP, 4000)[1] < gap:
                state.coef[:], state.residuals[:] = closer.coef, closer.residuals
        return n_steps, gap <= self._budget.tol

    def _solve_sets(self, state: DualState) -> tuple[int, bool]:
        n = len(state.coef)
        kept, n_steps = np.empty(0, np.int64), 0
        for n_rounds in range(1000 + 10 * n):
            if n_rounds % _PATIENCE == 0:  # a hard problem gets larger sets
                n_new = int(
                    min(
                        np.clip(n // 100, 18, _MOST_NEW) * (n_rounds // _PATIENCE + 1) ** 2,
                        _MOST_NEW,
                    )
                )
                # A kept row costs a read in each round, which is little if working it out is much.
                n_kept = int(
                    min(2 * n_new * max(self._source.entry_ns, 2), _LARGEST_SET - 2 * n_new)
                )
                scores = np.empty((2, n_new))
                chosen = np.empty((2, n_new), np.int64)
            tol = self._usable_tol(state)
            gap = _choose(state, scores, chosen)
            self._budget.report(gap=gap)
            if not gap > tol or n_steps >= self._most_steps:
                break
            is_fresh = np.zeros(n + 1, bool)
            is_fresh[chosen] = True  # -1 stands for none
            fresh = is_fresh[:-1].nonzero()[0]
            members = np.concatenate([fresh, kept[~is_fresh[kept]][:n_kept]])
            part, goal = state.part(members), max(_SET_SHARE * gap, tol / 2)
            block = self._cache.block(members)
            self._diagonal[members] = block.diagonal()
            count, _ = solve_block(block, part, goal, min(self._most_steps - n_steps, 10**5))
            del block  # before the next one is made
            changes = part.coef - state.coef[members]
            if not changes.any():
                break
            self._cache.subtract(members[changes != 0], changes[changes != 0], state.residuals)
            state.coef[members] = part.coef
            kept = members[part.free()]
            n_steps = n_steps + count
        return n_steps, gap <= tol

    def _usable_tol(self, state: DualState) -> float:
        """What rounding leaves of `tol`. If that is too little, this turns to float64."""
        tol = self._budget.tol
        if self._noise is None:
            return tol
        noise = _NOISE_REACH * float(np.linalg.norm(state.coef * self._noise))
        if noise <= _MOST_NOISE * tol:
            return tol - noise
        del self._cache
        self._noise, used = None, np.flatnonzero(state.coef)
        self._cache = RowCache(self._source, self._rows, np.float64, self._budget.most_bytes)
        state.residuals[:] = self.targets
        self._cache.subtract(used, state.coef[used], state.residuals)
        return tol


@kernel
def _rounding(state: DualState, diagonal: Array) -> float:
    """The error in a residual, from the terms that cancel in it. NaN if any is not finite."""
    longest = squares = check = 0.0
    for i in range(len(diagonal)):
        check += state.residuals[i] - state.residuals[i]
        if state.coef[i]:
            longest = max(longest, abs(diagonal[i]))
            squares += state.coef[i] ** 2 * abs(diagonal[i])
    return 2.0**-53 * math.sqrt(longest) * math.sqrt(squares) + check


@kernel
def _intercept(state: DualState) -> float:
    """The mean that the free rows ask for; with none, the middle of what the others allow."""
    total, count, highest, lowest = 0.0, 0, -np.inf, np.inf
    for i in range(len(state.coef)):
        rise, fall = offsets(state, i)
        gain, cost = state.residuals[i] + rise, state.residuals[i] + fall
        highest, lowest = max(highest, gain), min(lowest, cost)
        if rise == fall:
            total, count = total + gain, count + 1
    return total / count if count else (highest + lowest) / 2


@kernel
def _choose(state: DualState, scores: Array, chosen: Array) -> float:
    """Find the rows that gain most by rising, and that cost least to lower. Returns the gap."""
    for k in range(scores.shape[1]):
        scores[0, k], scores[1, k], chosen[0, k], chosen[1, k] = -np.inf, -np.inf, -1, -1
    highest = lowest = -np.inf
    for i in range(len(state.coef)):
        rise, fall = offsets(state, i)
        gain, saving = state.residuals[i] + rise, -(state.residuals[i] + fall)
        highest, lowest = max(highest, gain), max(lowest, saving)
        if gain > scores[0, 0]:
            _replace_least(scores[0], chosen[0], gain, i)
        if saving > scores[1, 0]:
            _replace_least(scores[1], chosen[1], saving, i)
    for k in range(scores.shape[1]):  # only those that violate with some other row
        chosen[0, k] = chosen[0, k] if scores[0, k] + lowest > 0 else -1
        chosen[1, k] = chosen[1, k] if scores[1, k] + highest > 0 else -1
    return highest + lowest


@inline
def _replace_least(heap: Array, rows: Array, score: float, row: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at], rows[at], at = heap[child], rows[child], child
    heap[at], rows[at] = score, row

"""The dual over a set of rows whose kernel matrix is at hand.

Each step moves two coefficients against each other, chosen by the gain that they promise (Fan, Chen
and Lin, 2005). Such steps crawl on badly scaled data, so Newton steps come in between.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.cholesky import Factorisation
from fastclf_kernels.runtime import Array, inline, kernel, simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.threads import checkpoint

_LANES = 2 * simd.DOUBLES
_POSITIONS = np.arange(float(_LANES))
_FLATTEST = 1e-300  # the curvature that stands for none, or for a negative one


class DualState(NamedTuple):
    coef: Array
    residuals: Array
    lower: Array
    upper: Array
    epsilon: float

    def part(self, members: Array) -> DualState:
        coef, residuals, lower, upper = (array[members] for array in self[:4])
        return DualState(coef, residuals, lower, upper, self.epsilon)

    def free(self) -> Array:
        return np.asarray((self.lower < self.coef) & (self.coef < self.upper) & (self.coef != 0))


@inline
def offsets(state: DualState, i: int) -> tuple[float, float]:
    """What to add to a residual for the gain of raising its coefficient, and the cost of lowering.

    At the optimum no gain exceeds any cost. The most by which one does is the *gap*.
    """
    coef, epsilon = state.coef[i], state.epsilon
    rise = (epsilon if coef < 0 else -epsilon) if coef < state.upper[i] else -np.inf
    return rise, (-epsilon if coef > 0 else epsilon) if coef > state.lower[i] else np.inf


def solve_block(block: Array, state: DualState, tol: float, most: int) -> tuple[int, float]:
    """Step in place until the gap is within `tol`. Returns the steps taken, and that gap."""
    space = np.zeros((4, block.shape[1]))
    n_steps = 0
    patience = 10 * len(block) + 2000
    while checkpoint():
        count, gap = _take_steps(block, state, space, tol, min(patience, most - n_steps))
        n_steps += count
        if count < patience or n_steps >= most or not gap > tol:
            break
        _newton_steps(block, state, budget_ns=2.0 * patience * len(block))
    return n_steps, gap


@np.errstate(all="ignore")
def _newton_steps(block: Array, state: DualState, budget_ns: float) -> None:
    """Solve for the free coefficients. Where one would pass a bound, stop there and solve again."""
    while budget_ns > 0 and len(free := np.flatnonzero(state.free())) > 2:
        coef, residuals, lower, upper, epsilon = state.part(free)
        matrix = block[free][:, free]
        slopes = residuals - epsilon * np.sign(coef)
        # The first moves against all the others, so that the sum stays 0.
        reduced = matrix[1:, 1:] - matrix[1:, :1] - matrix[:1, 1:] + matrix[0, 0]
        others = Factorisation(reduced).solve(slopes[1:] - slopes[0])
        step = np.append(-others.sum(), others)
        ends = np.where(step * coef < 0, 0.0, np.where(step > 0, upper, lower))
        reaches = np.where(step != 0, (ends - coef) / step, np.inf)
        length = min(reaches.min(), slopes @ step / max(others @ reduced @ others, _FLATTEST))
        if not 0 < length < np.inf:
            return
        state.coef[free] = np.where(reaches == length, ends, coef + length * step).clip(
            lower, upper
        )
        state.residuals[:] -= (state.coef[free] - coef) @ block[free, : len(block)]
        budget_ns -= 5e4 + len(free) ** 3 / 50 if length == reaches.min() else np.inf


@kernel
def _take_steps(
    block: Array, state: DualState, space: Array, tol: float, most: int
) -> tuple[int, float]:
    n, pitch = block.shape
    residuals, rises, falls, diagonal = space[0], space[1], space[2], space[3]
    for k in range(pitch):
        rises[k], falls[k] = offsets(state, k) if k < n else (-np.inf, np.inf)
        residuals[k], diagonal[k] = (state.residuals[k], block[k, k]) if k < n else (0.0, 0.0)
    n_steps, i, j, amount = 0, 0, 0, 0.0
    while True:
        top = simd.spread(-np.inf, 1, _LANES)
        places = simd.spread(0.0, 1, _LANES)
        low = -top
        for k in range(0, pitch, _LANES):
            change = simd.load(block, j * pitch + k, _LANES) - simd.load(
                block, i * pitch + k, _LANES
            )
            values = simd.load(residuals, k, _LANES) + change * amount
            simd.store(residuals, k, values)
            top, places = _keep_higher(top, places, values + simd.load(rises, k, _LANES), k)
            low = min(low, values + simd.load(falls, k, _LANES))
        i, highest = _winner(top, places), simd.largest(top)
        gap = highest - simd.smallest(low)
        if not gap > tol or n_steps >= most:
            break
        top = simd.spread(-np.inf, 1, _LANES)
        places = simd.spread(0.0, 1, _LANES)
        for k in range(0, pitch, _LANES):
            slopes = max(
                highest - (simd.load(residuals, k, _LANES) + simd.load(falls, k, _LANES)), 0.0
            )
            own = simd.load(diagonal, k, _LANES) + diagonal[i]
            curvatures = max(own - 2.0 * simd.load(block, i * pitch + k, _LANES), _FLATTEST)
            top, places = _keep_higher(top, places, slopes * slopes / curvatures, k)
        j = _winner(top, places)
        curvature = max(diagonal[i] + diagonal[j] - 2 * block[i, j], _FLATTEST)
        amount = _move(state, i, j, (highest - residuals[j] - falls[j]) / curvature)
        if not amount > 0:
            break
        rises[i], falls[i] = offsets(state, i)
        rises[j], falls[j] = offsets(state, j)
        n_steps += 1
    for k in range(n):
        state.residuals[k] = residuals[k]
    return n_steps, gap


@inline
def _keep_higher(top: Block, places: Block, values: Block, first: int) -> tuple[Block, Block]:
    return max(top, values), simd.where(values - top, float(first), places)


@inline
def _winner(top: Block, places: Block) -> int:
    """The first position of the highest value."""
    positions = places + simd.load(_POSITIONS, 0, _LANES)
    return int(simd.smallest(simd.where(simd.largest(top) - top, np.inf, positions)))


@inline
def _move(state: DualState, i: int, j: int, wanted: float) -> float:
    """Raise one coefficient and lower another, no further than a bound or 0. Returns how far."""
    first, second = state.coef[i], state.coef[j]
    ceiling = 0.0 if first < 0 else state.upper[i]
    floor = 0.0 if second > 0 else state.lower[j]
    amount = min(wanted, ceiling - first, second - floor)
    state.coef[i] = ceiling if amount == ceiling - first else min(first + amount, ceiling)
    state.coef[j] = floor if amount == second - floor else max(second - amount, floor)
    return amount if state.coef[i] != first or state.coef[j] != second else 0.0

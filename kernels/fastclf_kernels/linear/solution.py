"""What solvers yield, and the loop that runs one to its end."""

import enum
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastclf_kernels.runtime import Array

_ROUNDING = 1e-12


class Iterate(NamedTuple):
    theta: Array
    value: float
    converged: bool


class Outcome(enum.Enum):
    CONVERGED = enum.auto()
    OUT_OF_ITERATIONS = enum.auto()
    DIVERGED = enum.auto()  # the value rose, or overflowed
    STALLED = enum.auto()  # no step lowers the value, though the model says that one should


class Solution(NamedTuple):
    theta: Array  # the best that was seen, so always finite
    values: list[float]  # after each iteration
    outcome: Outcome


def solve(iterates: Iterator[Iterate], max_iter: int, report: Callable[[float], None]) -> Solution:
    """Run a solver, whose first iterate is its starting point. `report` gets each later value."""
    best, values, has_risen = next(iterates), [], False
    for iterate in itertools.islice(iterates, max_iter):
        values.append(iterate.value)
        report(iterate.value)
        if iterate.converged:
            return Solution(iterate.theta, values, Outcome.CONVERGED)
        if iterate.value <= best.value * (1 + _ROUNDING):
            best = iterate
        else:
            has_risen = True
    ending = Outcome.OUT_OF_ITERATIONS if len(values) == max_iter else Outcome.STALLED
    return Solution(best.theta, values, Outcome.DIVERGED if has_risen else ending)

"""What solvers yield, and the loop that runs one to its end."""

import enum
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastclf_kernels.runtime import Array

_LEAST_RISE = 1e-12  # as a share of the value; less may be rounding


class Iterate(NamedTuple):
    theta: Array
    value: float
    converged: bool


class Outcome(enum.Enum):
    CONVERGED = enum.auto()
    OUT_OF_ITERATIONS = enum.auto()
    DIVERGED = enum.auto()  # in the second half of the run the value still rose, or it overflowed
    STALLED = enum.auto()  # no step lowers the value, though the model says that one should


class Solution(NamedTuple):
    theta: Array  # the best that was seen, so always finite
    value: float
    values: list[float]  # after each iteration
    outcome: Outcome


def solve(iterates: Iterator[Iterate], max_iter: int, report: Callable[[float], None]) -> Solution:
    """Run a solver, whose first iterate is its starting point. `report` gets each later value."""
    best, values, last_rise = next(iterates), [], -1
    for iterate in itertools.islice(iterates, max_iter):
        values.append(iterate.value)
        report(iterate.value)
        if iterate.converged:
            return Solution(iterate.theta, iterate.value, values, Outcome.CONVERGED)
        if iterate.value <= best.value * (1 + _LEAST_RISE):
            best = iterate
        else:
            last_rise = len(values)
    ending = Outcome.OUT_OF_ITERATIONS if len(values) == max_iter else Outcome.STALLED
    is_unsettled = last_rise > len(values) / 2
    return Solution(best.theta, best.value, values, Outcome.DIVERGED if is_unsettled else ending)

"""The logistic objective over rows in chunks: each is an objective, and this is their mean."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.linear.design import SAMPLE_ROWS, measured_design
from fastclf_kernels.linear.losses import LogLoss
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.linear.problem import Settings, design_and_penalty
from fastclf_kernels.linear.sampling import PILOT_SHARE, sample_rows
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.samples import Chunks, Sample, class_sizes, stacked, taken

_ROUND_TRIP_NS = 3e7
_NARROW = 100  # columns
_MOST_L1_PARAMETERS = 5000  # coordinate descent needs the rows, so all steps use the Hessian


class _Frame(NamedTuple):
    """What turns a chunk into an objective. It is small, as it is sent with every task."""

    offset: Array
    scale: Array
    has_intercept: bool

    def objective(self, part: Sample, penalty: Penalty | None = None) -> Objective:
        design = measured_design(part.X, *self)
        penalty = penalty or Penalty(*np.zeros((2, design.n_terms, 1)))
        return Objective(design, _loss(part), penalty)


def _loss(part: Sample) -> LogLoss:
    return LogLoss(np.asarray(part.groups), part.weights, part.n_groups)


def _drawn(chunks: Chunks, share: float) -> Sample:
    """A share of each chunk's rows, weighted to stand for all of them."""

    def draw(part: Sample) -> Sample:
        loss = _loss(part)
        rows, counts = sample_rows(loss.importance(), math.ceil(share * part.shape[0]))
        return taken(part, rows)._replace(weights=loss.total_weight * loss.weights[rows] * counts)

    return chunks.reduce(draw, stacked)


class ChunkedObjective(Objective):
    """Its design holds a few rows, and its loss one for each class.

    A point's curvature is only its parameters, from which each chunk works out its own.
    """

    holds_rows = False

    def __init__(self, chunks: Chunks, settings: Settings) -> None:
        n_rows, n_features = chunks.shape
        # One trip to the chunks serves the design and, on narrow data, the first steps too.
        size = n_rows // PILOT_SHARE if n_features <= _NARROW else 0
        few = _drawn(chunks, max(size, SAMPLE_ROWS) / n_rows)
        loss = LogLoss(
            np.arange(chunks.n_groups, dtype=np.int32), class_sizes(chunks), chunks.n_groups
        )
        design, penalty = design_and_penalty(
            few.X, np.ones(len(few.Y)), loss.total_weight, settings
        )
        super().__init__(design, loss, penalty)
        if not penalty.is_smooth and math.prod(self.shape) > _MOST_L1_PARAMETERS:
            raise ValueError(
                f"An L1 fit to chunks takes up to {_MOST_L1_PARAMETERS:,} coefficients, and this "
                f"has {math.prod(self.shape):,}. Use l1_ratio=0, or load X into memory."
            )
        self._chunks, self.n_rows = chunks, n_rows
        self._frame = _Frame(design.offset, design.scale, design.has_intercept)
        self._sample = self._frame.objective(few, penalty)
        self._n_drawn = size
        self.pass_ns = self.pass_ns * self.n_rows / len(few.Y) + _ROUND_TRIP_NS

    def at(self, theta: Array) -> Point:
        def measure(part: Objective) -> Array:
            point = part.at(theta)
            return np.append(point.gradient, point.value)

        sums: Array = self.summed(measure)
        gradient = sums[:-1].reshape(theta.shape) + self.penalty.l2 * theta
        curvature: Any = theta
        return Point(theta, sums[-1] + self.penalty.value(theta), gradient, curvature)

    def summed(self, measure: Callable[..., Array], *curvatures: Any) -> Array:
        frame, total = self._frame, self.loss.total_weight

        def share_of(part: Sample) -> Array:
            with serial_blas(), np.errstate(all="ignore"):
                objective = frame.objective(part)
                own = [objective.at(theta).curvature for theta in curvatures]
                return measure(objective, *own) * (objective.loss.total_weight / total)

        return np.array(self._chunks.reduce(share_of, operator.add))

    def peaks(self) -> Array:
        frame = self._frame
        return self._chunks.reduce(lambda part: frame.objective(part).peaks(), np.maximum)

    def sampled(self, size: int) -> Objective:
        if size > self._n_drawn:
            rows = _drawn(self._chunks, size / self.n_rows)
            self._sample = self._frame.objective(rows, self.penalty)
            self._n_drawn = size
        return self._sample

    def at_hand(self, curvature: Any, n_sampled: int) -> tuple[Objective, Any]:
        if n_sampled > self._n_drawn:
            return self, curvature
        return self._sample, self._sample.at(curvature).curvature

"""What the Newton loop asks of a way to make steps."""

from abc import ABC, abstractmethod

from fastclf_kernels.linear.objective import Point
from fastclf_kernels.runtime import Array


class Step(ABC):
    steps_per_iteration = 1
    is_newton = True
    """Whether the model's curvature is that of the current point, or of one very near."""

    @abstractmethod
    def propose(self, point: Point) -> tuple[Array, float]:
        """A step to about the minimum of the quadratic model at `point`, plus the L1 penalty.

        Also, how many times that step's gain may remain in all.
        """

    def retry(self) -> bool:
        """After a full step has failed: whether another proposal would be better."""
        return False

    def sharpen(self) -> bool:
        """Before stopping in doubt: turn to a model that sees correlations, if there is one."""
        return False

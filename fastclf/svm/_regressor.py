"""Kernel support vector regression."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastclf._base import Regressor
from fastclf._blockwise import blockwise
from fastclf._boundary import sample_weights
from fastclf._boundary.parameters import Rule, number
from fastclf._boundary.rows import count_rows
from fastclf._boundary.targets import regression_vector
from fastclf._boundary.weights import weights_or_ones
from fastclf._progress import progress_bar
from fastclf.svm._base import KERNEL_RULES, LARGEST_C, KernelMachine
from fastclf_kernels.runtime import Array
from fastclf_kernels.svm.machines import Assembly, fit_regression


class SVR(Regressor, KernelMachine):
    """The flattest function in a kernel's space, less `C` times its errors beyond `epsilon`.

    `epsilon` and `tol` are in the units of `y`. The other parameters and the attributes are those
    of `SVC`.

    Examples
    --------
    >>> from fastclf.svm import SVR
    >>> SVR(kernel="linear", C=9, epsilon=0.5).fit([[0], [2]], [0, 4]).coef_
    array([[1.5]])
    """

    _rules: ClassVar[dict[str, Rule]] = KERNEL_RULES | {"epsilon": number(0)}
    _shared_over = frozenset({"C", "epsilon"})

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _solve(self, models: list[Any], X: Any, y: Any, sample_weight: Any) -> list[Assembly]:
        targets = regression_vector(self, y, count_rows(X)).astype(np.float64)
        given = sample_weights(sample_weight, len(targets))
        source = self._source(X, given)
        weights = weights_or_ones(given, len(targets))
        settings = [(min(model.C, LARGEST_C), float(model.epsilon)) for model in models]
        with progress_bar("SVR", None, self.verbose) as advance:
            return fit_regression(source, targets, weights, settings, self._budget(advance))

    def _store(self, X: Any, found: Assembly) -> None:
        super()._store(X, found)
        self.n_iter_ = int(found.n_steps[0])

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The fitted function's value at each row."""
        return self._decisions(X)[:, 0]

"""How kernel machines are fitted, for one value of C or for several."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fastclf._base import Shortcut
from fastclf._boundary import training_features
from fastclf._boundary.parameters import BOOLEAN, CALLABLE, N_JOBS, VERBOSE, integer, number, one_of
from fastclf.svm._expansion import SupportExpansion
from fastclf_kernels.preprocessing.statistics import overall_variance
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.svm import functions
from fastclf_kernels.svm.dual import Budget
from fastclf_kernels.svm.points import GivenEntries, Points, Source, geometry_of

_KINDS = {
    "linear": functions.LINEAR,
    "poly": functions.POLYNOMIAL,
    "rbf": functions.RBF,
    "sigmoid": functions.SIGMOID,
}
KERNEL_RULES = {
    "kernel": one_of(*_KINDS, "precomputed") | CALLABLE,
    "degree": integer(0),
    "gamma": one_of("scale", "auto") | number(0),
    "coef0": number(-np.inf, ends="()"),
    "tol": number(0, ends="()"),
    "C": number(0, ends="(]"),
    "shrinking": BOOLEAN,
    "cache_size": number(0, ends="()"),
    "verbose": VERBOSE,
    "max_iter": integer(-1),
    "n_jobs": N_JOBS,
}
_ADVICE = "Scale the columns, lower C, or raise max_iter."
LARGEST_C = 1e100  # stands for infinity


class KernelMachine(SupportExpansion):
    _shared_over = frozenset({"C"})

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse; or to their kernel matrix, if it is precomputed."""
        list(self._fit_path([self], X, y, sample_weight))
        return self

    def _shortcut(self) -> Shortcut | None:
        # Where a fit is cut short, or its dual is not convex, its start would change its end.
        is_convex = self.kernel in ("linear", "rbf") or (self.kernel == "poly" and self.coef0 >= 0)
        return (
            Shortcut(self._shared_over, self._fit_path) if is_convex and self.max_iter < 0 else None
        )

    @staticmethod
    def _fit_path(models: list[Any], X: Any, y: Any, sample_weight: Any = None) -> Iterator[Any]:
        for model in models[1:]:
            model._check_parameters()
        models = sorted(models, key=lambda model: model.C) if models[1:] else models
        first, *others = models
        with first._fitting(), serial_blas():
            rows = first._read(X)
            found = first._solve(models, rows, y, sample_weight)
            learned = first._learned()
            first._store(rows, found[0])
        for model, assembly in zip(others, found[1:], strict=True):
            vars(model).update(learned)
            model._store(rows, assembly)
        for model in models:
            if model.fit_status_:
                name, count = type(model).__name__, np.max(model.n_iter_)
                message = f"{name} stopped short of tol after {count:,} steps. {_ADVICE}"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
            yield model

    def _read(self, X: Any) -> Any:
        """A callable kernel is given whatever the user gave."""
        if callable(self.kernel):
            return validate_data(self, X, skip_check_array=True)
        X = training_features(self, X)
        if self.kernel == "precomputed" and sp.issparse(X):
            raise TypeError("A precomputed kernel must be dense, but X is sparse.")
        return X

    def _source(self, X: Any, weights: Array | None) -> Source:
        """This also records the kernel, so that later changes of parameters spare the fit."""
        self._kernel, self._gamma = self.kernel, 0.0
        self._geometry = None
        self.shape_fit_: Any = X.shape if hasattr(X, "shape") else (len(X),)
        if callable(self.kernel):
            self._rows = X
        if callable(self.kernel) or self.kernel == "precomputed":
            matrix = self._given(X)
            if matrix.shape[0] != matrix.shape[1]:
                raise ValueError(
                    f"A precomputed kernel must be a square matrix, not {matrix.shape}."
                )
            return GivenEntries(
                matrix if np.array_equal(matrix, matrix.T) else (matrix + matrix.T) / 2
            )
        self._gamma = 1 / X.shape[1] if isinstance(self.gamma, str) else float(self.gamma)
        if self.gamma == "scale" and self.kernel != "linear":
            variance = overall_variance(X, weights)
            self._gamma = self._gamma / variance if variance else 1.0
        settings = (
            (1.0, 1, 0.0)
            if self.kernel == "linear"
            else (self._gamma, int(self.degree), float(self.coef0))
        )
        function = functions.KernelFunction(_KINDS[self.kernel], *settings)
        points = Points(
            X, geometry_of(X if weights is None or weights.all() else X[weights > 0], function)
        )
        self._geometry = (tuple(function), *points.geometry[1:])
        return points

    def _budget(self, advance: Callable[..., None]) -> Budget:
        return Budget(float(self.tol), int(self.max_iter), self.cache_size * 2.0**20, advance)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

"""What kernel machines share: their kernels, their support vectors and their decision values."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fastclf._base import Estimator, Shortcut, sparse_output
from fastclf._boundary import prediction_features, training_features
from fastclf._boundary.features import real_array, require_fitted
from fastclf._boundary.parameters import BOOLEAN, CALLABLE, N_JOBS, VERBOSE, integer, number, one_of
from fastclf_kernels.linear.prediction import linear_scores
from fastclf_kernels.preprocessing.statistics import overall_variance
from fastclf_kernels.runtime import Array, Matrix, serial_blas
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.svm import functions
from fastclf_kernels.svm.decisions import decision_values, linear_weights
from fastclf_kernels.svm.dual import Budget
from fastclf_kernels.svm.machines import Assembly
from fastclf_kernels.svm.points import Geometry, GivenEntries, Points, Source, geometry_of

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
LARGEST_C = 1e100  # stands for infinity


class KernelMachine(Estimator):
    _fitted_marker = "support_"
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
        first, *others = models = (
            sorted(models, key=lambda model: model.C) if models[1:] else models
        )
        with first._fitting(), serial_blas():
            rows = first._read(X, training_features)
            found = first._solve(models, rows, y, sample_weight)
            learned = {
                name: value for name, value in vars(first).items() if name not in first._rules
            }
            first._store(rows, found[0])
        for model, assembly in zip(others, found[1:], strict=True):
            vars(model).update(learned)
            model._store(rows, assembly)
        for model in models:
            if model.fit_status_:
                message = (
                    f"{type(model).__name__} stopped short of tol after {np.max(model.n_iter_):,} "
                )
                message += "steps. Scale the columns, lower C, or raise max_iter."
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
            yield model

    def _read(self, X: Any, check: Any) -> Any:
        """A callable kernel is given whatever the user gave."""
        if callable(self.kernel):
            return X
        X = check(self, X)
        if self.kernel == "precomputed" and sp.issparse(X):
            raise TypeError("A precomputed kernel must be dense, but X is sparse.")
        return X

    def _source(self, X: Any, weights: Array | None) -> Source:
        """This also records the kernel, so that later changes of parameters spare the fit."""
        self._kernel, self._gamma = self.kernel, 0.0
        self._geometry: Any = None  # in plain tuples, which a pickle can hold
        self.shape_fit_: Any = X.shape if hasattr(X, "shape") else (len(X),)
        self.__dict__.pop("_prepared", None)
        if callable(self.kernel):
            self._rows = X
            if len(self.shape_fit_) == 2:
                self.n_features_in_ = self.shape_fit_[1]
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

    def _given(self, X: Any) -> Array:
        if not callable(self._kernel):
            return np.asarray(X)
        matrix = real_array(dense(self._kernel(X, self._rows)), "kernel")
        if matrix.shape != (count_rows(X), self.shape_fit_[0]):
            raise ValueError(
                f"The kernel must give a matrix of rows by training rows, not {matrix.shape}."
            )
        return matrix

    def _budget(self, advance: Callable[..., None]) -> Budget:
        return Budget(float(self.tol), int(self.max_iter), self.cache_size * 2.0**20, advance)

    def _store(self, X: Any, found: Assembly) -> None:
        """For two classes the stored signs favour the second, as in scikit-learn."""
        sign, is_sparse = -1 if len(found.counts) == 2 else 1, sp.issparse(X) and self._geometry
        self.support_, self.n_support_ = found.rows.astype(np.int32), found.counts.astype(np.int32)
        vectors = np.empty((0, 0)) if self._geometry is None else X[found.rows].astype(np.float64)
        self.support_vectors_ = sparse_output(vectors) if is_sparse else vectors
        self.dual_coef_ = sparse_output(sign * found.coef) if is_sparse else sign * found.coef
        self.intercept_, self.fit_status_ = sign * found.intercepts, int(not found.is_converged)
        if self._kernel == "linear" and self._geometry:  # whose products were about an origin
            self._coef = linear_weights(vectors, self._geometry[1], sign * found.coef, found.counts)
            self.intercept_ -= self._coef @ self._geometry[1]

    @property
    def coef_(self) -> Any:
        """Each machine's weights on the features, for a linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with kernel='linear'.")
        require_fitted(self)
        weights = self._coef.view()
        weights.flags.writeable = False
        return sparse_output(weights) if sp.issparse(self.dual_coef_) else weights

    def _decisions(self, X: Any) -> Array:
        """By row and machine."""
        require_fitted(self)
        rows = X if callable(self._kernel) else prediction_features(self, X)
        with self._threads():
            values = (
                linear_scores(rows, self._coef, self.intercept_)
                if self._kernel == "linear"
                else self._kernel_decisions(rows)
            )
        if values is None or not np.isfinite(values).all():
            raise ValueError("The decision values overflow: X holds values that are too large.")
        return values

    def _kernel_decisions(self, X: Any) -> Array:
        coef, counts = (
            np.ascontiguousarray(dense(self.dual_coef_), np.float64),
            np.asarray(self.n_support_),
        )
        n_machines, n_vectors = max(len(counts) * (len(counts) - 1) // 2, 1), len(self.support_)
        shapes = (max(len(counts) - 1, 1), n_vectors), (n_machines,)
        if (
            (coef.shape, np.shape(self.intercept_)) != shapes
            or counts.sum() != n_vectors
            or counts.min() < 0
        ):
            raise ValueError("dual_coef_, intercept_ and n_support_ no longer fit each other.")
        queries: Source
        if self._geometry is None:
            queries = GivenEntries(
                np.ascontiguousarray(
                    self._given(
                        dense(X) if sp.issparse(X) and self._kernel == "precomputed" else X
                    ).take(self.support_, axis=1)
                )
            )
            fill = queries.against(np.arange(n_vectors), np.float64)[0]
        else:
            geometry = Geometry(functions.KernelFunction(*self._geometry[0]), *self._geometry[1:])
            queries, fill = Points(X, geometry, may_adapt=False), self._fill(geometry)
        return decision_values(
            fill, queries, count_rows(X), coef, counts, np.asarray(self.intercept_, np.float64)
        )

    def _fill(self, geometry: Geometry) -> Any:
        """The support vectors are packed for this CPU when they are first needed."""
        vectors, (source, fill) = self.support_vectors_, vars(self).get("_prepared", (None, None))
        if source is not vectors:
            if vectors.shape != (len(self.support_), self.n_features_in_):
                raise ValueError("support_vectors_ no longer fits support_ and the features.")
            rows = sp.csr_array(vectors) if sp.issparse(vectors) else np.ascontiguousarray(vectors)
            fill = Points(rows, geometry, may_adapt=False).against(
                np.arange(rows.shape[0]), np.float64
            )[0]
            self._prepared = vectors, fill
        return fill

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_prepared"
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def count_rows(X: Matrix) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))

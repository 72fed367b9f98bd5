"""A fitted kernel machine: its support vectors, and the decision values that they give."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from fastclf._base import Estimator, sparse_output
from fastclf._boundary import prediction_features
from fastclf._boundary.features import real_array, require_fitted
from fastclf._boundary.rows import count_rows
from fastclf_kernels.linear.prediction import linear_scores
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.svm import functions
from fastclf_kernels.svm.decisions import decision_values, linear_weights
from fastclf_kernels.svm.machines import Assembly
from fastclf_kernels.svm.points import Geometry, GivenEntries, Points, Source


class SupportExpansion(Estimator):
    _fitted_marker = "support_"
    _geometry: Any  # in plain tuples, which a pickle can hold; None if the kernel is the user's

    def _given(self, X: Any) -> Array:
        if not callable(self._kernel):
            return np.asarray(X)
        matrix = real_array(dense(self._kernel(X, self._rows)), "kernel")
        if matrix.shape != (count_rows(X), self.shape_fit_[0]):
            raise ValueError(
                f"The kernel must give a matrix of rows by training rows, not {matrix.shape}."
            )
        return matrix

    def _store(self, X: Any, found: Assembly) -> None:
        """For two classes the stored signs favour the second, as in scikit-learn."""
        sign = -1 if len(found.counts) == 2 else 1
        is_sparse = sp.issparse(X) and self._geometry
        self._prepared: list[Any] = [None, None]
        self.support_ = found.rows.astype(np.int32)
        self.n_support_ = found.counts.astype(np.int32)
        vectors = np.empty((0, 0)) if self._geometry is None else X[found.rows].astype(np.float64)
        self.support_vectors_ = sparse_output(vectors) if is_sparse else vectors
        self.dual_coef_ = sparse_output(sign * found.coef) if is_sparse else sign * found.coef
        self.intercept_ = sign * found.intercepts
        self.fit_status_ = int(not found.is_converged)
        if self._kernel == "linear" and self._geometry:  # whose products were about an origin
            self._coef = linear_weights(vectors, self._geometry[1], sign * found.coef, found.counts)
            self.intercept_ -= self._coef @ self._geometry[1]

    @property
    def coef_(self) -> Any:
        """Each machine's weights on the features, for a linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with kernel='linear'.")
        require_fitted(self)
        if self._kernel != "linear":
            raise AttributeError("There is no coef_, as the last fit had another kernel.")
        weights = self._coef.view()
        weights.flags.writeable = False
        return sparse_output(weights) if sp.issparse(self.dual_coef_) else weights

    def _decisions(self, X: Any) -> Array:
        """By row and machine."""
        require_fitted(self)
        rows = (
            validate_data(self, X, reset=False, skip_check_array=True)
            if callable(self._kernel)
            else prediction_features(self, X)
        )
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
        coef = np.ascontiguousarray(dense(self.dual_coef_), np.float64)
        counts = np.asarray(self.n_support_)
        n_machines = max(len(counts) * (len(counts) - 1) // 2, 1)
        n_vectors = len(self.support_)
        shapes = (max(len(counts) - 1, 1), n_vectors), (n_machines,)
        if (
            (coef.shape, np.shape(self.intercept_)) != shapes
            or counts.sum() != n_vectors
            or counts.min() < 0
        ):
            raise ValueError("dual_coef_, intercept_ and n_support_ no longer fit each other.")
        queries: Source
        if self._geometry is None:
            given = self._given(dense(X) if self._kernel == "precomputed" else X)
            queries = GivenEntries(np.ascontiguousarray(given.take(self.support_, axis=1)))
            fill = queries.against(np.arange(n_vectors), np.float64)[0]
        else:
            geometry = Geometry(functions.KernelFunction(*self._geometry[0]), *self._geometry[1:])
            queries = Points(X, geometry, may_adapt=False)
            fill = self._fill(geometry)
        return decision_values(
            fill, queries, count_rows(X), coef, counts, np.asarray(self.intercept_, np.float64)
        )

    def _fill(self, geometry: Geometry) -> Any:
        """The support vectors are packed for this CPU when they are first needed."""
        vectors, (source, fill) = self.support_vectors_, self._prepared
        if source is not vectors:
            if vectors.shape != (len(self.support_), self.n_features_in_):
                raise ValueError("support_vectors_ no longer fits support_ and the features.")
            rows = sp.csr_array(vectors) if sp.issparse(vectors) else np.ascontiguousarray(vectors)
            fill = Points(rows, geometry, may_adapt=False).against(
                np.arange(rows.shape[0]), np.float64
            )[0]
            self._prepared[:] = vectors, fill
        return fill

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_prepared": [None, None]} if "_prepared" in state else state

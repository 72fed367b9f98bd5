"""Linear discriminant analysis."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features, refuse_non_finite
from fastclf._boundary.features import refuse_sparse
from fastclf._boundary.parameters import NONE, Rule, integer, one_of
from fastclf._boundary.samples import checked_sample
from fastclf.discriminant_analysis._base import RULES, covariance_of, read_classes
from fastclf.linear_model._base import LogisticClassifier
from fastclf_kernels.generative.discriminants import (
    WithinClasses,
    between_axes,
    class_scores,
    pooled,
    sharpened,
    total_axes,
    whitening,
)
from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.samples import AnySample, ungrouped
from fastclf_kernels.scatter import scatter_squares


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, LogisticClassifier
):
    """Normal classes with one covariance. It also projects rows onto the axes that part them best.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        They predict alike, except that the last two take shrinkage, and weigh the classes'
        covariances by `priors`. "svd" centres its projection, and "lsqr" has none.
    shrinkage : float, "auto" or None, default=None
        How far the covariance moves towards a sphere. "auto" is Ledoit and Wolf's estimate.
    covariance_estimator : estimator, default=None
        Any model with `covariance_`, in place of shrinkage.
    priors : array-like, default=None
        By default, the classes' shares.
    n_components : int, default=None
        How many axes `transform` keeps. By default all, which is one fewer than the classes.
    store_covariance : bool, default=False
        Whether "svd" keeps `covariance_`, as the others do.
    tol : float, default=1e-4
        "svd" drops directions in which the standardised rows spread less than this, unless
        they part the classes.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    coef_, intercept_, means_, priors_, covariance_, scalings_, xbar_, explained_variance_ratio_
        As in scikit-learn, but each axis points so that its largest entry is positive.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.discriminant_analysis import LinearDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearDiscriminantAnalysis().fit(X, y)
    >>> model.score(X, y), model.transform(X).shape
    (0.98, (150, 2))
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "solver": one_of("svd", "lsqr", "eigen"),
        "n_components": integer(1) | NONE,
    }

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: Any = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the dense rows `X` and their labels `y`."""
        with self._fitting(), serial_blas():
            sample, sizes = read_classes(self, X, y)
            most = min(len(sizes) - 1, sample.shape[1])
            if sample.shape[0] == len(sizes):
                raise ValueError(
                    "Each class has 1 sample, but some class needs more to show a spread."
                )
            if (self.n_components or 0) > most:
                raise ValueError(
                    f"n_components can be at most {most}: the features, or the classes less 1."
                )
            with checked_sample(sample):
                within = self._within(sample)
                self.means_, centre = within.means, within.centre(self.priors_)
                if self.solver != "svd" or self.store_covariance:
                    self.covariance_ = self._prior_weighted(sample, within)
                if self.solver == "svd":
                    self.xbar_ = centre
                    self.scalings_, shares = between_axes(within, self.priors_, self.tol)
                elif self.solver == "eigen":
                    total = covariance_of(self)(ungrouped(sample))
                    self.scalings_, shares = total_axes(within, total)
            self._n_features_out = self.n_components or most
            if self.solver != "lsqr":
                self._n_features_out = min(self._n_features_out, self.scalings_.shape[1])
                self.explained_variance_ratio_ = shares[: self._n_features_out]
            self.coef_, self.intercept_ = class_scores(
                within, self.priors_, self.solver == "svd", sample.dtype
            )
        return self

    def _within(self, sample: AnySample) -> WithinClasses:
        if self.solver == "svd":
            return pooled(sample, 0.0, self.tol, self.store_covariance)
        if self.priors is None and self.covariance_estimator is None and self.shrinkage != "auto":
            return pooled(sample, self.shrinkage or 0.0, 0.0, True)
        means = scatter_squares(sample).means
        covariance = self._by_class(sample)
        return sharpened(means, covariance, whitening(covariance, 0.0)[0], covariance.diagonal())

    def _by_class(self, sample: AnySample) -> Array:
        estimate = covariance_of(self)
        return np.asarray(
            sum(prior * estimate(ungrouped(sample, k)) for k, prior in enumerate(self.priors_))
        )

    def _prior_weighted(self, sample: AnySample, within: WithinClasses) -> Any:
        is_known = self.solver != "svd" or self.priors is None
        return within.covariance if is_known else self._by_class(sample)

    @blockwise
    def transform(self, X: ArrayLike) -> Array:
        """The rows' coordinates along the axes that part the classes best."""
        if self.solver == "lsqr":
            raise NotImplementedError("solver='lsqr' finds no axes: use 'svd' or 'eigen'.")
        rows = refuse_sparse(self, prediction_features(self, X, finite=False))
        axes = np.pad(self.scalings_[:, : self._n_features_out], ((0, 1), (0, 0)))
        if not axes.size:
            refuse_non_finite(rows, "X")
            return np.empty((len(rows), 0), rows.dtype)
        with self._threads():
            result = Passes(rows, getattr(self, "xbar_", None), axes.shape[1]).products(axes)
        if not np.isfinite(result).all():
            refuse_non_finite(rows, "X")
        return result.astype(rows.dtype, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""Quadratic discriminant analysis."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclf._bayes import BayesClassifier
from fastclf._blockwise import blockwise
from fastclf._boundary.parameters import Rule, number, one_of
from fastclf._boundary.samples import checked_sample
from fastclf.discriminant_analysis._base import RULES, covariance_of, read_classes
from fastclf_kernels.generative.discriminants import principal_axes, regularised, whitenings
from fastclf_kernels.generative.gaussians import quadratic_scores
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.samples import ungrouped
from fastclf_kernels.scatter import scatter_squares


class QuadraticDiscriminantAnalysis(BayesClassifier):
    """Normal classes, each with a covariance of its own.

    Parameters
    ----------
    solver : {"svd", "eigen"}, default="svd"
        The first takes `reg_param`, and the second `shrinkage` or `covariance_estimator`.
    reg_param : float, default=0.0
        How far each covariance moves towards the identity.
    tol : float, default=1e-4
        A class is refused if in some direction both its variance and its standardised spread are
        below this.

    The others are those of `LinearDiscriminantAnalysis`.

    Attributes
    ----------
    rotations_, scalings_ : list of ndarray
        Each class's principal axes, and its variances along them. They are worked out when asked
        for.
    means_, priors_, covariance_, classes_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.discriminant_analysis import QuadraticDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> QuadraticDiscriminantAnalysis().fit(X / 1000, y).score(X / 1000, y)
    0.98
    """

    _fitted_marker = "_whiteners"
    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "solver": one_of("svd", "eigen"),
        "reg_param": number(0, 1, "[]"),
    }

    def __init__(
        self,
        *,
        solver: str = "svd",
        shrinkage: Any = None,
        priors: ArrayLike | None = None,
        reg_param: float = 0.0,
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
            if len(sizes) < 2 or sizes.min() < 2:
                raise ValueError(
                    "There must be 2 classes or more, and not one class with only 1 sample."
                )
            if self.solver == "eigen" and self.reg_param:
                raise ValueError("reg_param is for solver='svd'. With 'eigen', use shrinkage.")
            with checked_sample(sample):
                self.means_ = scatter_squares(sample).means
                estimate = covariance_of(self)
                found = [estimate(ungrouped(sample, k)) for k in range(len(sizes))]
            self._whiten([regularised(one, self.reg_param) for one in found])
        return self

    def _whiten(self, covariances: list[Array]) -> None:
        self._whiteners, self._log_determinants = whitenings(covariances, self.tol)
        for label, whitener in zip(self.classes_.tolist(), self._whiteners, strict=True):
            if whitener.shape[1] < len(whitener):
                remedy = "reg_param" if self.solver == "svd" else "shrinkage"
                raise np.linalg.LinAlgError(
                    f"The covariance of class {label!r} is not full rank. Raise {remedy}."
                )
        if self.store_covariance:
            self.covariance_ = covariances

    @property
    def rotations_(self) -> list[Array]:
        return [principal_axes(whitener)[0] for whitener in self._whiteners]

    @property
    def scalings_(self) -> list[Array]:
        return [principal_axes(whitener)[1] for whitener in self._whiteners]

    @blockwise
    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's log posterior, up to a constant; for two classes, the second's log odds."""
        scores = self._joint(X, is_whole=True)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _log_likelihoods(self, X: Array, is_whole: bool) -> Array:
        return quadratic_scores(X, self.means_, self._whiteners, -self._log_determinants / 2)

    @np.errstate(divide="ignore")
    def _log_priors(self) -> Array:
        return np.asarray(np.log(self.priors_))

"""Covariances of classes, and the coordinates in which they are round.

Rank is judged on correlations, so that no column is lost for its unit.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.cholesky import factorisation_ns, inverse_root
from fastclf_kernels.runtime import Array, map_items
from fastclf_kernels.samples import AnySample, Sample, gathered
from fastclf_kernels.scatter import scatter_matrix, scatter_squares

type Covariance = Callable[[AnySample], Array]
"""An estimate of the covariance of some rows."""

_PLAINLY_REAL = 1e-9  # an eigenvalue of the correlations
_FAR = 1e3  # spreads
_RULED_OUT = -1e30  # stands for the logarithm of a prior of 0
_SHARPEST = 1e-5  # of the spread between classes: that of a column with none within them


class WithinClasses(NamedTuple):
    means: Array  # by class
    covariance: Array | None
    whitener: Array  # W such that W.T @ covariance @ W is the identity; a column for each rank

    def centre(self, priors: Array) -> Array:
        """The mean of the means. A constant column's is exact."""
        return np.asarray(self.means[0] + priors @ (self.means - self.means[0]))


def whitening(covariance: Array, tol: float, means: Array | None = None) -> tuple[Array, float]:
    """A whitener for the directions that are not flat, and the log determinant.

    One is flat if its scaled spread is within `tol`; unless the classes' `means` lie further apart
    than that spread, or with no means, unless its variance in its own units exceeds `tol`.
    """
    spreads = _spreads(covariance.diagonal())
    correlations = covariance / spreads / spreads[:, None]
    root = inverse_root(correlations)
    if root is not None and np.vdot(root, root) * max(tol**2, _PLAINLY_REAL) < 1:  # none is flat
        return root / spreads[:, None], 2 * float(np.log(spreads / root.diagonal()).sum())
    values, vectors = np.linalg.eigh(correlations)
    is_real = values > 1e-14 * values[-1]
    values = values[is_real]
    whitener = vectors[:, is_real] / np.sqrt(values) / spreads[:, None]
    if means is None:
        is_telling = tol * (whitener**2).sum(axis=0) < 1
    else:
        is_telling = np.ptp((means - means[0]) @ whitener, axis=0) > 1
    is_kept = (values > tol**2) | is_telling
    return whitener[:, is_kept], float(np.log(values[is_kept]).sum() + 2 * np.log(spreads).sum())


def whitenings(covariances: list[Array], tol: float) -> tuple[list[Array], Array]:
    found = map_items(
        lambda one: whitening(one, tol), covariances, factorisation_ns(len(covariances[0]))
    )
    whiteners, log_determinants = zip(*found, strict=True)
    return list(whiteners), np.array(log_determinants)


def _spreads(variances: Array) -> Array:
    return np.sqrt(np.where(variances > 0, variances, 1.0))


def plain_covariance(sample: AnySample) -> Array:
    (n_rows,), _, products = scatter_matrix(sample)
    return np.asarray(products / n_rows)


def shrunk(covariance: Array, shrinkage: float) -> Array:
    if not shrinkage:
        return covariance
    mean_variance = covariance.trace() / len(covariance)
    return np.asarray(
        (1 - shrinkage) * covariance + shrinkage * mean_variance * np.eye(len(covariance))
    )


def regularised(covariance: Array, share: float) -> Array:
    return np.asarray((1 - share) * covariance + share * np.eye(len(covariance)))


def ledoit_wolf(sample: AnySample) -> Array:
    """Correlations shrunk by the estimate of Ledoit and Wolf (2004), in the columns' own units."""
    (n_rows,), means, products = scatter_matrix(sample)
    spreads = _spreads(products.diagonal() / n_rows)
    correlations = products / n_rows / spreads / spreads[:, None]

    def fourth_powers(part: Sample) -> float:
        scaled = (part.X - means) / spreads
        return float((np.einsum("ij,ij->i", scaled, scaled) ** 2).sum())

    size = np.vdot(correlations, correlations)
    noise = (sample.reduce(fourth_powers, operator.add) / n_rows - size) / n_rows
    distance = size - correlations.trace() ** 2 / len(correlations)
    shrinkage = np.clip(noise / distance, 0, 1) if distance > 0 else 0.0
    return np.asarray(shrunk(correlations, shrinkage) * spreads * spreads[:, None])


def pooled(sample: AnySample, shrinkage: float, tol: float, wants_matrix: bool) -> WithinClasses:
    """The covariance about each row's class mean. Wide data needs no matrix of the columns."""
    if wants_matrix or sample.shape[0] > sample.shape[1]:
        totals, means, products = scatter_matrix(sample)
        covariance = shrunk(products / totals.sum(), shrinkage)
        return sharpened(
            means, covariance, whitening(covariance, tol, means)[0], covariance.diagonal()
        )
    X, _, _, labels, _ = sample = gathered(sample)
    _, means, squares = scatter_squares(sample)
    variances = squares.sum(axis=0) / len(X)
    spreads = _spreads(variances)
    scaled = (X - means[labels]) / (spreads * np.sqrt(len(X))) * (variances > 0)
    values, vectors = np.linalg.eigh(scaled @ scaled.T)
    is_kept = values > max(tol**2, 1e-14 * values[-1])
    whitener = scaled.T @ (vectors[:, is_kept] / values[is_kept]) / spreads[:, None]
    return sharpened(means, None, whitener, variances)


def sharpened(
    means: Array, covariance: Array | None, whitener: Array, variances: Array
) -> WithinClasses:
    """A column that is constant within classes, but not across them, tells them apart best."""
    gaps = np.ptp(means, axis=0)
    telling = np.flatnonzero((variances <= 0) & (gaps > 0))
    axes = np.zeros((len(gaps), len(telling)))
    axes[telling, np.arange(len(telling))] = 1 / (_SHARPEST * gaps[telling])
    return WithinClasses(means, covariance, np.hstack([whitener, axes]))


def signed(directions: Array) -> Array:
    """Columns whose largest entry is positive, as a factorisation leaves their signs to chance."""
    if not directions.size:
        return directions
    leaders = directions[abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    return np.asarray(directions * np.where(leaders < 0, -1, 1))


def between_axes(within: WithinClasses, priors: Array, tol: float) -> tuple[Array, Array]:
    """The axes along which the class means spread, most first; and each one's share of that."""
    white = (within.means - within.centre(priors)) @ within.whitener
    _, spreads, axes = np.linalg.svd(np.sqrt(priors)[:, None] * white, full_matrices=False)
    is_kept = spreads > max(tol * min(spreads.max(initial=0), 1), 1e-14 * spreads.max(initial=0))
    return signed(within.whitener @ axes[is_kept].T), spreads**2 / (spreads @ spreads or 1)


def total_axes(within: WithinClasses, total: Array) -> tuple[Array, Array]:
    """Every axis, by how far the covariance of all the rows exceeds that within classes."""
    ratios, axes = np.linalg.eigh(within.whitener.T @ (total - within.covariance) @ within.whitener)
    return signed(within.whitener @ axes[:, ::-1]), ratios[::-1] / (ratios.sum() or 1)


def principal_axes(whitener: Array) -> tuple[Array, Array]:
    """The axes of a covariance, and the variances along them, largest first."""
    axes, inverse_spreads, _ = np.linalg.svd(whitener)
    return signed(axes[:, ::-1]), inverse_spreads[::-1] ** -2.0


def class_scores(
    within: WithinClasses, priors: Array, is_centred: bool, dtype: Any
) -> tuple[Array, Array]:
    """Coefficients and intercepts, whose softmax is the posterior. Two classes share one row.

    Scores may all shift by one linear function. They are measured from the mean of the classes if
    `is_centred`, or if measuring them from 0 would lose digits. So too they keep `dtype` if they
    can.
    """
    centre = within.centre(priors)
    distance = np.linalg.norm(centre @ within.whitener)
    origin = centre if is_centred or len(priors) == 2 or distance > _FAR else 0 * centre
    white = (within.means - origin) @ within.whitener
    coef = white @ within.whitener.T
    intercepts = (
        np.log(priors, out=np.full(len(priors), _RULED_OUT), where=priors > 0)
        - (white**2).sum(axis=1) / 2
        - coef @ origin
    )
    if len(priors) == 2:
        coef, intercepts = np.diff(coef, axis=0), np.diff(intercepts)
    is_safe = np.finfo(dtype).eps * (abs(coef) @ abs(within.means).max(axis=0)).max() < 1e-3
    return coef.astype(dtype if is_safe else np.float64), intercepts.astype(
        dtype if is_safe else np.float64
    )

"""A cheaper Euclidean screen for wide data.

Projecting onto orthonormal directions never lengthens a difference, so a projected distance is a
lower bound. Where a few principal directions hold most of the variance it is a tight one, and the
tile needs only a fraction of the features. A trial on a sample says how many, or that it won't pay.
"""

import math

import numpy as np

from fastclf_kernels.neighbors.screens import Frame
from fastclf_kernels.neighbors.tile import PRODUCT_NS, in_frame, needed_features
from fastclf_kernels.runtime import Array

_SAMPLE_ROWS, _PROBES = 2048, 48
_FEWEST_FEATURES, _MOST_DIRECTIONS, _STEP = 48, 128, 8
_MEASURE_NS = 0.25  # per feature of a surviving pair
_TRIAL_SHARE = 0.1  # of the time of a plain search, which is what a useless trial may cost
_TRIAL_RANK = 3


def choose_basis(X: Array, queries: Array, frame: Frame, k: int) -> Array | None:
    """The float32 directions whose screen should be quickest, or None to use every feature."""
    (n_rows, n_features), n_queries = X.shape, len(queries)
    n_directions = min(n_features // 2, _MOST_DIRECTIONS)
    if n_features < _FEWEST_FEATURES or n_rows < _SAMPLE_ROWS:
        return None
    plain_ns = n_rows * needed_features(queries, frame) * PRODUCT_NS  # per query, like every cost
    trial_ns = 16 * _SAMPLE_ROWS * n_features * n_directions * PRODUCT_NS / n_queries
    if trial_ns > _TRIAL_SHARE * plain_ns:
        return None

    random = np.random.default_rng(0)
    sample = in_frame(X[random.choice(n_rows, _SAMPLE_ROWS, replace=False)], frame)
    probes = in_frame(queries[random.choice(n_queries, _PROBES)], frame)
    sample, probes = sample.clip(-1e3, 1e3), probes.clip(-1e3, 1e3)  # typical values are near 1
    basis = _principal_directions(sample - sample.mean(axis=0), n_directions, random)

    depths = np.arange(_STEP, n_directions + 1, _STEP)
    passed = _survivors(sample, probes, basis, depths)
    # A search finds about k ln(n / k) ever nearer rows, and measures others in proportion.
    improvements = k * (1 + math.log(max(n_rows / k, 1)))
    measured = passed * max(improvements / _TRIAL_RANK, n_rows / _SAMPLE_ROWS)
    projecting = n_features * (1 + n_rows / n_queries)
    costs = depths * (n_rows + projecting) * PRODUCT_NS + measured * n_features * _MEASURE_NS
    if costs.min() > plain_ns + improvements * n_features * _MEASURE_NS:
        return None
    return np.ascontiguousarray(basis[:, : depths[costs.argmin()]])


def _principal_directions(centred: Array, count: int, random: np.random.Generator) -> Array:
    """Roughly the leading directions, in order, by subspace iteration. They are orthonormal."""
    basis = random.standard_normal((centred.shape[1], count))
    for _ in range(2):
        spanning = centred.T @ (centred @ basis.astype(np.float32))
        basis = np.linalg.qr(spanning.astype(np.float64)).Q
    projected = (centred @ basis.astype(np.float32)).astype(np.float64)
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1]
    return np.asarray(basis @ rotation, np.float32)


def _survivors(sample: Array, probes: Array, basis: Array, depths: Array) -> Array:
    """For each depth, how many sample rows a probe must measure to be sure of its nearest few."""
    limits = np.partition(_squared_distances(probes, sample), _TRIAL_RANK)[:, _TRIAL_RANK, None]
    probes, sample = probes @ basis, sample @ basis
    parts = [_squared_distances(probes[:, d - _STEP : d], sample[:, d - _STEP : d]) for d in depths]
    return np.asarray((np.cumsum(parts, axis=0) <= limits).sum(axis=2).mean(axis=1))


def _squared_distances(A: Array, B: Array) -> Array:
    squares = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B)
    return np.asarray(squares - 2 * (A @ B.T))

"""Whether one linear function for each class can rank every row's own class first.

A linear program finds the widest margin on a working set of rows. If there is none, its dual gives
weights under which rows of different classes balance, and that holds for all the rows. If there is
one, the rows that it gets wrong join the set. Either answer is checked on the data as given.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from fastclf_kernels.layouts import shifted
from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.runtime.arrays import canonical, dense

type Frame = tuple[Array, Matrix]
"""Coordinates are a row less the first, times the second."""

_BALANCE = 1e-9  # of the spread, in each direction, of the rows that balance
_WIDEST_TURNED = 300
_TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_ROWS_PER_UNKNOWN, _MOST_ADDED, _MOST_FRAMES = 4, 2000, 6
_EPSILON = np.finfo(np.float64).eps


class Overlap(NamedTuple):
    """Weighted pairs of a row and a rival class. The weights sum to 1."""

    rows: Array
    rivals: Array
    weights: Array


def separate(X: Matrix, labels: Array, n_classes: int) -> Array | Overlap:
    """A column of coefficients and an intercept for each class but the first, whose are 0."""
    X, (n_rows, n_features) = canonical(X), X.shape
    batch = min(_ROWS_PER_UNKNOWN * (n_features + 1) * (n_classes - 1), _MOST_ADDED)
    rows = np.arange(0, n_rows, n_rows // batch + 1)
    rows = np.union1d(rows, [(labels == k).argmax() for k in range(n_classes)])
    pairs = (rows[:, None] * n_classes + np.arange(n_classes))[
        labels[rows, None] != np.arange(n_classes)
    ]
    frame, n_frames = _frame(X[rows]), 1
    peaks = np.append(
        dense(abs(X).max(axis=0)).ravel()
        if sp.issparse(X)
        else np.full(n_features, max(X.max(), -X.min())),
        1,
    )
    while True:
        rows, rivals = np.divmod(pairs, n_classes)
        theta, duals = _widest_margin(X[rows], labels[rows], rivals, n_classes, frame)
        wrong = _wrong_pairs(X, labels, theta, peaks, batch) if theta.any() else pairs
        if not len(wrong):
            return theta
        if not np.isin(wrong, pairs).any():
            pairs = np.union1d(pairs, wrong)
            continue
        is_used = duals > 0
        overlap = Overlap(rows[is_used], rivals[is_used], duals[is_used] / duals[is_used].sum())
        frame, axes = _close_frame(X[overlap.rows])
        signs = _signs(labels[overlap.rows], overlap.rivals, n_classes)
        if abs(signs * overlap.weights @ axes).max() <= _BALANCE:
            return overlap
        n_frames += 1
        if n_frames > _MOST_FRAMES:  # each looks more closely at the rows that nearly balance
            raise FloatingPointError("The classes are too nearly separable to tell in float64.")
        pairs = np.union1d(pairs, wrong)


def _frame(X: Matrix) -> Frame:
    """That in which each column of these rows lies within [-1, 1]."""
    low, high = (dense(end).ravel().astype(np.float64) for end in (X.min(axis=0), X.max(axis=0)))
    origin = np.clip(0.0, low, high) if sp.issparse(X) else low / 2 + high / 2
    half = high / 2 - low / 2
    units = np.where(half > 0, 2 * half, np.where(origin != 0, abs(origin), 1.0))
    return origin, sp.diags_array(1 / units, format="csr")


def _close_frame(X: Matrix) -> tuple[Frame, Array]:
    """That in which a few rows spread alike in all directions; and their coordinates, with a 1.

    A direction in which they spread by no more than their own rounding is not one of them. The
    coordinates along a narrow one are shrunk, until their rounding is within the balance.
    """
    origin, basis = _frame(X)
    used = np.flatnonzero(dense(abs(X).max(axis=0)).ravel())
    rows = dense(X[:, used]).astype(np.float64)
    scales = basis.diagonal()[used]
    moved = (rows - rows[0]) * scales
    left, spreads, right = np.linalg.svd(moved - moved.mean(axis=0), full_matrices=False)
    errors = _EPSILON / 2 * (abs(rows).max(axis=0) * scales * moved.any(axis=0) + 8)
    is_real = spreads > abs(right) @ errors * len(rows) ** 0.5
    if X.shape[1] <= _WIDEST_TURNED and is_real.any():
        axes = np.zeros((is_real.sum(), X.shape[1]))
        axes[:, used], origin[used] = right[is_real], rows[0]
        stretch = np.eye(X.shape[1]) + axes.T * (1 / spreads[is_real] - 1) @ axes
        basis = sp.csr_array(basis @ stretch)
    trust = 1 / (1 + 32 * _EPSILON / _BALANCE / spreads[is_real])
    return (origin, basis), np.column_stack([left[:, is_real] * trust, np.ones(len(rows))])


def _signs(labels: Array, rivals: Array, n_classes: int) -> Array:
    """By class, from the second, and pair: 1 for the own class, and -1 for the rival."""
    classes = np.arange(1, n_classes)[:, None]
    return np.asarray((labels == classes) * 1.0 - (rivals == classes))


def _constraints(X: Matrix, labels: Array, rivals: Array, n_classes: int, frame: Frame) -> Matrix:
    """A row for each pair, whose product with the parameters is the own class's lead."""
    terms = shifted(sp.csr_array(X), frame[0]) @ frame[1]
    terms = sp.hstack([terms, np.ones((len(labels), 1))], "csr")
    return sp.hstack(
        [sp.diags_array(sign) @ terms for sign in _signs(labels, rivals, n_classes)], "csr"
    )


def _widest_margin(
    X: Matrix, labels: Array, rivals: Array, n_classes: int, frame: Frame
) -> tuple[Array, Array]:
    """The parameters in the data's own units, or 0 if there is no margin; and the pairs' duals."""
    leads = _constraints(X, labels, rivals, n_classes, frame)
    shrink = 1 / dense(abs(leads).max(axis=1)).ravel()  # so that far rows do not swamp near ones
    matrix = sp.hstack([sp.diags_array(-shrink) @ leads, np.ones((len(labels), 1))], "csc")
    cost = np.append(np.zeros(leads.shape[1]), -1.0)
    result = linprog(
        cost, matrix, np.zeros(len(labels)), bounds=(-1, 1), method="highs-ds", options=_TOLERANCES
    )
    if result.status != 0:
        raise FloatingPointError(f"The linear program failed: {result.message}")
    theta = result.x[:-1].reshape(n_classes - 1, -1).T * (result.x[-1] > 0)
    slopes = frame[1] @ theta[:-1]
    return np.vstack([slopes, theta[-1] - frame[0] @ slopes]), -result.ineqlin.marginals * shrink


def _wrong_pairs(X: Matrix, labels: Array, theta: Array, peaks: Array, most: int) -> Array:
    """The worst of the pairs whose lead is not surely positive, despite rounding."""
    scores = Passes(X, None, theta.shape[1]).products(theta)
    leads = np.empty(len(labels))
    rivals = np.empty(len(labels), np.int64)
    map_spans(
        lambda a, b: _leads(scores[a:b], labels[a:b], leads[a:b], rivals[a:b]), len(labels), 5.0
    )
    errors = (len(theta) + 2) * _EPSILON * abs(theta).max(axis=1)
    rows = np.flatnonzero(~(leads > peaks @ errors))
    if len(rows) > 4 * most and (leads[rows] <= 0).sum() > most:
        rows = rows[np.argpartition(leads[rows], most)[:most]]
    rows = rows[~(leads[rows] > abs(X[rows]) @ errors[:-1] + errors[-1])]
    rows = rows[np.argsort(leads[rows], kind="stable")[:most]]
    return np.asarray(rows * (theta.shape[1] + 1) + rivals[rows])


@kernel
def _leads(scores: Array, labels: Array, leads: Array, rivals: Array) -> None:
    for i in range(len(labels)):
        own = scores[i, labels[i] - 1] if labels[i] else 0.0
        best = 0.0 if labels[i] else -np.inf
        rivals[i] = 0
        for k in range(1, scores.shape[1] + 1):
            if k != labels[i] and scores[i, k - 1] > best:
                best, rivals[i] = scores[i, k - 1], k
        leads[i] = own - best

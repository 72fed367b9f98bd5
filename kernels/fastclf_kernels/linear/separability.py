"""Whether one linear function for each class can rank every row's own class first.

A linear program finds the widest margin on a working set of rows. If there is none, its dual gives
weights under which rows of different classes balance, and that holds for all the rows. If there is
one, the rows that it gets wrong join the set. Either answer is checked on the data as given.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.runtime.arrays import dense

BALANCE = 1e-9  # of each column's range among the rows that balance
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
    n_rows, n_features = X.shape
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
        frame, n_frames = _frame(X[overlap.rows]), n_frames + 1
        balance = overlap.weights @ _constraints(
            X[overlap.rows], labels[overlap.rows], overlap.rivals, n_classes, frame
        )
        if abs(balance).max() <= BALANCE:
            return overlap
        if n_frames > _MOST_FRAMES:  # each looks more closely at the rows that nearly balance
            raise FloatingPointError("The classes are too nearly separable to tell in float64.")
        pairs = np.union1d(pairs, wrong)


def _frame(X: Matrix) -> tuple[Array, Array]:
    """An origin and a unit for each column, in which these rows lie within [-1, 1]."""
    low, high = (dense(end).ravel().astype(np.float64) for end in (X.min(axis=0), X.max(axis=0)))
    origin, half = (
        np.clip(0.0, low, high) if sp.issparse(X) else low / 2 + high / 2,
        high / 2 - low / 2,
    )
    return origin, np.where(half > 0, 2 * half, np.where(origin != 0, abs(origin), 1.0))


def _constraints(
    X: Matrix, labels: Array, rivals: Array, n_classes: int, frame: tuple[Array, Array]
) -> Matrix:
    """A row for each pair, whose product with the parameters is the own class's lead."""
    ones = sp.csr_array(np.ones((len(labels), 1)))
    terms = (sp.csr_array(X) - ones @ sp.csr_array(frame[0][None])) / frame[1]
    terms = sp.hstack([terms, ones], "csr")
    signs = ((labels == k) * 1.0 - (rivals == k) for k in range(1, n_classes))
    return sp.hstack([sp.diags_array(sign) @ terms for sign in signs], "csr")


def _widest_margin(
    X: Matrix, labels: Array, rivals: Array, n_classes: int, frame: tuple[Array, Array]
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
    slopes = theta[:-1] / frame[1][:, None]
    return np.vstack([slopes, theta[-1] - frame[0] @ slopes]), -result.ineqlin.marginals * shrink


def _wrong_pairs(X: Matrix, labels: Array, theta: Array, peaks: Array, most: int) -> Array:
    """The worst of the pairs whose lead is not surely positive, despite rounding."""
    scores = Passes(X, None, theta.shape[1]).products(theta)
    leads, rivals = np.empty(len(labels)), np.empty(len(labels), np.int64)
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
        own, best = scores[i, labels[i] - 1] if labels[i] else 0.0, 0.0 if labels[i] else -np.inf
        rivals[i] = 0
        for k in range(1, scores.shape[1] + 1):
            if k != labels[i] and scores[i, k - 1] > best:
                best, rivals[i] = scores[i, k - 1], k
        leads[i] = own - best

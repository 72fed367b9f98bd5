"""Whether classes are linearly separable, with the evidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fastclf._boundary import class_columns, training_features
from fastclf_kernels.linear.separability import Overlap, separate
from fastclf_kernels.runtime import Array, serial_blas


@dataclass(frozen=True)
class Separability:
    """The answer, which is also this object's truth value, and its proof.

    Attributes
    ----------
    separable : bool
        Whether linear scores can give every row its own class.
    classes : ndarray
        The sorted labels.
    coef, intercept : ndarray or None
        If so, such scores, laid out as a linear classifier's `coef_` and `intercept_`.
    rows, weights, rivals : ndarray or None
        If not, rows that no scores can all get right. With two classes, each class's weights sum to
        1, and their weighted means are one point: so their convex hulls meet. With more, a row is
        weighed against a rival class. For every class, the rows that belong to it and the rows that
        are weighed against it then have the same total weight, and the same weighted mean.
    """

    separable: bool
    classes: Array
    coef: Array | None = None
    intercept: Array | None = None
    rows: Array | None = None
    weights: Array | None = None
    rivals: Array | None = None

    def __bool__(self) -> bool:
        return self.separable


def linear_separability(X: ArrayLike, y: ArrayLike) -> Separability:
    """Whether a hyperplane parts two classes; for more, whether the highest linear score can.

    Separating scores are checked on every row, with room for rounding. Weighted means are checked
    to agree within 1e-9 of their rows' spread in every direction. If the classes are so close that
    neither check passes, this raises `FloatingPointError`.

    Examples
    --------
    >>> from fastclf.linear_model import linear_separability
    >>> square = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> bool(linear_separability(square, [0, 1, 0, 0]))
    True
    >>> xor = linear_separability(square, [0, 0, 1, 1])
    >>> xor.separable, xor.rows.tolist(), xor.weights.tolist()
    (False, [0, 1, 2, 3], [0.5, 0.5, 0.5, 0.5])
    """
    rows = training_features(BaseEstimator(), X)
    (classes,), labels = class_columns(
        Separability(False, np.empty(0)), y, rows.shape[0], multi_output=False
    )
    if len(classes) < 2:
        raise ValueError("Separability needs at least 2 classes, but y has one class.")
    with serial_blas():
        found = separate(rows, np.ascontiguousarray(labels[:, 0]), len(classes))
    if isinstance(found, Overlap):
        weights = found.weights * (2 if len(classes) == 2 else 1)
        return Separability(
            False, classes, rows=found.rows, weights=weights, rivals=classes[found.rivals]
        )
    theta = found.T if len(classes) == 2 else np.pad(found.T, ((1, 0), (0, 0)))
    return Separability(True, classes, theta[:, :-1], theta[:, -1])

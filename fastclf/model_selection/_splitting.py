"""A stratified split in three."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, indexable

from fastclf._boundary.labels import encode_labels, label_columns
from fastclf._boundary.parameters import RANDOM_STATE, check_parameters, integer, number
from fastclf._boundary.rows import count_rows, take_rows
from fastclf_kernels.runtime import Array

_SIZE = integer(1) | number(0, 1, "()")
_RULES = {"validation_size": _SIZE, "test_size": _SIZE, "random_state": RANDOM_STATE}


def train_validation_test_split(
    *arrays: Any,
    validation_size: float = 0.2,
    test_size: float = 0.2,
    stratify: Any = "auto",
    random_state: Any = None,
) -> list[Any]:
    """Deal shuffled rows into three parts, each with the same share of every class.

    Parameters
    ----------
    *arrays : arrays, frames, lists or sparse matrices
        Usually `X` and `y`.
    validation_size, test_size : float or int, default=0.2
        Shares of all the rows, rounded up, or numbers of rows. The rest are for training.
    stratify : "auto", array-like or None, default="auto"
        Each row's class. "auto" takes the second array, unless it holds fractions. With several
        columns, each combination is a class. A class may be too rare to reach every part.
    random_state : int, RandomState or None, default=None
        The seed.

    Returns
    -------
    list
        The training, validation and test rows of the first array, then of the second, and so on.

    Examples
    --------
    >>> from fastclf.model_selection import train_validation_test_split
    >>> X, y = [[row] for row in range(100)], [1] * 10 + [0] * 90
    >>> *_, y_train, y_validation, y_test = train_validation_test_split(X, y, random_state=0)
    >>> sum(y_train), sum(y_validation), sum(y_test)
    (6, 2, 2)
    """
    check_parameters("train_validation_test_split", _RULES, locals())
    if not arrays:
        raise ValueError("There is nothing to split: pass at least one array.")
    if isinstance(stratify, str) and stratify == "auto":
        data = indexable(*arrays)
        strata = as_strata(data[1]) if len(data) > 1 and data[1] is not None else None
    else:
        *data, stratify = indexable(*arrays, stratify)
        strata = None if stratify is None else as_strata(stratify)
        if strata is None and stratify is not None:
            raise ValueError("stratify must hold classes, but it is continuous.")

    n_rows = count_rows(data[0])
    n_validation, n_test = (_n_rows(size, n_rows) for size in (validation_size, test_size))
    if n_validation + n_test >= n_rows:
        raise ValueError(
            f"{n_validation} + {n_test} held-out rows leave none of {n_rows} to train on."
        )
    rng = check_random_state(random_state)
    order = shuffled(np.arange(n_rows), strata, rng)
    test, train, validation = np.split(order, [n_test, n_rows - n_validation])
    parts = [rng.permutation(rows) for rows in (train, validation, test)]
    return [take_rows(array, rows) for array in data for rows in parts]


def as_strata(y: Any) -> Array | None:
    """A number for each row's class, or combination of classes. None if `y` holds fractions."""
    columns = label_columns(y)
    if any(c.dtype.kind == "f" and (c != np.floor(c)).any() for c in columns):
        return None
    codes = [encode_labels(column)[1] for column in columns]
    return codes[0] if len(codes) == 1 else np.unique(codes, axis=1, return_inverse=True)[1]


def shuffled(rows: Array, strata: Array | None, rng: np.random.RandomState) -> Array:
    """Some rows in a random order, which is stratified if the strata of all rows are given."""
    return rng.permutation(rows) if strata is None else rows[_interleaved(strata[rows], rng)]


def _interleaved(strata: Array, rng: np.random.RandomState) -> Array:
    """A random order of the rows in which every stretch has its share of each class.

    Each class's rows are spaced evenly over [0, 1), from a random offset.
    """
    sizes, mixed = np.bincount(strata), rng.permutation(len(strata))
    narrow = strata.astype(np.min_scalar_type(len(sizes)))  # up to 16 bits, the sort is by radix
    by_class = mixed[narrow[mixed].argsort(kind="stable")]
    starts = sizes.cumsum() - sizes - rng.random_sample(len(sizes))
    places = (np.arange(len(strata)) - starts.repeat(sizes)) / sizes.repeat(sizes)
    return np.asarray(by_class[places.argsort(kind="stable")])


def _n_rows(size: float, total: int) -> int:
    return int(size) if isinstance(size, Integral) else math.ceil(round(size * total, 9))

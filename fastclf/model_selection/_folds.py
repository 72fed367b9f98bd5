"""The data of an experiment, and one split of it."""

import copy
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf._boundary.rows import count_rows, take_rows
from fastclf.model_selection._candidates import is_contained
from fastclf_kernels.runtime import Array

type Side = Literal["train", "test"]


class Dataset(NamedTuple):
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, dict[str, Any]]  # by scorer


class Inputs:
    """Each side's features, as some stage sees them. They are made once, when first asked for."""

    def __init__(self, make: Callable[[Side], Any], is_reused: bool) -> None:
        self._make, self._is_reused = make, is_reused
        self._made: dict[Side, Any] = {}
        self._loans: dict[Side, tuple[Any, Any]] = {}

    def lend(self, side: Side, borrower: Any) -> Any:
        if side not in self._made:
            self._made[side] = self._make(side)
        data = self._made[side]
        last, held = self._loans.get(side, (None, None))
        # A model may know its training rows by identity. It gets them back, if they are intact.
        if last is borrower and isinstance(data, np.ndarray) and _is_intact(held, data):
            return held
        self._loans[side] = borrower, self.guard(data, borrower)
        return self._loans[side][1]

    def guard(self, data: Any, borrower: Any) -> Any:
        """Someone else's estimator or scorer may write to its input, and so gets a copy."""
        if not self._is_reused or is_contained(borrower):
            return data
        # `copy.copy` keeps an array's layout, but a frame or sparse matrix would share its values.
        is_container = hasattr(data, "copy") and not isinstance(data, np.ndarray)
        return data.copy() if is_container else copy.copy(data)

    def can_share(self, data: Any) -> bool:
        """Whether `guard` can protect it. It cannot copy an iterator, or rows that are lists."""
        if not self._is_reused or sp.issparse(data) or hasattr(data, "columns"):
            return True
        if hasattr(data, "dtype") and (data.dtype != "O" or data.ndim > 1):
            return True
        return isinstance(data, Collection) and all(isinstance(row, str | bytes) for row in data)

    def holding(self, data: Any) -> Inputs:
        return Inputs(lambda _: data, self._is_reused)

    def through(self, transformer: Any) -> Inputs:
        return Inputs(
            lambda side: transformer.transform(self.lend(side, transformer)), self._is_reused
        )


class Fold:
    """`is_pairwise` says that the columns of `X` stand for rows too."""

    def __init__(self, data: Dataset, split: tuple[Any, Any], is_pairwise: bool, is_reused: bool):
        self.data, self._n_rows = data, count_rows(data.X)
        train, test = (row_numbers(side, self._n_rows) for side in split)
        self.rows: dict[Side, Array] = {"train": train, "test": test}
        if is_pairwise and getattr(data.X, "shape", None) != (self._n_rows, self._n_rows):
            raise ValueError("A precomputed X must be a square array or sparse matrix.")

        def features(side: Side) -> Any:
            return _take(data.X, train if side == "train" else test, train if is_pairwise else None)

        self.inputs = Inputs(features, is_reused)
        self.y = {side: take_rows(data.y, rows) for side, rows in self.rows.items()}

    def sliced(self, params: dict[str, Any], side: Side) -> dict[str, Any]:
        """Arguments that have an entry for each row are cut down to one side's rows."""
        return {
            name: take_rows(_indexable(value), self.rows[side]) if self._is_by_row(value) else value
            for name, value in params.items()
        }

    def _is_by_row(self, value: Any) -> bool:
        if isinstance(value, str | bytes | dict | set) or getattr(value, "shape", None) == ():
            return False
        is_sized = hasattr(value, "shape") or (
            hasattr(value, "__len__") and not hasattr(value, "fit")
        )
        return is_sized and count_rows(value) == self._n_rows


def row_numbers(given: Any, n_rows: int) -> Array:
    """What a splitter gave, which may be a mask or count from the end, as numbers from 0."""
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"cv must give row numbers or masks, not {rows.dtype} of shape {rows.shape}."
        )
    low, high = rows.min(initial=0), rows.max(initial=0)
    if low < -n_rows or high >= n_rows:
        raise ValueError(f"cv gave rows from {low} to {high}, but there are {n_rows}.")
    rows = rows.astype(np.intp, copy=False)
    return rows % n_rows if low < 0 else rows


def _is_intact(held: Array, original: Array) -> bool:
    return held is original or (held.dtype.kind in "biuf" and np.array_equal(held, original))


def _take(X: Any, rows: Array, columns: Array | None) -> Any:
    taken = take_rows(X, rows)
    return taken if columns is None else getattr(taken, "iloc", taken)[:, columns]


def _indexable(value: Any) -> Any:
    if sp.issparse(value):
        return value.tocsr()
    return value if hasattr(value, "__getitem__") else np.asarray(value)

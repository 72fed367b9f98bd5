"""Rows that are read a block at a time: those of a Dask array, or of a large file.

A block passes the usual boundary each time that it is visited, where it lies.
"""

import copy
import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from fastclf._boundary.features import FLOATS, Finite, training_features
from fastclf._boundary.labels import label_array
from fastclf._boundary.weights import sample_weights
from fastclf_kernels.samples import Chunks, Sample, features_only

_LARGE_FILE, _BLOCK_VALUES = 1 << 25, 1 << 21  # values
_WIDEST_FILE = 1000  # columns; beyond that, a sum for each block rivals the block


def is_dask_array(X: Any) -> bool:
    return hasattr(type(X), "numblocks")  # a frame would search its columns


def is_chunked(X: Any) -> bool:
    """A mapped file of floats in row order is not: kernels read that as they do any array."""
    if isinstance(X, np.memmap) and X.ndim == 2:
        needs_copy = not (X.dtype in FLOATS and X.flags.c_contiguous)
        return needs_copy and X.size >= _LARGE_FILE and X.shape[1] <= _WIDEST_FILE
    return is_dask_array(X)


class _Reader(NamedTuple):
    """From blocks as they were given to a sample."""

    finite: Finite
    attach: Callable[[Sample, Any], Sample] | None = None  # takes the targets
    changes: tuple[Callable[[Sample], Sample], ...] = ()

    def visit(self, measure: Callable[[Sample], Any], X: Any, y: Any, weights: Any) -> Any:
        rows = training_features(BaseEstimator(), X, finite=self.finite)
        if weights is not None:
            if not np.any(weights):
                return None
            weights = sample_weights(weights, rows.shape[0])
        part = features_only(rows, weights)
        part = part if self.attach is None else self.attach(part, y)
        for change in self.changes:
            part = change(part)
        is_void = not part.shape[0] or (part.weights is not None and not part.weights.any())
        return None if is_void else measure(part)


class Blocks(Chunks):
    """`X`, `y` and the weights, cut at the same rows."""

    n_groups = 1
    is_sparse = False

    def __init__(self, X: Any, finite: Finite) -> None:
        self.shape, self._reader = X.shape, _Reader(finite)
        self.dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)

    @abstractmethod
    def _fold(self, visit: Callable[..., Any], combine: Callable[..., Any], parts: slice) -> Any:
        """Visit some of the three columns of blocks. No block is empty."""

    def reduce[Result](
        self, measure: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        visit = functools.partial(self._reader.visit, measure)
        result: Result | None = self._fold(visit, functools.partial(_join, combine), slice(3))
        if result is None:
            raise ValueError("Every sample weight is zero: at least one must be non-zero.")
        return result

    def reduce_targets(self, measure: Callable[[Any], Any], combine: Callable[..., Any]) -> Any:
        return self._fold(measure, functools.partial(_join, combine), slice(1, 2))

    def reading(self, attach: Callable[[Sample, Any], Sample], n_groups: int = 1) -> Self:
        other = copy.copy(self)
        other._reader = self._reader._replace(attach=attach)
        other.n_groups = n_groups
        return other

    def mapped(self, change: Callable[[Sample], Sample]) -> Self:
        other = copy.copy(self)
        other._reader = self._reader._replace(changes=(*self._reader.changes, change))
        return other


def _join(combine: Callable[..., Any], *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return functools.reduce(combine, present) if present else None


def visit_block(visit: Callable[..., Any], first_row: int, *blocks: Any) -> Any:
    try:
        return visit(*blocks)
    except ValueError as error:
        error.add_note(f"This is in the block that starts at row {first_row:,}.")
        raise


class _FileBlocks(Blocks):
    def __init__(self, X: Any, finite: Finite, *others: Any) -> None:
        super().__init__(X, finite)
        self._columns = np.asarray(X), *others

    def _fold(self, visit: Callable[..., Any], combine: Callable[..., Any], parts: slice) -> Any:
        result, step = None, _BLOCK_VALUES // self.shape[1]
        for at in range(0, self.shape[0], step):
            blocks = (None if one is None else one[at : at + step] for one in self._columns[parts])
            result = combine(result, visit_block(visit, at, *blocks))
        return result


def chunks_of(model: Any, X: Any, y: Any, sample_weight: Any, finite: Finite = True) -> Blocks:
    """Check the shapes, and record the width on the model."""
    if is_dask_array(X):
        from fastclf._dask import DaskBlocks, with_known_chunks

        X, y, sample_weight = map(with_known_chunks, (X, y, sample_weight))
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    if not (y is None or is_dask_array(y)):
        y = label_array(y)
    if not is_dask_array(sample_weight):
        sample_weight = sample_weights(sample_weight, X.shape[0])
    for name, column in ("y", y), ("sample_weight", sample_weight):
        if column is not None and column.shape[:1] != X.shape[:1]:
            raise ValueError(f"X has {X.shape[0]} rows, but {name} has shape {column.shape}.")
    model.n_features_in_ = X.shape[1]
    vars(model).pop("feature_names_in_", None)
    blocks: Blocks = (DaskBlocks if is_dask_array(X) else _FileBlocks)(X, finite, y, sample_weight)
    blocks.is_sparse = sp.issparse(getattr(X, "_meta", None))
    return blocks

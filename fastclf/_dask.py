"""Fitting and predicting on Dask arrays. This module is imported only when one is passed.

Every task is a pure function of its block, so the scheduler may run it again if a worker dies.
Results are combined in a fixed tree, so it does not matter which worker ran what.
"""

import copy
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp

from fastclf._boundary.chunks import Blocks, is_dask_array, visit_block
from fastclf._boundary.features import Finite
from fastclf_kernels.runtime import thread_limit

_FAN_IN = 8


def with_known_chunks(array: Any) -> Any:
    """After a filter, Dask has to count the rows."""
    is_unknown = is_dask_array(array) and np.isnan(array.shape).any()
    return array.copy().compute_chunk_sizes() if is_unknown else array


def _in_whole_rows(array: Any, heights: Any) -> Any:
    return da.asarray(array).rechunk((heights, *[-1] * (array.ndim - 1)))


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Dask already runs a task on each core."""
    with thread_limit(1):
        return function(*arguments)


class _Task:
    """A function that Dask sends as it is, without looking for work inside its arguments."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, *arguments

    def __call__(self, *arguments: Any) -> Any:
        return _alone(*self._call, *arguments)


class DaskBlocks(Blocks):
    def __init__(self, X: Any, finite: Finite, *others: Any) -> None:
        super().__init__(X, finite)
        heights = X.chunks[0]
        columns = [
            [None] * len(heights) if one is None else _in_whole_rows(one, heights).to_delayed().flat
            for one in (X, *others)
        ]
        starts = (np.cumsum(heights) - heights).tolist()
        rows = zip(heights, starts, zip(*columns, strict=True), strict=True)
        self._blocks = {start: blocks for height, start, blocks in rows if height}

    def _fold(self, visit: Callable[..., Any], combine: Callable[..., Any], parts: slice) -> Any:
        first = dask.delayed(_Task(visit_block, visit), traverse=False)
        later = dask.delayed(_Task(combine), traverse=False)
        results = [first(start, *blocks[parts]) for start, blocks in self._blocks.items()]
        while len(results) > _FAN_IN:
            results = [later(*results[at : at + _FAN_IN]) for at in range(0, len(results), _FAN_IN)]
        return _alone(combine, *dask.compute(*results))  # here, which saves the scheduler a step


def by_block(owner: type, name: str, model: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
    """A method's result as a lazy array, or a list of them. Its first row is worked out now."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    X, model = _in_whole_rows(X, X.chunks[0]), copy.deepcopy(model)  # a later fit must not matter

    def call(model: Any, block: Any) -> Any:
        result = getattr(owner, name)(model, _protected(block), *args, **kwargs)
        return np.asarray(result) if hasattr(result, "columns") else result

    blocks = (X.blocks[at].compute() for at in range(X.numblocks[0]))
    if (block := next((block for block in blocks if block.shape[0]), None)) is None:
        raise ValueError("X has no rows.")
    example = call(model, block[:1])
    shared = dask.delayed(model, traverse=False)

    def lazy(output: int | None) -> Any:
        empty = (example if output is None else example[output])[:0]

        def task(block: Any, model: Any) -> Any:
            if not block.shape[0]:
                return empty
            result = _alone(call, model, block)
            return result if output is None else result[output]

        chunks = X.chunks[0], *((size,) for size in empty.shape[1:])
        dropped = [1] if empty.ndim == 1 else []
        return X.map_blocks(task, shared, chunks=chunks, drop_axis=dropped, meta=empty)

    return list(map(lazy, range(len(example)))) if isinstance(example, list) else lazy(None)


def _protected(block: Any) -> Any:
    """Other tasks may share a block, so `copy=False` must not write to it."""
    if sp.issparse(block):
        return block.tocsr(copy=True)
    view = block.view()
    view.flags.writeable = False
    return view

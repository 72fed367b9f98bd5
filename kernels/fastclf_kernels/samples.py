"""Training rows, whether they are in this process's memory or in chunks elsewhere.

A model whose fit is a sum over rows needs only `reduce`, and so it runs on both kinds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scoring.counting import class_totals


class Sample(NamedTuple):
    """Rows of `X` with `Y` beside them. A row of weight 0 is not there."""

    X: Matrix
    Y: Array  # float64; it may have no columns
    weights: Array | None = None
    groups: Array | None = None  # int32
    n_groups: int = 1

    @property
    def width(self) -> int:
        return int(self.X.shape[1] + self.Y.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(self.X.dtype)

    def reduce[Result](
        self, measure: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        return measure(self)

    def mapped(self, change: Callable[[Sample], Sample]) -> Sample:
        return change(self)


class Chunks(ABC):
    """Samples, end to end, that are visited where they lie."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    n_groups: int

    @abstractmethod
    def reduce[Result](
        self, measure: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Measure each chunk that has any weight, and combine the results in a fixed order.

        Either function may be run twice, so neither may change its arguments.
        """

    @abstractmethod
    def mapped(self, change: Callable[[Sample], Sample]) -> Self:
        """The same chunks, each changed when it is visited. `shape` stays that of the original."""


type AnySample = Sample | Chunks


def features_only(
    X: Matrix, weights: Array | None, groups: Array | None = None, n_groups: int = 1
) -> Sample:
    return Sample(X, np.empty((X.shape[0], 0)), weights, groups, n_groups)


def ungrouped(sample: AnySample, group: int | None = None) -> AnySample:
    """All the rows as one group, or only those of one."""

    def change(part: Sample) -> Sample:
        whole = part._replace(groups=None, n_groups=1)
        return whole if group is None else taken(whole, np.flatnonzero(part.groups == group))

    return sample.mapped(change)


def taken(sample: Sample, rows: Array) -> Sample:
    X, Y, weights, groups = (None if part is None else part[rows] for part in sample[:4])
    return Sample(X, np.asarray(Y), weights, groups, sample.n_groups)


def gathered(sample: AnySample) -> Sample:
    """All the rows, in this process."""
    return sample.reduce(lambda part: part, stacked)


def stacked(first: Sample, second: Sample) -> Sample:
    def join(a: Any, b: Any) -> Any:
        if sp.issparse(a):
            return sp.vstack([a, b], "csr")
        return None if a is None else np.concatenate([a, b])

    X, Y, weights, groups = map(join, first[:4], second[:4], strict=True)
    return Sample(X, Y, weights, groups, first.n_groups)


def total_weight(sample: Sample) -> float:
    return float(sample.shape[0] if sample.weights is None else sample.weights.sum())


_known_sizes: WeakKeyDictionary[Chunks, Array] = WeakKeyDictionary()  # a visit to chunks is slow


def class_sizes(sample: AnySample) -> Array:
    """Each group's rows, or their weight."""
    if isinstance(sample, Sample):
        return class_totals(np.asarray(sample.groups), sample.weights, sample.n_groups)
    if sample not in _known_sizes:
        _known_sizes[sample] = sample.reduce(class_sizes, np.add)
    return _known_sizes[sample].copy()

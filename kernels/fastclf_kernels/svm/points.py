"""Sources of kernel rows. An entry has the same bits whichever rows it is worked out with.

`against(rows)` prepares some rows, and gives a function that fills in their entries with others.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.layouts import shifted
from fastclf_kernels.runtime import Array, Matrix, aligned_zeros, kernel, map_spans, round_up
from fastclf_kernels.runtime.arrays import as_csr, canonical, dense, transposed
from fastclf_kernels.scanning import NonFiniteError
from fastclf_kernels.svm import functions
from fastclf_kernels.svm.functions import LINEAR, RBF, Destination, KernelFunction
from fastclf_kernels.tile import HEIGHT, empty_queries, pack_queries, strip_width

PADDING = strip_width(np.float32)  # a row of entries is a multiple of this long
_SPARSEST_TILED, _SAMPLE_ROWS, _PACKED_BYTES = 0.04, 256, 1 << 20
# Limits on gamma times a squared length. The exponent's rounding error grows with that.
_LONGEST_SINGLE, _LONGEST_PRODUCT = 100, 1e6

type Fill = Callable[[Any, Array, Array, Array], None]
"""`fill(source, rows, values, slots)` writes the entries of a source's rows to `values[slots]`."""


class Geometry(NamedTuple):
    function: KernelFunction
    origin: Array  # linear and RBF machines are the same from any origin
    density: float
    has_gaps: bool = False


def geometry_of(X: Matrix, function: KernelFunction) -> Geometry:
    """Columns are centred, unless they are mostly zeros, which are worth keeping."""
    sample = X[:: X.shape[0] // _SAMPLE_ROWS + 1].astype(np.float64)
    origin = np.zeros(X.shape[1])
    shares = np.ravel((sample != 0).sum(axis=0)) / sample.shape[0]  # a sparse mean is inexact
    if function.kind in (LINEAR, RBF):
        is_centred = (shares == 1) | (shares.mean() > 0.25)
        origin[is_centred] = np.median(dense(sample[:, is_centred]), axis=0)
    return Geometry(function, origin, float(shares.mean()))


class Points:
    def __init__(self, X: Matrix, geometry: Geometry, may_adapt: bool = True) -> None:
        self.X, self.geometry = canonical(X), geometry
        self._has_postings = sp.issparse(X) and geometry.density < _SPARSEST_TILED
        spans = map_spans(self._measure, X.shape[0], 3.0 * X.size / max(X.shape[0], 1), most=256)
        self.halves = np.concatenate(spans)
        if not np.isfinite(self.halves).all():
            raise NonFiniteError("The squares of X overflow: scale it down.")
        is_rbf, gamma = geometry.function.kind == RBF, geometry.function.gamma
        longest = 2 * gamma * self.halves.max(initial=0)
        if may_adapt and is_rbf and longest > _LONGEST_PRODUCT:
            self.geometry = geometry._replace(has_gaps=True)
        if self.geometry.has_gaps:
            self._has_postings, self.halves = False, 0 * self.halves
        is_tame = is_rbf and longest < _LONGEST_SINGLE and 1e-20 < gamma < 1e20
        self.allows_single = is_tame and not (self._has_postings or self.geometry.has_gaps)
        self._depth = X.shape[1] * min(1, 3 * geometry.density)
        self.entry_ns = 1 + self._depth * (0.1 if self._has_postings else 0.03)

    def noise(self, rows: Array) -> Array:
        """For each row, the typical error of its entries in float32."""
        exponents = 4 * self.geometry.function.gamma * self.halves[rows]
        return np.asarray(2.0**-24 * (0.5 + 0.1 * self._depth**0.5 * exponents))

    def moved(self, rows: Array | slice) -> Matrix:
        X, origin = self.X[rows], self.geometry.origin
        return shifted(X, origin) if self._has_postings else dense(X) - origin

    def _measure(self, start: int, stop: int) -> Array:
        step = _PACKED_BYTES // 8 // self.X.shape[1] + 1
        parts = [np.empty(0)]
        if self._has_postings:
            return np.ravel(self.moved(slice(start, stop)).astype(np.float64).power(2).sum(1)) / 2
        for at in range(start, stop, step):
            X = self.moved(slice(at, min(at + step, stop)))
            parts.append(np.einsum("ij,ij->i", X, X) / 2)
        return np.concatenate(parts)

    def against(self, rows: Array, dtype: Any, most_bytes: float = np.inf) -> tuple[Fill, int]:
        """Also the bytes that this holds. Beyond `most_bytes`, rows are packed for each use."""
        halves = np.zeros(round_up(len(rows), PADDING), dtype)
        halves[: len(rows)] = self.halves[rows]
        if self._has_postings:
            postings = transposed(self.moved(rows))
            return functools.partial(self._fill_sparse, postings, halves), 12 * postings.nnz
        size = len(rows) * self.X.shape[1] * halves.itemsize
        panels = self._panels(rows, dtype) if size <= most_bytes else None
        return functools.partial(self._fill, rows, panels, halves), 0 if panels is None else size

    def _panels(self, rows: Array, dtype: Any) -> Array:
        width, depth = strip_width(dtype), self.X.shape[1]
        panels = aligned_zeros((-(-len(rows) // width), depth, width), dtype)

        def task(start: int, stop: int) -> None:
            part = rows[start * width : stop * width]
            X, at = (
                (dense(self.X[part]), np.arange(len(part)))
                if sp.issparse(self.X)
                else (self.X, part)
            )
            _transpose(X, at, self.geometry.origin, panels[start:stop])

        map_spans(task, len(panels), 1.0 * width * depth)
        return panels

    def _fill(
        self,
        own: Array,
        panels: Array | None,
        halves: Array,
        source: Any,
        rows: Array,
        values: Array,
        slots: Array,
    ) -> None:
        dtype = values.dtype
        width = strip_width(values.dtype)
        depth = self.X.shape[1]
        fold = (
            functions.HalfSquaredGaps() if self.geometry.has_gaps else functions.NegatedProducts()
        )
        queries = empty_queries(len(rows), depth, dtype)
        pack_queries(
            dense(source.moved(rows)).astype(dtype, copy=False), fold.skips_zeros, queries, 0
        )
        to = Destination(values, slots, source.halves[rows], halves)

        def task(start: int, stop: int) -> None:
            space = np.empty((HEIGHT, width), dtype)
            step = stop - start if panels is not None else _PACKED_BYTES // (8 * depth * width) + 1
            for at in range(start, stop, step):
                end = min(at + step, stop)
                part = (
                    self._panels(own[at * width : end * width], dtype)
                    if panels is None
                    else panels[at:end]
                )
                functions.fill_from_panels(
                    self.geometry.function, fold, queries, part, at * width, to, space
                )

        panel_ns = width * max(len(rows), 2 * HEIGHT) * self.entry_ns * values.itemsize / 8
        map_spans(task, -(-len(own) // width), panel_ns, most=8)

    def _fill_sparse(
        self, postings: Matrix, halves: Array, source: Any, rows: Array, values: Array, slots: Array
    ) -> None:
        queries = source.moved(rows)
        to = Destination(values, slots, source.halves[rows], halves)
        queries = queries if sp.issparse(queries) else sp.csr_array(queries)
        task = functools.partial(
            functions.fill_from_postings,
            self.geometry.function,
            as_csr(queries),
            as_csr(postings),
            to,
        )
        map_spans(task, len(rows), len(halves) * self.entry_ns, most=8)


class GivenEntries:
    """A kernel matrix that is already worked out."""

    allows_single, entry_ns = False, 1.0

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def against(self, rows: Array, dtype: Any, most_bytes: float = np.inf) -> tuple[Fill, int]:
        return lambda source, *where: gather(source.matrix, rows, *where), 0


type Source = Points | GivenEntries


def entries(source: Source, rows: Array, dtype: Any = np.float64) -> Array:
    """The kernel matrix of some rows, with further columns of padding."""
    values = np.zeros((len(rows), round_up(len(rows), PADDING)), dtype)
    source.against(rows, dtype)[0](source, rows, values, np.arange(len(rows)))
    return values


@kernel
def gather(matrix: Array, columns: Array, rows: Array, values: Array, slots: Array) -> None:
    for at in range(len(rows)):
        for k in range(len(columns)):
            values[slots[at], k] = matrix[rows[at], columns[k]]


@kernel
def _transpose(X: Array, rows: Array, origin: Array, panels: Array) -> None:
    width = panels.shape[2]
    for p in range(len(panels)):
        for first in range(0, X.shape[1], 64):
            for lane in range(min(width, len(rows) - p * width)):
                for j in range(first, min(first + 64, X.shape[1])):
                    panels[p, j, lane] = X[rows[p * width + lane], j] - origin[j]

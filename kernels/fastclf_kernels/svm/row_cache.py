"""The rows of one problem's kernel matrix that were used last. No result depends on its size."""

from typing import Any

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_spans, round_up
from fastclf_kernels.runtime.threads import checkpoint
from fastclf_kernels.svm.points import PADDING, Source, entries

_STRETCH = 2048  # residuals, which stay in the first-level cache


class RowCache:
    def __init__(self, source: Source, rows: Array, dtype: Any, most_bytes: float) -> None:
        self._source = source
        self._rows = rows
        self.dtype = np.dtype(dtype)
        self._fill, held = source.against(rows, dtype, most_bytes / 2)
        pitch = round_up(len(rows), PADDING)
        capacity = int(np.clip((most_bytes - held) // (pitch * self.dtype.itemsize), 2, len(rows)))
        self._values = np.empty((capacity, pitch), dtype)
        self._slots = np.full(len(rows) + 1, -1)
        self._owners = np.full(capacity, len(rows))
        self._uses, self._clock = np.arange(-capacity, 0), 0

    def block(self, members: Array) -> Array:
        """The float64 kernel matrix of a working set, with further columns of padding."""
        slots = self._slots[members]
        block = np.zeros((len(members), round_up(len(members), PADDING)))
        absent = members[slots < 0]
        fresh = (
            entries(self._source, self._rows[absent], self.dtype) if len(absent) else self._values
        )
        _assemble(self._values, slots, members, fresh, block)
        return block

    def subtract(self, members: Array, amounts: Array, residuals: Array) -> None:
        """Take so much of each member's row from the residuals."""
        step = min(len(self._values), 1024)
        for at in range(0, len(members), step):
            checkpoint()
            self._subtract(self._fetch(members[at : at + step]), amounts[at : at + step], residuals)

    def _subtract(self, slots: Array, amounts: Array, residuals: Array) -> None:
        map_spans(
            lambda a, b: _subtract_rows(self._values, slots, amounts, residuals[a:b], a),
            len(residuals),
            0.06 * self.dtype.itemsize * len(slots),
            PADDING,
            most=2,
        )

    def _fetch(self, members: Array) -> Array:
        slots, self._clock = self._slots[members], self._clock + 1
        self._uses[slots[slots >= 0]] = self._clock
        if len(absent := members[slots < 0]):
            taken = self._uses.argpartition(len(absent) - 1)[: len(absent)]
            self._slots[self._owners[taken]] = -1
            self._slots[absent], self._owners[taken], self._uses[taken] = taken, absent, self._clock
            self._fill(self._source, self._rows[absent], self._values, taken)
        return np.asarray(self._slots[members])


@kernel
def _assemble(values: Array, slots: Array, members: Array, fresh: Array, block: Array) -> None:
    """An entry comes from the kept row of either member, or else from `fresh`."""
    for a in range(len(members)):
        for b in range(len(members) if slots[a] >= 0 else 0):
            block[a, b] = values[slots[a], members[b]]
    row = 0
    for a in range(len(members)):
        if slots[a] < 0:
            column = 0
            for b in range(len(members)):
                block[a, b] = block[b, a] if slots[b] >= 0 else fresh[row, column]
                column += slots[b] < 0
            row += 1


@kernel
def _subtract_rows(
    values: Array, slots: Array, amounts: Array, residuals: Array, first: int
) -> None:
    for start in range(0, len(residuals), _STRETCH):
        for at in range(len(slots)):
            row, amount = values[slots[at]], amounts[at]
            for i in range(start, min(start + _STRETCH, len(residuals))):
                residuals[i] -= amount * row[first + i]

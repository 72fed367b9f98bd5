"""Labels of any type as small integers, without sorting them."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, map_spans

_FEW_LABELS = 1000  # sorting these is quicker than any pass
_WIDEST_RANGE = 256  # integers that span no more than this serve as their own codes
_SAMPLE = 512


class Codes(NamedTuple):
    """Label `i` is `candidates[values[i] - offset]`. Candidates are sorted and distinct."""

    values: Array
    offset: int
    candidates: Array
    all_occur: bool = True

    def positions(self, dtype: type = np.intp) -> Array:
        """Each label's position among the candidates."""
        positions: Array = np.empty(len(self.values), dtype)

        def task(start: int, stop: int) -> None:
            part = slice(start, stop)
            np.subtract(self.values[part], np.int64(self.offset), positions[part], casting="unsafe")

        map_spans(task, len(positions), 1.0)
        return positions


def to_codes(labels: Array) -> Codes:
    """Code a contiguous, non-empty vector of labels that can be ordered, and holds no NaN."""
    if labels.dtype == object:
        return _by_hashing(labels)
    if len(labels) <= _FEW_LABELS:
        return _by_lookup(labels, np.unique(labels))
    if labels.dtype.kind in "biuf" and (codes := _by_value(labels)):
        return codes
    return _by_lookup(labels, np.unique(labels[:: len(labels) // _SAMPLE]))


def _by_value(labels: Array) -> Codes | None:
    """Whole numbers in a narrow range, which need no copy unless they are floats."""
    ranges = map_spans(
        lambda a, b: (labels[a:b].min(), labels[a:b].max()), len(labels), 0.6, most=256
    )
    low, high = int(np.min(ranges)), int(np.max(ranges))
    if high - low >= _WIDEST_RANGE or max(-low, high) >= 2**15:
        return None
    values = labels.view(np.int8) if labels.dtype == bool else labels
    if labels.dtype.kind == "f":
        values = np.empty(len(labels), np.int16)

        def is_whole(start: int, stop: int) -> bool:
            values[start:stop] = labels[start:stop]
            return bool((values[start:stop] == labels[start:stop]).all())

        if not all(map_spans(is_whole, len(labels), 1.0, most=256)):
            return None
    return Codes(values, low, np.arange(low, high + 1).astype(labels.dtype), high - low <= 1)


def _by_lookup(labels: Array, known: Array) -> Codes:
    """Search among the classes that a sample shows, and again if it missed any."""
    values = np.empty(len(labels), np.int32)

    def strangers(start: int, stop: int) -> Array:
        part = labels[start:stop]
        values[start:stop] = at = np.searchsorted(known[:-1], part)
        return np.asarray(part[known[at] != part])

    missed = np.concatenate(map_spans(strangers, len(labels), 20.0, most=256))
    return _by_lookup(labels, np.union1d(known, missed)) if len(missed) else Codes(values, 0, known)


def _by_hashing(labels: Array) -> Codes:
    items: list[Any] = labels.tolist()
    position = {label: at for at, label in enumerate(sorted(set(items)))}
    values = np.fromiter(map(position.__getitem__, items), np.int32, len(items))
    return Codes(values, 0, np.fromiter(position, object, len(position)))

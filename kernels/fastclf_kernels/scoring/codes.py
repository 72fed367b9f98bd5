"""Labels of any type as small integers, without sorting them."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, int64, kernel, map_spans, uint64

_FEW_LABELS = 1000  # sorting these is quicker than any pass, and needs no compiling
_WIDEST_RANGE = 4096  # integers that span no more than this serve as their own codes
_LARGEST = 2**15 - 1
_SLOT_BITS = 14  # of the hash table, which may fill to a quarter
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Codes(NamedTuple):
    """Label `i` is `candidates[values[i] - offset]`. Candidates are sorted and distinct."""

    values: Array
    offset: int
    candidates: Array
    all_occur: bool = True

    def positions(self, dtype: type = np.intp) -> Array:
        """Each label's position among the candidates. It may be `values` itself."""
        if self.offset == 0 and self.values.dtype == dtype:
            return self.values
        positions: Array = np.empty(len(self.values), dtype)

        def task(start: int, stop: int) -> None:
            part = slice(start, stop)
            np.subtract(self.values[part], np.int64(self.offset), positions[part], casting="unsafe")

        map_spans(task, len(positions), 1.0)
        return positions


def to_codes(labels: Array) -> Codes:
    """Code a contiguous, non-empty vector of labels that can be ordered, and holds no NaN."""
    if len(labels) > _FEW_LABELS and (codes := _by_bits(labels)):
        return codes
    if labels.dtype == object:
        return _by_dictionary(labels)
    classes = np.unique(labels)
    return Codes(classes.searchsorted(labels).astype(np.int32), 0, classes)


def own_codes(labels: Array) -> Codes | None:
    """Codes for whole numbers in a narrow range, if they are. Only floats are copied."""
    if labels.dtype.kind not in "biu" and labels.dtype not in (np.float32, np.float64):
        return None
    values = labels.view(np.int8) if labels.dtype == bool else labels
    if labels.dtype.kind == "f":
        values = np.empty(len(labels), np.int16)
        if not all(map_spans(lambda a, b: _narrow(labels[a:b], values[a:b]), len(labels), 0.6)):
            return None
    if len(labels) <= _FEW_LABELS:
        low = values.item(values.argmin())
        high = values.item(values.argmax())
    else:
        item_ns = 0.08 * values.itemsize
        ends = map_spans(lambda a, b: (values[a:b].min(), values[a:b].max()), len(values), item_ns)
        low = int(min(low for low, _ in ends))
        high = int(max(high for _, high in ends))
    if not (high - low < min(_WIDEST_RANGE, len(labels)) and max(-low, high) <= _LARGEST):
        return None
    return Codes(values, low, np.arange(low, high + 1).astype(labels.dtype), high - low <= 1)


def _narrow(labels: Array, values: Array) -> bool:
    """Returns whether every float was a small whole number."""
    if len(labels) > _FEW_LABELS:
        return _narrow_many(labels, values)
    values[:] = np.where(abs(labels) <= _LARGEST, labels, 0)
    return not np.count_nonzero(values != labels)


@kernel
def _narrow_many(labels: Array, values: Array) -> bool:
    is_exact = True
    for i in range(len(labels)):
        value = labels[i] if abs(labels[i]) <= _LARGEST else 0.5
        values[i] = whole = np.int32(value)
        is_exact &= whole == value
    return is_exact


def _by_bits(labels: Array) -> Codes | None:
    """Hash the labels' bytes, and sort one of each kind. None if there are thousands of kinds."""
    word = next(size for size in (8, 4, 2, 1) if labels.itemsize % size == 0)
    # The bytes of an object are its address. Equal labels are often one object.
    bits = labels.tobytes() if labels.dtype == object else labels.view(np.uint8).data
    words = np.frombuffer(bits, f"u{word}").reshape(len(labels), -1)
    values = np.empty(len(labels), np.int32)

    def number(start: int, stop: int) -> tuple[slice, Array] | None:
        part = slice(start, stop)
        slots = np.full(1 << _SLOT_BITS, -1, np.int32)
        firsts = np.empty(len(slots) // 4, np.intp)
        count = _number_rows(words[part], slots, firsts, values[part])
        return (part, labels[part][firsts[:count]]) if count else None

    numbered = map_spans(number, len(labels), 3.0 + 2 * words.shape[1], most=8)
    parts = list(filter(None, numbered))
    if len(parts) < len(numbered):
        return None
    classes = np.unique(np.concatenate([kinds for _, kinds in parts]))
    for part, kinds in parts:
        _renumber(values[part], classes.searchsorted(kinds))
    return Codes(values, 0, classes)


@kernel
def _number_rows(words: Array, slots: Array, firsts: Array, numbers: Array) -> int:
    """Number the distinct rows as they appear. Returns how many, or 0 if `firsts` is too short."""
    count = 0
    for i in range(len(words)):
        digest = uint64(0)
        for j in range(words.shape[1]):
            digest = (digest ^ (digest >> uint64(32)) ^ words[i, j]) * _SCRAMBLE
        slot = int64(digest >> uint64(64 - _SLOT_BITS))
        while slots[slot] >= 0:
            first, difference = uint64(firsts[slots[slot]]), uint64(0)
            for j in range(words.shape[1]):
                difference |= words[i, j] ^ words[first, j]
            if not difference:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if count == len(firsts):
                return 0
            slots[slot], firsts[count] = count, i
            count += 1
        numbers[i] = slots[slot]
    return count


@kernel
def _renumber(numbers: Array, replacements: Array) -> None:
    for i in range(len(numbers)):
        numbers[i] = replacements[uint64(numbers[i])]


def _by_dictionary(labels: Array) -> Codes:
    items: list[Any] = labels.tolist()
    position = {label: at for at, label in enumerate(sorted(set(items)))}
    values = np.fromiter(map(position.__getitem__, items), np.int32, len(items))
    return Codes(values, 0, np.fromiter(position, object, len(position)))

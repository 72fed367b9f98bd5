"""The stored form of one tree or many, which is also the form that predicts.

Only splits are stored as nodes, in 16 bytes and in preorder. The left child, if it splits, is next.
The right child is `jump` places on, and the left subtree has just as many leaves: so a walk counts
the leaves that it passes, and needs no link to them. Splits passed plus leaves passed is a node's
number in preorder. What is known of a split's rows follows from the leaves beneath it.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array

SPLIT = np.dtype([("threshold", "f8"), ("test", "u4"), ("jump", "u4")], align=True)
# `test` is the feature, above these flags. A categorical split's threshold locates its mask.
LEFT_IS_LEAF, RIGHT_IS_LEAF, MISSING_GOES_LEFT, IS_CATEGORICAL = 1, 2, 4, 8
FLAG_BITS = 4
IS_MIXED = 255
MAX_FEATURES = 1 << 32 - FLAG_BITS
MAX_NODES = 2**31 - 1

_OFFSETS = "roots", "mask_starts", "starts"
_NOTHING = np.empty(0, np.uint8)


class Grove(NamedTuple):
    """Trees, end to end. Tree t's leaves start at `roots[t] + t`."""

    criterion: str  # by which the splits follow from the leaves; "" if they must be in `inner`
    shape: tuple[int, int]  # of a value: outputs, and classes or 1
    splits: Array
    roots: Array  # by tree, and one past the last
    masks: Array  # a bit for each category that goes left
    mask_starts: Array
    n_rows: Array  # by leaf
    weights: Array
    # A leaf either lists the weight of each class that it has, from `starts[leaf]`...
    sole: Array = _NOTHING  # its only class, or IS_MIXED
    starts: Array = _NOTHING
    classes: Array = _NOTHING
    amounts: Array = _NOTHING
    # ...or has a row of values, and an impurity.
    values: Array = _NOTHING
    impurities: Array = _NOTHING
    inner: Array = _NOTHING  # by split: its values, and then its impurity

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    @property
    def lists_classes(self) -> bool:
        return len(self.starts) > 0

    def part(self, start: int, stop: int) -> Grove:
        """Some of the trees, in the same memory."""
        first, last = int(self.roots[start]), int(self.roots[stop])
        leaves = slice(first + start, last + stop)
        masks = self.mask_starts[start : stop + 1]
        starts = self.starts[leaves.start : leaves.stop + 1]
        listed = slice(*starts[[0, -1]]) if self.lists_classes else slice(0)
        return self._replace(
            splits=self.splits[first:last],
            roots=self.roots[start : stop + 1] - first,
            masks=self.masks[masks[0] : masks[-1]],
            mask_starts=masks - masks[0],
            starts=starts - starts[:1],
            classes=self.classes[listed],
            amounts=self.amounts[listed],
            inner=self.inner[first:last],
            **{
                name: getattr(self, name)[leaves]
                for name in ("n_rows", "weights", "sole", "values", "impurities")
            },
        )


NO_TREES = Grove(
    "",
    (1, 1),
    np.empty(0, SPLIT),
    np.zeros(1, np.uint32),
    _NOTHING,
    np.zeros(1, np.uint32),
    _NOTHING,
    np.empty(0),
    values=np.empty((0, 1)),
)


def joined(groves: list[Grove]) -> Grove:
    """The trees of groves that have one criterion and shape."""
    if len(groves) == 1:
        return groves[0]
    fields: dict[str, Any] = {}
    for name, parts in list(zip(Grove._fields, zip(*groves, strict=True), strict=True))[2:]:
        if name in _OFFSETS and len(parts[0]):
            fields[name] = offsets(np.concatenate([part[1:] - part[:-1] for part in parts]))
        else:
            fields[name] = np.concatenate(parts, dtype=SPLIT if name == "splits" else None)
    if np.array_equal(fields["amounts"], fields["weights"]):  # every leaf is pure
        fields["amounts"] = fields["weights"]
    return Grove(*groves[0][:2], **fields)


def class_weights(grove: Grove) -> Array:
    """By leaf, and by output and class."""
    table = np.zeros((len(grove.weights), grove.shape[0] * grove.shape[1]))
    table[np.arange(len(table)).repeat(np.diff(grove.starts)), grove.classes] = grove.amounts
    return table


def offsets(lengths: Array) -> Array:
    if lengths.sum() > MAX_NODES:
        raise MemoryError(
            f"A forest can have at most {MAX_NODES:,} splits, and as many leaf entries."
        )
    result = np.zeros(len(lengths) + 1, np.uint32)
    lengths.cumsum(out=result[1:], dtype=np.uint32)
    return result


def narrowest(values: Array) -> Array:
    """The same numbers, in half the space if it holds them exactly."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if (narrow == values).all() else values

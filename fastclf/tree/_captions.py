"""What the exports say of each node, as plain text."""

import colorsys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from fastclf.tree._structure import LEAF
from fastclf_kernels.runtime import Array

_WIDTH = 28  # characters, at which a box wraps a list


class Visit(NamedTuple):
    node: int
    parent: int  # -1 at the root
    depth: int
    is_right: bool


class Captions:
    def __init__(
        self, model: Any, feature_names: Any, class_names: Any, digits: int | None
    ) -> None:
        if not (hasattr(type(model), "tree_") or hasattr(model, "tree_")):
            raise TypeError(f"decision_tree must be one fitted tree, not {model!r}.")
        if (
            not hasattr(model, "categories_")
            and getattr(model, "is_categorical_", None) is not None
        ):
            raise TypeError("For scikit-learn's own trees with categories, use its own exports.")
        self.model, self.tree, self.digits = model, model.tree_, digits or 0
        self.has_classes = is_classifier(model)
        self.feature_names = _names(feature_names, self.tree.n_features, "feature_names")
        is_listed = (
            self.has_classes and self.tree.n_outputs == 1 and not isinstance(class_names, bool)
        )
        self.class_names = _names(
            class_names if is_listed else None, self.tree.max_n_classes, "class_names"
        )
        self.names_classes = (
            self.has_classes
            and self.tree.n_outputs == 1
            and (class_names is True or self.class_names is not None)
        )

        # Lists, as reading an array an element at a time is slow.
        self._rights: list[int] = self.tree.children_right.tolist()
        self._lefts: list[int] = self.tree.children_left.tolist()
        self._categories = getattr(self.tree, "left_categories", {})

    def visits(self, max_depth: float | None) -> Iterator[Visit]:
        """In preorder, down to one level below `max_depth`."""
        stack = [Visit(0, -1, 0, False)]
        while stack:
            yield (visit := stack.pop())
            if not self.is_leaf(visit.node) and (max_depth is None or visit.depth <= max_depth):
                node, depth = visit.node, visit.depth + 1
                stack.append(Visit(self._rights[node], node, depth, True))
                stack.append(Visit(self._lefts[node], node, depth, False))

    def is_leaf(self, node: int) -> bool:
        return self._lefts[node] == LEAF

    def feature(self, node: int, unnamed: str) -> str:
        j = self.tree.feature[node]
        return unnamed.format(j) if self.feature_names is None else self.feature_names[j]

    def number(self, value: float, is_padded: bool = False, smallest: float = 0.1) -> str:
        """Rounded to the digits asked for, unless it is under `smallest` of the last one."""
        value = float(value)
        if self.digits and 0 < abs(value) < smallest * 10.0**-self.digits:
            return f"{value:.{self.digits}g}"
        return f"{value:.{self.digits}f}" if is_padded else str(round(value, self.digits))

    def test(self, node: int, is_right: bool = False, is_padded: bool = False) -> tuple[str, str]:
        """The relation and the bound in the rule for one side."""
        if (left := self._categories.get(node)) is None:
            bound = self.number(self.tree.threshold[node], is_padded, 0.5)
            return "> " if is_right else "<=", bound
        # List the side that unseen categories do not take, so that the rule holds for them too.
        every, is_listed = self.model.categories_[self.tree.feature[node]], not is_right
        if self.tree.missing_go_to_left[node]:
            left = [value for value in every if value not in left]
            is_listed = is_right
        names = [_category_name(value) for value in left]
        listing = _wrapped(names, np.inf if is_padded else _WIDTH)
        return "in" if is_listed else "not in", f"{{{listing}}}"

    def lines(
        self, node: int, label: str, impurity: bool, node_ids: bool, proportion: bool
    ) -> list[str]:
        """A box's text. The rule is left out, as each format writes it in its own way."""
        tree, is_labelled = self.tree, label == "all" or (label == "root" and node == 0)
        facts, n_rows = {}, tree.n_node_samples[node]
        if impurity:
            name = getattr(self.model, "_criterion", self.model.criterion).replace(
                "friedman_mse", "squared_error"
            )
            facts[name] = self.number(tree.impurity[node])
        share = proportion and round(100 * n_rows / tree.n_node_samples[0], 1)
        facts["samples"] = f"{share}%" if proportion else str(n_rows)
        facts["value"] = self._value(node, as_weights=self.has_classes and not proportion)
        if self.names_classes:
            k = tree.value[node, 0].argmax()
            facts["class"] = f"y[{k}]" if self.class_names is None else self.class_names[k]
        lines = [f"{name} = {text}" if is_labelled else text for name, text in facts.items()]
        heading = f"node #{node}" if is_labelled else f"#{node}"
        return [heading, *lines] if node_ids else lines

    def _value(self, node: int, as_weights: bool) -> str:
        weight = self.tree.weighted_n_node_samples[node] if as_weights else 1
        values = (self.tree.value[node] * weight).tolist()
        is_whole = as_weights and all(
            abs(v - round(v)) <= 1e-12 * round(v) for row in values for v in row
        )
        texts = [[str(round(v)) if is_whole else self.number(v) for v in row] for row in values]
        rows = "]\n[".join(_wrapped(row, 2 * _WIDTH) for row in texts)
        if self.tree.n_outputs > 1:
            return f"[[{rows}]]"
        return f"[{rows}]" if self.has_classes else rows

    def colours(self, given: Any) -> list[str]:
        """The likeliest class's hue, as strong as its lead; or one hue, as strong as the value."""
        tree, hues = self.tree, np.zeros(self.tree.node_count, int)
        if self.has_classes and tree.n_outputs == 1:
            hues = tree.value[:, 0].argmax(axis=1)
            ranked = np.sort(tree.value[:, 0])
            second = ranked[:, -2] if tree.max_n_classes > 1 else 0.0
            strengths = (ranked[:, -1] - second) / (1 - second) * (tree.max_n_classes > 1)
        else:
            levels = tree.value[:, 0, 0] if tree.n_outputs == 1 else -tree.impurity
            strengths = (levels - levels.min()) / (np.ptp(levels) or 1.0)
        palette = _palette(tree.max_n_classes, given)
        blends = (strengths[:, None] * palette[hues] + (1 - strengths[:, None]) * 255).round()
        return [f"#{bytes(rgb).hex()}" for rgb in np.nan_to_num(blends, nan=255).astype(np.uint8)]


def _palette(count: int, given: Any) -> Array:
    """Red, green and blue for each class, from 0 to 255."""
    if given is None:
        degrees = (25 + 360 / count * np.arange(count)).astype(int)
        hues = [colorsys.hsv_to_rgb(d / 360, 0.75, 0.9) for d in degrees]
        return np.asarray(255 * np.array(hues), int)
    from matplotlib.colors import to_rgb  # an extra

    if isinstance(given, str) or len(given) != count:
        raise ValueError(f"fill_colors must list {count} colours, one for each class.")
    return np.asarray((255 * np.array([to_rgb(colour) for colour in given])).round())


def _category_name(value: Any) -> str:
    text = str(value)
    return text if text == text.strip() != "" and not set(text) & set(",{}\n") else repr(text)


def _wrapped(items: list[str], width: float) -> str:
    lines = items[:1]
    for item in items[1:]:
        if len(lines[-1]) + len(item) > width:
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return ",\n".join(lines)


def _names(given: Any, count: int, parameter: str) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, dict | set | str):
        raise TypeError(f"{parameter} must be a sequence of names, not a {type(given).__name__}.")
    if len(given) != count:
        raise ValueError(f"{parameter} has {len(given)} names, and the tree needs {count}.")
    return [str(name) for name in given]

"""A fitted tree as text, as Graphviz source and as a plot. Names are always shown as written."""

from __future__ import annotations

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastclf._boundary.labels import label_table
from fastclf._boundary.parameters import BOOLEAN, NONE, TEXT, integer, one_of
from fastclf.tree._captions import Captions, Visit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FLAGS = """filled leaves_parallel impurity node_ids proportion rotate rounded special_characters
show_weights"""
_RULES = {
    **dict.fromkeys(("max_depth", "precision", "decimals", "fontsize"), integer(0) | NONE),
    **dict.fromkeys(_FLAGS.split(), BOOLEAN),
    "spacing": integer(1),
    "label": one_of("all", "root", "none"),
    "fontname": TEXT,
}


def _check(owner: str, arguments: dict[str, Any]) -> None:
    for name in _RULES.keys() & arguments.keys():
        _RULES[name].check(owner, name, arguments[name])


def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """The rules of a tree, indented by depth.

    Parameters
    ----------
    decision_tree : estimator
        A fitted tree.
    feature_names, class_names : sequence of str, default=None
        By default, "feature_0" and so on, and the labels.
    max_depth : int or None, default=10
        Deeper branches are summed up in a line.
    spacing, decimals : int, default=3, 2
        The indent of a level, and the digits after the point.
    show_weights : bool, default=False
        Whether a leaf shows the weight of each class.

    Examples
    --------
    >>> from fastclf.tree import DecisionTreeClassifier, export_text
    >>> tree = DecisionTreeClassifier().fit([[12], [30]], ["cold", "warm"])
    >>> print(export_text(tree, feature_names=["degrees"]), end="")
    |--- degrees <= 21.00
    |   |--- class: cold
    |--- degrees >  21.00
    |   |--- class: warm
    """
    _check("export_text", locals())
    captions = Captions(decision_tree, feature_names, class_names, decimals)
    lines = []

    def write(depth: int, text: str) -> None:
        lines.append(("|" + " " * spacing) * depth + "|" + "-" * spacing + f" {text}\n")

    for node, parent, depth, is_right in captions.visits(max_depth):
        if depth:
            test = " ".join(captions.test(parent, is_right, is_padded=True))
            write(depth - 1, f"{captions.feature(parent, 'feature_{}')} {test}")
        if captions.is_leaf(node):
            write(depth, _leaf_text(captions, node, show_weights))
        elif max_depth is not None and depth > max_depth:
            write(depth, f"truncated branch of depth {_height(captions.tree, node)}")
    return "".join(lines)


def _leaf_text(captions: Captions, node: int, show_weights: bool) -> str:
    def listing(values: Any) -> str:
        return f"[{', '.join(captions.number(value, True) for value in values)}]"

    tree, values = captions.tree, captions.tree.value[node]
    if not captions.has_classes:
        return f"value: {listing(values[:, 0])}"
    chosen = values.argmax(axis=1)
    classes: Any = captions.model.classes_ if captions.class_names is None else captions.class_names
    labels = classes[chosen[0]] if len(chosen) == 1 else label_table(classes, chosen[:, None])[0]
    if not show_weights:
        return f"class: {labels}"
    weights = " ".join(listing(row) for row in values * tree.weighted_n_node_samples[node])
    return f"weights: {weights} class: {labels}"


def _height(tree: Any, node: int) -> int:
    level, height = np.array([node]), 0
    while len(level):
        level = np.concatenate([tree.children_left[level], tree.children_right[level]])
        level, height = level[level >= 0], height + 1
    return height


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Any = None,
) -> str | None:
    r"""A tree in Graphviz's DOT language.

    Parameters
    ----------
    out_file : path, open file or None, default=None
        Where to write it. None returns it.
    leaves_parallel, rotate : bool, default=False
        Whether to put all leaves on one level, and whether the tree grows to the right.
    special_characters : bool, default=False
        Whether to write labels in HTML, with subscripts and "≤".
    fontname : str, default="helvetica"
        The font.

    The other parameters are those of `plot_tree`.

    Examples
    --------
    >>> from fastclf.tree import DecisionTreeClassifier, export_graphviz
    >>> tree = DecisionTreeClassifier().fit([[12], [30]], ["cold", "warm"])
    >>> print(export_graphviz(tree, impurity=False).splitlines()[3])
    0 [label="x[0] <= 21.0\nsamples = 2\nvalue = [1, 1]"] ;
    """
    _check("export_graphviz", locals())
    captions = Captions(decision_tree, feature_names, class_names, precision)
    colours = captions.colours(fill_colors) if filled else []
    font = f"fontname={_quoted(fontname)}"
    style = ", ".join(["filled"] * filled + ["rounded"] * rounded)
    style = style and f', style="{style}", color="black"'
    lines = ["digraph Tree {", f"node [shape=box{style}, {font}] ;"]
    lines += ["graph [ranksep=equally, splines=polyline] ;"] * leaves_parallel
    lines += [f"edge [{font}] ;"] + ["rankdir=LR ;"] * rotate
    ranks: dict[str, list[str]] = {}
    for node, parent, depth, is_right in captions.visits(max_depth):
        is_cut = max_depth is not None and depth > max_depth
        ranks.setdefault("leaves" if is_cut or captions.is_leaf(node) else str(depth), []).append(
            str(node)
        )
        facts = captions.lines(node, label, impurity, node_ids, proportion)
        text = (
            '"(...)"' if is_cut else _dot_label(captions, node, facts, node_ids, special_characters)
        )
        colour = ', fillcolor="{}"'.format("#C0C0C0" if is_cut else colours[node]) if filled else ""
        lines.append(f"{node} [label={text}{colour}] ;")
        angle = 45 if is_right == rotate else -45
        answer = f' [labeldistance=2.5, labelangle={angle}, headlabel="{not is_right}"]'
        lines += [f"{parent} -> {node}{answer * (parent == 0 and not is_cut)} ;"] * (depth > 0)
    lines += [
        f"{{rank=same ; {'; '.join(ranks[key])}}} ;" for key in sorted(ranks) if leaves_parallel
    ]
    source = "\n".join([*lines, "}"])
    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(source, "utf-8")
    else:
        out_file.write(source)
    return None


def _box_text(captions: Captions, node: int, facts: list[str], place: int) -> str:
    rule = (
        []
        if captions.is_leaf(node)
        else [f"{captions.feature(node, 'x[{}]')} {' '.join(captions.test(node))}"]
    )
    return "\n".join(facts[:place] + rule + facts[place:])


def _dot_label(captions: Captions, node: int, facts: list[str], place: int, is_html: bool) -> str:
    if not is_html:
        return _quoted(_box_text(captions, node, facts, place))
    lines = [_marked_up(fact) for fact in facts]
    if not captions.is_leaf(node):
        name = _marked_up(captions.feature(node, ""))
        relation, bound = captions.test(node)
        name = name if captions.feature_names else f"x<SUB>{captions.tree.feature[node]}</SUB>"
        lines.insert(place, f"{name} {relation.replace('<=', '&le;')} {_marked_up(bound)}")
    return f"<{'<br/>'.join(lines)}>"


def _quoted(text: str) -> str:
    """Graphviz reads entities in plain labels too."""
    for character, escape in ("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("&", "&amp;"):
        text = text.replace(character, escape)
    return f'"{text}"'


def _marked_up(text: str) -> str:
    escaped = html.escape(text, quote=False).replace("#", "&#35;").replace("\\", "\\\\")
    return escaped.replace("\n", "<br/>")


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Axes | None = None,
    fontsize: int | None = None,
    fill_colors: Any = None,
) -> list[Any]:
    """Draw a tree with matplotlib. Returns its annotations.

    Parameters
    ----------
    decision_tree : estimator
        A fitted tree.
    max_depth : int, default=None
        Deeper branches are shown as "(...)".
    feature_names, class_names : sequence of str, default=None
        With `class_names`, a node names its likeliest class; True names it by number.
    label : {"all", "root", "none"}, default="all"
        Which nodes say what their figures are.
    filled, rounded : bool, default=False
        Whether boxes are coloured by class or value, and whether they have round corners.
    impurity, node_ids, proportion : bool, default=True, False, False
        Whether to show the impurity, the node's number, and shares in place of counts.
    precision : int, default=3
        The digits after the point.
    ax : Axes, default=None
        They are cleared first. By default, the current ones.
    fontsize : int, default=None
        By default, the largest at which no boxes overlap.
    fill_colors : list of matplotlib colours, default=None
        With `filled`, one for each class, or a single one for a regression.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fastclf.tree import DecisionTreeClassifier, plot_tree
    >>> tree = DecisionTreeClassifier().fit([[12], [30]], ["cold", "warm"])
    >>> plot_tree(tree, filled=True, ax=Figure().subplots())[0].get_text().splitlines()[0]
    'x[0] <= 21.0'
    """
    _check("plot_tree", locals())
    from fastclf.tree._drawing import draw  # matplotlib is an extra

    captions = Captions(decision_tree, feature_names, class_names, precision)
    visits = list(captions.visits(max_depth))
    colours = captions.colours(fill_colors) if filled else None

    def box(visit: Visit) -> tuple[str, str | None]:
        if max_depth is not None and visit.depth > max_depth:
            return "\n  (...)  \n", "grey"
        facts = captions.lines(visit.node, label, impurity, node_ids, proportion)
        colour = colours[visit.node] if colours else None
        return _box_text(captions, visit.node, facts, node_ids), colour

    return draw(ax, visits, [box(visit) for visit in visits], rounded, fontsize)

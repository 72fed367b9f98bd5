"""Laying a tree's boxes out on matplotlib axes."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.text import Text

from fastclf.tree._captions import Visit

_AS_WRITTEN: dict[str, Any] = {"xycoords": "axes fraction", "parse_math": False, "usetex": False}
_PADDING = 1.0  # around a box's text, in units of the font's size


def draw(
    ax: Axes | None,
    visits: list[Visit],
    boxes: list[tuple[str, str | None]],
    rounded: bool,
    fontsize: int | None,
) -> list[Any]:
    """`boxes` has the text and the colour of each visit's node."""
    ax = ax or plt.gca()
    ax.clear()
    ax.set_axis_off()
    columns = _columns(visits)
    n_columns = max(columns.values()) + 1
    n_levels = max(visit.depth for visit in visits) + 1
    places = {
        v.node: ((columns[v.node] + 0.5) / n_columns, 1 - (v.depth + 0.5) / n_levels)
        for v in visits
    }
    drawn, nodes = [], []
    for (node, parent, depth, is_right), (text, colour) in zip(visits, boxes, strict=True):
        frame = {"boxstyle": "round" if rounded else "square", "fc": colour or ax.get_facecolor()}
        arrow = {"arrowstyle": "<-", "edgecolor": plt.rcParams["text.color"]} if depth else None
        options = {"fontsize": fontsize, "zorder": 3 + n_levels - depth, **_AS_WRITTEN}
        start, end = places[max(parent, 0)], places[node]
        nodes.append(
            ax.annotate(
                text, start, end, ha="center", va="center", bbox=frame, arrowprops=arrow, **options
            )
        )
        drawn.append(nodes[-1])
        if parent == 0:
            middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
            answer, side = ("  False", "left") if is_right else ("True  ", "right")
            drawn.append(ax.annotate(answer, middle, ha=side, **options))
    if fontsize is None:
        _fit_text(ax, nodes, drawn, n_columns, n_levels)
    return drawn


def _columns(visits: list[Visit]) -> dict[int, float]:
    """Each node is centred over its children, and each subtree is as far left as it can be."""
    children: dict[int, list[int]] = {}
    for visit in visits[1:]:
        children.setdefault(visit.parent, []).append(visit.node)
    offsets = {0: 0.0}
    outlines: dict[int, list[tuple[float, float]]] = {}  # the outermost places on each level
    for visit in reversed(visits):
        outline = [(0.0, 0.0)]
        if visit.node in children:
            left, right = (outlines.pop(child) for child in children[visit.node])
            half = (max(a[1] - b[0] for a, b in zip(left, right, strict=False)) + 1) / 2
            offsets.update(zip(children[visit.node], (-half, half), strict=True))
            for level in range(max(len(left), len(right))):
                low = left[level][0] - half if level < len(left) else right[level][0] + half
                high = right[level][1] + half if level < len(right) else left[level][1] - half
                outline.append((low, high))
        outlines[visit.node] = outline
    columns = {-1: -min(low for low, _ in outlines[0])}
    for visit in visits:
        columns[visit.node] = columns[visit.parent] + offsets[visit.node]
    return columns


def _fit_text(
    ax: Axes, nodes: list[Any], drawn: list[Any], n_columns: float, n_levels: int
) -> None:
    size, room = nodes[0].get_fontsize(), ax.get_window_extent()
    margin = _PADDING * size * ax.figure.dpi / 72
    extents = [Text.get_window_extent(node) for node in nodes]  # without the arrow
    across = room.width / n_columns / (max(box.width for box in extents) + margin)
    down = room.height / n_levels / (max(box.height for box in extents) + 2 * margin)
    for annotation in drawn:
        annotation.set_fontsize(max(size * min(across, down), 1))

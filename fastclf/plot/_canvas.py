"""What every plot needs: axes, colours, and text that is shown as it was written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    return ax or new_axes()


def new_axes(*grid: int, **options: Any) -> Any:
    import matplotlib.pyplot as plt  # an extra

    return plt.subplots(*grid, layout="constrained", **options)[1]


def class_colours(count: int) -> Any:
    from matplotlib import colormaps

    if count <= 10:
        return colormaps["tab10"](np.arange(count))
    return colormaps["turbo"](np.linspace(0.05, 0.95, count))


def literal(texts: Iterable[Any]) -> None:
    """matplotlib would read what lies between dollar signs as mathematics, or raise on it."""
    for text in texts:
        text.set(parse_math=False, usetex=False)


def literal_ticks(*axes: Any) -> None:
    ticks = (tick for axis in axes for tick in axis.get_major_ticks())
    literal(text for tick in ticks for text in (tick.label1, tick.label2))


def label_axes(ax: Axes, x: Any, y: Any) -> None:
    literal([ax.set_xlabel(str(x)), ax.set_ylabel(str(y))])


def add_legend(ax: Axes, **options: Any) -> None:
    """Of all that has a label, from earlier calls too. matplotlib skips one such as "_other"."""
    artists = [*ax.collections, *ax.patches, *ax.lines]
    labelled = [
        a for a in artists if not re.fullmatch(r"_child\d+|_nolegend_|", str(a.get_label()))
    ]
    legend = ax.legend(labelled, [" "] * len(labelled), fontsize="small", **options)
    for text, artist in zip(legend.get_texts(), labelled, strict=True):
        text.set_text(artist.get_label())
    literal([*legend.get_texts(), legend.get_title()])

"""The table of precision, recall and F1 for each class."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.labels import listed
from fastclf._boundary.parameters import BOOLEAN, integer
from fastclf.metrics._comparison import Indicators, as_counts, chosen_labels, compare_labels
from fastclf.metrics._ratios import PRECISION, RECALL, averaging, f_beta, mean

_NAME = "classification_report"
_HEADINGS = "precision", "recall", "f1-score", "support"


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: Any = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Each class's precision, recall, F1 and true weight, and their averages.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, zero_division
        See `f1_score`.
    target_names : list of str, default=None
        A name to show for each class.
    digits : int, default=2
        How many decimals the text shows.
    output_dict : bool, default=False
        Whether to give the unrounded figures in a dict, in place of text.

    Examples
    --------
    >>> from fastclf.metrics import classification_report
    >>> classification_report(list("aabb"), list("abbb"), output_dict=True)["a"]["recall"]
    0.5
    """
    integer(0).check(_NAME, "digits", digits)
    BOOLEAN.check(_NAME, "output_dict", output_dict)
    compared = compare_labels(y_true, y_pred, sample_weight)
    is_multilabel = isinstance(compared, Indicators)
    classes = (
        np.arange(compared.true.shape[1]) if isinstance(compared, Indicators) else compared.classes
    )
    shown = listed(classes) if labels is None else chosen_labels(labels, classes)
    names = _names(shown if labels is None else labels, target_names, labels is not None)

    ratios = PRECISION, RECALL, f_beta(1)
    each = averaging(_NAME, compared, labels, None, None, zero_division)
    scores = [each.of(r) for r in ratios]
    support = as_counts(each.margins.true, sample_weight)
    pooled = each._replace(margins=each.margins.pooled(), average="micro")
    is_accuracy = not is_multilabel and set(shown) >= set(listed(classes))
    averages = {
        "accuracy" if is_accuracy else "micro avg": [pooled.of(r) for r in ratios],
        "macro avg": [mean(column, None) for column in scores],
        "weighted avg": [mean(column, each.margins.true) for column in scores],
    }
    if is_multilabel:
        by_row = averaging(_NAME, compared, labels, None, "samples", zero_division)
        averages["samples avg"] = [by_row.of(r) for r in ratios]

    rows = list(zip(names, *(column.tolist() for column in (*scores, support)), strict=False))
    totals = [(name, *row, support.sum().item()) for name, row in averages.items()]
    return _as_dict(rows, totals) if output_dict else _as_text(rows, totals, digits)


def _names(labels: Any, target_names: Any, has_labels: bool) -> list[Any]:
    if target_names is None:
        return [str(label) for label in labels]
    if len(target_names) != len(labels):
        message = f"There are {len(labels)} classes, but {len(target_names)} target_names."
        if not has_labels:
            raise ValueError(f"{message} List the classes that they name in `labels`.")
        warnings.warn(message, stacklevel=3)
    return list(target_names)


def _as_dict(rows: list[tuple[Any, ...]], totals: list[tuple[Any, ...]]) -> dict[Any, Any]:
    table: dict[Any, Any] = {
        name: dict(zip(_HEADINGS, map(float, row), strict=True)) for name, *row in rows + totals
    }
    if len(table) < len(rows) + len(totals):
        raise ValueError("Two lines of the report have one name. Give distinct target_names.")
    if totals[0][0] == "accuracy":
        table["accuracy"] = totals[0][1]
    return table


def _as_text(rows: list[tuple[Any, ...]], totals: list[tuple[Any, ...]], digits: int) -> str:
    """The layout is scikit-learn's, to the space, since programs parse it."""
    width = max(digits, *(len(str(row[0])) for row in rows + totals))

    def line(name: Any, cells: list[Any]) -> str:
        return f"{name!s:>{width}} " + "".join([f" {cell:>9}" for cell in cells]) + "\n"

    def figures(row: tuple[Any, ...], n_blank: int = 0) -> str:
        scores = [f"{score:.{digits}f}" for score in row[1 + n_blank : 4]]
        return line(row[0], [*[""] * n_blank, *scores, row[4]])

    summary = [figures(row, 2 if row[0] == "accuracy" else 0) for row in totals]
    return "\n".join([line("", [*_HEADINGS]), "".join(map(figures, rows)), "".join(summary)])

"""The totals that every score of a class against the rest comes from."""

from typing import Any, NamedTuple

import numpy as np

from fastclf._boundary.labels import listed
from fastclf.metrics._comparison import Indicators, chosen_labels, places
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import Tally
from fastclf_kernels.scoring.indicators import label_margins, row_margins


class Margins(NamedTuple):
    """For each class: the weight that is rightly, truly and predictedly of it, out of a total."""

    right: Array
    true: Array
    predicted: Array
    total: Any  # one number, or one for each class

    def pooled(self) -> Margins:
        right, true, predicted = np.array(self[:3]).sum(axis=1, keepdims=True)
        return Margins(right, true, predicted, np.broadcast_to(self.total, len(self.right)).sum())


def margins(compared: Tally | Indicators, labels: Any, by_row: bool = False) -> Margins:
    """Of the classes or columns in `labels`, or of all; or of each row over those, unweighted."""
    if isinstance(compared, Indicators):
        return _of_indicators(compared, labels, by_row)
    if by_row:
        raise ValueError("Scores of each sample need multilabel targets. Try accuracy_score.")
    return of_classes(compared, None if labels is None else chosen_labels(labels, compared.classes))


def of_classes(tally: Tally, chosen: list[Any] | None) -> Margins:
    table = tally.margins()
    total = float(table[1].sum())
    if chosen is not None:
        at = places(chosen, listed(tally.classes))
        table = table[:, at] * (at >= 0)
    return Margins(table[0], table[1], table[2], total)


def _of_indicators(indicators: Indicators, labels: Any, by_row: bool) -> Margins:
    true, predicted, weights = indicators
    if labels is not None:
        numbers = np.arange(true.shape[1])
        columns = places(chosen_labels(labels, numbers), numbers.tolist())
        if columns.min() < 0:
            raise ValueError(f"labels must be column numbers from 0 to {true.shape[1] - 1}.")
        true, predicted = true[:, columns], predicted[:, columns]
    if by_row:
        table = row_margins(true, predicted)
        return Margins(table[0], table[1], table[2], true.shape[1])
    table = label_margins(true, predicted, weights)
    total = indicators.total_weight
    # A label that every row has must leave no rest, though its weight was summed in another order.
    is_full = abs(total - table[1]) <= true.shape[0] * np.finfo(float).eps * abs(total)
    return Margins(table[0], table[1], table[2], np.where(is_full, table[1], total))

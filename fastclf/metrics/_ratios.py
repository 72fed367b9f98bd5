"""Scores that are a ratio of a class's margins, and their averages over classes."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary.labels import listed
from fastclf._boundary.parameters import NONE, Rule, number, one_of
from fastclf.metrics._comparison import Indicators, require_label
from fastclf.metrics._margins import Margins, margins, of_classes
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import Tally

_AVERAGE = one_of("binary", "micro", "macro", "weighted", "samples") | NONE
_ZERO_DIVISION = one_of("warn") | Rule(
    lambda value: (number(0, 1, "[]").accepts(value) and value in (0, 1)) or value != value,
    "0, 1 or NaN",
)


class Ratio(NamedTuple):
    title: str
    lack: str  # what there is none of, where the ratio is 0 / 0
    terms: Callable[[Margins], tuple[Array, Array]]


def _true_negatives_and_negatives(m: Margins) -> tuple[Array, Array]:
    negatives = m.total - m.true
    return negatives - (m.predicted - m.right), negatives


PRECISION = Ratio("Precision", "no predicted", lambda m: (m.right, m.predicted))
RECALL = Ratio("Recall", "no true", lambda m: (m.right, m.true))
SPECIFICITY = Ratio("Specificity", "no negative", _true_negatives_and_negatives)
JACCARD = Ratio(
    "Jaccard", "no true nor predicted", lambda m: (m.right, m.true + m.predicted - m.right)
)


def f_beta(beta: float) -> Ratio:
    squared = min(float(beta), 1e100) ** 2
    of_true = squared / (1 + squared)
    of_predicted = 0.0 if beta == math.inf else 1 / (1 + squared)

    def terms(m: Margins) -> tuple[Array, Array]:
        misses = of_true * (m.true - m.right) + of_predicted * (m.predicted - m.right)
        return m.right, m.right + misses

    return Ratio("F-score", "no true nor predicted", terms)


class Averaging(NamedTuple):
    """Margins, and how to make one score of them."""

    margins: Margins
    average: str | None
    shares: Array | None
    zero_division: Any

    def of(self, ratio: Ratio, may_warn: bool = True) -> Any:
        parts, wholes = ratio.terms(self.margins)
        if np.count_nonzero(wholes) == len(wholes):
            scores = parts / wholes
        else:
            fallback = 0.0 if self.zero_division == "warn" else float(self.zero_division)
            scores = np.divide(parts, wholes, out=np.full(len(wholes), fallback), where=wholes != 0)
            if may_warn and self.zero_division == "warn":
                where = (
                    "in samples with {} labels" if self.average == "samples" else "for {} samples"
                )
                message = f"{ratio.title} is 0 / 0 {where.format(ratio.lack)}, and counts as 0."
                warnings.warn(f"{message} Choose with `zero_division`.", UndefinedMetricWarning, 3)
        return scores if self.average is None else mean(scores, self.shares)


def averaging(
    name: str,
    compared: Tally | Indicators,
    labels: Any,
    pos_label: Any,
    average: str | None,
    zero_division: Any,
) -> Averaging:
    """Check the arguments of the metric `name`, which are those of `f1_score`."""
    _AVERAGE.check(name, "average", average)
    _ZERO_DIVISION.check(name, "zero_division", zero_division)
    if average == "binary":
        return Averaging(_of_positives(compared, pos_label), average, None, zero_division)
    if pos_label not in (None, 1):
        message = f"pos_label={pos_label!r} is ignored with average={average!r}: use `labels`."
        warnings.warn(message, stacklevel=3)
    found = margins(compared, labels, by_row=average == "samples")
    shares = {"weighted": found.true, "samples": compared.weights}.get(average or "")
    return Averaging(
        found.pooled() if average == "micro" else found, average, shares, zero_division
    )


def mean(scores: Array, shares: Array | None) -> float:
    """The mean of the scores that are not NaN; a plain one if they have no weight."""
    if len(scores) == 1:
        return float(scores[0])
    if math.isnan(total := scores.sum()):
        known = ~np.isnan(scores)
        return (
            mean(scores[known], None if shares is None else shares[known])
            if known.any()
            else math.nan
        )
    if shares is None or not (whole := shares.sum()):
        return float(total / len(scores))
    return float((scores * shares).sum() / whole)


def _of_positives(compared: Tally | Indicators, pos_label: Any) -> Margins:
    if isinstance(compared, Indicators) or len(compared.classes) > 2:
        kind = "multilabel" if isinstance(compared, Indicators) else "multiclass"
        raise ValueError(
            f"The default average='binary' cannot score {kind} labels. Try average='macro'."
        )
    require_label(pos_label, listed(compared.classes))
    return of_classes(compared, [pos_label])

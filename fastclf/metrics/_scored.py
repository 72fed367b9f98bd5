"""True labels and scores, checked against each other."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from fastclf._boundary import sample_weights
from fastclf._boundary.labels import label_codes, listed
from fastclf._boundary.outcomes import outcomes, real_values, require_same_length
from fastclf.metrics._comparison import chosen_labels, require_label
from fastclf_kernels.ranking import sweep
from fastclf_kernels.ranking.rank import Ordering, Ranked, orderings, rank
from fastclf_kernels.runtime import Array, Matrix, map_spans
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.scoring.codes import Codes
from fastclf_kernels.scoring.counting import occurring

_EXACT_INTEGERS = 2**53


class Scored(NamedTuple):
    truth: Codes | Array  # a boolean matrix if there are many labels a row
    classes: list[Any]
    scores: Array
    weights: Array | None
    levels: Array | None  # if floats cannot hold the scores, `scores` are positions in this
    orders: dict[Hashable, list[Ordering]] | None = None  # kept, if weights are to vary

    def rank(
        self, key: Hashable, is_positive: Array, scores: Array, weights: Array | None
    ) -> tuple[Ranked, Ranked]:
        """Rank one two-class problem within these scores. `key` names it, if it will recur."""
        if self.orders is None or weights is None:
            return rank(is_positive, scores, weights)
        if key not in self.orders:
            self.orders[key] = orderings(is_positive, scores)
        negatives, positives = self.orders[key]
        return negatives.weighted(weights), positives.weighted(weights)

    @property
    def total_weight(self) -> float:
        return float(len(self.scores) if self.weights is None else self.weights.sum())

    def or_greater(self, pos_label: Any) -> Any:
        """`pos_label` or, if that is None, the greater of two classes."""
        return self.classes[-1] if pos_label is None and len(self.classes) in (1, 2) else pos_label

    def is_of(self, label: Any) -> Array:
        """Which rows have a label."""
        assert isinstance(self.truth, Codes)
        values, offset, candidates, _ = self.truth
        if label not in self.classes:
            return np.zeros(len(values), bool)
        matches = np.empty(len(values), bool)
        code = listed(candidates).index(label) + offset
        map_spans(lambda a, b: np.equal(values[a:b], code, matches[a:b]), len(values), 0.5, most=8)
        return matches

    def column_classes(self, labels: Any) -> list[Any]:
        """The class of each column of the scores: `labels`, or else those that occur."""
        assert isinstance(self.truth, Codes)
        classes = self.classes
        if labels is not None:
            classes = chosen_labels(labels, self.truth.candidates)
            if classes != sorted(set(classes)):
                raise ValueError(f"labels must be unique and in ascending order, unlike {classes}.")
            if unlisted := sorted(set(self.classes) - set(classes)):
                raise ValueError(f"y_true contains labels that `labels` lacks: {unlisted}.")
        if len(classes) != (2 if self.scores.ndim == 1 else self.scores.shape[1]):
            advice = " If y_true lacks some, list them all in `labels`." * (labels is None)
            raise ValueError(
                f"The scores have shape {self.scores.shape}, but the number of classes is "
                f"{len(classes)}. Each needs a column, or two may share a vector.{advice}"
            )
        return classes

    def require_shape_of(self, indicator: Array) -> None:
        if indicator.shape != self.scores.shape:
            raise ValueError(
                f"y_true has shape {indicator.shape}, but the scores have {self.scores.shape}."
            )

    def require_vector(self) -> None:
        if self.scores.ndim != 1:
            raise ValueError(
                f"y_score should be a 1d array, but has shape {self.scores.shape}. "
                "Pass the positive class's column, such as predict_proba(X)[:, 1]."
            )


def check_scores(y_true: Any, y_score: Any, sample_weight: Any) -> Scored:
    """For a metric that depends on the order of the scores alone.

    A `Scored` in place of `y_score` only takes on the weights, which must be checked already.
    """
    if isinstance(y_score, Scored):
        return y_score._replace(weights=sample_weight)
    levels = None
    given = y_score if hasattr(y_score, "dtype") else np.asarray(y_score)
    scores = real_values(given, "y_score")
    if scores.dtype != given.dtype and max(-scores.min(), scores.max()) >= _EXACT_INTEGERS:
        levels, positions = np.unique(np.asarray(given), return_inverse=True)
        scores = positions.reshape(scores.shape).astype(np.float64)
    return with_truth(y_true, scores, sample_weight, levels)


def with_truth(
    y_true: Any, scores: Array, sample_weight: Any, levels: Array | None = None
) -> Scored:
    truth: Matrix = outcomes(y_true, "y_true")
    require_same_length(y_true=truth, y_score=scores)
    weights = sample_weights(sample_weight, len(scores), signed=True)
    if truth.ndim == 2:
        return Scored(dense(truth), [], scores, weights, levels)
    codes = label_codes(truth, "y_true")
    return Scored(codes, listed(codes.candidates[occurring(codes)]), scores, weights, levels)


def positive_rows(scored: Scored, pos_label: Any) -> Array:
    """Which rows are of `pos_label`, given a vector of that class's scores."""
    classes = scored.classes
    if not classes:
        raise ValueError("y_true is a multilabel indicator, but a curve needs one column.")
    if pos_label is None and len(classes) > 2:
        raise ValueError("y_true has many classes: say which is positive with pos_label.")
    if pos_label is None and classes not in ([0, 1], [-1, 1], [-1], [0], [1]):
        raise ValueError(f"y_true has the labels {classes}: say which is the pos_label.")
    pos_label = 1 if pos_label is None else pos_label
    if len(classes) == 2:  # otherwise a fold may simply lack that class
        require_label(pos_label, classes)
    scored.require_vector()
    return scored.is_of(pos_label)


def binary_curve(
    y_true: Any,
    y_score: Any,
    pos_label: Any,
    sample_weight: Any,
    thin: Callable[[sweep.Curve], sweep.Curve] | None = None,
) -> sweep.Curve:
    """The counts at each threshold that `thin` keeps, for `pos_label` against all other labels."""
    scored = check_scores(y_true, y_score, sample_weight)
    is_positive = positive_rows(scored, pos_label)
    curve = sweep.curve(*scored.rank(pos_label, is_positive, scored.scores, scored.weights))
    curve = thin(curve) if thin else curve
    if scored.levels is None:
        return curve
    thresholds = scored.levels[curve.thresholds[1:].astype(np.intp)]
    return curve._replace(thresholds=np.append(np.inf, thresholds.astype(object)))


def finite_thresholds(curve: sweep.Curve) -> Array:
    """Those after the infinite one, in the scores' own type."""
    thresholds = curve.thresholds[1:]
    return np.array(thresholds.tolist()) if thresholds.dtype == object else thresholds


def require_both_classes(curve: sweep.Curve, subject: str) -> None:
    if not (curve.false_positives[-1] > 0 and curve.true_positives[-1] > 0):
        raise ValueError(f"{subject} needs two classes, but y_true has only one.")

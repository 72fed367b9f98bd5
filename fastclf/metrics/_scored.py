"""True labels and scores, checked against each other."""

from typing import Any, NamedTuple

import numpy as np

from fastclf._boundary import sample_weights
from fastclf._boundary.labels import label_codes
from fastclf._boundary.outcomes import outcomes, real_values, require_same_length
from fastclf.metrics._comparison import require_label
from fastclf_kernels.ranking import sweep
from fastclf_kernels.ranking.rank import rank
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

    def is_of(self, label: Any) -> Array:
        """Which rows have a label."""
        assert isinstance(self.truth, Codes)
        values, offset, candidates, _ = self.truth
        matches = np.zeros(len(values), bool)
        if label in self.classes:
            code = candidates.tolist().index(label) + offset
            map_spans(lambda a, b: np.equal(values[a:b], code, out=matches[a:b]), len(values), 0.5)
        return matches

    def require_vector(self) -> None:
        if self.scores.ndim != 1:
            raise ValueError(
                f"y_score should be a 1d array, but has shape {self.scores.shape}. "
                "Pass the positive class's column, such as predict_proba(X)[:, 1]."
            )


def check_scores(y_true: Any, y_score: Any, sample_weight: Any) -> Scored:
    truth: Matrix = outcomes(y_true, "y_true")
    levels, given = None, y_score if hasattr(y_score, "dtype") else np.asarray(y_score)
    scores = real_values(given, "y_score")
    if scores.dtype != given.dtype and max(-scores.min(), scores.max()) >= _EXACT_INTEGERS:
        levels, positions = np.unique(np.asarray(given), return_inverse=True)
        scores = positions.reshape(scores.shape).astype(np.float64)
    require_same_length(y_true=truth, y_score=scores)
    weights = sample_weights(sample_weight, len(scores), signed=True)
    if truth.ndim == 2:
        return Scored(dense(truth), [], scores, weights, levels)
    codes = label_codes(truth, "y_true")
    return Scored(codes, codes.candidates[occurring(codes)].tolist(), scores, weights, levels)


def binary_curve(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> sweep.Curve:
    """The counts at each threshold, for `pos_label` against all other labels."""
    scored = check_scores(y_true, y_score, sample_weight)
    classes = scored.classes
    if not classes:
        raise ValueError("y_true is a multilabel indicator, but a curve needs one column.")
    if pos_label is None and len(classes) > 2:
        raise ValueError("y_true has many classes: say which is positive with pos_label.")
    if pos_label is None and not any(set(classes) <= usual for usual in ({0, 1}, {-1, 1})):
        raise ValueError(f"y_true has the labels {classes}: say which is the pos_label.")
    pos_label = 1 if pos_label is None else pos_label
    if len(classes) == 2:  # otherwise a fold may simply lack that class
        require_label(pos_label, classes)
    scored.require_vector()
    curve = sweep.curve(*rank(scored.is_of(pos_label), scored.scores, scored.weights))
    if scored.levels is None:
        return curve
    return curve._replace(thresholds=scored.levels[curve.thresholds.astype(np.intp)])


def require_both_classes(curve: sweep.Curve, subject: str) -> None:
    if not (curve.false_positives[-1] > 0 and curve.true_positives[-1] > 0):
        raise ValueError(f"{subject} needs two classes, but y_true has only one.")

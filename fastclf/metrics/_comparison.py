"""True and predicted labels, checked against each other."""

import datetime
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf._boundary import sample_weights
from fastclf._boundary.labels import label_array, label_codes, listed
from fastclf._boundary.outcomes import outcomes, require_same_length
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scoring.codes import Codes
from fastclf_kernels.scoring.counting import Tally, tally


class Indicators(NamedTuple):
    """Multi-label targets: two boolean matrices, both dense or both CSR."""

    true: Matrix
    predicted: Matrix
    weights: Array | None

    @property
    def total_weight(self) -> float:
        return float(self.true.shape[0] if self.weights is None else self.weights.sum())


def compare_labels(y_true: Any, y_pred: Any, sample_weight: Any) -> Tally | Indicators:
    true = outcomes(y_true, "y_true")
    predicted = outcomes(y_pred, "y_pred")
    require_same_length(y_true=true, y_pred=predicted)
    weights = sample_weights(sample_weight, true.shape[0], signed=True)
    if true.shape != predicted.shape:
        raise ValueError(
            "y_true and y_pred must both hold one label a row, or be multilabel indicators of one "
            f"width, but their shapes are {true.shape} and {predicted.shape}."
        )
    if true.ndim == 2:
        if sp.issparse(true) or sp.issparse(predicted):
            true, predicted = sp.csr_array(true), sp.csr_array(predicted)
        return Indicators(true, predicted, weights)
    codes = [label_codes(true, "y_true"), label_codes(predicted, "y_pred")]
    if true.dtype != predicted.dtype or true.dtype == object:
        codes = _comparable(codes)
    return tally(codes[0], codes[1], weights)


def _comparable(sides: list[Codes]) -> list[Codes]:
    classes = [side.candidates for side in sides]
    if len(kinds := set(map(_kind, classes))) > 1:
        found = " and ".join(sorted(kinds))
        raise ValueError(f"y_true and y_pred are a mix of label types: {found}.")
    if np.result_type(*classes).kind == "f" and all(side.dtype.kind != "f" for side in classes):
        # NumPy would compare signed with unsigned 64-bit integers as floats.
        return [side._replace(candidates=side.candidates.astype(object)) for side in sides]
    return sides


def compare_classes(y_true: Any, y_pred: Any, sample_weight: Any, subject: str) -> Tally:
    compared = compare_labels(y_true, y_pred, sample_weight)
    if isinstance(compared, Indicators):
        raise ValueError(f"{subject} needs one class a row, not a multilabel indicator.")
    return compared


def among_labels(tally: Tally, labels: Any) -> Tally:
    """The rows whose classes are both in `labels`, if given, with the classes in that order."""
    if labels is None:
        return tally
    shown = chosen_labels(labels, tally.classes)
    position = places(listed(tally.classes), shown)
    if (position[tally.true] < 0).all():
        raise ValueError(f"y_true has none of the labels {shown}.")
    return tally.among(position, len(shown))


def as_counts(totals: Array, sample_weight: Any) -> Array:
    return totals.astype(np.int64) if sample_weight is None else totals


def chosen_labels(labels: Any, classes: Array) -> list[Any]:
    """The `labels` argument of a metric, as Python values of the same kind as the classes."""
    chosen = label_array(labels if hasattr(labels, "__array__") else list(labels), "labels")
    if chosen.ndim != 1 or not chosen.size:
        raise ValueError("labels must be a flat list, and not empty.")
    require_same_kind(chosen, classes, "labels")
    return listed(chosen.astype(classes.dtype) if _kind(chosen) == "dates" else chosen)


def require_same_kind(labels: Array, classes: Array, name: str) -> None:
    if _kind(labels) != _kind(classes):
        raise ValueError(f"{name} holds {_kind(labels)}, but the classes are {_kind(classes)}.")


def places(labels: list[Any], among: list[Any]) -> Array:
    """The position of each label in another list, or -1."""
    if among and isinstance(among[0], np.datetime64 | datetime.date):  # equal, yet hashed apart
        labels = [*map(_as_datetime, labels)]
        among = [*map(_as_datetime, among)]
    place = {label: at for at, label in enumerate(among)}
    return np.array([place.get(label, -1) for label in labels], np.intp)


def in_columns(
    scores: Array, method: str, classes: Array, wanted: Array, is_ranked: bool = False
) -> Array:
    """What a model's method gave for its `classes`, with a column for each of `wanted`.

    A class that the model never saw gets the lowest score that there is. For a probability that is
    0, unless the scores are only to be ranked.
    """
    if len(classes) == len(wanted):
        return scores
    if scores.shape[1:] != (len(classes),):
        raise ValueError(
            f"{method} gave shape {scores.shape} for a model of {len(classes)} classes, which "
            f"cannot be spread over all {len(wanted)}. Use stratified folds."
        )
    lowest = 0 if method == "predict_proba" and not is_ranked else np.finfo(scores.dtype).min
    spread = np.full((len(scores), len(wanted)), lowest, scores.dtype)
    spread[:, places(listed(classes), listed(wanted))] = scores
    return spread


def require_label(pos_label: Any, classes: list[Any]) -> None:
    if len(classes) > 1 and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels, {classes}.")


def _kind(classes: Array) -> str:
    first = classes[0]
    if isinstance(first, str | bytes):
        return "strings" if isinstance(first, str) else "bytes"
    return "dates" if classes.dtype.kind in "mM" or isinstance(first, datetime.date) else "numbers"


def _as_datetime(label: Any) -> Any:
    is_plain_date = isinstance(label, datetime.date) and not getattr(label, "tzinfo", None)
    return np.datetime64(label) if is_plain_date else label

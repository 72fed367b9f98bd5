"""True and predicted labels, checked against each other."""

import datetime
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf._boundary import sample_weights
from fastclf._boundary.labels import label_array, label_codes
from fastclf._boundary.outcomes import outcomes, require_same_length
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scoring.counting import Tally, tally


class Indicators(NamedTuple):
    """Multi-label targets: two boolean matrices, both dense or both CSR."""

    true: Matrix
    predicted: Matrix
    weights: Array | None


def compare_labels(y_true: Any, y_pred: Any, sample_weight: Any) -> Tally | Indicators:
    true, predicted = outcomes(y_true, "y_true"), outcomes(y_pred, "y_pred")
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
    if len(kinds := {_kind(side.candidates) for side in codes}) > 1:
        raise ValueError(
            f"y_true and y_pred are a mix of label types: {' and '.join(sorted(kinds))}."
        )
    if (
        np.result_type(true, predicted).kind == "f"
        and "f" not in true.dtype.kind + predicted.dtype.kind
    ):
        # NumPy would compare signed with unsigned 64-bit integers as floats.
        codes = [c._replace(candidates=c.candidates.astype(object)) for c in codes]
    return tally(codes[0], codes[1], weights)


def chosen_labels(labels: Any, classes: Array) -> list[Any]:
    """The `labels` argument of a metric, as Python values of the same kind as the classes."""
    chosen = label_array(labels if hasattr(labels, "__array__") else list(labels), "labels")
    if chosen.ndim != 1 or not chosen.size:
        raise ValueError("labels must be a flat list, and not empty.")
    if _kind(chosen) != _kind(classes):
        raise ValueError(f"labels holds {_kind(chosen)}, but the classes are {_kind(classes)}.")
    return list((chosen.astype(classes.dtype) if _kind(chosen) == "dates" else chosen).tolist())


def places(labels: list[Any], among: list[Any]) -> Array:
    """The position of each label in another list, or -1."""
    place = {label: at for at, label in enumerate(among)}
    return np.array([place.get(label, -1) for label in labels], np.intp)


def require_label(pos_label: Any, classes: list[Any]) -> None:
    if len(classes) > 1 and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels, {classes}.")


def _kind(classes: Array) -> str:
    first = classes[0]
    if isinstance(first, str | bytes):
        return "strings" if isinstance(first, str) else "bytes"
    return "dates" if classes.dtype.kind in "mM" or isinstance(first, datetime.date) else "numbers"

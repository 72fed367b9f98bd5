"""The arguments of `fit` as a sample, for the models that also fit rows in chunks."""

import contextlib
from typing import Any, cast

import numpy as np
from sklearn.utils import get_tags

from fastclf._boundary.chunks import Blocks, chunks_of, is_chunked
from fastclf._boundary.features import (
    Finite,
    checked_by_kernel,
    plain,
    refuse_sparse,
    training_features,
)
from fastclf._boundary.labels import listed
from fastclf._boundary.targets import class_columns, regression_targets, require_targets
from fastclf._boundary.weights import class_weights, sample_weights
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.samples import AnySample, Chunks, Sample, class_sizes, features_only


def labelled_sample(
    model: Any, X: Any, y: Any, sample_weight: Any, *, finite: bool = False
) -> tuple[AnySample, Array]:
    """Rows grouped by class, and the classes. Chunks are always checked to be finite."""
    if is_chunked(X):
        return _labelled_chunks(model, X, y, sample_weight)
    return labelled_rows(model, X, y, sample_weight, finite=finite)


def labelled_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, *, finite: Finite = True
) -> tuple[Sample, Array]:
    """The same, always in memory."""
    rows = _readable(model, training_features(model, X, finite=finite))
    (classes,), codes = class_columns(model, y, rows.shape[0], multi_output=False)
    weights = sample_weights(sample_weight, len(codes))
    return features_only(rows, weights, plain(codes[:, 0]), len(classes)), classes


def _readable(model: Any, X: Matrix) -> Matrix:
    is_fine = isinstance(X, np.ndarray) or get_tags(model).input_tags.sparse
    return X if is_fine else refuse_sparse(model, X)


def _labelled_chunks(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Chunks, Array]:
    require_targets(model, y)
    chunks = chunks_of(model, X, y, sample_weight)
    if chunks.is_sparse and not get_tags(model).input_tags.sparse:
        raise TypeError(f"{type(model).__name__} needs dense data, but the blocks of X are sparse.")

    def encoded(labels: Any) -> tuple[Array, Array]:
        (found,), codes = class_columns(
            None, labels, len(labels), multi_output=False, warns=False, is_part=True
        )
        return found, codes[:, 0]

    classes = chunks.reduce_targets(lambda labels: encoded(labels)[0], np.union1d)
    places = {label: at for at, label in enumerate(listed(classes))}

    def label(part: Sample, labels: Any) -> Sample:
        found, codes = encoded(labels)
        renumbered = np.array([places[one] for one in listed(found)], np.int32)
        return part._replace(groups=renumbered.take(codes), n_groups=len(places))

    return chunks.reading(label, len(classes)), classes


def numeric_chunks(model: Any, X: Any, y: Any, sample_weight: Any) -> Blocks:
    require_targets(model, y)

    def attach(part: Sample, values: Any) -> Sample:
        targets = regression_targets(None, values, len(values))
        return part._replace(Y=plain(targets.reshape(len(targets), -1), np.float64))

    return chunks_of(model, X, y, sample_weight).reading(attach)


def with_weighted_classes[Rows: AnySample](sample: Rows, classes: Array, class_weight: Any) -> Rows:
    if class_weight is None:
        return sample
    sizes = class_sizes(sample).astype(np.float64)
    factors = class_weights(class_weight, classes, np.arange(len(sizes), dtype=np.int32), sizes)
    sample_weights(factors * sizes, len(sizes))  # some must be left, and their sum finite

    def weigh(part: Sample) -> Sample:
        own = 1.0 if part.weights is None else part.weights
        return part._replace(weights=own * factors.take(np.asarray(part.groups)))

    return cast(Rows, sample.mapped(weigh))


def checked_sample(sample: AnySample) -> contextlib.AbstractContextManager[None]:
    """`checked_by_kernel`, for a sample of either kind."""
    return checked_by_kernel(sample.X) if isinstance(sample, Sample) else contextlib.nullcontext()

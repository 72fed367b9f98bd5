"""Losses as the solvers see them: a stage for each pass, and the curvature that it records."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol, Self

import numpy as np

from fastclf_kernels.linear import log_loss_stages as stages
from fastclf_kernels.linear.passes import BLOCK_MULTIPLE, Stage, padded_outputs
from fastclf_kernels.runtime import Array, round_up
from fastclf_kernels.scoring.counting import class_totals

_LEAST_PRIOR = 1e-15  # keeps the intercept of a class with no weight finite
_SURE = 1e-4  # within this of 1, subtracting a probability from 1 loses four digits or more
Selection = Array | slice
ALL = slice(None)


class Curvature(Protocol):
    """The second derivatives of each row's weighted loss in its raw predictions."""

    def diagonal(self, rows: Selection) -> Array:
        """Their diagonals, of shape (n_rows, n_outputs)."""

    def coupling(self, rows: Selection) -> Array | None:
        """With several outputs, c such that entry (k, l) of row i is `-c[i, k] * c[i, l]`."""


class RowWeights:
    """A loss's weights, which sum to 1. Stages read them padded."""

    n_outputs = 1

    def __init__(self, weights: Array | None, n_rows: int) -> None:
        self.total_weight = float(n_rows if weights is None else weights.sum())
        self._weights = np.zeros(round_up(n_rows, BLOCK_MULTIPLE))
        self.weights = self._weights[:n_rows]
        np.divide(1.0 if weights is None else weights, self.total_weight, out=self.weights)


class Loss(RowWeights, ABC):
    """A weighted mean over the rows."""

    hessian_worth = 8
    """About how many passes an explicit Hessian saves."""

    @property
    def ignores_shifts(self) -> bool:
        """Whether adding one number to every output changes nothing."""
        return self.n_outputs > 1

    def importance(self) -> Array:
        """How much each row matters to a first estimate."""
        return self.weights

    @abstractmethod
    def subset(self, rows: Array, multiplicities: Array) -> Self: ...

    @abstractmethod
    def best_constant(self, is_free: bool) -> tuple[Array, float]:
        """The best raw prediction that ignores the features, or else 0; and its loss."""

    @abstractmethod
    def gradient_stage(self) -> tuple[Stage, Curvature]: ...


class LogLoss(Loss):
    """The weighted mean of -log(probability of the label). Two classes make one output."""

    def __init__(self, labels: Array, weights: Array | None, n_classes: int) -> None:
        self.labels = labels
        self.n_classes = n_classes
        n_rows = len(labels)
        self.n_outputs = 1 if n_classes == 2 else n_classes
        super().__init__(weights, n_rows)
        self.priors = class_totals(labels, weights, n_classes) / self.total_weight
        if n_classes == 2:  # the sign stands for the label
            self._signed_weights = np.zeros_like(self._weights)
            np.multiply(self.weights, 2 * labels - 1, out=self._signed_weights[:n_rows])

    def subset(self, rows: Array, multiplicities: Array) -> Self:
        return type(self)(self.labels[rows], self.weights[rows] * multiplicities, self.n_classes)

    def importance(self) -> Array:
        """The rarer its class, the more a row matters."""
        return np.asarray(self.weights * (self.priors.clip(_LEAST_PRIOR) ** -0.5)[self.labels])

    def best_constant(self, is_free: bool) -> tuple[Array, float]:
        if not is_free:
            return np.zeros(self.n_outputs), float(np.log(self.n_classes))
        logs = np.log(self.priors.clip(_LEAST_PRIOR))
        raw = np.diff(logs) if self.n_classes == 2 else logs - logs.mean()
        return raw, float(-self.priors @ logs)

    def gradient_stage(self) -> tuple[Stage, Curvature]:
        stored = np.empty((len(self._weights), *padded_outputs(self.n_outputs)))
        n_rows = len(self.labels)
        if self.n_classes == 2:
            stage = stages.BinaryGradient(self._signed_weights, stored)
            return stage, OneCurvature(stored[:n_rows, None])
        padding = np.where(np.arange(stored.shape[1]) < self.n_classes, 0.0, -np.inf)
        return (
            stages.MultinomialGradient(self.labels, self._weights, padding, stored),
            _Multinomial(self.labels, self.weights[:, None], stored[:n_rows, : self.n_classes]),
        )


class OneCurvature(NamedTuple):
    values: Array

    def diagonal(self, rows: Selection) -> Array:
        return self.values[rows]

    def coupling(self, rows: Selection) -> None:
        return None


class _Multinomial(NamedTuple):
    labels: Array
    weights: Array
    probabilities: Array

    def diagonal(self, rows: Selection) -> Array:
        p, labels = self.probabilities[rows], self.labels[rows]
        curvatures: Array = p * (1 - p)
        if (is_sure := p > 1 - _SURE).any():  # 1 - p has lost digits, which the others still hold
            sure, top = np.nonzero(is_sure)
            others = np.where(is_sure[sure], 0, p[sure])
            curvatures[sure, top] = p[sure, top] * others.sum(axis=1)
        wrong = np.flatnonzero(p[np.arange(len(p)), labels] < stages.LEAST_CURVATURE)
        if len(wrong):
            errors = abs(p[wrong] - (labels[wrong, None] == np.arange(p.shape[1])))
            curvatures[wrong] += stages.LEAST_CURVATURE * errors
        curvatures *= self.weights[rows]
        return curvatures

    def coupling(self, rows: Selection) -> Array:
        return np.asarray(np.sqrt(self.weights[rows]) * self.probabilities[rows])

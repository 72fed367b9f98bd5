"""What both perceptrons share: their layers, and the course of a fit."""

import itertools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state

from fastclf._base import Estimator
from fastclf._boundary import prediction_features, training_features
from fastclf._boundary.parameters import (
    ARRAY,
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    integer,
    number,
    one_of,
)
from fastclf._boundary.weights import weights_or_ones
from fastclf.neural_network._solvers import train_in_batches, train_whole
from fastclf_kernels.neural import network
from fastclf_kernels.neural.prediction import raw_outputs
from fastclf_kernels.neural.training import Architecture, Examples
from fastclf_kernels.runtime import Array

_HIDDEN = {
    "identity": network.IDENTITY,
    "logistic": network.LOGISTIC,
    "tanh": network.TANH,
    "relu": network.RELU,
}
_OUTPUTS = _HIDDEN | {"softmax": network.SOFTMAX, "exp": network.EXP}
RULES = {
    "hidden_layer_sizes": integer(1) | ARRAY,
    "activation": one_of(*_HIDDEN),
    "solver": one_of("adam", "sgd", "lbfgs"),
    "alpha": number(0),
    "batch_size": one_of("auto") | integer(1),
    "learning_rate": one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": number(0, ends="()"),
    "power_t": number(0),
    "max_iter": integer(1),
    "shuffle": BOOLEAN,
    "random_state": RANDOM_STATE,
    "tol": number(0),
    "verbose": VERBOSE,
    "warm_start": BOOLEAN,
    "momentum": number(0, 1, "[]"),
    "nesterovs_momentum": BOOLEAN,
    "early_stopping": BOOLEAN,
    "validation_fraction": number(0, 1),
    "beta_1": number(0, 1),
    "beta_2": number(0, 1),
    "epsilon": number(0, ends="()"),
    "n_iter_no_change": integer(1) | number(math.inf, ends="[]"),
    "max_fun": integer(1),
    "n_jobs": N_JOBS,
}


def is_stochastic(model: Any) -> bool:
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd'.")
    return True


class LayeredModel(Estimator):
    _fitted_marker = "coefs_"
    coefs_: list[Array]
    intercepts_: list[Array]
    best_loss_: float | None
    validation_scores_: list[float] | None
    best_validation_score_: float | None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse, and their targets `y`."""
        return self._fit(X, y, sample_weight, is_partial=False)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, is_partial: bool, classes: Any = None
    ) -> Self:
        with self._fitting():
            if is_partial and self.early_stopping:
                raise ValueError("partial_fit runs one epoch, so early_stopping must be False.")
            resumes = (is_partial or self.warm_start) and self.__sklearn_is_fitted__()
            rows = (prediction_features if resumes else training_features)(self, X)
            targets, n_outputs, output = self._targets(
                y, rows.shape[0], resumes, is_partial, classes
            )
            weights = weights_or_ones(sample_weight, len(targets))
            examples = Examples(
                rows, np.ascontiguousarray(targets, np.float64), weights, np.flatnonzero(weights)
            )
            units = [rows.shape[1], *self._hidden_units(), n_outputs]
            generator = check_random_state(self.random_state)
            flat = self._flat(units) if resumes else self._begin(units, generator, rows.dtype)
            self.n_layers_ = len(units)
            self.n_outputs_ = n_outputs
            self.out_activation_ = output
            self._activation = self.activation
            architecture = Architecture(units, _HIDDEN[self.activation], _OUTPUTS[output])
            if self.solver == "lbfgs":
                flat = train_whole(self, architecture, examples, flat)
            else:
                examples, validate = self._hold_out(examples, units, generator)
                flat = train_in_batches(
                    self, architecture, examples, flat, generator, validate, is_partial
                )
            self.coefs_, self.intercepts_ = _layers(flat, units)
        return self

    def _hidden_units(self) -> list[int]:
        sizes = np.ravel(self.hidden_layer_sizes).tolist()
        if not all(map(integer(1).accepts, sizes)):
            raise ValueError(f"hidden_layer_sizes must be > 0, and whole, not {sizes}.")
        return list(sizes)

    def _begin(self, units: list[int], generator: np.random.RandomState, dtype: Any) -> Array:
        """Glorot and Bengio's uniform weights, in scikit-learn's order of draws."""
        self.t_, self.n_iter_, self._n_stalled = 0, 0, 0
        self.loss_curve_: list[float] = []
        self._optimiser = self.best_loss_ = None
        self.validation_scores_ = self.best_validation_score_ = None
        gain, parts = 2 if self.activation == "logistic" else 6, []
        for source, count in itertools.pairwise(units):
            reach = math.sqrt(gain / (source + count))
            parts.append(generator.uniform(-reach, reach, (source + 1) * count))
        return np.concatenate(parts, dtype=dtype)

    def _flat(self, units: list[int]) -> Array:
        shapes = [np.shape(coef) for coef in self.coefs_]
        if (
            shapes != list(itertools.pairwise(units))
            or [len(b) for b in self.intercepts_] != units[1:]
        ):
            raise ValueError(
                f"The fitted layers have shapes {shapes}, but this needs the sizes {units}."
            )
        flat = np.concatenate(
            [*itertools.chain(*zip(self.coefs_, self.intercepts_, strict=True))], axis=None
        )
        return flat if flat.dtype == np.float32 else flat.astype(np.float64, copy=False)

    def _hold_out(
        self, examples: Examples, units: list[int], generator: np.random.RandomState
    ) -> tuple[Examples, Any]:
        """The rows to train on, and for early stopping a function that scores weights.

        The score is NaN where the outputs overflow.
        """
        if not self.early_stopping:
            self.best_loss_ = math.inf if self.best_loss_ is None else self.best_loss_
            return examples, None
        if self.validation_scores_ is None:
            self.validation_scores_, self.best_validation_score_ = [], -math.inf
        X, targets, weights, rows = examples
        strata = targets[rows] if self.out_activation_ == "logistic" and units[-1] == 1 else None
        rows, held = train_test_split(
            rows, test_size=self.validation_fraction, random_state=generator, stratify=strata
        )
        if len(held) < 2:
            raise ValueError("Early stopping holds out too few rows: raise validation_fraction.")
        X, targets, weights = X[held], targets[held], weights[held]

        def validate(flat: Array) -> float:
            raw = raw_outputs(X, *_layers(flat, units), _HIDDEN[self._activation])
            is_finite = np.isfinite(raw).all()
            return self._held_out_score(targets, raw, weights) if is_finite else math.nan

        return examples._replace(rows=rows), validate

    def _outputs(self, X: ArrayLike) -> Array:
        """From before the last activation."""
        rows = prediction_features(self, X)
        with self._threads():
            raw = raw_outputs(rows, self.coefs_, self.intercepts_, _HIDDEN[self._activation])
        if not np.isfinite(raw).all():
            raise ValueError(
                "The outputs are non-finite: X or coefs_ holds values that are too large."
            )
        return raw

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _layers(flat: Array, units: list[int]) -> tuple[list[Array], list[Array]]:
    layers, start = [], 0
    for source, count in itertools.pairwise(units):
        layers.append(flat[start : start + (source + 1) * count].reshape(-1, count))
        start += layers[-1].size
    return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]

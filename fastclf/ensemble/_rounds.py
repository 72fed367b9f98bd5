"""The rounds of a boosted fit, and when they stop. They record their course on the model."""

import copy
from typing import Any, NamedTuple

import numpy as np

import fastclf
from fastclf._boundary.rows import take_rows
from fastclf._progress import progress_bar
from fastclf.ensemble._limits import limits_for
from fastclf_kernels.boosting.bins import binned
from fastclf_kernels.boosting.grower import Grower
from fastclf_kernels.boosting.losses import NumberLoss, Predictions
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.binning import sampled_rows
from fastclf_kernels.trees.layout import joined
from fastclf_kernels.trees.prediction import summed_values
from fastclf_kernels.trees.problem import Problem

_MOST_SCORED = 10_000  # training rows
_SMALL_LOSS = 1e-3  # below this, `tol` shrinks with the loss


class RowSet(NamedTuple):
    """Some rows of a table. Its features are not copied, as most are only binned."""

    given: Any  # the user's X, for a scorer
    X: Array
    rows: Array
    y: Array
    weights: Array | None

    def part(self, at: Array) -> RowSet:
        return RowSet(self.given, self.X, *(take_rows(column, at) for column in self[2:]))

    def features(self) -> Array:
        return self.X if len(self.rows) == len(self.X) else np.asarray(take_rows(self.X, self.rows))


class _Watched:
    """A sample, with the model's predictions and scores for it so far."""

    def __init__(self, model: Any, sample: RowSet, scores: Array, most_scored: int) -> None:
        if model._grove.n_trees:
            raw = summed_values(model._grove, sample.features(), model._start).T.copy()
        else:
            raw = model._start[:, None].repeat(len(sample.y), axis=1)
        self.scores = list(scores)
        self.predictions = Predictions(model._loss(sample.y, sample.weights), raw)
        if model.do_early_stopping_ and model.scoring != "loss":
            self._scored = np.arange(len(sample.y))[sampled_rows(len(sample.y), most_scored)]
            given, _, rows, y, weights = sample.part(self._scored)
            self._arguments = take_rows(given, rows), model._users_targets(y)
            self._options = {} if weights is None else {"sample_weight": weights}

    def score(self, model: Any) -> float:
        """By `scoring`, from the predictions at hand."""
        snapshot = copy.copy(model)
        snapshot._known = self._arguments[0], self.predictions.raw.T[self._scored]
        scorer = fastclf.metrics.get_scorer(model.scoring) or type(model).score
        return float(scorer(snapshot, *self._arguments, **self._options))


class Rounds:
    def __init__(self, model: Any, train: RowSet, held: RowSet | None) -> None:
        self._model, self._trees, self._gains = model, [model._grove], [model._gains]
        self._train = _Watched(model, train, model.train_score_, _MOST_SCORED)
        self._held = held and _Watched(model, held, model.validation_score_, len(held.y))
        self._held_features = None if held is None else held.features()
        loss = self._train.predictions.loss
        sizes = {j: max(len(values), 1) for j, values in model.categories_.items()}
        problem = Problem(train.X, sizes, train.y[:, None], loss.n_outputs)
        limits = limits_for(model, problem, loss.total_weight, model._typical_curvature())
        bins = binned(train.X, train.rows, train.weights, sizes, int(model.max_bins))
        self._grower = Grower(bins, limits)
        self._refit = loss.best_steps if isinstance(loss, NumberLoss) and loss.quantile else None

    def run(self) -> None:
        model, has_stalled = self._model, False
        self._review(is_scored=not self._train.scores)
        with progress_bar(
            type(model).__name__, model.max_iter - model.n_iter_, model.verbose
        ) as advance:
            while model.n_iter_ < model.max_iter and not has_stalled:
                self._add_trees()
                advance(loss=self._review(is_scored=True))
                has_stalled = model.do_early_stopping_ and self._has_stalled()
        self._store_trees()
        model.train_score_ = np.array(self._train.scores)
        model.validation_score_ = np.array(self._held.scores if self._held else [])

    def _add_trees(self) -> None:
        model, predictions = self._model, self._train.predictions
        seed = model._seed << 32 | model.n_iter_ * len(model._start)
        grown = self._grower.grow(predictions.pairs, predictions.raw, seed, self._refit)
        for k, (tree, gains) in enumerate(grown):
            self._trees.append(tree)
            self._gains.append(gains)
            if self._held:
                steps = summed_values(tree, self._held_features, np.zeros(1))
                self._held.predictions.raw[k] += steps[:, 0]
        model.n_iter_ += 1

    def _store_trees(self) -> None:
        self._trees = [joined(self._trees)]
        self._gains = [np.concatenate(self._gains)]
        self._model._grove, self._model._gains = self._trees[0], self._gains[0]

    def _review(self, is_scored: bool) -> float:
        """Find the next gradients, and any scores. Returns the training loss."""
        model, train, held = self._model, self._train, self._held
        if not np.isfinite(value := train.predictions.differentiate()):
            raise ValueError(
                f"{type(model).__name__} diverged: lower learning_rate, or raise l2_regularization."
            )
        if is_scored and model.do_early_stopping_ and model.scoring == "loss":
            train.scores.append(-model._users_loss(value))
            if held:
                held.scores.append(-model._users_loss(held.predictions.differentiate()))
        elif is_scored and model.do_early_stopping_:
            self._store_trees()
            for watched in filter(None, (train, held)):
                watched.scores.append(watched.score(model))
        return float(model._users_loss(value))

    def _has_stalled(self) -> bool:
        """Whether none of the last few scores beats the one before them by `tol`."""
        scores = (self._held or self._train).scores
        n = self._model.n_iter_no_change
        tol = self._model.tol
        if self._model.scoring == "loss":
            tol *= min(abs(scores[0]) / _SMALL_LOSS, 1.0)
        return len(scores) > n and not any(score > scores[-n - 1] + tol for score in scores[-n:])

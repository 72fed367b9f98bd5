"""What both gradient-boosted models share: the data of a fit, and their raw predictions."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state

from fastclf._base import Shortcut, nested_shortcut
from fastclf._boundary import sample_weights
from fastclf._boundary.categories import training_table
from fastclf._boundary.features import refuse_sparse
from fastclf.ensemble._rounds import Rounds, RowSet
from fastclf.tree._grove import GroveModel
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.trees.layout import FLAG_BITS, NO_TREES
from fastclf_kernels.trees.prediction import summed_values

_STOPS_EARLY_ABOVE = 10_000  # rows


class Boosting(GroveModel):
    _finite = False
    _start: Array  # the raw prediction of each output, before any tree
    _gains: Array  # by split

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Add trees. `X` may hold NaN. Early stopping goes by `X_val` and `y_val`, if given."""
        with self._fitting(), serial_blas():
            is_warm = bool(self.warm_start) and self.__sklearn_is_fitted__()
            if is_warm and self.max_iter < self.n_iter_:
                raise ValueError(
                    f"A warm start keeps all {self.n_iter_} rounds, but max_iter is fewer."
                )
            rows = self._known_rows(X) if is_warm else self._begin(X)
            train = self._sample(X, rows, y, sample_weight, is_first=not is_warm)
            held = None
            is_large = X_val is not None or len(train.y) > _STOPS_EARLY_ABOVE
            self.do_early_stopping_ = (
                is_large if self.early_stopping == "auto" else bool(self.early_stopping)
            )
            if X_val is not None or y_val is not None:
                if X_val is None or y_val is None or not self.early_stopping:
                    raise ValueError("X_val and y_val need each other, and early_stopping on.")
                held = self._sample(
                    X_val, self._rows(X_val), y_val, sample_weight_val, is_first=False
                )
            elif self.do_early_stopping_ and self.validation_fraction is not None:
                train, held = map(train.part, self._hold_out(train.y))
            if not is_warm:
                self._start = self._loss(train.y, train.weights).best_constant(True)[0]
                self.n_trees_per_iteration_ = len(self._start)
            Rounds(self, train, held).run()
        return self

    def _begin(self, X: Any) -> Array:
        rows, self.categories_ = training_table(self, X, self._finite)
        self._seed = int(check_random_state(self.random_state).randint(2**32 - 1, dtype="u8"))
        self._grove, self.n_iter_ = NO_TREES, 0
        self._gains = self.train_score_ = self.validation_score_ = np.empty(0)
        return refuse_sparse(self, rows)

    def _sample(self, given: Any, X: Any, y: Any, sample_weight: Any, is_first: bool) -> RowSet:
        X = refuse_sparse(self, X)
        y, weights = self._targets(y, sample_weights(sample_weight, len(X)), len(X), is_first)
        sample = RowSet(given, X, np.arange(len(X)), y, weights)
        return sample if weights is None or weights.all() else sample.part(np.flatnonzero(weights))

    def _hold_out(self, y: Array) -> list[Array]:
        """The rows to train on, and the rest. Classes are stratified, where they can be."""
        size = self.validation_fraction
        n_held = int(size) if isinstance(size, Integral) else math.ceil(size * len(y))
        strata = None
        if hasattr(self, "classes_") and 1 not in (counts := np.bincount(y)):
            strata = y if np.count_nonzero(counts) <= min(n_held, len(y) - n_held) else None
        _, held = train_test_split(
            np.arange(len(y)),
            test_size=size,
            random_state=self._seed,
            stratify=strata,
        )
        is_held = np.bincount(held, minlength=len(y)) > 0
        if y.any() and not y[~is_held].any():  # zeros alone have no logarithm to start from
            is_held[[np.flatnonzero(y)[0], is_held.argmin()]] = False, True
        return [np.flatnonzero(~is_held), np.flatnonzero(is_held)]

    def get_metadata_routing(self) -> Any:
        """With scikit-learn's metadata routing on, validation rows are requested by default."""
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests

    def _shortcut(self) -> Shortcut | None:
        return None if self.warm_start else nested_shortcut("max_iter")

    def _truncate(self) -> None:
        self.n_iter_ = min(self.max_iter, self.n_iter_)
        self._grove = self._grove.part(0, self.n_iter_ * self.n_trees_per_iteration_)
        self._gains = self._gains[: len(self._grove.splits)]
        self.train_score_ = self.train_score_[: self.n_iter_ + 1]
        self.validation_score_ = self.validation_score_[: self.n_iter_ + 1]

    def _raw(self, X: Any) -> Array:
        if "_known" in vars(self) and self._known[0] is X:  # for a scorer, during the fit
            return np.array(self._known[1])
        trees = self._trees()
        with self._threads():
            return summed_values(trees, refuse_sparse(self, self._rows(X)), self._start)

    def _staged_raw(self, X: Any) -> Iterator[Array]:
        trees, width = self._trees(), len(self._start)
        rows, raw = refuse_sparse(self, self._rows(X)), self._start
        for at in range(0, trees.n_trees, width):
            with self._threads():
                raw = raw + summed_values(trees.part(at, at + width), rows, np.zeros(width))
            yield raw.copy()

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the loss that splits removed."""
        totals = np.bincount(
            self._trees().splits["test"] >> FLAG_BITS, self._gains, self.n_features_in_
        )
        return np.asarray(totals / (totals.sum() or 1.0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

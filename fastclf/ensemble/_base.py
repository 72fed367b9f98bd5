"""Fitting a forest: seeds, samples of the rows, warm starts and out-of-bag scores."""

import math
import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

import fastclf
from fastclf._base import Shortcut, nested_shortcut
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import (
    BOOLEAN,
    CALLABLE,
    NONE,
    VERBOSE,
    Rule,
    fraction,
    integer,
    one_of,
)
from fastclf._boundary.weights import with_class_weights
from fastclf._progress import progress_bar
from fastclf.ensemble._members import Members, members_of
from fastclf.ensemble._origins import Origin, draws_of, sampler_of, sampling_of
from fastclf.tree._base import TreeClassifier, TreeModel, TreeRegressor
from fastclf.tree._settings import CLASS_RULES, GROWTH_RULES, NUMERIC_RULES, settings_for
from fastclf.tree._trees import MAX_SEED, SingleTree
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.forest import grow_forest, out_of_bag
from fastclf_kernels.trees.layout import Grove
from fastclf_kernels.trees.prediction import leaf_numbers
from fastclf_kernels.trees.problem import Problem
from fastclf_kernels.trees.table import merged

_RULES = GROWTH_RULES | {
    "n_estimators": integer(1),
    "bootstrap": BOOLEAN,
    "oob_score": BOOLEAN | CALLABLE,
    "max_samples": integer(1) | fraction(math.inf, "()") | NONE,
    "warm_start": BOOLEAN,
    "verbose": VERBOSE,
}
_OUT_OF_BAG = "oob_score_", "oob_prediction_", "oob_decision_function_"


class Forest(TreeModel):
    _warns_of_column = True
    _member: ClassVar[type[SingleTree]]
    _origins: list[Origin]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. `X` may hold NaN, and `y` may have a column for each output."""
        with self._fitting():
            if not self.bootstrap and (self.oob_score or self.max_samples is not None):
                raise ValueError("oob_score and max_samples need bootstrap=True.")
            is_warm = bool(self.warm_start) and self.__sklearn_is_fitted__()
            read = self._warm_problem if is_warm else self._problem
            problem, weights = read(X, y, sample_weight)
            self._add_trees(problem, weights, len(self._origins) if is_warm else 0)
            for name in ("_members", *_OUT_OF_BAG):
                self.__dict__.pop(name, None)
            if self.oob_score:
                self._score_out_of_bag(problem)
        return self

    def _warm_problem(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Array | None]:
        """The data must make sense to the trees so far."""
        n_trees, before = self._trees().n_trees, self._target_kinds()
        if self.n_estimators < n_trees:
            raise ValueError(f"A warm start keeps all {n_trees} trees, but n_estimators is fewer.")
        problem, weights = self._with_targets(self._known_rows(X), y, sample_weight)
        if before != self._target_kinds():
            raise ValueError("A warm start needs the same outputs and classes in y as before.")
        if getattr(self, "class_weight", None) in ("balanced", "balanced_subsample"):
            message = "A warm start balances the classes by these rows alone. Give a dict instead."
            warnings.warn(message, UserWarning, stacklevel=3)
        return problem, weights

    def _n_draws(self, n_rows: int, weights: Array | None) -> int | None:
        if not self.bootstrap:
            return None
        if self.max_samples is None or isinstance(self.max_samples, Integral):
            return int(self.max_samples or n_rows)
        count = max(int(self.max_samples * (n_rows if weights is None else weights.sum())), 1)
        if count < max(10, n_rows ** (1 / 3)):
            message = (
                f"max_samples={self.max_samples} of the rows' total weight draws only {count} rows."
            )
            warnings.warn(message, UserWarning, stacklevel=4)
        return count

    def _add_trees(self, problem: Problem, weights: Array | None, n_kept: int) -> None:
        if n_kept == self.n_estimators:
            warnings.warn(
                "The warm start grew no trees: raise n_estimators.", UserWarning, stacklevel=3
            )
            return
        every_seed = check_random_state(self.random_state).randint(MAX_SEED, size=self.n_estimators)
        seeds, n_rows = every_seed[n_kept:].tolist(), len(problem.y)
        settings = settings_for(self, problem, self.estimator_.splitter == "random")
        sampling = sampling_of(n_rows, self._n_draws(n_rows, weights), weights)
        sampler = sampler_of(sampling)

        def weigh(seed: int, generator: np.random.RandomState) -> Array | None:
            if not self.bootstrap:
                return weights
            return self._reweighed(problem, sampler.counts(seed, generator))

        with progress_bar(type(self).__name__, len(seeds), self.verbose) as advance:
            trees = grow_forest(problem, settings, seeds, weigh, advance)
        parameters = {name: getattr(self, name) for name in self.estimator_params}
        del parameters["random_state"]
        origins: list[Origin] = [(seed, parameters, sampling) for seed in seeds]
        if n_kept:
            trees = merged([self._grove, trees])
            origins = self._origins + origins
        self._grove, self._origins = trees, origins

    def _reweighed(self, problem: Problem, counts: Array) -> Array | None:
        return counts

    def _score_out_of_bag(self, problem: Problem) -> None:
        draws = draws_of(self._origins)
        if any(sampler.n_rows != len(problem.y) for sampler, _ in draws):
            raise ValueError("oob_score needs the rows that the earlier trees were grown on.")
        totals, counts = out_of_bag(self._grove, problem.X, draws)
        is_scored = counts > 0
        if not is_scored.all():
            message = f"Every tree drew {np.sum(~is_scored)} of the rows: they have no OOB scores."
            warnings.warn(message, UserWarning, stacklevel=3)
        means = totals / np.where(is_scored, counts, np.nan)[:, None]
        true, predicted, default = self._keep_out_of_bag(problem.y, means)
        metric = self.oob_score if callable(self.oob_score) else default
        self.oob_score_ = (
            metric(true[is_scored], predicted[is_scored]) if is_scored.any() else np.nan
        )

    def _shortcut(self) -> Shortcut | None:
        is_plain = not (self.oob_score or self.warm_start)
        return nested_shortcut("n_estimators") if is_plain else None

    def _truncate(self) -> None:
        self._grove = self._grove.part(0, self.n_estimators)
        self._origins = self._origins[: self.n_estimators]

    def apply(self, X: ArrayLike) -> Array:
        """By row and tree, the number of the leaf in that tree's `tree_`."""
        return self._walk(leaf_numbers, X)

    def decision_path(self, X: ArrayLike) -> tuple[Any, Array]:
        """A sparse matrix of the nodes that each row passes, and where each tree starts in it."""
        matrices = self._paths(X)
        return sp.hstack(matrices, "csr"), np.cumsum([0] + [matrix.shape[1] for matrix in matrices])

    def _trees(self) -> Grove:
        if "_members" in vars(self):
            self._members.store_changes(self)
        return super()._trees()

    @property
    def estimators_(self) -> list[Any]:
        """The trees."""
        require_fitted(self)
        if "_members" not in vars(self):
            self._members = members_of(self)
        return self._members.trees

    @estimators_.setter
    def estimators_(self, trees: list[Any]) -> None:
        require_fitted(self)
        self._members = Members(list(trees), is_stored=False)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew."""
        self._trees()
        generator = np.random.RandomState(0)
        draws = (sampler.draw(seed, generator) for sampler, seed in draws_of(self._origins))
        return [rows.astype(np.int32) for rows in draws]

    @property
    def estimator_(self) -> Any:
        """An unfitted tree of the kind that this forest has."""
        return self._member()

    estimator = estimator_

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The parameters that the trees take from the forest."""
        own = "splitter", "class_weight"
        return tuple(name for name in self._member._rules if name not in own)

    def __len__(self) -> int:
        return self._trees().n_trees

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __getstate__(self) -> dict[str, Any]:
        if self.__sklearn_is_fitted__():
            self._trees()
        return {name: value for name, value in super().__getstate__().items() if name != "_members"}


class ForestClassifier(TreeClassifier, Forest):
    _rules: ClassVar[dict[str, Rule]] = (
        _RULES
        | CLASS_RULES
        | {"class_weight": CLASS_RULES["class_weight"] | one_of("balanced_subsample")}
    )

    def _targets(
        self, y: Any, weights: Array | None, n_rows: int
    ) -> tuple[Array, int, Array | None]:
        result = super()._targets(y, weights, n_rows)
        self.n_classes_ = self.n_classes_.tolist()
        return result

    def _class_weight(self) -> Any:
        if self.class_weight != "balanced_subsample":
            return self.class_weight
        return None if self.bootstrap else "balanced"

    def _reweighed(self, problem: Problem, counts: Array) -> Array | None:
        if self.class_weight != "balanced_subsample":
            return counts
        classes = self.classes_ if self.n_outputs_ > 1 else [self.classes_]
        return with_class_weights("balanced", classes, problem.y, counts.astype(np.float64))

    def _keep_out_of_bag(self, y: Array, means: Array) -> tuple[Array, Array, Any]:
        shares = means.reshape(len(y), self.n_outputs_, -1)
        self.oob_decision_function_ = means if self.n_outputs_ == 1 else shares.transpose(0, 2, 1)
        chosen = shares.argmax(axis=2)
        if self.n_outputs_ == 1:
            return y[:, 0], chosen[:, 0], fastclf.metrics.accuracy_score
        return y, chosen, lambda true, predicted: float((true == predicted).all(axis=1).mean())


class ForestRegressor(TreeRegressor, Forest):
    _rules: ClassVar[dict[str, Rule]] = _RULES | NUMERIC_RULES

    def _keep_out_of_bag(self, y: Array, means: Array) -> tuple[Array, Array, Any]:
        y, self.oob_prediction_ = (y, means) if self.n_outputs_ > 1 else (y[:, 0], means[:, 0])
        return y, self.oob_prediction_, fastclf.metrics.r2_score

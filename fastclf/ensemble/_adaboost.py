"""AdaBoost, by the SAMME rule (Zhu, Zou, Rosset and Hastie, 2009)."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import has_fit_parameter, validate_data

import fastclf
from fastclf._base import Classifier, Shortcut
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, prediction_features, sample_weights, training_features
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import N_JOBS, NONE, RANDOM_STATE, VERBOSE, Rule, integer, number
from fastclf._boundary.rows import count_rows, take_rows
from fastclf._progress import progress_bar
from fastclf.tree import DecisionTreeClassifier
from fastclf.tree._trees import MAX_SEED
from fastclf_kernels.boosting.ranked import RankedRows
from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array
from fastclf_kernels.scanning import all_finite
from fastclf_kernels.trees.layout import joined
from fastclf_kernels.trees.walk import summed_votes

Learn: TypeAlias = Callable[[Array, np.random.RandomState], tuple[Any, Array]]
"""From weights to a fitted member, and the place of its prediction for each row."""

_LIGHTEST = np.finfo(np.float64).eps
_MODEL = Rule(lambda value: hasattr(value, "fit") and hasattr(value, "predict"), "a classifier")


class AdaBoostClassifier(MetaEstimatorMixin, Classifier):
    """A vote of weak models, each fitted with more weight on the rows that the last one missed.

    Parameters
    ----------
    estimator : classifier, default=None
        Its `fit` must take `sample_weight`. None is a Gini tree of depth 1.
    n_estimators : int, default=50
        The most members. It stops sooner at one that is perfect, or no better than chance.
    learning_rate : float, default=1.0
        A factor on each member's vote, and so on how far the weights move.
    random_state, verbose, n_jobs
        As for `RandomForestClassifier`.

    Attributes
    ----------
    estimators_, estimator_weights_, estimator_errors_, estimator_, classes_, n_classes_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.ensemble import AdaBoostClassifier
    >>> X = [[0], [1], [2], [3], [4], [5]]
    >>> AdaBoostClassifier().fit(X, list("aabbaa")).predict(X).tolist()
    ['a', 'a', 'b', 'b', 'a', 'a']
    """

    _fitted_marker = "estimators_"
    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": _MODEL | NONE,
        "n_estimators": integer(1),
        "learning_rate": number(0, ends="()"),
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _base(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _reads_table(self, X: Any) -> bool:
        return type(self._base()) is not DecisionTreeClassifier or self._base()._reads_table(X)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the members in turn. `X` may be whatever they take."""
        with self._fitting():
            self.estimator_ = base = self._base()
            if not has_fit_parameter(base, "sample_weight"):
                raise ValueError(f"{type(base).__name__} doesn't support sample_weight.")
            self._shares_table = not self._reads_table(X)  # then X is converted once, for all
            X = (
                training_features(self, X, finite="allow-nan")
                if self._shares_table
                else self._unchanged(X, reset=True)
            )
            (self.classes_,), codes = class_columns(self, y, count_rows(X), multi_output=False)
            labels, self.n_classes_ = codes[:, 0], len(self.classes_)
            weights = np.asarray(
                sample_weights(1.0 if sample_weight is None else sample_weight, len(labels))
            )
            if not weights.all():
                X, labels, weights = (
                    take_rows(part, np.flatnonzero(weights)) for part in (X, labels, weights)
                )
            self._boost(self._learner(X, labels), labels, weights / weights.sum())
        return self

    def _learner(self, X: Any, labels: Array) -> Learn:
        base, targets = self.estimator_, self.classes_[labels]
        seeds = [
            name
            for name in sorted(getattr(base, "get_params", dict)())
            if name.split("__")[-1] == "random_state"
        ]

        def fit_one(weights: Array, generator: np.random.RandomState) -> tuple[Any, Array]:
            member = clone(base).set_params(**{name: generator.randint(MAX_SEED) for name in seeds})
            member.fit(X, targets, sample_weight=weights)
            return member, self.classes_.searchsorted(member.predict(X))

        stump = DecisionTreeClassifier(
            max_depth=1, random_state=getattr(base, "random_state", None)
        )
        is_stump = self._shares_table and all(
            np.array_equal(getattr(base, name), value) for name, value in vars(stump).items()
        )
        if not (
            is_stump and all_finite(X if isinstance(X, np.ndarray) else X.data, allow_nan=False)
        ):
            return fit_one
        ranked = RankedRows(X, labels, self.n_classes_)
        facts = {
            "n_features_in_": X.shape[1],
            "n_outputs_": 1,
            "categories_": {},
            "classes_": self.classes_,
            "n_classes_": self.n_classes_,
        }

        def find_one(weights: Array, generator: np.random.RandomState) -> tuple[Any, Array]:
            member, (tree, predicted) = copy.copy(stump), ranked.best_stump(weights)
            member.__dict__ |= facts | {"random_state": generator.randint(MAX_SEED)}
            member._adopt(tree)
            return member, predicted

        return find_one

    def _boost(self, learn: Learn, labels: Array, weights: Array) -> None:
        generator, n_rivals = check_random_state(self.random_state), self.n_classes_ - 1
        self.estimators_: list[Any] = []
        self.estimator_weights_, self.estimator_errors_ = (
            np.zeros(self.n_estimators),
            np.ones(self.n_estimators),
        )
        with progress_bar("AdaBoostClassifier", self.n_estimators, self.verbose) as advance:
            for at in range(self.n_estimators):
                weights = np.maximum(weights, _LIGHTEST)
                member, predicted = learn(weights, generator)
                missed = weights * (predicted != labels)
                total, error = weights.sum(), missed.sum()
                share = error / total
                if error and share >= n_rivals / self.n_classes_:
                    break
                vote = (
                    self.learning_rate * math.log(n_rivals * (1 - share) / share) if error else 1.0
                )
                self.estimators_.append(member)
                self.estimator_weights_[at], self.estimator_errors_[at] = vote, share
                advance(error=share)
                if not error:
                    break
                shrink = math.exp(-vote)  # the right rows fall, as the wrong ones could overflow
                total = error + (total - error) * shrink
                weights = missed * ((1 - shrink) / total) + weights * (shrink / total)
        if not self.estimators_:
            raise ValueError("The first member is no better than chance, so none can be boosted.")

    def _shortcut(self) -> Shortcut | None:
        return Shortcut(frozenset({"n_estimators"}), self._fit_alike)

    @staticmethod
    def _fit_alike(models: list[Any], X: Any, y: Any, **params: Any) -> Iterator[Any]:
        for model in models:
            model._check_parameters()
        largest = copy.copy(max(models, key=lambda model: model.n_estimators)).fit(X, y, **params)
        for model in models:
            vars(model).update(largest._learned())
            for name in "estimators_", "estimator_weights_", "estimator_errors_":
                setattr(model, name, getattr(largest, name)[: model.n_estimators])
            yield model

    def _checked(self, X: Any) -> Any:
        require_fitted(self)
        return (
            prediction_features(self, X, finite="allow-nan")
            if self._shares_table
            else self._unchanged(X, reset=False)
        )

    def _unchanged(self, X: Any, reset: bool) -> Any:
        X = X.tocsr() if sp.issparse(X) and X.format != "csc" else X
        X = X if hasattr(X, "shape") else np.asarray(X)
        if len(X.shape) < 2 and hasattr(self, "n_features_in_") and not reset:
            raise ValueError("X has one dimension. Reshape your data into rows and columns.")
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _votes(self, X: Any, members: slice) -> Array:
        """By row and class."""
        voters, n_rows = self.estimators_[members], count_rows(X)
        weights = self.estimator_weights_[members][: len(voters)]
        with self._threads():
            if self._shares_table and all(map(self._is_plain_tree, voters)):
                return summed_votes(joined([one._grove for one in voters]), X, weights)
            votes = np.zeros((n_rows, self.n_classes_))
            for voter, weight in zip(voters, weights, strict=True):
                votes[np.arange(n_rows), self.classes_.searchsorted(voter.predict(X))] += weight
        return votes

    def _is_plain_tree(self, member: Any) -> bool:
        if type(member) is not DecisionTreeClassifier:
            return False
        return member._grove.lists_classes and (member.n_features_in_, member.n_classes_) == (
            self.n_features_in_,
            self.n_classes_,
        )

    def _decided(self, votes: Array) -> Array:
        """A member adds its weight to its class, and takes that evenly from the others."""
        shares, n = votes / votes.sum(axis=1, keepdims=True), self.n_classes_
        means: Array = (n * shares - 1) / max(n - 1, 1)
        return means[:, 1] - means[:, 0] if n == 2 else means

    def _labelled(self, votes: Array) -> Array:
        return np.asarray(self.classes_.take(votes.argmax(axis=1)))

    def _shared(self, votes: Array, log: bool = False) -> Array:
        if self.n_classes_ == 1:
            return np.full_like(votes, not log)
        return class_probabilities(
            self._decided(votes).reshape(len(votes), -1) / (self.n_classes_ - 1), log
        )

    def _all_votes(self, X: Any) -> Array:
        return self._votes(self._checked(X), slice(None))

    def _staged_votes(self, X: Any) -> Iterator[Array]:
        X = self._checked(X)
        return itertools.accumulate(
            self._votes(X, slice(at, at + 1)) for at in range(len(self.estimators_))
        )

    @blockwise
    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's mean vote; for two classes, the lead of the second."""
        return self._decided(self._all_votes(X))

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The class with the most weight of votes."""
        return self._labelled(self._all_votes(X))

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """A softmax of the mean votes. These rank well, but stay near an even share."""
        return self._shared(self._all_votes(X))

    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`."""
        return self._shared(self._all_votes(X), log=True)

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """`decision_function` after each member."""
        return map(self._decided, self._staged_votes(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each member."""
        return map(self._labelled, self._staged_votes(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """`predict_proba` after each member."""
        return map(self._shared, self._staged_votes(X))

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """`score` after each member."""
        for predicted in self.staged_predict(X):
            yield float(fastclf.metrics.accuracy_score(y, predicted, sample_weight=sample_weight))

    @property
    def feature_importances_(self) -> Array:
        """The members' own, weighted by their votes."""
        require_fitted(self)
        own = [member.feature_importances_ for member in self.estimators_]
        return np.asarray(np.average(own, axis=0, weights=self.estimator_weights_[: len(own)]))

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __sklearn_tags__(self) -> Tags:
        tags, own = super().__sklearn_tags__(), get_tags(self._base()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        return tags

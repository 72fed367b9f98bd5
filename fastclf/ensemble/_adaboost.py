"""AdaBoost, by the SAMME rule (Zhu, Zou, Rosset and Hastie, 2009)."""

import itertools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import has_fit_parameter, validate_data

import fastclf
from fastclf._base import Classifier, Shortcut, nested_shortcut
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, prediction_features, training_features
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import N_JOBS, NONE, RANDOM_STATE, VERBOSE, Rule, integer, number
from fastclf._boundary.rows import count_rows, take_rows
from fastclf._boundary.weights import weights_or_ones
from fastclf._progress import progress_bar
from fastclf.ensemble._learners import can_rank, clone_learner, stump_learner
from fastclf.tree import DecisionTreeClassifier
from fastclf_kernels.boosting.samme import Learn, mean_votes, vote_probabilities, voters
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.layout import joined
from fastclf_kernels.trees.prediction import summed_votes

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
            weights = weights_or_ones(sample_weight, len(labels))
            if not weights.all():
                X, labels, weights = (
                    take_rows(part, np.flatnonzero(weights)) for part in (X, labels, weights)
                )
            self._boost(self._learner(X, labels), labels, weights)
        return self

    def _learner(self, X: Any, labels: Array) -> Learn:
        generator = check_random_state(self.random_state)
        if self._shares_table and can_rank(self.estimator_, X):
            return stump_learner(X, self.classes_, labels, generator)
        return clone_learner(self.estimator_, X, self.classes_, labels, generator)

    def _boost(self, learn: Learn, labels: Array, weights: Array) -> None:
        self.estimators_: list[Any] = []
        self.estimator_weights_ = np.zeros(self.n_estimators)
        self.estimator_errors_ = np.ones(self.n_estimators)
        found = voters(learn, labels, weights, self.n_classes_, self.learning_rate)
        with progress_bar("AdaBoostClassifier", self.n_estimators, self.verbose) as advance:
            for at, (member, vote, error) in enumerate(itertools.islice(found, self.n_estimators)):
                self.estimators_.append(member)
                self.estimator_weights_[at], self.estimator_errors_[at] = vote, error
                advance(error=error)
        if not self.estimators_:
            raise ValueError("The first member is no better than chance, so none can be boosted.")

    def _shortcut(self) -> Shortcut | None:
        return nested_shortcut("n_estimators")

    def _truncate(self) -> None:
        for name in "estimators_", "estimator_weights_", "estimator_errors_":
            setattr(self, name, getattr(self, name)[: self.n_estimators])

    def _checked(self, X: Any) -> Any:
        require_fitted(self)
        return (
            prediction_features(self, X, finite="allow-nan")
            if self._shares_table
            else self._unchanged(X, reset=False)
        )

    def _unchanged(self, X: Any, reset: bool) -> Any:
        X = X.tocsr() if sp.issparse(X) and X.format != "csc" else X
        if not hasattr(X, "shape"):
            table = np.asarray(X)
            X = np.array(X, object) if table.dtype.kind == "U" else table  # numbers stay numbers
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

    def _labelled(self, votes: Array) -> Array:
        return np.asarray(self.classes_.take(votes.argmax(axis=1)))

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
        return mean_votes(self._all_votes(X))

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The class with the most weight of votes."""
        return self._labelled(self._all_votes(X))

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """A softmax of the mean votes. These rank well, but stay near an even share."""
        return vote_probabilities(self._all_votes(X))

    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`."""
        return vote_probabilities(self._all_votes(X), log=True)

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """`decision_function` after each member."""
        return map(mean_votes, self._staged_votes(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each member."""
        return map(self._labelled, self._staged_votes(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """`predict_proba` after each member."""
        return map(vote_probabilities, self._staged_votes(X))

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
        tags = super().__sklearn_tags__()
        own = get_tags(self._base()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        return tags

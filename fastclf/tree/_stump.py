"""The decision stump."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastclf._base import Classifier
from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features
from fastclf._boundary.features import checked_by_kernel, require_fitted
from fastclf._boundary.parameters import CLASS_WEIGHT, N_JOBS, Rule, one_of
from fastclf._boundary.samples import labelled_rows, with_weighted_classes
from fastclf_kernels.runtime import Array
from fastclf_kernels.stumps.split import Split, best_split, class_shares, goes_right
from fastclf_kernels.trees.criteria import Criterion, Entropy, Gini, Misclassification

CRITERIA: dict[str, Callable[[int], Criterion]] = {
    "accuracy": Misclassification,
    "gini": Gini,
    "entropy": Entropy,
}


class DecisionStumpClassifier(Classifier):
    """The best single rule `x[feature_] > threshold_`, out of every feature and threshold.

    Each side of the rule predicts its own majority class. Of equally good rules, the one with the
    lowest feature wins, and then the one with the lowest threshold.

    Parameters
    ----------
    criterion : {"accuracy", "gini", "entropy"}, default="accuracy"
        What "best" means: the fewest training errors, or the least impurity.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows. "balanced" gives classes equal total weight.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    feature_ : int
        The column that the rule tests.
    threshold_ : float
        The largest training value that fails the test. Infinite if no column varies.
    missing_go_to_left_ : bool
        Whether NaN fails the test. It goes where it scores best or, if unseen, with most weight.
    value_ : ndarray of shape (2, n_classes)
        The class probabilities of the rows that fail the test, and of those that pass it.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_features_in_, feature_names_in_
        The number of columns in `X`, and their names if they had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.tree import DecisionStumpClassifier
    >>> iris = load_iris()
    >>> stump = DecisionStumpClassifier().fit(iris.data, iris.target == 0)
    >>> print(stump.rule(iris.feature_names))
    if petal length (cm) > 1.9 or is missing: False, else: True
    """

    _fitted_marker = "feature_"
    _rules: ClassVar[dict[str, Rule]] = {
        "criterion": one_of(*CRITERIA),
        "class_weight": CLASS_WEIGHT,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self, *, criterion: str = "accuracy", class_weight: Any = None, n_jobs: int | None = None
    ) -> None:
        self.criterion = criterion
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the rule for the rows `X`, which may hold NaN, and their labels `y`."""
        with self._fitting():
            data, self.classes_ = labelled_rows(self, X, y, sample_weight, finite=False)
            data = with_weighted_classes(data, self.classes_, self.class_weight)
            criterion = CRITERIA[self.criterion](data.n_groups)
            with checked_by_kernel(data.X, "allow-nan"):
                split, class_weights = best_split(
                    data.X, np.asarray(data.groups), data.weights, criterion
                )
            self.feature_, self.threshold_, self.missing_go_to_left_ = split
            self._dtype = data.X.dtype
            self.value_ = class_shares(class_weights)
        return self

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The majority class of the side that each row falls on."""
        sides = self._sides(X)
        return self._verdicts().take(sides)

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """The training shares of the classes on the side that each row falls on."""
        sides = self._sides(X)
        return self.value_.take(sides, axis=0)

    def rule(self, feature_names: Sequence[str] | None = None) -> str:
        """The rule in words. Features are named by `feature_names`, or else as in training."""
        require_fitted(self)
        names = getattr(self, "feature_names_in_", None) if feature_names is None else feature_names
        if names is not None and len(names) != self.n_features_in_:
            raise ValueError(f"{len(names)} names were given for {self.n_features_in_} features.")
        name = f"x[{self.feature_}]" if names is None else list(names)[self.feature_]
        missing = "" if self.missing_go_to_left_ else " or is missing"
        otherwise, then = self._verdicts()
        return (
            f"if {name} > {self._dtype.type(self.threshold_)!s}{missing}: {then}, else: {otherwise}"
        )

    @property
    def feature_importances_(self) -> Array:
        """1 for the column that the rule tests, and 0 for the others."""
        require_fitted(self)
        is_used = np.arange(self.n_features_in_) == self.feature_
        return np.asarray(is_used & np.isfinite(self.threshold_), np.float64)

    def _verdicts(self) -> Array:
        return np.asarray(self.classes_[self.value_.argmax(axis=1)])

    def _sides(self, X: ArrayLike) -> Array:
        with self._threads():
            rows = prediction_features(self, X, finite="allow-nan")
            split = Split(self.feature_, self.threshold_, self.missing_go_to_left_)
            return goes_right(rows, split, self._dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

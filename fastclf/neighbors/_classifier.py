"""Classification by the votes of the nearest rows."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastclf._base import Classifier
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, class_weights
from fastclf._boundary.labels import label_table
from fastclf._boundary.parameters import CLASS_WEIGHT, Rule
from fastclf._boundary.weights import weight_by_output
from fastclf.neighbors._base import WeightedNeighbors
from fastclf_kernels.neighbors.votes import class_shares, winners
from fastclf_kernels.runtime import Array

_DICT_PER_OUTPUT = Rule(
    lambda value: isinstance(value, list) and all(isinstance(item, dict) for item in value),
    "a list of dicts",
)


class KNeighborsClassifier(Classifier, WeightedNeighbors):
    """Predict the class with the most votes among the nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows vote.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        Equal votes, votes in proportion to 1 / distance, or a function from an array of distances
        to an array of weights.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        How to search: see `NearestNeighbors`.
    class_weight : dict, list of dicts, "balanced" or None, default=None
        A factor on the votes for each class, with one dict per output if there are several.
        "balanced" is inverse to the class's frequency.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them
        The sorted labels, for each output.
    outputs_2d_ : bool
        Whether there are several outputs.
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9], [10]], list("aabbb"))
    >>> model.predict([[0.5], [8]]).tolist()
    ['a', 'b']
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **WeightedNeighbors._rules,
        "class_weight": _DICT_PER_OUTPUT | CLASS_WEIGHT,
    }

    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs)
        self.weights = weights
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows `X` and their labels `y`, which has a column for each output."""
        with self._fitting():
            self._store_rows(X)
            classes, self._y = class_columns(self, y, self.n_samples_fit_, multi_output=True)
            self.outputs_2d_ = len(classes) > 1
            self.classes_: Any = classes if self.outputs_2d_ else classes[0]
            outputs = zip(
                weight_by_output(self.class_weight, len(classes)), classes, self._y.T, strict=True
            )
            self._class_weights = [class_weights(*output) for output in outputs]
        return self

    @blockwise
    def predict(self, X: ArrayLike | None) -> Array:
        """The winning class for each row; a tie goes to the first in `classes_`.

        None predicts each training row from the others.
        """
        chosen = self._poll(X, winners)
        if not self.outputs_2d_:
            return np.asarray(self.classes_[chosen[0]])
        return label_table(self.classes_, chosen)

    @blockwise
    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the votes; with several outputs, a list of such arrays."""
        shares = self._poll(X, class_shares)
        return shares if self.outputs_2d_ else shares[0]

    def _poll(self, X: ArrayLike | None, count: Callable[..., Array]) -> list[Array]:
        indices, weights = self._weighted_neighbors(X)
        outputs = zip(self._y.T, self._class_weights, strict=True)
        return [count(labels, indices, weights, factors) for labels, factors in outputs]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

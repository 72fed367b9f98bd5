"""What trees and forests share: reading the data, and predicting from stored trees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from fastclf._base import Classifier, Regressor, sparse_output
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, regression_targets, sample_weights
from fastclf._boundary.categories import training_table
from fastclf._boundary.labels import label_table
from fastclf._boundary.weights import with_class_weights
from fastclf.tree._grove import GroveModel
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.trees.precision import fine_columns
from fastclf_kernels.trees.prediction import leaf_numbers, likeliest_classes, mean_values
from fastclf_kernels.trees.problem import Problem
from fastclf_kernels.trees.table import importances, paths


class TreeModel(MultiOutputMixin, GroveModel):
    _warns_of_column: bool

    def _problem(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Array | None]:
        """Check the arguments of `fit`, and record what they say of the columns and classes."""
        X, self.categories_ = training_table(self, X)
        self._fine_columns = fine_columns(X)  # for `to_sklearn`
        return self._with_targets(X, y, sample_weight)

    def _with_targets(self, X: Matrix, y: Any, sample_weight: Any) -> tuple[Problem, Array | None]:
        weights = sample_weights(sample_weight, X.shape[0])
        targets, n_classes, weights = self._targets(y, weights, X.shape[0])
        self.n_outputs_ = targets.shape[1]
        sizes = {j: max(len(values), 1) for j, values in self.categories_.items()}
        return Problem(X, sizes, targets, n_classes), weights

    def _target_kinds(self) -> Any:
        return self.n_outputs_, [np.asarray(one).tolist() for one in getattr(self, "classes_", [])]

    def _walk(self, walk: Any, X: Any) -> Array:
        trees = self._trees()
        with self._threads():
            result: Array = walk(trees, self._rows(X))
        return result

    def _paths(self, X: Any) -> list[Any]:
        leaves = self._walk(leaf_numbers, X)
        trees = self._grove
        matrices = []
        for t in range(trees.n_trees):
            tree = trees.part(t, t + 1)
            nodes, starts = paths(tree, np.ascontiguousarray(leaves[:, t]))
            shape = len(leaves), 2 * len(tree.splits) + 1
            matrices.append(sparse_output((np.ones(len(nodes), np.intp), nodes, starts), shape))
        return matrices

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the impurity that splits removed."""
        with self._threads():
            return importances(self._trees(), self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TreeClassifier(Classifier, TreeModel):
    def _targets(
        self, y: Any, weights: Array | None, n_rows: int
    ) -> tuple[Array, int, Array | None]:
        classes, labels = class_columns(
            self, y, n_rows, multi_output=True, warns=self._warns_of_column
        )
        sizes = np.array([len(values) for values in classes], np.intp)
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        self.n_classes_: Any = sizes if len(classes) > 1 else sizes[0]
        return (
            labels,
            int(sizes.max()),
            with_class_weights(self._class_weight(), classes, labels, weights),
        )

    def _class_weight(self) -> Any:
        return self.class_weight

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each row. A tie goes to the first in `classes_`."""
        return self._labels(self._walk(likeliest_classes, X))

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Any:
        """The classes' shares of each row's leaf; with several outputs, a list of such arrays."""
        shares = self._walk(mean_values, X)
        if self.n_outputs_ == 1:
            return shares
        shares = shares.reshape(len(shares), self.n_outputs_, -1)
        return [shares[:, output, :count].copy() for output, count in enumerate(self.n_classes_)]

    @blockwise
    @np.errstate(divide="ignore")
    def predict_log_proba(self, X: ArrayLike) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        return np.log(shares) if self.n_outputs_ == 1 else [np.log(part) for part in shares]

    def _labels(self, chosen: Array) -> Array:
        if self.n_outputs_ == 1:
            return np.asarray(self.classes_.take(chosen[:, 0]))
        return label_table(self.classes_, chosen.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TreeRegressor(Regressor, TreeModel):
    def _targets(
        self, y: Any, weights: Array | None, n_rows: int
    ) -> tuple[Array, int, Array | None]:
        targets = regression_targets(self, y, n_rows, warns=self._warns_of_column).reshape(
            n_rows, -1
        )
        if self.criterion == "poisson" and not targets.min() >= 0 < targets.max():
            raise ValueError("For criterion='poisson', y must never be negative, nor all 0.")
        return targets, 1, weights

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The value of each row's leaf, averaged over the trees of a forest."""
        values = self._walk(mean_values, X)
        return values if self.n_outputs_ > 1 else values[:, 0]

"""`tree_`: a fitted tree as arrays over its nodes."""

import copy
from typing import Any

import numpy as np

from fastclf_kernels.trees.layout import FLAG_BITS, IS_CATEGORICAL, MISSING_GOES_LEFT
from fastclf_kernels.trees.table import subtree_sums, table_of

LEAF, UNDEFINED = -1, -2


class Tree:
    """The nodes of a tree in preorder, with the root first.

    The arrays are worked out from the stored tree, and so they are read-only.

    Attributes
    ----------
    children_left, children_right : ndarray of shape (node_count,)
        -1 at a leaf.
    feature, threshold : ndarray of shape (node_count,)
        A row goes left if `x[feature] <= threshold`. Both are -2 at a leaf. The threshold is NaN
        at a categorical split, and infinite where only missing values go right.
    left_categories : dict
        For each categorical split, the categories that go left.
    missing_go_to_left : ndarray of shape (node_count,)
        Whether missing values and unseen categories go left.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The classes' shares, or the prediction.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
        Of the training rows that reached each node.
    node_count, n_leaves, max_depth, n_features, n_outputs, n_classes, max_n_classes
        Its dimensions.
    """

    def __init__(self, model: Any) -> None:
        self._model = copy.copy(model)  # which a later fit leaves alone
        tree, n_features, categories = model._grove, model.n_features_in_, model.categories_
        n_classes = getattr(model, "n_classes_", 1)
        shape, self.weighted_n_node_samples, self.value, self.impurity, _ = table_of(tree)
        self.node_count = self.capacity = len(shape.rights)
        self.n_leaves = len(shape.leaves)
        self.max_depth = int(shape.depths.max())
        self.n_features, (self.n_outputs, self.max_n_classes) = n_features, tree.shape
        self.n_classes = np.full(self.n_outputs, n_classes, np.intp)
        self.n_node_samples = subtree_sums(shape, tree.n_rows).astype(np.intp)

        def by_node(of_splits: Any, of_leaves: Any) -> Any:
            array = np.full(self.node_count, of_leaves)
            array[shape.inner] = of_splits
            return array

        tests, thresholds = tree.splits["test"], tree.splits["threshold"]
        self.children_left = by_node(shape.inner + 1, LEAF)
        self.children_right = shape.rights
        self.feature = by_node(tests >> FLAG_BITS, UNDEFINED)
        self.threshold = by_node(np.where(tests & IS_CATEGORICAL, np.nan, thresholds), -2.0)
        self.missing_go_to_left = by_node(tests & MISSING_GOES_LEFT > 0, np.uint8(0))
        self.left_categories: dict[int, list[Any]] = {}
        for split in np.flatnonzero(tests & IS_CATEGORICAL):
            values = categories[tests[split] >> FLAG_BITS]
            mask = tree.masks[int(thresholds[split]) :]
            bits = np.unpackbits(mask[: len(values) // 8 + 1], count=len(values), bitorder="little")
            self.left_categories[int(shape.inner[split])] = [values[c] for c in bits.nonzero()[0]]
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False
        self._is_complete = True

    def __setattr__(self, name: str, value: Any) -> None:
        if "_is_complete" in vars(self):
            raise AttributeError(f"tree_ is read-only, so {name} cannot be set.")
        super().__setattr__(name, value)

    def _reader(self, X: Any) -> Any:
        """The model, without its column names unless `X` has some."""
        model = copy.copy(self._model)
        if not hasattr(X, "columns"):
            vars(model).pop("feature_names_in_", None)
        return model

    def apply(self, X: Any) -> Any:
        """The number of each row's leaf."""
        return self._reader(X).apply(X)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix by row and node, with 1 where the row passes through the node."""
        return self._reader(X).decision_path(X)

    def predict(self, X: Any) -> Any:
        """The `value` of each row's leaf, without the axis of outputs if there is one output."""
        values = self.value.take(self.apply(X), axis=0)
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_feature_importances(self, normalize: bool = True) -> Any:
        """How much each feature's splits lower the tree's impurity, or its share of that."""
        if normalize:
            return self._model.feature_importances_
        costs = self.impurity * self.weighted_n_node_samples / self.weighted_n_node_samples[0]
        gains = costs - costs[self.children_left] - costs[self.children_right]
        return np.bincount(
            self.feature[self.feature >= 0], gains[self.feature >= 0], self.n_features
        )

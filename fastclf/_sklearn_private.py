"""Every private name of scikit-learn that fastclf uses, but for those of its scorers.

They are in `metrics/_scorers.py`, so that a plain fit need not import `sklearn.metrics`.
"""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import _check_feature_names_in as checked_input_names

__all__ = [
    "InvalidParameterError",
    "checked_input_names",
    "packed_tree",
    "safe_indexing",
    "set_components",
    "set_inverse_strengths",
    "set_label_binarizer",
    "set_numeric",
    "upgrade_requests",
]

_NODE_FIELDS = {"left_child": "children_left", "right_child": "children_right"}


def packed_tree(tree: Any) -> Any:
    """scikit-learn's compiled `Tree`, from an object with the same arrays and no categories."""
    from sklearn.tree._tree import NODE_DTYPE, Tree
    from sklearn.tree._utils import SPLIT_LEAF, SPLIT_NUMERIC

    nodes = np.zeros(tree.node_count, NODE_DTYPE)
    for name in set(NODE_DTYPE.names) - {"left_cat_bitset", "split_kind"}:
        nodes[name] = getattr(tree, _NODE_FIELDS.get(name, name))
    nodes["split_kind"] = np.where(tree.children_left < 0, SPLIT_LEAF, SPLIT_NUMERIC)
    no_categories = np.full(tree.n_features, -1, np.intp)
    packed = Tree(tree.n_features, np.array(tree.n_classes), tree.n_outputs, no_categories)
    sizes = {"max_depth": tree.max_depth, "node_count": tree.node_count}
    packed.__setstate__(sizes | {"nodes": nodes, "values": np.array(tree.value, order="C")})
    return packed


def set_label_binarizer(model: Any, binarizer: Any) -> None:
    model._label_binarizer = binarizer


def upgrade_requests(owner: Any) -> None:
    """Rebuild metadata requests that scikit-learn 1.9 stored. Any that was set stays explicit."""
    stored = vars(owner).get("_metadata_request")
    if stored is None or "_composite_requests" in vars(stored):
        return
    owner._metadata_request = MetadataRequest(stored.owner)
    for name in vars(stored).keys() - {"owner"}:
        given, method = getattr(stored, name).requests, getattr(owner._metadata_request, name)
        method._requests = dict(given)
        method._explicit_requests = {key for key, alias in given.items() if alias is not None}


def set_inverse_strengths(logistic_cv: Any, chosen: Any, tried: Any) -> None:
    logistic_cv._C_, logistic_cv._Cs_ = chosen, tried


def set_numeric(trees: Any) -> None:
    """For a fitted tree or forest."""
    trees.is_categorical_ = trees._preprocessor = None
    trees._categorical_encoder = trees._categorical_counts = None


def set_components(discriminant: Any, count: int) -> None:
    discriminant._max_components = discriminant._n_features_out = count

"""`estimators_`: a forest's trees as estimators, which are made when first asked for."""

import operator
from typing import Any

import numpy as np

from fastclf.tree._trees import SingleTree
from fastclf_kernels.trees.table import merged

_SHARED = "n_features_in_", "n_outputs_", "n_classes_", "categories_"


class Members:
    """The list that users hold and may change, and what was in it when the forest last looked."""

    def __init__(self, trees: list[Any], is_stored: bool) -> None:
        self.trees = trees
        self._stored = [tree._grove for tree in trees] if is_stored else None

    def store_changes(self, forest: Any) -> None:
        groves = [getattr(tree, "_grove", None) for tree in self.trees]
        stored = self._stored
        if (
            stored
            and len(groves) == len(stored)
            and all(map(operator.is_, groves, stored, strict=True))
        ):
            return
        if not self.trees:
            raise ValueError("estimators_ is empty, but a forest needs at least one tree.")
        for tree in self.trees:
            _check_member(forest, tree)
        self._stored = [tree._grove for tree in self.trees]
        forest._grove = merged(self._stored)
        forest._origins = list(map(_origin, self.trees))


def members_of(forest: Any) -> Members:
    """As in scikit-learn, a member numbers the forest's classes, and has no column names."""
    fitted = {name: value for name, value in vars(forest).items() if name in _SHARED}
    if "n_classes_" in fitted:
        places = [np.arange(count, dtype=float) for count in np.atleast_1d(forest.n_classes_)]
        fitted["classes_"] = places if len(places) > 1 else places[0]
    trees, meaning = [], _meaning(forest)
    for t, origin in enumerate(forest._origins):
        tree = forest._member(random_state=origin[0], **origin[1])
        vars(tree).update(fitted)
        tree._adopt(forest._grove.part(t, t + 1))
        tree._pedigree = origin, meaning
        trees.append(tree)
    return Members(trees, is_stored=True)


def _origin(tree: Any) -> Any:
    if "_pedigree" in vars(tree):
        return tree._pedigree[0]
    parameters = tree.get_params()
    return parameters.pop("random_state"), parameters, None


def _meaning(model: Any) -> tuple[Any, Any]:
    """What a model's columns and classes stand for."""
    if "_pedigree" in vars(model):
        return model._pedigree[1]  # type: ignore[no-any-return]
    return list(getattr(model, "feature_names_in_", ())), model._target_kinds()


def _check_member(forest: Any, tree: Any) -> None:
    if not isinstance(tree, SingleTree) or not tree.__sklearn_is_fitted__():
        raise TypeError(f"estimators_ must hold fitted fastclf trees, not {tree!r}.")
    names, targets = _meaning(forest)
    own_names, own_targets = _meaning(tree)
    facts = {
        "n_features_in_": (forest.n_features_in_, tree.n_features_in_),
        "categories_": (forest.categories_, tree.categories_),
        "feature names": (names or own_names, own_names or names),
        "outputs and classes": (targets, own_targets),
    }
    for fact, (ours, theirs) in facts.items():
        if ours != theirs:
            raise ValueError(f"A tree in estimators_ has {fact} {theirs}, and the forest {ours}.")

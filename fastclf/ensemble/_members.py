"""`estimators_`: a forest's trees as estimators, which are made when first asked for."""

import operator
from typing import Any, NamedTuple

import numpy as np

from fastclf.tree._settings import features_drawn
from fastclf.tree._trees import SingleTree
from fastclf_kernels.trees.layout import Grove
from fastclf_kernels.trees.table import merged

_SHARED = "n_features_in_", "n_outputs_", "n_classes_", "categories_"


class Members(NamedTuple):
    trees: list[Any]  # the list that users hold, and may change
    groves: list[Grove | None]  # what each held when the forest's own were last made to match

    def have_changed(self) -> bool:
        now = [getattr(tree, "_grove", None) for tree in self.trees]
        return len(now) != len(self.groves) or any(map(operator.is_not, now, self.groves))


def members_of(forest: Any) -> Members:
    """As in scikit-learn, a member numbers the forest's classes, and has no column names."""
    fitted = {name: value for name, value in vars(forest).items() if name in _SHARED}
    if "n_classes_" in fitted:
        places = [np.arange(count, dtype=float) for count in np.atleast_1d(forest.n_classes_)]
        fitted["classes_"] = places if len(places) > 1 else places[0]
    trees = []
    for t, (seed, parameters) in enumerate(zip(forest._seeds, forest._recipes, strict=True)):
        tree = forest._member(**parameters, random_state=seed)
        vars(tree).update(fitted, _grove=forest._grove.part(t, t + 1))
        tree.max_features_ = features_drawn(tree.max_features, tree.n_features_in_)
        trees.append(tree)
    return Members(trees, [tree._grove for tree in trees])


def adopt(forest: Any, trees: list[Any]) -> Members:
    """Make the forest's stored trees those of a list."""
    if not trees:
        raise ValueError("estimators_ is empty, but a forest needs at least one tree.")
    for tree in trees:
        if not isinstance(tree, SingleTree) or not tree.__sklearn_is_fitted__():
            raise TypeError(f"estimators_ must hold fitted fastclf trees, not {tree!r}.")
        for name in _SHARED:
            ours, theirs = vars(forest).get(name, ()), vars(tree).get(name, ())
            if not np.array_equal(ours, theirs):
                raise ValueError(
                    f"A tree in estimators_ has {name}={theirs}, and the forest {ours}."
                )
    forest._grove = merged([tree._grove for tree in trees])
    forest._recipes = [tree.get_params() for tree in trees]
    forest._seeds = [recipe.pop("random_state") for recipe in forest._recipes]
    return Members(trees, [tree._grove for tree in trees])

"""How AdaBoost fits each member: as a clone of the user's model, or as a stump on ranked rows."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from fastclf.tree import DecisionTreeClassifier
from fastclf.tree._trees import MAX_SEED
from fastclf_kernels.boosting.ranked import RankedRows
from fastclf_kernels.boosting.samme import Learn
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scanning import all_finite


def clone_learner(
    base: Any, X: Any, classes: Array, labels: Array, generator: np.random.RandomState
) -> Learn:
    names = sorted(getattr(base, "get_params", dict)())
    seeds = [name for name in names if name.split("__")[-1] == "random_state"]
    targets = classes[labels]

    def learn(weights: Array) -> tuple[Any, Array]:
        member = clone(base).set_params(**{name: generator.randint(MAX_SEED) for name in seeds})
        member.fit(X, targets, sample_weight=weights)
        return member, classes.searchsorted(member.predict(X))

    return learn


def can_rank(base: DecisionTreeClassifier, X: Matrix) -> bool:
    """Whether the tree is a plain stump, and no value is missing."""
    plain = vars(DecisionTreeClassifier(max_depth=1, random_state=base.random_state))
    is_stump = all(np.array_equal(getattr(base, name), value) for name, value in plain.items())
    return is_stump and all_finite(X if isinstance(X, np.ndarray) else X.data, allow_nan=False)


def stump_learner(
    X: Matrix, classes: Array, labels: Array, generator: np.random.RandomState
) -> Learn:
    ranked = RankedRows(X, labels, len(classes))
    template = DecisionTreeClassifier(max_depth=1)
    template.__dict__.update(
        n_features_in_=X.shape[1],
        n_outputs_=1,
        categories_={},
        classes_=classes,
        n_classes_=len(classes),
    )

    def learn(weights: Array) -> tuple[Any, Array]:
        tree, predicted = ranked.best_stump(weights)
        member = copy.copy(template)
        member.random_state = generator.randint(MAX_SEED)
        member._adopt(tree)
        return member, predicted

    return learn

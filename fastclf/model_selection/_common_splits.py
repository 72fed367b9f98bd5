"""The splits that all the models of a comparison share."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.utils import check_random_state

from fastclf._boundary.rows import count_rows
from fastclf.model_selection._experiment import Experiment
from fastclf.model_selection._runner import Runner, Split
from fastclf.model_selection._splitting import as_strata, shuffled

_HOLD_OUT_FROM = 500_000  # rows; a fifth of these measure a score to about 0.001
_HELD_OUT = 0.2


def shared_splits(
    model: Any, X: Any, y: Any, cv: Any, groups: Any, random_state: Any
) -> tuple[list[Split], str]:
    """The splits, and the words for them."""
    if isinstance(cv, str) and count_rows(X) >= _HOLD_OUT_FROM:
        return _hold_out(model, X, y, groups, random_state)
    cv = 5 if cv is None or isinstance(cv, str) else cv
    is_count = isinstance(cv, int | np.integer)
    if is_count and groups is not None:
        is_stratified = is_classifier(model) and np.shape(y)[1:] <= (1,)
        cv = (StratifiedGroupKFold if is_stratified else GroupKFold)(cv)
    with config_context(enable_metadata_routing=False):
        splitting = Experiment(Runner("compare_models"), model, X, y, cv, None, groups)
    splits = list(splitting.splits())
    if not is_count:
        source = f" by {type(cv).__name__}" if hasattr(cv, "split") else ", as given"
        return splits, f"{len(splits)} split{'s' * (len(splits) != 1)}{source}"
    kind = "stratified " * isinstance(splitting.cv, StratifiedKFold | StratifiedGroupKFold)
    return splits, f"{len(splits)} {kind}folds{' of whole groups' * (groups is not None)}"


def _hold_out(
    model: Any, X: Any, y: Any, groups: Any, random_state: Any
) -> tuple[list[Split], str]:
    rng, n_rows = check_random_state(random_state), count_rows(X)
    if groups is not None:
        splitter = GroupShuffleSplit(1, test_size=_HELD_OUT, random_state=rng)
        return list(splitter.split(X, y, groups)), "a hold-out of a fifth of the groups"
    strata = as_strata(y) if is_classifier(model) else None
    order = shuffled(np.arange(n_rows), strata, rng)
    test, train = map(np.sort, np.split(order, [round(_HELD_OUT * n_rows)]))
    return [
        (train, test)
    ], f"a {'stratified ' * (strata is not None)}hold-out of {len(test):,} rows"

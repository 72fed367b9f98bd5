"""Trees in scikit-learn's layout, which rounds its input to float32."""

from typing import Any

import numpy as np

from fastclf._conversion.namesakes import copy_fitted, namesake, refusal
from fastclf._sklearn_private import packed_tree, set_numeric

_TOO_FINE = "scikit-learn rounds X to float32, which blurs column {}. Centre or scale it"


def convert_tree(model: Any, theirs: Any) -> None:
    tree = model.tree_
    if model.categories_:
        raise refusal(model, "splits on categories have no converter")
    _check_columns(model, tree.feature)
    if (column := _blurred_column(tree)) is not None:
        raise refusal(model, _TOO_FINE.format(column))
    copy_fitted(model, theirs)
    del theirs.categories_
    set_numeric(theirs)
    theirs.tree_ = packed_tree(tree)
    theirs.tree_.threshold[:] = _for_rounded_input(tree.threshold, model.splitter == "random")


def _for_rounded_input(cuts: Any, is_random: bool) -> Any:
    """Thresholds that keep likely values on their sides, once those are rounded to float32.

    The midpoint of 0.1 and 0.3 is such a value, as it is a short decimal. So is a random threshold
    that parts a node's only value from NaN, as it is that value.
    """
    rounded = cuts.astype(np.float32)
    decimals = rounded.astype(str).astype(np.float64)
    is_decimal = np.isclose(decimals, cuts, rtol=1e-12, atol=0) & (rounded != cuts)
    moved = np.where(decimals <= cuts, rounded, np.nextafter(rounded, np.float32(-np.inf)))
    return np.where(is_decimal, moved, np.maximum(cuts, rounded) if is_random else cuts)


def convert_forest(model: Any, theirs: Any) -> None:
    members = model.estimators_
    copy_fitted(model, theirs)
    del theirs.categories_
    set_numeric(theirs)
    theirs.estimator_ = namesake(model.estimator_)
    theirs.estimators_ = list(map(namesake, members))
    for member, converted in zip(members, theirs.estimators_, strict=True):
        _check_columns(model, member.tree_.feature)
        convert_tree(member, converted)


def _check_columns(model: Any, used: Any) -> None:
    if len(blurred := np.intersect1d(getattr(model, "_fine_columns", []), used)):
        raise refusal(model, _TOO_FINE.format(int(blurred[0])))


@np.errstate(over="ignore")
def _blurred_column(tree: Any) -> int | None:
    """One with a threshold that float32 cannot reach, or cannot tell from another."""
    is_cut = (tree.feature >= 0) & np.isfinite(tree.threshold)
    columns, cuts = np.unique([tree.feature[is_cut], tree.threshold[is_cut]], axis=1)
    rounded = cuts.astype(np.float32)
    is_lost = np.isinf(rounded) | ((cuts != 0) & (abs(rounded) < np.finfo(np.float32).tiny))
    if is_lost.any():
        return int(columns[is_lost.argmax()])
    are_close = np.nextafter(rounded[:-1], np.float32(np.inf)) >= rounded[1:]
    return _empty_interval(tree) if (are_close & (columns[1:] == columns[:-1])).any() else None


def _empty_interval(tree: Any) -> int | None:
    """Close thresholds matter only on one path, where no float32 lies between them."""
    stack: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
    while stack:
        node, ranges = stack.pop()
        column, cut = int(tree.feature[node]), float(tree.threshold[node])
        if column < 0:
            continue
        low, high = ranges.get(column, (-np.inf, np.inf))
        if np.isfinite(cut) and _floor(cut) in (_floor(low), _floor(high)):
            return column
        stack.append((tree.children_left[node], ranges | {column: (low, cut)}))
        stack.append((tree.children_right[node], ranges | {column: (cut, high)}))
    return None


def _floor(value: float) -> float:
    nearest = np.float32(value)
    return float(nearest if float(nearest) <= value else np.nextafter(nearest, np.float32(-np.inf)))

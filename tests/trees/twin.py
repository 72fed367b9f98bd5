"""A slow, obvious judge of every node of a fitted tree."""

import itertools

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import entr, kl_div


def cost(criterion, y, w):
    """Impurity times weight, averaged over the outputs."""
    total = 0.0
    for column in y.T:
        if criterion in ("gini", "entropy"):
            p = np.bincount(column, w) / w.sum()
            total += w.sum() * (1 - p @ p if criterion == "gini" else entr(p).sum() / np.log(2))
        elif criterion == "absolute_error":
            total += (abs(column[:, None] - column) @ w).min()
        else:
            mean = np.average(column, weights=w)
            total += w @ (kl_div(column, mean) if criterion == "poisson" else (column - mean) ** 2)
    return total / y.shape[1]


def candidates(x, is_categorical):
    """Every way in which one feature can send rows left."""
    is_missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if is_categorical:
        sets = (s for n in range(len(values) + 1) for s in itertools.combinations(values, n))
        yield from (np.isin(x, chosen) for chosen in sets)
        return
    for value in values:
        yield x <= value
        if is_missing.any():
            yield (x <= value) | is_missing


def least_cost(model, X, y, w, least_weight):
    best = np.inf
    for j, x in enumerate(X.T):
        for left in candidates(x, j in model.categories_):
            sides = left, ~left
            if any(s.sum() < model.min_samples_leaf or w[s].sum() < least_weight for s in sides):
                continue
            if model.criterion != "poisson" or all((y[s].any(0) == y.any(0)).all() for s in sides):
                best = min(best, sum(cost(model.criterion, y[s], w[s]) for s in sides))
    return best


def goes_left(tree, node, X):
    x = X[:, tree.feature[node]]
    chosen = tree.left_categories.get(node)
    left = x <= tree.threshold[node] if chosen is None else np.isin(x, chosen)
    return np.where(np.isnan(x), tree.missing_go_to_left[node] == 1, left)


def check_tree(model, X, y, w=None, is_best=True):
    """Each node's figures are those of its rows, and its split is as good as any."""
    X, y = np.asarray(X, float), y.reshape(len(y), -1)
    w = np.ones(len(y)) if w is None else w
    tree, least_weight = model.tree_, model.min_weight_fraction_leaf * w.sum()
    leaves, stack = model.apply(X), [(0, 0, np.flatnonzero(w))]
    while stack:
        node, depth, rows = stack.pop()
        own = cost(model.criterion, y[rows], w[rows])
        assert tree.n_node_samples[node] == len(rows) >= min(model.min_samples_leaf, (w > 0).sum())
        assert_allclose(tree.weighted_n_node_samples[node], w[rows].sum())
        assert_allclose(tree.impurity[node] * w[rows].sum(), own, rtol=1e-7, atol=1e-9)
        may_split = own > 1e-12 and depth < (model.max_depth or np.inf)
        best = (
            least_cost(model, X[rows], y[rows], w[rows], least_weight)
            if may_split and is_best
            else np.inf
        )
        if tree.children_left[node] < 0:
            assert best == np.inf
            assert (leaves[rows] == node).all()
            continue
        left = goes_left(tree, node, X[rows])
        sides = rows[left], rows[~left]
        if is_best:
            found = sum(cost(model.criterion, y[s], w[s]) for s in sides)
            assert_allclose(found, best, rtol=1e-9, atol=1e-9)
            x = X[rows, tree.feature[node]]
            if np.isfinite(cut := tree.threshold[node]):
                assert_allclose(cut, x[x <= cut].max() / 2 + x[x > cut].min() / 2, rtol=1e-15)
        children = tree.children_left[node], tree.children_right[node]
        stack += [(child, depth + 1, side) for child, side in zip(children, sides, strict=True)]

"""Splits against a brute-force twin, over every route that the engine takes."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastclf.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastclf_kernels.trees import binning, sapling, workshop
from tests.trees.twin import check_tree

CRITERIA = "gini", "entropy", "squared_error", "poisson", "absolute_error"


def tree(criterion, **params):
    kind = DecisionTreeClassifier if criterion in CRITERIA[:2] else DecisionTreeRegressor
    return kind(criterion=criterion, **{"random_state": 0, **params})


def column(rng, n):
    x = rng.normal(size=n)
    kinds = [
        x,
        np.round(2 * x),
        x * (rng.random(n) < 0.3),
        1.7e9 + 10 * rng.integers(0, 1000, n),
        1e-9 * np.exp(8 * x),
        np.round(x) + 1e-14 * rng.integers(0, 200, n),
        -np.abs(x),
        np.full(n, 3.0),
    ]
    x = kinds[rng.integers(len(kinds))]
    return np.where(rng.random(n) < rng.choice([0, 0, 0.02, 0.4]), np.nan, x)


def problem(seed, criterion, n, n_features=3):
    """Awkward columns, targets that partly follow them, weights and limits."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([column(rng, n) for _ in range(n_features)])
    ranks = X.argsort(axis=0).argsort(axis=0) / n
    n_outputs = rng.choice([1, 1, 2])
    y = np.sin(6 * ranks @ rng.normal(size=(n_features, n_outputs))) * rng.choice([0, 1, 4])
    y += rng.normal(size=y.shape)
    if criterion in CRITERIA[:2]:
        y = y.argsort(axis=0).argsort(axis=0) * rng.choice([2, 2, 3, 9]) // n
    elif criterion == "poisson":
        y = rng.poisson(np.exp(y / 2)).astype(float)
    elif rng.random() < 0.3:
        y = y.round()
    w = [None, rng.integers(0, 4, n) * 1.0, rng.exponential(size=n)][rng.integers(3)]
    limits = {
        "min_samples_leaf": int(rng.choice([1, 1, 7])),
        "min_weight_fraction_leaf": rng.choice([0, 0, 0.0301]),
    }
    return X, y if n_outputs > 1 else y[:, 0], w, limits


def assert_same_tree(one, other):
    for name in "children_right", "feature", "threshold", "missing_go_to_left":
        assert_array_equal(getattr(one.tree_, name), getattr(other.tree_, name))
    assert_allclose(one.tree_.value, other.tree_.value, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_split_of_binned_data_is_the_best(criterion, seed):
    X, y, w, limits = problem(seed, criterion, 210 if criterion == "absolute_error" else 600)
    check_tree(tree(criterion, max_depth=6, **limits).fit(X, y, w), X, y, w)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_every_split_of_a_full_tree_on_few_rows_is_the_best(criterion, seed):
    X, y, w, limits = problem(seed, criterion, 60)
    check_tree(tree(criterion, **limits).fit(X, y, w), X, y, w)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("criterion", CRITERIA[:4])
def test_bins_and_threads_do_not_change_the_tree(criterion, seed, monkeypatch):
    """A tree that only sorts is the twin of one on more rows than brute force can take."""
    X, y, w, limits = problem(seed, criterion, 8000, n_features=6)
    w = None if w is None else np.ceil(w)
    model = tree(criterion, max_features=[None, 2][seed % 2], **limits)
    monkeypatch.setattr(binning, "_SAMPLE_ROWS", 2000 + 7000 * (seed % 3 == 0))
    monkeypatch.setattr(sapling, "_SHARED_NS", 2e4)
    found = tree(**model.get_params()).fit(X, y, w)
    monkeypatch.setattr(sapling, "_SHARED_NS", 1e9)
    monkeypatch.setattr(workshop, "_is_swept", lambda *_: True)
    assert_same_tree(found, model.fit(X, y, w))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("criterion", "splitter"),
    [("gini", "best"), ("squared_error", "best"), ("gini", "random"), ("absolute_error", "best")],
)
def test_sparse_data_gives_the_same_tree(criterion, splitter, seed):
    X, y, w, limits = problem(seed, criterion, 500, n_features=9)
    X[np.random.default_rng(seed).random(X.shape) < 0.6] = 0
    params = {"splitter": splitter, "max_features": [None, 2][seed % 2], **limits}
    dense, sparse = (tree(criterion, **params).fit(data, y, w) for data in (X, sp.csc_array(X)))
    assert_same_tree(dense, sparse)
    assert_array_equal(sparse.apply(sp.csr_array(X)), dense.apply(X))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("criterion", ["gini", "poisson"])
def test_every_categorical_split_is_the_best_set(criterion, seed):
    X, y, w, limits = problem(seed, criterion, 150)
    rng = np.random.default_rng(seed)
    X[:, :2] = np.where(np.isnan(X[:, :2]), np.nan, rng.integers(0, 6, (150, 2)) * 10)
    model = tree(criterion, categorical_features=[0, 1], max_depth=5, **limits)
    check_tree(model.fit(X, y, w), X, y, w)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("criterion", "splitter"),
    [("gini", "random"), ("absolute_error", "random"), ("absolute_error", "best")],
)
def test_ranked_categories_give_a_sound_tree_that_fits_every_row(criterion, splitter, seed):
    X, y, w, _ = problem(seed, criterion, 100)
    X[:, 0], X[:, 1] = np.arange(100) % 20, np.arange(100) // 20
    X[X[:, 0] == 7, 0] = np.nan
    model = tree(criterion, splitter=splitter, categorical_features=[0, 1]).fit(X, y, w)
    check_tree(model, X, y, w, is_best=False)
    kept = slice(None) if w is None else w > 0
    assert_array_equal(model.predict(X)[kept], y[kept])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_random_trees_are_sound(criterion, seed):
    X, y, w, limits = problem(seed, criterion, 300)
    check_tree(tree(criterion, splitter="random", **limits).fit(X, y, w), X, y, w, is_best=False)


def test_random_thresholds_are_uniform_in_the_range():
    X, y = np.array([[2.0], [2.1], [6.0]]), [0, 1, 1]
    cuts = [
        tree("gini", splitter="random", random_state=s).fit(X, y).tree_.threshold[0]
        for s in range(400)
    ]
    assert_allclose(np.quantile(cuts, [0, 0.25, 0.5, 0.75, 1]), [2, 3, 4, 5, 6], atol=0.3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_whole_weights_equal_repeated_rows(criterion, seed):
    X, y, _, _ = problem(seed, criterion, 400)
    w = np.random.default_rng(seed).integers(0, 4, 400)
    assert_same_tree(
        tree(criterion).fit(X, y, w), tree(criterion).fit(X.repeat(w, 0), y.repeat(w, 0))
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_nodes_with_many_and_few_classes_in_turn(criterion, rng, monkeypatch):
    y = rng.integers(0, 30, 20_000)
    X = (y[:, None] // [15, 5, 1] + rng.normal(size=(len(y), 3)) * [0.1, 0.2, 0.7]).round(2)
    found = tree(criterion).fit(X, y)
    monkeypatch.setattr(workshop, "_is_swept", lambda *_: True)
    assert_same_tree(found, tree(criterion).fit(X, y))


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_random_trees_are_the_same_from_masks_and_from_lists(kind, rng):
    """Dense rows of two classes or one number are summed by masks, and sparse ones by lists."""
    X, weights = rng.normal(size=(300, 5)), rng.integers(1, 4, 300)
    y = X[:, 0] + rng.normal(size=300) > 0
    X[rng.random(X.shape) < 0.1] = np.nan
    model = kind(splitter="random", min_samples_leaf=3, random_state=0)
    masked, listed = (model.fit(rows, y, weights).tree_ for rows in (X, sp.csr_array(X)))
    assert masked.node_count > 20
    assert masked.feature.tolist() == listed.feature.tolist()
    assert masked.threshold.tolist() == listed.threshold.tolist()

"""Single trees as users meet them: limits, pruning, constraints, categories and extremes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, make_friedman1

from fastclf.model_selection import GridSearchCV, cross_val_score
from fastclf.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text
from fastclf_kernels.trees import sapling

X, y = make_friedman1(500, noise=1.0, random_state=0)
X = X.astype(np.float32).astype(float)  # which scikit-learn sees too
W = np.random.default_rng(0).exponential(size=len(y))


def both(**params):
    kinds = DecisionTreeRegressor, sklearn.tree.DecisionTreeRegressor
    return [kind(**{"min_samples_leaf": 8, **params}) for kind in kinds]  # small leaves would tie


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.03},
        {"min_samples_split": 60},
        {"min_weight_fraction_leaf": 0.02},
        {"max_leaf_nodes": 23},
        {"max_leaf_nodes": 23, "max_depth": 4},
        {"min_impurity_decrease": 0.1},
        {"ccp_alpha": 0.1},
        {"criterion": "poisson", "min_impurity_decrease": 0.004},
        {"criterion": "poisson", "ccp_alpha": 0.004},
        {"criterion": "absolute_error", "max_depth": 2},
        {"monotonic_cst": [1, 0, -1, 1, 0, 0, 0, 0, 0, -1], "max_depth": 4},
    ],
    ids=str,
)
def test_without_ties_the_tree_is_scikit_learns(params):
    ours, theirs = (model.fit(X, y, W) for model in both(**params))
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert_allclose(*(m.tree_.compute_feature_importances(False) for m in (ours, theirs)))
    if "max_leaf_nodes" not in params:  # for which scikit-learn numbers nodes in another order
        for name in [
            "children_left",
            "children_right",
            "feature",
            "threshold",
            "value",
            "impurity",
        ]:
            assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-10)
        assert_array_equal(ours.apply(X), theirs.apply(X))
        assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0


@pytest.mark.parametrize("criterion", ["gini", "log_loss"])
def test_a_classifier_with_class_weights_is_scikit_learns(criterion):
    labels = np.column_stack([y > 14, y // 8])
    params = {
        "criterion": criterion,
        "min_impurity_decrease": 0.012,
        "class_weight": [{0: 1, 1: 2}, {0: 3, 1: 1, 2: 1, 3: 1}],
    }
    kinds = DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier
    ours, theirs = (kind(**params).fit(X, labels, W) for kind in kinds)
    assert_allclose(ours.tree_.impurity, theirs.tree_.impurity, atol=1e-12)
    assert_allclose(np.hstack(ours.predict_proba(X)), np.hstack(theirs.predict_proba(X)))
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_the_pruning_path_is_scikit_learns_and_each_alpha_prunes_its_branch():
    model, theirs = both(min_samples_leaf=15)
    path, expected = (m.cost_complexity_pruning_path(X, y, W) for m in (model, theirs))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    assert not hasattr(model, "n_features_in_")
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        errors = y - model.set_params(ccp_alpha=alpha).fit(X, y, W).predict(X)
        assert np.average(errors**2, weights=W) == pytest.approx(impurity)


@pytest.mark.parametrize("params", [{}, {"max_leaf_nodes": 50}, {"max_features": 3}], ids=str)
def test_threads_share_one_tree_and_do_not_change_it(params, monkeypatch):
    whole = DecisionTreeRegressor(random_state=0, n_jobs=1, **params).fit(X, y)
    monkeypatch.setattr(sapling, "_SHARED_NS", 100)
    monkeypatch.setattr(sapling, "_CALL_NS", 3000)
    shared = DecisionTreeRegressor(random_state=0, n_jobs=4, **params).fit(X, y)
    assert_array_equal(shared.tree_.threshold, whole.tree_.threshold)
    assert_array_equal(shared.tree_.value, whole.tree_.value)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_constrained_predictions_only_move_the_way_they_may(kind, splitter):
    model = kind(monotonic_cst=[1, -1] + [0] * 8, splitter=splitter, random_state=0).fit(X, y > 14)
    predict = getattr(model, "predict_proba", model.predict)
    for j, sign in (0, 1), (1, -1):
        change = (predict(X + 0.2 * np.eye(10)[j]) - predict(X)).reshape(len(X), -1)[:, -1]
        assert (sign * change >= 0).all()
    assert model.get_n_leaves() > 10


@pytest.mark.parametrize("unit", [1e-300, 1e-9, 1e300])
@pytest.mark.parametrize("scaled", ["X", "y", "weights"])
def test_units_do_not_matter(scaled, unit):
    data = {"X": X, "y": y, "weights": W / 1e5}
    plain = DecisionTreeRegressor(min_samples_leaf=9, random_state=0).fit(*data.values())
    data[scaled] = data[scaled] * unit
    model = clone(plain).fit(*data.values())
    assert_array_equal(model.apply(data["X"]), plain.apply(X))
    assert_allclose(model.predict(data["X"]) / (unit if scaled == "y" else 1), plain.predict(X))
    assert_allclose(model.feature_importances_, plain.feature_importances_)


@pytest.mark.parametrize("n_rows", [2, 300])
@pytest.mark.parametrize("low", [1.0, -5e-324, 0.0, -1.7e308, np.nextafter(1, 2)])
def test_neighbouring_floats_are_parted_and_the_threshold_goes_left(low, n_rows):
    column = np.resize([low, np.nextafter(low, np.inf)], n_rows)[:, None]
    model = DecisionTreeClassifier().fit(column, np.arange(n_rows) % 2)
    cut = model.tree_.threshold[0]
    assert model.predict([[low], [cut], [np.nextafter(cut, np.inf)]]).tolist() == [0, 0, 1]


def test_float32_data_gives_the_tree_of_its_values(rng):
    data = rng.normal(size=(40_000, 2)).astype(np.float32)
    model = DecisionTreeClassifier(max_depth=9, random_state=0)
    labels = data[:, 0] ** 2 > data[:, 1]
    narrow, wide = (clone(model).fit(d, labels) for d in (data, data.astype(float)))
    assert_array_equal(narrow.tree_.threshold, wide.tree_.threshold)
    assert_array_equal(narrow.apply(data), wide.apply(data.astype(float)))


def test_unseen_missing_values_go_with_most_weight():
    model = DecisionTreeClassifier()
    for weights, expected in ([1, 1, 1], "b"), ([3, 1, 1], "a"):
        assert model.fit([[0], [1], [2]], list("abb"), weights).predict([[np.nan]]) == [expected]


def test_a_node_draws_until_a_feature_varies():
    data = np.zeros((300, 50))
    data[:, 17] = np.arange(300)
    for form in np.asarray, sp.csr_array:
        model = DecisionTreeClassifier(max_features=1).fit(form(data), data[:, 17] // 100)
        assert model.get_n_leaves() == 3


def test_ties_favour_no_feature():
    copies = np.tile(np.arange(4.0)[:, None], 3)
    models = (
        DecisionTreeClassifier(random_state=seed).fit(copies, [0, 0, 1, 1]) for seed in range(300)
    )
    assert np.bincount([model.tree_.feature[0] for model in models]).min() > 70


def test_a_very_deep_tree_fits_predicts_and_pickles():
    column, labels = np.arange(5001.0)[:, None], np.arange(5001) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(column, labels)))
    assert model.get_depth() == 5000
    assert_array_equal(model.predict(column), labels)
    assert export_text(model, max_depth=None, spacing=1).count("class") == 5001


def test_the_nodes_cannot_be_edited_and_follow_a_new_fit():
    model = DecisionTreeRegressor(max_depth=1).fit(X, y)
    old = model.tree_
    with pytest.raises(ValueError, match="read-only"):
        old.value[1] = 0
    assert model.set_params(max_depth=2).fit(X, y).tree_.node_count == 7
    assert set(old.apply(X)) == {1, 2}


def test_sparse_rows_may_be_unsorted_and_repeat():
    model = DecisionTreeRegressor(max_depth=4, random_state=0)
    columns = np.tile(np.arange(10)[::-1], 2 * len(X))
    halves = sp.csr_array((np.tile(X[:, ::-1] / 2, 2).ravel(), columns, 20 * np.arange(len(X) + 1)))
    assert_array_equal(clone(model).fit(halves, y).predict(halves), model.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({}, (X + np.inf, y), "infinity"),
        ({"criterion": "poisson"}, (X, y - 20), "never be negative"),
        ({"monotonic_cst": [1]}, (X, y), "each of 10 features"),
        ({"monotonic_cst": [1] * 10}, (X, np.c_[y, y]), "one output"),
        ({"monotonic_cst": [1] * 10, "categorical_features": [0]}, (X.round(), y), "categorical"),
        ({"categorical_features": [0]}, (X, y), "500 categories"),
        ({"categorical_features": [10]}, (X, y), "below 10"),
        ({"categorical_features": [True]}, (X, y), "1 flags for 10"),
        ({"categorical_features": ["age"]}, (X, y), "not columns"),
        ({"min_samples_leaf": 1.0}, (X, y), "min_samples_leaf"),
    ],
)
def test_bad_input_is_named(params, data, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**params).fit(*data)


COLOURS = np.resize(["red", "green", None, "blue", "grey", "red", "grey"], 280).tolist()
SIZES = np.arange(280) % 10
IS_LIKED = np.isin(np.array(COLOURS, str), ["green", "grey", "None"]) & (SIZES > 0)
TABLES = {
    "str": lambda c, s: pd.DataFrame({"colour": pd.Series(c, dtype="str"), "size": s}),
    "object": lambda c, s: pd.DataFrame({"colour": pd.Series(c, dtype=object), "size": s}),
    "category": lambda c, s: pd.DataFrame({"colour": pd.Categorical(c), "size": s}),
    "polars": lambda c, s: pl.DataFrame({"colour": c, "size": s}),
    "polars categorical": lambda c, s: pl.DataFrame(
        {"colour": pl.Series(c, dtype=pl.Categorical), "size": s}
    ),
}


@pytest.mark.parametrize("queried", TABLES)
@pytest.mark.parametrize("fitted", TABLES)
def test_frames_are_taken_as_they_are(fitted, queried):
    model = DecisionTreeClassifier().fit(TABLES[fitted](COLOURS, SIZES), IS_LIKED)
    assert model.categories_ == {0: ["blue", "green", "grey", "red"]}
    assert model.tree_.left_categories == {0: ["blue", "red"]}
    assert model.is_categorical_.tolist() == [True, False]
    queries = TABLES[queried](["grey", "mauve", "red", None], [5, 5, 5, 0])
    assert model.predict(queries).tolist() == [True, True, False, False]


@pytest.mark.parametrize("choice", [[0], [True, False], np.array([0])])
def test_lists_can_have_categories(choice):
    rows = list(zip(COLOURS, SIZES.tolist(), strict=True))
    model = DecisionTreeClassifier(categorical_features=choice).fit(rows, IS_LIKED)
    assert model.get_n_leaves() == 3
    assert_array_equal(model.predict(rows), IS_LIKED)


def test_the_most_categories_and_many_classes(rng):
    codes = np.resize([*range(255), np.nan], 2560)
    labels = np.resize(rng.integers(0, 3, 256), 2560)
    model = DecisionTreeClassifier(categorical_features=[0]).fit(codes[:, None], labels)
    assert model.get_n_leaves() == 3
    assert_array_equal(model.predict(codes[:, None]), labels)


def test_categories_survive_cross_validation():
    frame = TABLES["category"](COLOURS, SIZES)
    assert cross_val_score(DecisionTreeClassifier(max_depth=2), frame, IS_LIKED).min() == 1
    search = GridSearchCV(DecisionTreeClassifier(), {"categorical_features": [["colour"]]})
    assert search.fit(frame, IS_LIKED).best_score_ == 1


def test_columns_of_categories_must_keep_their_names():
    frame = TABLES["str"](COLOURS, SIZES)
    model = DecisionTreeClassifier().fit(frame, IS_LIKED)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["size", "colour"]])


def test_outputs_keep_their_own_labels():
    iris = load_iris()
    labels = pd.DataFrame({"name": iris.target_names[iris.target], "is_wide": iris.data[:, 1] > 3})
    model = DecisionTreeClassifier().fit(iris.data, labels)
    assert model.predict(iris.data).tolist() == labels.to_numpy().tolist()
    assert [part.shape[1] for part in model.predict_log_proba(iris.data)] == [3, 2]


@pytest.mark.parametrize("n_rows", [10, 1000])
@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_rows_of_next_to_no_weight_do_not_decide_a_split(criterion, n_rows, rng):
    column = np.arange(n_rows, dtype=float)[:, None]
    target = (column[:, 0] >= n_rows / 2) + rng.random(n_rows) / 10
    weights = np.where(column[:, 0] < 0.8 * n_rows, 1, 1e-20)
    model = DecisionTreeRegressor(criterion=criterion, max_depth=1).fit(column, target, weights)
    assert model.tree_.threshold[0] == (n_rows - 1) / 2


def test_poisson_keeps_its_digits():
    model = DecisionTreeRegressor(criterion="poisson")
    assert model.fit(X[:2], [1, 1e13]).predict(X[:2]).tolist() == [1, 1e13]
    assert model.fit(X, 1e8 + (X[:, 1] > 0.5)).feature_importances_[1] == 1
    impurities = model.fit(X[:4], [1, 0, 0, 0], [1e-20, 1, 1, 1]).tree_.impurity
    assert_allclose(impurities, 1e-20 / 3 * np.log(3e20))


def test_half_the_weight_is_half_despite_rounding():
    model = DecisionTreeClassifier(min_weight_fraction_leaf=0.5)
    assert (
        model.fit(X[:100], X[:100, 0] > np.median(X[:100, 0]), np.full(100, 0.1)).get_depth() == 1
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_that_changes_its_kind_is_refused(frame):
    model = DecisionTreeClassifier().fit(frame({"doors": ["2", "4", "5more"]}), [0, 1, 2])
    with pytest.raises(ValueError, match="'doors' of X holds numbers"):
        model.predict(frame({"doors": [2, 4]}))
    assert len(model.predict(frame({"doors": [None]}))) == 1


def test_fractional_categories_match_in_float32():
    column = np.array([[0.1], [0.2], [0.3]])
    model = DecisionTreeClassifier(categorical_features=[0]).fit(column, [0, 1, 2])
    assert model.predict(column.astype(np.float32)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_measurements_held_as_text_are_numbers(frame):
    model = DecisionTreeClassifier().fit(
        frame({"a": ["0.5", "1.5", "2.5"], "b": ["7"] * 3}), [0, 0, 1]
    )
    assert model.categories_ == {1: ["7"]}
    assert model.predict(frame({"a": ["2.1"], "b": ["7"]})) == [1]


def test_text_among_numbers_is_refused():
    with pytest.raises(ValueError, match=r"'a' of X mixes text, such as '\?'"):
        DecisionTreeClassifier().fit(pd.DataFrame({"a": [0.5, "?", 2.5]}), [0, 0, 1])


def test_an_arrow_table_of_numbers_fits():
    table = pa.table({"a": [1.0, 2.0]})
    assert DecisionTreeClassifier().fit(table, [5, 6]).predict(table).tolist() == [5, 6]

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_classification

import fastclf.ensemble
from fastclf.ensemble import RandomForestClassifier, RandomForestRegressor
from fastclf.metrics import f1_score, r2_score
from fastclf.tree import DecisionTreeClassifier

X, y = load_breast_cancer(return_X_y=True)
NAMES = np.array(["malignant", "benign"])[y]


def forest(n_trees=12, **params):
    return RandomForestClassifier(n_trees, **{"random_state": 0, **params})


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("RandomForestClassifier", load_digits),
        ("ExtraTreesClassifier", load_digits),
        ("RandomForestRegressor", load_diabetes),
        ("ExtraTreesRegressor", load_diabetes),
    ],
)
def test_over_many_seeds_scores_and_sizes_match_scikit_learns(name, load):
    data, target = load(return_X_y=True)
    figures = []
    for library in fastclf.ensemble, sklearn.ensemble:
        models = [
            getattr(library, name)(10, random_state=s).fit(data[::2], target[::2])
            for s in range(30)
        ]
        figures.append([(m.score(data[1::2], target[1::2]), m[0].tree_.node_count) for m in models])
    error = np.sqrt(np.var(figures, axis=1).sum(axis=0) / 30)
    assert (abs(np.subtract(*np.mean(figures, axis=1))) <= 4 * error).all()


def test_a_forest_is_the_mean_of_its_trees():
    model = forest(min_samples_leaf=4).fit(X, NAMES)
    assert_allclose(model.predict_proba(X), np.mean([t.predict_proba(X) for t in model], axis=0))
    assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
    assert_array_equal(model.apply(X).T, [tree.apply(X) for tree in model])
    assert_allclose(model.feature_importances_, np.mean([t.feature_importances_ for t in model], 0))
    paths, starts = model.decision_path(X)
    assert (paths[:, starts[3] : starts[4]] != model[3].decision_path(X)).nnz == 0
    assert_array_equal(model.predict_proba(X[7:8]), model.predict_proba(X)[7:8])


@pytest.mark.parametrize("weights", [None, np.arange(len(y)) % 3])
@pytest.mark.parametrize("max_samples", [None, 100, 0.5])
def test_trees_get_the_rows_that_scikit_learn_draws(max_samples, weights):
    model = forest(3, max_samples=max_samples).fit(X, y, weights)
    theirs = sklearn.ensemble.RandomForestClassifier(3, max_samples=max_samples, random_state=0)
    assert_array_equal(model.estimators_samples_, theirs.fit(X, y, weights).estimators_samples_)
    for tree, rows in zip(model, model.estimators_samples_, strict=True):
        alone = clone(tree).fit(X, y, np.bincount(rows, minlength=len(y)))
        assert_array_equal(tree.tree_.threshold, alone.tree_.threshold)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_each_sample_can_be_balanced(bootstrap):
    for tree in forest(class_weight="balanced_subsample", bootstrap=bootstrap).fit(X, y):
        assert_allclose(tree.tree_.value[0, 0], [0.5, 0.5])


def test_out_of_bag_predictions_leave_out_the_trees_that_drew_the_row():
    with pytest.warns(UserWarning, match="no OOB"):
        model = RandomForestRegressor(4, oob_score=True, random_state=0).fit(X[:, 1:], X[:, 0])
    is_out = np.array([~np.isin(np.arange(len(y)), rows) for rows in model.estimators_samples_])
    predictions, kept = np.array([tree.predict(X[:, 1:]) for tree in model]), is_out.any(axis=0)
    expected = np.average(predictions[:, kept], axis=0, weights=is_out[:, kept])
    assert_allclose(model.oob_prediction_[kept], expected)
    assert np.isnan(model.oob_prediction_[~kept]).all()
    assert model.oob_score_ == pytest.approx(r2_score(X[kept, 0], expected))


def test_out_of_bag_scores_of_labels():
    def metric(true, predicted):
        return f1_score(true, predicted, pos_label=1)

    model = forest(40, oob_score=metric).fit(X, NAMES)
    chosen = model.oob_decision_function_.argmax(axis=1)
    assert model.oob_score_ == f1_score(1 - y, chosen)
    assert model.set_params(oob_score=True).fit(X, NAMES).oob_score_ == np.mean(chosen == 1 - y)
    assert not hasattr(model.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_a_warm_start_gives_the_forest_of_one_fit():
    model = forest(5, warm_start=True).fit(X, y).set_params(n_estimators=12).fit(X, y)
    assert_array_equal(model.predict_proba(X), forest().fit(X, y).predict_proba(X))
    with pytest.warns(UserWarning, match="no trees"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="keeps all 12"):
        model.set_params(n_estimators=3).fit(X, y)
    with pytest.raises(ValueError, match="same outputs and classes"):
        model.set_params(n_estimators=20).fit(X, y + 1)
    assert len(model) == 12
    assert model.classes_.tolist() == [0, 1]


def test_a_warm_start_can_change_the_kind_of_tree():
    model = forest(2, warm_start=True, max_depth=2).fit(X, y)
    first = model[0].tree_
    model.set_params(n_estimators=4, criterion="entropy", max_depth=3).fit(X, y)
    assert [(tree.criterion, tree.get_depth()) for tree in model][1:3] == [
        ("gini", 2),
        ("entropy", 3),
    ]
    assert_allclose(model[0].tree_.impurity, first.impurity)
    assert_allclose(model[0].tree_.value, first.value)


def test_predictions_and_pickles_follow_the_list_of_trees():
    model, other = forest().fit(X, y), forest(random_state=1, max_depth=1).fit(X, y)
    model.estimators_ = model.estimators_[:2]
    model.estimators_ += other.estimators_[:3]
    del model.estimators_[0]
    expected = np.mean([tree.predict_proba(X) for tree in model], axis=0)
    for twin in copy.deepcopy(model), model:
        assert len(twin.estimators_) == 4
        assert_allclose(twin.predict_proba(X), expected)
    model.estimators_.append(DecisionTreeClassifier().fit(X[:, :3], y))
    with pytest.raises(ValueError, match="n_features_in_"):
        model.predict(X)


@pytest.mark.parametrize(
    "params", [{}, {"min_samples_leaf": 10}, {"class_weight": "balanced_subsample"}], ids=str
)
@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_pickle_takes_at_most_20_bytes_a_node(kind, params):
    data, labels = make_classification(20_000, flip_y=0.2, random_state=0)
    is_regression = kind is RandomForestRegressor
    model = kind(
        4, **{name: value for name, value in params.items() if name in kind().get_params()}
    )
    model.fit(data[:, 1:], data[:, 0] if is_regression else labels)
    assert len(pickle.dumps(model)) <= 20 * sum(tree.tree_.node_count for tree in model)


def test_a_mapped_forest_predicts_from_the_file(tmp_path):
    model = forest().fit(X, y)
    joblib.dump(model, tmp_path / "forest")
    mapped = joblib.load(tmp_path / "forest", mmap_mode="r")
    assert_array_equal(mapped.predict_proba(X), model.predict_proba(X))
    assert isinstance(mapped._grove.splits.base, np.memmap)


def test_threads_change_no_bit():
    one, many = (
        RandomForestRegressor(20, random_state=0, n_jobs=n).fit(X[:, 1:], X[:, 0]) for n in (1, 4)
    )
    queries = np.tile(X[:, 1:], (20, 1))
    assert_array_equal(one.predict(queries), many.predict(queries))


def test_progress_is_shown(capsys):
    forest(verbose=1).fit(X, y)
    assert "12/12" in capsys.readouterr().err


@pytest.mark.parametrize(
    "model", ["tree.DecisionTreeClassifier()", "ensemble.RandomForestClassifier(4)"]
)
def test_ctrl_c_stops_a_fit_that_would_take_hours(model, run_python):
    code = f"""
        import os, signal, threading
        import numpy as np
        import fastclf

        X, y = np.arange(1e6)[:, None], np.arange(10**6) % 2  # each split parts one row
        model = fastclf.{model}.fit(X[:300], y[:300])
        model.set_params(**{{"bootstrap": False}} if hasattr(model, "bootstrap") else {{}})
        before = model.predict(X[:300])
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            print((model.predict(X[:300]) == before).all())
    """
    assert run_python(code) == "True"


def test_each_tree_keeps_its_own_sample_through_a_warm_start(rng):
    noise = rng.permutation(y)
    model = forest(30, warm_start=True, bootstrap=False).fit(X, noise)
    model.set_params(n_estimators=60, bootstrap=True, max_samples=100, oob_score=True).fit(X, noise)
    assert model.oob_score_ < 0.7
    assert [len(rows) for rows in model.estimators_samples_[29:31]] == [len(y), 100]
    with pytest.raises(ValueError, match="rows that the earlier trees"):
        model.set_params(n_estimators=61).fit(X[1:], noise[1:])


def test_a_warm_start_refuses_new_categories():
    model = forest(2, warm_start=True).fit(pd.DataFrame({"a": list("abc")}), [0, 1, 1])
    model.set_params(n_estimators=3).fit(pd.DataFrame({"a": list("ab")}), [0, 1])
    with pytest.raises(ValueError, match="new categories"):
        model.set_params(n_estimators=4).fit(pd.DataFrame({"a": list("ad")}), [0, 1])


def test_trees_of_other_classes_or_columns_are_refused():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    model = forest(2).fit(frame, y)
    for stranger in (
        forest(1).fit(frame, y + 1)[0],
        DecisionTreeClassifier().fit(frame[["b", "a"]], y),
    ):
        model.estimators_ = [stranger]
        with pytest.raises(ValueError, match="A tree in estimators_ has"):
            model.predict(frame)


@pytest.mark.parametrize("max_depth", [3, None])
def test_many_rows_at_once_get_what_each_would_alone(max_depth, rng):
    rows = np.column_stack([X[:, :3], rng.integers(0, 12, len(X))])
    rows[rng.random(rows.shape) < 0.1] = np.nan
    model = forest(max_depth=max_depth, categorical_features=[3]).fit(rows, y)
    few = np.vstack([model.predict_proba(part) for part in np.array_split(rows, 50)])
    assert_array_equal(model.predict_proba(np.tile(rows, (9, 1))), np.tile(few, (9, 1)))


def test_trees_without_a_split_among_others():
    model = forest(40).fit([[0], [1]], [0, 1])
    assert {tree.get_depth() for tree in model} == {0, 1}
    assert model.feature_importances_.tolist() == [1]
    rows = np.resize([[0], [1]], (1000, 1))
    assert_allclose(
        model.predict_proba(rows),
        np.mean([t.predict_proba(rows[:2]) for t in model], 0)[rows[:, 0]],
    )

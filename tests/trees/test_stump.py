import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from fastclf.tree import DecisionStumpClassifier
from fastclf_kernels.stumps import split
from tests import twins
from tests.samples import KINDS, awkward_matrix, blobs

CRITERIA = ["accuracy", "gini", "entropy"]
IRIS, SPECIES = load_iris(return_X_y=True)
LATER_ROWS, IS_VIRGINICA = IRIS[50:], SPECIES[50:] == 2


def rule_of(model):
    return model.feature_, model.threshold_, model.missing_go_to_left_


def test_setosa_has_short_petals():
    assert rule_of(DecisionStumpClassifier().fit(IRIS, SPECIES == 0))[:2] == (2, 1.9)


def test_virginica_has_wide_petals():
    model = DecisionStumpClassifier().fit(LATER_ROWS, IS_VIRGINICA)
    assert (model.feature_, model.threshold_) == (3, 1.6)
    assert model.score(LATER_ROWS, IS_VIRGINICA) == 0.94


def test_held_out_irises_score_lower():
    model = DecisionStumpClassifier().fit(LATER_ROWS[1::2], IS_VIRGINICA[1::2])
    assert model.score(LATER_ROWS[1::2], IS_VIRGINICA[1::2]) == 0.96
    assert model.score(LATER_ROWS[::2], IS_VIRGINICA[::2]) == 0.90
    assert cross_val_score(model, LATER_ROWS, IS_VIRGINICA, cv=LeaveOneOut()).mean() == 0.87


def problem(kind, n_rows, n_features, rng):
    X = awkward_matrix(kind, n_rows, n_features, rng)
    n_classes = rng.integers(2, 5)
    signal = X[:, rng.integers(n_features)].argsort().argsort() * n_classes // n_rows
    y = np.where(
        rng.random(n_rows) < rng.choice([0, 0.2, 0.9]), signal, rng.poisson(0.6, n_rows) % n_classes
    )
    if rng.random() < 0.5:
        X[rng.random(X.shape) < rng.random(n_features) ** 3] = np.nan
    weights = [np.ones(n_rows), rng.integers(0, 4, n_rows), rng.lognormal(size=n_rows)][
        rng.integers(3)
    ]
    weights[0] = 1
    return X, y, weights.astype(float)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_rule_is_the_first_best_of_all_rules(criterion, kind, rng, monkeypatch):
    monkeypatch.setattr(split, "_SMALL_JOB_NS", 0)  # so that the screen meets small data too
    for shape in (1, 1), (2, 3), (5, 1), (17, 4), (20, 9), (200, 1), (250, 5), (400, 2):
        X, y, weights = problem(kind, *shape, rng)
        feature, threshold, missing_left = twins.best_rule(X, y, weights, criterion)
        for form in X, sp.csr_array(X):
            model = DecisionStumpClassifier(criterion=criterion).fit(form, y, weights)
            assert rule_of(model)[:2] == (feature, threshold), shape
            assert missing_left in (None, model.missing_go_to_left_)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_screen_never_changes_the_rule(criterion, kind, rng, monkeypatch):
    for shape in (30_000, 1), (9000, 7), (3000, 70):
        X, y, weights = problem(kind, *shape, rng)
        screened = DecisionStumpClassifier(criterion=criterion, n_jobs=3).fit(X, y, weights)
        with monkeypatch.context() as patch:
            patch.setattr(split, "_SMALL_JOB_NS", np.inf)
            scanned = DecisionStumpClassifier(criterion=criterion).fit(X, y, weights)
        assert rule_of(screened) == rule_of(scanned)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_probabilities_equal_those_of_a_tree_of_depth_one(criterion, rng):
    X, y = blobs(20_000, 6, 4)
    X = X.astype(np.float32)
    X[rng.random(X.shape) < 0.1] = np.nan
    ours = DecisionStumpClassifier(criterion=criterion, class_weight={0: 3}).fit(X, y)
    theirs = DecisionTreeClassifier(max_depth=1, criterion=criterion, class_weight={0: 3}).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("values", [1.7e9 + np.arange(4), [1e-320, 2e-320, 3e-320, 1.7e308]])
def test_values_that_float32_would_merge_are_split(values):
    X = np.reshape(values, (4, 1))
    assert DecisionStumpClassifier().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("value", [0.1, 1.9])  # float32 rounds one up, and the other down
@pytest.mark.parametrize("dtypes", [("f4", "f8"), ("f8", "f4")])
def test_a_change_of_dtype_moves_no_row_across_the_threshold(value, dtypes):
    training, queries = (np.array([[value], [3]], dtype) for dtype in dtypes)
    model = DecisionStumpClassifier().fit(training, [0, 1])
    assert model.predict(queries).tolist() == [0, 1]
    assert f"> {value}:" in model.rule()


def test_missing_alone_can_be_the_rule():
    model = DecisionStumpClassifier().fit([[1], [np.nan], [2], [np.nan]], list("abab"))
    assert model.rule() == "if x[0] > 2.0 or is missing: b, else: a"


def test_unseen_missing_values_follow_the_weight():
    X, y = [[0], [1], [2]], [0, 1, 1]
    assert DecisionStumpClassifier().fit(X, y).predict([[np.nan]]) == [1]
    assert DecisionStumpClassifier().fit(X, y, [5, 1, 1]).predict([[np.nan]]) == [0]


def test_constant_features_give_the_prior():
    model = DecisionStumpClassifier().fit(np.ones((4, 2)), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[0, 0], [9, 9], [np.nan, 1]]), [[0.25, 0.75]] * 3)


def test_the_rule_uses_column_names():
    model = DecisionStumpClassifier().fit(pd.DataFrame({"age": [20, 30, 60]}), ["no", "no", "yes"])
    assert model.rule() == "if age > 30.0: yes, else: no"

"""Inside scikit-learn's tools, our models give what its own do."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from fastclf import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from fastclf._conversion.namesakes import namesake
from fastclf.discriminant_analysis import LinearDiscriminantAnalysis
from fastclf.preprocessing import StandardScaler
from tests.catalogue import name_of
from tests.samples import blobs

X, y = blobs(300, 5)
RANKING = [
    linear_model.LogisticRegression(tol=1e-9, solver="newton-cholesky"),
    LinearDiscriminantAnalysis(),
    svm.LinearSVC(tol=1e-9),
    tree.DecisionTreeClassifier(min_samples_leaf=30),
    ensemble.AdaBoostClassifier(n_estimators=5),
]
OTHERS = [
    naive_bayes.GaussianNB(),
    neighbors.KNeighborsClassifier(),
    ensemble.HistGradientBoostingClassifier(max_iter=3),
]


def both(model):
    return clone(model), namesake(model)


@pytest.mark.parametrize("model", RANKING + OTHERS, ids=name_of)
def test_inspection(model):
    pair = [one.fit(X, y) for one in both(model)]
    found, expected = (permutation_importance(m, X, y, random_state=0).importances for m in pair)
    assert_allclose(found, expected, atol=0.01)
    options = {"method": "brute", "grid_resolution": 5}
    assert_allclose(*(partial_dependence(m, X, [0], **options).average for m in pair), atol=0.01)


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
@pytest.mark.parametrize("model", RANKING, ids=name_of)
def test_feature_selection(model, selector):
    assert_array_equal(*(selector(one).fit(X, y).get_support() for one in both(model)))


@pytest.mark.parametrize(
    "combine",
    [
        lambda models: BaggingClassifier(models[0], random_state=0, n_estimators=3),
        lambda models: VotingClassifier([(name_of(m), m) for m in models], voting="soft"),
        lambda models: StackingClassifier([(name_of(m), m) for m in models[1:]], models[0]),
    ],
    ids=["bagging", "voting", "stacking"],
)
def test_ensembles(combine):
    sides = zip(*map(both, RANKING[:2] + OTHERS[:2]), strict=True)
    assert_allclose(*(combine(side).fit(X, y).predict_proba(X) for side in sides), atol=1e-5)


def test_weights_are_routed_to_the_steps_that_ask():
    def scores(scaler, model):
        model.set_fit_request(sample_weight="cost")
        steps = make_pipeline(scaler.set_fit_request(sample_weight=False), model)
        return cross_validate(steps, X, y, scoring="accuracy", params={"cost": weights})[
            "test_score"
        ]

    weights = np.where(y == 0, 30.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        found, expected = map(scores, both(StandardScaler()), both(RANKING[0]), strict=True)
    assert_array_equal(found, expected)
    assert found.mean() < cross_validate(RANKING[0], X, y)["test_score"].mean()


def test_weights_and_validation_rows_are_routed_without_being_asked_for():
    weights = np.arange(len(y)) % 3.0
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(linear_model.Ridge()).fit(X, y, sample_weight=weights)
        boosted = make_pipeline(ensemble.HistGradientBoostingRegressor(max_iter=2))
        boosted.fit(X, y, X_val=X[:50], y_val=y[:50])
    assert_array_equal(routed[0].coef_, linear_model.Ridge().fit(X, y, weights).coef_)
    assert len(boosted[0].validation_score_) == 3

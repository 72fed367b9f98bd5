import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from fastclf import ensemble, linear_model, naive_bayes, neighbors, svm, to_sklearn, tree
from fastclf.discriminant_analysis import LinearDiscriminantAnalysis
from fastclf.neural_network import MLPClassifier
from fastclf.preprocessing import StandardScaler
from tests.catalogue import MODELS, answer, fitted, name_of
from tests.samples import blobs

pytestmark = pytest.mark.filterwarnings("ignore")  # those of SHAP and skl2onnx too
X, y = blobs()
X = abs(X)
UNCONVERTED = "Boost", "Stump"
CONVERTED = [
    m
    for m in MODELS
    if not any(part in name_of(m) for part in UNCONVERTED) and name_of(m) not in ("SVC", "SVR")
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", CONVERTED, ids=name_of)
def test_the_converted_model_is_scikit_learns_and_predicts_alike(model, n_classes):
    frame = pd.DataFrame(X, columns=list("abcd"))
    ours = fitted(model, frame, 5 * (y % n_classes))
    theirs = to_sklearn(ours)
    assert b"fastclf" not in pickle.dumps(theirs)
    for name in "predict", "predict_proba", "decision_function", "transform":
        if hasattr(ours, name):
            assert_allclose(*(getattr(m, name)(0.9 * frame) for m in (theirs, ours)), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.RidgeClassifier(),
        neighbors.KNeighborsClassifier(),
        ensemble.RandomForestClassifier(3),
        MLPClassifier(max_iter=20),
    ],
    ids=name_of,
)
def test_several_labels_are_converted(model):
    ours = fitted(model, X, np.c_[y == 0, X[:, 0] > 1, y == 2].astype(int))
    assert_array_equal(to_sklearn(ours).predict(X), ours.predict(X))


def test_missing_values_go_the_same_way(rng):
    holed = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    ours = ensemble.RandomForestRegressor(5).fit(holed, y)
    assert_allclose(to_sklearn(ours).predict(holed), ours.predict(holed))


def test_models_inside_scikit_learns_are_converted_and_left_alone():
    members = [("a", naive_bayes.GaussianNB()), ("b", linear_model.LogisticRegression())]
    ours = make_pipeline(StandardScaler(), VotingClassifier(members, voting="soft")).fit(X, y)
    theirs = to_sklearn(ours)
    assert b"fastclf" not in pickle.dumps(theirs)
    assert type(ours[0]) is StandardScaler
    assert_allclose(answer(theirs, X), answer(ours, X))


SECONDS = 1.7e9 + 10 * np.arange(120.0)[:, None]
CLOSE = np.r_[1 + 1e-10 * np.arange(10), np.arange(2, 112)][:, None]


@pytest.mark.parametrize(
    ("model", "rows", "reason"),
    [
        (tree.DecisionTreeClassifier(max_depth=1), SECONDS, "float32"),
        (ensemble.RandomForestClassifier(2, max_depth=1), SECONDS, "float32"),
        (tree.DecisionTreeClassifier(), CLOSE, "float32"),
        (tree.DecisionTreeClassifier(), X * 1e60, "float32"),
        (tree.DecisionTreeClassifier(categorical_features=[0]), X.round(), "categories"),
        (neighbors.KNeighborsClassifier(class_weight={0: 2}), X, "class_weight"),
        (neighbors.KNeighborsClassifier(algorithm="brute"), X + 1e9, "digits"),
        (naive_bayes.GaussianNB(var_smoothing=0), np.c_[X, y], "variance"),
        (svm.SVC(), X, "no converter"),
        (type("Mine", (linear_model.Ridge,), {})(), X, "subclass"),
    ],
)
def test_what_would_predict_otherwise_is_refused(model, rows, reason):
    with pytest.raises(NotFittedError):
        to_sklearn(model)
    with pytest.raises(ValueError, match=reason):
        to_sklearn(fitted(model, rows, y))


def test_shap_values_add_up_to_our_predictions():
    import shap

    forest, line = ensemble.RandomForestRegressor(5).fit(X, y), linear_model.Ridge().fit(X, y)
    explainers = shap.TreeExplainer(to_sklearn(forest)), shap.LinearExplainer(to_sklearn(line), X)
    for model, explainer in zip((forest, line), explainers, strict=True):
        found = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
        assert_allclose(found, model.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        naive_bayes.GaussianNB(),
        neighbors.KNeighborsClassifier(),
        tree.DecisionTreeClassifier(max_depth=3),
        ensemble.RandomForestClassifier(5, random_state=0),
        MLPClassifier(max_iter=20),
    ],
    ids=name_of,
)
def test_onnx_gives_our_probabilities(model):
    from skl2onnx import to_onnx

    ours, rows = make_pipeline(StandardScaler(), model).fit(X, y), (0.9 * X).astype(np.float32)
    graph = to_onnx(to_sklearn(ours), rows, options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    assert_allclose(session.run(None, {"X": rows})[1], ours.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_decimals_that_lie_on_a_threshold_keep_their_side(dtype):
    rng = np.random.default_rng(0)
    rows, unseen = rng.normal(size=(200, 3)).round(1), rng.normal(size=(500, 3)).round(2)
    model = tree.DecisionTreeClassifier().fit(rows.astype(dtype), rng.integers(3, size=200))
    unseen = unseen.astype(dtype)
    assert_array_equal(to_sklearn(model).apply(unseen), model.apply(unseen))


def test_extra_trees_that_part_one_value_from_nan_predict_alike():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.4, np.nan, X)
    model = ensemble.ExtraTreesClassifier(3, random_state=0).fit(holed, y)
    assert_array_equal(to_sklearn(model).apply(holed), model.apply(holed))


@pytest.mark.parametrize(
    "model",
    [linear_model.RidgeClassifier(), LinearDiscriminantAnalysis("lsqr"), MLPClassifier(max_iter=1)],
    ids=name_of,
)
def test_one_class_is_refused_where_scikit_learn_needs_two(model):
    with pytest.raises(ValueError, match="only one class"):
        to_sklearn(model.fit(X, 0 * y))

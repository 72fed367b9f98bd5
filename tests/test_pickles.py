"""Stored models load in every later release.

Each file in `pickles/` holds the estimators as one release saved them, and what they then
predicted. Never rewrite one. For a new format or a new estimator, add a file: `python -m
tests.test_pickles`.
"""

import itertools
import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastclf
from fastclf import (
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neural_network,
    svm,
    tree,
)
from fastclf._base import FORMAT_VERSION
from fastclf.linear_model import LogisticRegression, LogisticRegressionCV
from fastclf.metrics import get_scorer
from fastclf.model_selection import GridSearchCV, RandomizedSearchCV
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastclf.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from fastclf.tree import DecisionStumpClassifier
from tests.samples import blobs

FOLDER = Path(__file__).parent / "pickles"
X, y = blobs(30)


def examples():
    """Fitted models, each with a method to call and its argument."""
    names, thin = np.array(["ash", "elm", "oak"])[y], sp.csr_array(np.kron(np.eye(10), X[:3]))
    regressors = "LinearRegression Ridge RidgeCV Lasso ElasticNet LassoCV ElasticNetCV SGDRegressor"
    classifiers = "RidgeClassifier", "SGDClassifier", "Perceptron"
    counts, boosted = abs(X).round(), {"max_iter": 3, "min_samples_leaf": 4}
    return [
        *((getattr(linear_model, n)().fit(X, 9 * y), "predict", X) for n in regressors.split()),
        *((getattr(linear_model, n)().fit(X, names), "decision_function", X) for n in classifiers),
        *(
            (getattr(module, name)().fit(counts, names), "predict_proba", counts + 1)
            for module in (naive_bayes, discriminant_analysis)
            for name in module.__all__
        ),
        (KNeighborsClassifier(class_weight={"ash": 2}).fit(X, names), "predict_proba", X),
        (KNeighborsRegressor(metric="cosine").fit(thin, y), "predict", thin),
        (NearestNeighbors(algorithm="kd_tree").fit(X), "kneighbors", X),
        (DecisionStumpClassifier().fit(X, names), "predict_proba", X),
        (tree.DecisionTreeClassifier(max_depth=2).fit(X, names), "predict_proba", X),
        (
            tree.DecisionTreeClassifier(categorical_features=[0]).fit(X.round(), y),
            "apply",
            X.round(),
        ),
        (tree.DecisionTreeRegressor(criterion="absolute_error").fit(X, y), "predict", X),
        (tree.ExtraTreeClassifier().fit(X, names), "predict_proba", X + 0.5),
        (tree.ExtraTreeRegressor().fit(X, X[:, :2]), "predict", X + 0.5),
        (ensemble.RandomForestClassifier(3).fit(X, names), "predict_proba", X),
        (ensemble.RandomForestRegressor(3).fit(X, y, y + 1), "predict", X),
        (ensemble.ExtraTreesClassifier(3).fit(X, names), "predict_proba", X + 0.5),
        (ensemble.ExtraTreesRegressor(3).fit(X, y), "predict", X + 0.5),
        (ensemble.AdaBoostClassifier(n_estimators=3).fit(X, names), "predict_proba", X),
        (ensemble.HistGradientBoostingClassifier(**boosted).fit(X, names), "predict_proba", X),
        (
            ensemble.HistGradientBoostingRegressor(
                "poisson", categorical_features=[0], **boosted
            ).fit(counts, y),
            "predict",
            counts,
        ),
        (svm.SVC(probability=True).fit(X, names), "predict_proba", X),
        (svm.SVC(kernel="linear").fit(thin, y), "decision_function", thin),
        (svm.SVR(kernel="poly").fit(X, y), "predict", X),
        (svm.LinearSVC().fit(X, names), "decision_function", X),
        (svm.LinearSVR().fit(X, y + 0.5), "predict", X),
        (neural_network.MLPClassifier(3, tol=1).fit(X, names), "predict_proba", X),
        (neural_network.MLPRegressor(hidden_layer_sizes=3).partial_fit(X, y), "predict", X),
        (LogisticRegression().fit(X, names), "predict_proba", X),
        (LogisticRegressionCV(Cs=2).fit(X, names), "predict_proba", X),
        (
            GridSearchCV(LogisticRegression(), {"C": [1, 9]}, scoring=get_scorer("f1_macro")).fit(
                X, y
            ),
            "predict",
            X,
        ),
        (RandomizedSearchCV(KNeighborsRegressor(), {"p": [1]}, n_iter=1).fit(X, y), "predict", X),
        (StandardScaler().fit(X), "transform", X),
        (MinMaxScaler((2, 3), clip=True).fit(X), "transform", 2 * X),
        (PolynomialFeatures((2, 3)).fit(X), "transform", X[:2]),
    ]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_models_of_every_format_load_and_predict(version):
    stored = [pickle.loads(file.read_bytes()) for file in FOLDER.glob(f"format-{version}[.-]*")]
    assert stored
    for model, method, argument, expected in itertools.chain(*stored):
        assert_allclose(getattr(model, method)(argument), expected, rtol=1e-12)


def test_models_of_the_first_format_have_every_parameter_and_fit_again():
    stored = pickle.loads((FOLDER / "format-1-0.3.0.pkl").read_bytes())
    by_class = {type(model): model for model, *_ in stored}
    for model in by_class.values():
        assert type(clone(model)) is type(model)
    for old in by_class[LogisticRegression], by_class[LogisticRegressionCV]:
        new = clone(old).fit(X, old.classes_[y])
        assert vars(new).keys() == vars(old).keys()
        assert_allclose(new.coef_, old.coef_, atol=1e-3)
    assert_allclose(new.alpha_, old.alpha_, strict=True)


def test_metadata_requests_of_the_first_format_still_hold():
    model, scorer = pickle.loads((FOLDER / "requests-format-1.pkl").read_bytes())
    with sklearn.config_context(enable_metadata_routing=True):
        assert clone(model).get_metadata_routing().fit.requests == {"sample_weight": False}
        assert scorer.get_metadata_routing().score.requests == {"sample_weight": "w"}


def test_pickles_name_no_module_that_may_move():
    for model, method, argument in examples():
        getattr(model, method)(argument)  # builds whatever is built late
        texts = [text for _, text, _ in pickletools.genops(pickle.dumps(model))]
        assert {t for t in texts if str(t).startswith("fastclf")} <= {
            "fastclf._base",
            "fastclf.metrics",
        }


def test_memory_mapped_models_predict(tmp_path):
    for at, (model, method, argument) in enumerate(examples()):
        joblib.dump(model, tmp_path / str(at))
        mapped = joblib.load(tmp_path / str(at), mmap_mode="r")
        assert_array_equal(getattr(mapped, method)(argument), getattr(model, method)(argument))


def test_column_names_survive(classifier):
    classifier.fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert pickle.loads(pickle.dumps(classifier)).feature_names_in_.tolist() == list("abcd")


def test_a_newer_format_is_refused(classifier):
    state = classifier.__getstate__() | {"_format_version": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="Upgrade fastclf"):
        classifier.__setstate__(state)


if __name__ == "__main__":
    with (FOLDER / f"format-{FORMAT_VERSION}-{fastclf.__version__}.pkl").open("xb") as file:
        pickle.dump([(m, name, a, getattr(m, name)(a)) for m, name, a in examples()], file)

"""Our estimators are scikit-learn estimators."""

import numpy as np
import pytest
import sklearn.model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastclf import (
    discriminant_analysis,
    ensemble,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from fastclf.linear_model import LogisticRegression, LogisticRegressionCV
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastclf.tree import DecisionStumpClassifier

X, y = load_breast_cancer(return_X_y=True)


def expected_failures(estimator):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    is_sampled = getattr(estimator, "bootstrap", False) or hasattr(estimator, "shuffle")
    return dict.fromkeys(checks if is_sampled else [], "Repeated rows change the random draws.")


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        KNeighborsClassifier(),
        KNeighborsRegressor(),
        NearestNeighbors(),
        DecisionStumpClassifier(),
        DecisionStumpClassifier(criterion="gini"),
        tree.DecisionTreeClassifier(),
        tree.DecisionTreeRegressor(),
        tree.ExtraTreeClassifier(),
        tree.ExtraTreeRegressor(),
        ensemble.RandomForestClassifier(5),
        ensemble.RandomForestRegressor(5),
        ensemble.ExtraTreesClassifier(5),
        ensemble.ExtraTreesRegressor(5),
        ensemble.AdaBoostClassifier(n_estimators=5),
        ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=3),
        ensemble.HistGradientBoostingClassifier(max_iter=30),
        ensemble.HistGradientBoostingRegressor(max_iter=30),
        LogisticRegression(),
        LogisticRegression(l1_ratio=0.5),
        LogisticRegression(solver="liblinear"),
        LogisticRegressionCV(Cs=3, cv=2),
        linear_model.LinearRegression(),
        linear_model.Ridge(),
        linear_model.RidgeClassifier(),
        linear_model.RidgeCV(),
        linear_model.Lasso(),
        linear_model.ElasticNet(),
        linear_model.LassoCV(cv=3),
        linear_model.ElasticNetCV(cv=3),
        linear_model.SGDClassifier(),
        linear_model.SGDRegressor(),
        linear_model.Perceptron(),
        *(getattr(naive_bayes, name)() for name in naive_bayes.__all__),
        discriminant_analysis.LinearDiscriminantAnalysis(),
        discriminant_analysis.QuadraticDiscriminantAnalysis(),
        *(getattr(svm, name)() for name in svm.__all__),
        neural_network.MLPClassifier(max_iter=100),
        neural_network.MLPRegressor(max_iter=100),
        model_selection.GridSearchCV(
            LogisticRegression(), {"C": [0.1, 1]}, cv=2, error_score="raise"
        ),
        model_selection.RandomizedSearchCV(
            KNeighborsRegressor(), {"n_neighbors": [1, 2]}, n_iter=2, cv=2, error_score="raise"
        ),
        preprocessing.StandardScaler(),
        preprocessing.StandardScaler(with_mean=False),
        preprocessing.MinMaxScaler(),
        preprocessing.PolynomialFeatures(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_can_be_searched(classifier):
    pipeline = make_pipeline(StandardScaler(), classifier)
    grid = {f"{pipeline.steps[-1][0]}__class_weight": [None, {0: 1000}]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert search.best_index_ == 0
    assert search.best_score_ > 0.88


def test_a_regressor_can_be_searched():
    pipeline = make_pipeline(StandardScaler(), KNeighborsRegressor())
    search = GridSearchCV(pipeline, {"kneighborsregressor__n_neighbors": [300, 5]}, cv=3).fit(X, y)
    assert search.best_index_ == 1


def test_probabilities_can_be_calibrated(classifier):
    probabilities = CalibratedClassifierCV(classifier, cv=3).fit(X, y).predict_proba(X)
    assert np.mean((probabilities[:, 1] - y) ** 2) < 0.08


RARE = make_classification(1500, weights=[0.95], flip_y=0, random_state=0)


class Undersampling(Pipeline):
    """It changes the training rows, as imbalanced-learn's pipeline does."""

    def fit(self, X, y):
        rows = np.append(np.flatnonzero(y), np.flatnonzero(y == 0)[: y.sum()])
        return super().fit(X[rows], y[rows])


def test_a_pipeline_that_resamples_raises_recall_and_touches_only_training_rows(classifier):
    pipeline = Undersampling([("select", SelectKBest(k=4)), ("model", classifier)])
    found = model_selection.cross_val_score(pipeline, *RARE, scoring="recall")
    expected = sklearn.model_selection.cross_val_score(pipeline, *RARE, scoring="recall")
    assert found.tolist() == expected.tolist()
    assert (
        found.mean() > model_selection.cross_val_score(classifier, *RARE, scoring="recall").mean()
    )


def test_a_threshold_can_be_tuned_by_our_scorer():
    model = LogisticRegression(C=0.01)
    tuned = TunedThresholdClassifierCV(model, scoring=metrics.get_scorer("f1")).fit(*RARE)
    before, after = (
        metrics.f1_score(RARE[1], m.predict(RARE[0])) for m in (model.fit(*RARE), tuned)
    )
    assert after > before + 0.1

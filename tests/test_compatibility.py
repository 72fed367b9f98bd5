"""Our estimators are scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastclf.tree import DecisionStumpClassifier

X, y = load_breast_cancer(return_X_y=True)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        KNeighborsClassifier(),
        KNeighborsRegressor(),
        NearestNeighbors(),
        DecisionStumpClassifier(),
        DecisionStumpClassifier(criterion="gini"),
        LogisticRegression(),
        LogisticRegression(l1_ratio=0.5),
        LogisticRegression(solver="liblinear"),
    ]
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

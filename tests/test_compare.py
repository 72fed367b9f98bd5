import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
import sklearn.neighbors
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fastclf.benchmark import compare
from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastclf.tree import DecisionStumpClassifier

X, y = load_breast_cancer(return_X_y=True, as_frame=True)


def test_each_classifier_meets_a_scikit_learn_model(classifier):
    result = compare(classifier, X, y)
    assert type(result.sklearn.model).__module__.startswith("sklearn.")
    assert (result.n_train, result.n_test) == (426, 143)
    assert result.agreement > 0.9
    assert f"{result.fit_speedup:.1f}x" in str(result)
    assert not hasattr(classifier, "classes_")


def test_parameters_carry_over_inside_a_pipeline():
    result = compare(make_pipeline(StandardScaler(), KNeighborsClassifier(9, p=1)), X, y)
    theirs = result.sklearn.model[-1]
    assert type(theirs) is sklearn.neighbors.KNeighborsClassifier
    assert (theirs.n_neighbors, theirs.p, theirs.n_jobs) == (9, 1, -1)
    assert (result.agreement, result.fastclf.score) == (1, result.sklearn.score)


def test_models_in_a_search_grid_are_replaced_too():
    pipeline = Pipeline([("model", KNeighborsClassifier())])
    search = GridSearchCV(pipeline, {"model": [KNeighborsClassifier(3)]}, cv=2)
    best = compare(search, X, y, repeats=1).sklearn.model.best_estimator_
    assert type(best[-1]) is sklearn.neighbors.KNeighborsClassifier


def test_an_l1_penalty_meets_a_solver_that_can_fit_it():
    ours = LogisticRegression(C=0.5, l1_ratio=1, solver="lbfgs")
    theirs = compare(ours, X, y, repeats=1).sklearn.model
    assert (theirs.solver_, theirs.alpha) == ("newton-cd-gram", 2)


def test_regressors_and_sparse_rows_are_compared():
    rows, target = load_diabetes(return_X_y=True)
    result = compare(KNeighborsRegressor(), sp.csr_array(rows), target)
    assert result.agreement == 1
    assert "R^2" in str(result)


def test_warnings_are_reported_with_their_side():
    result = compare(LogisticRegression(), X, y)
    assert not result.fastclf.warnings
    assert "scikit-learn warned: lbfgs failed to converge" in str(result)


def test_disagreement_is_measured():
    stump = DecisionStumpClassifier(class_weight={0: 1e-9})
    result = compare(stump, X, y, reference=sklearn.neighbors.KNeighborsClassifier())
    assert 0.5 < result.agreement < 0.95


def test_compile_time_is_shown_apart(run_python):
    code = """
        from sklearn.datasets import load_iris
        from fastclf.benchmark import compare
        from fastclf.tree import DecisionStumpClassifier
        for _ in range(2):
            print(compare(DecisionStumpClassifier(), *load_iris(return_X_y=True)).compile_seconds)
    """
    assert np.sign(np.float64(run_python(code).split())).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (NearestNeighbors(), "classifier or a regressor"),
        (sklearn.linear_model.LogisticRegression(), "no fastclf model"),
        (KNeighborsClassifier(class_weight="balanced"), "has no class_weight='balanced'"),
        (LogisticRegression(solver="gd"), "has no solver='gd'"),
    ],
)
def test_a_race_that_would_not_be_like_for_like_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        compare(model, X, y)

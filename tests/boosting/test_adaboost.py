import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

from fastclf.ensemble import AdaBoostClassifier
from fastclf.neighbors import KNeighborsClassifier
from fastclf.tree import DecisionTreeClassifier, export_text
from tests.samples import blobs


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("base", [None, GaussianNB()])
def test_votes_equal_scikit_learns(n_classes, form, base, rng):
    X, y = blobs(300, n_classes=n_classes, gap=0.7)
    X = (8 * X).round() * (abs(X) > 0.4)
    X, y, weights = form(X) if base is None else X, np.array(list("abcd"))[y], rng.random(300) + 0.1
    ours, theirs = (
        cls(base, n_estimators=12, learning_rate=0.7).fit(X, y, weights)
        for cls in (AdaBoostClassifier, sklearn.ensemble.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    for method in "decision_function", "predict_proba":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
        assert_allclose(
            *(list(getattr(model, f"staged_{method}")(X)) for model in (ours, theirs)), atol=1e-12
        )
    assert list(ours.staged_score(X, y)) == list(theirs.staged_score(X, y))
    if base is None:
        assert_allclose(ours.feature_importances_, theirs.feature_importances_)
        assert_allclose(ours[3].tree_.threshold, theirs[3].tree_.threshold)
        assert "class: " in export_text(ours[3])


def test_ranked_stumps_equal_fitted_ones_in_any_units(rng):
    X, y = blobs(200, gap=0.7)
    X, weights = X * [1e-9, 1, 1e9, 1] + [0, 1.7e9, 0, 0], rng.random(200)
    ranked, fitted = (
        AdaBoostClassifier(base).fit(X, y, weights)
        for base in (None, DecisionTreeClassifier(max_leaf_nodes=2))
    )
    assert_allclose(ranked.decision_function(X), fitted.decision_function(X))


@pytest.mark.parametrize("rate", [8, 1e6])
def test_extreme_weights_stay_finite(rate):
    X, y = blobs()
    model = AdaBoostClassifier(learning_rate=rate).fit(X, y)
    assert np.isfinite(model.feature_importances_).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_members_take_missing_values_and_text():
    frame = pd.DataFrame({"sky": ["rain", "sun", "fog", "sun"] * 5, "wind": [1, np.nan, 2, 3] * 5})
    y = [0, 0, 1, 1] * 5
    assert_array_equal(AdaBoostClassifier().fit(frame, y).predict(frame), y)
    assert AdaBoostClassifier().fit(frame[["wind"]], y).score(frame[["wind"]], y) == 1


def test_what_cannot_be_boosted_is_refused():
    with pytest.raises(ValueError, match="chance"):
        AdaBoostClassifier().fit([[0], [0]], [0, 1])
    with pytest.raises(ValueError, match="sample_weight"):
        AdaBoostClassifier(KNeighborsClassifier()).fit(*blobs())


def test_a_list_of_rows_may_mix_text_and_numbers():
    rows = [[sky, float(at)] for at, sky in enumerate(["rain", "sun", "snow"] * 10)]
    y = [sky == "sun" for sky, _ in rows]
    member = DecisionTreeClassifier(max_depth=1, categorical_features=[0])
    assert AdaBoostClassifier(member).fit(rows, y).predict(rows).tolist() == y

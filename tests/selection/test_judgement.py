"""`compare_models` and `diagnose`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    make_classification,
    make_moons,
)
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline

from fastclf.linear_model import LogisticRegression
from fastclf.model_selection import compare_models, diagnose
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastclf.preprocessing import OneHotEncoder, PolynomialFeatures
from fastclf.tree import DecisionStumpClassifier
from tests.samples import blobs

X, y = blobs(100, gap=0.7)
MOONS = make_moons(400, noise=0.35, random_state=0)
_x = np.linspace(-1, 1, 60)
WAVE = _x[:, None], np.sin(5 * _x) + np.random.default_rng(0).normal(0, 0.2, 60)


@pytest.mark.parametrize(
    ("model", "dummy", "target", "scoring"),
    [
        (LogisticRegression(), DummyClassifier(), y, None),
        (LogisticRegression(), DummyClassifier(), y, "neg_log_loss"),
        (KNeighborsClassifier(), DummyClassifier(), np.eye(3, dtype=int)[y], "roc_auc"),
        (LogisticRegression(), DummyClassifier(), y, make_scorer(lambda a, b: np.sum(a == b))),
        (KNeighborsRegressor(), DummyRegressor(), X[:, 0], None),
    ],
)
def test_the_table_holds_cross_validations_figures(model, dummy, target, scoring):
    table = compare_models({"model": model}, X, target, scoring=scoring)
    assert [row.name for row in table.rows] == ["model", table.baseline]
    for row, estimator in zip(table.rows, [model, dummy], strict=True):
        result = cross_validate(estimator, X, target, scoring=scoring, return_train_score=True)
        test, train = result["test_score"], result["train_score"]
        assert_allclose(row[1:4], [test.mean(), test.std(), train.mean() - test.mean()], atol=1e-12)
        assert f"{row.mean:.4f}" in repr(table)


def test_all_models_get_the_same_folds_from_an_unseeded_splitter():
    table = compare_models(
        [LogisticRegression()] * 2, X, y, cv=ShuffleSplit(3), scoring="neg_log_loss"
    )
    assert table["LogisticRegression #1"].mean == table["LogisticRegression #2"].mean
    assert table.method == "3 splits by ShuffleSplit"


@pytest.mark.parametrize(
    ("n_rows", "cv", "method"),
    [
        (499_999, "auto", "5 stratified folds"),
        (500_000, "auto", "a stratified hold-out of 100,000 rows"),
        (500_000, 2, "2 stratified folds"),
    ],
)
def test_the_table_says_how_it_split(n_rows, cv, method):
    labels = np.arange(n_rows) < 5000
    table = compare_models([DummyClassifier()], np.zeros((n_rows, 1)), labels, cv=cv)
    assert method in repr(table)
    assert_allclose(table.rows[0].scores, 0.99, atol=2e-5)


def test_groups_are_kept_apart():
    twice = np.tile(X, (2, 1)), np.tile(np.arange(100) // 3 % 2, 2)
    table = compare_models(
        {"1": KNeighborsClassifier(1)}, *twice, groups=np.tile(np.arange(100), 2)
    )
    assert table["1"].mean < 0.7


def test_names_stay_text_in_html():
    page = compare_models({"<script>$a$": LogisticRegression()}, X, y)._repr_html_()
    assert "&lt;script&gt;$a$" in page
    assert "<script" not in page


def test_a_model_that_fails_is_named():
    with pytest.raises(ValueError, match="trying 'broken'"):
        compare_models({"broken": LogisticRegression(C=-1)}, X, y)
    with pytest.raises(ValueError, match="all be classifiers"):
        compare_models([LogisticRegression(), KNeighborsRegressor()], X, y)


@pytest.mark.parametrize(
    ("model", "data", "verdict"),
    [
        (LogisticRegression(), make_moons(400, noise=0.15, random_state=0), "high bias"),
        (DecisionStumpClassifier(), load_digits(return_X_y=True), "high bias"),
        (LogisticRegression(C=1e-9), load_breast_cancer(return_X_y=True), "high bias"),
        (LinearRegression(), WAVE, "high bias"),
        (KNeighborsClassifier(1), MOONS, "high variance"),
        (LogisticRegression(C=100), make_classification(100, 150, random_state=0), "high variance"),
        (make_pipeline(PolynomialFeatures(30), LinearRegression()), WAVE, "high variance"),
        (KNeighborsClassifier(21), MOONS, "fine"),
        (LogisticRegression(), load_iris(return_X_y=True), "fine"),
        (make_pipeline(PolynomialFeatures(7), LinearRegression()), WAVE, "fine"),
    ],
)
def test_known_under_and_overfitters_are_told_apart(model, data, verdict):
    found = diagnose(model, *data)
    assert (found.verdict, found.is_imbalanced) == (verdict, False)
    advice = " ".join(found.remedies)
    assert ("more data" in advice) == (verdict == "high variance")
    assert ("higher degree" in advice) == (verdict == "high bias")
    assert f"{found.train_scores[-1].mean():.4f}" in repr(found)


def test_a_target_says_how_much_is_noise():
    model = KNeighborsClassifier(21)
    assert diagnose(model, *MOONS, target=0.99).verdict == "high bias"
    assert diagnose(model, *MOONS, target=0.9).verdict == "fine"
    with pytest.raises(ValueError, match="`target`"):
        diagnose(model, *MOONS, scoring=lambda m, X, y: 1)


def test_imbalance_is_flagged_and_does_not_pass_for_success():
    data = make_classification(1000, weights=[0.97], flip_y=0, random_state=0)
    found = diagnose(LogisticRegression(C=1e-6), *data)
    assert (found.is_imbalanced, found.metric, found.verdict) == (
        True,
        "balanced_accuracy",
        "high bias",
    )
    assert "97.0% of the rows" in " ".join(found.evidence)


def test_a_pipeline_on_a_frame_of_text_is_diagnosed():
    frame = pd.DataFrame({"kind": np.array(list("abc"))[y]})
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["kind"])), LogisticRegression()
    )
    assert diagnose(model, frame, y).verdict == "fine"

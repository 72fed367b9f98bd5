import datetime
import pickle

import numpy as np
import pytest
import sklearn.metrics

from fastclf import metrics
from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from tests.samples import blobs


@pytest.fixture(scope="module")
def fitted():
    """Models of each kind of target, with rows to score."""
    (X2, two), (X3, three) = blobs(n_classes=2), blobs()
    flags, amounts = np.column_stack([two, three == 1]), np.exp(X3[:, 0])
    problems = [
        (LogisticRegression(), X2, two),
        (KNeighborsClassifier(), X2, two + 1),
        (LogisticRegression(), X3, np.array(list("abc"))[three]),
        (KNeighborsClassifier(), X2, flags),
        (KNeighborsRegressor(), X3, amounts),
    ]
    return [(model.fit(X[:60], y[:60]), X[60:], y[60:]) for model, X, y in problems]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sklearn.metrics.get_scorer_names())
def test_each_of_scikit_learns_names_gives_its_score(name, fitted):
    n_compared = 0
    for problem in fitted:
        try:
            expected = sklearn.metrics.get_scorer(name)(*problem)
        except ValueError, AttributeError, TypeError:
            continue
        assert metrics.get_scorer(name)(*problem) == pytest.approx(expected)
        n_compared += 1
    assert n_compared


def test_only_names_of_clustering_scores_give_scikit_learns_metrics():
    modules = {metrics.get_scorer(n)._score_func.__module__ for n in metrics.get_scorer_names()}
    foreign = {module for module in modules if not module.startswith("fastclf.")}
    assert foreign == {"sklearn.metrics.cluster._supervised"}


def test_columns_stay_with_their_classes_when_model_and_rows_each_lack_one():
    X, y = blobs(n_classes=4)
    model = LogisticRegression().fit(X[y != 0], y[y != 0])
    rows = y != 3
    chances = np.column_stack([np.zeros(len(X)), model.predict_proba(X)])[rows, y[rows]]
    expected = np.log(chances.clip(np.finfo(float).eps)).mean()
    assert metrics.get_scorer("neg_log_loss")(model, X[rows], y[rows]) == pytest.approx(expected)


def test_a_brier_score_needs_no_pos_label_for_text():
    X, y = blobs(n_classes=2)
    scorer, names = metrics.get_scorer("neg_brier_score"), np.array(["no", "yes"])[y]
    expected = scorer(LogisticRegression().fit(X, y), X, y)
    assert scorer(LogisticRegression().fit(X, names), X, names) == expected


def test_a_scorer_survives_a_pickle(fitted):
    scorer = metrics.get_scorer("specificity_macro")
    assert pickle.loads(pickle.dumps(scorer))(*fitted[2]) == scorer(*fitted[2])


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="get_scorer_names"):
        metrics.get_scorer("mean_squared_error")


def test_an_unseen_class_is_never_a_hit():
    X = np.arange(6.0)[:, None]
    model = KNeighborsClassifier(1).fit(X, [1, 1, 2, 2, 3, 3])
    assert metrics.get_scorer("top_k_accuracy")(model, X, [4] * 6) == 0
    precision = metrics.get_scorer("average_precision")
    assert precision(model, X, [0, 0, 1, 1, 2, 2]) == pytest.approx(1 / 3)
    assert precision(model, X[2:], [2, 2, 3, 3]) == 1
    with pytest.raises(ValueError, match="y_true holds strings"):
        metrics.get_scorer("neg_log_loss")(model, X, list("112233"))


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_dates_score_as_any_other_labels(unit):
    X, y = blobs(n_classes=2)
    dates = np.array(["2020-01-01", "2021-01-01"], f"M8[{unit}]")
    for name in "roc_auc", "neg_log_loss", "neg_brier_score":
        found, expected = (
            metrics.get_scorer(name)(LogisticRegression().fit(X, labels), X, labels)
            for labels in (dates[y], y)
        )
        assert found == expected
    for pos_label in dates[1], datetime.date(2021, 1, 1) if unit == "D" else dates[1]:
        assert metrics.f1_score(dates[y], dates[y], pos_label=pos_label) == 1
    assert "2021-01-01" in metrics.classification_report(dates, dates)

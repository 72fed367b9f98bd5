import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.linear_model
import sklearn.model_selection as plain
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn.exceptions import NotFittedError

import fastclf
from fastclf import metrics
from fastclf import model_selection as ours
from fastclf.linear_model import LogisticRegression, LogisticRegressionCV
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from tests.samples import blobs

X, y = blobs(90, gap=0.7)
KS = {"n_neighbors": [1, 9, 15]}


def test_a_seed_gives_scikit_learns_candidates_and_results():
    space = [{"alpha": loguniform(0.1, 1e3)}, {"solver": ["svd", "lsqr"], "fit_intercept": [False]}]
    found, expected = (
        module.RandomizedSearchCV(sklearn.linear_model.Ridge(), space, random_state=0).fit(X, y)
        for module in (ours, plain)
    )
    tables = (pd.DataFrame(s.cv_results_).filter(regex="score$|param") for s in (found, expected))
    pd.testing.assert_frame_equal(*tables)
    assert (found.best_index_, found.n_splits_) == (expected.best_index_, 5)
    assert found.score(X, y) == pytest.approx(expected.score(X, y))


def test_the_search_stands_in_for_its_best_model():
    frame = pd.DataFrame(X, columns=list("abcd"))
    search = ours.GridSearchCV(KNeighborsClassifier(), KS)
    with pytest.raises(NotFittedError):
        search.predict(frame)
    best = KNeighborsClassifier(**search.fit(frame, y).best_params_).fit(frame, y)
    assert_array_equal(search.predict_proba(frame), best.predict_proba(frame))
    assert (search.feature_names_in_.tolist(), search.classes_.tolist()) == (
        list("abcd"),
        [0, 1, 2],
    )
    assert not hasattr(search, "decision_function")
    search.set_params(refit=False).fit(frame, y)
    assert not hasattr(search, "predict")
    assert not hasattr(search, "best_estimator_")


def test_refit_chooses_among_several_metrics():
    def search(refit, scoring):
        return ours.GridSearchCV(KNeighborsClassifier(), KS, scoring=scoring, refit=refit).fit(X, y)

    scorers = {"few": lambda m, X, y: -m.n_neighbors, "many": lambda m, X, y: m.n_neighbors}
    for scoring in scorers, lambda *a: {name: scorer(*a) for name, scorer in scorers.items()}:
        assert search("few", scoring).score(X, y) == -1
        assert search("many", scoring).best_score_ == 15
        assert search(lambda results: 1, scoring).best_estimator_.n_neighbors == 9
        assert not hasattr(search(False, scoring), "best_params_")
        with pytest.raises(ValueError, match="refit must be one of"):
            search(True, scoring)


@pytest.mark.filterwarnings("ignore:.*non-finite")
def test_nan_ranks_below_minus_infinity():
    values = {1: np.nan, 9: -np.inf, 15: -np.inf}
    search = ours.GridSearchCV(
        KNeighborsClassifier(), KS, scoring=lambda m, *_: values[m.n_neighbors]
    )
    assert search.fit(X, y).cv_results_["rank_test_score"].tolist() == [3, 1, 1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("model", "target", "options", "cause"),
    [
        (KNeighborsClassifier(), y, {"scoring": "f1"}, "cannot score multiclass"),
        (
            KNeighborsClassifier(),
            np.arange(90) < 20,
            {"scoring": "roc_auc", "cv": ours.KFold()},
            "only one class",
        ),
        (KNeighborsRegressor(), X[:, 0], {"cv": ours.LeaveOneOut()}, "single row"),
    ],
)
def test_no_winner_is_picked_from_nan(model, target, options, cause):
    search = ours.GridSearchCV(model, KS, **options)
    with pytest.raises(ValueError, match=f"(?s)none is best.*{cause}"):
        search.fit(X, target)
    assert not hasattr(search, "cv_results_")


def test_weights_reach_the_fits_and_the_scores():
    counts, groups = np.arange(90) % 4, np.arange(90) // 30
    search = ours.GridSearchCV(
        LogisticRegression(), {"C": [0.1, 1]}, cv=ours.LeaveOneGroupOut(), scoring="neg_log_loss"
    )
    expected = search.fit(
        X.repeat(counts, 0), y.repeat(counts), groups=groups.repeat(counts)
    ).best_score_
    assert search.fit(X, y, groups=groups, sample_weight=counts).best_score_ == pytest.approx(
        expected, 1e-4
    )
    with sklearn.config_context(enable_metadata_routing=True):
        search.estimator.set_fit_request(sample_weight=True)
        search.scoring = metrics.get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        assert search.fit(X, y, groups=groups, sample_weight=counts).best_score_ == pytest.approx(
            expected, 1e-4
        )
        assert search.score(X, y, sample_weight=counts) == pytest.approx(
            search.score(X.repeat(counts, 0), y.repeat(counts))
        )


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("target", [y, np.array(["no", "yes"])[y % 2]])
@pytest.mark.parametrize("is_legacy", [True, False])
@pytest.mark.parametrize(
    "options",
    [{}, {"refit": False}, {"fit_intercept": False}, {"l1_ratios": [0, 0.2], "solver": "saga"}],
)
@pytest.mark.parametrize("grid", [{"alphas": [3, 0.1, 0.5]}, {"Cs": [3, 0.1, 0.5]}])
def test_logistic_cv_equals_scikit_learns(target, is_legacy, options, grid):
    options = {**grid, "cv": 4, "scoring": "neg_log_loss", **options}
    options |= {"use_legacy_attributes": is_legacy, "tol": 1e-7, "max_iter": 5000}
    found = LogisticRegressionCV(**options).fit(X, target)
    expected = sklearn.linear_model.LogisticRegressionCV(**options).fit(X, target)
    for name in "alpha_", "alphas_", "C_", "Cs_", "coef_", "intercept_", "scores_", "coefs_paths_":
        values = [getattr(model, name) for model in (found, expected)]
        if isinstance(values[1], dict):
            assert list(values[0]) == list(values[1])
            values = [list(value.values()) for value in values]
        assert_allclose(*values, atol=2e-3, strict=True, err_msg=name)
    assert found.n_iter_.shape == expected.n_iter_.shape
    assert_array_equal(found.l1_ratio_, expected.l1_ratio_)
    assert found.score(X, target) == pytest.approx(expected.score(X, target), 1e-3)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("refit", [True, False])
def test_logistic_cv_takes_a_class_that_some_folds_lack(refit):
    target = np.append(y[1:] % 2, 7)
    model = LogisticRegressionCV(Cs=3, scoring="neg_log_loss", refit=refit).fit(X, target)
    assert model.classes_.tolist() == [0, 1, 7]
    assert np.isfinite(model.scores_).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_count_of_alphas_is_their_grid_also_when_the_folds_are_averaged():
    fits = [
        LogisticRegressionCV(alphas=a, refit=False).fit(X, y) for a in (5, np.logspace(4, -4, 5))
    ]
    assert fits[0].alpha_ == pytest.approx(fits[1].alpha_)
    with pytest.warns(FutureWarning):
        assert fastclf.to_sklearn(fits[0]).C_ == fits[0].C_

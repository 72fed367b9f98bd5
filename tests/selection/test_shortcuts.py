"""Work is shared, and the results are those of the plain loop, which here is scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.model_selection as plain
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import check_scoring, make_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastclf import ensemble, linear_model, naive_bayes, svm
from fastclf import model_selection as ours
from fastclf.ensemble import RandomForestClassifier, _base
from fastclf.linear_model import LogisticRegression, LogisticRegressionCV, _logistic
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastclf.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from fastclf_kernels.neighbors.index import DenseIndex
from fastclf_kernels.regression import squares
from fastclf_kernels.svm.row_cache import RowCache
from tests.samples import blobs

X, y = blobs(90, gap=0.7)
TIED = np.round(X)
NEIGHBORS = {"n_neighbors": [7, 1, 2, 12], "weights": ["uniform", "distance"]}


def assert_same_search(estimator, grid, X, y, atol=1e-12, fit_params=None, **options):
    options = {"cv": 3, "return_train_score": True, "refit": False, **options}
    found, expected = (
        module.GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {}).cv_results_
        for module in (ours, plain)
    )
    assert list(found) == list(expected)
    for key in found:
        if key.startswith("split"):
            assert_allclose(found[key], expected[key], rtol=0, atol=atol, err_msg=key)


@pytest.fixture
def calls(monkeypatch):
    """Gives the list of the arguments of each later call of a function."""

    def watch(owner, name):
        seen, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: seen.append(args) or function(*args))
        return seen

    return watch


@pytest.mark.parametrize(
    "data", [X, TIED, sp.csr_array(np.kron(TIED, np.eye(1, 12))), pd.DataFrame(X)]
)
def test_one_search_serves_every_k_and_weighting(data):
    grid = {**NEIGHBORS, "p": [1, 2]}
    model = KNeighborsClassifier(class_weight="balanced")
    assert_same_search(model, grid, data, y, scoring=["accuracy", "neg_log_loss"])
    assert_same_search(KNeighborsRegressor(), grid, data, X[:, :2])


def test_each_fold_is_searched_once(calls):
    searches = calls(DenseIndex, "search")
    ours.GridSearchCV(
        KNeighborsClassifier(), NEIGHBORS, scoring=["f1_macro", "roc_auc_ovr"], refit=False
    ).fit(X, y)
    assert len(searches) == 5
    ours.GridSearchCV(KNeighborsClassifier(), NEIGHBORS, cv=ours.LeaveOneOut()).fit(X, y)
    assert len(searches) == 6


def test_precomputed_distances_are_cut_both_ways():
    assert_same_search(KNeighborsClassifier(metric="precomputed"), NEIGHBORS, cdist(X, X), y)


def test_a_scorer_that_changes_its_rows_gets_fresh_neighbours():
    def harm_of_zeroing(model, X, y):
        before = model.score(X, y)
        X[:, 0] = 0
        return before - model.score(X, y)

    assert_same_search(
        KNeighborsClassifier(), NEIGHBORS, X, y, scoring=harm_of_zeroing, return_train_score=False
    )


@pytest.mark.filterwarnings("ignore:.*non-finite", "ignore:Scoring failed")
def test_a_bad_candidate_spoils_none_of_its_kin():
    with pytest.warns(FitFailedWarning):
        assert_same_search(KNeighborsClassifier(), {"n_neighbors": [3, 0, 60, 61, 5]}, X, y)
    with pytest.warns(FitFailedWarning):
        assert_same_search(LogisticRegression(), {"C": [1, -1, 0.1]}, X, y)


@pytest.mark.parametrize(
    ("model", "target", "scoring"),
    [
        (KNeighborsClassifier(4), y, None),
        (KNeighborsClassifier(1), np.array(list("abc"))[y], "f1_micro"),
        (KNeighborsClassifier(weights="distance", metric="cosine"), np.append(y[1:], 7), None),
        (KNeighborsClassifier(4, class_weight="balanced"), y, None),
        (KNeighborsClassifier(4, class_weight={0: 2}), y, None),
        (KNeighborsRegressor(3), X[:, 0], "neg_mean_squared_error"),
        (KNeighborsRegressor(3, weights="distance"), X[:, 0], "neg_max_error"),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), y, None),
    ],
)
def test_leave_one_out_equals_the_plain_loop(model, target, scoring):
    for name, options in ("cross_val_score", {"scoring": scoring}), ("cross_val_predict", {}):
        found, expected = (
            getattr(module, name)(model, TIED, target, cv=ours.LeaveOneOut(), **options)
            for module in (ours, plain)
        )
        assert_array_equal(found, expected, strict=True)


def test_leave_one_out_scores_probabilities():
    model, loo = KNeighborsClassifier(9), ours.LeaveOneOut()
    chances = plain.cross_val_predict(model, X, y, cv=loo, method="predict_proba")
    assert_array_equal(ours.cross_val_predict(model, X, y, cv=loo, method="predict_proba"), chances)
    expected = -((chances - np.eye(3)[y]) ** 2).sum(axis=1)
    assert_allclose(ours.cross_val_score(model, X, y, cv=loo, scoring="neg_brier_score"), expected)


@pytest.mark.parametrize("data", [X, sp.csr_array(X), X * [1, 1e3, 1e-3, 1] + 1e6])
@pytest.mark.parametrize("target", [y, y == 1])
def test_a_path_reaches_each_optimum(data, target):
    grid = {"C": [10, 0.01, np.inf, 1], "l1_ratio": [0, 1]}
    weights = {"sample_weight": np.arange(90) % 4}
    assert_same_search(
        LogisticRegression(), grid, data, target, 1e-3, weights, scoring="neg_log_loss"
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_path_on_one_hot_columns_reaches_each_optimum(fit_intercept, rng):
    categories = rng.zipf(1.5, size=(6000, 3)) % 30
    data = np.column_stack([np.eye(30)[categories].reshape(6000, -1), rng.normal(9, 1, 6000)])
    target = categories.sum(axis=1) % 7 + data[:, -1] + rng.logistic(size=6000) > 12
    model = LogisticRegression(fit_intercept=fit_intercept)
    grid = {"C": [0.1, 9], "l1_ratio": [0, 1]}
    assert_same_search(model, grid, data, target, 1e-5, scoring="neg_log_loss")


def test_a_path_is_warm_started_unless_its_fits_stop_early(calls):
    fits = calls(_logistic, "fit_logistic")
    ours.GridSearchCV(LogisticRegression(), {"C": [9, 1, 3]}, cv=2, refit=False).fit(X, y)
    assert [(args[1].C, args[2] is None) for args in fits] == [
        (1, True),
        (3, False),
        (9, False),
    ] * 2
    with pytest.warns(UserWarning, match="converge"):
        assert_same_search(
            LogisticRegression(max_iter=2), {"C": [9, 1]}, X, y, scoring="neg_log_loss"
        )


def test_a_subclass_is_fitted_by_its_own_fit():
    class Contrary(KNeighborsRegressor):
        def fit(self, X, y):
            return super().fit(X, y * self.n_neighbors)

    assert_same_search(Contrary(), {"n_neighbors": [1, 2]}, X, y)


class Witness(TransformerMixin, BaseEstimator):
    fits = None

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y=None):
        Witness.fits.append((self.shift, X.copy()))
        return self

    def transform(self, X):
        return X + self.shift


def test_unchanged_transformers_are_fitted_once_a_fold_on_its_training_rows():
    Witness.fits, cv = [], ours.KFold(3)
    pipeline = Pipeline([("a", Witness()), ("b", Witness(5)), ("model", Ridge())])
    grid = {"b__shift": [1, 2], "model__alpha": [1, 2, 3]}
    ours.GridSearchCV(pipeline, grid, cv=cv, refit=False).fit(X, y)
    assert [shift for shift, _ in Witness.fits] == [0, 1, 2] * 3
    for at, (train, _) in enumerate(cv.split(X)):
        assert_array_equal(Witness.fits[3 * at][1], X[train])


def test_steps_are_swapped_skipped_and_given_their_own_arguments():
    pipeline = Pipeline([("scale", StandardScaler()), ("reduce", PCA(2)), ("model", Ridge())])
    grid = [
        {"scale": [None, "passthrough", MinMaxScaler()], "reduce__n_components": [1, 3]},
        {"reduce": ["passthrough"], "model": [KNeighborsRegressor()], "model__n_neighbors": [1, 5]},
    ]
    assert_same_search(pipeline, grid, X, y)
    weights = {"scale__sample_weight": np.arange(90.0), "model__sample_weight": np.arange(90) % 3}
    assert_same_search(pipeline, {"model__alpha": [1, 99]}, X, y, fit_params=weights)


def test_training_scores_use_transform_and_not_the_cross_fitted_encoding():
    encoder = TargetEncoder(target_type="continuous", cv=ours.KFold(3))
    assert_same_search(make_pipeline(encoder, Ridge()), {"ridge__alpha": [1, 9]}, TIED, X[:, 0])


@pytest.mark.parametrize("scaler", [StandardScaler, sklearn.preprocessing.StandardScaler])
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_a_step_that_writes_to_its_input_harms_no_other(scaler, form):
    def scores(copy):
        pipeline = Pipeline([("scale", scaler(copy=copy)), ("model", Ridge(99, copy_X=copy))])
        grid = {"scale__with_std": [True, False], "model__fit_intercept": [True, False]}
        search = ours.GridSearchCV(pipeline, grid, return_train_score=True, refit=False)
        results = search.fit(form(9 * X + 5), y).cv_results_
        return results["mean_test_score"], results["mean_train_score"]

    assert_allclose(scores(copy=False), scores(copy=True))


def test_a_lasso_with_many_optima_finds_the_plain_loops():
    rng = np.random.default_rng(2)
    words, target = sp.csr_array((rng.random((60, 600)) < 0.03) / 1), rng.integers(2, size=60)
    model = LogisticRegression(l1_ratio=1)
    assert_same_search(model, {"C": [3, 10, 100]}, words, target, scoring="neg_log_loss")


def test_a_metric_that_writes_to_its_arguments_harms_nothing():
    def shifted_error(true, predicted):
        true += 1
        predicted += 1
        return -np.mean(abs(true - predicted) / true)

    target, scoring = abs(X[:, 0]), make_scorer(shifted_error)
    for cv in 3, ours.LeaveOneOut():
        grid = {"leaf_size": [1, 2]}
        assert_same_search(
            KNeighborsRegressor(), grid, X, target, scoring=scoring, cv=cv, return_train_score=False
        )
    assert_array_equal(target, abs(X[:, 0]))


def test_a_metric_sees_the_index_of_y():
    scoring = make_scorer(lambda true, predicted: np.mean(true.index * (true == predicted)))
    assert_same_search(KNeighborsClassifier(), NEIGHBORS, X, pd.Series(y), scoring=scoring)


@pytest.mark.parametrize("kind", [list, iter])
def test_token_lists_and_iterators_are_not_shared(kind):
    def truncate(documents, length):
        documents = list(documents)
        for tokens in documents:
            del tokens[length:]
        return documents

    texts = [f"w{i % 7} c{label}" for i, label in enumerate(y)]
    pipeline = Pipeline(
        [
            ("split", FunctionTransformer(lambda texts: kind([text.split() for text in texts]))),
            ("cut", FunctionTransformer(truncate)),
            ("count", CountVectorizer(analyzer=list)),
            ("model", LogisticRegression()),
        ]
    )
    assert_same_search(pipeline, {"cut__kw_args": [{"length": 1}, {"length": 2}]}, texts, y)


def test_a_splitters_random_state_is_not_shared():
    cv = ours.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    model = LogisticRegressionCV(Cs=3, cv=cv, refit=False)
    assert_same_search(model, {"tol": [1e-4] * 3}, X, y, scoring="neg_log_loss")


def test_weights_reach_a_scorer_that_wraps_the_models_own():
    scoring, weights = check_scoring(LogisticRegression()), {"sample_weight": np.arange(90) % 4}
    assert_same_search(LogisticRegression(), {"C": [1]}, X, y, fit_params=weights, scoring=scoring)


def test_one_forest_serves_every_number_of_trees(calls):
    grid, forest = (
        {"n_estimators": [3, 9, 1], "max_depth": [2, 4]},
        RandomForestClassifier(random_state=0),
    )
    options = {"scoring": "neg_brier_score", "fit_params": {"sample_weight": 1 + y}}
    assert_same_search(forest, grid, X, y, **options)
    grown = calls(_base, "grow_forest")
    ours.GridSearchCV(forest, grid, cv=3, refit=False).fit(X, y)
    assert [len(arguments[2]) for arguments in grown] == 6 * [9]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (linear_model.Ridge(), {"alpha": [0, 0.1, 50]}),
        (linear_model.RidgeClassifier(class_weight="balanced"), {"alpha": [0.1, 500]}),
        (linear_model.Lasso(), {"alpha": [0.01, 1, 0.1]}),
        (linear_model.ElasticNet(), {"alpha": [0.01, 0.1], "l1_ratio": [0.2, 1]}),
        (naive_bayes.GaussianNB(), {"var_smoothing": [1e-9, 3]}),
        (naive_bayes.MultinomialNB(), {"alpha": [0.1, 90], "fit_prior": [True, False]}),
        (naive_bayes.ComplementNB(), {"alpha": [0.1, 90], "norm": [True, False]}),
        (naive_bayes.BernoulliNB(), {"alpha": [0.1, 90]}),
        (naive_bayes.CategoricalNB(), {"alpha": [0.1, 90]}),
    ],
)
def test_one_pass_a_fold_serves_every_penalty_and_smoothing(model, grid, calls):
    assert_same_search(
        model, grid, abs(TIED), y, fit_params={"sample_weight": 1.5 + TIED[:, 0] % 2}
    )
    is_bayes = hasattr(model, "partial_fit")
    passes = calls(type(model), "_count") if is_bayes else calls(squares, "scatter_matrix")
    ours.GridSearchCV(model, grid, cv=3, refit=False).fit(abs(TIED), y)
    assert len(passes) == 3


def test_kernel_machines_share_their_rows_over_C(calls):
    X, y = blobs(900, n_classes=2, gap=0.5)
    assert_same_search(svm.SVC(tol=1e-8), {"C": [3, 0.1, 1]}, X, y, 1e-5, scoring="roc_auc")
    grid = {"C": [1, 0.1], "epsilon": [0.3, 0.1], "gamma": [0.1, 1]}
    assert_same_search(svm.SVR(tol=1e-8), grid, X, X[:, 0] * y, 1e-6)
    caches = calls(RowCache, "__init__")
    ours.GridSearchCV(svm.SVC(), {"C": [3, 0.1, 1]}, cv=3, refit=False).fit(X, y)
    assert len(caches) == 3


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (ensemble.AdaBoostClassifier(), "n_estimators"),
        (ensemble.HistGradientBoostingClassifier(min_samples_leaf=5), "max_iter"),
        (
            ensemble.HistGradientBoostingClassifier(
                early_stopping=True, tol=9, n_iter_no_change=4, random_state=0
            ),
            "max_iter",
        ),
    ],
)
def test_boosting_runs_once_for_every_number_of_rounds(model, name, calls):
    assert_same_search(model, {name: [3, 9, 1]}, X, y, scoring="neg_log_loss")
    fits = calls(type(model), "fit")
    ours.GridSearchCV(model, {name: [3, 9, 1]}, cv=3, refit=False).fit(X, y)
    assert len(fits) == 3

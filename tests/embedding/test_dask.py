"""Fits and predictions on a real cluster of worker processes."""

import os
from pathlib import Path

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fastclf import naive_bayes
from fastclf.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from fastclf.linear_model import LinearRegression, LogisticRegression, Ridge
from fastclf.model_selection import GridSearchCV, cross_val_score
from fastclf.neighbors import KNeighborsClassifier
from fastclf.preprocessing import StandardScaler
from fastclf.tree import DecisionTreeClassifier
from tests.catalogue import MODELS, answer, answer_method, counted_rows, fitted, name_of
from tests.samples import blobs

pytestmark = [
    pytest.mark.xdist_group("dask"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]
X, y = counted_rows(600)
X, y = X[y.argsort()], np.sort(y)  # so that most blocks lack some class
HEIGHTS = (1, 0, 199, 150, 250)


@pytest.fixture(scope="module", autouse=True)
def client():
    root = Path(__file__).parents[2]
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    path = {"PYTHONPATH": os.pathsep.join([str(root), str(root / "kernels")])}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, env=path, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def spread(array, heights=HEIGHTS):
    return da.from_array(array, (heights, *[3] * (array.ndim - 1)))


CHUNKED = [
    LogisticRegression(tol=1e-7),
    LogisticRegression(tol=1e-7, l1_ratio=0.5, C=0.05, class_weight="balanced"),
    LogisticRegression(tol=1e-7, fit_intercept=False),
    LinearRegression(),
    LinearRegression(positive=True, fit_intercept=False),
    Ridge(30),
    *(getattr(naive_bayes, name)() for name in naive_bayes.__all__),
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis("eigen", "auto", [0.2, 0.3, 0.5]),
    QuadraticDiscriminantAnalysis(),
    StandardScaler(),
]


@pytest.mark.parametrize("model", CHUNKED, ids=repr)
def test_a_fit_to_blocks_is_the_fit_in_memory(model, rng):
    assert_allclose(
        answer(fitted(model, spread(X), spread(y)), X), answer(fitted(model, X, y), X), atol=1e-6
    )
    if has_fit_parameter(model, "sample_weight"):
        weights = rng.random(len(y)) * (np.arange(len(y)) > 160)
        found = fitted(model, spread(X), y, sample_weight=spread(weights, 250))
        expected = fitted(model, X, y, sample_weight=weights)
        assert_allclose(answer(found, X), answer(expected, X), atol=1e-6)


@pytest.mark.parametrize(
    "model", [CHUNKED[0], LinearRegression(), LinearDiscriminantAnalysis()], ids=name_of
)
def test_far_collinear_and_rare_columns_keep_their_digits(model):
    rows = np.c_[
        X[:, :3], X[:, 3] + 1.7e9, X[:, 0] - X[:, 1], np.arange(600) % 250 == 3, 0 * y + 0.1
    ]
    found, expected = fitted(model, spread(rows), y), fitted(model, rows, y)
    assert_allclose(found.coef_, expected.coef_, atol=1e-5)
    assert_allclose(answer(found, rows), answer(expected, rows), atol=1e-5)


def test_a_polynomial_has_the_same_errors(rng):
    rows = np.linspace(1, 3, 600)[:, None] ** np.arange(1, 9)
    targets = rows[:, :2] + rng.normal(size=(600, 2))
    found, expected = (
        LinearRegression().fit(*pair).summary()
        for pair in [(spread(rows, 60), targets), (rows, targets)]
    )
    assert_allclose(found.estimates, expected.estimates, rtol=1e-5)
    assert_allclose(found.p_values, expected.p_values, rtol=1e-5)


def test_tall_rows_with_an_outlier_reach_the_optimum():
    rows, labels = blobs(60_000, 5, 2, gap=0.4)
    rows[7, 2] = 1e9
    found = LogisticRegression().fit(spread(rows, 9000), labels)
    assert_allclose(
        found.loss_curve_[-1], LogisticRegression().fit(rows, labels).loss_curve_[-1], 1e-7
    )


def test_wide_sparse_blocks_and_text_labels(rng):
    rows = sp.random_array((900, 7000), density=0.003, format="csr", rng=rng)
    labels = np.where(rows @ rng.normal(size=7000) > 0, "spam", "ham")
    blocks = da.from_array(sp.csr_matrix(rows), (300, -1), asarray=False)
    for model in LogisticRegression(), naive_bayes.MultinomialNB():
        found, expected = fitted(model, blocks, spread(labels, 400)), fitted(model, rows, labels)
        assert_allclose(found.predict_proba(blocks), expected.predict_proba(rows), atol=1e-3)
        assert found.classes_.tolist() == ["ham", "spam"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_every_model_predicts_block_by_block(model):
    model = fitted(model, X, y)
    for name in {answer_method(model), "predict" if hasattr(model, "predict") else "transform"}:
        lazy, expected = getattr(model, name)(spread(X, (300, 0, 300))), getattr(model, name)(X)
        assert (lazy.shape, lazy.dtype, lazy.numblocks[0]) == (expected.shape, expected.dtype, 3)
        assert_allclose(lazy.compute(), expected, atol=1e-9)


def test_a_lazy_prediction_outlives_a_refit_and_has_a_part_for_each_output():
    model = DecisionTreeClassifier(max_depth=2).fit(X, np.c_[y, y > 0])
    lazy, expected = model.predict_proba(spread(X)), model.predict_proba(X)
    model.fit(X, y[::-1])
    assert_array_equal(np.hstack(da.compute(*lazy)), np.hstack(expected))


def test_a_pipeline_takes_filtered_rows_and_leaves_them_alone():
    whole, labels, is_kept = spread(X, 100).persist(), spread(y, 100), X[:, 0] > 0
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    rows, targets = whole[whole[:, 0] > 0], labels[whole[:, 0] > 0]
    found = fitted(model, rows, targets).score(rows, targets)
    assert found == fitted(model, X[is_kept], y[is_kept]).score(X[is_kept], y[is_kept])
    assert_array_equal(whole, X)


def test_bad_blocks_are_located_and_change_nothing():
    holed, model = X.copy(), Ridge().fit(X, y)
    holed[205, 1] = np.nan
    with pytest.raises(ValueError, match=r"(?s)NaN, first at row 5, column 1.*starts at row 200"):
        model.fit(spread(holed), y)
    with pytest.raises(ValueError, match="600 rows"):
        model.fit(spread(X), y[1:])
    with pytest.raises(ValueError, match="weight is zero"):
        model.fit(spread(X), y, sample_weight=spread(0.0 * y))
    assert_array_equal(model.coef_, Ridge().fit(X, y).coef_)


def test_searches_run_on_the_workers_and_keep_their_shortcuts(tmp_path):
    def scorer(model, rows, labels):
        (tmp_path / f"{os.getpid()} {type(model._index()).__name__}").touch()
        return model.score(rows, labels)

    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5, 9]}, scoring=scorer)
    with joblib.parallel_config("dask"):
        found = clone(search).fit(X, y).cv_results_["mean_test_score"]
        scores = cross_val_score(Ridge(), X, X @ X[0])
    processes, indexes = zip(*(file.name.split() for file in tmp_path.iterdir()), strict=True)
    assert str(os.getpid()) not in processes
    assert set(indexes) == {"RememberingIndex"}
    assert_array_equal(found, search.fit(X, y).cv_results_["mean_test_score"])
    assert_array_equal(scores, cross_val_score(Ridge(), X, X @ X[0]))


def test_a_worker_that_dies_changes_nothing(tmp_path):
    def fragile(block, block_id):
        if block_id[0] == 4:
            visits = len(list(tmp_path.iterdir()))
            (tmp_path / str(visits)).touch()
            if visits == 4:
                os._exit(1)
        return block

    rows = spread(X).rechunk({1: -1})
    found = LogisticRegression().fit(rows.map_blocks(fragile, meta=X[:0]), y)
    assert len(list(tmp_path.iterdir())) > 5
    assert_array_equal(found.coef_, LogisticRegression().fit(rows, y).coef_)


def test_a_tall_logistic_fit_takes_few_trips_to_the_optimum(client, monkeypatch, rng):
    rows = rng.normal(size=(80_000, 4))
    labels = rows @ [1, -1, 0.5, 0] + rng.logistic(size=len(rows)) > 0
    trips, compute = [], dask.compute
    monkeypatch.setattr(dask, "compute", lambda *tasks: trips.append(tasks) or compute(*tasks))
    model = LogisticRegression().fit(da.from_array(rows, (20_000, -1)).persist(), labels)
    assert 3 < len(trips) <= 9
    assert_allclose(model.coef_, LogisticRegression(tol=1e-8).fit(rows, labels).coef_, atol=1e-4)

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric, pairwise_distances

from fastclf import neighbors
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from tests.samples import blobs

X, y = blobs(200)
QUERIES, _ = blobs(40, seed=1)
WEIGHTS = ["uniform", "distance", lambda distances: np.exp(-distances)]
SCALES = np.array([0.5, 2.0, 1.0, 9.0])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("target", [y, np.c_[y, y % 2 + 5], np.eye(3, dtype=int)[y]])
@pytest.mark.parametrize("queries", [QUERIES, None])
def test_votes_equal_scikit_learns(weights, target, queries):
    ours = KNeighborsClassifier(4, weights=weights).fit(X, target)
    theirs = sklearn.neighbors.KNeighborsClassifier(4, weights=weights).fit(X, target)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    assert_allclose(
        np.hstack(ours.predict_proba(queries)), np.hstack(theirs.predict_proba(queries))
    )


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("target", [X[:, 0], X[:, :1], X[:, 1:]])
def test_means_equal_scikit_learns(weights, target):
    ours = KNeighborsRegressor(weights=weights).fit(X, target)
    theirs = sklearn.neighbors.KNeighborsRegressor(weights=weights).fit(X, target)
    assert_allclose(ours.predict(QUERIES), theirs.predict(QUERIES), strict=True)
    assert ours.score(X, target) == pytest.approx(theirs.score(X, target))


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *(
            (name, {})
            for name in ("sqeuclidean", "cosine", "correlation", "canberra", "braycurtis")
        ),
        ("minkowski", {"p": 0.5}),
        ("minkowski", {"p": 3, "w": SCALES}),
        ("seuclidean", {"V": SCALES}),
        ("mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))}),
    ],
)
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_distances_equal_scipys(metric, params, algorithm):
    model = NearestNeighbors(metric=metric, p=None, metric_params=params, algorithm=algorithm)
    distances, indices = model.fit(X).kneighbors(QUERIES)
    truth = cdist(QUERIES, X, metric, **params)
    assert_array_equal(indices, truth.argsort()[:, :5])
    assert_allclose(distances, np.sort(truth)[:, :5], atol=1e-14)
    assert not model.kneighbors(X, 1)[0].any()


@pytest.mark.parametrize("metric", ["haversine", "nan_euclidean", "jaccard", "dice"])
def test_distances_equal_scikit_learns(metric):
    with_gaps = np.where(np.eye(4)[y], np.nan, X)
    rows = {"haversine": X[:, :2] / 3, "nan_euclidean": with_gaps}.get(metric, X > -1)
    distances, _ = NearestNeighbors(metric=metric).fit(rows).kneighbors(rows[:20], 60)
    truth = pairwise_distances(rows[:20], rows, metric=metric)
    assert_allclose(distances, np.sort(truth)[:, :60], atol=1e-7)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, np.inf])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_feature_weights_keep_ties_beside_an_outlier(p, algorithm, form, rng):
    rows = rng.integers(1, 4, (2000, 11)) * (rng.random((2000, 11)) < 0.09) * 1.0
    w = np.array([0, 4, 1, 2] + [0.25] * 7)
    rows[:, 0] *= 1e300
    rows[0] = 1e20
    model = NearestNeighbors(p=p, metric_params={"w": w}, algorithm=algorithm).fit(form(rows))
    distances, indices = model.kneighbors(rows[1:150], 9)
    truth = cdist(rows[1:150, 1:], rows[:, 1:], "minkowski", p=p, w=w[1:])
    assert_allclose(distances, np.sort(truth)[:, :9], rtol=1e-13)
    if p >= 1:  # the sums are then exact
        assert_array_equal(indices, truth.argsort(kind="stable")[:, :9])


@pytest.mark.parametrize(
    ("metric", "params", "rows", "query"),
    [
        ("mahalanobis", {"VI": [[1]]}, [[1e20], [1], [2], [3]], [3]),
        ("correlation", {}, [[1.7e308, -1.7e308, 1], [-1.7e308, 0, 1.7e308]], [1, 2, 3]),
        ("braycurtis", {}, [[1, 2], [0, 0]], [0, 0]),
        ("jensenshannon", {}, [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], [0.3, 0.6, 2.1]),
    ],
)
def test_outliers_and_zero_over_zero_do_not_hide_a_match(metric, params, rows, query):
    model = NearestNeighbors(metric=metric, metric_params=params).fit(rows)
    assert_allclose(np.ravel(model.kneighbors([query], 1)), [0, len(rows) - 1], atol=1e-7)


def test_a_callable_gets_the_kind_of_sparse_row_that_was_given():
    model = NearestNeighbors(metric=lambda a, b: 9 - (a * b.T)[0, 0])
    model.fit(sp.csr_matrix([[1.0, 0], [0, 5]]))
    assert_array_equal(np.ravel(model.kneighbors(sp.csr_matrix([[1.0, 1]]), 1)), [4, 1])


def test_balanced_votes_that_tie_go_to_the_first_class():
    model = KNeighborsClassifier(27, class_weight="balanced")
    assert model.fit(np.arange(27)[:, None], [0] * 6 + [1] * 21).predict([[0]]) == [0]


def test_every_way_to_give_a_metric_agrees():
    def gaps(a, b, factor):
        return factor * np.abs(a - b).sum()

    expected = NearestNeighbors(p=1).fit(X).kneighbors(QUERIES)
    for model in [
        NearestNeighbors(metric=gaps, metric_params={"factor": 1}),
        NearestNeighbors(metric=DistanceMetric.get_metric("manhattan")),
    ]:
        assert_allclose(model.fit(X).kneighbors(QUERIES), expected)
    model = NearestNeighbors(metric="precomputed").fit(cdist(X, X, "cityblock"))
    assert_allclose(model.kneighbors(cdist(QUERIES, X, "cityblock")), expected)
    graph = NearestNeighbors(p=1).fit(X).kneighbors_graph(QUERIES, 8, mode="distance")
    assert_allclose(model.kneighbors(graph), expected)
    with pytest.raises(ValueError, match="9 neighbours are needed"):
        model.kneighbors(graph, 9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_and_dense_rows_mix_freely(metric, density):
    rows = sp.random_array((300, 80), density=density, format="csr", rng=0)
    expected = NearestNeighbors(metric=metric).fit(rows.toarray()).kneighbors(rows[:50].toarray())
    for training, queries in (rows, rows), (rows, rows.toarray()), (rows.toarray(), rows):
        found = NearestNeighbors(metric=metric).fit(training).kneighbors(queries[:50])
        assert_array_equal(found, expected)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("include_self", [True, False, "auto"])
def test_graphs_equal_scikit_learns(mode, include_self):
    for name, size in ("kneighbors_graph", 4), ("radius_neighbors_graph", 1.5):
        ours, theirs = (
            getattr(module, name)(X, size, mode=mode, include_self=include_self)
            for module in (neighbors, sklearn.neighbors)
        )
        assert (type(ours), ours.nnz) == (type(theirs), theirs.nnz)
        assert_allclose(ours.toarray(), theirs.toarray())


def test_radius_results_come_by_row_or_by_distance():
    model, truth = NearestNeighbors(radius=2.5).fit(X), cdist(QUERIES, X)
    by_row = model.radius_neighbors(QUERIES, return_distance=False)
    distances, by_distance = model.radius_neighbors(QUERIES, sort_results=True)
    for q, row in enumerate(truth):
        assert_array_equal(by_row[q], np.flatnonzero(row <= 2.5))
        assert_array_equal(by_distance[q], row.argsort()[: len(by_row[q])])
        assert_allclose(distances[q], row[by_distance[q]])


def test_each_query_may_have_its_own_radius():
    model = NearestNeighbors().fit([[0], [1], [2], [3]])
    found = model.radius_neighbors([[0], [0]], [0.5, 2], return_distance=False)
    assert [indices.tolist() for indices in found] == [[0], [0, 1, 2]]


def test_a_row_among_its_duplicates_is_never_its_own_neighbour():
    indices = NearestNeighbors(n_neighbors=2).fit(np.zeros((5, 2))).kneighbors()[1]
    assert indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


@pytest.mark.parametrize("weights", ["distance", lambda d: np.where(d > 0, 1.0, np.inf)])
def test_an_exact_match_takes_all_the_weight(weights):
    assert_array_equal(
        KNeighborsClassifier(weights=weights).fit(X, y).predict_proba(X), np.eye(3)[y]
    )


def test_class_weight_scales_the_votes():
    rows, labels = [[0], [1], [2], [3]], ["a", "a", "a", "b"]
    model = KNeighborsClassifier(4, class_weight={"b": 5}).fit(rows, labels)
    assert_allclose(model.predict_proba([[0]]), [[3 / 8, 5 / 8]])
    assert model.predict([[0]]) == ["b"]
    model.set_params(class_weight="balanced").fit(rows, labels)
    assert_allclose(model.predict_proba([[0]]), [[0.5, 0.5]])
    model.set_params(n_neighbors=1, class_weight={"a": 0}).fit(rows, labels)
    assert_allclose(model.predict_proba([[0]]), [[1, 0]])


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_no_distance_matrix_is_held(metric, rng):
    rows = rng.normal(size=(5000, 20))
    model = NearestNeighbors(metric=metric, algorithm="brute", n_jobs=2).fit(rows)
    model.kneighbors(rows[:500])  # compiles
    tracemalloc.start()
    model.kneighbors(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KNeighborsClassifier(201).fit(X, y).predict(X), "n_neighbors = 201 is more than"),
        (lambda: NearestNeighbors().fit(X).kneighbors(n_neighbors=200), "the 199 rows"),
        (lambda: NearestNeighbors().fit(X).kneighbors(X, 0), "integer >= 1"),
        (lambda: NearestNeighbors().fit(X).radius_neighbors(X, np.nan), "'radius'"),
        (lambda: NearestNeighbors().fit(X).kneighbors_graph(mode="all"), "'mode'"),
        (lambda: NearestNeighbors(metric="precomputed").fit(abs(X)), "square"),
        (lambda: NearestNeighbors(metric="precomputed").fit(X[:4]), "Negative"),
        (lambda: NearestNeighbors(metric=lambda a, b: None).fit(X).kneighbors(), "no number"),
        (lambda: NearestNeighbors(metric="dice").fit(sp.eye_array(10**5)), "needs dense rows"),
        (lambda: NearestNeighbors(metric="seuclidean").fit(X), "needs 'V'"),
        (lambda: NearestNeighbors(metric_params={"w": [1, 2]}).fit(X), r"w has shape \(2,\)"),
        (lambda: NearestNeighbors(metric_params={"q": 1}).fit(X), r"does not take .*'q'"),
        (lambda: KNeighborsRegressor(weights=np.zeros_like).fit(X, y).predict(X), "zero weights"),
    ],
)
def test_impossible_requests_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

"""Each route of the search, against brute force in extended precision."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastclf_kernels.neighbors import metrics, projection, tile
from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.embeddings import unit_rows
from fastclf_kernels.neighbors.index import DenseIndex, Index, SparseIndex
from fastclf_kernels.neighbors.pairs import DensePairs
from fastclf_kernels.neighbors.scan import scan
from fastclf_kernels.neighbors.screens import choose_frame
from fastclf_kernels.runtime import thread_limit
from tests import twins
from tests.samples import KINDS, awkward_matrix

ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": 3.5}
METRICS = [*ORDERS, "cosine", "hamming"]
# Rows, features, queries and k, around the edges of tiles, lanes, leaves and nodes.
SHAPES = [
    (1, 1, 1, 1),
    (2, 3, 7, 2),
    (tile.WIDTH - 1, 7, tile.HEIGHT - 1, 3),
    (tile.WIDTH, 8, tile.HEIGHT, tile.WIDTH),
    (tile.WIDTH + 1, 9, tile.HEIGHT + 1, 1),
    (33, 1, 13, 33),
    (257, 2, 20, 40),
    (1500, 17, 25, 5),
]


class Forced(Index):
    """One dense route, whatever it costs."""

    def __init__(self, X, metric, route, basis=None):
        self.X, self.metric, self.route, self.basis = X, metric, route, basis

    def search(self, queries, found: Collector):
        pairs = DensePairs(self.metric, queries, self.X)
        if self.route == "scan":
            scan(pairs, len(self.X), found, 0, len(queries))
        else:
            tile.search(pairs, choose_frame(self.X, self.metric), self.basis, found)


def routes(X, metric):
    yield Forced(X, metric, "tile")
    yield DenseIndex(X, metric, "kd_tree")
    yield SparseIndex(sp.csr_array(X), metric)


def compiled(name, width):
    if name in ORDERS:
        return metrics.minkowski(ORDERS[name], width)
    return metrics.Cosine(2.0, width) if name == "cosine" else metrics.Hamming(0.0, width)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", METRICS)
def test_every_route_finds_the_true_neighbours_with_the_same_bits(name, kind, rng):
    for n_rows, width, n_queries, k in SHAPES:
        points = awkward_matrix(kind, n_rows + n_queries, width, rng)
        points = points[np.r_[n_queries : len(points), 0, 1:n_queries]]
        points[-1] = points[0]  # an exact match
        truth = twins.distances(points[n_rows:], points[:n_rows], name, ORDERS.get(name))
        X, queries = np.split(unit_rows(points) if name == "cosine" else points, [n_rows])
        metric = compiled(name, width)

        distances, indices = Forced(X, metric, "scan").nearest(queries, k)
        close = {"rtol": 1e-12, "atol": 1e-15 * (name == "cosine")}
        assert_allclose(distances, np.sort(truth)[:, :k], **close)
        assert_allclose(distances, np.take_along_axis(truth, indices, axis=1), **close)
        for route in routes(X, metric):
            other_distances, other_indices = route.nearest(queries, k)
            assert_array_equal(other_indices, indices, err_msg=f"{route} {X.shape}")
            assert_array_equal(other_distances, distances)


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "chebyshev", "hamming"])
def test_ties_go_to_the_earliest_row(name, rng):
    X = awkward_matrix("ties", 3000, 4, rng)
    gaps = np.abs(X[:40, None] - X)
    exact = {"euclidean": gaps**2, "manhattan": gaps, "hamming": gaps > 0}
    ranking = exact[name].sum(axis=-1) if name in exact else gaps.max(axis=-1)
    for route in routes(X, compiled(name, 4)):
        assert_array_equal(route.nearest(X[:40], 60)[1], ranking.argsort(kind="stable")[:, :60])


@pytest.mark.parametrize("radius", [0.0, 1.0, 2.0, np.inf])
def test_a_radius_includes_its_boundary_on_every_route(radius, rng):
    X = awkward_matrix("ties", 700, 5, rng)
    truth = np.sqrt(((X[:30, None] - X) ** 2).sum(axis=-1))
    for route in routes(X, compiled("euclidean", 5)):
        found = route.within(X[:30], radius).in_order(by_distance=False)
        assert_array_equal(found.indices, np.nonzero(truth <= radius)[1])
        assert_array_equal(found.distances, truth[truth <= radius])
        assert_array_equal(np.diff(found.indptr), (truth <= radius).sum(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_any_projection_leaves_the_answer_unchanged(kind, rng):
    X, queries = np.split(awkward_matrix(kind, 900, 30, rng), [850])
    metric = compiled("euclidean", 30)
    expected = Forced(X, metric, "scan").nearest(queries, 4)
    for depth in 1, 9, 30:
        basis = np.linalg.qr(rng.normal(size=(30, depth))).Q.astype(np.float32)
        assert_array_equal(Forced(X, metric, "tile", basis).nearest(queries, 4), expected)


def test_neighbours_too_close_for_float32_are_told_apart(rng):
    centres = 100 * rng.normal(size=(20, 12))
    X = centres.repeat(50, axis=0) + 1e-9 * rng.normal(size=(1000, 12))
    expected = twins.distances(centres, X, "euclidean").argsort()[:, :3]
    for route in routes(X, compiled("euclidean", 12)):
        assert_array_equal(route.nearest(centres, 3)[1], expected)


def test_a_projection_is_chosen_only_where_it_prunes(rng):
    noise = rng.normal(size=(24_000, 160)).astype(np.float32)
    flat = noise[:, :6] @ rng.normal(size=(6, 160)).astype(np.float32) + noise / 100
    metric = compiled("euclidean", 160)
    assert projection.choose_basis(noise, noise, choose_frame(noise, metric), 5) is None
    basis = projection.choose_basis(flat, flat, choose_frame(flat, metric), 5).astype(float)
    assert basis.shape[1] <= 16
    assert_allclose(basis.T @ basis, np.eye(basis.shape[1]), atol=2e-7)


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree"])
@pytest.mark.parametrize("width", [3, 150])
def test_large_searches_span_batches_and_threads(algorithm, width, rng):
    X = (rng.normal(size=(16_000, 3)) @ rng.normal(size=(3, width))).astype(np.float32)
    metric = compiled("euclidean", width)
    with thread_limit(3):
        distances, indices = DenseIndex(X, metric, algorithm).nearest(X, 3)
    expected = Forced(X, metric, "scan").nearest(X[::400].copy(), 3)
    assert_array_equal((distances[::400], indices[::400]), expected)


@pytest.mark.parametrize("kind", ["normal", "ties", "outlier", "sorted", "one-hot"])
@pytest.mark.parametrize("name", ["euclidean", "manhattan"])
def test_a_guessed_radius_changes_no_answer(kind, name, rng):
    if kind == "one-hot":
        rows = np.eye(9)[rng.integers(9, size=(3400, 3))].reshape(3400, -1)
    else:
        rows = awkward_matrix(kind, 3400, 6, rng)
    X, queries, metric = rows[:3000], rows[3000:], compiled(name, rows.shape[1])
    found = DenseIndex(X, metric, "brute").nearest(queries, 30)
    assert_array_equal(found, Forced(X, metric, "scan").nearest(queries, 30))

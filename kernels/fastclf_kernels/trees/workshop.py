"""One problem made ready for growing trees, and the memory that its threads pass among them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.categories import new_ranking
from fastclf_kernels.trees.dense import binned_features, plain_features
from fastclf_kernels.trees.extra import at_random
from fastclf_kernels.trees.growth import Frontier, Tools
from fastclf_kernels.trees.histograms import by_histogram
from fastclf_kernels.trees.nodes import NODE, SUBSET_BYTES, Nodes
from fastclf_kernels.trees.pairs import new_pairs
from fastclf_kernels.trees.problem import Goal, Plan, Problem
from fastclf_kernels.trees.space import COLUMN, new_space
from fastclf_kernels.trees.sparse import SparseFeatures, sparse_features, with_scratch
from fastclf_kernels.trees.sweeps import by_sweeping

_SMALL_ROWS = 200  # so few are never binned, which halves what a first fit must compile
_SMALL_VALUES = 1 << 16  # so few are made float64, to share one compiled kernel


def _is_swept(problem: Problem, settings: Plan) -> bool:
    """Whether every node is sorted."""
    is_plain = not (settings.is_random or problem.categories or sp.issparse(problem.X))
    return settings.criterion == "absolute_error" or (is_plain and len(problem.y) <= _SMALL_ROWS)


class Workshop:
    def __init__(self, problem: Problem, settings: Plan) -> None:
        self.problem, self.settings = problem, settings
        self.goal = Goal(problem, settings.criterion)
        self._is_swept = _is_swept(problem, settings)
        X, (n_rows, n_features), n_drawn = problem.X, problem.X.shape, settings.max_features
        X = X.astype(np.float64, copy=False) if X.size <= _SMALL_VALUES else X
        if sp.issparse(X):
            self._features: Any = sparse_features(X)
        elif self._is_swept or settings.is_random:
            self._features = plain_features(X, n_drawn)
        else:
            self._features = binned_features(X, problem.categories, n_drawn)
        self.columns = np.zeros(n_features, COLUMN)
        self.columns["n_categories"][list(problem.categories)] = list(problem.categories.values())
        self.columns["direction"] = 0 if settings.directions is None else settings.directions

        value_ns = (
            60 if settings.criterion == "absolute_error" else 4 + min(problem.n_classes, 80) // 4
        )
        n_values = X.size / n_rows * n_drawn / n_features + n_drawn * sp.issparse(X) / 64
        self.row_ns = value_ns * (n_values + 2) * problem.y.shape[1]  # at one node, roughly
        by_depth = 1 << min(settings.max_depth, 31)
        n_leaves = min(n_rows // settings.min_leaf_rows, by_depth, settings.max_leaves or n_rows)
        self._capacity = 2 * max(n_leaves, 1) - 1  # pages that no node touches cost nothing
        self._idle_tools: list[Tools] = []
        self._idle_nodes: list[Nodes] = []

    def nodes(self) -> contextlib.AbstractContextManager[Nodes]:
        return _borrowed(self._idle_nodes, self._new_nodes)

    @contextlib.contextmanager
    def tools(self, weights: Array) -> Iterator[Tools]:
        """For the tree whose rows have these weights."""
        with _borrowed(self._idle_tools, lambda: self._new_tools(weights)) as tools:
            tools.space.columns["stop"] = 0  # what was constant in another tree need not be here
            yield tools._replace(targets=tools.targets._replace(weights=weights))

    def _new_nodes(self) -> Nodes:
        values = np.empty((self._capacity, self.goal.shape[0] * self.goal.shape[1]))
        subsets = (
            np.empty((self._capacity, SUBSET_BYTES), np.uint8) if self.problem.categories else None
        )
        return Nodes(np.empty(self._capacity, NODE), values, subsets, np.empty(1, np.int64))

    def _new_tools(self, weights: Array) -> Tools:
        n_rows, features = len(weights), self._features
        if isinstance(features, SparseFeatures):
            features = with_scratch(features.bins, features.by_row, features.by_column)
        targets, width = self.goal.targets(weights)
        has_ladders = bool(self.problem.categories) or not (
            self._is_swept or self.settings.is_random
        )
        space = new_space(n_rows, width, self.columns, has_ladders)
        draws = np.tile(np.arange(len(self.columns), dtype=np.int32), (3, 1))
        fresh, ranked = np.empty((2, self._capacity + 1), np.int64)
        frontier = Frontier(fresh, ranked, np.zeros(2, np.int64))
        return Tools(features, targets, self._new_method(n_rows), space, draws, frontier)

    def _new_method(self, n_rows: int) -> Any:
        is_random = self.settings.is_random
        ranking = new_ranking(is_random) if self.problem.categories else None
        if self._is_swept:
            is_small = n_rows <= _SMALL_ROWS and self.settings.criterion != "absolute_error"
            return by_sweeping(n_rows, ranking, is_random, is_small)
        is_sparse = sp.issparse(self.problem.X)
        if is_random:
            return at_random(n_rows, ranking, is_sparse)
        sweeping = None if is_sparse else by_sweeping(n_rows, None, False, False, new_pairs())
        return by_histogram(n_rows, ranking, sweeping)


@contextlib.contextmanager
def _borrowed(idle: list[Any], make: Callable[[], Any]) -> Iterator[Any]:
    try:
        item = idle.pop()
    except IndexError:
        item = make()
    yield item
    idle.append(item)

"""Growing trees on one problem, a tree to a thread or one tree on all threads."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array, map_tasks, round_up
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.runtime.threads import checkpoint
from fastclf_kernels.trees.categories import new_ranking
from fastclf_kernels.trees.extra import AtRandom
from fastclf_kernels.trees.features import features_of, for_one_thread
from fastclf_kernels.trees.growth import Frontier, Limits, Tools, grow
from fastclf_kernels.trees.histograms import by_histogram
from fastclf_kernels.trees.ladder import BATCH
from fastclf_kernels.trees.nodes import NODE, SUBSET_BYTES, TIE, Nodes
from fastclf_kernels.trees.pairs import new_pairs
from fastclf_kernels.trees.problem import Goal, Problem, Settings
from fastclf_kernels.trees.space import COLUMN, new_space
from fastclf_kernels.trees.sweeps import by_sweeping

_CALL_NS = 100e6  # Ctrl-C is noticed between calls
_SHARED_NS = 1e6  # a search that is worth several threads
_SMALL_ROWS = 200  # so few are never binned, which halves what a first fit must compile
_SUBTREES = 16  # a lone tree is cut into at least so many
_ROOT_PARTS = 8
_NEVER = 2**62


def _is_swept(problem: Problem, settings: Settings) -> bool:
    """Whether every node is sorted."""
    is_plain = not (settings.is_random or problem.categories or sp.issparse(problem.X))
    return settings.criterion == "absolute_error" or (is_plain and len(problem.y) <= _SMALL_ROWS)


class Grower:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.goal = Goal(problem, settings.criterion)
        n_rows, n_features = problem.X.shape
        is_summed = settings.criterion != "absolute_error"
        self._is_swept = _is_swept(problem, settings)
        is_binned = not (self._is_swept or settings.is_random)
        self.features = features_of(problem.X, problem.categories, is_binned, settings.max_features)
        self.columns = np.zeros(n_features, COLUMN)
        self.columns["n_categories"][list(problem.categories)] = list(problem.categories.values())
        self.columns["direction"] = 0 if settings.directions is None else settings.directions

        n_values = problem.X.size / n_rows * settings.max_features / n_features
        value_ns = 4 if is_summed else 80
        self.row_ns = value_ns * (n_values + 2) * problem.y.shape[1]
        by_depth = 1 << min(settings.max_depth, 31)
        n_leaves = min(n_rows // settings.min_leaf_rows, by_depth, settings.max_leaves or n_rows)
        self._capacity = 2 * max(n_leaves, 1) - 1
        self._idle_tools: list[Tools] = []
        self._idle_nodes: list[Nodes] = []

    @contextlib.contextmanager
    def grown(self, seed: int, weights: Array | None, is_alone: bool) -> Iterator["Sapling"]:
        """A tree, whose memory is used again after the block. A row of weight 0 is left out."""
        try:
            nodes = self._idle_nodes.pop()
        except IndexError:
            values = np.empty((self._capacity, np.prod(self.goal.shape)))
            shape, count = (self._capacity, SUBSET_BYTES), np.empty(1, np.int64)
            subsets = np.empty(shape, np.uint8) if self.problem.categories else None
            nodes = Nodes(np.empty(self._capacity, NODE), values, subsets, count)
        sapling = Sapling(self, nodes, seed, weights)
        sapling.grow(is_alone)
        yield sapling
        self._idle_nodes.append(nodes)

    @contextlib.contextmanager
    def tools(self, weights: Array) -> Iterator[Tools]:
        try:
            tools = self._idle_tools.pop()
        except IndexError:
            tools = self._new_tools(weights)
        if tools.targets.weights is not weights:  # they last served another tree
            tools = tools._replace(targets=tools.targets._replace(weights=weights))
            tools.space.columns["stop"] = 0
        yield tools
        self._idle_tools.append(tools)

    def _new_tools(self, weights: Array) -> Tools:
        n_rows, is_random = len(weights), self.settings.is_random
        targets, width = self.goal.targets(weights)
        ranking = new_ranking(is_random) if self.problem.categories else None
        if self._is_swept:
            method: Any = by_sweeping(n_rows, ranking, is_random, n_rows <= _SMALL_ROWS)
        elif is_random:
            method = AtRandom(ranking, np.empty((2, n_rows), np.int32))
        else:
            is_sparse = sp.issparse(self.problem.X)
            sweeping = None if is_sparse else by_sweeping(n_rows, None, False, False, new_pairs())
            method = by_histogram(n_rows, ranking, sweeping)
        space = new_space(n_rows, width, self.columns)
        draws = np.tile(np.arange(len(self.columns), dtype=np.int32), (3, 1))
        fresh, ranked = np.empty((2, self._capacity + 1), np.int64)
        frontier = Frontier(fresh, ranked, np.zeros(2, np.int64))
        return Tools(for_one_thread(self.features), targets, method, space, draws, frontier)


class Sapling:
    """One tree's rows and nodes. Its shape depends on its seed alone, and not on the threads."""

    def __init__(self, grower: Grower, nodes: Nodes, seed: int, weights: Array | None) -> None:
        self.grower, self.nodes, settings = grower, nodes, grower.settings
        weights = np.ones(len(grower.problem.y)) if weights is None else weights
        total = float(weights.sum())
        self.weight_scale = 1.0 if 1 <= total <= 2.0**53 else float(unit_scale(total))
        self._weights, self.total = weights * self.weight_scale, total * self.weight_scale
        self._rows = np.arange(len(weights), dtype=np.int32).compress(self._weights > 0)
        self._limits = Limits(
            max_depth=settings.max_depth,
            min_split_rows=max(settings.min_split_rows, 2 * settings.min_leaf_rows),
            min_gain=grower.goal.cost(settings.min_decrease, self.total) or -np.inf,
            max_nodes=2 * settings.max_leaves - 1 if settings.max_leaves else 0,
            first_draw=0,
            max_features=settings.max_features,
            most_draws=len(grower.columns),
            is_random=settings.is_random,
            most_rows=int(_CALL_NS / grower.row_ns),
            budget=int(_CALL_NS / grower.row_ns),
        )
        nodes.records[:1], nodes.count[0], root = 0, 1, nodes.records[0]
        root["stop"], root["seed"] = len(self._rows), seed
        root["lower"], root["upper"] = -np.inf, np.inf

    def grow(self, is_alone: bool) -> None:
        if is_alone:
            most = max(len(self._rows) // _SUBTREES, int(_SHARED_NS / self.grower.row_ns))
            self._limits = self._limits._replace(most_rows=min(most, self._limits.most_rows))
        if self._limits.max_nodes:
            self._finish(0)
            return
        waiting, small = [0], []
        while waiting:
            large = [at for at in waiting if self._size(at) > self._limits.most_rows]
            small += [at for at in waiting if at not in large]
            self._search_in_parts(large)
            map_tasks(lambda at: self._run_once(self.nodes, at, budget=0), large)
            lefts = self.nodes.records["left"][large].tolist()
            waiting = [left + side for left in lefts if left for side in range(2)]
        map_tasks(self._finish, sorted(small, key=self._size, reverse=True))

    def _size(self, at: int) -> int:
        node = self.nodes.records[at]
        return int(node["stop"] - node["start"])

    @contextlib.contextmanager
    def _tools(self, at: int) -> Iterator[Tools]:
        with self.grower.tools(self._weights) as tools:
            search, settings = tools.space.search, self.grower.settings
            search["min_rows"] = settings.min_leaf_rows
            search["min_weight"] = settings.min_leaf_share * self.total or -np.inf
            tools.frontier.fresh[0], tools.frontier.sizes[:] = at, (1, 0)
            yield tools

    def _finish(self, at: int) -> None:
        """Grow all that lies below a node."""
        with self._tools(at) as tools:
            fresh, _, sizes = tools.frontier
            while grow(tools, self._limits, self.nodes, self._rows) and checkpoint():
                if sizes[0] and self._size(top := fresh[sizes[0] - 1]) > self._limits.most_rows:
                    self._search_in_parts([top])

    def _run_once(self, nodes: Nodes, at: int, **limits: int) -> None:
        with self._tools(at) as tools:
            grow(tools, self._limits._replace(most_rows=_NEVER, **limits), nodes, self._rows)

    def _search_in_parts(self, large: list[int]) -> None:
        """Search copies of each node, with some of its features in each, and keep the best."""
        parts = [(at, *draws) for at in large for draws in self._parts(at)]

        def search(part: tuple[int, int, int]) -> Nodes:
            at, start, stop = part
            records, values, subsets, _ = self.nodes
            subset = None if subsets is None else subsets[[at]]
            copy = Nodes(records[[at]], values[[at]], subset, np.zeros(1, np.int64))
            is_whole = stop - start == self._limits.max_features
            most = self._limits.most_draws if is_whole else stop
            self._run_once(
                copy, 0, first_draw=start, max_features=stop, most_draws=most, budget=0, max_nodes=1
            )
            return copy

        copies = map_tasks(search, parts)
        for at in large:
            own = [copy for part, copy in zip(parts, copies, strict=True) if part[0] == at]
            found = [copy for copy in own if copy.records["feature"][0] >= 0]
            if not found and len(own) > 1:  # more features may have to be drawn
                own = found = [search((at, 0, self._limits.max_features))]
            self._keep_best(at, found or own)

    def _parts(self, at: int) -> list[tuple[int, int]]:
        """Fewer for lower nodes, as those are searched side by side."""
        size, n_draws = self._size(at), self._limits.max_features
        count = max(_ROOT_PARTS * size / len(self._rows), size * self.grower.row_ns / _CALL_NS)
        count = max(count, 2 if self._limits.max_nodes else 1)
        if sp.issparse(self.grower.problem.X):
            count = min(count, 1 + size * self.grower.row_ns / _SHARED_NS)
        step = round_up(int(np.ceil(n_draws / np.ceil(count))), BATCH if n_draws > BATCH else 1)
        return [(start, min(start + step, n_draws)) for start in range(0, n_draws, step)]

    def _keep_best(self, at: int, copies: list[Nodes]) -> None:
        node, goal = copies[0].records[0], self.grower.goal
        tolerance = TIE * (node["weight"] * goal.shape[0] if goal.has_classes else node["cost"])
        enough = max(copy.records["gain"][0] for copy in copies) - tolerance
        best = next(copy for copy in copies if copy.records["gain"][0] >= enough)
        self.nodes.records[at], self.nodes.values[at] = best.records[0], best.values[0]
        if self.nodes.subsets is not None:
            self.nodes.subsets[at] = best.subsets

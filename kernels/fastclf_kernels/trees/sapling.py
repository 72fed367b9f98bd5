"""Growing one tree, on one thread or on all.

Threads share the features of each large node, and then take whole subtrees. How the work is cut
depends on the data alone, and each node has its own random numbers, so the tree is always the same.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclf_kernels.runtime import Array, map_tasks, round_up
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.runtime.threads import checkpoint
from fastclf_kernels.trees.growth import Limits, Tools, grow
from fastclf_kernels.trees.ladder import BATCH
from fastclf_kernels.trees.nodes import TIE, Nodes
from fastclf_kernels.trees.workshop import Workshop

_CALL_NS = 50e6  # Ctrl-C is noticed between calls
_SHARED_NS = 1e6  # a search that is worth several threads
_SUBTREES = 16  # a lone tree is cut into at least so many
_ROOT_PARTS = 8
_NEVER = 2**62


@contextlib.contextmanager
def grown(
    workshop: Workshop, seed: int, weights: Array | None, is_alone: bool
) -> Iterator[Sapling]:
    """A tree, whose memory is used again after the block. A row of weight 0 is left out."""
    with workshop.nodes() as nodes:
        sapling = Sapling(workshop, nodes, seed, weights)
        sapling.grow(is_alone)
        yield sapling


class Sapling:
    def __init__(self, workshop: Workshop, nodes: Nodes, seed: int, weights: Array | None) -> None:
        self.workshop, self.nodes, settings = workshop, nodes, workshop.settings
        weights = np.ones(len(workshop.problem.y)) if weights is None else weights
        total = float(weights.sum())
        self.weight_scale = 1.0 if 1 <= total <= 2.0**53 else float(unit_scale(total))
        self._weights, self.total = weights * self.weight_scale, total * self.weight_scale
        self._rows = np.arange(len(weights), dtype=np.int32).compress(self._weights > 0)
        self._limits = Limits(
            max_depth=settings.max_depth,
            min_split_rows=max(settings.min_split_rows, 2 * settings.min_leaf_rows),
            min_gain=workshop.goal.cost(settings.min_decrease, self.total) or -np.inf,
            max_nodes=2 * settings.max_leaves - 1 if settings.max_leaves else 0,
            first_draw=0,
            max_features=settings.max_features,
            most_draws=len(workshop.columns),
            is_random=settings.is_random,
            most_rows=int(_CALL_NS / workshop.row_ns),
            budget=int(_CALL_NS / workshop.row_ns),
        )
        nodes.records[:1], nodes.n_used[0], root = 0, 1, nodes.records[0]
        root["stop"], root["seed"] = len(self._rows), seed
        root["lower"], root["upper"] = -np.inf, np.inf

    def grow(self, is_alone: bool) -> None:
        if is_alone:
            most = max(len(self._rows) // _SUBTREES, int(_SHARED_NS / self.workshop.row_ns))
            self._limits = self._limits._replace(most_rows=min(most, self._limits.most_rows))
        if self._limits.max_nodes or len(self._rows) <= self._limits.most_rows:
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
        with self.workshop.tools(self._weights) as tools:
            search, settings = tools.space.search, self.workshop.settings
            search["min_rows"] = settings.min_leaf_rows
            search["min_weight"] = settings.min_leaf_share * self.total * (1 - TIE) or -np.inf
            tools.frontier.fresh[0], tools.frontier.sizes[:] = at, (1, 0)
            yield tools

    def _finish(self, at: int) -> None:
        """Grow all that lies below a node."""
        with self._tools(at) as tools:
            fresh, _, sizes = tools.frontier
            while grow(tools, self._limits, self.nodes, self._rows) and checkpoint():
                if sizes[0] and self._size(top := fresh[sizes[0] - 1]) > self._limits.most_rows:
                    self._search_in_parts([top])

    def _run_once(self, nodes: Nodes, at: int, **limits: Any) -> float:
        """Returns the tolerance of the node's gains, if it searched it."""
        with self._tools(at) as tools:
            grow(tools, self._limits._replace(most_rows=_NEVER, **limits), nodes, self._rows)
            return float(tools.space.search["tolerance"])

    def _search_in_parts(self, large: list[int]) -> None:
        """Search copies of each node, with some of its features in each, and keep the best."""
        parts = [(at, *draws) for at in large for draws in self._parts(at)]
        tolerances: dict[int, float] = {}

        def search(part: tuple[int, int, int]) -> Nodes:
            at, start, stop = part
            records, values, subsets, _ = self.nodes
            subset = None if subsets is None else subsets[[at]]
            copy = Nodes(records[[at]], values[[at]], subset, np.zeros(1, np.int64))
            is_whole = stop - start == self._limits.max_features
            most = self._limits.most_draws if is_whole else stop
            tolerances[at] = self._run_once(
                copy, 0, first_draw=start, max_features=stop, most_draws=most, budget=0, max_nodes=1
            )
            return copy

        copies = map_tasks(search, parts)
        for at in large:
            own = [copy for part, copy in zip(parts, copies, strict=True) if part[0] == at]
            found = [copy for copy in own if copy.records["feature"][0] >= 0]
            if not found and len(own) > 1:  # more features may have to be drawn
                own = found = [search((at, 0, self._limits.max_features))]
            self._keep_best(at, found or own, tolerances[at])

    def _parts(self, at: int) -> list[tuple[int, int]]:
        """Fewer for lower nodes, as those are searched side by side."""
        size, n_draws = self._size(at), self._limits.max_features
        count = max(_ROOT_PARTS * size / len(self._rows), size * self.workshop.row_ns / _CALL_NS)
        count = max(count, 2 if self._limits.max_nodes else 1)
        step = round_up(int(np.ceil(n_draws / np.ceil(count))), BATCH if n_draws > BATCH else 1)
        return [(start, min(start + step, n_draws)) for start in range(0, n_draws, step)]

    def _keep_best(self, at: int, copies: list[Nodes], tolerance: float) -> None:
        enough = max(copy.records["gain"][0] for copy in copies) - tolerance
        best = next(copy for copy in copies if copy.records["gain"][0] >= enough)
        self.nodes.records[at], self.nodes.values[at] = best.records[0], best.values[0]
        if self.nodes.subsets is not None:
            self.nodes.subsets[at] = best.subsets

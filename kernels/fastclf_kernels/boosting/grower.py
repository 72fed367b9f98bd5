"""Sets up the growing of trees on binned rows, and stores each when it is grown."""

import functools
from collections.abc import Callable

import numpy as np

from fastclf_kernels.boosting.bins import Binned
from fastclf_kernels.boosting.bundles import GROUP_SIZE, Groups, grouped
from fastclf_kernels.boosting.constraints import make_monotonic
from fastclf_kernels.boosting.histograms import BUNDLE_PITCH, LANES
from fastclf_kernels.boosting.nursery import (
    BOOSTED_NODE,
    PROGRESS,
    GrowthLimits,
    Nursery,
    Shards,
)
from fastclf_kernels.boosting.stages import CHOOSING, GROWN, NEW, TreeJob
from fastclf_kernels.runtime import Array, aligned_zeros, map_tasks
from fastclf_kernels.runtime.crew import crew_size, run_job
from fastclf_kernels.runtime.threads import checkpoint
from fastclf_kernels.trees.layout import Grove
from fastclf_kernels.trees.nodes import N_CODES, SUBSET_BYTES
from fastclf_kernels.trees.packing import arranged

_HISTOGRAM_BYTES = 256 << 20


type Refit = Callable[[list[Array], Array], Array] | None
"""`refit(rows, raw)` gives the leaves' values, in place of their Newton steps."""


class Grower:
    def __init__(self, bins: Binned, limits: GrowthLimits) -> None:
        n_features, n_rows = bins.codes.shape
        stage_ns = n_rows * n_features / 30 + 1.5 * bins.counts.sum()
        self._n_workers = min(crew_size(stage_ns), n_features, n_rows)
        self._new_bed = functools.partial(_Bed, bins, grouped(bins, self._n_workers), limits)
        self._shared = self._new_bed(self._n_workers)
        self._idle: list[_Bed] = []

    def grow(self, pairs: Array, raw: Array, seed: int, refit: Refit) -> list[tuple[Grove, Array]]:
        """For each output: a tree, which is added to `raw`, and its splits' gains.

        Threads take a tree each while there are enough, and share the rest. That changes no result.
        """

        def alone(k: int) -> tuple[Grove, Array]:
            try:
                bed = self._idle.pop()
            except IndexError:
                bed = self._new_bed(1)
            grown = bed.grow(pairs[k], raw[k], seed + k, refit)
            self._idle.append(bed)
            return grown

        n_alone = len(raw) - len(raw) % self._n_workers if self._n_workers > 1 else 0
        shared = (
            self._shared.grow(pairs[k], raw[k], seed + k, refit) for k in range(n_alone, len(raw))
        )
        return [*map_tasks(alone, range(n_alone)), *shared]


class _Bed:
    """Where one tree at a time grows."""

    def __init__(self, bins: Binned, groups: Groups, limits: GrowthLimits, n_workers: int) -> None:
        self._bins, self._groups, self._n_workers = bins, groups, n_workers
        n_features, n_rows = bins.codes.shape
        n_groups = len(groups.words)
        offsets = np.append(0, np.cumsum(3 * LANES * (bins.counts // LANES + 1)))
        n_leaves = max(n_rows // limits.least_rows, 1)
        self._limits = limits._replace(
            most_leaves=limits.most_leaves * (limits.most_leaves < n_leaves)
        )
        n_leaves = min(self._limits.most_leaves or n_leaves, 2 ** min(limits.most_depth, 62))
        n_slots = (
            min(n_leaves if self._limits.most_leaves else 32, _HISTOGRAM_BYTES // (8 * offsets[-1]))
            + 3
        )
        self._shards = Shards(
            bounds=np.arange(n_workers + 1) * n_rows // n_workers,
            rows=np.empty(n_rows, np.uint32),
            spare=np.empty(n_rows, np.uint32),
            ranges=np.empty((n_workers, 2 * n_leaves + 8, 2), np.int64),
            flags=np.empty(n_rows, np.uint8),
            moves=np.empty((n_workers, N_CODES), np.uint8),
        )
        self._nursery = Nursery(
            progress=np.zeros(1, PROGRESS)[0],
            nodes=np.zeros(2 * n_leaves, BOOSTED_NODE),
            subsets=np.zeros((2 * n_leaves, SUBSET_BYTES), np.uint8),
            waiting=np.empty(n_leaves, np.int64),
            histograms=aligned_zeros((int(n_slots), int(offsets[-1]))),
            offsets=offsets,
            free_slots=np.empty(n_slots, np.int64),
            is_allowed=np.empty((2, n_features), bool),
            offers=np.zeros((n_groups, 3), BOOSTED_NODE),  # a spare keeps threads off each other's
            offered_subsets=np.zeros((n_groups, 2, SUBSET_BYTES), np.uint8),
            cells=aligned_zeros((n_workers, (GROUP_SIZE + 1) * BUNDLE_PITCH)),
            space=aligned_zeros((n_workers, 4 * N_CODES)),
            order=np.empty((n_workers, N_CODES), np.int64),
        )

    def grow(self, pairs: Array, raw: Array, seed: int, refit: Refit) -> tuple[Grove, Array]:
        limits, nursery, progress = self._limits, self._nursery, self._nursery.progress
        progress["seed"] = seed
        self._run(NEW, pairs, raw[:0] if refit else raw)
        nodes, categories = nursery.nodes[: progress["n_nodes"]], self._bins.n_categories
        subsets = nursery.subsets if categories.any() else None
        tree, inner, leaves = arranged(nodes, subsets, categories)
        if refit:
            nodes["value"][leaves] = refit(self._rows_of(leaves), raw)
            if limits.directions.any():
                make_monotonic(nodes, limits.directions)
            self._run(CHOOSING, pairs, raw)  # no leaf is left to choose, so this adds their values
        values = nodes["value"][leaves, None] * limits.learning_rate
        return tree._replace(values=values), nodes["gain"][inner]

    def _run(self, stage: int, pairs: Array, raw: Array) -> None:
        job = TreeJob(
            self._limits, self._bins, self._groups, self._shards, self._nursery, pairs, raw
        )
        self._nursery.progress["stage"] = stage
        while self._nursery.progress["stage"] != GROWN and checkpoint():
            run_job(job, max(len(self._groups.words), self._n_workers), self._n_workers)

    def _rows_of(self, nodes: Array) -> list[Array]:
        rows = self._shards.rows
        by_node = self._shards.ranges[:, nodes].swapaxes(0, 1).tolist()
        return [np.concatenate([rows[start:stop] for start, stop in own]) for own in by_node]

"""Whole fits: one tree, or many on samples of the rows."""

from collections.abc import Callable, Sequence

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, map_tasks
from fastclf_kernels.trees.layout import Grove, joined
from fastclf_kernels.trees.packing import pack
from fastclf_kernels.trees.prediction import add_values
from fastclf_kernels.trees.problem import Plan, Problem
from fastclf_kernels.trees.pruning import prune, pruning_path
from fastclf_kernels.trees.sapling import grown
from fastclf_kernels.trees.walk import final_states
from fastclf_kernels.trees.workshop import Workshop

_TASK_NS = 2e6  # small trees are grown several to a task
_SHORTEST_TREE_NS = 100_000  # below this Python's share, which threads only contend for, is most
_WAVE = 16  # trees whose out-of-bag predictions are held at once


class Sampler:
    """The rows of each tree. A seed draws the same ones as it does in scikit-learn."""

    def __init__(self, n_rows: int, n_draws: int | None, weights: Array | None) -> None:
        """With no draws, a tree has every row."""
        self.n_rows, self._n_draws, self._chances = n_rows, n_draws, None
        if n_draws and weights is not None:
            chances = (weights / weights.sum()).cumsum()
            self._chances = chances / chances[-1]

    def draw(self, seed: int, generator: np.random.RandomState, in_order: bool = True) -> Array:
        if self._n_draws is None:
            return np.arange(self.n_rows)
        generator.seed(seed)
        if self._chances is None:
            return generator.randint(0, self.n_rows, self._n_draws)
        points = generator.random_sample(self._n_draws)
        return np.searchsorted(self._chances, points if in_order else np.sort(points), "right")

    def counts(self, seed: int, generator: np.random.RandomState) -> Array:
        return np.bincount(self.draw(seed, generator, in_order=False), minlength=self.n_rows)


def grow_tree(problem: Problem, settings: Plan, seed: int, weights: Array | None) -> Grove:
    return _finished(Workshop(problem, settings), seed, weights, is_alone=True)


def tree_pruning_path(
    problem: Problem, settings: Plan, seed: int, weights: Array | None
) -> tuple[Array, Array]:
    with grown(Workshop(problem, settings), seed, weights, is_alone=True) as sapling:
        return pruning_path(sapling)


def grow_forest(
    problem: Problem,
    settings: Plan,
    seeds: Sequence[int],
    weigh: Callable[[int, np.random.RandomState], Array | None],
    advance: Callable[[], None],
) -> Grove:
    """`weigh` gives the rows' weights in the tree of a seed, with a generator that it may use."""
    workshop, n_rows = Workshop(problem, settings), len(problem.y)

    def task(own: Sequence[int]) -> list[Grove]:
        trees, generator = [], np.random.RandomState(0)  # slow to make, and quick to seed
        for seed in own:
            trees.append(_finished(workshop, seed, weigh(seed, generator), is_alone=False))
            advance()
        return trees

    tree_ns = workshop.row_ns * n_rows * min(n_rows.bit_length(), settings.max_depth)
    step = len(seeds) if tree_ns < _SHORTEST_TREE_NS else int(_TASK_NS / tree_ns) + 1
    batches = map_tasks(task, [seeds[at : at + step] for at in range(0, len(seeds), step)])
    return joined([tree for batch in batches for tree in batch])


def _finished(workshop: Workshop, seed: int, weights: Array | None, is_alone: bool) -> Grove:
    with grown(workshop, seed, weights, is_alone) as sapling:
        if workshop.settings.ccp_alpha > 0:
            prune(sapling, workshop.settings.ccp_alpha)
        return pack(sapling)


def out_of_bag(
    grove: Grove, X: Matrix, draws: Sequence[tuple[Sampler, int]]
) -> tuple[Array, Array]:
    """For each row, the sum of the predictions of the trees that left it out, and their number."""
    width = grove.shape[0] * grove.shape[1]
    totals = np.zeros((X.shape[0], width))
    counts = np.zeros(X.shape[0], np.int64)

    def task(t: int) -> tuple[Array, Array]:
        sampler, seed = draws[t]
        rows = np.flatnonzero(sampler.counts(seed, np.random.RandomState(0)) == 0)
        tree, values = grove.part(t, t + 1), np.zeros((len(rows), width))
        if len(rows):
            add_values(tree, final_states(tree, X, rows), values)
        return rows, values

    for start in range(0, grove.n_trees, _WAVE):
        for rows, values in map_tasks(task, range(start, min(start + _WAVE, grove.n_trees))):
            totals[rows] = totals.take(rows, axis=0) + values
            counts[rows] += 1
    return totals, counts

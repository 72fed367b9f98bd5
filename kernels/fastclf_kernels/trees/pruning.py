"""Cost-complexity pruning: the smallest tree of least `cost + alpha * leaves`.

Both functions rely on children being numbered after their parent.
"""

import heapq

import numpy as np

from fastclf_kernels.runtime import Array, kernel
from fastclf_kernels.trees.sapling import Sapling

_ROUNDING = 1e-11  # of a gain; so an alpha from the path does prune its branch


def prune(sapling: Sapling, alpha: float) -> None:
    records = sapling.nodes.records[: sapling.nodes.n_used[0]]
    price = sapling.workshop.goal.cost(alpha, sapling.total) * (1 + _ROUNDING)
    _prune(records, price, np.zeros(len(records)))


@kernel
def _prune(records: Array, price: float, profits: Array) -> None:
    for at in range(len(records) - 1, -1, -1):
        node = records[at]
        if node.left:
            profits[at] = max(node.gain - price + profits[node.left] + profits[node.left + 1], 0.0)
            node.left *= profits[at] > 0


def pruning_path(sapling: Sapling) -> tuple[Array, Array]:
    """Each alpha at which a branch goes, after 0, and the impurity of the leaves that are left.

    A subtree is a heap of branches, by their gain for each split. A split goes together with the
    branches beneath it that are worth as much as it is, as those cannot outlast it.
    """
    records = sapling.nodes.records[: sapling.nodes.n_used[0]]
    lefts = records["left"].tolist()
    gains = np.maximum(records["gain"], 0).tolist()
    heaps: dict[int, list[tuple[float, int]]] = {}
    for at in np.flatnonzero(records["left"])[::-1].tolist():
        lighter, heap = sorted((heaps.pop(lefts[at] + side, []) for side in (0, 1)), key=len)
        for branch in lighter:
            heapq.heappush(heap, branch)
        gain, size = gains[at], 1
        while heap and -heap[0][0] * size >= gain * (1 - _ROUNDING):
            negated, count = heapq.heappop(heap)
            gain, size = gain - negated * count, size + count
        heapq.heappush(heap, (-gain / size, size))
        heaps[at] = heap
    negated_prices, sizes = np.array([(0, 0), *sorted(heaps.get(0, []), reverse=True)], float).T
    costs = np.sort(records["cost"][records["left"] == 0]).sum() - (negated_prices * sizes).cumsum()
    impurity = sapling.workshop.goal.impurity
    return impurity(abs(negated_prices), sapling.total), impurity(costs, sapling.total)

"""The state of a growing tree."""

from typing import Any, NamedTuple

from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.nodes import record_type

# A node has `stop - start` rows, and `weight` is their curvature. Its children are `left` and
# `left + 1`, and a leaf has `left` = 0. `slot` holds its histogram, unless it is -1.
BOOSTED_NODE = record_type(
    f8="gradient weight value lower upper gain threshold "
    "left_gradient left_weight left_value right_value",
    i8="start stop depth parent left feature code n_left slot",
    bool="missing_left",
)
# `small` and `large` are the nodes of this stage, or -1.
PROGRESS = record_type(
    i8="stage n_nodes n_open n_free small large work", u8="seed", bool="subtracts"
)


class GrowthLimits(NamedTuple):
    most_leaves: int  # 0 for no limit
    most_depth: int
    least_rows: int
    least_curvature: float
    l2: float
    category_prior: float  # curvature that is added to each category's, to order them
    most_value: float  # of a leaf, before the learning rate
    learning_rate: float
    feature_share: float
    most_interacting: int  # features on one path
    directions: Array
    sets: Array  # by set and feature; a path keeps to one of them


class Shards(NamedTuple):
    """Each is a range of the rows, within which a node's lie together and in order."""

    bounds: Array
    rows: Array
    spare: Array
    ranges: Array  # by shard and node: start and stop
    flags: Array
    moves: Array  # by shard and code: whether its rows go to the smaller side


class Nursery(NamedTuple):
    progress: Any
    nodes: Array
    subsets: Array  # for each node, a bit for each code that goes left
    waiting: Array  # nodes that could split, with the next last
    histograms: Array  # by slot
    offsets: Array  # of each feature's in a slot, and one past the last
    free_slots: Array
    is_allowed: Array  # for `small` and `large`, by feature
    offers: Array  # their best splits, by group: copies of the node
    offered_subsets: Array
    cells: Array  # these last are space for each worker
    space: Array
    order: Array

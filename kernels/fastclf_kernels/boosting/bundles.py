"""Features in bundles, so that one addition to a histogram serves several.

Features can share a byte if their codes occur in at most 256 combinations, as those of one-hot
columns do, or a place's latitude and longitude. Bundles are in groups, one for each task.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.boosting.bins import Binned
from fastclf_kernels.runtime import Array, kernel, map_spans, round_up
from fastclf_kernels.trees.nodes import N_CODES

_FEWEST_ROWS = 5000  # with fewer, taking a bundle apart costs more than it saves
_MOST_TRIED = 16
GROUP_SIZE = 8  # bundles, whose codes fill one word


class Groups(NamedTuple):
    words: Array  # by group and row: a byte for each bundle, from the lowest
    widths: Array  # the bundles in each
    features: Array  # by group, and then in order
    firsts: Array  # of each group among those, and one past the last
    lanes: Array  # by feature: its bundle's place in its group
    n_joint: Array  # by group and bundle: its codes, or 0 for a lone feature
    # By feature. Most of a bundle's codes stand for the same one of a feature's, so are not listed.
    commonest: Array
    n_listed: Array
    listed: Array  # pairs of the bundle's code and its own


def grouped(bins: Binned, n_workers: int) -> Groups:
    n_features, n_rows = bins.codes.shape
    bundles, members, own_codes, n_joint = _bundled(bins)
    most = min(len(bundles), len(bundles) // 2 + 1)  # as each group takes a whole word a row
    n_groups = min(round_up(-(-len(bundles) // GROUP_SIZE), n_workers), most)
    parts = [range(group, len(bundles), n_groups) for group in range(n_groups)]
    codes = np.zeros((n_groups, n_rows, GROUP_SIZE), np.uint8)
    lanes = np.empty(n_features, np.int64)
    for at, features in enumerate(members):
        lanes[features] = at // n_groups

    def task(start: int, stop: int) -> None:
        for at in (at for part in parts[start:stop] for at in part):
            codes[at % n_groups, :, at // n_groups] = bundles[at]

    map_spans(task, n_groups, 0.6 * codes[0].size)
    lists = [sorted(j for at in part for j in members[at]) for part in parts]
    widths = np.array([len(part) for part in parts])
    firsts = np.cumsum([0, *map(len, lists)])
    sizes = np.zeros((n_groups, len(parts[0])), np.int64)
    commonest = np.zeros(n_features, np.int64)
    n_listed = np.zeros(n_features, np.int64)
    listed = np.zeros((n_features, N_CODES, 2), np.uint8)
    for at, features in enumerate(members):
        sizes[at % n_groups, at // n_groups] = count = n_joint[features[0]]
        for j in features if count else ():
            commonest[j] = np.bincount(own := own_codes[j, :count]).argmax()
            n_listed[j] = len(others := np.flatnonzero(own != commonest[j]))
            listed[j, : len(others)] = np.column_stack([others, own[others]])
    words = codes.view("<i8")[..., 0]
    return Groups(
        words, widths, np.concatenate(lists), firsts, lanes, sizes, commonest, n_listed, listed
    )


def _bundled(bins: Binned) -> tuple[list[Array], list[list[int]], Array, Array]:
    """From the most bins to the fewest, each feature joins the first recent bundle with room."""
    n_features, n_rows = bins.codes.shape
    bundles: list[Array] = []
    members: list[list[int]] = []
    own_codes = np.tile(np.arange(N_CODES, dtype=np.uint8), (n_features, 1))
    n_joint = np.zeros(n_features, np.int64)
    joint = np.empty(n_rows, np.uint8)
    pairs = np.empty((2, N_CODES), np.uint8)
    table = np.full((N_CODES, N_CODES), -1, np.int16)
    for j in np.argsort(-bins.counts, kind="stable").tolist():
        could_join = n_rows >= _FEWEST_ROWS and bins.counts[j] < N_CODES - 1
        for at in range(max(len(bundles) - _MOST_TRIED, 0), len(bundles) * could_join):
            if count := _join(bundles[at], bins.codes[j], table, pairs, joint):
                own_codes[members[at], :count] = own_codes[members[at]][:, pairs[0, :count]]
                members[at].append(j)
                own_codes[j, :count] = pairs[1, :count]
                n_joint[members[at]] = count
                bundles[at] = joint.copy()
                break
        else:
            bundles.append(bins.codes[j])
            members.append([j])
    return bundles, members, own_codes, n_joint


@kernel
def _join(first: Array, second: Array, table: Array, pairs: Array, joint: Array) -> int:
    """Number the pairs that occur. Returns their count, or 0 if there are too many."""
    count, fits = 0, True
    for i in range(len(first)):
        if table[first[i], second[i]] < 0:
            fits = count < N_CODES
            if not fits:
                break
            table[first[i], second[i]] = count
            pairs[0, count] = first[i]
            pairs[1, count] = second[i]
            count += 1
        joint[i] = table[first[i], second[i]]
    for at in range(count):
        table[pairs[0, at], pairs[1, at]] = -1
    return count * fits

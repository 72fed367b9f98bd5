"""From neighbours to predictions."""

from collections.abc import Callable

import numpy as np

from fastclf_kernels.runtime import Array, kernel, uint64

_FEW_VOTES = 2000  # these are not worth compiling for
_BATCH_VALUES = 1 << 18  # of votes or targets at a time, so that they stay in cache


def inverse_distances(distances: Array) -> Array:
    """Weights in proportion to 1 / distance, for sorted rows. Exact matches take all the weight."""
    nearest = distances[:, :1]
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances != nearest)


def finite_weights(weights: Array) -> Array:
    """1 / d and its kin are infinite at an exact match, which then takes all the weight."""
    matches = np.isposinf(weights)
    return np.where(matches.any(axis=1, keepdims=True), matches, weights)


def class_shares(
    labels: Array, indices: Array, weights: Array | None, class_weights: Array
) -> Array:
    """Each class's share of the votes, given all rows' labels and each query's neighbours."""
    votes = _tally(labels, indices, weights, class_weights)
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def winners(labels: Array, indices: Array, weights: Array | None, class_weights: Array) -> Array:
    """The class with the most votes; of several, the first."""

    def elect(batch: slice) -> Array:
        votes = _tally(
            labels, indices[batch], None if weights is None else weights[batch], class_weights
        )
        return np.asarray(votes.argmax(axis=1))

    return _in_batches(elect, len(indices), len(class_weights))


def weighted_means(targets: Array, indices: Array, weights: Array | None) -> Array:
    """The mean target of each query's neighbours."""

    def average(batch: slice) -> Array:
        chosen = targets[indices[batch]]
        if weights is None:
            return np.asarray(chosen.mean(axis=1, dtype=np.float64), targets.dtype)
        shares = weights[batch] / weights[batch].sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("qk,qk...->q...", shares, chosen))

    return _in_batches(average, len(indices), indices.shape[1] * targets[0].size)


def without_self(distances: Array, indices: Array) -> tuple[Array, Array]:
    """Drop row `q` from the neighbours of query `q` or, where duplicates crowd it out, the last."""
    dropped = indices == np.arange(len(indices))[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    shape = len(indices), -1
    return distances[~dropped].reshape(shape), indices[~dropped].reshape(shape)


def _tally(labels: Array, indices: Array, weights: Array | None, class_weights: Array) -> Array:
    votes = np.zeros((len(indices), len(class_weights)))
    if indices.size < _FEW_VOTES:
        cells = np.arange(len(indices))[:, None], labels[indices]
        np.add.at(votes, cells, 1.0 if weights is None else weights)
    else:
        _add_votes(labels, indices, weights, votes)
    if (class_weights == 1).all():
        return votes
    scaled = votes * class_weights
    most = scaled.max(axis=1, keepdims=True)
    scaled = np.where(scaled >= most * (1 - 1e-15), most, scaled)  # weights such as 1/3 are rounded
    # Where only classes of weight zero have votes, scaling has nothing to choose between.
    return np.where(most > 0, scaled, votes)


@kernel
def _add_votes(labels: Array, indices: Array, weights: Array | None, votes: Array) -> None:
    for q in range(len(indices)):
        for at in range(indices.shape[1]):
            label = labels[uint64(indices[q, at])]
            votes[q, uint64(label)] += 1.0 if weights is None else weights[q, at]


def _in_batches(task: Callable[[slice], Array], n_queries: int, width: int) -> Array:
    step = _BATCH_VALUES // width + 1
    return np.concatenate([task(slice(at, at + step)) for at in range(0, n_queries, step)])

"""AdaBoost's rule for many classes: SAMME (Zhu, Zou, Rosset and Hastie, 2009)."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array

type Learn = Callable[[Array], tuple[Any, Array]]
"""From weights to a fitted member, and the class that it predicts for each row."""

_LIGHTEST = np.finfo(np.float64).eps


class Voter(NamedTuple):
    member: Any
    vote: float
    error: float  # as a share of the weight


def voters(
    learn: Learn, labels: Array, weights: Array, n_classes: int, rate: float
) -> Iterator[Voter]:
    """They end with one that makes no error, or before one that is no better than chance."""
    weights, n_rivals = weights / weights.sum(), n_classes - 1
    while True:
        weights = np.maximum(weights, _LIGHTEST)
        member, predicted = learn(weights)
        missed = weights * (predicted != labels)
        total, error = weights.sum(), missed.sum()
        if not error:
            yield Voter(member, 1.0, 0.0)
            return
        share = error / total
        if share >= n_rivals / n_classes:
            return
        vote = rate * math.log(n_rivals * (1 - share) / share)
        yield Voter(member, vote, share)
        shrink = math.exp(-vote)  # the right rows fall, as the wrong ones could overflow
        total = error + (total - error) * shrink
        weights = missed * ((1 - shrink) / total) + weights * (shrink / total)


def mean_votes(votes: Array) -> Array:
    """A member adds its weight to its class, and takes that evenly from the others."""
    shares = votes / votes.sum(axis=1, keepdims=True)
    n = votes.shape[1]
    means: Array = (n * shares - 1) / max(n - 1, 1)
    return means[:, 1] - means[:, 0] if n == 2 else means


def vote_probabilities(votes: Array, log: bool = False) -> Array:
    n_rows, n_classes = votes.shape
    if n_classes == 1:
        return np.full_like(votes, not log)
    return class_probabilities(mean_votes(votes).reshape(n_rows, -1) / (n_classes - 1), log)

"""Agreement beyond chance, from a tally. Nothing here needs a matrix of every pair of classes."""

import math

import numpy as np

from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import Tally


def correlation(tally: Tally) -> float:
    """Matthews's coefficient. Each covariance is a chance of disagreement, so none cancels."""
    found, true, predicted = _shares(tally, 0)
    others = _other_than(predicted)
    spreads = float(true @ _other_than(true)), float(predicted @ others)
    if min(spreads) <= 0:
        return 0.0
    if found == 0:
        return 1.0
    scale = math.sqrt(spreads[0] * spreads[1]) or math.sqrt(spreads[0]) * math.sqrt(spreads[1])
    return max((float(true @ others) - found) / scale, -1.0)


def disagreements(tally: Tally, power: int) -> tuple[float, float]:
    """The mean of |true - predicted| ** power over unequal positions, as found and by chance."""
    found, true, predicted = _shares(tally, power)
    if power == 0:
        return found, float(true @ _other_than(predicted))
    below, above = predicted.cumsum(), predicted[::-1].cumsum()
    if power == 2:  # d² is the sum of the first d odd numbers
        below, above = (2 * side.cumsum() - side for side in (below, above))
    return found, float(true[1:] @ below.cumsum()[:-1] + true[-2::-1] @ above.cumsum()[:-1])


def _shares(tally: Tally, power: int) -> tuple[float, Array, Array]:
    """The mean disagreement, and each class's share of the true and of the predicted labels."""
    size = len(tally.classes)
    weights = tally.weights / (tally.weights.sum() or 1)
    gaps = abs(tally.true - tally.predicted)
    found = float((weights * (gaps**power if power else gaps > 0)).sum())
    return (
        found,
        np.bincount(tally.true, weights, size),
        np.bincount(tally.predicted, weights, size),
    )


def _other_than(shares: Array) -> Array:
    """For each class, the sum of the others' shares. Taken from the total, a small one is lost."""
    others = np.zeros(len(shares))
    others[1:] = shares[:-1].cumsum()
    others[:-1] += shares[:0:-1].cumsum()[::-1]
    return others

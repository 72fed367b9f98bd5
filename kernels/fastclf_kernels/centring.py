"""Means, and sums of squares about them, that keep their digits and usually take one pass."""

from collections.abc import Callable

from fastclf_kernels.runtime import Array, kernel

MOST_CANCELLED = 0.99  # of a sum of squares: two digits


def centre(sums_about: Callable[[], Array], origins: Array) -> Array:
    """Move each variable's origin to its mean. Returns its total weight and its sum of squares.

    `sums_about()` gives three rows: the weighted sums of (x - origin) to the powers 0, 1 and 2. An
    origin should start as one of the values, so that a constant deviates by exactly 0. Should one
    prove to be far from its mean, the sums are taken again. A variable of no weight is not moved.
    """
    for _ in range(2):
        sums = sums_about()
        if _move_to_means(sums, origins):
            break
    return sums[::2]


@kernel
def _move_to_means(sums: Array, origins: Array) -> bool:
    is_accurate = True
    for j in range(len(origins)):
        shift = sums[1, j] / sums[0, j] if sums[0, j] else 0.0
        is_accurate &= abs(shift * sums[1, j]) <= MOST_CANCELLED * abs(sums[2, j])
        origins[j] += shift
        sums[2, j] -= shift * sums[1, j]
    return is_accurate

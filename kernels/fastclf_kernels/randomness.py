"""Random numbers for compiled code."""

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, kernel, uint64


@inline
def random_bits(seed: int, index: int) -> int:
    """An element of the SplitMix64 sequence. It needs no state, so threads need no order."""
    bits = uint64(seed) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> uint64(27)) * uint64(0x94D049BB133111EB)
    return bits ^ bits >> uint64(31)


def permutation(count: int, seed: int) -> Array:
    """The order that scikit-learn's stochastic models draw from a seed."""
    order = np.arange(count, dtype=np.int32)
    _shuffle(order, seed or 1)
    return order


@kernel
def _shuffle(order: Array, state: int) -> None:
    """Fisher and Yates's method, on Marsaglia's 32-bit xorshift."""
    for i in range(len(order) - 1):
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        other = i + int64(uint64(state & 0x7FFFFFFF) % uint64(len(order) - i))
        order[i], order[other] = order[other], order[i]

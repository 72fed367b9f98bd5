"""Exponentials and logarithms of blocks. LLVM would call libm one lane at a time."""

import math

from fastclf_kernels.runtime import simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.compiler import inline

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**52  # adding and subtracting this rounds to an integer
# The least argument, the rounder, and ln 2 in two parts. The first times an exponent is exact.
_DOUBLE = -709.0, _ROUNDER, 0.6931471803691238, 1.9082149292705877e-10
_SINGLE = -88.0, 1.5 * 2**23, 355 / 512, _LN2 - 355 / 512
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SHORT_EXP_SERIES = _EXP_SERIES[-8:]
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))


@inline
def exp(x: Block) -> Block:
    """e ** x for x <= 0, within 2 ulp. Results below the smallest normal number may be 0."""
    is_single = simd.precision(x) == 32
    lowest, rounder, high, low = _SINGLE if is_single else _DOUBLE
    x = max(x, lowest)
    k = simd.fma(x, 1 / _LN2, rounder) - rounder
    rest = simd.fma(k, -low, simd.fma(k, -high, x))  # within ±ln(2) / 2
    series = (
        simd.polynomial(_SHORT_EXP_SERIES, rest)
        if is_single
        else simd.polynomial(_EXP_SERIES, rest)
    )
    return series * simd.rough_exp2(k)


@inline
def tanh(x: Block) -> Block:
    """Within a few rounding errors of 1."""
    small = exp(-2.0 * abs(x))
    return simd.where(x, 1.0 - small, small - 1.0) / (1.0 + small)


@inline
def log1p(x: Block) -> Block:
    """ln(1 + x) in float64, for finite x >= 0, within 4 ulp."""
    k = (simd.rough_log2(x + 1.0) + 0.086 + _ROUNDER) - _ROUNDER
    unit = simd.rough_exp2(k)
    # (1 + x) / unit is near 1, and ln(a / b) = 2 atanh((a - b) / (a + b)).
    ratio = (x - (unit - 1.0)) / (x + (unit + 1.0))
    return simd.fma(k, _LN2, ratio * simd.polynomial(_ATANH_SERIES, ratio * ratio))

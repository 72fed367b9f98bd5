"""Exponentials and logarithms of float64 blocks. LLVM would call libm one lane at a time."""

import math

from fastclf_kernels.runtime import simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.compiler import inline

_LN2 = math.log(2)
# ln 2 in two parts. The first has 32 significant bits, so its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52  # adding and subtracting this rounds to an integer
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))


@inline
def exp(x: Block) -> Block:
    """e ** x for x <= 0, within 2 ulp. Results below the smallest normal number may be 0."""
    x = max(x, -709.0)
    k = simd.fma(x, 1 / _LN2, _ROUNDER) - _ROUNDER
    rest = simd.fma(k, -_LN2_LOW, simd.fma(k, -_LN2_HIGH, x))  # within ±ln(2) / 2
    return simd.polynomial(_EXP_SERIES, rest) * simd.rough_exp2(k)


@inline
def log1p(x: Block) -> Block:
    """ln(1 + x) for finite x >= 0, within 4 ulp."""
    k = (simd.rough_log2(x + 1.0) + 0.086 + _ROUNDER) - _ROUNDER
    unit = simd.rough_exp2(k)
    # (1 + x) / unit is near 1, and ln(a / b) = 2 atanh((a - b) / (a + b)).
    ratio = (x - (unit - 1.0)) / (x + (unit + 1.0))
    return simd.fma(k, _LN2, ratio * simd.polynomial(_ATANH_SERIES, ratio * ratio))

"""What every family of kernels stands on: the compiler, the thread pool and the SIMD type."""

from fastclf_kernels.runtime.arrays import Array, Matrix, aligned_zeros, int64, round_up, uint64
from fastclf_kernels.runtime.blas import serial_blas
from fastclf_kernels.runtime.compiler import compiled_methods, inline, kernel
from fastclf_kernels.runtime.threads import map_items, map_spans, map_tasks, sum_spans, thread_limit

__all__ = [
    "Array",
    "Matrix",
    "aligned_zeros",
    "compiled_methods",
    "inline",
    "int64",
    "kernel",
    "map_items",
    "map_spans",
    "map_tasks",
    "round_up",
    "serial_blas",
    "sum_spans",
    "thread_limit",
    "uint64",
]

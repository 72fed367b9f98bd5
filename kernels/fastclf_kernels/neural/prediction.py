"""A network's raw outputs, from its stored weights."""

import contextlib
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from fastclf_kernels.neural.network import IDENTITY, LOGISTIC, RELU, TANH
from fastclf_kernels.runtime import Array, Matrix, map_spans, serial_blas

_ACTIVATIONS: dict[int, Callable[[Array], object]] = {
    IDENTITY: lambda values: None,
    RELU: lambda values: np.maximum(values, 0, out=values),
    TANH: lambda values: np.tanh(values, out=values),
    LOGISTIC: lambda values: expit(values, out=values),
}
_BLOCK_VALUES, _FEWEST_ROWS = 1 << 15, 256
_SMALL_PRODUCT = 8000  # BLAS takes this many multiplications on one thread anyway


def raw_outputs(X: Matrix, coefs: list[Array], intercepts: list[Array], hidden: int) -> Array:
    n_rows, n_weights = X.shape[0], sum(coef.size for coef in coefs)
    result = np.empty((n_rows, len(intercepts[-1])), np.result_type(X.dtype, coefs[0].dtype))
    step = max(_BLOCK_VALUES // max(map(len, intercepts)), _FEWEST_ROWS)

    def task(start: int, stop: int) -> None:
        for at in range(start, stop, step):
            rows = slice(at, min(at + step, stop))
            values = X if n_rows <= step and stop - start == n_rows else X[rows]
            for layer, (coef, intercept) in enumerate(zip(coefs, intercepts, strict=True), 1):
                values = values @ coef
                values += intercept
                _ACTIVATIONS[hidden if layer < len(coefs) else IDENTITY](values)
            result[rows] = values

    row_ns = 0.03 * (n_weights - coefs[0].size) + len(intercepts[0]) * (1 + 0.03 * X.size / n_rows)
    limit = serial_blas() if n_rows * n_weights > _SMALL_PRODUCT else contextlib.nullcontext()
    with limit, np.errstate(all="ignore"):
        map_spans(task, n_rows, row_ns, _FEWEST_ROWS)
    return result

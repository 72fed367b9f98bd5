"""Made-up rows in each form that has kernels of its own."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

FLOATS: tuple[Any, ...] = np.float64, np.float32


class Form(NamedTuple):
    n_rows: int
    n_columns: int
    dtype: Any
    density: float = 1.0  # below 1 the matrix is sparse

    def rows(self) -> Any:
        generator = np.random.default_rng(0)
        shape = (self.n_rows, self.n_columns)
        if self.density < 1:
            return sp.random_array(shape, density=self.density, rng=generator, format="csr").astype(
                self.dtype
            )
        X = generator.random(shape, self.dtype)
        X[:, 2::3] = X[:, 2::3] > 0.8
        return X

    def targets(self, X: Any, n_classes: int) -> Any:
        """Classes of equal size, or positive numbers if there are to be none."""
        noise = np.random.default_rng(1).random(self.n_rows)
        values = X @ np.linspace(1, 0, self.n_columns) + noise
        return values.argsort().argsort() * n_classes // self.n_rows if n_classes else values


def forms(*shapes: tuple[Any, ...]) -> list[Form]:
    return [Form(n, p, dtype, *rest) for (n, p, *rest), dtype in itertools.product(shapes, FLOATS)]

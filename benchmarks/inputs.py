"""Made-up data of many kinds. Each changes one thing about 10,000 rows of 20 float64 columns."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import is_classifier

MILLION = 1_000_000


class Input(NamedTuple):
    n_rows: int = 10_000
    n_columns: int = 20
    n_classes: int = 2
    values: Callable[[np.ndarray], Any] = np.asarray
    container: Callable[[np.ndarray], Any] = np.asarray
    use: str = "plain"


INPUTS = {
    "10,000 rows": Input(),
    "150 rows": Input(150, 4, 3),
    "1M rows": Input(MILLION, 10),
    "wide": Input(500, 1000),
    "float32": Input(container=lambda X: X.astype(np.float32)),
    "integers": Input(values=lambda X: (3 * X).round(), container=lambda X: X.astype(np.int32)),
    "Fortran order": Input(container=np.asfortranarray),
    "pandas": Input(container=lambda X: pd.DataFrame(X).add_prefix("x")),
    "polars": Input(container=lambda X: importlib.import_module("polars").DataFrame(X)),
    "CSR": Input(4000, 300, values=lambda X: X * (X > 2.4), container=sp.csr_array),
    "text labels": Input(use="text"),
    "weights": Input(use="weights"),
    "100 classes": Input(3000, n_classes=100),
    "sorted rows": Input(use="sorted"),
    "rare class": Input(use="rare"),
    "heavy tails": Input(values=lambda X: X**4 / 10),
    "duplicates": Input(values=lambda X: X[np.arange(len(X)) % 200]),
    "one row": Input(2000, use="one row"),
    "Pipeline": Input(use="pipeline"),
    "GridSearchCV": Input(2000, use="search"),
}


def data_for(model: Any, kind: Input, n_rows: int) -> tuple[Any, Any]:
    """Correlated columns that are not negative, as naive Bayes needs."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n_rows, kind.n_columns)) + rng.normal(size=(n_rows, 1)) / 2
    X = kind.values(abs(X))
    X = X.round() if type(model).__name__ == "CategoricalNB" else X
    y = X @ rng.normal(size=kind.n_columns) + np.sin(3 * X[:, 0])
    y = (y - y.mean()) / y.std() + rng.normal(size=n_rows) / 2
    if kind.use == "sorted":
        X, y = X[y.argsort()], np.sort(y)
    if is_classifier(model):
        ranks = y.argsort().argsort() / n_rows
        y = (ranks > 0.99 if kind.use == "rare" else ranks * kind.n_classes).astype(int)
    return kind.container(X), np.char.mod("class %d", y) if kind.use == "text" else y

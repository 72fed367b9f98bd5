"""A model that holds stored trees, and reads tables with categorical columns for them."""

import copy
from typing import Any, ClassVar

import numpy as np

from fastclf._base import Estimator
from fastclf._boundary.categories import categorical_columns, prediction_table, training_table
from fastclf._boundary.features import Finite, require_fitted
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.trees.layout import SPLIT, Grove


class GroveModel(Estimator):
    _fitted_marker = "_grove"
    _finite: ClassVar[Finite] = "allow-nan"
    _grove: Grove
    categories_: dict[int, list[Any]]

    def _trees(self) -> Grove:
        require_fitted(self)
        return self._grove

    def _reads_table(self, X: Any) -> bool:
        choice = self.categorical_features
        return (
            bool(categorical_columns(X, choice)) if isinstance(choice, str) else choice is not None
        )

    def _known_rows(self, X: Any) -> Matrix:
        """For a warm start: the data as the trees so far would read it."""
        rows, known = self._rows(X), self.categories_
        found = training_table(copy.copy(self), X, self._finite)[1]
        if found.keys() != known.keys() or any(set(found[j]) - set(known[j]) for j in found):
            raise ValueError(
                "A warm start cannot take new categories, or other categorical columns."
            )
        return rows

    def _rows(self, X: Any) -> Matrix:
        return prediction_table(self, X, self.categories_, self._finite)

    @property
    def is_categorical_(self) -> Array | None:
        """Which features are categorical, or None if none is."""
        require_fitted(self)
        flags = np.isin(np.arange(self.n_features_in_), list(self.categories_))
        return flags if self.categories_ else None

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | ({"_grove": self._grove._asdict()} if "_grove" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_grove" in state:
            fields = state["_grove"].items()
            self._grove = Grove(**{name: _native(value) for name, value in fields})


def _native(value: Any) -> Any:
    """A stored array as kernels take it. One that is mapped from a file stays mapped."""
    if not isinstance(value, np.ndarray):
        return value
    return np.asarray(value, SPLIT if value.dtype.names else value.dtype.newbyteorder("="))

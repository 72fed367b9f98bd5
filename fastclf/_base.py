"""What all estimators share: parameter checks, all-or-nothing fits, scores and pickling."""

import contextlib
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, SupportsIndex

import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import fastclf
from fastclf._boundary.parameters import Rule, check_parameters
from fastclf_kernels.runtime import thread_limit

FORMAT_VERSION = 1
"""The layout of pickled state. Raise it with any change, and migrate in `__setstate__`."""


class Estimator(BaseEstimator):
    _rules: ClassVar[Mapping[str, Rule]]
    """What each parameter may be."""
    _fitted_marker: ClassVar[str]
    """An attribute that only a fitted model has."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_marker)

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, self._rules, vars(self))

    def _threads(self) -> contextlib.AbstractContextManager[None]:
        """A scope in which kernels use as many threads as `n_jobs` allows."""
        return thread_limit(getattr(self, "n_jobs", None))

    @contextlib.contextmanager
    def _fitting(self) -> Iterator[None]:
        """The scope of a `fit`. If it fails or is interrupted, the model stays as it was."""
        self._check_parameters()
        before = vars(self).copy()
        try:
            with self._threads():
                yield
        except BaseException:
            self.__dict__ = before
            raise

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        # A pickle names the class by its public path, so that private modules are free to move.
        package, _, rest = type(self).__module__.partition(".")
        if package != "fastclf":
            return super().__reduce_ex__(protocol)
        return blank, (rest.partition(".")[0], type(self).__name__), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"This model was saved in format {version}, and fastclf {fastclf.__version__} "
                f"reads formats up to {FORMAT_VERSION}. Upgrade fastclf to load it."
            )
        self.__dict__.update(state)


def blank(module: str, name: str) -> Any:
    """An estimator with no state yet. Stored models call this, so it must stay here."""
    cls = getattr(importlib.import_module(f"fastclf.{module}"), name)
    return cls.__new__(cls)


def sparse_output(*args: Any) -> Any:
    """A CSR matrix or array, whichever scikit-learn's `sparse_interface` setting asks for."""
    wants_array = get_config()["sparse_interface"] == "sparray"
    return (sp.csr_array if wants_array else sp.csr_matrix)(*args)


class Classifier(ClassifierMixin, Estimator):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows of `X` whose prediction equals `y`: see `accuracy_score`."""
        return float(
            fastclf.metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight)
        )


class Regressor(RegressorMixin, Estimator):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination (R²) of the predictions for `X`."""
        return float(fastclf.metrics.r2_score(y, self.predict(X), sample_weight=sample_weight))

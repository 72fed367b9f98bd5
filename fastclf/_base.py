"""What all estimators share: parameter checks, all-or-nothing fits, scores and pickling."""

import contextlib
import copy
import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metadata_routing import AutoRequestMixin

import fastclf
from fastclf._boundary.parameters import Rule, check_parameters
from fastclf._sklearn_private import upgrade_requests
from fastclf_kernels.runtime import thread_limit

FORMAT_VERSION = 2
"""The layout of pickled state. Raise it with any change, and migrate in `_upgrade`."""


class Shortcut(NamedTuple):
    """How models that differ in a few parameters alone share a fit to the same rows.

    `fit(models, X, y, **fit_params)` fits them in place, and yields each when it is ready, in any
    order. Each must then behave as if it had been fitted alone. They may share memory, and are only
    scored. If it raises, those that remain are fitted one by one.
    """

    over: frozenset[str]  # the parameters
    fit: Callable[..., Iterator[Any]]
    leaves_one_out: bool = False  # `predict(None)` predicts each row as a fit to the others would


def nested_shortcut(size: str) -> Shortcut:
    """For an ensemble that is the first members of any whose parameter `size` is larger.

    It starts from all that the largest learned, and its `_truncate()` drops the rest.
    """

    def fit(models: list[Any], X: Any, y: Any, **params: Any) -> Iterator[Any]:
        for model in models:
            model._check_parameters()
        largest = copy.copy(max(models, key=lambda model: getattr(model, size))).fit(X, y, **params)
        for model in models:
            vars(model).update(largest._learned())
            model._truncate()
            yield model

    return Shortcut(frozenset({size}), fit)


class Estimator(AutoRequestMixin, BaseEstimator):
    _rules: ClassVar[Mapping[str, Rule]]
    """What each parameter may be."""
    _fitted_marker: ClassVar[str]
    """An attribute that only a fitted model has."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_marker)

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn would inspect `__init__` again for every `clone` and `get_params`."""
        return list(super()._get_param_names())

    def _shortcut(self) -> Shortcut | None:
        """What cross-validation may use in place of fitting this model alone."""
        return None

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """For a long `__init__`, which passes its `locals()`."""
        for name in self._rules:
            setattr(self, name, arguments[name])

    def _learned(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._rules}

    def _reads_table(self, X: Any) -> bool:
        """Whether this model would lose anything if `X` were made a numeric array first."""
        return False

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
        if not is_ours(self):
            return super().__reduce_ex__(protocol)
        module = type(self).__module__.split(".")[1]
        return blank, (module, type(self).__name__), self.__getstate__()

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
        upgrade_requests(self)
        self._upgrade(version)

    def _upgrade(self, version: int) -> None:
        """Bring state that was stored in this format up to date."""


def is_ours(estimator: Any) -> bool:
    """Whether this is of one of fastclf's classes. Of a user's subclass nothing can be assumed."""
    return isinstance(estimator, Estimator) and type(estimator).__module__.startswith("fastclf.")


def blank(module: str, name: str) -> Any:
    """An estimator with no state yet. Stored models call this, so it must stay here."""
    cls = getattr(importlib.import_module(f"fastclf.{module}"), name)
    return cls.__new__(cls)


def sparse_output(*args: Any) -> Any:
    """A CSR matrix or array, whichever scikit-learn's `sparse_interface` setting asks for."""
    wants_array = get_config()["sparse_interface"] == "sparray"
    return (sp.csr_array if wants_array else sp.csr_matrix)(*args)


class TwoStageFit(Estimator):
    """A fit that first digests the rows, and then concludes from that alone.

    Candidates that differ only in the `_late_parameters`, which the digest must not read, share it.
    """

    _late_parameters: ClassVar[frozenset[str]] = frozenset()

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X` and their targets `y`."""
        with self._fitting():
            self._conclude(self._digest(X, y, sample_weight))
        return self

    def _shortcut(self) -> Shortcut | None:
        return Shortcut(self._late_parameters, self._fit_alike) if self._late_parameters else None

    @staticmethod
    def _fit_alike(models: list[Any], X: Any, y: Any, sample_weight: Any = None) -> Iterator[Any]:
        first = models[0]
        with first._fitting():
            digest = first._digest(X, y, sample_weight)
        learned = first._learned()
        for model in models:
            with model._fitting():
                vars(model).update(learned)
                model._conclude(digest)
            yield model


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

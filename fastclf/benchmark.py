"""Time a model beside its scikit-learn namesake, on your own data."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from fastclf._base import Estimator
from fastclf._boundary.parameters import integer
from fastclf._conversion.namesakes import namesake
from fastclf.ensemble._base import Forest
from fastclf.metrics import accuracy_score, r2_score
from fastclf.neighbors._base import Neighbors
from fastclf.tree import DecisionStumpClassifier
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.runtime.compiler import compile_seconds

__all__ = ["Comparison", "Run", "compare"]

_ENOUGH_SECONDS = 2.0  # a model that has run for this long is not run again
_UNMATCHED = "scikit-learn has no {}={!r}: pass a model as `reference`."


@dataclass(frozen=True)
class Run:
    """One side of a comparison: its best times, its held-out score, and what it warned of."""

    model: Any
    fit_seconds: float
    predict_seconds: float
    score: float
    warnings: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as a table.

    Attributes
    ----------
    fastclf, sklearn : Run
        Each side's fitted model, times and score: accuracy, or R² for a regressor.
    agreement : float
        The share of held-out rows with the same prediction, to 6 digits for a regressor.
    compile_seconds : float
        Time spent compiling kernels or loading them from the cache. The other times exclude it.
    n_train, n_test : int
        The numbers of rows that were fitted and held out.
    """

    fastclf: Run
    sklearn: Run
    agreement: float
    compile_seconds: float
    n_train: int
    n_test: int

    @property
    def fit_speedup(self) -> float:
        return self.sklearn.fit_seconds / self.fastclf.fit_seconds

    @property
    def predict_speedup(self) -> float:
        return self.sklearn.predict_seconds / self.fastclf.predict_seconds

    def __repr__(self) -> str:
        ours, theirs = self.fastclf, self.sklearn

        def timing(name: str, a: float, b: float) -> str:
            return f"{name:<10}{1000 * a:>11,.2f} ms{1000 * b:>11,.2f} ms{b / a:>10.1f}x"

        score = "accuracy" if is_classifier(ours.model) else "R^2"
        lines = [
            f"{ours.model!r} against scikit-learn's {theirs.model!r}",
            f"{self.n_train:,} rows fitted, {self.n_test:,} held out",
            f"{'':<10}{'fastclf':>14}{'scikit-learn':>14}{'speed-up':>11}",
            timing("fit", ours.fit_seconds, theirs.fit_seconds),
            timing("predict", ours.predict_seconds, theirs.predict_seconds),
            f"{score:<10}{ours.score:>14.4f}{theirs.score:>14.4f}",
            f"Predictions agree on {self.agreement:.2%} of rows.",
            f"Compiling or loading kernels took {self.compile_seconds:.2f} s, not counted above.",
            *(f"fastclf warned: {message}" for message in ours.warnings),
            *(f"scikit-learn warned: {message}" for message in theirs.warnings),
        ]
        return "\n".join(lines)


def compare(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    reference: Any = None,
    test_size: float = 0.25,
    repeats: int = 3,
    random_state: Any = 0,
) -> Comparison:
    """Fit and predict with a model and with scikit-learn's, on one split, and time both.

    Parameters
    ----------
    estimator : classifier or regressor
        A fastclf model, or a pipeline that holds one. It is cloned, and left as it is.
    X, y : array-like
        The data, in any form that both libraries take.
    reference : estimator, default=None
        The model to race. By default it is scikit-learn's namesake, with the same parameters and
        every core. For a decision stump that is a tree of depth 1, with Gini in place of accuracy.
    test_size, random_state
        How to hold rows out, as in `train_test_split`.
    repeats : int, default=3
        Times are the best of this many runs. A model is not run again after two seconds in all.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fastclf.benchmark import compare
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> compare(KNeighborsClassifier(), *load_wine(return_X_y=True)).agreement
    1.0
    """
    integer(1).check("compare", "repeats", repeats)
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise ValueError(f"compare needs a classifier or a regressor, not {estimator!r}.")
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError("compare needs rows of features, not precomputed distances.")
    if reference is None:
        if not any(
            isinstance(part, Estimator) for part in [estimator, *estimator.get_params().values()]
        ):
            raise ValueError(f"There is no fastclf model in {estimator!r}.")
        if isinstance(estimator, Estimator) and estimator._reads_table(X):
            raise ValueError(
                "scikit-learn's trees take no categories: pass a reference that encodes X."
            )
        reference = _counterpart(estimator)
    split = train_test_split(X, y, test_size=test_size, random_state=random_state)

    # Ours goes first: BLAS's threads spin for a while after scikit-learn has used them.
    compiled_before = compile_seconds()
    ours, our_predictions = _run(estimator, split, repeats)
    compiling = compile_seconds() - compiled_before
    theirs, their_predictions = _run(reference, split, repeats)

    if is_classifier(estimator):
        same = our_predictions == their_predictions
    else:
        same = np.isclose(our_predictions, their_predictions, rtol=1e-6, atol=0)
    agreement = float(same.reshape(len(same), -1).all(axis=1).mean())
    return Comparison(ours, theirs, agreement, compiling, np.shape(split[2])[0], len(same))


def _run(estimator: Any, split: list[Any], repeats: int) -> tuple[Run, Array]:
    X_train, X_test, y_train, y_test = split
    times: list[tuple[float, float]] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        while len(times) < repeats and sum(map(sum, times)) < _ENOUGH_SECONDS:
            model = clone(estimator)
            compiled_before = compile_seconds()
            start = time.perf_counter()
            model.fit(X_train, y_train)
            fitted = time.perf_counter()
            predictions = dense(model.predict(X_test))
            if compile_seconds() == compiled_before:
                times.append((fitted - start, time.perf_counter() - fitted))
    score = (accuracy_score if is_classifier(estimator) else r2_score)(y_test, predictions)
    messages = dict.fromkeys(str(warning.message).strip().partition("\n")[0] for warning in caught)
    fit_seconds, predict_seconds = map(min, zip(*times, strict=True))
    return Run(model, fit_seconds, predict_seconds, score, tuple(messages)), predictions


def _counterpart(part: Any) -> Any:
    """`part`, with each fastclf model in it replaced by scikit-learn's."""
    if isinstance(part, list | tuple):
        return type(part)(map(_counterpart, part))
    if isinstance(part, dict):
        return {key: _counterpart(value) for key, value in part.items()}
    if not isinstance(part, BaseEstimator):
        return part
    params = _counterpart(part.get_params(deep=False))
    if not isinstance(part, Estimator):
        return clone(part).set_params(**params)
    if isinstance(part, DecisionStumpClassifier):
        criterion = "gini" if part.criterion == "accuracy" else part.criterion
        return DecisionTreeClassifier(
            max_depth=1, criterion=criterion, class_weight=part.class_weight
        )

    ours = next(cls for cls in type(part).__mro__ if cls.__module__.startswith("fastclf."))
    theirs, defaults = namesake(part), ours().get_params()
    for name in params.keys() - theirs.get_params().keys() - {"n_jobs", "penalty"}:
        if params[name] != defaults.get(name):
            raise ValueError(_UNMATCHED.format(name, params[name]))
    if params.get("solver") == "gd":
        raise ValueError(_UNMATCHED.format("solver", "gd"))
    if "estimator" in params:
        theirs.set_params(estimator=params["estimator"])
    uses_threads = isinstance(part, Neighbors | Forest)
    return theirs.set_params(n_jobs=params["n_jobs"] or -1) if uses_threads else theirs

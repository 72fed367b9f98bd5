"""Scores against the number of training rows, or against a parameter."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from fastclf._boundary.labels import classes_and_codes
from fastclf._boundary.parameters import BOOLEAN, RANDOM_STATE, SCORING
from fastclf._boundary.rows import count_rows
from fastclf.model_selection._candidates import Candidate
from fastclf.model_selection._experiment import Experiment, Marker, check_arguments
from fastclf.model_selection._folds import Fold, row_numbers
from fastclf.model_selection._runner import Runner, Split
from fastclf.model_selection._scores import Trial, train_and_test
from fastclf.model_selection._scoring import Scorecard
from fastclf.model_selection._sharing import Fitted, Stopwatch
from fastclf_kernels.runtime import Array

_FIVE_SIZES = np.linspace(0.1, 1.0, 5)
_RULES = {
    "scoring": SCORING,
    "random_state": RANDOM_STATE,
    **dict.fromkeys(["exploit_incremental_learning", "shuffle", "return_times"], BOOLEAN),
}


def learning_curve(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None,
    *,
    groups: ArrayLike | None = None,
    train_sizes: ArrayLike = _FIVE_SIZES,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[Array, ...]:
    """Training and test scores of a model that is fitted to the first so many rows of each fold.

    Parameters
    ----------
    train_sizes : array-like, default=np.linspace(0.1, 1.0, 5)
        Numbers of rows or, as floats, shares of the first fold's training rows.
    exploit_incremental_learning : bool, default=False
        Whether to add each size's further rows with `partial_fit`, and not start again.
    shuffle : bool, default=False
        Whether to shuffle each fold's training rows first, as sorted data needs.
    random_state : int, RandomState or None, default=None
        The seed for that.
    return_times : bool, default=False
        Whether to give the times too.
    estimator, X, y, groups, cv, scoring, n_jobs, pre_dispatch, verbose, error_score, params
        See `cross_validate`.

    Returns
    -------
    sizes : ndarray of shape (n_sizes,)
    train_scores, test_scores : ndarray of shape (n_sizes, n_folds)
    fit_times, score_times : ndarray of shape (n_sizes, n_folds)
        Only with `return_times`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import learning_curve
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> sizes, train, test = learning_curve(KNeighborsClassifier(), *load_iris(return_X_y=True))
    >>> sizes.tolist(), test.shape
    ([12, 39, 66, 93, 120], (5, 5))
    """
    check_arguments("learning_curve", locals(), **_RULES)
    method = "partial_fit" if exploit_incremental_learning else "fit"
    if not hasattr(estimator, method):
        raise ValueError(f"{estimator!r} has no partial_fit, to learn incrementally with.")
    runner = Runner("learning_curve", n_jobs, pre_dispatch, verbose)
    card = Scorecard(estimator, scoring)
    experiment = Experiment(runner, estimator, X, y, cv, card, groups, params, method)
    n_rows = count_rows(experiment.data.X)
    splits = [(row_numbers(train, n_rows), test) for train, test in experiment.splits()]
    sizes = absolute_sizes(train_sizes, len(splits[0][0]))
    if shuffle:
        rng = check_random_state(random_state)
        splits = [(rng.permutation(train), test) for train, test in splits]

    if exploit_incremental_learning:
        learner = _Incremental(card, ["test", "train"], error_score == "raise", sizes=sizes)
        (by_fold,) = experiment.run(experiment.candidates([{}]), learner, splits)
        scores = experiment.tabulate([[trial for fold in by_fold for trial in fold]], error_score)
    else:
        scores = experiment.score([{}], error_score, True, splits=prefixes(splits, sizes))
    scores.report_failures(error_score)
    times = [scores.fit_seconds, scores.score_seconds] if return_times else []
    return sizes, *(table.reshape(-1, len(sizes)).T for table in [*train_and_test(scores), *times])


def validation_curve(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None,
    *,
    param_name: str,
    param_range: Any,
    groups: ArrayLike | None = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: Any = np.nan,
    params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """Training and test scores, of shape (n_values, n_folds), as one parameter varies.

    Work is shared as in `GridSearchCV`. For the other parameters see `cross_validate`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import validation_curve
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model, ks = KNeighborsClassifier(), [1, 99]
    >>> train, test = validation_curve(model, X, y, param_name="n_neighbors", param_range=ks)
    >>> train.mean(axis=1).round(1)
    array([1. , 0.6])
    """
    check_arguments("validation_curve", locals(), scoring=SCORING)
    runner = Runner("validation_curve", n_jobs, pre_dispatch, verbose)
    card = Scorecard(estimator, scoring)
    experiment = Experiment(runner, estimator, X, y, cv, card, groups, params)
    scores = experiment.score([{param_name: value} for value in param_range], error_score, True)
    scores.report_failures(error_score)
    return train_and_test(scores)


def prefixes(splits: list[Split], sizes: Array) -> list[Split]:
    return [(train[:size], test) for train, test in splits for size in sizes]


def absolute_sizes(train_sizes: Any, most: int) -> Array:
    given = np.asarray(train_sizes)
    limit = 1 if given.dtype.kind == "f" else most
    if (
        given.ndim != 1
        or given.dtype.kind not in "fiu"
        or not (given.size and 0 < given.min() <= given.max() <= limit)
    ):
        raise ValueError(
            f"train_sizes must be shares in (0, 1], or numbers of rows from 1 to {most}: {given}."
        )
    sizes = np.unique((given * most).astype(int).clip(1) if given.dtype.kind == "f" else given)
    if len(sizes) < len(given):
        message = f"train_sizes has only {len(sizes)} distinct numbers of rows."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return sizes


@dataclass(kw_only=True)
class _Incremental(Marker):
    """Grows one model through all the sizes, and gives a trial for each."""

    sizes: Array

    def fits(self, candidates: list[Candidate], fold: Fold) -> Iterator[Fitted]:
        (candidate,) = candidates
        yield Fitted(candidate, (clone(candidate.estimator),), fold.inputs, 0.0)

    def examine(self, fitted: Fitted, fold: Fold) -> Any:
        model = fitted.model
        data = fold.data
        train, test = fold.rows.values()
        classes = {"classes": classes_and_codes(data.y)[0]} if is_classifier(model) else {}
        trials: list[Trial] = []
        for start, stop in zip([0, *self.sizes], self.sizes, strict=False):
            batch, seen = (
                Fold(data, (rows, test), fitted.candidate.is_pairwise, is_reused=False)
                for rows in (train[start:stop], train[:stop])
            )
            targets = () if data.y is None else (batch.y["train"],)
            watch = Stopwatch()
            params = classes | batch.sliced(data.fit_params, "train")
            model.partial_fit(batch.inputs.lend("train", model), *targets, **params)
            grown = fitted._replace(inputs=seen.inputs, seconds=watch.lap())
            trials.append(super().examine(grown, seen))
        return trials

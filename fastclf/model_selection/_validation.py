"""Cross-validation of one model."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from fastclf._boundary.labels import classes_and_codes, label_array
from fastclf._boundary.parameters import BOOLEAN, SCORING, one_of
from fastclf._boundary.rows import count_rows
from fastclf.metrics._comparison import in_columns
from fastclf.model_selection._experiment import Experiment, check_arguments
from fastclf.model_selection._folds import Fold, row_numbers
from fastclf.model_selection._left_out import left_out
from fastclf.model_selection._runner import PlainFits, Runner
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf.model_selection._sharing import Fitted
from fastclf_kernels.runtime import Array, thread_limit

_METHOD = one_of("predict", "predict_proba", "predict_log_proba", "decision_function")
_FLAGS = dict.fromkeys(["return_train_score", "return_estimator", "return_indices"], BOOLEAN)


def cross_validate(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """Fit a model to each fold's training rows, and score it on the test rows.

    Parameters
    ----------
    estimator : estimator
        Any model or pipeline with scikit-learn's API. It is cloned, and left as it is.
    X, y : array-like
        The data, in any form that the estimator takes.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter such as `GroupKFold`.
    scoring : str, callable, list, dict or None, default=None
        A name from `get_scorer_names`; a function of `(estimator, X, y)` that gives a number or a
        dict of them; a list of names; or a dict of scorers. None is the model's `score` method.
    cv : int, splitter, iterable of (train, test) or None, default=None
        A number of consecutive folds, stratified for a classifier; None is 5.
    n_jobs : int, default=None
        For fastclf's models, how many threads to use; None is every granted core. For others, how
        many joblib workers; None is one. A back end that is set with joblib is always used.
    verbose : int, default=0
        Whether to show a progress bar.
    params : dict, default=None
        Further arguments of `fit`. Those with an entry for each row are split with the rows.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib hands out ahead.
    return_train_score, return_estimator, return_indices : bool, default=False
        Whether to give the scores on the training rows, the fitted models, and the folds.
    error_score : "raise" or float, default=np.nan
        The score, with a warning, where a fit or a metric fails. If every fit does, it raises.

    Returns
    -------
    dict
        Arrays with an entry for each fold: "fit_time", "score_time", and "test_score" or a
        "test_<name>" for each metric. Also "train_...", "estimator" and "indices", if asked for.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import cross_validate
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_validate(KNeighborsClassifier(), X, y, cv=3, scoring=["accuracy"])["test_accuracy"]
    array([0.98, 0.98, 0.98])
    """
    check_arguments("cross_validate", locals(), **_FLAGS)
    runner = Runner("cross_validate", n_jobs, pre_dispatch, verbose)
    experiment = Experiment(
        runner, estimator, X, y, cv, Scorecard(estimator, scoring), groups, params
    )
    splits = list(experiment.splits()) if return_indices else None
    keep = Fitted.whole if return_estimator else None
    scores = experiment.score([{}], error_score, return_train_score, keep, splits)
    scores.report_failures(error_score)

    result: dict[str, Any] = {
        "fit_time": scores.fit_seconds[0],
        "score_time": scores.score_seconds[0],
    }
    if return_estimator:
        result["estimator"] = scores.kept[0]
    if splits:
        result["indices"] = dict(zip(("train", "test"), zip(*splits, strict=True), strict=True))
    for name in scores.test:
        result[f"test_{name}"] = scores.test[name][0]
        if return_train_score:
            result[f"train_{name}"] = scores.train[name][0]
    return result


def cross_val_score(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Any = np.nan,
) -> Array:
    """One metric's value on each fold's test rows. See `cross_validate` for parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import LeaveOneOut, cross_val_score
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> float(cross_val_score(KNeighborsClassifier(1), X, y, cv=LeaveOneOut()).mean())
    0.96
    """
    arguments = dict(locals())
    check_arguments("cross_val_score", arguments, scoring=SCORING)
    result = cross_validate(**arguments)
    if f"test_{SOLE}" not in result:
        raise ValueError("scoring must return a number. For several metrics use cross_validate.")
    return np.asarray(result[f"test_{SOLE}"])


def cross_val_predict(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Each row's prediction by the model that was fitted without it.

    Every row must be in exactly one test fold. `method` may also be "predict_proba",
    "predict_log_proba" or "decision_function". Their columns are the sorted classes of all of `y`,
    and a class that a fold's training rows lack gets the lowest score. For the other parameters see
    `cross_validate`.

    Examples
    --------
    >>> from fastclf.model_selection import cross_val_predict
    >>> from fastclf.neighbors import KNeighborsRegressor
    >>> cross_val_predict(KNeighborsRegressor(1), [[0], [1], [5]], [10, 20, 30], cv=3)
    array([20., 10., 20.])
    """
    check_arguments("cross_val_predict", locals(), method=_METHOD)
    runner = Runner("cross_val_predict", n_jobs, pre_dispatch, verbose)
    experiment = Experiment(runner, estimator, X, y, cv, None, groups, params)
    candidates = experiment.candidates([{}])
    if experiment.leaves_one_out:
        with thread_limit(n_jobs):
            if found := left_out(experiment.data, candidates, lambda m: getattr(m, method)(None)):
                return found[0]

    splits = list(experiment.splits())
    n_rows = count_rows(experiment.data.X)
    tested = np.concatenate([row_numbers(test, n_rows) for _, test in splits])
    if (np.bincount(tested, minlength=n_rows) != 1).any():
        raise ValueError("cross_val_predict needs test folds that hold each row exactly once.")
    (answers,) = experiment.run(candidates, _Predictor(method), splits)
    place = np.empty(n_rows, np.intp)
    place[tested] = np.arange(n_rows)

    parts, classes = zip(*answers, strict=True)
    if isinstance(parts[0], list) and method != "predict":  # one array for each output
        outputs = zip(
            zip(*parts, strict=True), zip(*classes, strict=True), label_array(y).T, strict=True
        )
        return [np.concatenate(_aligned(*output, method))[place] for output in outputs]
    if sp.issparse(parts[0]):
        return sp.vstack(parts, format="csr")[place].asformat(parts[0].format)
    if method != "predict" and classes[0] is not None and y is not None and np.shape(y)[1:] <= (1,):
        return np.concatenate(_aligned(parts, classes, y, method))[place]
    return np.concatenate(parts)[place]


@dataclass
class _Predictor(PlainFits):
    method: str
    raises: bool = True
    reuses_inputs: bool = False
    is_native: bool = True

    def examine(self, fitted: Fitted, fold: Fold) -> tuple[Any, Any]:
        answers = getattr(fitted.model, self.method)(fitted.inputs.lend("test", fitted.model))
        return answers, getattr(fitted.model, "classes_", None)


def _aligned(parts: Any, classes_by_fold: Any, y: Any, method: str) -> list[Array]:
    wanted = classes_and_codes(y)[0]
    if (fewest := min(map(len, classes_by_fold))) < len(wanted):
        message = (
            f"A training fold has only {fewest} of the {len(wanted)} classes. Try stratified folds."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    folds = zip(parts, classes_by_fold, strict=True)
    return [in_columns(part, method, np.asarray(classes), wanted) for part, classes in folds]

"""A search's scores as the columns of `cv_results_`."""

import warnings
from typing import Any

import numpy as np

from fastclf.model_selection._scores import Scores
from fastclf_kernels.runtime import Array


def results_table(settings: list[dict[str, Any]], scores: Scores) -> dict[str, Any]:
    table = _summary("fit_time", scores.fit_seconds) | _summary("score_time", scores.score_seconds)
    for name in dict.fromkeys(name for setting in settings for name in setting):
        table[f"param_{name}"] = _parameter_column(name, settings)
    table["params"] = settings
    for name in scores.test:
        table |= _score_columns(f"test_{name}", scores.test[name])
        table[f"rank_test_{name}"] = ranks(table[f"mean_test_{name}"])
        if scores.train:
            table |= _score_columns(f"train_{name}", scores.train[name])
    return table


def ranks(means: Array) -> Array:
    """1 for the greatest. Ties share the best of their places, and NaN comes after -inf."""
    return (np.searchsorted(np.sort(-means), -means) + 1).astype(np.int32)


def _score_columns(key: str, values: Array) -> dict[str, Any]:
    summary = _summary(key, values)
    if n_bad := np.count_nonzero(~np.isfinite(summary[f"mean_{key}"])):
        message = f"The mean {key} is non-finite for {n_bad} of {len(values)} candidates."
        warnings.warn(message, stacklevel=4)
    return {f"split{at}_{key}": column for at, column in enumerate(values.T)} | summary


def _summary(key: str, values: Array) -> dict[str, Any]:
    with np.errstate(invalid="ignore"):
        return {f"mean_{key}": values.mean(axis=1), f"std_{key}": values.std(axis=1)}


def _parameter_column(name: str, settings: list[dict[str, Any]]) -> Any:
    """It is masked where a candidate does not set the parameter."""
    values = {at: setting[name] for at, setting in enumerate(settings) if name in setting}
    is_numeric = all(
        isinstance(value, int | float | np.number | np.bool_) for value in values.values()
    )
    column = np.zeros(len(settings), np.array([*values.values()]).dtype if is_numeric else object)
    for at, value in values.items():
        column[at] = value
    return np.ma.MaskedArray(column, [at not in values for at in range(len(settings))])

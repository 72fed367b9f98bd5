"""Several models on the same folds, in one table."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from fastclf._boundary.parameters import RANDOM_STATE, SCORING, one_of
from fastclf.model_selection._baseline import Majority, baseline_for
from fastclf.model_selection._common_splits import shared_splits
from fastclf.model_selection._experiment import RULES, Experiment, check_arguments
from fastclf.model_selection._runner import Runner
from fastclf.model_selection._scores import train_and_test
from fastclf.model_selection._scoring import Scorecard
from fastclf_kernels.runtime import Array


class Standing(NamedTuple):
    """One line of the table. `std` is NaN if there is a single split."""

    name: str
    mean: float
    std: float
    gap: float  # the mean training score, less the mean test score
    seconds: float  # to fit and score once
    scores: Array


@dataclass(frozen=True, repr=False)
class ModelComparison:
    """The result of `compare_models`. It prints as a table, and `result[name]` is one line.

    Attributes
    ----------
    rows : list of named tuples
        The models and the baseline, best first. Each has a `name`, the `mean` and `std` of its
        test `scores`, the `gap` from its training score down to those, and `seconds` for one fold.
    baseline : str
        The baseline's name.
    metric, method : str
        What was measured, and how the rows were split.
    """

    rows: list[Standing]
    baseline: str
    metric: str
    method: str

    def __getitem__(self, name: str) -> Standing:
        return {row.name: row for row in self.rows}[name]

    def __repr__(self) -> str:
        table = self._cells()
        first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = (
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others, strict=True)])
            for row in table
        )
        return "\n".join([self._caption(), *lines])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        header, *body = self._cells()
        return (
            # The classes stop a notebook from reading text between dollar signs as mathematics.
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(self._caption())}'
            f"</caption><thead>{line('th', header)}</thead>"
            f"<tbody>{''.join(line('td', row) for row in body)}</tbody></table>"
        )

    def _caption(self) -> str:
        return f"{self.metric}, by {self.method}"

    def _cells(self) -> list[list[str]]:
        def cells(row: Standing) -> list[str]:
            figures = ("-" if np.isnan(value) else figure(value, row.mean) for value in row[1:4])
            time = f"{row.seconds:.2f} s" if row.seconds >= 1 else f"{1000 * row.seconds:.1f} ms"
            return [" ".join(row.name.split()), *figures, time]

        return [["model", "mean", "std", "train - test", "time"], *map(cells, self.rows)]


def figure(value: float, beside: float = 0) -> str:
    """Four decimals, unless that would hide the value and the one `beside` it, or be too long."""
    size = max(abs(value), abs(beside))
    return f"{value:z.4f}" if size == 0 or 1e-3 <= size < 1e5 else f"{value:.3e}"


def compare_models(
    models: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    cv: Any = 5,
    scoring: Any = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = 0,
) -> ModelComparison:
    """Cross-validate several models on the same folds, beside a baseline that ignores `X`.

    The baseline predicts the majority class or, for regressors, the mean. A model that fails
    raises.

    Parameters
    ----------
    models : dict from names to estimators, or list of estimators or of (name, estimator)
        All classifiers, or all regressors.
    cv : int, "auto", splitter or iterable of (train, test), default=5
        As in `cross_validate`, but a number of folds keeps `groups` apart. "auto" is 5 folds, or
        from 500,000 rows up one random, stratified hold-out of a fifth.
    scoring : str or callable, default=None
        One metric. By default accuracy, or R².
    random_state : int, RandomState or None, default=0
        The seed of the hold-out.
    X, y, groups, n_jobs, verbose
        See `cross_validate`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import compare_models
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> from fastclf.tree import DecisionStumpClassifier
    >>> models = {"stump": DecisionStumpClassifier(), "knn": KNeighborsClassifier()}
    >>> table = compare_models(models, *load_iris(return_X_y=True))
    >>> [(row.name, round(row.mean, 2)) for row in table.rows], table.method
    ([('knn', 0.97), ('stump', 0.67), ('baseline (majority class)', 0.33)], '5 stratified folds')
    """
    own = {"scoring": SCORING, "cv": RULES["cv"] | one_of("auto"), "random_state": RANDOM_STATE}
    check_arguments("compare_models", locals(), **own)
    named = _named(models)
    baseline = baseline_for([model for _, model in named])
    named = _numbered([*named, (f"baseline ({baseline.title})", baseline)])
    scoring = scoring or ("accuracy" if isinstance(baseline, Majority) else "r2")
    splits, method = shared_splits(baseline, X, y, cv, groups, random_state)

    rows = []
    for name, model in named:
        runner = Runner(name, n_jobs, verbose=verbose and model is not baseline)
        experiment = Experiment(runner, model, X, y, splits, Scorecard(model, scoring))
        try:
            scores = experiment.score([{}], "raise", with_train=True)
        except Exception as error:
            error.add_note(f"compare_models was trying {name!r}.")
            raise
        (train,), (test,) = train_and_test(scores)
        mean = float(test.mean())
        std = float(test.std()) if len(test) > 1 else np.nan
        seconds = float((scores.fit_seconds + scores.score_seconds).mean())
        rows.append(Standing(name, mean, std, float(train.mean()) - mean, seconds, test))
    if all(np.isnan(row.mean) for row in rows):
        scores.require_a_winner(None)
    ranked = [rows[at] for at in np.argsort([-row.mean for row in rows], kind="stable")]
    return ModelComparison(ranked, named[-1][0], metric_name(scoring), method)


def metric_name(scoring: Any) -> str:
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", repr(scoring))


def _named(models: Any) -> list[tuple[str, Any]]:
    if hasattr(models, "fit") or not isinstance(models, Iterable):
        raise ValueError("models must be a list or a dict of estimators.")
    items = models.items() if isinstance(models, Mapping) else models
    named = [
        (str(item[0]), item[1]) if isinstance(item, tuple) else (_title(item), item)
        for item in items
    ]
    if not named:
        raise ValueError("There are no models to compare.")
    for _, model in named:
        RULES["estimator"].check("compare_models", "models", model)
    return named


def _title(model: Any) -> str:
    if isinstance(model, Pipeline):
        return " > ".join(_title(step) for _, step in model.steps if hasattr(step, "fit"))
    return type(model).__name__


def _numbered(named: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Namesakes are told apart by their places."""
    counts = Counter(name for name, _ in named)
    return [
        (f"{name} #{at}" if counts[name] > 1 else name, model)
        for at, (name, model) in enumerate(named, 1)
    ]

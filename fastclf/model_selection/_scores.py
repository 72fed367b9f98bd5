"""Every candidate's scores on every fold, and what went wrong."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import FitFailedWarning

from fastclf.model_selection._folds import Side
from fastclf.model_selection._scoring import Marks
from fastclf_kernels.runtime import Array

_MOST_CAUSES = 5  # that a message spells out


class Trial(NamedTuple):
    """One candidate on one fold."""

    fit_seconds: float
    score_seconds: float
    error: str | None
    marks: dict[Side, Marks]
    kept: Any = None


@dataclass
class Scores:
    """Arrays have a row for each candidate, and a column for each fold."""

    test: dict[str, Array]
    train: dict[str, Array]
    fit_seconds: Array
    score_seconds: Array
    is_multiple: bool
    kept: list[list[Any]] = field(default_factory=list)
    fit_errors: list[str] = field(default_factory=list)
    score_errors: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, trials: list[list[Trial]], names: list[str], is_multiple: bool, error_score: Any
    ) -> Scores:
        flat = [trial for row in trials for trial in row]
        marks = [one for trial in flat for one in trial.marks.values()]
        if named := [one.scores for one in marks if one.is_named]:
            names = list(dict.fromkeys(name for scores in named for name in scores))
        stand_in = np.nan if error_score == "raise" else error_score

        def table(pick: Callable[[Trial], float]) -> Array:
            return np.array([pick(trial) for trial in flat], np.float64).reshape(len(trials), -1)

        def column(side: Side, name: str) -> Array:
            return table(
                lambda t: t.marks[side].scores.get(name, stand_in) if t.marks else stand_in
            )

        has_train = any("train" in trial.marks for trial in flat)
        return cls(
            {name: column("test", name) for name in names},
            {name: column("train", name) for name in names if has_train},
            table(lambda trial: trial.fit_seconds),
            table(lambda trial: trial.score_seconds),
            is_multiple or bool(named),
            [[trial.kept for trial in row] for row in trials],
            [trial.error for trial in flat if trial.error],
            [error for one in marks for error in one.errors],
            [one.doubt for one in marks if one.doubt],
        )

    def report_failures(self, error_score: Any) -> None:
        """Warn of any, once for each kind; raise if no fit worked."""
        self.require_a_fit()
        n_fits, n_failed = self.fit_seconds.size, len(self.fit_errors)
        advice = f"Those scores are {error_score}; error_score='raise' would stop at the first."
        if n_failed:
            message = f"{n_failed} of {n_fits} fits failed. {advice}\n{_listed(self.fit_errors)}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        if self.score_errors:
            warnings.warn(f"Scoring failed. {advice}\n{_listed(self.score_errors)}", stacklevel=3)

    def require_a_fit(self) -> None:
        if len(self.fit_errors) == self.fit_seconds.size:
            raise ValueError(f"All the {len(self.fit_errors)} fits failed.\n{self.causes()}")

    def require_a_winner(self, name: str | None) -> None:
        """By one metric, or else by any."""
        if all(
            np.isnan(self.test[one]).any(axis=1).all() for one in ([name] if name else self.test)
        ):
            raise ValueError(
                f"Every candidate's mean score is NaN, so none is best.\n{self.causes()}"
            )

    def causes(self) -> str:
        return _listed(self.fit_errors + self.score_errors + self.doubts)


def _listed(causes: list[str]) -> str:
    commonest = Counter(causes).most_common(_MOST_CAUSES)
    return "\n".join(f"{count} x {cause.strip()}" for cause, count in commonest)


def train_and_test(scores: Scores) -> tuple[Array, Array]:
    return sole_metric(scores.train), sole_metric(scores.test)


def sole_metric(tables: dict[str, Array]) -> Array:
    if len(tables) > 1:
        raise ValueError(f"scoring must return a number, but gave {list(tables)}.")
    return next(iter(tables.values()))

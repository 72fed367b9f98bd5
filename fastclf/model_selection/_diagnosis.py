"""Whether a model underfits or overfits, and what to do about it.

Scores are judged on a scale from the baseline, which ignores the features, up to a target.
"""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state, get_tags, indexable

from fastclf._boundary.labels import encode_labels, label_array
from fastclf._boundary.parameters import CV, NONE, RANDOM_STATE, SCORING, number, one_of
from fastclf._boundary.rows import count_rows
from fastclf.model_selection._baseline import Majority, baseline_for
from fastclf.model_selection._common_splits import shared_splits
from fastclf.model_selection._comparison import figure, metric_name
from fastclf.model_selection._curves import absolute_sizes, prefixes
from fastclf.model_selection._experiment import Experiment, check_arguments
from fastclf.model_selection._folds import row_numbers
from fastclf.model_selection._runner import Runner, Split
from fastclf.model_selection._scores import train_and_test
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf.model_selection._splitting import as_strata, shuffled
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastclf.preprocessing import StandardScaler
from fastclf_kernels.runtime import Array

# Shares of the way from the baseline to the target.
_WIDE_GAP = 0.15  # between the training and validation scores
_SHORTFALL = 0.1  # of the training score, from a score that is known to be within reach
_SHORT_OF_PERFECT = 0.5  # of the training score, where nothing says how much of that is noise
_DOMINANT_SHARE, _LOPSIDED_RATIO = 0.8, 10
_PROBE_ROWS, _PROBE_NEIGHBORS = 4000, (3, 9, 27)

_REMEDIES = {
    "high variance": [
        "Get more data.",
        "Use fewer features.",
        "Add more regularisation, such as a smaller C or more neighbours.",
    ],
    "high bias": [
        "Add more features.",
        "Use polynomial features of a higher degree, or a more flexible model.",
        "Use less regularisation, such as a larger C or fewer neighbours.",
    ],
    "fine": [],
}
_FOR_IMBALANCE = "For the rare classes, try class_weight='balanced', or metrics.optimal_threshold."


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The result of `diagnose`. It prints as a short report.

    Attributes
    ----------
    verdict : {"high bias", "high variance", "fine"}
        The larger of the model's faults, if it has one.
    evidence, remedies : list of str
        Why, and what to try.
    is_imbalanced : bool
        Whether the classes are so unequal that accuracy misleads.
    metric : str
        What the scores measure.
    train_sizes, train_scores, validation_scores : ndarray
        The learning curve, as `learning_curve` gives it. It is NaN where too few rows made a fit
        fail.
    baseline_score : float
        The score of always predicting the majority class, or the mean.
    """

    verdict: str
    evidence: list[str]
    remedies: list[str]
    is_imbalanced: bool
    metric: str
    train_sizes: Array
    train_scores: Array
    validation_scores: Array
    baseline_score: float

    def __repr__(self) -> str:
        def section(title: str, items: list[str]) -> list[str]:
            bullets = (
                textwrap.fill(i, 88, initial_indent="- ", subsequent_indent="  ") for i in items
            )
            return [title, *bullets] if items else []

        sections = section("Evidence:", self.evidence) + section("Remedies:", self.remedies)
        return "\n".join([f"Verdict: {self.verdict}", *sections])


def diagnose(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    cv: Any = 5,
    scoring: Any = None,
    target: float | None = None,
    train_sizes: ArrayLike = (0.2, 0.4, 0.6, 0.8, 1.0),
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = 0,
) -> Diagnosis:
    """Say from the learning curve whether a model has high bias, high variance or neither.

    High variance is a wide gap between the training and validation scores. High bias is a training
    score well short of `target`. Without one, it is a training score that is nearer the baseline
    than perfection, or well short of what nearest neighbours reach on held-out rows.

    Parameters
    ----------
    estimator : classifier or regressor
        Any model or pipeline. It is cloned, and left as it is.
    scoring : str or callable, default=None
        By default R², accuracy, or balanced accuracy if the classes are imbalanced.
    target : float, default=None
        The best score that you believe possible, given the noise. A callable `scoring` needs it.
    train_sizes : array-like, default=(0.2, 0.4, 0.6, 0.8, 1.0)
        See `learning_curve`. Each size is a stratified sample; the verdict is for the largest.
    random_state : int, RandomState or None, default=0
        The seed of those samples.
    X, y, cv, groups, n_jobs, verbose
        See `compare_models`. A number of folds is drawn at random here, unless there are groups.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from fastclf.linear_model import LogisticRegression
    >>> from fastclf.model_selection import diagnose
    >>> diagnose(LogisticRegression(), *make_circles(200, noise=0.1, random_state=0)).verdict
    'high bias'
    """
    own = {"scoring": SCORING, "target": number(-np.inf, ends="()") | NONE}
    check_arguments("diagnose", locals(), cv=CV | one_of("auto"), random_state=RANDOM_STATE, **own)
    X, y = indexable(X, y)
    baseline = baseline_for([estimator])
    rng = check_random_state(random_state)
    is_classification = isinstance(baseline, Majority)
    imbalance = _imbalance(y) if is_classification else None
    scoring = scoring or (
        "r2" if not is_classification else "balanced_accuracy" if imbalance else "accuracy"
    )
    best = _perfect_score(scoring) if target is None else target
    splits = _shuffled_splits(baseline, X, y, cv, groups, rng)
    sizes = absolute_sizes(train_sizes, min(len(train) for train, _ in splits))

    def experiment(model: Any, verbose: int = 0) -> Experiment:
        return Experiment(
            Runner("diagnose", n_jobs, verbose=verbose),
            model,
            X,
            y,
            splits,
            Scorecard(model, scoring),
        )

    scores = experiment(estimator, verbose).score(
        [{}], np.nan, True, splits=prefixes(splits, sizes)
    )
    train, validation = (table.reshape(-1, len(sizes)).T for table in train_and_test(scores))
    if not np.isfinite([train[-1], validation[-1]]).all():
        raise ValueError(f"The model has no score on all the training rows.\n{scores.causes()}")
    floor = float(experiment(baseline).score([{}], "raise").test[SOLE].mean())
    if not floor < best:
        raise ValueError(
            f"The baseline's score, {figure(floor)}, already reaches the target, {best}."
        )

    probe = None
    if target is None and not get_tags(estimator).input_tags.pairwise:
        neighbors = (KNeighborsClassifier if is_classification else KNeighborsRegressor)()
        probe = _probe(experiment(make_pipeline(StandardScaler(), neighbors)), splits)
    reading = _Reading(
        sizes, train.mean(axis=1), validation.mean(axis=1), floor, best, target, probe
    )
    verdict, evidence = reading.verdict(metric_name(scoring))
    remedies = _REMEDIES[verdict] + [_FOR_IMBALANCE] * bool(imbalance)
    evidence += [imbalance] if imbalance else []
    curve = sizes, train, validation
    return Diagnosis(
        verdict, evidence, remedies, bool(imbalance), metric_name(scoring), *curve, floor
    )


@dataclass(frozen=True)
class _Reading:
    sizes: Array
    train: Array  # the mean score at each size
    validation: Array
    floor: float
    best: float
    target: float | None
    probe: float | None

    def verdict(self, metric: str) -> tuple[str, list[str]]:
        train, validation, span = self.train[-1], self.validation[-1], self.best - self.floor
        gap, shortfall = (train - validation) / span, (self.best - train) / span
        evidence = [
            f"With {self.sizes[-1]:,} rows, {metric} is {figure(train)} on the training rows and "
            f"{figure(validation)} on held-out ones.",
            f"A baseline that ignores X gets {figure(self.floor)}.",
            *self._trend(),
        ]
        scale = f"of the way from the baseline to {self.best:g}"
        if gap > _WIDE_GAP and gap > shortfall / 2:
            return "high variance", [*evidence, f"The gap between the two is {gap:.0%} {scale}."]
        reached = f"Even on its training rows the model gets only {1 - shortfall:z.0%} {scale}."
        if self.target is not None and shortfall > _SHORTFALL:
            return "high bias", [*evidence, reached]
        if self.probe is not None and (self.probe - train) / span > _SHORTFALL:
            better = f"Nearest neighbours get {figure(self.probe)} held out, so more is possible."
            return "high bias", [*evidence, better]
        if shortfall > _SHORT_OF_PERFECT:
            return "high bias", [
                *evidence,
                f"{reached} If the rest is noise, pass a lower `target`.",
            ]
        return "fine", [*evidence, f"The two are close, and {1 - shortfall:.0%} {scale}."]

    def _trend(self) -> list[str]:
        earlier = np.flatnonzero(np.isfinite(self.validation[:-1]))
        if not len(earlier):
            return []
        at = earlier[len(earlier) // 2]
        return [
            f"With {self.sizes[at]:,} rows, the held-out score is {figure(self.validation[at])}."
        ]


def _perfect_score(scoring: Any) -> float:
    if not isinstance(scoring, str) or scoring == "positive_likelihood_ratio":
        raise ValueError("The best value of this scoring is unknown: pass it as `target`.")
    return 0.0 if scoring.startswith("neg_") else 1.0


def _imbalance(y: Any) -> str | None:
    labels = label_array(y).squeeze()
    if labels.ndim != 1:
        return None
    classes, codes = encode_labels(labels)
    shares, names = np.bincount(codes) / len(codes), classes.tolist()
    if shares.max() < _DOMINANT_SHARE and shares.max() < _LOPSIDED_RATIO * shares.min():
        return None
    return (
        f"The classes are imbalanced, so accuracy misleads: {names[shares.argmax()]!r} has "
        f"{shares.max():.1%} of the rows, and {names[shares.argmin()]!r} has {shares.min():.1%}."
    )


def _shuffled_splits(
    baseline: Any, X: Any, y: Any, cv: Any, groups: Any, rng: np.random.RandomState
) -> list[Split]:
    """Splits in which any first stretch of the training rows is a stratified sample of them."""
    n_rows = count_rows(X)
    strata = as_strata(y) if isinstance(baseline, Majority) else None
    if groups is None and isinstance(cv, int | np.integer) and cv <= n_rows:
        parts = np.array_split(shuffled(np.arange(n_rows), strata, rng), cv)
        splits = [
            (np.concatenate(parts[:at] + parts[at + 1 :]), test) for at, test in enumerate(parts)
        ]
    else:
        splits = shared_splits(baseline, X, y, cv, groups, rng)[0]
    return [
        (
            shuffled(row_numbers(train, n_rows), strata, rng),
            shuffled(row_numbers(test, n_rows), strata, rng),
        )
        for train, test in splits
    ]


def _probe(experiment: Experiment, splits: list[Split]) -> float | None:
    """The held-out score of nearest neighbours on a sample, if they can take the data at all."""
    name = f"{experiment.estimator.steps[-1][0]}__n_neighbors"
    samples = [(train[:_PROBE_ROWS], test[:_PROBE_ROWS]) for train, test in splits]
    try:
        scores = experiment.score([{name: k} for k in _PROBE_NEIGHBORS], np.nan, splits=samples)
    except TypeError, ValueError:  # X is not a table of numbers
        return None
    means = scores.test[SOLE].mean(axis=1)
    return None if np.isnan(means).all() else float(np.nanmax(means))

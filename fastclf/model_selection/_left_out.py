"""Leave-one-out from a single fit, for models whose `predict(None)` leaves each row out."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastclf._boundary.labels import encode_labels, label_array
from fastclf.metrics._scorers import Scorer
from fastclf.model_selection._candidates import Candidate, grouped
from fastclf.model_selection._folds import Dataset
from fastclf.model_selection._scores import Scores
from fastclf.model_selection._scoring import Scorecard, describe_nan
from fastclf.model_selection._sharing import Stopwatch, fit_family
from fastclf_kernels.runtime import Array


def left_out(
    data: Dataset, candidates: list[Candidate], use: Callable[[Any], Any]
) -> list[Any] | None:
    """What `use` makes of each candidate fitted to all the rows. None if that would not do."""
    has_params = data.fit_params or any(data.score_params.values())
    if has_params or np.ndim(data.y) != 1 or not all(map(_leaves_one_out, candidates)):
        return None
    families = (
        fit_family(family, data.X, data.y, {}) for family in grouped(candidates, Candidate.key)
    )
    try:
        results = {one.number: use(model) for family in families for one, model in family}
    except AttributeError, ValueError:  # the plain loop will say which fail, and on which rows
        return None
    return [results[candidate.number] for candidate in candidates]


def left_out_scores(data: Dataset, candidates: list[Candidate], card: Scorecard) -> Scores | None:
    def mark(model: Any) -> dict[str, Array]:
        respond = functools.cache(lambda method: getattr(model, method)(None))
        y = label_array(data.y)
        return {name: _each_row(s, model, respond, y) for name, s in card.for_model(model).items()}

    watch = Stopwatch()
    if (found := left_out(data, candidates, mark)) is None:
        return None
    test = {name: np.array([scores[name] for scores in found]) for name in card.scorers}
    shape = len(candidates), len(data.y)
    seconds = np.full(shape, watch.lap() / np.prod(shape))
    return Scores(test, {}, np.zeros(shape), seconds, card.is_multiple, doubts=[describe_nan([0])])


def _leaves_one_out(candidate: Candidate) -> bool:
    shortcut = candidate.stages[0].shortcut
    return shortcut is not None and shortcut.leaves_one_out


def _each_row(scorer: Scorer, model: Any, respond: Callable[[str], Array], y: Array) -> Array:
    method = scorer.method_of(model)
    answers = respond(method)

    def alone(i: int) -> float:
        return float(scorer.evaluate(model, lambda _: answers[i : i + 1], y[i : i + 1]))

    if method == "predict" and hasattr(model, "classes_"):  # few pairs of labels are distinct
        true, predicted = (encode_labels(labels)[1].astype(np.intp) for labels in (y, answers))
        pairs = true * len(y) + predicted
        _, firsts, kinds = np.unique(pairs, return_index=True, return_inverse=True)
        return np.asarray(np.take([alone(i) for i in firsts.tolist()], kinds))
    scores = scorer.of_each_row(y, answers)
    return np.array([alone(i) for i in range(len(y))]) if scores is None else scores

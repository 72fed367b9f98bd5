"""Fitting many candidates to one fold, and doing what they have in common once."""

import copy
import time
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

from fastclf.model_selection._candidates import Blueprint, Candidate, fresh, grouped
from fastclf.model_selection._folds import Fold, Inputs
from fastclf_kernels.runtime.compiler import compile_seconds


class Fitted(NamedTuple):
    """A candidate, fitted up to some stage."""

    candidate: Candidate
    steps: tuple[Any, ...]
    inputs: Inputs  # of the last step
    seconds: float  # with an equal part of whatever was shared
    error: str | None = None

    @property
    def model(self) -> Any:
        return self.steps[-1]

    def whole(self) -> Any:
        """The estimator that a plain fit would have made."""
        if self.candidate.stages[0].name is None:
            return self.model
        pipeline = copy.copy(self.candidate.estimator)
        names = (stage.name for stage in self.candidate.stages)
        pipeline.steps = list(zip(names, self.steps, strict=True))
        return pipeline


class Stopwatch:
    """It leaves out compiling, which would be charged to whichever fit came first."""

    def __init__(self) -> None:
        self._last = time.perf_counter() - compile_seconds()

    def lap(self) -> float:
        before = self._last
        self._last = time.perf_counter() - compile_seconds()
        return max(self._last - before, 0.0)


def fit_candidates(candidates: list[Candidate], fold: Fold, raises: bool) -> Iterator[Fitted]:
    """Each candidate in turn, in any order. Unless this `raises`, a failure is an `error`."""
    start = [Fitted(candidate, (), fold.inputs, 0.0) for candidate in candidates]
    return _Fitter(fold, raises).descend(start, fold.inputs)


def fit_family(
    family: list[Candidate], X: Any, y: Any, params: dict[str, Any]
) -> Iterator[tuple[Candidate, Any]]:
    """Fit the last stages of candidates that have one shortcut in common."""
    shortcut = family[0].stages[-1].shortcut
    assert shortcut
    models = [fresh(candidate.stages[-1].template) for candidate in family]
    owners = dict(zip(map(id, models), family, strict=True))
    for model in shortcut.fit(models, X, y, **params):
        yield owners[id(model)], model


class _Fitter:
    """Walks the tree of the candidates' stages, depth first, so as to hold one branch's data."""

    def __init__(self, fold: Fold, raises: bool) -> None:
        self._fold, self._raises = fold, raises

    def descend(self, branch: list[Fitted], training: Inputs) -> Iterator[Fitted]:
        """`training` is what `fit_transform` gave, which need not be what `transform` would."""
        depth = len(branch[0].steps)
        for group in grouped(branch, lambda one: one.candidate.stages[depth].key):
            stages = group[0].candidate.stages
            if depth < len(stages) - 1:
                yield from self._transform(group, stages[depth], training)
            else:
                yield from self._finish(group, stages[depth], training)

    def _transform(
        self, group: list[Fitted], stage: Blueprint, training: Inputs
    ) -> Iterator[Fitted]:
        step, inputs, watch = stage.template, group[0].inputs, Stopwatch()
        if not stage.is_skipped:
            step = fresh(step)
            try:
                X, y, params = self._arguments(stage, step, training)
                if hasattr(step, "fit_transform"):
                    output = step.fit_transform(X, y, **params)
                else:
                    output = step.fit(X, y, **params).transform(X)
            except Exception:
                yield from self._failed(group, watch)
                return
            if not training.can_share(output):
                whole = [
                    Fitted(one.candidate.undivided(), (), self._fold.inputs, 0.0) for one in group
                ]
                yield from self.descend(whole, self._fold.inputs)
                return
            inputs, training = inputs.through(step), training.holding(output)
        seconds = watch.lap() / len(group)
        further = [
            Fitted(one.candidate, (*one.steps, step), inputs, one.seconds + seconds)
            for one in group
        ]
        yield from self.descend(further, training)

    def _finish(self, group: list[Fitted], stage: Blueprint, training: Inputs) -> Iterator[Fitted]:
        def done(one: Fitted, model: Any, watch: Stopwatch) -> Fitted:
            return one._replace(steps=(*one.steps, model), seconds=one.seconds + watch.lap())

        if stage.shortcut and len(group) > 1:
            waiting = {one.candidate.number: one for one in group}
            arguments = self._arguments(stage, stage.template, training)
            ready = fit_family([one.candidate for one in group], *arguments)
            while waiting:
                watch = Stopwatch()
                try:
                    candidate, model = next(ready)
                except Exception:  # fitting the rest alone shows which of them are at fault
                    break
                yield done(waiting.pop(candidate.number), model, watch)
            group = list(waiting.values())

        for one in group:
            model = fresh(one.candidate.stages[-1].template)
            watch = Stopwatch()
            X, y, params = self._arguments(stage, model, training)
            try:
                if stage.name is None and y is None:
                    model.fit(X, **params)
                else:
                    model.fit(X, y, **params)
            except Exception:
                yield from self._failed([one], watch)
            else:
                yield done(one, model, watch)

    def _arguments(
        self, stage: Blueprint, step: Any, training: Inputs
    ) -> tuple[Any, Any, dict[str, Any]]:
        prefix = "" if stage.name is None else f"{stage.name}__"
        given = self._fold.data.fit_params.items()
        own = {name.removeprefix(prefix): value for name, value in given if name.startswith(prefix)}
        y = training.guard(self._fold.y["train"], step)
        return training.lend("train", step), y, self._fold.sliced(own, "train")

    def _failed(self, group: list[Fitted], watch: Stopwatch) -> list[Fitted]:
        """Call this while handling the exception."""
        if self._raises:
            raise
        error, seconds = traceback.format_exc(), watch.lap() / len(group)
        return [one._replace(error=error, seconds=one.seconds + seconds) for one in group]

"""Candidates: configured copies of an estimator, as stages that say what they have in common."""

import copy
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastclf._base import Shortcut, is_ours


class Blueprint(NamedTuple):
    """A step of a pipeline, or a whole estimator."""

    name: str | None  # in its pipeline
    template: Any  # never fitted
    key: Hashable  # equal for stages that are alike, apart from their shortcut's parameters
    shortcut: Shortcut | None

    @property
    def is_skipped(self) -> bool:
        return self.template is None or isinstance(self.template, str)


class Candidate(NamedTuple):
    number: int
    estimator: Any
    stages: list[Blueprint]
    is_pairwise: bool

    @property
    def is_native(self) -> bool:
        """Whether nothing but fastclf's code runs in it."""
        return all(stage.is_skipped or is_contained(stage.template) for stage in self.stages)

    def undivided(self) -> Candidate:
        return self._replace(stages=[Blueprint(None, self.estimator, self.number, None)])

    def key(self, depth: int | None = None) -> Hashable:
        """Equal for candidates that can share their first `depth` stages."""
        return self.is_pairwise, *(stage.key for stage in self.stages[:depth])


def is_contained(estimator: Any) -> bool:
    """Whether an estimator is ours, and changes neither its input nor a splitter that it holds."""
    if not is_ours(estimator):
        return False
    return "cv" not in vars(estimator) and bool(vars(estimator).get("copy", True))


def fresh(template: Any) -> Any:
    """A copy of an unfitted estimator. Ours never change their parameters, so may share them."""
    return copy.copy(template) if is_contained(template) else clone(template)


def configured(template: Any, setting: dict[str, Any]) -> Any:
    """A `fresh` copy with some parameters set. Their values are copied too."""
    model = fresh(template)
    return model.set_params(**clone(setting, safe=False)) if setting else model


def make_candidates(
    estimator: Any, settings: list[dict[str, Any]], may_divide: Callable[[Any], bool]
) -> list[Candidate]:
    """Stages are alike if the same values were set on them: no model needs to be compared."""
    candidates, template = [], clone(estimator)
    for number, setting in enumerate(settings):
        model = configured(template, setting)
        if _is_plain_pipeline(model) and may_divide(model):
            last = len(model.steps) - 1
            stages = [
                _stage(name, step, setting, at == last)
                for at, (name, step) in enumerate(model.steps)
            ]
        else:
            stages = [_stage(None, model, setting, is_last=True)]
        candidates.append(Candidate(number, model, stages, get_tags(model).input_tags.pairwise))
    return candidates


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _is_plain_pipeline(model: Any) -> bool:
    """A subclass, such as imbalanced-learn's, may do more than transform between its steps."""
    if type(model) is not Pipeline or not model.steps:
        return False
    if model.transform_input not in (None, (), ("X_val",)):  # others need routing, or are refused
        return False
    *transformers, last = (step for _, step in model.steps)
    can_transform = (
        s is None or s == "passthrough" or hasattr(s, "transform") for s in transformers
    )
    names = {name for name, _ in model.steps}
    return hasattr(last, "fit") and all(can_transform) and len(names) == len(model.steps)


def _stage(name: str | None, template: Any, setting: dict[str, Any], is_last: bool) -> Blueprint:
    shortcut = template._shortcut() if is_last and is_ours(template) else None
    prefix = "" if name is None else f"{name}__"
    free = {prefix + parameter for parameter in shortcut.over} if shortcut else set()
    key = frozenset(
        (parameter, _identity(value))
        for parameter, value in setting.items()
        if (parameter.startswith(prefix) or parameter in (name, "steps")) and parameter not in free
    )
    return Blueprint(name, template, (name, is_last, shortcut is None, key), shortcut)


def _identity(value: Any) -> Any:
    return (type(value), value) if isinstance(value, int | float | str) else id(value)

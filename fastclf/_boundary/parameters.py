"""Rules for the values of parameters."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastclf._sklearn_private import InvalidParameterError


@dataclass(frozen=True)
class Rule:
    """A test of a value, and the words for what passes. `a | b` accepts what either does."""

    accepts: Callable[[Any], bool]
    wording: str

    def __or__(self, other: Rule) -> Rule:
        first, second = (other, self) if other is NONE else (self, other)  # the quickest test
        return Rule(
            lambda value: first.accepts(value) or second.accepts(value),
            f"{self.wording} or {other.wording}",
        )

    def check(self, owner: str, name: str, value: object) -> None:
        if not self.accepts(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {self.wording}, not {value!r}."
            )


def check_parameters(owner: str, rules: Mapping[str, Rule], values: Mapping[str, object]) -> None:
    for name, rule in rules.items():
        rule.check(owner, name, values[name])


def one_of(*options: str) -> Rule:
    wording = "one of " + ", ".join(map(repr, options)) if len(options) > 1 else repr(options[0])
    return Rule(lambda value: isinstance(value, str) and value in options, wording)


def integer(least: int) -> Rule:
    return Rule(lambda value: _is_integer(value) and value >= least, f"an integer >= {least}")


def number(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """A real number in an interval, whose `ends` are written as in mathematics."""

    def accepts(value: Any) -> bool:
        if not isinstance(value, float | int | Real):
            return False
        on_closed_end = (ends[0], value) == ("[", low) or (ends[1], value) == ("]", high)
        return bool(on_closed_end or low < float(value) < high)

    return Rule(accepts, f"a number in {ends[0]}{low}, {high}{ends[1]}")


def fraction(high: float, ends: str) -> Rule:
    """A number from 0 that is not of an integer type, which would mean a count."""
    rule = number(0, high, ends)
    wording = rule.wording.replace("number", "float")
    return Rule(lambda value: not _is_integer(value) and rule.accepts(value), wording)


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | Integral)  # `int` first: the abstract class is slow


def _gives_splits(value: Any) -> bool:
    return not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable))


NONE = Rule(lambda value: value is None, "None")
BOOLEAN = Rule(lambda value: isinstance(value, bool | np.bool_), "a bool")
TEXT = Rule(lambda value: isinstance(value, str), "a string")
CALLABLE = Rule(callable, "a callable")
DICT = Rule(lambda value: isinstance(value, dict), "a dict")
ARRAY = Rule(
    lambda value: isinstance(value, list | tuple | range) or np.ndim(value) == 1, "a sequence"
)
CLASS_WEIGHT = DICT | one_of("balanced") | NONE
VERBOSE = integer(0) | BOOLEAN
N_JOBS = Rule(lambda value: _is_integer(value) and value != 0, "a non-zero integer") | NONE
SCORING = TEXT | CALLABLE | NONE
CV = integer(2) | Rule(_gives_splits, "a splitter, an iterable of (train, test)") | NONE
RANDOM_STATE = (
    integer(0)
    | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    | NONE
)

"""Puts our classes where scikit-learn's tests import theirs, and notes what each test met."""

import importlib
import re
import sys
from pathlib import Path

import pytest
import sklearn.utils.discovery

import fastclf
from fastclf._patch import replacements

PACKAGE = str(Path(fastclf.__file__).parent)
mismatches = []


def pytest_configure():
    sklearn.utils.discovery.all_estimators()  # so that scikit-learn itself binds its own classes
    for module, swaps in replacements().items():
        for name, (original, ours) in swaps.items():
            for place in {module, original.__module__}:
                setattr(importlib.import_module(place), name, ours)
    pytest.raises = forgiving(pytest.raises, lambda caught: [str(caught.value)])
    pytest.warns = forgiving(pytest.warns, lambda caught: [str(one.message) for one in caught])


def forgiving(expect, messages):
    """Let a test go on past a message in other words, to learn whether that is its only fault."""

    class Expectation:
        def __init__(self, *kinds, match):
            self.scope, self.pattern = expect(*kinds), match

        def __enter__(self):
            self.caught = self.scope.__enter__()
            return self.caught

        def __exit__(self, *error):
            is_handled = self.scope.__exit__(*error)
            if (is_handled or error[0] is None) and not any(
                re.search(self.pattern, text) for text in messages(self.caught)
            ):
                mismatches.append(self.pattern)
            return is_handled

    def replacement(*args, match=None, **kwargs):
        return expect(*args, **kwargs) if match is None else Expectation(*args, match=match)

    replacement.Exception = getattr(expect, "Exception", None)
    return replacement


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    def watch(frame, *_):
        if frame.f_code.co_filename.startswith(PACKAGE):
            item.user_properties.append(("reached", True))
            sys.setprofile(None)

    mismatches.clear()
    sys.setprofile(watch)
    try:
        return (yield)
    finally:
        sys.setprofile(None)
        item.user_properties.append(("reworded", bool(mismatches)))

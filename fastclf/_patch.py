"""Giving a program our classes when it asks scikit-learn for its own.

Nothing in scikit-learn is overwritten. A patched module answers by who is asking, so libraries
that build on scikit-learn's private parts keep its classes, whenever they are imported.
"""

import dis
import importlib
import importlib.util
import sys
from pathlib import PurePath
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import fastclf

_LIBRARIES = {"fastclf", "sklearn", *sys.stdlib_module_names}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_CALLS = {"CALL", "CALL_FUNCTION_EX", "CALL_KW", "PRECALL"}


class Swap(NamedTuple):
    original: Any
    ours: Any


_swaps: dict[str, dict[str, Swap]] = {}  # by module and name
_programs = {"__main__"}  # packages that get our classes, even if they are installed


def replacements() -> dict[str, dict[str, Swap]]:
    """By scikit-learn's module and name, all that we have a version of."""
    found = {}
    for family in fastclf._MODULES:
        if importlib.util.find_spec(module := f"sklearn.{family}"):
            ours = getattr(fastclf, family)
            theirs = vars(importlib.import_module(module))
            pairs = {name: Swap(theirs.get(name), getattr(ours, name)) for name in ours.__all__}
            found[module] = {n: s for n, s in pairs.items() if s.original not in (None, s.ours)}
    return {module: swaps for module, swaps in found.items() if swaps}


def patch_sklearn(verbose: bool = True) -> list[str]:
    """Make later imports from `sklearn` give fastclf's models and functions, where it has them.

    This holds for your scripts, notebooks and modules, and for the package that calls it. Other
    installed libraries, and names that were imported before, keep scikit-learn's. A second call
    changes nothing. Returns the names replaced, and prints them to stderr if `verbose`.

    Examples
    --------
    >>> import fastclf
    >>> "sklearn.svm.SVC" in fastclf.patch_sklearn(verbose=False)
    True
    >>> "sklearn.svm.SVC" in fastclf.unpatch_sklearn(verbose=False)
    True
    """
    return patch_for(_package(sys._getframe(1)), verbose)


def patch_for(package: str, verbose: bool) -> list[str]:
    _programs.add(package)
    _swaps.update(replacements())
    for module in _swaps:
        sys.modules[module].__class__ = _PatchedModule
    return _report("replaces", verbose)


def unpatch_sklearn(verbose: bool = True) -> list[str]:
    """Undo `patch_sklearn` for later imports. Returns the names restored."""
    for module in _swaps:
        sys.modules[module].__class__ = ModuleType
    names = _report("no longer replaces", verbose)
    _swaps.clear()
    return names


def _report(verb: str, verbose: bool) -> list[str]:
    for module, swaps in _swaps.items() if verbose else ():
        print(f"fastclf {verb}, in {module}: {', '.join(swaps)}", file=sys.stderr)
    return [f"{module}.{name}" for module, swaps in _swaps.items() for name in swaps]


class _PatchedModule(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        module = super().__getattribute__("__name__")
        swap = _swaps.get(module, {}).get(name)
        if swap is None or value is not swap.original or _is_library(asker := sys._getframe(1)):
            return value
        return value if value.__module__ == module and _may_be_pickle(asker) else swap.ours


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_library(frame: FrameType) -> bool:
    if _package(frame) in _programs - _LIBRARIES:
        return False
    folders = PurePath(frame.f_code.co_filename).parts
    return _package(frame) in _LIBRARIES or not _LIBRARY_FOLDERS.isdisjoint(folders)


def _may_be_pickle(frame: FrameType) -> bool:
    """`pickle` looks a class up where it was defined, from C, and must find the original.

    It has no frame of its own. So this takes any call for it, unless the code names `getattr`.
    """
    code = frame.f_code
    return dis.opname[code.co_code[frame.f_lasti]] in _CALLS and "getattr" not in code.co_names

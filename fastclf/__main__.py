"""Run a scikit-learn program on fastclf's models, or fill the compile cache."""

import argparse
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from fastclf._patch import patch_for


def main() -> None:
    parser = argparse.ArgumentParser("python -m fastclf", description=__doc__, allow_abbrev=False)
    parser.add_argument("--precompile", action="store_true", help="compile every kernel, and exit")
    parser.add_argument("-q", "--quiet", action="store_true", help="print no names or progress")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module by name")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a script, and its arguments")
    options = parser.parse_args()
    if options.precompile == bool(options.program):
        parser.error("give either a script or --precompile")
    if options.precompile:
        from fastclf._precompile import precompile

        sys.exit(precompile(verbose=not options.quiet))

    sys.argv, (name, *_) = options.program, options.program
    if options.is_module:
        patch_for(name.partition(".")[0], verbose=not options.quiet)
        if (spec := _runnable(name)) is None:
            parser.error(f"there is no module {name} to run")
        sys.argv[0] = str(spec.origin)
        loader: Any = spec.loader
        _run(loader.get_code(spec.name), __spec__=spec, __package__=spec.parent)
    elif Path(name).is_file():
        patch_for("__main__", verbose=not options.quiet)
        sys.path[: not sys.flags.safe_path] = [str(Path(name).resolve().parent)]
        _run(compile(Path(name).read_bytes(), Path(name).absolute(), "exec"))
    else:
        parser.error(f"there is no script {name}")


def _runnable(name: str) -> ModuleSpec | None:
    spec = importlib.util.find_spec(name)
    is_package = spec is not None and spec.submodule_search_locations is not None
    return _runnable(f"{name}.__main__") if is_package else spec


def _run(code: CodeType, **names: Any) -> None:
    """The program stays `__main__` for its threads and exit handlers; `runpy` would undo that."""
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(names, __file__=code.co_filename)
    exec(code, vars(program))


if __name__ == "__main__":
    main()

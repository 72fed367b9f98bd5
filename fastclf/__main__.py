"""Run a scikit-learn program on fastclf's models, or fill the compile cache."""

import argparse
import runpy
import sys
from pathlib import Path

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
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    elif Path(name).exists():
        patch_for("__main__", verbose=not options.quiet)
        sys.path[: not sys.flags.safe_path] = [str(Path(name).resolve().parent)]
        runpy.run_path(name, run_name="__main__")
    else:
        parser.error(f"there is no script {name}")


if __name__ == "__main__":
    main()

"""Import a model, fit it on Iris and predict, in a new process: `python -m benchmarks.startup`.

Arguments choose the models whose names hold them.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

from .tables import print_table, table_line

_SCRIPT = """
from sklearn.datasets import load_iris
from {module} import {name}
X, y = load_iris(return_X_y=True)
{name}().fit(X, y).{method}(X)
"""


def process_seconds(module: str, name: str, cache: str, method: str = "predict") -> float:
    script = _SCRIPT.format(module=module, name=name, method=method)
    environment = os.environ | {"FASTCLF_CACHE_DIR": cache}
    start = time.perf_counter()
    # Not from the checkout, whose package would hide the installed one.
    subprocess.run(
        [sys.executable, "-Wignore", "-c", script], env=environment, cwd=cache, check=True
    )
    return time.perf_counter() - start


def startup_seconds(module: str, name: str, is_warm: bool) -> float:
    """With a compile cache that one earlier run has filled, or with an empty one."""
    with tempfile.TemporaryDirectory() as cache:
        cold = process_seconds(module, name, cache)
        return min(process_seconds(module, name, cache) for _ in range(3)) if is_warm else cold


def _row(ours: Any, theirs: Any, method: str) -> str:
    with tempfile.TemporaryDirectory() as cache:

        def seconds(model: Any) -> float:
            module = ".".join(type(model).__module__.split(".")[:2])
            return process_seconds(module, type(model).__name__, cache, method)

        cold = seconds(ours)
        pairs = [(seconds(ours), seconds(theirs)) for _ in range(2)]
    warm, usual = map(min, zip(*pairs, strict=True))
    figures = f"{usual:.1f} s", f"{warm / usual:.2f}x", f"+{cold - usual:.1f} s"
    return table_line(f"`{type(ours).__name__}`", *figures)


def main(words: list[str]) -> None:
    from .subjects import MODELS, in_sklearn, method_of  # asv runs commits that lack some models

    rows = []
    for name, model in {type(model).__name__: model for model, _ in MODELS}.items():
        if not words or any(word in name for word in words):
            rows.append(_row(model, in_sklearn(model), method_of(model)))
            print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Model", "scikit-learn", "Filled cache", "Empty cache"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])

"""How long a new process takes to import a model, fit it on Iris and predict."""

import os
import subprocess
import sys
import tempfile
import time

from .workloads import STARTUP_MODELS

_SCRIPT = """
from sklearn.datasets import load_iris
from {library} import {module}
X, y = load_iris(return_X_y=True)
{module}.{model}.fit(X, y).predict(X)
"""


def process_seconds(name: str, library: str, cache: str) -> float:
    module, ours, theirs = STARTUP_MODELS[name]
    model = ours if library == "fastclf" else theirs
    command = [sys.executable, "-c", _SCRIPT.format(library=library, module=module, model=model)]
    start = time.perf_counter()
    # Not from the checkout, whose package would hide the installed one.
    subprocess.run(command, env=os.environ | {"FASTCLF_CACHE_DIR": cache}, cwd=cache, check=True)
    return time.perf_counter() - start


def startup_seconds(name: str, library: str, is_warm: bool, repeats: int = 3) -> float:
    """The best time with a compile cache that one earlier run has filled, or with an empty one."""
    times = []
    for _ in range(1 if is_warm else repeats):
        with tempfile.TemporaryDirectory() as cache:
            cold = process_seconds(name, library, cache)
            warm = (process_seconds(name, library, cache) for _ in range(repeats))
            times += warm if is_warm else [cold]
    return min(times)

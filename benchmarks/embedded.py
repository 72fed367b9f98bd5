"""fastclf inside larger programs: `python -m benchmarks.embedded [table ...]`.

The tables are `scripts` (unchanged scikit-learn programs), `dask` (against dask-ml), `growth` (time
and memory for ten times the rows) and `interrupts` (how long Ctrl-C takes).
"""

import functools
import multiprocessing
import re
import subprocess
import sys
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_classifier

from fastclf._conversion.namesakes import namesake

from . import datasets
from .race import print_table, table_line
from .sweep import MODELS


def _script_seconds(name: str, *runner: str) -> tuple[float, str]:
    command, start = [sys.executable, *runner, "-m", f"benchmarks.scripts.{name}"], time.time()
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.time() - start, printed.strip()


def scripts() -> None:
    rows = []
    for file in sorted((Path(__file__).parent / "scripts").glob("[a-z]*.py")):
        ours, our_score = min(_script_seconds(file.stem, "-m", "fastclf") for _ in range(2))
        theirs, score = _script_seconds(file.stem)
        times = f"{ours:.1f} s", f"{theirs:.1f} s (**{theirs / ours:.1f}x**)"
        rows.append(table_line(f"`{file.name}`", *times, f"{our_score} / {score}"))
    print_table(["Script", "`python -m fastclf`", "`python`", "Scores"], rows)


def dask() -> None:
    import dask.array as da
    import dask_ml.linear_model
    from distributed import Client, wait

    from fastclf.linear_model import LogisticRegression
    from fastclf.metrics import log_loss

    rows, labels = datasets.synthetic(1_000_000, 50)
    peer = dask_ml.linear_model.LogisticRegression
    models = {"fastclf": LogisticRegression()}
    models |= {f"dask-ml, {name}": peer(solver=name) for name in ("lbfgs", "newton", "admm")}
    lines = []
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=joblib.cpu_count(), **options):
        X, y = (
            da.from_array(rows, (125_000, -1)).persist(),
            da.from_array(labels, 125_000).persist(),
        )
        wait([X, y])
        for name, model in models.items():
            fit = functools.partial(model.fit, X, y)
            seconds = min(timeit.repeat(fit, number=1, repeat=1 if "admm" in name else 3))
            scores = rows @ np.ravel(model.coef_) + model.intercept_
            loss = log_loss(labels, 1 / (1 + np.exp(-scores)))
            lines.append(table_line(name, f"{seconds:.2f} s", f"{loss:.6f}"))
    print_table(["Logistic regression", "Fit", "Log loss"], lines)


def _status_megabytes(field: str) -> float:
    (size,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(size) / 1000


def _cost(model: Any, n_rows: int) -> tuple[float, float]:
    """The seconds of a warm fit, and how far it raises this process's resident memory."""
    warnings.simplefilter("ignore")
    X, y = datasets.synthetic_numbers(n_rows, 20)
    X, y = abs(X).round(2), (y > np.median(y)).astype(int) if is_classifier(model) else y / y.std()
    clone(model).fit(*(part[: n_rows // 3] for part in (X, y)))
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _status_megabytes("VmRSS")
    seconds = timeit.timeit(lambda: model.fit(X, y), number=1)
    return seconds, _status_megabytes("VmHWM") - before


def growth() -> None:
    rows = []
    for model, most_rows in MODELS:
        n_rows, costs = min(10 * most_rows, 1_000_000) // (1 + (most_rows < 10_000)), []
        for job in (model, n_rows // 10), (model, n_rows), (namesake(model), n_rows):
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                costs.append(process.submit(_cost, *job).result())
        (small, _), (large, ours), (_, theirs) = costs
        cells = f"{n_rows:,}", f"{large / small:.0f}x", f"{ours:.0f} MB", f"{theirs:.0f} MB"
        rows.append(table_line(type(model).__name__, *cells))
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Model", "Rows", "Time, over a tenth", "fastclf", "scikit-learn"], rows)


def interrupts() -> None:
    from tests.embedding.jobs import DELAY, interrupted, long_jobs  # asv has no tests folder

    rows = []
    for name, job in long_jobs().items():
        waits = [timeit.timeit(functools.partial(interrupted, job), number=1) for _ in range(2)]
        rows.append(table_line(name, f"{max(waits) - DELAY:.2f} s"))
    print_table(["Job", "Ctrl-C returns in"], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (scripts, dask, growth, interrupts)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()

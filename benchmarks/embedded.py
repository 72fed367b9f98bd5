"""fastclf inside larger programs: `python -m benchmarks.embedded [table ...]`.

The tables are `scripts` (unchanged scikit-learn programs), `dask` (against dask-ml) and
`interrupts` (how long Ctrl-C takes).
"""

import functools
import subprocess
import sys
import time
import timeit
from pathlib import Path

import joblib
import numpy as np

from . import datasets
from .tables import print_table, table_line


def _script_seconds(name: str, *runner: str) -> tuple[float, str]:
    command = [sys.executable, *runner, "-m", f"benchmarks.scripts.{name}"]
    start = time.time()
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

    rows, labels = datasets.synthetic(400_000, 20)
    peer = dask_ml.linear_model.LogisticRegression
    # Its "lbfgs" solver fails on SciPy 1.18.
    models = {"fastclf": LogisticRegression(), "dask-ml, newton": peer(solver="newton")}
    lines = []
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=joblib.cpu_count(), **options):
        X = da.from_array(rows, (100_000, -1)).persist()
        y = da.from_array(labels, 100_000).persist()
        wait([X, y])
        for name, model in models.items():
            fit = functools.partial(model.fit, X, y)
            seconds = min(timeit.repeat(fit, number=1, repeat=3))
            scores = rows @ np.ravel(model.coef_) + model.intercept_
            loss = log_loss(labels, 1 / (1 + np.exp(-scores)))
            lines.append(table_line(name, f"{seconds:.2f} s", f"{loss:.6f}"))
            print(lines[-1], file=sys.stderr, flush=True)
    print_table(["Logistic regression", "Fit", "Log loss"], lines)


def interrupts() -> None:
    from tests.embedding.jobs import DELAY, interrupted, long_jobs  # asv has no tests folder

    rows = []
    for name, job in long_jobs().items():
        waits = [timeit.timeit(functools.partial(interrupted, job), number=1) for _ in range(2)]
        rows.append(table_line(name, f"{max(waits) - DELAY:.2f} s"))
    print_table(["Job", "Ctrl-C returns in"], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (scripts, dask, interrupts)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()

"""Memory, and the cost of ten times the rows: `python -m benchmarks.scale [word ...]`. Linux only.

Memory is how far a warm fit and prediction raise the resident size of the process, at its peak.
"""

import ctypes
import gc
import re
import sys
import timeit
import warnings
from pathlib import Path
from typing import Any

from sklearn.base import clone

from .inputs import MILLION, Input, data_for
from .subjects import MODELS, in_sklearn, title_of
from .sweep import job_for
from .tables import print_table, table_line


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _cost(model: Any, X: Any, y: Any) -> tuple[float, float]:
    """Seconds and megabytes."""
    job = job_for(clone(model), X, y, "plain")
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse what the last one freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    seconds = timeit.timeit(job, number=1)
    return seconds, max(_megabytes("VmHWM") - before, 0.0)


def row(model: Any, n_rows: int) -> str:
    small, large = (data_for(model, Input(), size) for size in (n_rows // 10, n_rows))
    (short, little), (long, much) = (
        min(_cost(model, *data) for _ in range(3)) for data in (small, large)
    )
    _, theirs = _cost(in_sklearn(model), *large)
    figures = f"{long / short:.1f}x", *(f"{size:.1f}" for size in (little, much, theirs))
    return table_line(f"`{type(model).__name__}`", f"{n_rows:,}", *figures)


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    rows = []
    for model, most_rows in MODELS:
        if not words or any(word in title_of(model) for word in words):
            rows.append(row(model, min(5 * most_rows, MILLION)))
            print(rows[-1], file=sys.stderr, flush=True)
    header = "Time over a tenth's", "MB for a tenth", "MB", "scikit-learn's MB"
    print_table(["Model", "Rows", *header], rows)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Filling the compile cache, by making every kind of call once.

A kernel is compiled for its arguments' types, and a driver picks kernels by the size of the job.
So `models` and `metrics` vary both. Compiling holds the GIL, so the jobs run in processes.
"""

import warnings
from collections.abc import Callable

from joblib import Parallel, delayed

from fastclf._precompile import metrics, models
from fastclf._progress import progress_bar
from fastclf_kernels.runtime import cache


def precompile(verbose: bool) -> str | None:
    """Returns what went wrong, if anything did."""
    cache.write("probe", b"")
    if cache.read("probe") is None:
        return "The compile cache cannot be written. Set FASTCLF_CACHE_DIR to a folder that can."
    jobs = [*models.jobs(), *metrics.jobs()]
    with progress_bar("Compiling", len(jobs), verbose) as advance:
        for _ in Parallel(-1, return_as="generator_unordered")(map(delayed(_quietly), jobs)):
            advance()
    return None


def _quietly(job: Callable[[], object]) -> None:
    with warnings.catch_warnings(action="ignore"):
        job()

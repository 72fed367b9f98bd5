"""Time every metric beside scikit-learn's: `python -m benchmarks.metric_sweep [name ...]`.

Each is run on 100 rows, on a million, and on 100,000 string labels. The last column sets the time
for a million rows against that of merely reading the inputs, on all cores.
"""

import functools
import inspect
import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import sklearn.metrics
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import fastclf.metrics
from fastclf_kernels.runtime import map_spans

from .tables import print_table, table_line

_MACRO = {"average": "macro"}
_COUNTS = [
    *("accuracy_score", "balanced_accuracy_score", "confusion_matrix", "classification_report"),
    *("cohen_kappa_score", "hamming_loss", "matthews_corrcoef", "multilabel_confusion_matrix"),
    *("precision_recall_fscore_support", "zero_one_loss"),
]
_AVERAGED = ["f1_score", "jaccard_score", "precision_score", "recall_score"]
_BINARY_SCORES = [
    *("average_precision_score", "brier_score_loss", "det_curve", "hinge_loss", "log_loss"),
    *("precision_recall_curve", "roc_auc_score", "roc_curve"),
    *("confusion_matrix_at_thresholds", "d2_brier_score", "d2_log_loss_score"),
]
_CLASS_SCORES = ["brier_score_loss", "hinge_loss", "log_loss", "top_k_accuracy_score"]
_REGRESSION = [
    *("explained_variance_score", "max_error", "mean_absolute_error", "mean_squared_error"),
    *("mean_absolute_percentage_error", "median_absolute_error", "r2_score"),
    "root_mean_squared_error",
]
_OF_AMOUNTS = [
    *("d2_absolute_error_score", "mean_gamma_deviance", "mean_poisson_deviance"),
    *("mean_squared_log_error", "root_mean_squared_log_error"),
]


class Case(NamedTuple):
    metric: str
    kind: str
    options: dict[str, Any]


def cases() -> Iterator[Case]:
    yield from (Case(name, "2 classes", {}) for name in [*_COUNTS, *_AVERAGED])
    yield Case("fbeta_score", "2 classes", {"beta": 2})
    yield Case("class_likelihood_ratios", "2 classes", {})
    yield from (Case(name, "10 classes", {}) for name in _COUNTS)
    yield from (Case(name, "10 classes", _MACRO) for name in _AVERAGED)
    yield from (Case(name, "5 labels", _MACRO) for name in _AVERAGED[:2])
    yield from (Case(name, "5 labels", {}) for name in ("accuracy_score", "hamming_loss"))
    yield from (Case(name, "2 classes, scores", {}) for name in _BINARY_SCORES)
    yield from (Case(name, "10 classes, scores", {}) for name in _CLASS_SCORES)
    yield Case("roc_auc_score", "10 classes, scores", {"multi_class": "ovr"})
    yield from (Case(name, "numbers", {}) for name in _REGRESSION + _OF_AMOUNTS)


@functools.lru_cache(3)
def inputs(kind: str, n_rows: int, as_text: bool) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    if kind == "numbers":
        truth = rng.lognormal(size=n_rows)
        return truth, truth * rng.lognormal(size=n_rows)
    width = int(kind.split()[0])
    if kind.endswith("labels"):
        return tuple(rng.integers(2, size=(2, n_rows, width)))
    truth = rng.permutation(n_rows) % width
    scores = softmax(2 * np.eye(width)[truth] + rng.normal(size=(n_rows, width)), axis=1)
    names = np.array([f"class {c}" for c in range(width)]) if as_text else np.arange(width)
    if kind.endswith("scores"):
        return names[truth], scores[:, 1].copy() if width == 2 else scores
    return names[truth], names[scores.argmax(axis=1)]


def seconds(job: Callable[[], Any]) -> float:
    job()
    first = timeit.timeit(job, number=1)
    calls = int(0.003 / first) + 1
    repeats = min(max(int(0.25 / (calls * first)), 1), 40)
    return min(first, min(timeit.repeat(job, number=calls, repeat=repeats)) / calls)


def race(case: Case, n_rows: int, as_text: bool = False) -> tuple[float, float]:
    """Our time, and how many times as long scikit-learn takes."""
    data = inputs(case.kind, n_rows, as_text)
    options = dict(case.options)
    takes_pos_label = (
        "pos_label" in inspect.signature(getattr(sklearn.metrics, case.metric)).parameters
    )
    if as_text and takes_pos_label and case.kind.startswith("2 ") and case.metric not in _COUNTS:
        options["pos_label"] = "class 1"
    ours, theirs = (
        seconds(functools.partial(getattr(library, case.metric), *data, **options))
        for library in (fastclf.metrics, sklearn.metrics)
    )
    return ours, theirs / ours


def reading_seconds(arrays: tuple[Any, ...]) -> float:
    words = np.concatenate([array.reshape(-1).view(np.int64) for array in arrays])
    return seconds(lambda: map_spans(lambda a, b: words[a:b].max(), len(words), 1.0, most=4))


def row(case: Case) -> str:
    (_, small), (ours, large) = race(case, 100), race(case, 1_000_000)
    limit = reading_seconds(inputs(case.kind, 1_000_000, False))
    text = f"{race(case, 100_000, True)[1]:.0f}x" if "classes" in case.kind else ""
    ratios = f"{small:.0f}x", f"{large:.0f}x", text, f"{1000 * ours:.2f} ms ({ours / limit:.1f}x)"
    line = table_line(f"`{case.metric}`", case.kind, *ratios)
    print(line, file=sys.stderr, flush=True)
    return line


if __name__ == "__main__":
    threadpool_limits(1, "blas")  # else its idle threads spin while we are timed
    chosen = [case for case in cases() if not sys.argv[1:] or case.metric in sys.argv[1:]]
    header = ["Metric", "Input", "100 rows", "1M rows", "Strings", "1M rows (over reading them)"]
    print_table(header, [row(case) for case in chosen])

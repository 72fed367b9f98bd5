"""Each metric, on each dtype and size of input that leads to other kernels."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastclf import metrics
from fastclf._precompile.data import FLOATS

_SIZES = 60, 300_000
_INTEGERS = "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"
_OF_LABELS = "accuracy_score confusion_matrix f1_score matthews_corrcoef hamming_loss"
_OF_SCORES = """roc_auc_score average_precision_score roc_curve precision_recall_curve det_curve
    log_loss brier_score_loss hinge_loss top_k_accuracy_score break_even_point optimal_threshold
    confusion_matrix_at_thresholds d2_log_loss_score d2_brier_score roc_auc_interval"""
_OF_NUMBERS = """r2_score explained_variance_score max_error mean_absolute_error mean_squared_error
    mean_absolute_percentage_error mean_gamma_deviance mean_poisson_deviance mean_squared_log_error
    median_absolute_error d2_absolute_error_score"""
_OF_CLASS_SCORES = "log_loss brier_score_loss hinge_loss top_k_accuracy_score"


def jobs() -> Iterator[Callable[[], object]]:
    for job, n_rows in itertools.product((_labels, _scores, _numbers), _SIZES):
        yield functools.partial(job, n_rows)


def _call(names: str, truth: Any, guess: Any, **options: Any) -> None:
    for name in names.split():
        function = getattr(metrics, name)
        known = inspect.signature(function).parameters
        chosen = {key: value for key, value in options.items() if key in known}
        function(truth, guess, **chosen)
        if "sample_weight" in known:
            function(truth, guess, sample_weight=np.arange(len(truth)) % 7, **chosen)


def _labels(n_rows: int) -> None:
    for dtype, count in itertools.product((*_INTEGERS, *FLOATS, "U3", "S3", "S6", "S8"), (2, 100)):
        labels = (np.arange(n_rows) % count).astype(dtype)
        _call(_OF_LABELS, labels, labels[::-1], average="macro")
        if labels.dtype.kind in "biuf":
            for mixed in itertools.permutations([labels, labels.astype(np.int64)]):
                _call(_OF_LABELS, *mixed, average="macro")
    for dtype, average in itertools.product((bool, np.int64, np.float64), ("macro", "samples")):
        table = (np.arange(3 * n_rows).reshape(-1, 3) % 2).astype(dtype)
        for order in np.ascontiguousarray, np.asfortranarray:
            pair = order(table), order(table[::-1])
            _call("accuracy_score f1_score hamming_loss", *pair, average=average)
    spread = np.arange(n_rows) % 7 * 10**9
    _call(_OF_LABELS, spread, spread, average="macro")


def _scores(n_rows: int) -> None:
    generator, steps = np.random.default_rng(0), np.arange(n_rows)
    for dtype, kind in itertools.product(FLOATS, (*_INTEGERS, *FLOATS)):
        _call(_OF_SCORES, (steps % 2).astype(kind), generator.random(n_rows, dtype))
        shares = generator.dirichlet(np.ones(3), n_rows).astype(dtype)
        if kind != "?":
            _call(_OF_CLASS_SCORES, (steps % 3).astype(kind), shares)
        if kind == "i8":
            metrics.bootstrap_interval(
                metrics.roc_auc_score, steps % 2, shares[:, 0], n_resamples=50, random_state=0
            )
            _call("roc_auc_score", steps % 3, shares, multi_class="ovo")
            _call("roc_auc_score", steps % 3, shares, multi_class="ovr")
            _call(
                "average_precision_score",
                np.eye(3)[steps % 3],
                shares,
                average="samples" if n_rows < 100 else "micro",
            )
    metrics.auc(steps / 2, steps / 3)
    for kind in _INTEGERS:
        _call(
            "roc_auc_score average_precision_score roc_curve",
            steps % 2,
            (steps % 5 * 2**60).astype(kind) | (steps % 3).astype(kind),
        )


def _numbers(n_rows: int) -> None:
    generator = np.random.default_rng(0)
    for dtypes, width in itertools.product(itertools.product(FLOATS, repeat=2), (1, 2)):
        truth, guess = (1 + generator.random((n_rows, width), dtype) for dtype in dtypes)
        single = "max_error", "mean_gamma_deviance", "mean_poisson_deviance"
        names = [name for name in _OF_NUMBERS.split() if width == 1 or name not in single]
        _call(" ".join(names), truth.squeeze(), guess.squeeze())

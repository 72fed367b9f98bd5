"""Scores of predictions against the truth."""

from fastclf.metrics._areas import auc, average_precision_score, roc_auc_score
from fastclf.metrics._counts import accuracy_score, confusion_matrix
from fastclf.metrics._curves import (
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from fastclf.metrics._cutoffs import break_even_point, optimal_threshold
from fastclf.metrics._precision_recall import f1_score, precision_score, recall_score
from fastclf.metrics._regression import r2_score

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "break_even_point",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "f1_score",
    "optimal_threshold",
    "precision_recall_curve",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]

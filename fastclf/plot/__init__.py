"""Plots, in one call each. They need matplotlib: `pip install "fastclf[plot]"`.

Each takes `ax`, and returns the axes that it drew on. Names and labels are shown as written.
"""

from fastclf.plot._data import class_scatter, decision_boundary, pair_plot, stump_threshold
from fastclf.plot._predictions import confusion_matrix, precision_recall_curve, roc_curve
from fastclf.plot._training import learning_curve, loss_curves, validation_curve

__all__ = [
    "class_scatter",
    "confusion_matrix",
    "decision_boundary",
    "learning_curve",
    "loss_curves",
    "pair_plot",
    "precision_recall_curve",
    "roc_curve",
    "stump_threshold",
    "validation_curve",
]

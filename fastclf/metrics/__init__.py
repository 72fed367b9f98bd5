"""Scores of predictions against the truth."""

from sklearn.metrics import make_scorer

from fastclf.metrics._agreement import (
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    matthews_corrcoef,
)
from fastclf.metrics._areas import auc, average_precision_score, roc_auc_score
from fastclf.metrics._bootstrap import bootstrap_interval
from fastclf.metrics._counts import (
    accuracy_score,
    confusion_matrix,
    error_rate,
    hamming_loss,
    multilabel_confusion_matrix,
    zero_one_loss,
)
from fastclf.metrics._curves import (
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from fastclf.metrics._cutoffs import break_even_point, optimal_threshold
from fastclf.metrics._errors import (
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_squared_error,
    mean_squared_log_error,
    median_absolute_error,
    root_mean_squared_error,
    root_mean_squared_log_error,
)
from fastclf.metrics._precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    sensitivity_score,
    specificity_score,
)
from fastclf.metrics._probabilities import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    log_loss,
)
from fastclf.metrics._regression import (
    adjusted_r2_score,
    d2_absolute_error_score,
    explained_variance_score,
    r2_score,
)
from fastclf.metrics._report import classification_report
from fastclf.metrics._row_losses import hinge_loss, top_k_accuracy_score
from fastclf.metrics._scorers import (
    Scorer,
    get_scorer,
    get_scorer_names,
    negative_likelihood_ratio,
    positive_likelihood_ratio,
)
from fastclf.metrics._uncertainty import (
    AucTest,
    Interval,
    roc_auc_interval,
    roc_auc_test,
)

__all__ = [
    "AucTest",
    "Interval",
    "accuracy_score",
    "adjusted_r2_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "bootstrap_interval",
    "break_even_point",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "det_curve",
    "error_rate",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "get_scorer",
    "get_scorer_names",
    "hamming_loss",
    "hinge_loss",
    "jaccard_score",
    "log_loss",
    "make_scorer",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "median_absolute_error",
    "multilabel_confusion_matrix",
    "optimal_threshold",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_interval",
    "roc_auc_score",
    "roc_auc_test",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "sensitivity_score",
    "specificity_score",
    "top_k_accuracy_score",
    "zero_one_loss",
]

# A stored search may hold a scorer, which then names no private module of ours.
for _member in [
    Scorer,
    negative_likelihood_ratio,
    positive_likelihood_ratio,
    *map(globals().get, __all__),
]:
    if _member is not make_scorer:
        _member.__module__ = __name__

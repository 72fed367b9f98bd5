"""Cross-validation, searches and diagnosis. The splitters are scikit-learn's own.

Everything runs on one loop (`_runner`) over folds and candidates. Within a fold, `_sharing` fits
what candidates have in common once: a pipeline's first steps, and whatever an estimator offers
through its `Shortcut`. The results are those of fitting each candidate alone.
"""

from sklearn.model_selection import (
    BaseCrossValidator,
    BaseShuffleSplit,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePGroupsOut,
    LeavePOut,
    ParameterGrid,
    ParameterSampler,
    PredefinedSplit,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    check_cv,
    train_test_split,
)

from fastclf.model_selection._comparison import ModelComparison, compare_models
from fastclf.model_selection._curves import learning_curve, validation_curve
from fastclf.model_selection._diagnosis import Diagnosis, diagnose
from fastclf.model_selection._spaces import GridSearchCV, RandomizedSearchCV
from fastclf.model_selection._splitting import train_validation_test_split
from fastclf.model_selection._validation import cross_val_predict, cross_val_score, cross_validate

__all__ = [
    "BaseCrossValidator",
    "BaseShuffleSplit",
    "Diagnosis",
    "GridSearchCV",
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "ModelComparison",
    "ParameterGrid",
    "ParameterSampler",
    "PredefinedSplit",
    "RandomizedSearchCV",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "check_cv",
    "compare_models",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "diagnose",
    "learning_curve",
    "train_test_split",
    "train_validation_test_split",
    "validation_curve",
]

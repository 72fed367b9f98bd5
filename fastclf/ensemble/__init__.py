"""Models of many trees: forests, which average them, and boosting, which adds them up."""

from fastclf.ensemble._adaboost import AdaBoostClassifier
from fastclf.ensemble._boosted import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from fastclf.ensemble._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

__all__ = [
    "AdaBoostClassifier",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

"""Models that split rows on thresholds, and ways to show them."""

from fastclf.tree._export import export_graphviz, export_text, plot_tree
from fastclf.tree._stump import DecisionStumpClassifier
from fastclf.tree._trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

__all__ = [
    "DecisionStumpClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "export_graphviz",
    "export_text",
    "plot_tree",
]

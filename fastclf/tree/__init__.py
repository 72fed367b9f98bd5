"""Models that split rows on thresholds."""

from fastclf.tree._stump import DecisionStumpClassifier

__all__ = ["DecisionStumpClassifier"]

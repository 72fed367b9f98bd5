"""Models that score a row by a weighted sum of its features."""

from fastclf.linear_model._logistic import LogisticRegression

__all__ = ["LogisticRegression"]

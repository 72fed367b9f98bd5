"""Classifiers that model each class as a multivariate normal distribution."""

from fastclf.discriminant_analysis._linear import LinearDiscriminantAnalysis
from fastclf.discriminant_analysis._quadratic import QuadraticDiscriminantAnalysis

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]

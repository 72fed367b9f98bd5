"""Many classes from a classifier of two. These are scikit-learn's own, re-exported.

All their time is spent in the classifier that they are given.
"""

from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

__all__ = ["OneVsOneClassifier", "OneVsRestClassifier"]

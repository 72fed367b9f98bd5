"""Several labels from a classifier of one. These are scikit-learn's own, re-exported.

All their time is spent in the classifier that they are given.
"""

from sklearn.multioutput import ClassifierChain, MultiOutputClassifier

__all__ = ["ClassifierChain", "MultiOutputClassifier"]

"""Classifiers that take the features to be independent within each class."""

from fastclf.naive_bayes._categorical import CategoricalNB
from fastclf.naive_bayes._counts import BernoulliNB, ComplementNB, MultinomialNB
from fastclf.naive_bayes._gaussian import GaussianNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]

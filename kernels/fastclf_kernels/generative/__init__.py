"""Classifiers that model each class's rows: naive Bayes, and linear and quadratic discriminants."""

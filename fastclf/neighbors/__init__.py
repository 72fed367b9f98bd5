"""Exact nearest neighbours, and the models that vote or average over them."""

from fastclf.neighbors._classifier import KNeighborsClassifier
from fastclf.neighbors._regressor import KNeighborsRegressor
from fastclf.neighbors._unsupervised import (
    NearestNeighbors,
    kneighbors_graph,
    radius_neighbors_graph,
)

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "NearestNeighbors",
    "kneighbors_graph",
    "radius_neighbors_graph",
]

"""Support vector machines, with a kernel or linear."""

from fastclf.svm._classifier import SVC
from fastclf.svm._linear import LinearSVC, LinearSVR
from fastclf.svm._regressor import SVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR"]

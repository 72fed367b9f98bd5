"""Multi-layer perceptrons."""

from fastclf.neural_network._models import MLPClassifier, MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]

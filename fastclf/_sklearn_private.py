"""Every private name of scikit-learn that fastclf uses."""

from sklearn.utils._param_validation import InvalidParameterError

__all__ = ["InvalidParameterError"]

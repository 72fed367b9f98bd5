"""Every private name of scikit-learn that fastclf uses, but for those of its scorers.

They are in `metrics/_scorers.py`, so that a plain fit need not import `sklearn.metrics`.
"""

from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.validation import _check_feature_names_in as checked_input_names

__all__ = ["InvalidParameterError", "checked_input_names", "safe_indexing"]

"""Every private name of scikit-learn that fastclf imports.

`metrics/_scorers.py` subclasses `BaseScorer`, since scikit-learn's own meta-estimators read the
private attributes of a scorer.
"""

from sklearn.metrics._scorer import _Scorer as BaseScorer
from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.validation import _check_feature_names_in as checked_input_names

__all__ = ["BaseScorer", "InvalidParameterError", "checked_input_names", "safe_indexing"]

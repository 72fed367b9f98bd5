"""Preparing features. `RobustScaler` and the encoders are scikit-learn's own."""

from sklearn.preprocessing import (
    LabelBinarizer,
    LabelEncoder,
    MultiLabelBinarizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    TargetEncoder,
)

from fastclf.preprocessing._min_max import MinMaxScaler
from fastclf.preprocessing._polynomial import PolynomialFeatures
from fastclf.preprocessing._standard import StandardScaler

__all__ = [
    "LabelBinarizer",
    "LabelEncoder",
    "MinMaxScaler",
    "MultiLabelBinarizer",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "RobustScaler",
    "StandardScaler",
    "TargetEncoder",
]

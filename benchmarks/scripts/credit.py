"""Cross-validate three models of income on a data frame."""

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.datasets import adult_frame

X, y = adult_frame()
prepare = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
for model in (
    LogisticRegression(max_iter=1000),
    RandomForestClassifier(n_jobs=-1, random_state=0),
    HistGradientBoostingClassifier(random_state=0),
):
    scores = cross_validate(make_pipeline(prepare, model), X, y, scoring=["roc_auc", "f1"])
    print(f"{scores['test_roc_auc'].mean():.3f}", end=" ")

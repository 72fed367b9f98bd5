"""Time every estimator beside scikit-learn's on varied input: `python -m benchmarks.sweep`.

Arguments choose the models or the inputs whose names hold them, as in `Forest pandas`. A cell is a
fit and a prediction, or a transform. Each input changes one thing about 10,000 rows of 20 float64
columns. Both sides run in one process, with a pause for idle BLAS threads to stop spinning.
"""

import functools
import importlib
import statistics
import sys
import time
import timeit
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fastclf import discriminant_analysis as discriminants
from fastclf import ensemble, linear_model, naive_bayes, neighbors, preprocessing, svm, tree
from fastclf._conversion.namesakes import namesake
from fastclf.neural_network import MLPClassifier, MLPRegressor

from .race import print_table, table_line

_MILLION, _SPIN_SECONDS = 1_000_000, 0.1

# Each with the most rows that scikit-learn fits in a few seconds.
MODELS: list[tuple[Any, int]] = [
    (neighbors.KNeighborsClassifier(), 10_000),
    (neighbors.KNeighborsRegressor(15, weights="distance", p=1), 10_000),
    (tree.DecisionTreeClassifier(), 10_000),
    (tree.DecisionTreeRegressor(max_depth=6), 10_000),
    (ensemble.RandomForestClassifier(10), 10_000),
    (ensemble.RandomForestRegressor(4, min_samples_leaf=5), 10_000),
    (ensemble.ExtraTreesClassifier(10), 10_000),
    (ensemble.ExtraTreesRegressor(4), 10_000),
    (ensemble.AdaBoostClassifier(n_estimators=10), 10_000),
    (ensemble.HistGradientBoostingClassifier(max_iter=10), _MILLION),
    (ensemble.HistGradientBoostingRegressor("absolute_error", max_iter=10), _MILLION),
    (linear_model.LogisticRegression(), _MILLION),
    (linear_model.LogisticRegression(l1_ratio=1, C=0.1), 2000),
    (linear_model.LogisticRegressionCV(Cs=3, cv=3), 10_000),
    (linear_model.LinearRegression(), _MILLION),
    (linear_model.Ridge(), _MILLION),
    (linear_model.RidgeClassifier(), _MILLION),
    (linear_model.RidgeCV(), _MILLION),
    (linear_model.Lasso(0.01), _MILLION),
    (linear_model.ElasticNet(0.01), _MILLION),
    (linear_model.LassoCV(), 10_000),
    (linear_model.ElasticNetCV(alphas=20), 10_000),
    (linear_model.SGDClassifier(max_iter=10, random_state=0), _MILLION),
    (linear_model.SGDRegressor(max_iter=10, eta0=1e-4, random_state=0), _MILLION),
    (linear_model.Perceptron(), 10_000),
    *((getattr(naive_bayes, name)(), _MILLION) for name in naive_bayes.__all__),
    (discriminants.LinearDiscriminantAnalysis(), _MILLION),
    (discriminants.QuadraticDiscriminantAnalysis(reg_param=0.1), _MILLION),
    (svm.SVC(), 2000),
    (svm.SVR(), 2000),
    (svm.LinearSVC(), 10_000),
    (svm.LinearSVR(), 2000),
    (MLPClassifier(max_iter=5), 10_000),
    (MLPRegressor(hidden_layer_sizes=(32, 32), activation="tanh", max_iter=5), 10_000),
    (preprocessing.StandardScaler(with_mean=False), _MILLION),
    (preprocessing.MinMaxScaler(), _MILLION),
    (preprocessing.PolynomialFeatures(), 10_000),
]


class Input(NamedTuple):
    n_rows: int = 10_000
    n_columns: int = 20
    n_classes: int = 2
    values: Callable[[np.ndarray], Any] = np.asarray
    container: Callable[[np.ndarray], Any] = np.asarray
    use: str = "plain"


INPUTS = {
    "10,000 rows": Input(),
    "150 rows": Input(150, 4, 3),
    "1M rows": Input(_MILLION, 10),
    "wide": Input(500, 1000),
    "float32": Input(container=lambda X: X.astype(np.float32)),
    "integers": Input(values=lambda X: (3 * X).round(), container=lambda X: X.astype(np.int32)),
    "Fortran order": Input(container=np.asfortranarray),
    "pandas": Input(container=lambda X: pd.DataFrame(X).add_prefix("x")),
    "polars": Input(container=lambda X: importlib.import_module("polars").DataFrame(X)),
    "CSR": Input(4000, 300, values=lambda X: X * (X > 2.4), container=sp.csr_array),
    "text labels": Input(use="text"),
    "weights": Input(use="weights"),
    "100 classes": Input(3000, n_classes=100),
    "sorted rows": Input(use="sorted"),
    "rare class": Input(use="rare"),
    "heavy tails": Input(values=lambda X: X**4 / 10),
    "duplicates": Input(values=lambda X: X[np.arange(len(X)) % 200]),
    "one row": Input(2000, use="one row"),
    "Pipeline": Input(use="pipeline"),
    "GridSearchCV": Input(2000, use="search"),
}


def _data(model: Any, kind: Input, n_rows: int) -> tuple[Any, Any]:
    """Correlated columns that are not negative, as naive Bayes needs."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n_rows, kind.n_columns)) + rng.normal(size=(n_rows, 1)) / 2
    X = kind.values(abs(X))
    X = X.round() if isinstance(model, naive_bayes.CategoricalNB) else X
    y = X @ rng.normal(size=kind.n_columns) + np.sin(3 * X[:, 0])
    y = (y - y.mean()) / y.std() + rng.normal(size=n_rows) / 2
    if kind.use == "sorted":
        X, y = X[y.argsort()], np.sort(y)
    if is_classifier(model):
        ranks = y.argsort().argsort() / n_rows
        y = (ranks > 0.99 if kind.use == "rare" else ranks * kind.n_classes).astype(int)
    return kind.container(X), np.char.mod("class %d", y) if kind.use == "text" else y


def _applies(model: Any, most_rows: int, kind: Input) -> bool:
    is_about_classes = kind.use in ("text", "rare") or kind.n_classes > 3
    is_quadratic = "Polynomial" in repr(model) or "Quadratic" in repr(model)
    return not (
        (kind.n_rows == _MILLION > most_rows)
        or (is_about_classes and not is_classifier(model))
        or (kind.container is sp.csr_array and not get_tags(model).input_tags.sparse)
        or (kind.use == "weights" and not has_fit_parameter(model, "sample_weight"))
        or (kind.use == "search" and not hasattr(model, "predict"))
        or (kind.n_columns > kind.n_rows and is_quadratic)
    )


def _job(model: Any, X: Any, y: Any, use: str) -> Callable[[], Any]:
    name = "predict" if hasattr(model, "predict") else "transform"
    if use == "one row":
        return functools.partial(getattr(clone(model).fit(X, y), name), X[:1])
    if use == "pipeline":
        model = make_pipeline(MaxAbsScaler(), model)
    elif use == "search":
        model = GridSearchCV(model, {}, cv=3)
    params = {"sample_weight": np.linspace(0.1, 2, len(y))} if use == "weights" else {}
    queries = X[: len(y) // 4]
    return lambda: getattr(model.fit(X, y, **params), name)(queries)


def _seconds(job: Callable[[], Any]) -> float:
    first = timeit.timeit(job, number=1)
    repeats = min(int(0.1 / first), 30) + (first < 0.2)
    return min([first, *timeit.repeat(job, number=1, repeat=repeats)])


def cell(model: Any, most_rows: int, kind: Input) -> tuple[float, float]:
    """Our time and scikit-learn's."""
    X, y = _data(model, kind, min(kind.n_rows, most_rows))
    theirs = namesake(model)
    if "Neighbors" in repr(model) or hasattr(model, "bootstrap"):
        theirs.set_params(n_jobs=-1 if len(y) > 150 and kind.use != "one row" else None)
    ours = _job(clone(model), X, y, kind.use)
    time.sleep(_SPIN_SECONDS)
    ours()  # compiles
    return _seconds(ours), _seconds(_job(theirs, X, y, kind.use))


def cells(words: list[str]) -> Iterator[tuple[str, str, float]]:
    models = [pair for pair in MODELS if any(word in repr(pair[0]) for word in words)] or MODELS
    names = [name for name in INPUTS if any(word in name for word in words)] or INPUTS
    for model, most_rows in models:
        for name in names:
            if _applies(model, most_rows, INPUTS[name]):
                ours, theirs = cell(model, most_rows, INPUTS[name])
                title = " ".join(repr(model).split())
                note = f"{theirs / ours:7.2f}x {1000 * ours:9.3f} ms  {title}, {name}"
                print(note, file=sys.stderr, flush=True)
                yield title, name, theirs / ours


def main() -> None:
    warnings.simplefilter("ignore")
    by_model = defaultdict(dict)
    for title, name, ratio in cells(sys.argv[1:]):
        by_model[title][name] = ratio
    rows = []
    for title, ratios in by_model.items():
        worst, mean = min(ratios, key=ratios.get), statistics.geometric_mean(ratios.values())
        rows.append(table_line(f"`{title}`", f"{mean:.1f}x", f"{ratios[worst]:.1f}x, {worst}"))
    print_table(["Model", "Geometric mean", "Worst"], rows)
    every = [ratio for ratios in by_model.values() for ratio in ratios.values()]
    mean, n_slower = statistics.geometric_mean(every), sum(ratio < 1 for ratio in every)
    print(f"Of {len(every)} cells the geometric mean is {mean:.1f}x, and {n_slower} are below 1x.")


if __name__ == "__main__":
    main()

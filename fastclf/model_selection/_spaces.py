"""The searches, which differ in how they choose candidates."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from fastclf._boundary.parameters import DICT, RANDOM_STATE, Rule, integer
from fastclf.model_selection._search import Search

_SPACE = DICT | Rule(lambda value: isinstance(value, list | tuple), "a list of them")


class GridSearchCV(Search):
    """Cross-validate every combination of some parameters' values, and keep the best model.

    Candidates share work within a fold: one neighbour search serves every `n_neighbors` and
    `weights`, a logistic fit starts from that for the previous `C`, and a pipeline's unchanged
    transformers are fitted once. If every candidate's score is NaN, `fit` raises with the cause.

    Parameters
    ----------
    estimator : estimator
        Any model or pipeline with scikit-learn's API. It is cloned, and left as it is.
    param_grid : dict, or list of dicts
        A list of values for each parameter's name, such as "C", "step__C", or "step" to swap one.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate to all the rows. With several metrics, name the one that
        chooses it. A callable gets `cv_results_`, and returns a candidate's index.
    scoring, n_jobs, cv, verbose, pre_dispatch, error_score, return_train_score
        See `cross_validate`.

    Attributes
    ----------
    cv_results_ : dict
        Columns with an entry for each candidate, ready for a DataFrame: its parameters, times, and
        scores by fold with their mean, spread and rank.
    best_index_, best_params_, best_score_
        The winner's place in those, its parameters and its mean score. A tie goes to the first.
    best_estimator_ : estimator
        The winner, fitted to all the rows. The search's `predict` and other methods call it.
    scorer_, multimetric_, n_splits_, refit_time_
        The scorer or a dict of them, whether there are several, how many folds, and seconds.
    classes_, n_features_in_, feature_names_in_
        Those of the best model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.model_selection import GridSearchCV
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 7, 99]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'n_neighbors': 7}
    """

    _rules: ClassVar[dict[str, Rule]] = {**Search._rules, "param_grid": _SPACE}

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring,
            n_jobs,
            refit,
            cv,
            verbose,
            pre_dispatch,
            error_score,
            return_train_score,
        )
        self.param_grid = param_grid

    def _settings(self) -> Iterable[dict[str, Any]]:
        return list(ParameterGrid(self.param_grid))


class RandomizedSearchCV(Search):
    """Cross-validate some random combinations of parameters' values, and keep the best model.

    Parameters
    ----------
    param_distributions : dict, or list of dicts
        For each parameter's name, a list of values or a SciPy distribution.
    n_iter : int, default=10
        How many combinations to draw.
    random_state : int, RandomState or None, default=None
        The seed, which gives the same combinations as in scikit-learn.
    estimator, scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        See `GridSearchCV`, whose attributes this has too.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.linear_model import LogisticRegression
    >>> from fastclf.model_selection import RandomizedSearchCV
    >>> space = {"C": loguniform(0.1, 100)}
    >>> search = RandomizedSearchCV(LogisticRegression(), space, random_state=0)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.95)
    True
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **Search._rules,
        "param_distributions": _SPACE,
        "n_iter": integer(1),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring,
            n_jobs,
            refit,
            cv,
            verbose,
            pre_dispatch,
            error_score,
            return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state

    def _settings(self) -> Iterable[dict[str, Any]]:
        return list(
            ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state)
        )

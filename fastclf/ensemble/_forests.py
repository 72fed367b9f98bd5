"""Random forests and extremely randomised trees."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from fastclf.ensemble._base import ForestClassifier, ForestRegressor
from fastclf.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)


class RandomForestClassifier(ForestClassifier):
    """The mean probabilities of many trees, each grown on a sample of the rows.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    bootstrap : bool, default=True
        Whether each tree gets rows drawn with replacement, with chances in proportion to their
        weights. If not, it gets every row with its weight.
    max_samples : int, float or None, default=None
        How many rows to draw, or what multiple of their total weight. None is the number of rows.
    oob_score : bool or callable, default=False
        Whether to score each row by the trees that did not draw it. A callable takes the true and
        the predicted `y`; as in scikit-learn, a class is given by its place in `classes_`.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that there are, and grows the rest.
    class_weight : dict, list of dicts, "balanced", "balanced_subsample" or None, default=None
        "balanced_subsample" balances the classes within each tree's sample.
    verbose : int, default=0
        Whether to show a progress bar.

    The other parameters are those of `fastclf.tree.DecisionTreeClassifier`, except that
    `max_features` is "sqrt" by default.

    Attributes
    ----------
    estimators_ : list
        The trees. Predictions follow any change to this list.
    estimators_samples_ : list of ndarray
        The rows that each tree drew.
    oob_score_, oob_decision_function_
        The out-of-bag accuracy and probabilities. A row that every tree drew has NaN, and is not
        scored.
    classes_, categories_, feature_importances_
        And the other attributes of a tree, but for `tree_` and `max_features_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.93
    True
    """

    _member = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


class RandomForestRegressor(ForestRegressor):
    """The mean prediction of many regression trees, each grown on a sample of the rows.

    It has the parameters of `RandomForestClassifier`, with the criteria of
    `fastclf.tree.DecisionTreeRegressor`, and by default each node tries every feature. With
    `oob_score`, it has `oob_prediction_`, and `oob_score_` is R².

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from fastclf.ensemble import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> RandomForestRegressor(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.6
    True
    """

    _member = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesClassifier(ForestClassifier):
    """A forest whose nodes try one random threshold for each feature that they draw.

    It is otherwise a `RandomForestClassifier`, but by default every tree gets every row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.ensemble import ExtraTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ExtraTreesClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93
    True
    """

    _member = ExtraTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesRegressor(ForestRegressor):
    """A regression forest whose nodes try one random threshold for each feature.

    It is otherwise a `RandomForestRegressor`, but by default every tree gets every row.

    Examples
    --------
    >>> from fastclf.ensemble import ExtraTreesRegressor
    >>> ExtraTreesRegressor(random_state=0).fit([[0], [1]], [0, 10]).predict([[-1], [2]])
    array([ 0., 10.])
    """

    _member = ExtraTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

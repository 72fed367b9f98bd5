"""Single decision trees."""

import copy
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.metadata_routing import UNUSED

from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import Rule, one_of
from fastclf.tree._base import TreeClassifier, TreeModel, TreeRegressor
from fastclf.tree._settings import (
    CLASS_RULES,
    GROWTH_RULES,
    NUMERIC_RULES,
    features_drawn,
    settings_for,
)
from fastclf.tree._structure import Tree
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.forest import grow_tree, tree_pruning_path
from fastclf_kernels.trees.layout import Grove
from fastclf_kernels.trees.prediction import leaf_numbers

MAX_SEED = 2**31 - 1
_RULES = GROWTH_RULES | {"splitter": one_of("best", "random")}


class SingleTree(TreeModel):
    _warns_of_column = False

    # `check_input` is taken, as scikit-learn's trees take it. Input is checked all the same.
    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Grow the tree. `X` may hold NaN, and `y` may have a column for each output."""
        with self._fitting():
            self._adopt(grow_tree(*self._arguments(X, y, sample_weight)))
        return self

    def _adopt(self, tree: Grove) -> None:
        self._grove, self._criterion = tree, self.criterion
        self.max_features_ = features_drawn(self.max_features, self.n_features_in_)
        for name in "_structure", "_pedigree":  # the second ties a member to its forest
            self.__dict__.pop(name, None)

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which branches would be pruned, and the `impurities` after each.

        This grows a tree of its own, and leaves the model as it is.
        """
        model = copy.copy(self)
        model.random_state = copy.deepcopy(self.random_state)
        with model._fitting():
            alphas, impurities = tree_pruning_path(*model._arguments(X, y, sample_weight))
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _arguments(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, int, Array | None]:
        problem, weights = self._problem(X, y, sample_weight)
        seed = self.random_state
        seed = (
            int(seed) % 2**64
            if isinstance(seed, Integral)
            else check_random_state(seed).randint(MAX_SEED)
        )
        return problem, settings_for(self, problem, self.splitter == "random"), seed, weights

    def apply(self, X: ArrayLike, check_input: bool = True) -> Array:
        """The number in `tree_` of each row's leaf."""
        return self._walk(leaf_numbers, X)[:, 0]

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> Any:
        """A sparse matrix by row and node, with 1 where the row passes through the node."""
        return self._paths(X)[0]

    def get_depth(self) -> int:
        """The most splits on the way to any leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return len(self._trees().n_rows)

    @property
    def tree_(self) -> Tree:
        """The nodes, as arrays."""
        require_fitted(self)
        if "_structure" not in vars(self):
            self._structure = Tree(self)
        return self._structure

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_structure"
        }


class DecisionTreeClassifier(TreeClassifier, SingleTree):
    """A tree of rules, each the best split of its rows out of every feature and threshold.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits lower. The last two are the same.
    splitter : {"best", "random"}, default="best"
        "random" tries one threshold for each feature, drawn within the node's range.
    class_weight : dict, list of dicts, "balanced" or None, default=None
        A factor on the weight of each class's rows; a list has a dict for each output.
    max_depth : int, default=None
        The most splits on the way to a leaf.
    min_samples_split, min_samples_leaf : int or float, default=2, 1
        The fewest rows in a node that splits, and in a leaf. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features a node draws, or what share of them. It draws more if none varies.
    max_leaf_nodes : int, default=None
        With a limit, the node that gains most is split first.
    min_impurity_decrease : float, default=0.0
        The least that a split must lower the weighted mean impurity of the tree.
    ccp_alpha : float, default=0.0
        The price of a leaf, in impurity. Branches that gain no more than they cost are pruned.
    monotonic_cst : array-like of -1, 0 and 1, default=None
        For each feature, whether the prediction (or the second class's probability) may only fall
        with it, is free, or may only rise.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        Columns to split by sets of up to 255 categories: by number, name or mask. "from_dtype" is a
        data frame's categorical and text columns. An unseen category counts as missing. With more
        than 10 categories and 2 classes, or absolute error, not every set is tried.
    random_state : int, RandomState or None, default=None
        Decides the order in which each node tries features. The first of equal splits wins.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as arrays.
    classes_, n_classes_
        The sorted labels and their number; with several outputs, those of each.
    categories_ : dict
        The sorted categories of each categorical column, by its number.
    feature_importances_, is_categorical_, max_features_, n_outputs_, n_features_in_,
    feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastclf.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"sky": ["rain", "sun", "snow", "cloud"], "wind": [3, 5, 4, 2]})
    >>> tree = DecisionTreeClassifier().fit(X, ["in", "out", "in", "out"])
    >>> tree.get_depth(), tree.predict(X).tolist()
    (1, ['in', 'out', 'in', 'out'])
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | CLASS_RULES

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: ArrayLike, check_input: bool = True) -> Array:
        """The likeliest class of each row. A tie goes to the first in `classes_`."""
        return super().predict(X)

    def predict_proba(self, X: ArrayLike, check_input: bool = True) -> Any:
        """The classes' shares of each row's leaf; with several outputs, a list of such arrays."""
        return super().predict_proba(X)


class DecisionTreeRegressor(TreeRegressor, SingleTree):
    """A tree of rules whose leaves predict the mean of their rows, or the median.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The loss that splits lower. "friedman_mse" is another name for the first.

    Its other parameters, and its attributes, are those of `DecisionTreeClassifier`.

    Examples
    --------
    >>> from fastclf.tree import DecisionTreeRegressor
    >>> seconds = [[1.7e9], [1.7e9 + 10], [1.7e9 + 20]]
    >>> DecisionTreeRegressor().fit(seconds, [1e-9, 5e-9, 2e-9]).predict(seconds)
    array([1.e-09, 5.e-09, 2.e-09])
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | NUMERIC_RULES

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: ArrayLike, check_input: bool = True) -> Array:
        """The value of each row's leaf."""
        return super().predict(X)


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A member of `ExtraTreesClassifier`: a decision tree that is random by default.

    Examples
    --------
    >>> from fastclf.tree import ExtraTreeClassifier
    >>> ExtraTreeClassifier().fit([[0], [1]], ["low", "high"]).predict([[2]]).tolist()
    ['high']
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A member of `ExtraTreesRegressor`: a decision tree that is random by default.

    Examples
    --------
    >>> from fastclf.tree import ExtraTreeRegressor
    >>> ExtraTreeRegressor().fit([[0], [1]], [3, 7]).predict([[2]])
    array([7.])
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: Any = None,
        min_impurity_decrease: float = 0.0,
        max_leaf_nodes: int | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

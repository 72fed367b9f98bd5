"""The kernel support vector classifier."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from fastclf._base import Classifier
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, class_weights, sample_weights
from fastclf._boundary.parameters import BOOLEAN, CLASS_WEIGHT, RANDOM_STATE, Rule, one_of
from fastclf._boundary.rows import count_rows
from fastclf._boundary.targets import require_two_classes
from fastclf._progress import progress_bar
from fastclf.svm._base import KERNEL_RULES, LARGEST_C, KernelMachine
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.svm.decisions import tally
from fastclf_kernels.svm.machines import Assembly, fit_classes
from fastclf_kernels.svm.odds import coupled


def _is_calibrated(model: Any) -> bool:
    if not model._wants_probabilities:
        raise AttributeError("There are no probabilities unless probability=True.")
    return True


class SVC(Classifier, KernelMachine):
    """The widest margin in a kernel's space, between each pair of classes. Scale the columns first.

    A row of weight 0 is not there, and nor is a class that has only such rows.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit by which a row falls short of the margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two sets of rows, and returns their whole matrix.
    gamma : {"scale", "auto"} or float, default="scale"
        The factor of a product or squared distance. "auto" is 1 over the number of features, and
        "scale" is that over the weighted variance of all values.
    degree, coef0 : int and float, default=3, 0.0
        The polynomial's degree, and what it and the sigmoid add to the product.
    probability : bool, default=False
        Whether to calibrate `predict_proba` on 5 folds, which `random_state` draws.
    tol, max_iter : float and int, default=1e-3, -1
        The violation of optimality at which a machine stops, and its most steps. -1 is 10 million,
        or 100 a row if that is more.
    cache_size : float, default=200
        The megabytes of kernel rows and packed data that a fit may hold.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default=False
        Whether equal votes go to the larger leads, and not to the first class.
    class_weight, verbose, n_jobs
        As for `LogisticRegression`.
    shrinking : bool, default=True
        Without effect.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn; so are `classes_`, `class_weight_`, `n_iter_`, `probA_` and `probB_`.

    Examples
    --------
    >>> from fastclf.svm import SVC
    >>> SVC().fit([[0, 0], [1, 1], [0, 1], [1, 0]], list("aabb")).predict([[0.9, 0.8]]).tolist()
    ['a']
    """

    _rules: ClassVar[dict[str, Rule]] = KERNEL_RULES | {
        "probability": BOOLEAN | one_of("deprecated"),
        "class_weight": CLASS_WEIGHT,
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": BOOLEAN,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _wants_probabilities(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _solve(self, models: list[Any], X: Any, y: Any, sample_weight: Any) -> list[Assembly]:
        (classes,), codes = class_columns(self, y, count_rows(X), multi_output=False)
        labels = codes[:, 0]
        given = sample_weights(sample_weight, len(codes))
        factors = class_weights(self.class_weight, classes, labels, given)
        weights = factors[labels] * (1 if given is None else given)
        totals = np.bincount(labels, weights)
        require_two_classes(self, classes, totals)
        is_present = totals > 0
        self.classes_, self.class_weight_ = classes[is_present], factors[is_present]
        seed = (
            check_random_state(self.random_state).randint(2**31 - 1)
            if self._wants_probabilities
            else None
        )
        source = self._source(X, given)
        labels = (is_present.cumsum() - 1)[labels]
        Cs = [min(model.C, LARGEST_C) for model in models]
        with progress_bar("SVC", None, self.verbose) as advance:
            return fit_classes(source, labels, weights, Cs, self._budget(advance), seed)

    def _store(self, X: Any, found: Assembly) -> None:
        super()._store(X, found)
        self.n_iter_ = found.n_steps.astype(np.int32)
        self.probA_, self.probB_ = found.sigmoids.reshape(-1, 2).T.copy()

    @blockwise
    def decision_function(self, X: ArrayLike) -> Array:
        """For two classes, one value that is positive for the second.

        For more, each class's votes plus less than 1/3 for its leads; or with "ovo" each pair's
        value, which is positive for the first.
        """
        values = self._decisions(X)
        if len(self.classes_) == 2:
            return values[:, 0]
        is_by_class = self.decision_function_shape == "ovr"
        return np.add(*tally(values, len(self.classes_))) if is_by_class else values

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The class that wins the most pairs."""
        values = self._decisions(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        if len(self.classes_) == 2:
            return np.asarray(self.classes_.take(values[:, 0] >= 0))
        votes, leads = tally(values, len(self.classes_))
        return np.asarray(
            self.classes_.take((votes + leads if self.break_ties else votes).argmax(1))
        )

    @available_if(_is_calibrated)  # type: ignore[untyped-decorator]
    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's calibrated probability. The likeliest need not be that of `predict`."""
        values = self._decisions(X)
        if not len(self.probA_):
            raise NotFittedError("This SVC was fitted with probability=False: fit it again.")
        with self._threads(), serial_blas():
            sign = -1 if len(self.classes_) == 2 else 1
            return coupled(sign * values, self.probA_, self.probB_, len(self.classes_))

    @available_if(_is_calibrated)  # type: ignore[untyped-decorator]
    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

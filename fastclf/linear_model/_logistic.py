"""Logistic regression."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclf._base import Shortcut
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import (
    BOOLEAN,
    CLASS_WEIGHT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    number,
    one_of,
)
from fastclf._boundary.samples import labelled_sample, with_weighted_classes
from fastclf._boundary.targets import require_two_classes
from fastclf._boundary.weights import are_counts
from fastclf._progress import progress_bar
from fastclf.linear_model._base import LogisticClassifier
from fastclf.linear_model._summary import Summary, summary_of
from fastclf_kernels.layouts import compressed
from fastclf_kernels.linear.inference import MOST_PARAMETERS, logistic_inference
from fastclf_kernels.linear.logistic import fit_logistic
from fastclf_kernels.linear.problem import Settings
from fastclf_kernels.linear.solution import Outcome
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.samples import AnySample, Chunks, class_sizes

UNSET = one_of("deprecated")  # scikit-learn's default, which its `get_params` passes on
_SOLVERS = (
    *("auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"),
    *("sag", "saga", "gd"),
)
_ENOUGH_ITERATIONS = integer(100)
_ADVICE = {
    Outcome.OUT_OF_ITERATIONS: "it used all of max_iter={max_iter} iterations. Raise max_iter.",
    Outcome.DIVERGED: "the loss went up, so the learning rate is too high. Lower "
    "learning_rate={learning_rate}, or scale the columns. The best weights seen were kept.",
    Outcome.STALLED: "no step lowers the loss any further. Try a larger alpha, or clip outliers.",
}


def solver_name(solver: str, l1: float, shape: tuple[int, int]) -> str:
    """What "auto" stands for in scikit-learn."""
    if solver != "auto":
        return solver
    return "lbfgs" if not l1 else "newton-cd-gram" if shape[0] >= shape[1] else "newton-cd"


class LogisticRegression(LogisticClassifier):
    """Binary and multinomial logistic regression, solved to its optimum whatever the units.

    It minimises `summed log loss + alpha * (l1_ratio * |coef|₁ + (1 - l1_ratio) * |coef|₂² / 2)`.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"} or None, default="deprecated"
        Another way to choose the penalty. By default `l1_ratio` and `alpha` alone decide.
    alpha : float, default=1.0
        The strength of the penalty. 0 means none.
    C : float, default=1.0
        The same, as `1 / alpha`. Change only one of the two.
    l1_ratio : float, default=0.0
        0 for an L2 penalty, 1 for L1, and anything between for the elastic net.
    dual : bool, default=False
        Has no effect: the dual problem has the same solution.
    tol : float, default=1e-4
        The fit stops when less than `tol ** 2` of the objective's value is left to gain.
        With `solver="gd"` it stops when no slope exceeds `tol`; for a small column, less.
    fit_intercept : bool, default=True
        Whether to add a constant to the scores.
    intercept_scaling : float, default=1
        With `solver="liblinear"`, the penalty applies to `intercept_ / intercept_scaling`.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows. "balanced" gives classes equal total weight.
    random_state : int, RandomState or None, default=None
        Has no effect: every fit is deterministic.
    solver : str, default="auto"
        Each of scikit-learn's names takes our fastest route, with any penalty. But "liblinear"
        penalises the intercept too, and needs two classes.
        "gd" is plain gradient descent on the mean objective, from zero, in the columns' own units.
    max_iter : int, default=100
        The most iterations to run. Stopping short of `tol` gives a `ConvergenceWarning`.
    verbose : int, default=0
        Whether to show a progress bar.
    warm_start : bool, default=False
        Whether to start from the previous fit's coefficients.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.
    learning_rate : float, default=0.1
        The step size of `solver="gd"`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights of the features, in float32 if `X` was, unless that would spoil the fit.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        The constants.
    n_iter_ : ndarray of shape (1,)
        How many iterations ran. With many parameters and no L1 penalty, each is ten cheap steps.
    loss_curve_ : list of float
        The objective after each, divided by the total weight: mean log loss plus penalty.
    solver_ : str
        The name that `solver` stands for in scikit-learn.
    n_features_in_, feature_names_in_
        The number of columns in `X`, and their names if they had any.

    Examples
    --------
    >>> from fastclf.linear_model import LogisticRegression
    >>> seconds = [[1.7e9], [1.7e9 + 10], [1.7e9 + 20], [1.7e9 + 30]]
    >>> model = LogisticRegression().fit(seconds, ["early", "early", "late", "late"])
    >>> model.predict([[1.7e9 + 14], [1.7e9 + 16]]).tolist()
    ['early', 'late']
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "penalty": one_of("l1", "l2", "elasticnet", "deprecated") | NONE,
        "alpha": number(0),
        "C": number(0, ends="(]") | UNSET,
        "l1_ratio": number(0, 1, "[]") | NONE,
        "dual": BOOLEAN | UNSET,
        "tol": number(0),
        "fit_intercept": BOOLEAN,
        "intercept_scaling": number(0, ends="()") | UNSET,
        "class_weight": CLASS_WEIGHT,
        "random_state": RANDOM_STATE,
        "solver": one_of(*_SOLVERS),
        "max_iter": integer(0),
        "verbose": VERBOSE,
        "warm_start": BOOLEAN,
        "n_jobs": N_JOBS,
        "learning_rate": number(0, ends="()"),
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        learning_rate: float = 0.1,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse, and their labels `y`."""
        with self._fitting():
            data = self._read(X, y, sample_weight)
            outcome = self._solve(data, self._start(data))
            self._inference = self._infer(data, outcome)
        self._report(outcome)
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any) -> AnySample:
        sample, self.classes_ = labelled_sample(self, X, y, sample_weight, finite=True)
        return with_weighted_classes(sample, self.classes_, self.class_weight)

    def _solve(self, data: AnySample, start: tuple[Array, Array] | None) -> Outcome:
        settings = self._settings()
        self._check_classes(data)
        with progress_bar(type(self).__name__, self.max_iter, self.verbose) as advance:
            self.coef_, self.intercept_, solution = fit_logistic(
                data, settings, start, lambda loss: advance(loss=loss)
            )
        l1_strength = settings.l1_ratio / settings.C
        self.solver_ = solver_name(self.solver, l1_strength, data.shape)
        self.loss_curve_ = solution.values
        self.n_iter_ = np.array([len(solution.values)], np.int32)
        return solution.outcome

    def summary(self, confidence: float = 0.95) -> Summary:
        """Standard errors, intervals, p-values and McFadden's R², of a fit with `alpha=0`.

        With more than two classes, each is set against the first. Weights count repeated rows.
        """
        require_fitted(self)
        terms = np.column_stack([dense(self.coef_), self.intercept_])
        estimates = terms if len(terms) == 1 else terms[1:] - terms[0]
        return summary_of(self, estimates, self.classes_[1:].tolist(), confidence)

    def _infer(self, data: AnySample, outcome: Outcome) -> Any:
        """What a summary needs, or else why there is none."""
        if self._inverse_strength() < np.inf:
            return "a penalty biases the coefficients and their errors. Use alpha=0, or C=np.inf"
        if self.class_weight is not None:
            return "class weights are not counts of rows, so the usual errors do not hold"
        if isinstance(data, Chunks):
            return "that needs the rows in memory"
        if not are_counts(data.weights):
            return "its weights are not whole counts of rows, so the usual errors do not hold"
        if outcome is not Outcome.CONVERGED or self.coef_.size > MOST_PARAMETERS:
            return f"that needs a fit that converges, with at most {MOST_PARAMETERS:,} coefficients"
        return logistic_inference(
            data, self.coef_, self.intercept_, bool(self.fit_intercept), self.tol
        )

    def _report(self, outcome: Outcome) -> None:
        if outcome is not Outcome.CONVERGED:
            advice = _ADVICE[outcome].format(**vars(self))
            message = f"{type(self).__name__} failed to converge: {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _shortcut(self) -> Shortcut | None:
        # A fit that is meant to stop early depends on where it starts.
        runs_to_the_end = self.solver != "gd" and _ENOUGH_ITERATIONS.accepts(self.max_iter)
        over = frozenset({"alpha", "C", "l1_ratio"})
        return Shortcut(over, self._fit_path) if runs_to_the_end else None

    @staticmethod
    def _fit_path(models: list[Any], X: Any, y: Any, sample_weight: Any = None) -> Iterator[Any]:
        """From the strongest penalty to the weakest, each fit starts where the last one ended."""
        for model in models:
            model._check_parameters()
        data = models[0]._read(X, y, sample_weight)
        columns = models[0]._learned()
        # A copy pays, over many fits.
        quick = data if isinstance(data, Chunks) else data._replace(X=compressed(data.X))
        starts: dict[float, tuple[Array, Array]] = {}  # by l1_ratio
        for model in sorted(models, key=lambda model: model._inverse_strength()):
            vars(model).update(columns)
            with model._threads():
                outcome = model._solve_by_any_route(quick, starts.get(model.l1_ratio))
                outcome = outcome or model._solve(data, None)
            starts[model.l1_ratio] = model.coef_, model.intercept_
            model._report(outcome)
            yield model

    def _solve_by_any_route(
        self, data: AnySample, start: tuple[Array, Array] | None
    ) -> Outcome | None:
        """None if the route could matter, in which case the fit must take the usual one.

        Without an L2 part there may be many optima, as when two columns are equal. And where the
        loss all but vanishes, `tol` says little about the weights.
        """
        is_lasso = self.penalty == "l1" or (self.penalty != "l2" and self.l1_ratio == 1)
        if is_lasso or self._inverse_strength() == np.inf:
            return None
        outcome = self._solve(data, start)
        return outcome if outcome is Outcome.CONVERGED and self.loss_curve_[-1] > self.tol else None

    def _inverse_strength(self) -> float:
        """`C`, in whichever way it was given."""
        C = 1.0 if self.C == "deprecated" else float(self.C)
        if C != 1 and self.alpha != 1:
            raise ValueError(f"Set alpha or C, not both: they are {self.alpha} and {self.C}.")
        return np.inf if self.penalty is None or self.alpha == 0 else C / float(self.alpha)

    def _upgrade(self, version: int) -> None:
        if version < 2:
            self.alpha = 1.0
            if self.__sklearn_is_fitted__():
                self.solver_ = self.solver

    def _settings(self) -> Settings:
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be specified for penalty='elasticnet'.")
        given = self.l1_ratio or 0.0
        l1_ratio = {"l1": 1.0, "l2": 0.0, None: 0.0}.get(self.penalty, given)
        if given not in (0, l1_ratio):
            warnings.warn(f"penalty={self.penalty!r} overrides l1_ratio={given}.", stacklevel=4)
        if self.penalty is None and self.C not in (1, np.inf, "deprecated"):
            warnings.warn(f"penalty=None overrides C={self.C}.", stacklevel=4)
        if self.penalty is None and self.alpha not in (0, 1):
            warnings.warn(f"penalty=None overrides alpha={self.alpha}.", stacklevel=4)
        scaling = 1.0 if self.intercept_scaling == "deprecated" else self.intercept_scaling
        return Settings(
            C=self._inverse_strength(),
            l1_ratio=float(l1_ratio),
            fit_intercept=bool(self.fit_intercept),
            intercept_scaling=scaling if self.solver == "liblinear" else np.inf,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            learning_rate=self.learning_rate if self.solver == "gd" else None,
        )

    def _check_classes(self, data: AnySample) -> None:
        require_two_classes(self, self.classes_, class_sizes(data))
        if self.solver == "liblinear" and data.n_groups > 2:
            raise ValueError(
                "Only binary classification is supported by solver='liblinear'. For "
                f"{data.n_groups} classes use the default solver, or OneVsRestClassifier."
            )

    def _start(self, data: AnySample) -> tuple[Array, Array] | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        shape = 1 if data.n_groups == 2 else data.n_groups, data.shape[1]
        if self.coef_.shape != shape:
            raise ValueError(
                f"warm_start has coef_ of shape {self.coef_.shape}, but this data needs {shape}."
            )
        return dense(self.coef_), self.intercept_

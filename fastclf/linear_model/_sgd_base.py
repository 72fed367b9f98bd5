"""What the stochastic gradient models share: their schedules, and training each output."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from fastclf._boundary.features import real_array
from fastclf._boundary.parameters import (
    BOOLEAN,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    number,
    one_of,
)
from fastclf._progress import progress_bar
from fastclf.linear_model._base import LinearModel
from fastclf_kernels.linear import sgd_epoch, sgd_losses
from fastclf_kernels.linear.sgd import (
    DivergenceError,
    Stopping,
    head_start,
    learned,
    new_learner,
    train,
)
from fastclf_kernels.linear.sgd_epoch import Learner, Schedule
from fastclf_kernels.runtime import Array, Matrix, map_items, serial_blas
from fastclf_kernels.runtime.arrays import canonical, dense

NUMERIC_LOSSES: dict[str, Callable[[float], Any]] = {
    "squared_error": lambda _: sgd_losses.HuberLoss(math.inf),
    "huber": sgd_losses.HuberLoss,
    "epsilon_insensitive": lambda epsilon: sgd_losses.InsensitiveLoss(epsilon, False),
    "squared_epsilon_insensitive": lambda epsilon: sgd_losses.InsensitiveLoss(epsilon, True),
}
CLASS_LOSSES: dict[str, Callable[[float], Any]] = NUMERIC_LOSSES | {
    "hinge": lambda _: sgd_losses.HingeLoss(1.0),
    "perceptron": lambda _: sgd_losses.HingeLoss(0.0),
    "squared_hinge": lambda _: sgd_losses.SquaredHingeLoss(math.inf),
    "modified_huber": lambda _: sgd_losses.SquaredHingeLoss(2.0),
    "log_loss": lambda _: sgd_losses.LogisticLoss(),
}
_SCHEDULES = {
    "constant": sgd_epoch.CONSTANT,
    "adaptive": sgd_epoch.CONSTANT,
    "optimal": sgd_epoch.OPTIMAL,
    "invscaling": sgd_epoch.INVERSE_SCALING,
    "pa1": sgd_epoch.PASSIVE_1,
    "pa2": sgd_epoch.PASSIVE_2,
}
EPOCH_RULES = {
    "penalty": one_of("l2", "l1", "elasticnet") | NONE,
    "alpha": number(0),
    "l1_ratio": number(0, 1, "[]") | NONE,
    "fit_intercept": BOOLEAN,
    "max_iter": integer(1),
    "tol": number(0) | NONE,
    "shuffle": BOOLEAN,
    "verbose": VERBOSE,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "eta0": number(0, ends="()"),
    "early_stopping": BOOLEAN,
    "validation_fraction": number(0, 1, "()"),
    "n_iter_no_change": integer(1),
    "warm_start": BOOLEAN,
}
STEP_RULES = {
    "epsilon": number(0),
    "learning_rate": one_of(*_SCHEDULES),
    "power_t": number(-math.inf, ends="()"),
    "average": integer(0) | BOOLEAN,
}
# A sparse row moves few weights, and the intercept moves with every row, so it gets smaller steps.
_SPARSE_INTERCEPT_RATE = 0.01
_MOST_SEED = 2**31 - 1


class StochasticModel(LinearModel):
    _learners: list[tuple[Any, ...]]  # each a Learner, with its numbers in an array

    def _begin(self, n_outputs: int, coef_init: Any, intercept_init: Any) -> None:
        """Set the learners to their starting points."""
        if self.warm_start and self.__sklearn_is_fitted__():
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        shape = n_outputs, self.n_features_in_
        coef = (
            np.zeros(shape)
            if coef_init is None
            else np.atleast_2d(real_array(dense(coef_init), "coef_init"))
        )
        intercepts = (
            np.zeros(n_outputs)
            if intercept_init is None
            else real_array(np.ravel(intercept_init), "intercept_init")
        )
        if coef.shape != shape or len(intercepts) != n_outputs:
            raise ValueError(
                f"The start has coefficients of shape {coef.shape} and {len(intercepts)} "
                f"intercepts, but this data needs {shape} and {n_outputs}."
            )
        self._keep(list(map(new_learner, coef, intercepts, strict=True)))
        self.loss_curve_ = np.empty(0)

    def _set_by_hand(self) -> tuple[Any, Any]:
        return getattr(self, "coef_", None), getattr(self, "intercept_", None)

    def _keep(self, learners: list[Learner]) -> None:
        self._learners = [(np.array([numbers]), *arrays) for numbers, *arrays in learners]
        coef, intercepts = map(np.array, zip(*map(learned, learners), strict=True))
        self.coef_ = coef if hasattr(self, "classes_") else coef[0]
        self.intercept_ = intercepts
        self.t_ = max(float(learner.numbers["t"]) for learner in learners)

    def _resumed(self) -> list[Learner]:
        """Copies of the learners. Unless they average, they obey a `coef_` set by hand."""
        learners = [
            Learner(numbers.copy()[0], *map(np.array, arrays))
            for numbers, *arrays in self._learners
        ]
        coef, intercepts = self._weights(self.n_features_in_)
        for learner, row, intercept in zip(learners, coef, intercepts, strict=True):
            learner.numbers["rate"], learner.numbers["t"] = self.eta0, self.t_
            if not self.average:
                learner.sums[:] = 0
                learner.numbers["n_averaged"] = learner.numbers["intercept_sum"] = 0
            if not learner.numbers["n_averaged"]:
                learner.values[:], learner.numbers["intercept"] = row, intercept
        return learners

    def _train(
        self,
        X: Matrix,
        output: Callable[[int], tuple[Array, Array | None]],
        held_out: tuple[Array, Callable[..., float]] | None,
        n_epochs: int | None,
    ) -> None:
        """`output` gives each one's targets and weights. `held_out` has rows, and a metric."""
        loss = CLASS_LOSSES[self.loss](float(self.epsilon))
        learners = self._resumed()
        schedule = self._schedule(loss, sp.issparse(X))
        seeds = self._seeds(len(learners))
        tol, is_adaptive = self.tol, self.learning_rate == "adaptive"
        stopping = Stopping(n_epochs or self.max_iter, tol, self.n_iter_no_change, is_adaptive)
        X = canonical(X) if schedule.kind >= sgd_epoch.PASSIVE_1 else X

        def fit(k: int) -> tuple[list[float], bool]:
            y, weights = output(k)
            judge = None
            if held_out:
                rows, metric = held_out
                weights = np.ones(len(y)) if weights is None else weights.copy()
                judge = _judge(X[rows], y[rows], weights[rows], metric)
                weights[rows] = 0
            return train(
                X, y, weights, loss, schedule, stopping, learners[k], seeds[k], judge, advance
            )

        with serial_blas(), progress_bar(type(self).__name__, None, self.verbose) as advance:
            try:
                found = map_items(fit, range(len(learners)), X.size + 20 * X.shape[0])
            except DivergenceError as error:
                raise ValueError(
                    f"{error} Scale the columns, or lower the learning rate."
                ) from None
        curves, have_stopped = zip(*found, strict=True)
        self._keep(learners)
        if X.dtype == np.float32:
            self.coef_ = self.coef_.astype(X.dtype)
            self.intercept_ = self.intercept_.astype(X.dtype)
        self.n_iter_ = max(map(len, curves))
        total = np.sum(
            [curve + curve[-1:] * (self.n_iter_ - len(curve)) for curve in curves], axis=0
        )
        self.loss_curve_ = np.append(self.loss_curve_, total)
        if n_epochs is None and tol is not None and not all(have_stopped):
            message = (
                f"{type(self).__name__} was still improving after max_iter={self.max_iter} epochs."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _seeds(self, count: int) -> list[int | None]:
        """The draws that scikit-learn uses, so that a seed gives the same orders of rows."""
        if not self.shuffle:
            return [None] * count
        generator = check_random_state(self.random_state)
        if count == 1:
            first, second = generator.randint(_MOST_SEED, size=2).tolist()
            return [second if hasattr(self, "classes_") else first]
        seeds = generator.randint(_MOST_SEED, size=count)
        own = np.random.RandomState(0)
        for k, seed in enumerate(seeds):
            own.seed(seed)
            seeds[k] = own.randint(_MOST_SEED, size=2)[1]
        return list(seeds.tolist())

    def _schedule(self, loss: Any, is_sparse: bool) -> Schedule:
        kind, alpha = _SCHEDULES[self.learning_rate], float(self.alpha)
        if kind == sgd_epoch.OPTIMAL and alpha == 0:
            raise ValueError("learning_rate='optimal' divides by alpha, which must then be > 0.")
        passive_loss = "hinge" if hasattr(self, "classes_") else "epsilon_insensitive"
        if kind >= sgd_epoch.PASSIVE_1 and self.loss != passive_loss:
            raise ValueError(f"learning_rate={self.learning_rate!r} needs loss={passive_loss!r}.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be set for penalty='elasticnet'.")
        share = self.l1_ratio if self.penalty == "elasticnet" else float(self.penalty == "l1")
        strength = 0.0 if self.penalty is None else alpha
        return Schedule(
            kind=kind,
            alpha=alpha,
            l1=float(strength * share),
            l2=float(strength * (1 - share)),
            exponent=float(self.power_t),
            head_start=head_start(loss, alpha),
            intercept_rate=float(self.fit_intercept) * (_SPARSE_INTERCEPT_RATE if is_sparse else 1),
            average_from=float(self.average or math.inf),
        )

    def _refuse_early_stopping(self) -> None:
        if self.early_stopping:
            raise ValueError("partial_fit runs one epoch, so early_stopping must be False.")


def held_out_rows(model: Any, splitter: Any, y: Array) -> Array:
    splits = splitter(1, test_size=model.validation_fraction, random_state=model.random_state)
    rows: Array = next(splits.split(y, y))[1]
    return rows


def _judge(
    X: Matrix, y: Array, weights: Array, metric: Callable[..., float]
) -> Callable[[Array, float], float]:
    if not weights.any():
        raise ValueError("The rows that early_stopping holds out all have a weight of zero.")
    return lambda coef, intercept: metric(y, X @ coef + intercept, sample_weight=weights)

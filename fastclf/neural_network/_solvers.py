"""How a network's weights are trained, and when that stops. These record their course on it."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from fastclf._progress import progress_bar
from fastclf_kernels.neural.network import IDENTITY
from fastclf_kernels.neural.optimisers import ADAM, MOMENTUM, NESTEROV, SUM
from fastclf_kernels.neural.training import Architecture, Examples, Trainer
from fastclf_kernels.runtime import Array, serial_blas

_USUAL_BATCH, _SUMMED_BATCH = 200, 480
_SLOWEST_RATE, _SLOWING = 1e-6, 5
_ADVICE = "Scale the columns and the targets, or lower learning_rate_init."
_RUNAWAY = 10  # times the loss before any step


def train_whole(model: Any, architecture: Architecture, examples: Examples, flat: Array) -> Array:
    """L-BFGS, in float64."""
    n_rows, X = len(examples.rows), examples.X
    batch_size = min(n_rows, _SUMMED_BATCH * max(1, X.shape[0] * X.shape[1] // max(X.size, 1) // 8))
    trainer = Trainer(
        architecture, examples, np.float64, batch_size, (SUM, 0.0, 0.0, 0.0), float(model.alpha)
    )
    options, curve = {"maxfun": model.max_fun, "maxiter": model.max_iter, "gtol": model.tol}, []
    with (
        serial_blas(),
        progress_bar(type(model).__name__, model.max_iter, model.verbose) as advance,
    ):

        def note(intermediate_result: Any) -> None:
            curve.append(float(intermediate_result.fun))
            advance(loss=curve[-1])

        found = minimize(
            trainer.loss_and_gradient,
            flat.astype(np.float64),
            method="L-BFGS-B",
            jac=True,
            options=options,
            callback=note,
        )
    _refuse_overflow(model, found.fun, found.x)
    model.n_iter_ = min(found.nit, model.max_iter)
    model.loss_ = float(found.fun)
    model.loss_curve_ = model.loss_curve_ + curve
    if found.status:
        _warn(
            model,
            f"stopped short after {found.nit} steps. Scale X, or raise max_iter.",
        )
    return np.asarray(found.x)


def train_in_batches(
    model: Any,
    architecture: Architecture,
    examples: Examples,
    flat: Array,
    generator: np.random.RandomState,
    validate: Callable[[Array], float] | None,
    is_partial: bool,
) -> Array:
    """Adam or SGD. `validate` scores weights on the rows that early stopping holds out."""
    trainer = _resumed(model, architecture, examples, flat, is_partial)
    net, clock, best, has_stopped = trainer.net, trainer.clock, flat, False
    start, is_new = flat, not model.loss_curve_
    if not (is_new or is_partial):  # a record on other rows is no measure of progress on these
        model._n_stalled = 0
        if validate is None:
            model.best_loss_ = math.inf
        else:
            model.best_validation_score_ = validate(start)
            _refuse_overflow(model, model.best_validation_score_)
    schedule = model.learning_rate if model.solver == "sgd" else "constant"
    model.loss_curve_ = list(model.loss_curve_)
    model.n_iter_ = 0
    n_epochs = 1 if is_partial else model.max_iter
    with progress_bar(type(model).__name__, n_epochs, model.verbose) as advance:
        while model.n_iter_ < n_epochs and not has_stopped:
            if model.shuffle:
                generator.shuffle(trainer.order)
            model.loss_ = loss = trainer.run_epoch()
            _refuse_overflow(model, loss)
            model.n_iter_ = model.n_iter_ + 1
            model.t_ = model.t_ + len(trainer.order)
            model.loss_curve_.append(loss)
            advance(loss=loss)
            if validate is None:
                gain = model.best_loss_ - loss
                model.best_loss_ = min(model.best_loss_, loss)
            else:
                score = validate(current := net.read(net.weights))
                _refuse_overflow(model, score)
                model.validation_scores_ = [*model.validation_scores_, score]
                gain = score - model.best_validation_score_
                if gain > 0:
                    model.best_validation_score_, best = score, current
            model._n_stalled = model._n_stalled + 1 if gain < model.tol else 0
            if schedule == "invscaling":
                clock["base_rate"] = model.learning_rate_init / (model.t_ + 1) ** model.power_t
            has_stopped = model._n_stalled > model.n_iter_no_change
            if has_stopped and schedule == "adaptive" and clock["base_rate"] > _SLOWEST_RATE:
                clock["base_rate"] = clock["base_rate"] / _SLOWING
                model._n_stalled = 0
                has_stopped = False
    moments = [net.read(moment) for moment in trainer.moments if len(moment)]
    model._optimiser = model.solver, float(clock["base_rate"]), int(clock["n_steps"]), moments
    flat = net.read(net.weights) if validate is None else best
    _refuse_overflow(model, loss, flat, *moments)
    # The first batch gives a hint at no cost, but it may have been an easy one.
    is_suspect = is_new and not is_partial and loss > _RUNAWAY * clock["first_loss"]
    if is_suspect and loss > _RUNAWAY * (first_loss := _loss_at(trainer, start)):
        _warn(model, f"diverged: its loss rose from {first_loss:.3g} to {loss:.3g}. {_ADVICE}")
    elif not (is_partial or has_stopped):
        _warn(model, f"was still improving after max_iter={model.max_iter} epochs.")
    return flat


def _resumed(
    model: Any, architecture: Architecture, examples: Examples, flat: Array, is_partial: bool
) -> Trainer:
    """Only `partial_fit` goes on with the optimiser's state."""
    wanted = _USUAL_BATCH if model.batch_size == "auto" else int(model.batch_size)
    n_rows = len(examples.rows)
    if model.batch_size != "auto" and wanted > n_rows:
        warnings.warn(
            f"batch_size={wanted} was cut to the {n_rows} rows that there are.", stacklevel=5
        )
    method = ADAM, float(model.beta_1), float(model.beta_2), float(model.epsilon)
    if model.solver == "sgd":
        method = NESTEROV if model.nesterovs_momentum else MOMENTUM, float(model.momentum), 0.0, 0.0
    # The squared error is reported as a mean over the outputs, though each gets its whole gradient.
    scale = 1 / architecture.units[-1] if architecture.output == IDENTITY else 1.0
    trainer = Trainer(
        architecture, examples, flat.dtype, min(wanted, n_rows), method, float(model.alpha), scale
    )
    trainer.net.set_weights(flat)
    trainer.clock["base_rate"] = model.learning_rate_init
    if is_partial and model._optimiser and model._optimiser[0] == model.solver:
        _, trainer.clock["base_rate"], trainer.clock["n_steps"], moments = model._optimiser
        for buffer, moment in zip(trainer.moments, moments, strict=False):
            trainer.net.write(buffer, moment)
    return trainer


def _loss_at(trainer: Trainer, flat: Array) -> float:
    """From an epoch that takes no steps. The trainer's state is lost."""
    trainer.net.set_weights(flat)
    trainer.clock["base_rate"] = trainer.moments[0][:] = 0
    return trainer.run_epoch()


def _refuse_overflow(model: Any, loss: float, *arrays: Array) -> None:
    if not math.isfinite(loss) or not all(np.isfinite(array).all() for array in arrays):
        raise ValueError(
            f"{type(model).__name__} diverged, to a non-finite loss or weights. {_ADVICE}"
        )


def _warn(model: Any, message: str) -> None:
    warnings.warn(f"{type(model).__name__} {message}", ConvergenceWarning, stacklevel=5)

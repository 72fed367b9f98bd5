"""Cross-validation for models that choose their own parameters."""

from collections.abc import Callable
from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import process_routing

from fastclf.model_selection._experiment import Experiment
from fastclf.model_selection._routing import is_routing_on, scorer_key
from fastclf.model_selection._runner import Runner
from fastclf.model_selection._scores import sole_metric
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf.model_selection._sharing import Fitted
from fastclf_kernels.runtime import Array


def path_scores(
    owner: Any,
    model: Any,
    settings: list[dict[str, Any]],
    X: Any,
    y: Any,
    weights: Array | None,
    params: dict[str, Any],
    keep: Callable[[Fitted], Any] | None,
) -> tuple[Array, list[list[Any]]]:
    """Each setting's score on each of the owner's folds, and what `keep` takes from each fit."""
    card = Scorecard(model, owner._scoring)
    weighting = {} if weights is None else {"sample_weight": weights}
    routed = _routed(owner, weights, params)
    groups = split_arguments(owner, weights, params).get("groups")

    runner = Runner(type(owner).__name__, owner.n_jobs, verbose=owner.verbose)
    with config_context(enable_metadata_routing=False):
        experiment = Experiment(runner, model, X, y, owner.cv, card, groups, weighting)
    experiment.weigh_scores()
    if routed is not None:
        experiment.data.score_params[SOLE] = dict(routed[scorer_key(SOLE)]["score"])
    scores = experiment.score(settings, "raise", keep=keep)
    scores.require_a_winner(None)
    return sole_metric(scores.test), scores.kept


def split_arguments(owner: Any, weights: Array | None, params: dict[str, Any]) -> dict[str, Any]:
    routed = _routed(owner, weights, params)
    return params if routed is None else dict(routed["splitter"]["split"])


def score_arguments(owner: Any, weights: Array | None, params: dict[str, Any]) -> dict[str, Any]:
    """For a model that scores predictions of its own, with no folds."""
    if (routed := _routed(owner, weights, params)) is not None:
        return dict(routed[scorer_key(SOLE)]["score"])
    if params:
        raise ValueError(f"With cv=None there are no folds, so fit cannot use {sorted(params)}.")
    return (
        {}
        if weights is None
        else Scorecard(owner, owner._scoring).weighted(owner, weights).get(SOLE, {})
    )


def _routed(owner: Any, weights: Array | None, params: dict[str, Any]) -> Any:
    if is_routing_on():
        return process_routing(owner, "fit", sample_weight=weights, **params)
    if params.keys() - {"groups"}:
        raise ValueError(f"With metadata routing off, fit takes only groups, not {sorted(params)}.")
    return None

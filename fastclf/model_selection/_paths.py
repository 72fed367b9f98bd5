"""Cross-validation for models that choose their own parameters."""

from collections.abc import Callable
from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import process_routing

from fastclf.model_selection._curves import sole_metric
from fastclf.model_selection._experiment import Experiment
from fastclf.model_selection._routing import is_routing_on, scorer_key
from fastclf.model_selection._runner import Runner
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
    keep: Callable[[Fitted], Any],
) -> tuple[Array, list[list[Any]]]:
    """Each setting's score on each of the owner's folds, and what `keep` takes from each fit."""
    card = Scorecard(model, owner._scoring)
    weighting = {} if weights is None else {"sample_weight": weights}
    routed = process_routing(owner, "fit", **weighting, **params) if is_routing_on() else None
    if routed is None and params.keys() - {"groups"}:
        raise ValueError(f"With metadata routing off, fit takes only groups, not {sorted(params)}.")
    groups = (params if routed is None else routed["splitter"]["split"]).get("groups")

    runner = Runner(type(owner).__name__, owner.n_jobs, verbose=owner.verbose)
    with config_context(enable_metadata_routing=False):
        experiment = Experiment(runner, model, X, y, owner.cv, card, groups, weighting)
    experiment.weigh_scores()
    if routed is not None:
        experiment.data.score_params[SOLE] = dict(routed[scorer_key(SOLE)]["score"])
    scores = experiment.score(settings, "raise", keep=keep)
    scores.require_a_winner(None)
    return sole_metric(scores.test), scores.kept

"""Which of a call's further arguments go to the splitter, to `fit` and to each scorer."""

from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from fastclf.model_selection._scoring import Scorecard


class Routed(NamedTuple):
    split: dict[str, Any]
    fit: dict[str, Any]
    score: dict[str, dict[str, Any]]  # by scorer


def is_routing_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def router(
    owner: Any, estimator: Any, cv: Any, card: Scorecard | None, fit_method: str = "fit"
) -> MetadataRouter:
    """The owner's `fit` splits, fits and scores, and its `score` scores."""
    result = MetadataRouter(owner=owner)
    result.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    if estimator is not None:
        fitting = MethodMapping().add(caller="fit", callee=fit_method)
        result.add(estimator=estimator, method_mapping=fitting)
    scoring = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    for name, scorer in card.scorers.items() if card else ():
        result.add(
            **{scorer_key(name): estimator if scorer is None else scorer}, method_mapping=scoring
        )
    return result


def scorer_key(name: str) -> str:
    return f"scorer {name}"


def route(
    owner: str,
    estimator: Any,
    cv: Any,
    card: Scorecard | None,
    groups: Any,
    params: dict[str, Any],
    fit_method: str,
) -> Routed:
    """Without metadata routing, `groups` goes to the splitter and all the rest to `fit`."""
    if not is_routing_on():
        return Routed({"groups": groups}, params, {})
    if groups is not None:
        raise ValueError("With metadata routing on, pass `groups` in `params`.")
    routed = process_routing(router(owner, estimator, cv, card, fit_method), "fit", **params)
    score = {
        name: dict(routed[scorer_key(name)]["score"]) for name in (card.scorers if card else ())
    }
    return Routed(dict(routed["splitter"]["split"]), dict(routed["estimator"][fit_method]), score)

"""Time every estimator and function on varied input: `python -m benchmarks.sweep [word ...]`.

Words choose the subjects or the inputs whose names hold them, as in `Forest pandas`. A model's cell
is a fit and a prediction, or a transform. All sides run in one process, with a pause for idle BLAS
threads to stop spinning.
"""

import argparse
import functools
import statistics
import sys
import time
import timeit
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import fastclf

from .inputs import INPUTS, MILLION, Input, data_for
from .subjects import FUNCTIONS, MODELS, in_sklearn, method_of, peer_of, title_of
from .tables import print_table, table_line

_SPIN_SECONDS = 0.12
_FUNCTION_INPUTS = "10,000 rows", "150 rows", "pandas", "CSR", "text labels"


class Cell(NamedTuple):
    subject: str
    kind: str
    ours: float
    theirs: float
    peer: float | None = None


def _applies(model: Any, most_rows: int, kind: Input) -> bool:
    is_about_classes = kind.use in ("text", "rare") or kind.n_classes > 3
    is_quadratic = "Polynomial" in repr(model) or "Quadratic" in repr(model)
    return not (
        (kind.n_rows == MILLION > most_rows)
        or (is_about_classes and not is_classifier(model))
        or (kind.container is sp.csr_array and not get_tags(model).input_tags.sparse)
        or (kind.use == "weights" and not has_fit_parameter(model, "sample_weight"))
        or (kind.use in ("search", "pipeline") and method_of(model) == "kneighbors")
        or (kind.use == "search" and not hasattr(model, "predict"))
        or (kind.n_columns > kind.n_rows and is_quadratic)
    )


def job_for(model: Any, X: Any, y: Any, use: str) -> Callable[[], Any]:
    name = method_of(model)
    if use == "one row":
        return functools.partial(getattr(clone(model).fit(X, y), name), X[:1])
    if use == "pipeline":
        model = make_pipeline(MaxAbsScaler(), model)
    elif use == "search":
        model = GridSearchCV(model, {}, cv=3)
    params = {"sample_weight": np.linspace(0.1, 2, len(y))} if use == "weights" else {}
    queries = X[: len(y) // 4]
    return lambda: getattr(model.fit(X, y, **params), name)(queries)


def _seconds(job: Callable[[], Any], must_warm: bool = False) -> float:
    if must_warm:
        time.sleep(_SPIN_SECONDS)
        job()
    first = timeit.timeit(job, number=1)
    repeats = min(int(0.1 / first), 30) + (first < 0.2)
    return min([first, *timeit.repeat(job, number=1, repeat=repeats)])


def _model_cell(model: Any, most_rows: int, name: str, has_peers: bool) -> Cell:
    kind, theirs = INPUTS[name], in_sklearn(model)
    X, y = data_for(model, kind, min(kind.n_rows, most_rows))
    if "Neighbors" in repr(model) or hasattr(model, "bootstrap"):
        theirs.set_params(n_jobs=-1 if len(y) > 150 and kind.use != "one row" else None)
    ours = _seconds(job_for(clone(model), X, y, kind.use), must_warm=True)
    cell = Cell(title_of(model), name, ours, _seconds(job_for(theirs, X, y, kind.use)))
    try:
        if has_peers and (peer := peer_of(theirs)) is not None:
            return cell._replace(peer=_seconds(job_for(peer, X, y, kind.use), must_warm=True))
    except (ValueError, TypeError, RuntimeError) as error:
        print(f"The peer refused {cell.subject}, {name}: {error!r}", file=sys.stderr)
    return cell


def _function_cell(title: str, name: str) -> Cell:
    kind = INPUTS[name]
    X, y = data_for(fastclf.linear_model.LogisticRegression(), kind, kind.n_rows)
    ours = _seconds(FUNCTIONS[title](fastclf, X, y), must_warm=True)
    return Cell(title, name, ours, _seconds(FUNCTIONS[title](sklearn, X, y)))


def cells(words: list[str], has_peers: bool) -> Iterator[Cell]:
    def chosen(names: list[str]) -> list[str]:
        return [name for name in names if any(word in name for word in words)] or names

    models = {title_of(model): (model, most_rows) for model, most_rows in MODELS}
    for title in chosen([*models, *FUNCTIONS]):
        for name in chosen([*INPUTS]):
            if title in models and _applies(*models[title], INPUTS[name]):
                yield _model_cell(*models[title], name, has_peers)
            elif title in FUNCTIONS and name in _FUNCTION_INPUTS:
                yield _function_cell(title, name)


def _mean_and_worst(ratios: dict[str, float]) -> tuple[str, str]:
    if not ratios:
        return "", ""
    worst = min(ratios, key=ratios.get)
    return f"{statistics.geometric_mean(ratios.values()):.1f}x", f"{ratios[worst]:.1f}x, {worst}"


def _report(found: list[Cell]) -> None:
    by_subject = defaultdict(list)
    for cell in found:
        by_subject[cell.subject].append(cell)
    rows = []
    for subject, own in by_subject.items():
        over_theirs = {cell.kind: cell.theirs / cell.ours for cell in own}
        over_peer = {cell.kind: cell.peer / cell.ours for cell in own if cell.peer}
        figures = *_mean_and_worst(over_theirs), *_mean_and_worst(over_peer)
        rows.append(table_line(f"`{subject}`", *figures))
    print_table(["Subject", "Over scikit-learn", "Worst", "Over the peer", "Worst"], rows)
    for side in "theirs", "peer":
        if ratios := [getattr(cell, side) / cell.ours for cell in found if getattr(cell, side)]:
            mean = statistics.geometric_mean(ratios)
            n_slower = sum(one < 1 for one in ratios)
            print(f"{side}: {len(ratios)} cells, geometric mean {mean:.1f}x, {n_slower} below 1x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--no-peers", action="store_true", help="skip sklearnex and LightGBM")
    arguments, found = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for cell in cells(arguments.words, not arguments.no_peers):
        found.append(cell)
        peer = f"; peer {cell.peer / cell.ours:.2f}x" if cell.peer else ""
        figures = f"{cell.theirs / cell.ours:7.2f}x {1000 * cell.ours:9.3f} ms"
        print(f"{figures}  {cell.subject}, {cell.kind}{peer}", file=sys.stderr, flush=True)
    _report(found)


if __name__ == "__main__":
    main()

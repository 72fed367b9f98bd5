"""The problems that classification and regression pose, each for a list of values of C."""

import itertools
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, map_items
from fastclf_kernels.runtime.threads import thread_count
from fastclf_kernels.svm.dual import Budget, Dual, Machine
from fastclf_kernels.svm.odds import calibrate
from fastclf_kernels.svm.points import GivenEntries, Points, Source, entries

_LARGEST_SHARED, _SHARED_NS = 2500, 2e7  # the rows and the cost of a matrix that all pairs share
_SHORTEST_PAIR_NS = 3000  # of its entries; with less, threads would only contend for Python
_SIGNS = np.array([1.0, -1.0])


class Support(NamedTuple):
    """What is left of one machine."""

    rows: Array
    coef: Array
    intercept: float
    n_steps: int
    is_converged: bool
    sigmoid: tuple[float, ...] = ()


class Assembly(NamedTuple):
    """All machines, in libsvm's layout. That of classes i < j favours i."""

    rows: Array  # by class
    counts: Array  # of each class
    coef: Array  # of a row against each other class, in their order
    intercepts: Array
    n_steps: Array
    is_converged: bool
    sigmoids: Array


def fit_regression(
    source: Source,
    targets: Array,
    weights: Array,
    settings: list[tuple[float, float]],
    budget: Budget,
) -> list[Assembly]:
    """Each setting is a C and an epsilon. It starts from the last."""
    rows = np.flatnonzero(weights)
    centre, results, machine = np.median(targets[rows]), [], None
    dual = Dual(source, rows, targets[rows] - centre, budget)
    for C, epsilon in settings:
        machine = dual.solve(-C * weights[rows], C * weights[rows], epsilon, machine)
        found = _support(rows, machine)._replace(intercept=machine.intercept + centre)
        results.append(
            _assembly([found], found.rows, np.array([len(found.rows)]), found.coef[None])
        )
    return results


def fit_classes(
    source: Source, labels: Array, weights: Array, Cs: list[float], budget: Budget, seed: int | None
) -> list[Assembly]:
    """A machine for each pair of classes, which are numbered from 0. A seed asks for calibration.

    A row of no weight may have any label.
    """
    present = np.flatnonzero(weights)
    members = [present[labels[present] == k] for k in range(labels[present].max() + 1)]
    pairs = list(itertools.combinations(range(len(members)), 2))
    n = len(labels)
    is_small = n <= _LARGEST_SHARED and 8 * n * n < budget.most_bytes
    if (
        len(pairs) > 1
        and isinstance(source, Points)
        and is_small
        and n * n * source.entry_ns < _SHARED_NS
    ):
        source = GivenEntries(entries(source, np.arange(n)))

    def fit_pair(i: int, j: int) -> list[Support]:
        rows = np.concatenate([members[i], members[j]])
        signs = _SIGNS.repeat((len(members[i]), len(members[j])))
        dual = Dual(source, rows, signs, budget)
        results = []
        machine = None
        for bounds in (C * weights[rows] * signs for C in Cs):
            machine = dual.solve(np.minimum(bounds, 0), np.maximum(bounds, 0), 0.0, machine)
            results.append(_support(rows, machine))
            if seed is not None:
                results[-1] = results[-1]._replace(
                    sigmoid=calibrate(dual, machine, weights[rows], seed)
                )
        return results

    # Unless there are enough pairs to keep every thread busy, each pair gets them all.
    pair_ns = min((n / len(members)) ** 2 * source.entry_ns, 1e7) * len(Cs)
    is_shared_out = len(pairs) >= 2 * thread_count() and pair_ns > _SHORTEST_PAIR_NS
    if is_shared_out:
        budget = budget._replace(most_bytes=budget.most_bytes / thread_count())
    by_pair = map_items(lambda pair: fit_pair(*pair), pairs, pair_ns * is_shared_out)
    by_setting = zip(*by_pair, strict=True)
    return [_interleaved(list(found), pairs, labels) for found in by_setting]


def _support(rows: Array, machine: Machine) -> Support:
    (used,) = machine.state.coef.nonzero()
    return Support(rows[used], machine.state.coef[used], *machine[1:])


def _interleaved(found: list[Support], pairs: list[tuple[int, int]], labels: Array) -> Assembly:
    used = np.concatenate([one.rows for one in found])
    values = np.concatenate([one.coef for one in found])
    rows, places = np.unique(used), np.empty(len(labels), np.intp)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    places[rows] = np.arange(len(rows))
    firsts, seconds = np.repeat(pairs, [len(one.rows) for one in found], axis=0).T
    coef = np.zeros((pairs[-1][1], len(rows)))
    coef[np.where(values > 0, seconds - 1, firsts), places[used]] = values
    return _assembly(found, rows, np.bincount(labels[rows], minlength=len(coef) + 1), coef)


def _assembly(found: list[Support], rows: Array, counts: Array, coef: Array) -> Assembly:
    _, _, intercepts, n_steps, are_converged, sigmoids = zip(*found, strict=True)
    return Assembly(
        rows,
        counts,
        coef,
        np.array(intercepts),
        np.array(n_steps),
        all(are_converged),
        np.array(sigmoids),
    )

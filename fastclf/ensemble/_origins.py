"""Where each of a forest's trees came from, in the plain types that a pickle may hold.

An origin is `(seed, parameters, sampling)`. The trees of one fit share the last two. A sampling is
the number of rows, the number of draws and the rows' weights; or None, for a tree fitted elsewhere.
"""

from typing import Any

import numpy as np

from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.forest import Sampler

type Sampling = tuple[int, int | None, Array | None, Array | None]
type Origin = tuple[Any, dict[str, Any], Sampling | None]


def sampling_of(n_rows: int, n_draws: int | None, weights: Array | None) -> Sampling:
    """Weights of a few levels, as those of classes are, take a byte a row."""
    if weights is None or n_draws is None:
        return n_rows, n_draws, None, None
    levels = np.unique(weights)
    if len(levels) > 256:
        return n_rows, n_draws, weights.copy(), None
    return n_rows, n_draws, levels, levels.searchsorted(weights).astype(np.uint8)


def sampler_of(sampling: Sampling | None) -> Sampler:
    if sampling is None:
        raise ValueError("estimators_ holds a tree that no forest grew, so its rows are unknown.")
    n_rows, n_draws, levels, places = sampling
    return Sampler(n_rows, n_draws, levels if places is None or levels is None else levels[places])


def draws_of(origins: list[Origin]) -> list[tuple[Sampler, int]]:
    samplings = {id(sampling): sampling for _, _, sampling in origins}
    samplers = {key: sampler_of(sampling) for key, sampling in samplings.items()}
    return [(samplers[id(sampling)], seed) for seed, _, sampling in origins]

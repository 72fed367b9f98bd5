"""True and predicted numbers, checked against each other."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf._boundary import refuse_non_finite, sample_weights
from fastclf._boundary.outcomes import real_values, require_same_length
from fastclf._boundary.parameters import Rule, one_of
from fastclf_kernels.layouts import by_row
from fastclf_kernels.runtime import Array

_MULTIOUTPUT = one_of("raw_values", "uniform_average")


class Numbers(NamedTuple):
    """Vectors, or matrices with a column for each output. They are not yet known to be finite."""

    true: Array
    predicted: Array
    weights: Array | None
    multioutput: str | Array

    def columns(self) -> list[tuple[Array, Array]]:
        if self.true.ndim == 1:
            return [(self.true, self.predicted)]
        return list(zip(by_row(self.true.T), by_row(self.predicted.T), strict=True))

    def check(self, results: Array, domain: str | None = None) -> None:
        """If a result is not finite, refuse the targets, unless it has merely overflowed."""
        if not all(map(math.isfinite, results.tolist())):
            refuse_non_finite(self.true, "y_true")
            refuse_non_finite(self.predicted, "y_pred")
            if domain:
                raise ValueError(domain)

    def combined(self, results: Array, shares: Array | None = None) -> Any:
        """Each output's result, or their mean."""
        if not isinstance(self.multioutput, str):
            shares = self.multioutput
        elif self.multioutput == "raw_values":
            return results.astype(np.result_type(self.true, self.predicted), copy=False)
        if len(results) == 1:
            return float(results[0])
        with np.errstate(invalid="ignore"):  # an infinite result with no weight
            return float(np.average(results, weights=shares))


def check_targets(
    name: str,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    multioutput: Any = None,
    modes: Rule = _MULTIOUTPUT,
    signed: bool = True,
) -> Numbers:
    true = real_values(y_true, "y_true", finite=False)
    predicted = real_values(y_pred, "y_pred", finite=False)
    if true.shape != predicted.shape:
        require_same_length(y_true=true, y_pred=predicted)
        raise ValueError(f"y_true has shape {true.shape}, but y_pred has {predicted.shape}.")
    weights = sample_weights(sample_weight, len(true), signed=signed)
    if multioutput is None:
        multioutput = "uniform_average"
    elif isinstance(multioutput, str):
        modes.check(name, "multioutput", multioutput)
    else:
        multioutput = real_values(multioutput, "multioutput")
        n_outputs = true[0].size
        if n_outputs == 1 or multioutput.shape != (n_outputs,):
            raise ValueError(
                f"multioutput has {multioutput.size} weights, for {n_outputs} output(s)."
            )
        if not multioutput.sum():
            raise ValueError("The weights in multioutput sum to zero.")
    return Numbers(true, predicted, weights, multioutput)


def check_vectors(name: str, y_true: Any, y_pred: Any, sample_weight: Any) -> Numbers:
    targets = check_targets(name, y_true, y_pred, sample_weight)
    if targets.true.ndim == 2:
        raise ValueError(f"{name} takes one output, but y_true has shape {targets.true.shape}.")
    return targets

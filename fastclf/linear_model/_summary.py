"""The table that `summary()` gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fastclf._boundary.parameters import number
from fastclf_kernels.runtime import Array


@dataclass(frozen=True, repr=False)
class Summary:
    """The estimates of an unpenalised model, and how uncertain they are.

    Arrays have a value for each of the `terms`. With several `outputs` they have a row for each. A
    term that is collinear with others has no estimate of its own, and its figures are NaN.

    Attributes
    ----------
    terms : list of str
        "intercept" if there is one, and then the features.
    outputs : list
        The columns of `y`, or the classes that are each set against the first.
    estimates, standard_errors, statistics, p_values, lower, upper : ndarray
        The statistic is t for least squares and z for logistic regression. Tests are two-sided.
    confidence : float
        That of the intervals from `lower` to `upper`.
    r2, adjusted_r2 : float or ndarray
        For logistic regression they are McFadden's. Without an intercept, the baseline is 0.
    n_rows, residual_df : float
        The number of observations, and that less the rank.
    """

    terms: list[str]
    outputs: list[Any]
    estimates: Array
    standard_errors: Array
    statistics: Array
    p_values: Array
    lower: Array
    upper: Array
    confidence: float
    r2: Any
    adjusted_r2: Any
    n_rows: float
    residual_df: float

    def __repr__(self) -> str:
        tail = (1 - self.confidence) / 2
        titles = "estimate", "std. error", "statistic", "p-value", f"{tail:.4g}", f"{1 - tail:.4g}"
        columns = (
            self.estimates,
            self.standard_errors,
            self.statistics,
            self.p_values,
            self.lower,
            self.upper,
        )
        width, lines = max(map(len, self.terms)), []
        for output, table in zip(self.outputs, np.dstack(columns), strict=True):
            lines += [f"For {output}:"] if len(self.outputs) > 1 else []
            lines.append(" " * width + "".join(f"{title:>12}" for title in titles))
            for term, row in zip(self.terms, table, strict=True):
                lines.append(f"{term:<{width}}" + "".join(f"{value:>12.4g}" for value in row))
        r2, adjusted = (
            ", ".join(f"{one:.4g}" for one in np.ravel(r)) for r in (self.r2, self.adjusted_r2)
        )
        return "\n".join([*lines, f"R² {r2}, adjusted {adjusted}, from {self.n_rows:,.0f} rows"])


@np.errstate(divide="ignore", invalid="ignore")
def summary_of(model: Any, estimates: Array, outputs: list[Any], confidence: float) -> Summary:
    """`estimates` is by output and term, with the intercept last, as are the stored errors."""
    number(0, 1, "()").check("summary", "confidence", confidence)
    facts = vars(model).get("_inference", "it was not fitted by this release's `fit`. Fit it again")
    if isinstance(facts, str):
        raise ValueError(f"This {type(model).__name__} has no summary, because {facts}.")
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(model.n_features_in_)])
    order = np.arange(-facts["has_intercept"], len(names))
    terms = [[*names, "intercept"][at] for at in order]
    which = 0 if len(outputs) == 1 else slice(None)
    estimates = estimates[:, order][which].astype(np.float64)
    errors = facts["errors"][:, order][which]
    df = facts["residual_df"] if facts["is_t"] else np.inf
    statistics = estimates / errors
    reach = errors * special.stdtrit(df, (1 + confidence) / 2)
    return Summary(
        terms,
        outputs,
        estimates,
        errors,
        statistics,
        2 * special.stdtr(df, -abs(statistics)),
        estimates - reach,
        estimates + reach,
        confidence,
        facts["r2"],
        facts["adjusted_r2"],
        facts["n_rows"],
        facts["residual_df"],
    )

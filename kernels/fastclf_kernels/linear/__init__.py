"""Linear models: minimise the mean loss of `X @ coef + intercept`, plus a penalty.

The parts are separate: how rows are stored (`rows`), the loss (`losses`), the penalty (`penalty`)
and the solver (`newton`, `descent`). One fused kernel (`passes`) joins the first two, and reads the
data once for the loss, its gradient and its curvature.

Parameters `theta` have one column per output and one row per feature; the intercept, if there is
one, is the last row.
"""

"""Kernel support vector machines.

Both kinds solve one dual: minimise `b @ K @ b / 2 - targets @ b + epsilon * |b|`, where the
coefficients `b` lie between bounds and sum to 0. Its `residuals` are `targets - K @ b`.

`functions` and `points` give rows of K, and `row_cache` keeps them. `dual` picks working sets, and
`steps` solves each. `machines` poses the problems, `odds` calibrates them, and `decisions`
predicts.
"""

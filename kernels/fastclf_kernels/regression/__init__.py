"""Least squares: plain, with an L2 penalty, and with an L1 penalty too.

`squares` holds one problem in whichever reduced forms its solvers ask for, so that fits with
different penalties share them. Each solver takes the quickest form whose conditioning allows it.
Weights sum to 1 throughout, and `coef` has a column for each output.
"""

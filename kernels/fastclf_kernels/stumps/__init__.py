"""The exact search for the best split of a set of rows.

`scan` sorts a feature's values and tries every threshold. On large data `screen` first rules out
most of them from histograms, so that little is left to sort. Both take any of the trees' criteria.
"""

"""Boosting: gradient-boosted histogram trees, and AdaBoost's stumps.

`bins` codes the rows once. In each round `losses` gives each row's gradient and curvature, and
`grower` grows a tree from them. That is a job for a crew of threads (`stages`), which share out
features to fill `histograms` and try `splits`, and shards of the rows to divide them.
Trees are stored and walked as those of forests are.

`samme` is AdaBoost's rule, and `ranked` its search for the best stump under changing weights.
"""

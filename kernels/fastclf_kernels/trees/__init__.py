"""Growing, storing and walking decision trees. One engine serves lone trees and forests.

The search is exact, and sorts nothing. `binning` gives each value a one-byte code, once. At a node,
one pass over the rows fills a histogram for each feature, and `ladder` tries the split after each
bin. A bin that holds several values may hide a better split. `zoom` bounds the gain of those, and
spreads the few bins that could win over finer ones, until none could.

`growth` is the loop over nodes. It is generic over the `features` (dense or sparse), the `targets`
(classes or numbers, with one of the `criteria`) and the splitter (`best`, `extra` or `medians`).
`grower` drives it. `layout` is the stored form, which `walk` predicts from and `table` spells out.
"""

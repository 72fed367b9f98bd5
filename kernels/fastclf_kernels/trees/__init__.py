"""Growing, storing and walking decision trees. One engine serves lone trees and forests.

The search is exact. `binning` gives each value a one-byte code, once. At a node, one pass over the
rows fills `histograms` of a few features, and `ladder` tries the split after each bin. A bin that
holds several values may hide a better split: `zoom` bounds the gain of those, and spreads the few
bins that could win over finer ones, until none could. Small nodes are sorted instead, by `sweeps`.

`growth` is the loop over nodes. It is generic over the features (`dense` or `sparse`), the
`targets` with one of the `criteria`, and the method (those two, or `extra` for random thresholds).
`workshop` chooses among them, and `sapling` and `forest` drive the threads. `layout` is the stored
form, which rows `walk` down for a `prediction`, and which `table` spells out.
"""

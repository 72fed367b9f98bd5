"""The algorithms behind fastclf: arrays in, arrays out.

Nothing here validates its input, and compiled code checks no bounds. Callers pass aligned,
C-contiguous arrays in native byte order, with every index already checked.
"""

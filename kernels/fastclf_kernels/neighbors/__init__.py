"""Exact nearest-neighbour search.

Every route has the same three stages. A *screen* bounds many distances from below, cheaply and
usually in float32. The few pairs that it cannot rule out are *measured* in float64, always by the
same function. A *collector* keeps the k nearest, or all within a radius. So a route decides how
soon the answer comes, and never what it is.
"""

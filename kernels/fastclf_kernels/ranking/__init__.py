"""Threshold curves and their areas.

The scores of each class are sorted apart (`rank`), which needs no argsort. One merge of the two
(`sweep`) then passes every distinct threshold, and every curve and area comes from that.
"""

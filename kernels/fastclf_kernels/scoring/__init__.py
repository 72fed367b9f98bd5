"""Passes that compare predictions with the truth."""

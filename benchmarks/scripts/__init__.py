"""Programs written for scikit-learn, which `python -m fastclf` runs unchanged."""

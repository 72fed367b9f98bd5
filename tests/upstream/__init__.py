"""scikit-learn's own tests, which ship in its wheel, run on fastclf: `python -m tests.upstream`."""

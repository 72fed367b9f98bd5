"""Draw the README's chart from the tables in docs/benchmarks.md: `python -m benchmarks.chart`."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
SHOWN = [
    *("KNN, Fashion", "KNN, flights", "Stump", "Logistic, flights", "Logistic, IMDb"),
    *("Tree, flights", "Forest, flights", "Boosting, flights", "Least squares", "Lasso,"),
    *("SVC, Adult", "MLP", "Grid search, logistic", "`roc_auc_score`"),
]

if __name__ == "__main__":
    lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    rows = [next(line for line in lines if line.startswith(f"| {start}")) for start in SHOWN]
    titles = [row.split("|")[1].strip().replace("`", "") for row in rows]
    ratios = np.array([re.findall(r"\*\*([\d.]+)x", row) for row in rows], float)
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    for side, label in enumerate(["over scikit-learn", "over the fastest peer"]):
        places = np.arange(len(rows)) + 0.4 * side - 0.2
        values = ratios[:, side]
        bars = axes.barh(places, values - 1, 0.4, left=1, label=label)
        axes.bar_label(bars, [f"{value:.3g}x" for value in values], padding=2, fontsize=8)
    axes.set(xscale="log", xlim=(1, 2 * ratios.max()), xlabel="Times as fast, on two cores")
    axes.set_yticks(range(len(rows)), titles, fontsize=9)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)

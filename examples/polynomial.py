"""Choosing a polynomial's degree, or its penalty: `python examples/polynomial.py [figure.png]`.

A low degree cannot follow the curve, and a high one follows the noise. A penalty tames the high
one.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import Pipeline

from fastclf import plot
from fastclf.linear_model import Ridge
from fastclf.model_selection import GridSearchCV
from fastclf.preprocessing import PolynomialFeatures, StandardScaler

rng = np.random.default_rng(0)
X = rng.uniform(0, 6, (40, 1))
y = np.sin(X[:, 0]) + rng.normal(0, 0.25, 40)
model = Pipeline(
    [("expand", PolynomialFeatures(14)), ("scale", StandardScaler()), ("fit", Ridge(alpha=0))]
)
choices = {"expand__degree": range(1, 15), "fit__alpha": np.logspace(-12, 3, 16)}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, (name, values) in zip(axes, choices.items(), strict=True):
    plot.validation_curve(model, X, y, param_name=name, param_range=values, ax=ax)
    ax.set_ylim(0, 1)
    search = GridSearchCV(model, {name: values}).fit(X, y)
    print(f"Best {name}: {search.best_params_[name]:g}, with R² {search.best_score_:.2f}")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()

"""Underfitting, overfitting, and their cures: `python examples/bias_and_variance.py [figure.png]`.

Two interleaved crescents need a curved boundary. A line is too stiff for them, and a high-degree
polynomial with hardly any penalty follows the noise. Each diagnosis says what to try next.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.pipeline import Pipeline

from fastclf import plot
from fastclf.linear_model import LogisticRegression
from fastclf.model_selection import GridSearchCV, diagnose
from fastclf.preprocessing import PolynomialFeatures, StandardScaler


def polynomial(degree: int, C: float) -> Pipeline:
    model = LogisticRegression(C=C, max_iter=1000)
    return Pipeline(
        [("expand", PolynomialFeatures(degree)), ("scale", StandardScaler()), ("fit", model)]
    )


X, y = make_moons(160, noise=0.25, random_state=3)
stiff, wild = polynomial(1, C=1), polynomial(12, C=1e8)
Cs = np.logspace(-3, 8, 12)
cured = GridSearchCV(wild, {"fit__C": Cs}, scoring="neg_log_loss").fit(X, y).best_estimator_

figure, axes = plt.subplots(2, 4, figsize=(16, 7.5), layout="constrained")
for model, (top, bottom) in zip((stiff, wild, cured), axes.T, strict=False):
    title = f"Degree {model['expand'].degree}, C = {model['fit'].C:g}"
    diagnosis = diagnose(model, X, y)
    print(title, diagnosis, sep="\n", end="\n\n")
    plot.decision_boundary(model.fit(X, y), X, y, ax=top).set_title(f"{title}: {diagnosis.verdict}")
    plot.learning_curve(model, X, y, train_sizes=np.linspace(0.2, 1, 5), ax=bottom)

plot.validation_curve(
    wild, X, y, param_name="expand__degree", param_range=range(1, 13), ax=axes[0, 3]
)
plot.validation_curve(wild, X, y, param_name="fit__C", param_range=Cs, ax=axes[1, 3])
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()

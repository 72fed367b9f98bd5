"""Finding rare fraud among card payments: `python examples/fraud.py [figure.png]`.

The payments are simulated. One in 200 is fraud, so a model that never raises an alarm is 99.5%
accurate, and accuracy is no guide. Models are chosen on the training rows, the cut-off on the
validation rows, and the test rows are used once, at the end.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline

from fastclf import metrics, plot
from fastclf.linear_model import LogisticRegression
from fastclf.model_selection import GridSearchCV, compare_models, train_validation_test_split
from fastclf.preprocessing import PolynomialFeatures, StandardScaler
from fastclf.tree import DecisionStumpClassifier

COST_OF_A_MISS, COST_OF_A_FALSE_ALARM = 100, 2

X, y = make_classification(60_000, 8, n_informative=5, weights=[0.995], flip_y=0, random_state=1)
X_train, X_validation, X_test, y_train, y_validation, y_test = train_validation_test_split(
    X, y, random_state=0
)

linear = make_pipeline(StandardScaler(), LogisticRegression())
quadratic = make_pipeline(StandardScaler(), PolynomialFeatures(), LogisticRegression())
models = {"stump": DecisionStumpClassifier(), "linear": linear, "quadratic": quadratic}
for scoring in "accuracy", "average_precision":
    print(compare_models(models, X_train, y_train, scoring=scoring), end="\n\n")

grid = {
    "logisticregression__C": [0.01, 0.1, 1, 10],
    "logisticregression__class_weight": [None, "balanced"],
}
search = GridSearchCV(quadratic, grid, scoring="average_precision").fit(X_train, y_train)
print("Best:", search.best_params_)

threshold = metrics.optimal_threshold(
    y_validation,
    search.predict_proba(X_validation)[:, 1],
    criterion="cost",
    fn_cost=COST_OF_A_MISS,
    fp_cost=COST_OF_A_FALSE_ALARM,
)
chances = search.predict_proba(X_test)[:, 1]
for name, cut in ("usual", 0.5), ("chosen", threshold):
    (_, false_alarms), (misses, _) = metrics.confusion_matrix(y_test, chances >= cut)
    cost = misses * COST_OF_A_MISS + false_alarms * COST_OF_A_FALSE_ALARM
    print(f"At the {name} cut-off, {cut:.3f}: {misses} missed, {false_alarms} false, cost {cost}")
print(metrics.classification_report(y_test, chances >= threshold, target_names=["fair", "fraud"]))

# With 60 frauds to test on, any score is uncertain.
precision = metrics.bootstrap_interval(
    metrics.average_precision_score, y_test, chances, random_state=0
)
print("Average precision {:.2f}, between {:.2f} and {:.2f}".format(*precision))
simpler = linear.fit(X_train, y_train).predict_proba(X_test)[:, 1]
test = metrics.roc_auc_test(y_test, chances, simpler)
print(f"ROC AUC {test.auc_a:.3f}, against {test.auc_b:.3f} if linear (p = {test.pvalue:.1g})")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
plot.roc_curve(y_test, chances, threshold=threshold, ax=left)
plot.precision_recall_curve(y_test, chances, name="quadratic", ax=middle)
plot.precision_recall_curve(y_test, simpler, name="linear", ax=middle)
plot.confusion_matrix(y_test, chances >= threshold, display_labels=["fair", "fraud"], ax=right)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1])
else:
    plt.show()

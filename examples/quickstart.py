"""Find the classic rule for irises, then race scikit-learn on real and on large data."""

from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.model_selection import LeaveOneOut, cross_val_score

from fastclf.benchmark import compare
from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier
from fastclf.tree import DecisionStumpClassifier

print("The first run compiles each kernel as it is needed. Later runs load them from a cache.")

print("\n== One rule for irises ==")
iris = load_iris()
species = iris.target_names[iris.target]
stump = DecisionStumpClassifier().fit(iris.data, species == "setosa")
print("Is it setosa? ", stump.rule(iris.feature_names))

X, y = iris.data[species != "setosa"], species[species != "setosa"]
stump.fit(X, y)
print("If not, which?", stump.rule(iris.feature_names))
print(f"Accuracy on the 100 training rows: {stump.score(X, y):.2f}")
stump.fit(X[1::2], y[1::2])
print(f"Trained on every other row: {stump.score(X[1::2], y[1::2]):.2f} on those rows,", end=" ")
print(f"{stump.score(X[::2], y[::2]):.2f} on the rest")
print(f"Leave-one-out: {cross_val_score(stump, X, y, cv=LeaveOneOut()).mean():.2f}")

models = [KNeighborsClassifier(), DecisionStumpClassifier(criterion="gini"), LogisticRegression()]
data_sets = {
    "1,797 handwritten digits": load_digits(return_X_y=True),
    "200,000 generated rows": make_classification(200_000, 20, n_informative=8, random_state=0),
}
for title, (X, y) in data_sets.items():
    print(f"\n== {title} ==")
    for model in models:
        print(compare(model, X, y, test_size=min(len(y) // 4, 10_000)), end="\n\n", flush=True)

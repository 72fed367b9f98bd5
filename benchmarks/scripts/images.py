"""Compare four models of pictures of clothes."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.datasets import fashion_mnist

X, y = fashion_mnist()
X_train, X_test, y_train, y_test = train_test_split(X[:12_000], y[:12_000], random_state=0)
for model in (
    KNeighborsClassifier(n_jobs=-1),
    LogisticRegression(max_iter=1000),
    RandomForestClassifier(n_jobs=-1, random_state=0),
    SVC(),
):
    print(f"{accuracy_score(y_test, model.fit(X_train, y_train).predict(X_test)):.3f}", end=" ")

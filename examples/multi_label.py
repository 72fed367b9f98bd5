"""Several labels for each row: `pip install river && python examples/multi_label.py`.

Each of 2,417 yeast genes has some of 14 functions (Elisseeff and Weston, 2002; the data comes with
the `river` package). A model for each label ignores that functions go together. A chain passes each
label on to the next, and so gets whole rows right more often.
"""

import pandas as pd
from river.datasets import Yeast

from fastclf.linear_model import LogisticRegression
from fastclf.metrics import accuracy_score, f1_score, hamming_loss
from fastclf.model_selection import train_test_split
from fastclf.multioutput import ClassifierChain, MultiOutputClassifier
from fastclf.neighbors import KNeighborsClassifier

table = pd.read_csv(Yeast().path)
X_train, X_test, Y_train, Y_test = train_test_split(
    table.filter(like="Att"), table.filter(like="Class"), random_state=0
)
models = {
    "a model for each label": MultiOutputClassifier(LogisticRegression()),
    "a chain": ClassifierChain(LogisticRegression()),
    "10 neighbours": KNeighborsClassifier(10),
}
for name, model in models.items():
    predicted = model.fit(X_train, Y_train).predict(X_test)
    print(
        f"{name:>22}: rows right {accuracy_score(Y_test, predicted):.3f}, "
        f"labels wrong {hamming_loss(Y_test, predicted):.3f}, "
        f"micro F1 {f1_score(Y_test, predicted, average='micro'):.3f}"
    )

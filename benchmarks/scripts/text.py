"""Search for the best model of film reviews."""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline

from benchmarks.datasets import imdb_texts

texts, y = imdb_texts()
grid = [
    {"model": [LogisticRegression(max_iter=1000)], "model__alpha": [10, 1, 0.1, 0.01]},
    {"model": [MultinomialNB()], "model__alpha": [0.1, 1]},
]
steps = Pipeline([("words", TfidfVectorizer(min_df=2)), ("model", LogisticRegression())])
print(f"{GridSearchCV(steps, grid).fit(texts[:8000], y[:8000]).best_score_:.3f}")

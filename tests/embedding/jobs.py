"""Work for other processes to import. It is large enough to use the thread pool."""

import functools
import os
import signal
import threading
import warnings

import numpy as np
from sklearn.base import clone

from fastclf import ensemble, linear_model, neighbors, neural_network, svm
from fastclf_kernels.runtime import thread_limit
from tests.catalogue import MODELS, answer, counted_rows, name_of

_NAMES = """KNeighborsClassifier DecisionStumpClassifier DecisionTreeClassifier
    RandomForestClassifier AdaBoostClassifier HistGradientBoostingClassifier LogisticRegression
    Ridge Lasso SGDClassifier GaussianNB MultinomialNB LinearDiscriminantAnalysis SVC LinearSVC
    MLPClassifier StandardScaler"""
FAMILIES = [model for model in MODELS if name_of(model) in _NAMES.split()]
DELAY = 1.0  # seconds, before Ctrl-C


def run(at):
    X, y = counted_rows(2000 if name_of(FAMILIES[at]) == "SVC" else 15_000, 12)
    warnings.simplefilter("ignore")
    return answer(clone(FAMILIES[at]).fit(X, y), X[:2000])


def serial(at):
    with thread_limit(1):
        return run(at)


def threads_started(at):
    run(at)
    return sum(thread.name == "fastclf-worker" for thread in threading.enumerate())


def long_jobs():
    """Each would run for many minutes."""
    rng, many = np.random.default_rng(0), 10**6
    X, y = rng.normal(size=(200_000, 20)), rng.integers(2, size=200_000)
    models = [
        ensemble.RandomForestClassifier(10_000),
        ensemble.AdaBoostClassifier(n_estimators=many),
        ensemble.HistGradientBoostingClassifier(max_iter=many, early_stopping=False),
        linear_model.LogisticRegression(solver="gd", learning_rate=1e-9, tol=0, max_iter=many),
        linear_model.SGDClassifier(tol=None, max_iter=many),
        neural_network.MLPClassifier(max_iter=many, n_iter_no_change=many),
        svm.SVC(C=1000),
    ]
    jobs = {name_of(model): functools.partial(model.fit, X, y) for model in models}
    return jobs | {"kneighbors": neighbors.NearestNeighbors(p=0.5).fit(X).kneighbors}


def interrupted(job):
    """Whether Ctrl-C ends the job. The time that this takes is a benchmark."""
    threading.Timer(DELAY, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        job()
    except KeyboardInterrupt:
        return True
    return False

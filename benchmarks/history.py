"""The asv suite, which tracks fastclf alone over the git history."""

from typing import ClassVar

from .startup import startup_seconds
from .workloads import WORKLOADS

_STARTED = {
    "knn": ("fastclf.neighbors", "KNeighborsClassifier"),
    "stump": ("fastclf.tree", "DecisionStumpClassifier"),
    "tree": ("fastclf.tree", "DecisionTreeClassifier"),
    "forest": ("fastclf.ensemble", "RandomForestClassifier"),
    "boosting": ("fastclf.ensemble", "HistGradientBoostingClassifier"),
    "adaboost": ("fastclf.ensemble", "AdaBoostClassifier"),
    "logistic": ("fastclf.linear_model", "LogisticRegression"),
    "least_squares": ("fastclf.linear_model", "LinearRegression"),
    "lasso": ("fastclf.linear_model", "Lasso"),
    "sgd": ("fastclf.linear_model", "SGDClassifier"),
    "gaussian_nb": ("fastclf.naive_bayes", "GaussianNB"),
    "lda": ("fastclf.discriminant_analysis", "LinearDiscriminantAnalysis"),
    "svc": ("fastclf.svm", "SVC"),
    "linear_svc": ("fastclf.svm", "LinearSVC"),
    "mlp": ("fastclf.neural_network", "MLPClassifier"),
}


class Workloads:
    params: ClassVar = list(WORKLOADS)
    param_names: ClassVar = ["workload"]
    timeout = 300
    repeat = 5
    rounds = 1

    def setup_cache(self) -> None:
        """Fill the compile and data caches, so that neither counts towards peak memory."""
        for workload in WORKLOADS.values():
            try:
                workload.fastclf(workload.load())()
            except FileNotFoundError, ImportError:
                continue

    setup_cache.timeout = 900  # type: ignore[attr-defined]

    def setup(self, name: str) -> None:
        try:
            self.job = WORKLOADS[name].fastclf(WORKLOADS[name].load())
        except (FileNotFoundError, ImportError) as error:  # no data, or a commit without the model
            raise NotImplementedError(error) from error  # asv's way to skip
        self.job()

    def time_run(self, name: str) -> None:
        self.job()

    def peakmem_run(self, name: str) -> None:
        self.job()


class Startup:
    params: ClassVar = list(_STARTED)
    param_names: ClassVar = ["model"]
    unit = "seconds"
    timeout = 300

    def track_cold_compile(self, name: str) -> float:
        return min(startup_seconds(*_STARTED[name], is_warm=False) for _ in range(3))

    def track_warm_start(self, name: str) -> float:
        return startup_seconds(*_STARTED[name], is_warm=True)

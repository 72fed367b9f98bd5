import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
import sklearn.model_selection as plain
from joblib.parallel import ThreadingBackend
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fastclf import metrics
from fastclf import model_selection as ours
from fastclf.ensemble import HistGradientBoostingClassifier
from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier
from fastclf.preprocessing import StandardScaler
from tests.samples import blobs

X, y = blobs(90, gap=0.7)
NAMES, GROUPS, WEIGHTS = np.array(["ash", "elm", "oak"])[y], np.arange(90) // 10, np.arange(90) % 4


def both(name, *arguments, **options):
    return (getattr(module, name)(*arguments, **options) for module in (ours, plain))


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        GaussianNB(),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        ours.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=2),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_cross_validation_equals_scikit_learns(model, form):
    scoring = {"hits": "accuracy", "loss": "neg_log_loss", "own": lambda m, X, y: m.score(X, y)}
    found, expected = both(
        "cross_validate", model, form(X), pd.Series(NAMES), scoring=scoring, return_train_score=True
    )
    assert list(found) == list(expected)
    for key in list(found)[2:]:
        assert_allclose(found[key], expected[key])
    assert_array_equal(*both("cross_val_predict", model, form(X), NAMES))


@pytest.mark.parametrize(
    "cv",
    [
        ours.GroupKFold(3),
        ours.LeaveOneGroupOut(),
        [(GROUPS < 5, GROUPS >= 5), ([0, 1, 2, 3, 4], [-1, -2, -3])],
    ],
)
def test_groups_masks_and_fit_parameters(cv):
    options = {"cv": cv, "groups": GROUPS, "params": {"sample_weight": list(WEIGHTS + 1)}}
    assert_allclose(*both("cross_val_score", Ridge(), sp.coo_array(X), y, **options))


def test_a_model_needs_no_target():
    assert_allclose(*both("cross_val_score", KMeans(2, random_state=0), X))


def test_integers_in_an_object_array_are_stratified():
    order = np.argsort(y)
    expected = ours.cross_val_score(LogisticRegression(), X[order], y[order])
    assert_array_equal(
        ours.cross_val_score(LogisticRegression(), X[order], y[order].astype(object)), expected
    )


def test_the_fitted_models_and_folds_come_back():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    frame = pd.DataFrame(X, columns=list("abcd"))
    result = ours.cross_validate(pipeline, frame, y, return_estimator=True, return_indices=True)
    folds = zip(result["estimator"], result["indices"]["test"], result["test_score"], strict=True)
    for model, test, score in folds:
        assert model.score(frame.iloc[test], y[test]) == score
        assert model.feature_names_in_.tolist() == list("abcd")
    assert not hasattr(pipeline[0], "mean_")


def test_metadata_goes_where_it_is_requested():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = make_pipeline(scaler, LogisticRegression().set_fit_request(sample_weight="w"))
        scorer = metrics.get_scorer("f1_macro").set_score_request(sample_weight=True)
        params = {"w": WEIGHTS, "sample_weight": GROUPS + 1, "groups": GROUPS}
        options = {"cv": ours.GroupKFold(3), "scoring": scorer, "params": params}
        assert_allclose(*both("cross_val_score", model, X, y, **options))
        params = {"sample_weight": WEIGHTS}
        assert_allclose(*both("cross_val_score", LogisticRegression(), X, y, params=params))
        with (
            sklearn.config_context(enable_metadata_auto_requests=False),
            pytest.raises(ValueError, match="not explicitly set"),
        ):
            ours.cross_val_score(LogisticRegression(), X, y, params=params)


def test_probabilities_stay_with_their_classes_when_a_fold_lacks_one():
    order = np.argsort(y)
    model = LogisticRegression(class_weight={"ash": 2, "elm": 1, "oak": 1})
    with pytest.warns(RuntimeWarning, match="only 2 of the 3 classes"):
        found = ours.cross_val_predict(
            model, X[order], NAMES[order], cv=ours.KFold(3), method="predict_proba"
        )
    assert not found[np.arange(90), y[order]].any()
    assert_allclose(found.sum(axis=1), 1)


def test_each_output_has_its_own_probabilities():
    targets = np.column_stack([y, y == 1])
    found, expected = both(
        "cross_val_predict", KNeighborsClassifier(), X, targets, method="predict_proba"
    )
    for output in 0, 1:
        assert_allclose(found[output], expected[output], strict=True)


@pytest.mark.parametrize(
    "options", [{}, {"shuffle": True, "random_state": 3, "train_sizes": [40, 9]}]
)
@pytest.mark.parametrize("is_incremental", [False, True])
def test_learning_curves_equal_scikit_learns(options, is_incremental):
    options = {
        **options,
        "exploit_incremental_learning": is_incremental,
        "params": {"sample_weight": WEIGHTS + 1},
    }
    found, expected = both("learning_curve", SGDClassifier(random_state=0), X, y, **options)
    for ours_, theirs in zip(found, expected, strict=True):
        assert_allclose(ours_, theirs, strict=True)


def test_a_validation_curve_equals_scikit_learns():
    options = {"param_name": "n_neighbors", "param_range": [9, 1, 4], "scoring": "f1_macro"}
    assert_allclose(*both("validation_curve", KNeighborsClassifier(), X, y, **options))


class CountingBackend(ThreadingBackend):
    n_tasks = 0

    def submit(self, task, callback=None):
        self.n_tasks += 1
        return super().submit(task, callback)


@pytest.mark.parametrize("model", [KNeighborsClassifier(), GaussianNB()])
def test_an_active_back_end_is_used(model):
    expected, backend = ours.cross_val_score(model, X, y), CountingBackend(nesting_level=0)
    with joblib.parallel_config(backend, n_jobs=2):
        assert_array_equal(ours.cross_val_score(model, X, y), expected)
    assert backend.n_tasks == 5


def test_worker_processes_give_the_serial_results(run_python):
    code = """
        import os, joblib
        from sklearn.datasets import load_iris
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline
        from fastclf.linear_model import LogisticRegression
        from fastclf.model_selection import GridSearchCV

        def search(**options):
            pipeline = make_pipeline(PCA(2), LogisticRegression())
            scoring = {"loss": "neg_log_loss", "process": lambda *_: os.getpid()}
            grid = {"logisticregression__C": [0.1, 1, 9]}
            model = GridSearchCV(pipeline, grid, scoring=scoring, refit="loss", **options)
            results = model.fit(*load_iris(return_X_y=True)).cv_results_
            return list(results["mean_test_loss"]), results["split0_test_process"][0]

        serial, parallel = search(), search(n_jobs=2, verbose=1)
        print(serial[0] == parallel[0], serial[1] == os.getpid(), parallel[1] == os.getpid())
    """
    assert run_python(code) == "True True False"


def test_verbose_shows_a_bar(capsys):
    ours.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, verbose=1).fit(X, y)
    assert "10/10" in capsys.readouterr().err


def test_failures_are_scored_warned_of_or_raised():
    splits = [(np.flatnonzero(y == 0), [0, 1]), (np.arange(60), np.arange(60, 90))]
    with pytest.warns(FitFailedWarning, match="(?s)1 of 2 fits failed.*at least 2 classes"):
        assert ours.cross_val_score(LogisticRegression(), X, y, cv=splits, error_score=-7)[0] == -7
    with pytest.raises(ValueError, match=r"^LogisticRegression needs"):
        ours.cross_val_score(LogisticRegression(), X, y, cv=splits, error_score="raise")
    with pytest.raises(ValueError, match=r"(?s)All the 5 fits failed.*'C' parameter"):
        ours.cross_val_score(LogisticRegression(C=-1), X, y)
    with pytest.warns(UserWarning, match="(?s)Scoring failed.*multiclass"):
        result = ours.cross_validate(LogisticRegression(), X, y, scoring=["f1", "accuracy"])
    assert np.isnan(result["test_f1"]).all()
    assert np.isfinite(result["test_accuracy"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": [([0, 1, 2], [90])]}, "there are 90"),
        ({"cv": [([0.5], [1])]}, "row numbers"),
        ({"cv": iter([])}, "no splits"),
        ({"scoring": metrics.f1_score}, "make_scorer"),
        ({"scoring": ["f1", "f1"]}, "distinct names"),
        ({"scoring": lambda *_: "good"}, "must return a number"),
        ({"groups": [1, 2]}, "inconsistent"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ours.cross_validate(LogisticRegression(), X, y, **options)


def test_predictions_need_each_row_tested_once():
    with pytest.raises(ValueError, match="exactly once"):
        ours.cross_val_predict(LogisticRegression(), X, y, cv=ours.ShuffleSplit())


def test_three_parts_share_out_every_row_and_class(rng):
    labels = rng.permutation(np.repeat(["a", "b", "c"], [900, 90, 10]))
    frame = pd.DataFrame({"row": range(1000)})
    *parts, a, b, c = ours.train_validation_test_split(
        frame, labels, validation_size=0.1, test_size=300, random_state=0
    )
    assert sorted(pd.concat(parts).row) == list(range(1000))
    for part, part_labels, tenths in zip(parts, (a, b, c), (6, 1, 3), strict=True):
        assert_array_equal(labels[part.row], part_labels)
        assert_allclose(
            np.unique(part_labels, return_counts=True)[1], np.multiply([90, 9, 1], tenths), atol=1
        )


def test_three_parts_of_any_target():
    for target in X[:, 0], np.arange(90), np.eye(3)[y], sp.csr_array(np.eye(3)[y]):
        parts = ours.train_validation_test_split(X, target, random_state=0)
        assert [part.shape[0] for part in parts] == [54, 18, 18] * 2
        assert_array_equal(parts[0], ours.train_validation_test_split(X, target, random_state=0)[0])
    with pytest.raises(ValueError, match="leave none"):
        ours.train_validation_test_split(X, y, validation_size=0.5, test_size=0.5)


def test_validation_rows_pass_through_the_pipeline_as_in_scikit_learn():
    model = make_pipeline(StandardScaler(), HistGradientBoostingClassifier(max_iter=3))
    name, far = model.steps[-1][0], 100 + 9 * X
    params = {f"{name}__X_val": far[:40], f"{name}__y_val": y[:40]}
    results = both("cross_validate", model, far, y, params=params, return_estimator=True)
    assert_allclose(*(result["estimator"][0][-1].validation_score_ for result in results))

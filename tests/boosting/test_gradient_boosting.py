import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_gamma_deviance

from fastclf import ensemble
from fastclf.ensemble import HistGradientBoostingClassifier as Classifier
from fastclf.ensemble import HistGradientBoostingRegressor as Regressor
from fastclf_kernels.boosting import bundles, grower

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 5))
X[:, 3], X[:, 4] = RNG.integers(3, size=1200), RNG.integers(12, size=1200)
SIGNAL = X[:, 0] * X[:, 1] + np.sin(X[:, 4]) + X[:, 2] + RNG.normal(size=1200) / 2
CLASSES, POSITIVE = np.digitize(SIGNAL, [-1, 0.5]), np.exp(SIGNAL / 3)
# No quantile of 1,081 values falls exactly between two, where scikit-learn's rounding would decide.
HOLED = np.where(RNG.random(X.shape).argsort(axis=0) < 119, np.nan, X)


def both(kind, **params):
    params = {"max_iter": 8, "max_leaf_nodes": 9, "random_state": 0, **params}
    return [
        getattr(module, f"HistGradientBoosting{kind}")(**params)
        for module in (ensemble, sklearn.ensemble)
    ]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"loss": "poisson"},
        {"loss": "gamma"},
        {"l2_regularization": 30, "max_bins": 16},
        {"max_leaf_nodes": None, "max_depth": 4, "min_samples_leaf": 40},
        {"categorical_features": [4]},
        {"interaction_cst": "pairwise"},
        {"interaction_cst": "no_interactions"},
        {"interaction_cst": [{0, 1}, (1, 4)]},
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [X, HOLED], ids=["whole", "holed"])
def test_regression_grows_scikit_learns_trees(params, rows):
    ours, theirs = (model.fit(rows, POSITIVE) for model in both("Regressor", **params))
    assert_allclose(list(ours.staged_predict(rows)), list(theirs.staged_predict(rows)), rtol=1e-5)


@pytest.mark.parametrize("y", [CLASSES == 1, np.array(list("abc"))[CLASSES]], ids=["two", "three"])
def test_classification_grows_scikit_learns_trees(y, rng):
    weights = 1 + rng.random(len(y))
    ours, theirs = (model.fit(X, y, weights) for model in both("Classifier", max_leaf_nodes=4))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(list(ours.staged_decision_function(X))[-1], ours.decision_function(X))


@pytest.mark.parametrize(
    "params", [{}, {"scoring": "r2"}, {"scoring": None, "validation_fraction": None}], ids=str
)
def test_early_stopping_ends_where_scikit_learns_does(params):
    params = {"early_stopping": True, "n_iter_no_change": 2, "tol": 0.02, "max_iter": 60, **params}
    ours, theirs = (model.fit(X, SIGNAL) for model in both("Regressor", **params))
    assert ours.n_iter_ == theirs.n_iter_ < 60
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-6)
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-6)


def test_a_scorer_sees_the_callers_rows_and_labels():
    frame, names = (
        pd.DataFrame({"x": X[:, 2], "word": np.array(list("uvw"))[X[:, 3].astype(int)]}),
        np.array(list("abc"))[CLASSES],
    )

    def scorer(model, rows, y):
        assert set(rows.word) == set("uvw")
        return -log_loss(y, model.predict_proba(rows.copy()))

    by_scorer, by_loss = (
        Classifier(max_iter=4, scoring=scoring).fit(
            frame[:900], names[:900], X_val=frame[900:], y_val=names[900:]
        )
        for scoring in (scorer, "loss")
    )
    assert len(by_loss.validation_score_) == 5
    assert_allclose(by_scorer.validation_score_, by_loss.validation_score_)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.8])
def test_a_quantile_has_its_share_of_rows_below(quantile):
    model = Regressor("quantile", quantile=quantile).fit(X, SIGNAL)
    assert np.mean(model.predict(X) > SIGNAL) == pytest.approx(quantile, abs=0.03)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_monotonic_constraints_hold(loss):
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = Regressor(loss, monotonic_cst={"a": 1, "c": 1, "e": -1}, max_iter=30).fit(
        frame, POSITIVE
    )
    for name, direction in model.monotonic_cst.items():
        curves = np.array(
            [model.predict(frame[:100].assign(**{name: x})) for x in np.linspace(-3, 12, 40)]
        )
        assert (direction * np.diff(curves, axis=0) >= 0).all()
    assert model.score(frame, POSITIVE) > 0.3


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_whole_weights_equal_repeats(loss, rng):
    weights, model = (
        rng.integers(3, size=len(X)),
        Regressor(loss, max_iter=3, max_leaf_nodes=3, min_samples_leaf=1, max_bins=20),
    )
    expected = model.fit(X.repeat(weights, 0), POSITIVE.repeat(weights)).predict(X)
    assert_allclose(model.fit(X, POSITIVE, weights).predict(X), expected)


@pytest.mark.parametrize(
    ("loss", "unit"), [("squared_error", 1e-9), ("squared_error", 1e150), ("poisson", 1e-9)]
)
def test_units_do_not_matter(loss, unit):
    model = Regressor(
        loss, max_iter=20, early_stopping=True, categorical_features=[4], random_state=0
    )
    expected = model.fit(X, POSITIVE).predict(X)
    assert_allclose(
        model.fit(X, unit * POSITIVE, np.full(len(X), 1e-9)).predict(X), unit * expected
    )


def test_missing_infinite_and_rare_values_can_be_split():
    values, y = (
        np.repeat([-np.inf, 0, 1, np.inf, np.nan], 30)[:, None],
        np.repeat([0, 1, 0, 1, 2], 30),
    )
    assert_array_equal(Classifier().fit(values, y).predict(values), y)
    capped = np.append(np.arange(30.0), np.full(3000, 99))[:, None]
    assert (
        Classifier(max_bins=10).fit(capped, capped[:, 0] < 99).score(capped, capped[:, 0] < 99) == 1
    )


def test_text_is_categorical_and_an_unseen_word_is_missing():
    frame = pd.DataFrame({"sky": ["rain", "sun", None, "fog"] * 30})
    model = Classifier().fit(frame, [0, 1, 2, 0] * 30)
    assert model.predict(pd.DataFrame({"sky": ["fog", "hail", "sun"]})).tolist() == [0, 2, 1]


def test_a_warm_start_equals_one_fit():
    params = {"max_features": 0.5, "random_state": 0}
    warm = (
        Classifier(max_iter=3, warm_start=True, **params)
        .fit(X, CLASSES)
        .set_params(max_iter=7)
        .fit(X, CLASSES)
    )
    assert_allclose(
        warm.predict_proba(X), Classifier(max_iter=7, **params).fit(X, CLASSES).predict_proba(X)
    )
    with pytest.raises(ValueError, match="not among the classes"):
        warm.set_params(max_iter=9).fit(X, CLASSES + 1)


def test_importances_are_shares_of_the_loss_removed(rng):
    X = rng.integers(2, size=(4000, 3))
    assert_allclose(
        Regressor().fit(X, 3 * X[:, 0] + X[:, 1]).feature_importances_, [0.9, 0.1, 0], atol=0.01
    )


@pytest.fixture
def large(rng):
    X = np.column_stack([rng.normal(size=(6000, 18)), rng.integers(4, size=(6000, 9))])
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, np.digitize(np.nansum(X, axis=1) + rng.normal(size=6000), [10, 14])


def test_threads_change_no_bit(large):
    first, *others = (
        Classifier(max_iter=4, n_jobs=n).fit(*large).decision_function(large[0]) for n in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize(
    ("module", "name", "value"), [(bundles, "_FEWEST_ROWS", 10**9), (grower, "_HISTOGRAM_BYTES", 0)]
)
def test_neither_bundles_nor_a_lack_of_room_change_a_tree(
    large, module, name, value, monkeypatch, rng
):
    X, y = large[0], large[1] + rng.random(6000)
    expected = Regressor(max_iter=4).fit(X, y).predict(X)
    monkeypatch.setattr(module, name, value)
    assert_allclose(Regressor(max_iter=4).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("seed", range(5))
def test_monotonic_bounds_never_allow_a_leaf_that_is_too_small(seed):
    rng = np.random.default_rng(seed)
    rows, directions = rng.normal(size=(300, 3)), [1, -1, 0]
    model = Regressor(monotonic_cst=directions, max_iter=60).fit(
        rows, rows[:, 0] + rng.normal(size=300)
    )
    for step in np.diff(list(model.staged_predict(rows)), axis=0):
        assert np.unique(step.round(11), return_counts=True)[1].min() >= 20


def test_a_finished_row_reads_no_categories_past_the_last_tree():
    """The first tree splits categories and the last does not. Bounds checks see the fault."""
    rows = X[:, [3, 0]]
    model = Regressor(max_iter=2, max_depth=1, learning_rate=1.0, categorical_features=[0])
    y = 10.0 * (rows[:, 0] == 1) + (rows[:, 1] > 0)
    assert_allclose(model.fit(rows, y).predict(rows[:20]), y[:20], atol=0.2)


@pytest.mark.parametrize("spread", [3, 5])
def test_heavy_tails_do_not_make_gamma_overshoot(spread):
    y = np.exp(X[:, 0] + spread * np.random.default_rng(0).normal(size=len(X)))
    predicted = Regressor("gamma").fit(X, y).predict(X)
    assert mean_gamma_deviance(y, predicted) < mean_gamma_deviance(y, np.full(len(y), y.mean()))


@pytest.mark.parametrize("seed", range(4))
def test_a_lone_count_is_neither_held_out_nor_overshot(seed):
    y = 3.0 * (np.arange(len(X)) == 5)
    model = Regressor("poisson", early_stopping=True, validation_fraction=0.5, random_state=seed)
    assert 0 < model.set_params(learning_rate=0.5).fit(X, y).predict(X).max() < 4


def test_a_light_first_row_does_not_swamp_the_mean():
    model = Regressor("poisson").fit(X[:3], [1e18, 1, 3], [1e-40, 1, 1])
    assert_allclose(model.predict(X[:3]), 2)


def test_classes_may_outnumber_the_held_out_rows():
    model = Classifier(max_iter=2, early_stopping=True, random_state=0)
    model.fit(X[:60], np.arange(60) % 12)
    assert np.isfinite(model.validation_score_).sum() == 3

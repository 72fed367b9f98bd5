import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from fastclf.linear_model import LogisticRegression
from fastclf_kernels.linear import coordinate_step, newton
from fastclf_kernels.linear.losses import Loss
from tests import twins
from tests.samples import blobs


@pytest.fixture(params=["explicit Hessian", "Hessian-free"])
def route(request, monkeypatch):
    monkeypatch.setattr(newton, "_FEW_PARAMETERS", 10**6 if request.param[0] == "e" else 0)
    monkeypatch.setattr(Loss, "hessian_worth", 0)


def objective(model, X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    coef = model.coef_.astype(float)
    loss, _, _ = twins.log_loss_and_gradient(X, y, weights, coef, model.intercept_)
    penalty = model.l1_ratio * abs(coef).sum() + (1 - model.l1_ratio) * (coef**2).sum() / 2
    alpha = model.alpha / (1 if model.C == "deprecated" else model.C)
    return (loss + alpha * penalty) / weights.sum()


def worst_violation(model, X, y):
    """Of the conditions for an optimum, per row and in units of each column's spread."""
    coef, l1 = model.coef_, model.l1_ratio / model.C
    _, slopes, pull = twins.log_loss_and_gradient(X, y, np.ones(len(y)), coef, model.intercept_)
    slopes += (1 - model.l1_ratio) / model.C * coef
    violations = np.where(coef == 0, (abs(slopes) - l1).clip(0), slopes + l1 * np.sign(coef))
    sizes = np.sqrt((X**2).mean(axis=0)) + 1
    return max(abs(violations / sizes).max(), abs(pull).max() * model.fit_intercept) / len(y)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize(("C", "l1_ratio"), [(1, 0), (0.1, 1), (0.3, 0.5), (np.inf, 0)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_every_penalty_meets_the_conditions_for_an_optimum(
    n_classes, C, l1_ratio, fit_intercept, form, rng
):
    X, y = blobs(400, 12, n_classes, gap=0.5)
    X = (X + 1) * (rng.random(X.shape) < 0.4) * 10.0 ** rng.integers(-1, 4, 12)
    model = LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-6)
    assert worst_violation(model.fit(form(X), y), X, y) < 2e-6
    assert model.loss_curve_[-1] == pytest.approx(objective(model, X, y), rel=1e-9)
    assert len(model.loss_curve_) == model.n_iter_[0]
    assert (np.diff(model.loss_curve_) <= 1e-14).all()


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine, load_digits])
def test_defaults_match_a_tight_newton_fit_on_unscaled_real_data(load):
    X, y = load(return_X_y=True)
    theirs = sklearn.linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    ours = LogisticRegression().fit(X, y)
    assert objective(ours, X, y) <= objective(theirs, X, y) * (1 + 1e-7)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_timestamp_fits_as_well_as_its_offsets(n_classes, l1_ratio, form):
    X, y = blobs(300, 6, n_classes, gap=0.5)
    X = np.hstack([(X * 10.0 ** np.arange(6)).round(3), np.zeros((300, 9))])
    dated = X + np.eye(15)[1] * 1.7e9
    expected = LogisticRegression(l1_ratio=l1_ratio, tol=1e-7).fit(X, y)
    model = LogisticRegression(l1_ratio=l1_ratio).fit(form(dated), y)
    assert objective(model, dated, y) == pytest.approx(objective(expected, X, y), rel=1e-6)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("unit", [1e-200, 1e-20, 1e20, 1e200])
def test_without_a_penalty_units_do_not_matter(unit):
    X, y = blobs(gap=0.5)
    rescaled = X * [unit, 1, 1, unit]
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    assert_allclose(
        LogisticRegression(C=np.inf).fit(rescaled, y).predict_proba(rescaled), expected, atol=1e-3
    )


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(("C", "l1_ratio"), [(np.inf, 0), (1, 1)])
def test_constant_and_repeated_columns_change_nothing(C, l1_ratio):
    X, y = blobs(gap=0.5)
    padded = np.c_[X, X[:, 0], np.full(len(X), 0.1), np.zeros(len(X))]
    model = LogisticRegression(C=C, l1_ratio=l1_ratio)
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(padded, y).predict_proba(padded), expected, atol=1e-3)
    assert not model.coef_[:, -2:].any()


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_data_without_a_penalty_ends_with_finite_weights(n_classes):
    X, y = blobs(n_classes=n_classes, gap=10)
    model = LogisticRegression(penalty=None).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert_allclose(model.predict_proba(X), np.eye(n_classes)[y], atol=1e-6)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("outlier", [999_999_999, 1e16, 1e30])
@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 0), (2, 1), (3, 0)])
def test_an_outlier_on_the_right_side_does_not_hide_the_optimum(outlier, n_classes, l1_ratio):
    X, y = blobs(600, 3, n_classes)
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    far = np.array([[outlier, 0, 0]])
    model = LogisticRegression(l1_ratio=l1_ratio).fit(
        np.r_[X, far], np.r_[y, expected.predict(far)]
    )
    assert objective(model, X, y) == pytest.approx(objective(expected, X, y), rel=1e-6)


@pytest.mark.parametrize("label", range(4))
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_an_outlier_of_any_class_fits_like_a_milder_one(label, l1_ratio):
    X, y = blobs(600, 3, 4)
    y[0], values = label, []
    for X[0, 0] in 1e6, 999_999_999:
        values.append(objective(LogisticRegression(l1_ratio=l1_ratio).fit(X, y), X, y))
    assert values[1] == pytest.approx(values[0], rel=1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_digits_are_separated_without_a_penalty(dtype):
    X, y = load_digits(return_X_y=True)
    assert LogisticRegression(penalty=None).fit(X.astype(dtype), y).score(X, y) == 1


@pytest.mark.parametrize("seed", range(8, 14))
def test_rare_categories_converge_without_a_penalty(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(3000, 5)), np.eye(60)[(rng.geometric(0.1, 3000) - 1).clip(max=59)]]
    y = (X[:, :4] + rng.gumbel(size=(3000, 4))).argmax(axis=1)
    assert worst_violation(LogisticRegression(C=np.inf).fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_many_columns_with_start_and_end_times_learn_the_duration(l1_ratio, rng):
    X, start, duration = (
        rng.normal(size=(2000, 200)),
        1.7e9 + 3e7 * rng.random(2000),
        600 * rng.random(2000),
    )
    y = ((duration - 300) / 60 + X[:, 0] > rng.logistic(size=2000)).astype(int)
    told, timed = np.c_[X, start, duration], np.c_[X, start, start + duration]
    values = [
        objective(LogisticRegression(l1_ratio=l1_ratio).fit(Z, y), Z, y) for Z in (told, timed)
    ]
    assert values[1] == pytest.approx(values[0], rel=1e-4)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_start_and_end_times_beside_text_learn_the_duration(l1_ratio, rng, monkeypatch):
    monkeypatch.setattr(coordinate_step, "_LARGEST_EXACT", 0)
    words, y = sp.random_array((1500, 6000), density=0.01, rng=0), rng.integers(3, size=1500)
    start, duration = 1.7e9 + 3e7 * rng.random(1500), 300 + 100 * (y + rng.normal(size=1500))
    forms = [
        sp.hstack([words, np.c_[start, last]]).tocsr() for last in (duration, start + duration)
    ]
    values = [objective(LogisticRegression(l1_ratio=l1_ratio).fit(Z, y), Z, y) for Z in forms]
    assert values[1] == pytest.approx(values[0], rel=1e-4)


def test_float32_timestamps_are_not_spoiled_by_rounding_the_weights(rng):
    seconds = 3600 * rng.random(2000)
    X, y = np.float32(1.7e9 + seconds[:, None]), (seconds - 1800) / 300 > rng.logistic(size=2000)
    assert_allclose(*(LogisticRegression().fit(Z, y).predict_proba(Z) for Z in (X, np.float64(X))))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("C", [1, np.inf])
def test_tall_sorted_data_with_a_rare_class_and_rare_features(n_classes, C, rng):
    y = np.sort(np.append(np.arange(100_000) % (n_classes - 1), [n_classes - 1] * 40))
    X = np.c_[rng.normal(size=(len(y), 3)) + y[:, None], np.zeros((len(y), 3))]
    for j in 3, 4, 5:
        X[np.append(rng.choice(len(y), 10), [-j]), j] = 1
    model = LogisticRegression(C=C).fit(X, y)
    exact = sklearn.linear_model.LogisticRegression(
        alpha=1 / C, solver="newton-cholesky", tol=1e-12
    )
    assert objective(model, X, y) <= objective(exact.fit(X, y), X, y) * (1 + 1e-7)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_wide_sparse_counts_reach_the_optimum(l1_ratio, n_classes, rng):
    counts = rng.poisson(3 / np.arange(1, 3001) ** 0.8, (600, 3000)).astype(float)
    y = (
        (counts[:, :50] @ rng.normal(size=(50, n_classes)) + rng.gumbel(size=(600, n_classes)))
        .argsort(0)
        .argmax(1)
    )
    model = LogisticRegression(l1_ratio=l1_ratio).fit(sp.csr_array(counts), y)
    assert worst_violation(model, counts, y) < 1e-4


@pytest.mark.filterwarnings("ignore:.*deprecated in version:FutureWarning")
@pytest.mark.parametrize("solver", ["auto", "liblinear", "newton-cd", "newton-cg", "sag", "saga"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_each_solver_name_gives_scikit_learns_model(solver, class_weight, rng):
    X, y = blobs(n_classes=2, gap=0.5)
    settings = {
        "solver": solver,
        "class_weight": class_weight,
        "intercept_scaling": 0.3,
        "alpha": 5,
    }
    weights = rng.random(len(y))
    theirs = sklearn.linear_model.LogisticRegression(
        **settings, tol=1e-9, max_iter=10_000, random_state=0
    )
    ours = LogisticRegression(**settings).fit(X + 1, y, weights)
    assert_allclose(
        ours.decision_function(X), theirs.fit(X + 1, y, weights).decision_function(X), atol=1e-5
    )


def test_penalty_names_equal_their_ratios():
    X, y = blobs()
    for named, plain in [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2"}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ]:
        assert_array_equal(*(LogisticRegression(**s).fit(X, y).coef_ for s in (named, plain)))
    with pytest.warns(UserWarning, match="overrides l1_ratio"):
        LogisticRegression(penalty="l2", l1_ratio=0.5).fit(X, y)


def test_alpha_is_the_inverse_of_c_and_only_one_may_be_set():
    X, y = blobs()
    for alpha, C in (4, 0.25), (0, np.inf):
        fits = LogisticRegression(alpha=alpha).fit(X, y), LogisticRegression(C=C).fit(X, y)
        assert_array_equal(fits[0].coef_, fits[1].coef_)
    with pytest.raises(ValueError, match="not both"):
        LogisticRegression(alpha=2, C=2).fit(X, y)


def test_scikit_learns_own_parameters_can_be_passed_on():
    X, y = blobs()
    theirs = sklearn.linear_model.LogisticRegression(alpha=3, l1_ratio=0.5, tol=1e-10).fit(X, y)
    ours = LogisticRegression(**theirs.get_params()).fit(X, y)
    assert ours.solver_ == theirs.solver_
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_a_warm_start_resumes_and_survives_a_bad_one():
    X, y = blobs()
    model = LogisticRegression(warm_start=True).fit(X + 50, y)
    optimum = model.coef_.copy()
    assert model.fit(X + 50, y).n_iter_ == [1]
    model.coef_ *= -1e6
    assert_allclose(model.fit(X + 50, y).coef_, optimum, atol=1e-6)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :2], y)


def test_float32_is_not_copied(rng):
    X = rng.normal(size=(100_000, 100)).astype(np.float32)
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    model = LogisticRegression(n_jobs=2).fit(X, y)  # compiles
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert model.coef_.dtype == model.predict_proba(X).dtype == np.float32
    assert_allclose(model.coef_, LogisticRegression().fit(X.astype(float), y).coef_, atol=1e-6)


@pytest.mark.parametrize("max_iter", [0, 2])
@pytest.mark.parametrize("solver", ["lbfgs", "gd"])
def test_stopping_short_warns(max_iter, solver):
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = LogisticRegression(max_iter=max_iter, solver=solver).fit(*blobs())
    assert model.n_iter_ == [max_iter]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_gradient_descent_takes_plain_steps(n_classes):
    X, y = blobs(n_classes=n_classes)
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(solver="gd", learning_rate=0.3, max_iter=7).fit(X, y)
    coef, intercept = np.zeros(model.coef_.shape), np.zeros(len(model.coef_))
    for _ in range(7):
        _, slopes, pull = twins.log_loss_and_gradient(X, y, np.ones(120), coef, intercept)
        coef, intercept = coef - 0.3 * (slopes + coef) / 120, intercept - 0.3 * pull / 120
    assert_allclose(model.coef_, coef)
    assert model.loss_curve_[-1] == pytest.approx(objective(model, X, y))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_gradient_descent_reaches_the_same_optimum(l1_ratio):
    X, y = blobs()
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio, tol=1e-7)
    expected = model.fit(X, y).coef_
    model.set_params(solver="gd", learning_rate=0.5, max_iter=5000)
    assert_allclose(model.fit(X, y).coef_, expected, atol=1e-4)


@pytest.mark.parametrize("learning_rate", [50, 1e6, 1e300])
def test_divergence_blames_the_learning_rate_and_keeps_finite_weights(learning_rate):
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match="learning rate is too high"):
        model = LogisticRegression(solver="gd", learning_rate=learning_rate).fit(X, y)
    assert objective(model, X, y) <= np.log(3) + 1e-12


def test_gradient_descent_does_not_mistake_small_columns_for_convergence():
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(solver="gd", C=np.inf).fit(X * 1e-5, y)


def test_an_early_rise_is_not_divergence():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(solver="gd", max_iter=5000).fit(*load_iris(return_X_y=True))


def test_log_probabilities_stay_finite_far_from_the_boundary():
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    assert model.predict_log_proba([[1e5]])[0, 0] == pytest.approx(
        -model.decision_function([[1e5]])[0]
    )


def test_sparse_coefficients_predict_the_same():
    X, y = blobs()
    model = LogisticRegression(l1_ratio=1, C=0.05).fit(X, y)
    expected = model.predict_proba(X)
    assert 0 < model.sparsify().coef_.nnz < 12
    assert_array_equal(model.predict_proba(X), expected)


def test_verbose_shows_progress(capsys):
    LogisticRegression(verbose=1).fit(*blobs())
    assert "loss=" in capsys.readouterr().err


def test_one_class_is_refused_even_when_weights_make_it_so():
    X, y = blobs(n_classes=2)
    for labels, weights in (np.zeros(120), None), (y, y):
        with pytest.raises(ValueError, match="only one class"):
            LogisticRegression().fit(X, labels, weights)


def test_a_timestamp_stored_in_halves_fits_as_a_whole_one(rng):
    one_hot, time = (
        np.eye(30)[rng.integers(30, size=(6000, 3))].reshape(6000, -1),
        rng.normal(size=6000),
    )
    y = one_hot @ rng.normal(size=90) + time + rng.logistic(size=6000) > 0
    X = sp.csr_array(np.column_stack([one_hot, 1.7e9 + 100 * time]))
    halves = sp.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    losses = [LogisticRegression().fit(rows, y).loss_curve_[-1] for rows in (X, halves)]
    assert losses[1] == pytest.approx(losses[0], rel=1e-8)

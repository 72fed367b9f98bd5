import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastclf import metrics
from tests.twins import both

MANY_OUTPUTS = [
    *("mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"),
    *("mean_absolute_percentage_error", "median_absolute_error", "explained_variance_score"),
    *("mean_squared_log_error", "root_mean_squared_log_error", "d2_absolute_error_score"),
]
ERRORS = [*MANY_OUTPUTS, "mean_poisson_deviance", "mean_gamma_deviance"]


def amounts(shape, rng):
    true = rng.lognormal(size=shape)
    return true, true * rng.lognormal(sigma=0.5, size=shape)


@pytest.mark.parametrize("name", ERRORS)
@pytest.mark.parametrize("n_rows", [2, 101, 900_002])
def test_errors_equal_scikit_learns(name, n_rows, rng):
    true, predicted = amounts(n_rows, rng)
    for weights in None, rng.random(n_rows):
        assert_allclose(*both(name, true, predicted, sample_weight=weights), rtol=1e-10)


@pytest.mark.parametrize("name", MANY_OUTPUTS)
@pytest.mark.parametrize("multioutput", ["raw_values", "uniform_average", [1, 0, 3]])
def test_outputs_combine_as_in_scikit_learn(name, multioutput, rng):
    true, predicted = amounts((3000, 3), rng)
    options = {"multioutput": multioutput, "sample_weight": rng.integers(3, size=3000)}
    assert_allclose(*both(name, true, np.asfortranarray(predicted), **options), rtol=1e-10)


@pytest.mark.parametrize("name", [*ERRORS[:3], "max_error", "median_absolute_error"])
def test_narrow_types_neither_wrap_nor_round(name, rng):
    true, predicted = rng.integers(256, size=(2, 100_000))
    metric = getattr(metrics, name)
    expected = both(name, true / 1, predicted / 1)[1]
    for dtype in np.uint8, np.float32:
        assert metric(true.astype(dtype), predicted.astype(dtype)) == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize("name", [*ERRORS, "max_error"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize(("n_rows", "row"), [(5, 3), (70_001, 333), (70_001, 70_000)])
def test_a_bad_value_is_named(name, value, word, n_rows, row, rng):
    for side, argument in enumerate(["y_true", "y_pred"]):
        pair = amounts(n_rows, rng)
        pair[side][row] = value
        with pytest.raises(ValueError, match=f"{argument} contains {word}, first at row {row}"):
            getattr(metrics, name)(*pair)


@pytest.mark.parametrize("kind", ["ties", "periodic", "sorted", "exact"])
@pytest.mark.parametrize("n_rows", [4096 * 16, 4096 * 16 + 1])
def test_the_median_is_exact_however_a_sample_misleads(kind, n_rows, rng):
    errors = {
        "ties": rng.permutation(n_rows) % 2,
        "periodic": rng.random(n_rows) + 9 * (np.arange(n_rows) % 16 == 0),
        "sorted": np.arange(n_rows),
        "exact": np.zeros(n_rows),
    }[kind]
    assert metrics.median_absolute_error(np.zeros(n_rows), -errors) == np.median(errors)


def test_a_weighted_median_equals_repeated_rows(rng):
    for _ in range(200):
        errors, counts = rng.random(6), rng.integers(3, size=6) + np.eye(6, dtype=int)[0]
        for weights in counts, counts / 10:
            found = metrics.median_absolute_error(np.zeros(6), errors, sample_weight=weights)
            assert found == pytest.approx(np.median(errors.repeat(counts)))


@pytest.mark.parametrize("name", ["r2_score", "explained_variance_score"])
def test_variation_survives_an_offset_and_a_far_first_row(name, rng):
    true, predicted = rng.integers(1000, size=(2, 50_000)) / 1024
    true[0] = 4096
    metric = getattr(metrics, name)
    found, expected = metric(true + 2**40, predicted + 2**40), both(name, true, predicted)[1]
    assert_allclose(1 - found, 1 - expected, 1e-12)  # the ratio, as the score is nearly 0


def test_explained_variance_forgives_any_constant_bias():
    assert metrics.explained_variance_score([0.1] * 7, [0.3] * 7) == 1


def test_adjusted_r2_is_one_less_the_ratio_of_unbiased_variances(rng):
    true, predicted = amounts(30, rng)
    expected = 1 - ((true - predicted) ** 2).sum() / (30 - 4 - 1) / true.var(ddof=1)
    assert metrics.adjusted_r2_score(true, predicted, 4) == pytest.approx(expected)
    counts = rng.integers(3, size=30)
    repeated = metrics.adjusted_r2_score(true.repeat(counts), predicted.repeat(counts), 4)
    assert metrics.adjusted_r2_score(true, predicted, 4, sample_weight=counts) == pytest.approx(
        repeated
    )
    with pytest.raises(ValueError, match="more than n_features"):
        metrics.adjusted_r2_score(true, predicted, 29)


@pytest.mark.parametrize(
    ("name", "true", "predicted"),
    [
        ("mean_squared_log_error", -2, -2),
        ("mean_squared_log_error", 1, -1),
        ("mean_poisson_deviance", -1, 1),
        ("mean_poisson_deviance", 0, 0),
        ("mean_gamma_deviance", 0, 1),
        ("mean_gamma_deviance", -1, -1),
    ],
)
def test_values_outside_a_formulas_domain_are_refused(name, true, predicted):
    with pytest.raises(ValueError, match="needs"):
        getattr(metrics, name)([1, true], [1, predicted])


def test_extreme_weights_and_weightless_extremes_change_nothing():
    assert metrics.r2_score([1, 1, 1e300], [1, 3, 0], sample_weight=[1, 1, 0]) == 0
    assert metrics.mean_absolute_error([0, 0], [1, 3], sample_weight=[1e-310] * 2) == 2


@pytest.mark.parametrize("n_rows", [40_000, 70_000])
def test_a_weighted_median_tells_an_even_split_from_a_near_one(n_rows):
    errors, weights = np.arange(n_rows), np.full(n_rows, 0.1)
    assert (
        metrics.median_absolute_error(errors, 0 * errors, sample_weight=weights) == (n_rows - 1) / 2
    )
    assert metrics.median_absolute_error([0, 9], [0, 0], sample_weight=[10**13 + 1, 10**13]) == 0

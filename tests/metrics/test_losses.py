import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from fastclf import metrics
from tests.twins import both

OF_PROBABILITIES = ["log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"]
LOSSES = [*OF_PROBABILITIES, "hinge_loss", "top_k_accuracy_score"]


def forecasts(n_rows, n_classes, rng):
    true = rng.permutation(n_rows) % n_classes
    scores = softmax(2 * np.eye(n_classes)[true] + rng.normal(size=(n_rows, n_classes)), axis=1)
    return true, scores[:, 1] if n_classes == 2 else scores


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("n_rows", "n_classes"), [(9, 2), (50, 3), (60_000, 2), (40_000, 11)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_losses_equal_scikit_learns(name, n_rows, n_classes, dtype, rng):
    true, scores = forecasts(n_rows, n_classes, rng)
    options = {"k": 1 if n_classes == 2 else 2} if name.startswith("top") else {}
    for labels, weights in (true, None), (3 * true - 7, rng.random(n_rows)):
        ours, theirs = both(name, labels, scores.astype(dtype), sample_weight=weights, **options)
        assert_allclose(ours, theirs, rtol=1e-10 if dtype == np.float64 else 1e-4)


@pytest.mark.parametrize("name", LOSSES)
def test_labels_name_the_columns_that_y_true_lacks(name, rng):
    true, scores = forecasts(40, 4, rng)
    names = np.array(list("abcd"))
    kept = true != 1
    assert_allclose(*both(name, names[true[kept]], scores[kept], labels=names))
    with pytest.raises(ValueError, match="list them all in `labels`"):
        getattr(metrics, name)(names[true[kept]], scores[kept])


@pytest.mark.parametrize("name", OF_PROBABILITIES[:2])
def test_probabilities_against_an_indicator(name, rng):
    true, scores = forecasts(40, 4, rng)
    for flags in np.eye(4)[true], rng.integers(2, size=(40, 4)):
        assert_allclose(*both(name, flags, scores, sample_weight=rng.random(40)))


def test_certainty_costs_a_finite_amount():
    assert_allclose(*both("log_loss", [0, 1, 1], [1.0, 0.0, 1.0]))


def test_tied_classes_rank_as_in_scikit_learn(rng):
    true, scores = np.arange(200) % 5, rng.integers(3, size=(200, 5))
    for k in 1, 2, 3:
        assert_allclose(*both("top_k_accuracy_score", true, scores, k=k, normalize=False))


def test_a_lone_positive_class_is_positive():
    assert metrics.hinge_loss([1, 1], [2.0, 3.0]) == 0
    assert metrics.hinge_loss(["b", "b"], [2.0, 3.0], labels=["a", "b"]) == 0
    assert metrics.hinge_loss([0, 0], [2.0, 3.0]) == 3.5
    assert metrics.brier_score_loss([0, 0], [0.0, 0.0]) == 0
    assert metrics.brier_score_loss(["a", "b"], [1.0, 0.0], pos_label="a") == 0


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_score_is_found_in_any_column_and_with_no_weight(name, value, word, rng):
    true, scores = forecasts(30, 3, rng)
    scores[17, (true[17] + 1) % 3] = value
    with pytest.raises(ValueError, match=f"{word}, first at row 17"):
        getattr(metrics, name)(true, scores, sample_weight=np.arange(30) != 17)


@pytest.mark.parametrize("name", OF_PROBABILITIES)
def test_what_is_not_a_probability_is_refused_or_warned_of(name):
    metric = getattr(metrics, name)
    with pytest.raises(ValueError, match=r"from 0 to 1, but has -0\.1"):
        metric([0, 1], [[0.5, 0.5], [-0.1, 1.0]])
    with pytest.warns(UserWarning, match="sum to one"):
        metric([0, 1], [[0.5, 0.5], [0.1, 0.1]])
    with pytest.warns(UserWarning, match="taken to be sorted"):
        metric([0, 1], [[0.5, 0.5], [0.1, 0.9]], labels=[1, 0])


def test_log_loss_takes_its_probabilities_by_either_name():
    assert metrics.log_loss([0, 1], y_pred=[0.2, 0.7]) == metrics.log_loss([0, 1], [0.2, 0.7])
    with pytest.raises(ValueError, match="once"):
        metrics.log_loss([0, 1], [0.2, 0.7], y_pred=[0.2, 0.7])

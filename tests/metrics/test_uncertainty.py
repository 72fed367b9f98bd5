import functools
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm
from sklearn.exceptions import UndefinedMetricWarning
from threadpoolctl import threadpool_limits

from fastclf import metrics
from fastclf.metrics import _scored, bootstrap_interval, roc_auc_interval, roc_auc_test


def delong_by_pairs(true, *scores):
    """The areas and their covariance matrix, from every pair of a positive and a negative."""
    wins = np.array([np.sign(s[true == 1, None] - s[true == 0]) / 2 + 0.5 for s in scores])
    placements = wins.mean(axis=2), wins.mean(axis=1)
    return wins.mean(axis=(1, 2)), sum(np.cov(side) / side.shape[1] for side in placements)


@pytest.fixture
def rivals(rng):
    true = (rng.random(300) < 0.3).astype(int)
    first = np.round(true + rng.normal(size=300), 1)
    return true, first, np.round(first + rng.normal(size=300))


def test_delongs_figures_equal_those_from_every_pair(rivals):
    true, first, second = rivals
    areas, covariance = delong_by_pairs(*rivals)
    expected = areas[0], *norm.interval(0.9, areas[0], covariance[0, 0] ** 0.5)
    assert_allclose(roc_auc_interval(true, first, confidence_level=0.9), expected)
    z = (areas[0] - areas[1]) / ([1, -1] @ covariance @ [1, -1]) ** 0.5
    assert_allclose(roc_auc_test(true, first, second), [*areas, z, 2 * norm.sf(abs(z))])


def test_delongs_weights_count_rows(rivals, rng):
    counts = rng.integers(3, size=300)
    repeated = [column.repeat(counts) for column in rivals]
    assert_allclose(roc_auc_test(*rivals, sample_weight=counts), roc_auc_test(*repeated))
    assert_allclose(
        roc_auc_interval(*rivals[:2], sample_weight=counts), roc_auc_interval(*repeated[:2])
    )
    with pytest.raises(ValueError, match="whole numbers"):
        roc_auc_interval(*rivals[:2], sample_weight=counts / 3)


def test_delong_at_the_edges(rivals):
    true, first, _ = rivals
    assert roc_auc_test(true, first, 2 * first)[2:] == (0, 1)
    assert roc_auc_interval(np.array(["no", "yes"])[true], true) == (1, 1, 1)
    assert roc_auc_interval(true, true, pos_label=0) == (0, 0, 0)
    with pytest.raises(ValueError, match="2 rows of each class"):
        roc_auc_interval([0, 0, 1], [1, 2, 3])


def test_the_bootstrap_agrees_with_delong_and_with_the_binomial(rivals):
    true, first, _ = rivals
    found = bootstrap_interval(metrics.roc_auc_score, true, first, random_state=0)
    assert_allclose(found, roc_auc_interval(true, first), atol=0.006)
    p, low, high = bootstrap_interval(metrics.accuracy_score, true, first > 0, random_state=0)
    assert_allclose([low, high], norm.interval(0.95, p, (p * (1 - p) / 300) ** 0.5), atol=0.008)


@pytest.mark.parametrize(
    ("name", "n_classes", "options"),
    [
        ("roc_auc_score", 2, {}),
        ("roc_auc_score", 2, {"max_fpr": 0.3}),
        ("roc_auc_score", 3, {"multi_class": "ovo", "average": "weighted"}),
        ("roc_auc_score", 3, {"multi_class": "ovr", "average": "micro"}),
        ("average_precision_score", 2, {"pos_label": 0}),
        ("average_precision_score", 3, {}),
        ("break_even_point", 2, {}),
        ("optimal_threshold", 2, {"criterion": "fbeta"}),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_ranking_metrics_resample_without_sorting(
    name, n_classes, options, is_weighted, rng, monkeypatch
):
    true = np.arange(90) % n_classes
    scores = softmax(np.round(np.eye(n_classes)[true] + rng.normal(size=(90, n_classes))), axis=1)
    arguments = true, scores[:, 1] if n_classes == 2 else scores
    metric = functools.partial(getattr(metrics, name), **options)
    weights = rng.random(90) if is_weighted else None
    settings = {"n_resamples": 50, "random_state": 0, "sample_weight": weights}
    expected = bootstrap_interval(lambda *a, **k: metric(*a, **k), *arguments, **settings)

    sorts = []
    for function in _scored.rank, _scored.orderings:
        counted = lambda *a, function=function: sorts.append(1) or function(*a)  # noqa: E731
        monkeypatch.setattr(_scored, function.__name__, counted)
    assert_allclose(bootstrap_interval(metric, *arguments, **settings), expected)
    assert 0 < len(sorts) <= 12


def test_the_bootstrap_takes_any_metric_and_container(rivals):
    true, first, _ = rivals
    options = {"n_resamples": 20, "random_state": 1, "average": "macro"}
    expected = bootstrap_interval(metrics.f1_score, true, first > 0, **options)
    series = pd.Series(true, index=np.arange(300)[::-1])
    assert_allclose(
        bootstrap_interval(sklearn.metrics.f1_score, series, list(first > 0), **options), expected
    )
    with pytest.raises(ValueError, match="one number"):
        bootstrap_interval(metrics.confusion_matrix, true, true)


def test_resamples_that_lack_a_class_are_reported_or_avoided():
    arguments = metrics.roc_auc_score, [1] + [0] * 19, [5.5, *range(19)]
    with pytest.warns(UndefinedMetricWarning, match="left out"):
        assert np.isfinite(bootstrap_interval(*arguments, random_state=0)).all()
    interval = bootstrap_interval(*arguments, stratify=True, random_state=0)
    assert interval.low < interval.estimate < interval.high


def test_the_bootstrap_has_the_same_bits_on_any_number_of_threads(rng):
    arguments = metrics.roc_auc_score, rng.integers(2, size=30_000), rng.random(30_000)
    expected = bootstrap_interval(*arguments, n_resamples=20, random_state=0)
    with threadpool_limits(1):
        assert bootstrap_interval(*arguments, n_resamples=20, random_state=0) == expected


@pytest.mark.parametrize("name", ["average_precision_score", "f1_score", "matthews_corrcoef"])
def test_a_perfect_model_of_a_rare_class_stays_perfect(name):
    true = [0] * 98 + [1] * 2
    with pytest.warns(UndefinedMetricWarning, match="left out"):
        assert bootstrap_interval(getattr(metrics, name), true, true, random_state=0) == (1, 1, 1)


@pytest.mark.parametrize("metric", [metrics.accuracy_score, metrics.roc_auc_score])
def test_whole_weights_resample_as_repeated_rows(metric):
    true, predicted, counts = [0, 0, 1, 1, 1], [0, 1, 0, 1, 0], [450, 50, 50, 450, 0]
    found = bootstrap_interval(metric, true, predicted, sample_weight=counts, random_state=0)
    repeated = np.repeat([true, predicted], counts, axis=1)
    assert_allclose(found, bootstrap_interval(metric, *repeated, random_state=0), atol=0.004)


def test_resamples_without_the_rare_class_count_where_the_metric_is_defined():
    true = np.arange(200) < 2
    assert bootstrap_interval(metrics.accuracy_score, true, [False] * 200, random_state=0).high == 1


def test_an_unrelated_warning_hides_no_undefined_resample():
    def precision(true, predicted):
        warnings.warn("unrelated", stacklevel=2)
        return metrics.precision_score(true, predicted)

    with pytest.warns(UserWarning, match="unrelated|left out") as caught:
        assert bootstrap_interval(precision, [1, 0] * 50, [1] + [0] * 99, random_state=0) == (
            1,
            1,
            1,
        )
    assert len(caught) == 2


def test_whole_weights_serve_a_metric_that_takes_none():
    found = bootstrap_interval(metrics.max_error, [0, 0, 0], [1, 2, 9], sample_weight=[5, 50, 0])
    assert found == (2, 2, 2)

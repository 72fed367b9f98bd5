import itertools

import numpy as np
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import UndefinedMetricWarning

from fastclf import metrics
from fastclf_kernels.runtime import thread_limit
from tests import twins
from tests.samples import KINDS, awkward_matrix

CURVES = ["roc_curve", "precision_recall_curve", "det_curve"]


def binary_case(rng, n_rows, decimals=1, share=0.4):
    y = rng.random(n_rows) < share
    y[:2] = True, False
    weights = rng.integers(0, 4, n_rows).astype(float)
    weights[:2] = 1
    return y, (y + rng.normal(size=n_rows)).round(decimals), weights


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_sweep_equals_counting_at_each_threshold(kind, is_weighted, rng):
    for n_rows in 2, 3, 16, 17, 400:
        y, _, weights = binary_case(rng, n_rows)
        scores = awkward_matrix(kind, n_rows, 1, rng)[:, 0]
        given, weights = (weights, weights) if is_weighted else (None, np.ones(n_rows))
        thresholds, fps, tps = twins.counts_at_thresholds(y, scores, weights)
        found = metrics.confusion_matrix_at_thresholds(y, scores, sample_weight=given)
        assert_array_equal(found, (fps[-1] - fps, fps, tps[-1] - tps, tps, thresholds))
        assert metrics.roc_auc_score(y, scores, sample_weight=given) == twins.pairwise_auc(
            y, scores, weights
        )
        average_precision = np.diff(tps, prepend=0) @ (tps / (tps + fps)) / tps[-1]
        assert metrics.average_precision_score(y, scores, sample_weight=given) == pytest.approx(
            average_precision
        )


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("n_rows", [2, 3, 60])
def test_curves_equal_scikit_learns(name, drop, n_rows, rng):
    y, scores, weights = binary_case(rng, n_rows)
    for given, dtype in (None, np.float32), (weights, np.float64):
        arguments = np.array(["no", "yes"])[y * 1], scores.astype(dtype)
        options = {"pos_label": "yes", "sample_weight": given, "drop_intermediate": drop}
        ours, theirs = (getattr(m, name)(*arguments, **options) for m in (metrics, sklearn.metrics))
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_allclose(our_part, their_part, strict=True)


@pytest.mark.parametrize(("decimals", "share"), [(0, 0.5), (3, 0.5), (15, 0.02), (15, 0.9)])
@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_long_inputs_are_cut_without_parting_ties(decimals, share, n_threads, rng):
    y, scores, weights = binary_case(rng, 200_000, decimals, share)
    for name, given in itertools.product(
        ["roc_auc_score", "average_precision_score"], [None, weights]
    ):
        with thread_limit(n_threads):
            ours = getattr(metrics, name)(y, scores, sample_weight=given)
        assert ours == pytest.approx(
            getattr(sklearn.metrics, name)(y, scores, sample_weight=given), rel=1e-12
        )
    with thread_limit(n_threads):
        assert_array_equal(metrics.roc_curve(y, scores), sklearn.metrics.roc_curve(y, scores))


@pytest.mark.parametrize("max_fpr", [1e-3, 0.25, 0.9, 1])
def test_partial_auc_equals_scikit_learns(max_fpr, rng):
    y, scores, weights = binary_case(rng, 200)
    options = {"max_fpr": max_fpr, "sample_weight": weights}
    expected = sklearn.metrics.roc_auc_score(y, scores, **options)
    assert metrics.roc_auc_score(y, scores, **options) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted", "samples"])
def test_averages_equal_scikit_learns(name, average, rng):
    y, weights = rng.integers(4, size=80), rng.random(80)
    scores = softmax(np.eye(4)[y] + rng.integers(3, size=(80, 4)), axis=1)
    cases = [(np.eye(4)[y] + np.eye(4)[rng.integers(4, size=80)] > 0, {})]
    if average != "samples":
        cases.append((y * 3 - 1, {"multi_class": "ovr"} if name == "roc_auc_score" else {}))
    for truth, options in cases:
        options |= {"average": average, "sample_weight": weights}
        assert_allclose(
            *(getattr(m, name)(truth, scores, **options) for m in (metrics, sklearn.metrics))
        )


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_one_against_one_with_weights_equals_repeating_rows(average, rng):
    y, weights = rng.integers(3, size=90), rng.integers(0, 4, 90)
    scores = softmax(np.eye(4)[y] + rng.integers(3, size=(90, 4)), axis=1)
    options = {"multi_class": "ovo", "average": average, "labels": [0, 1, 2, 3]}
    expected = sklearn.metrics.roc_auc_score(
        y.repeat(weights), scores.repeat(weights, 0), **options
    )
    assert metrics.roc_auc_score(y, scores, sample_weight=weights, **options) == pytest.approx(
        expected
    )


def test_curves_of_integers_that_floats_cannot_hold():
    true, small = [0, 0, 1, 0, 1, 1, 1], np.arange(7)
    for curve in metrics.roc_curve, metrics.det_curve, metrics.precision_recall_curve:
        found, expected = (curve(true, s, drop_intermediate=True) for s in (small + 2**60, small))
        assert_allclose(found[:2], expected[:2])
    assert (found[2] - 2**60).tolist() == expected[2].tolist()


@pytest.mark.parametrize("pair", [(0.5, np.nextafter(0.5, 1)), (2**60, 2**60 + 1), (False, True)])
def test_the_closest_scores_are_not_ties(pair):
    assert metrics.roc_auc_score([0, 1, 0, 1], [*pair, *pair]) == 1
    assert metrics.optimal_threshold([0, 1], pair) == pair[1]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(unit, rng):
    y, scores, weights = binary_case(rng, 50)
    for score in metrics.roc_auc_score, metrics.average_precision_score, metrics.break_even_point:
        expected = score(y, scores, sample_weight=weights)
        assert score(y, scores, sample_weight=unit * weights) == pytest.approx(expected)


def test_constant_scores_give_chance():
    y, scores = [1] + [0] * 19, np.full(20, 0.3)
    assert metrics.roc_auc_score(y, scores) == 0.5
    assert metrics.average_precision_score(y, scores) == metrics.break_even_point(y, scores) == 0.05


@pytest.mark.parametrize(("y", "weights"), [([1, 1, 1], None), ([0, 1, 1], [0, 1, 1])])
def test_one_class_gives_nan_and_a_warning(y, weights):
    with pytest.warns(UndefinedMetricWarning, match="one class"):
        assert np.isnan(metrics.roc_auc_score(y, [0.3, 0.6, 0.1], sample_weight=weights))


def test_break_even_is_the_mean_over_all_ways_to_break_ties():
    y, scores = np.array([1, 0, 1, 0, 1, 0]), np.array([9, 5, 5, 5, 5, 1])
    orders = [np.lexsort((ties, -scores)) for ties in itertools.permutations(range(6))]
    assert metrics.break_even_point(y, scores) == pytest.approx(np.mean([y[o[:3]] for o in orders]))


@pytest.mark.parametrize(
    ("options", "loss"),
    [
        ({}, lambda tn, fp, fn, tp: fp / (fp + tn) - tp / (tp + fn)),
        ({"criterion": "closest"}, lambda tn, fp, fn, tp: np.hypot(fp / (fp + tn), fn / (tp + fn))),
        (
            {"criterion": "fbeta", "beta": 2},
            lambda tn, fp, fn, tp: -5 * tp / (5 * tp + 4 * fn + fp),
        ),
        ({"criterion": "cost", "fp_cost": 3}, lambda tn, fp, fn, tp: 3 * fp + fn),
    ],
)
def test_the_optimal_threshold_is_the_highest_of_the_best(options, loss, rng):
    for n_rows in 4, 12, 12, 100:
        y, scores, weights = binary_case(rng, n_rows)
        candidates = [np.inf, *np.unique(scores[weights > 0])[::-1]]
        cells = [np.bincount(2 * y + (scores >= t), weights, 4) for t in candidates]
        expected = candidates[np.round([loss(*cell) for cell in cells], 12).argmin()]
        assert metrics.optimal_threshold(y, scores, sample_weight=weights, **options) == expected


def test_auc_takes_either_direction():
    assert metrics.auc([0, 1, 3], [1, 2, 2]) == metrics.auc([3, 1, 0], [2, 2, 1]) == 5.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: metrics.roc_auc_score([0, 1], [0.1, np.nan]),
            "y_score contains NaN, first at row 1",
        ),
        (lambda: metrics.roc_auc_score([0, 1], [0.1, np.inf]), "infinity"),
        (lambda: metrics.roc_auc_score([], []), "empty"),
        (lambda: metrics.roc_auc_score([0, 1, 1], [0.1, 0.2]), "inconsistent numbers"),
        (lambda: metrics.roc_auc_score([0.2, 0.9], [0, 1]), "continuous"),
        (lambda: metrics.roc_auc_score([0, 1], ["a", "b"]), "real numbers"),
        (lambda: metrics.roc_auc_score([0, 1], np.eye(2)), r"predict_proba\(X\)\[:, 1\]"),
        (lambda: metrics.roc_auc_score([0, 1, 2], np.eye(3)), "multi_class"),
        (lambda: metrics.roc_auc_score([0, 1, 2], 2 * np.eye(3), multi_class="ovr"), "sum to 1"),
        (lambda: metrics.roc_curve(["a", "b"], [0, 1]), "which is the pos_label"),
        (lambda: metrics.roc_curve([0, 1], [0, 1], pos_label="1"), "not among the labels"),
        (lambda: metrics.det_curve([1, 1], [0, 1]), "only one"),
        (lambda: metrics.optimal_threshold([0, 1], [0, 1], fn_cost=3), "criterion='cost'"),
        (lambda: metrics.auc([0, 2, 1], [0, 0, 0]), "does both"),
    ],
)
def test_unusable_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

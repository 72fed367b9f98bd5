import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import UndefinedMetricWarning

from fastclf import metrics
from tests.twins import both

ONE_CLASS_A_ROW = [
    ("balanced_accuracy_score", {}),
    ("balanced_accuracy_score", {"adjusted": True}),
    ("matthews_corrcoef", {}),
    ("cohen_kappa_score", {}),
    ("cohen_kappa_score", {"weights": "linear"}),
    ("cohen_kappa_score", {"weights": "quadratic"}),
]
ANY_TARGET = [
    ("hamming_loss", {}),
    ("zero_one_loss", {}),
    ("zero_one_loss", {"normalize": False}),
    ("multilabel_confusion_matrix", {}),
    ("precision_recall_fscore_support", {"beta": 0.5, "zero_division": 1, "average": None}),
    *(
        (name, {"average": average, "zero_division": 0, **options})
        for average in (None, "micro", "macro", "weighted")
        for name, options in [
            ("jaccard_score", {}),
            *(("fbeta_score", {"beta": beta}) for beta in (0, 3, np.inf)),
        ]
    ),
]


def noisy_labels(n_rows, n_classes, rng):
    true = rng.permutation(n_rows) % n_classes
    return true, np.where(rng.random(n_rows) < 0.6, true, rng.integers(n_classes, size=n_rows))


@pytest.mark.parametrize(("name", "options"), ONE_CLASS_A_ROW + ANY_TARGET)
@pytest.mark.parametrize(("n_rows", "n_classes"), [(30, 2), (200, 7), (25_000, 300)])
def test_class_metrics_equal_scikit_learns(name, options, n_rows, n_classes, rng):
    true, predicted = noisy_labels(n_rows, n_classes, rng)
    for weights in None, rng.random(n_rows):
        assert_allclose(*both(name, true, predicted, sample_weight=weights, **options), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *ANY_TARGET,
        ("multilabel_confusion_matrix", {"samplewise": True, "labels": [2, 0]}),
        ("jaccard_score", {"average": "samples", "zero_division": 1}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, np.asfortranarray])
def test_multilabel_metrics_equal_scikit_learns(name, options, form, rng):
    true, predicted = rng.integers(2, size=(2, 3000, 4))
    for weights in None, rng.random(3000):
        ours, theirs = both(name, form(true), form(predicted), sample_weight=weights, **options)
        assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(("name", "options"), ONE_CLASS_A_ROW + ANY_TARGET[:5])
def test_whole_weights_equal_repeated_rows_for_any_label_type(name, options, rng):
    true, predicted = noisy_labels(1500, 3, rng)
    counts, names = rng.integers(4, size=1500), np.array(["ash", "elm", "oak"])
    metric = getattr(metrics, name)
    expected = metric(true.repeat(counts), predicted.repeat(counts), **options)
    for form in np.asarray, list, pd.Series, pd.Categorical:
        found = metric(form(names[true]), form(names[predicted]), sample_weight=counts, **options)
        assert_allclose(found, expected)


def test_more_kinds_of_text_than_the_hash_table_holds(rng):
    true, predicted = (side.astype(str) for side in noisy_labels(12_000, 6000, rng))
    assert metrics.accuracy_score(true, predicted) == np.mean(true == predicted)


def test_kappa_takes_its_distances_from_the_order_of_the_labels(rng):
    options = {"labels": [3, 9, 0, 2], "weights": "quadratic"}
    assert_allclose(*both("cohen_kappa_score", *noisy_labels(99, 5, rng), **options))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_correlation_is_exact_when_one_class_dwarfs_the_other(scale):
    tn, fp, fn, tp = cells = [10**17, 3, 5, 11]
    squared = Fraction((tp * tn - fp * fn) ** 2, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    weights = np.array(cells, float) * scale
    found = metrics.matthews_corrcoef([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=weights)
    assert found == pytest.approx(math.sqrt(squared), rel=1e-12)


def test_agreement_with_one_class():
    assert metrics.matthews_corrcoef([0, 1, 1], [1, 1, 1]) == 0
    with pytest.warns(UndefinedMetricWarning, match="two classes"):
        assert metrics.cohen_kappa_score([1, 1], [1, 1], replace_undefined_by=1) == 1
    with pytest.warns(UndefinedMetricWarning, match="two classes"):
        assert math.isnan(metrics.balanced_accuracy_score([1, 1], [1, 1], adjusted=True))
    with pytest.warns(UserWarning, match="y_true lacks"):
        assert metrics.balanced_accuracy_score([0, 0], [0, 1]) == 0.5


def test_likelihood_ratios(rng):
    true, predicted = noisy_labels(50, 2, rng)
    for labels in None, [1, 0]:
        assert_allclose(*both("class_likelihood_ratios", true, predicted, labels=labels))
    with pytest.warns(UndefinedMetricWarning, match=r"LR\+"):
        assert metrics.class_likelihood_ratios([0, 1], [0, 1], replace_undefined_by=1) == (1, 0)


def test_sensitivity_specificity_and_error_rate_read_the_confusion_matrix():
    true = ["ill"] * 4 + ["well"] * 10
    predicted = ["ill"] * 3 + ["well"] * 9 + ["ill"] * 2
    assert metrics.sensitivity_score(true, predicted, pos_label="ill") == 3 / 4
    assert metrics.specificity_score(true, predicted, pos_label="ill") == 8 / 10
    assert metrics.error_rate(true, predicted) == 3 / 14


@pytest.mark.parametrize("shape", [(60,), (60, 3)])
def test_specificity_is_the_recall_of_the_other_classes(shape, rng):
    true, predicted = rng.integers(4 if len(shape) == 1 else 2, size=(2, *shape))
    weights = rng.random(60)
    matrices = both("multilabel_confusion_matrix", true, predicted, sample_weight=weights)[1]
    (tn, fp), support = matrices[:, 0].T, matrices[:, 1].sum(axis=1)
    expected = {
        None: tn / (tn + fp),
        "micro": tn.sum() / (tn + fp).sum(),
        "weighted": np.average(tn / (tn + fp), weights=support),
    }
    for average, value in expected.items():
        found = metrics.specificity_score(true, predicted, average=average, sample_weight=weights)
        assert_allclose(found, value)


def test_specificity_without_negatives_is_undefined():
    with pytest.warns(UndefinedMetricWarning, match="no negative"):
        assert metrics.specificity_score([1, 1], [1, 0], sample_weight=[0.1, 0.7]) == 0


@pytest.mark.parametrize(
    "options",
    [{}, {"digits": 5}, {"labels": [2, 0], "target_names": ["a rather long name", "b"]}],
)
@pytest.mark.parametrize("shape", [(40,), (40, 3)])
def test_the_report_equals_scikit_learns(options, shape, rng):
    true, predicted = rng.integers(3 if len(shape) == 1 else 2, size=(2, *shape))
    ours, theirs = both("classification_report", true, predicted, zero_division=0, **options)
    assert ours == theirs
    options = {**options, "output_dict": True, "sample_weight": rng.random(40), "zero_division": 0}
    ours, theirs = both("classification_report", true, predicted, **options)
    assert list(ours) == list(theirs)
    assert all(ours[line] == pytest.approx(theirs[line]) for line in theirs)


def test_the_report_loses_no_class_to_a_namesake():
    with pytest.raises(ValueError, match="one name"):
        metrics.classification_report(["accuracy", "b"], ["accuracy", "b"], output_dict=True)


def test_counts_are_integers():
    assert metrics.multilabel_confusion_matrix([0, 1], [0, 1]).dtype == np.int64
    assert_array_equal(
        metrics.precision_recall_fscore_support([0, 1], [0, 1])[3], [1, 1], strict=True
    )


@pytest.mark.parametrize(
    "name", ["balanced_accuracy_score", "matthews_corrcoef", "cohen_kappa_score"]
)
def test_agreement_refuses_an_indicator(name):
    with pytest.raises(ValueError, match="one class a row"):
        getattr(metrics, name)(np.eye(2), np.eye(2))


def test_specificity_tells_few_negatives_from_none():
    assert metrics.specificity_score([1, 0, 0], [1, 0, 1], sample_weight=[1e14, 1, 1]) == 0.5
    flags, weights = sp.csr_array(np.ones((30_000, 2))), np.full(30_000, 0.1)
    options = {"average": None, "zero_division": np.nan, "sample_weight": weights}
    assert np.isnan(metrics.specificity_score(flags, flags, **options)).all()

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import UndefinedMetricWarning

from fastclf import metrics
from tests.twins import both

SCORES = ["precision_score", "recall_score", "f1_score"]
LABELS = {
    "bool": np.array([False, True]),
    "gaps": np.array([-7, 0, 3, 100], np.int8),
    "unsigned": np.array([1, 200, 255], np.uint8),
    "far apart": np.array([-(2**62), 5, 2**62, 2**62 + 1]),
    "floats": np.array([-1, 2, 4], np.float32),
    "text": np.array(["10", "9", "oak", "oaks"]),
    "objects": np.array(["ash", "elm", "oak"], object),
    "many": np.arange(400),
}


@pytest.mark.filterwarnings("ignore:The matrix has one class")
@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("n_rows", [1, 5, 1001, 400_003])
def test_the_counting_pass_equals_a_plain_count(kind, n_rows, rng):
    classes = LABELS[kind]
    true, predicted = rng.integers(len(classes) - 1, size=(2, n_rows))
    true[-1] = len(classes) - 1  # a class that any sample would miss
    for weights in None, rng.integers(1, 4, n_rows) / 4:
        expected = np.zeros((len(classes), len(classes)))
        np.add.at(expected, (true, predicted), 1 if weights is None else weights)
        present = np.union1d(true, predicted)
        arguments = classes[true], classes[predicted]
        found = metrics.confusion_matrix(*arguments, sample_weight=weights)
        assert_array_equal(found, expected[np.ix_(present, present)])
        accuracy = metrics.accuracy_score(*arguments, sample_weight=weights)
        assert accuracy == expected.trace() / expected.sum()


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
@pytest.mark.parametrize("labels", [None, [3, 0, 9]])
def test_the_confusion_matrix_equals_scikit_learns(normalize, labels, rng):
    true, predicted, counts = rng.integers(4, size=(3, 50))
    for weights in None, counts, counts / 3:
        options = {"normalize": normalize, "labels": labels, "sample_weight": weights}
        assert_allclose(*both("confusion_matrix", true, predicted, **options), strict=True)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
@pytest.mark.parametrize("labels", [None, [4, 1, 7, 0]])
@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
def test_class_averages_equal_scikit_learns(name, average, labels, zero_division, rng):
    true, predicted = rng.integers(4, size=40), rng.integers(1, 5, 40)
    options = {"average": average, "labels": labels, "zero_division": zero_division}
    for weights in None, rng.random(40):
        assert_allclose(*both(name, true, predicted, sample_weight=weights, **options))


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted", "samples"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame])
def test_multilabel_averages_equal_scikit_learns(name, average, form, rng):
    true, predicted = rng.integers(2, size=(2, 40, 4))
    for labels, weights in (None, None), ([2, 0], rng.random(40)):
        options = {
            "average": average,
            "labels": labels,
            "sample_weight": weights,
            "zero_division": 1,
        }
        assert_allclose(*both(name, form(true), predicted, **options))
        assert_allclose(*both("accuracy_score", form(true), form(predicted), sample_weight=weights))


@pytest.mark.parametrize("name", SCORES)
def test_binary_scores_follow_pos_label(name):
    for label in "ab":
        assert_allclose(*both(name, list("aabbb"), list("abbba"), pos_label=label))


def test_chosen_labels_must_be_of_the_classes_kind():
    with pytest.raises(ValueError, match="labels holds strings"):
        metrics.f1_score([0, 1], [0, 1], labels=["0", "1"], average="macro")
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02"]))
    assert metrics.f1_score(days, days, labels=days.tolist(), average="macro") == 1


def test_zero_over_zero_warns():
    with pytest.warns(UndefinedMetricWarning, match="no predicted samples"):
        assert metrics.precision_score([0, 1], [0, 0]) == 0


def test_equal_values_match_whatever_their_types():
    true = 2**60 + np.array([0, 1, 1, 0])
    for predicted in true.astype(object), true.astype(np.uint64), pd.array(true, "Int64"):
        assert metrics.accuracy_score(true, predicted) == 1
        assert metrics.accuracy_score(true[[1, 0, 0, 1]], predicted) == 0
    assert metrics.f1_score([True, False, True], [1.0, 0.0, 1.0]) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([0, 1], ["0", "1"], "mix of label types"),
        ([0, 1], [0.2, 0.9], "y_pred is continuous"),
        (np.zeros(5000), np.r_[np.zeros(4999), 0.5], "y_pred is continuous"),
        ([0, np.nan], [0, 1], "y_true contains NaN"),
        ([0, 1], [0, 1, 1], "inconsistent numbers"),
        ([], [], "empty"),
        ([0, 1], np.eye(2), "shapes are"),
        ([[0, 2], [1, 0]], np.eye(2), "multiclass-multioutput"),
        ([0, 1, 2], [0, 1, 2], "cannot score multiclass"),
        (["a", "b"], ["a", "b"], "pos_label=1 is not among the labels"),
    ],
)
def test_unusable_labels_name_their_cause(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metrics.f1_score(true, predicted)


@pytest.mark.parametrize(
    "multioutput", ["raw_values", "uniform_average", "variance_weighted", [1, 3, 2]]
)
@pytest.mark.parametrize("n_rows", [2, 200_001])
def test_r2_equals_scikit_learns(multioutput, n_rows, rng):
    true, noise = rng.normal(size=(2, n_rows, 3)) * [1, 10, 100]
    for weights in None, rng.random(n_rows):
        options = {"multioutput": multioutput, "sample_weight": weights}
        assert_allclose(*both("r2_score", true, true + noise / 2, **options))


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e15)])
def test_r2_ignores_units_and_offsets(unit, offset):
    true, predicted = np.array([[1, 2, 3], [1, 2, 4]]) * unit + offset
    assert metrics.r2_score(true, predicted) == pytest.approx(0.5)


def test_r2_of_a_constant_target_is_not_rounding_noise():
    assert metrics.r2_score([0.1] * 3, [0.1] * 3) == 1
    assert metrics.r2_score([0.1] * 3, [0.1, 0.1, 0.2]) == 0
    assert metrics.r2_score([0.1] * 3, [0.1, 0.1, 0.2], force_finite=False) == -np.inf

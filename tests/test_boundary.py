"""Data as people hold it gives the result of a clean array, or an error that names the cause."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fastclf._boundary import training_features
from fastclf.linear_model import LogisticRegression
from fastclf.metrics import accuracy_score
from fastclf.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastclf.tree import DecisionStumpClassifier
from tests.samples import blobs

X, y = blobs(90)
X = (4 * X).round().clip(0)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def wide_indices(array):
    matrix = sp.csr_array(array)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def halves_out_of_order(array):
    """CSR in which each value is stored as two halves, with the columns falling."""
    n_rows, width = array.shape
    indices = np.tile(np.arange(width)[::-1], 2 * n_rows)
    data = np.tile(array[:, ::-1] / 2, 2).ravel()
    return sp.csr_matrix((data, indices, 2 * width * np.arange(n_rows + 1)), array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.asarray,
    **{
        dtype: lambda a, d=dtype: a.astype(d) for dtype in ("u1", "i8", "f2", "f4", ">f8", "g", "O")
    },
    "pandas": lambda a: pd.DataFrame(a, columns=list("abcd")),
    "nullable": lambda a: pd.DataFrame(a).astype("Int64"),
    "polars": lambda a: pl.DataFrame(a, schema=list("abcd"), orient="row"),
    "csc": sp.csc_array,
    "coo": sp.coo_matrix,
    "64-bit csr": wide_indices,
    "untidy csr": halves_out_of_order,
}


def contents(data):
    return (data.data, data.indices) if getattr(data, "format", "") == "csr" else ()


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_features_gives_the_same_model_and_is_left_alone(classifier, form):
    expected = clone(classifier).fit(X, y).predict_proba(X)
    data = FORMS[form](X.copy())
    before = copy.deepcopy(data)
    assert_allclose(classifier.fit(data, y).predict_proba(data), expected, atol=1e-5)
    assert_array_equal(contents(data), contents(before))
    assert_array_equal(data.toarray() if sp.issparse(data) else np.asarray(data), X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["10", "2", "x"])[y],
        np.array([b"a", b"b", b"c"])[y],
        np.array(["a", "b", "c"], np.dtypes.StringDType())[y],
        y > 0,
        (y - 1).astype(">i2"),
        y.astype(np.float16),
        y.astype(object),
        np.datetime64("2020-01-01") + y,
        pd.Series(2**60 + 1 + y, dtype="Int64"),
        pd.Series(y).map({0: "low", 1: "mid", 2: "high"}),
        pd.Categorical.from_codes(y, ["z", "a", "m", "unused"]),
        pl.Series(np.array(["a", "b", "c"])[y]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_they_went_in(classifier, labels):
    given = np.asarray(labels).tolist()
    classes, codes = np.unique(np.array(given, object), return_inverse=True)
    expected = classes[clone(classifier).fit(X, codes).predict(X)].tolist()
    predicted = classifier.fit(X, labels).predict(X).tolist()
    assert predicted == expected
    assert type(predicted[0]) is type(given[0])
    assert classifier.score(X, labels) == np.mean(np.array(predicted) == np.array(given))


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float32, str])
def test_many_labels_with_gaps_are_coded_like_few(dtype):
    labels = np.array([3, 9, 120], dtype)[np.arange(3000) // 1000]
    model = DecisionStumpClassifier().fit(np.arange(3000)[:, None] // 2000, labels)
    assert_array_equal(model.classes_, np.unique(labels), strict=True)
    assert model.predict([[1]]) == labels[-1]


@pytest.mark.parametrize("model", [DecisionStumpClassifier, LogisticRegression])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_whole_weights_equal_repeats_and_zero_equals_dropping(model, class_weight, rng):
    weights = rng.integers(0, 4, len(y))
    rows = np.where(weights[:, None] > 0, X, 1e300)
    repeated = model(class_weight=class_weight).fit(X.repeat(weights, 0), y.repeat(weights))
    weighted = model(class_weight=class_weight).fit(rows, y, weights)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_a_clean_array_is_not_copied(classifier):
    for array in X, X.astype(np.float32), read_only(X):
        assert training_features(classifier, array) is array


def spoiled(value):
    rows = X.copy()
    rows[7, 2] = value
    return rows


def corrupt_csr(index):
    matrix = sp.csr_array(X)
    matrix.indices[5] = index
    return matrix


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (spoiled(np.inf), "infinity, first at row 7, column 2"),
        (sp.csr_array(spoiled(-np.inf)), "infinity, first at row 7, column 2"),
        (np.ma.masked_invalid(spoiled(np.nan)), "masked"),
        (X[:0], "0 sample"),
        (X[:, :0], "0 feature"),
        (X[:, 0], "2D array"),
        (X + 1j, "Complex"),
        (np.full(X.shape, "red"), "red"),
        (corrupt_csr(4), "corrupt"),
        (corrupt_csr(-1), "corrupt"),
    ],
)
def test_unusable_features_are_refused_by_fit_and_predict(classifier, rows, message):
    with pytest.raises(ValueError, match=message):
        classifier.fit(rows, y)
    with pytest.raises(ValueError, match=message):
        classifier.fit(X, y).predict(rows)


def test_nan_is_found_at_the_end_of_a_large_array():
    rows = np.zeros((500_000, 4))
    rows[-1, -1] = np.nan
    model = LogisticRegression().fit(X * [1, 1, 1, 0], y)  # its coefficient is 0
    for call in model.predict, lambda rows: model.fit(rows, np.arange(len(rows)) % 2):
        with pytest.raises(ValueError, match="NaN, first at row 499999, column 3"):
            call(rows)


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("last_weight", [0, 1])
def test_the_stump_finds_infinity_while_it_bins(value, last_weight):
    rows, weights = np.zeros((50_000, 4)), np.ones(50_000)
    rows[-1, -1], weights[-1] = value, last_weight
    with pytest.raises(ValueError, match="infinity, first at row 49999, column 3"):
        DecisionStumpClassifier().fit(rows, np.arange(50_000) % 2, weights)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dates_are_not_taken_for_numbers(classifier, frame):
    days = np.array(["2020-01-01", "NaT"], "M8[ms]")
    with pytest.raises(ValueError, match="Column 'day' of X holds"):
        classifier.fit(frame({"size": [1.0, 2.0], "day": days}), [0, 1])
    with pytest.raises(ValueError, match="y must hold real numbers"):
        KNeighborsRegressor().fit([[0], [1]], days - days[0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_output_keeps_its_own_labels(frame):
    outputs = {"id": [2**60, 2**60 + 1], "flag": [0.0, 1.0], "name": ["a", "b"]}
    predicted = KNeighborsClassifier(1).fit([[0], [1]], frame(outputs)).predict([[0], [1]])
    assert predicted.T.tolist() == list(outputs.values())


def test_integers_that_no_dtype_holds_stay_distinct(classifier):
    labels = [2**63, 2**63 + 1, -1]
    assert classifier.fit([[0], [1], [2]], labels).classes_.tolist() == sorted(labels)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_is_named(classifier, frame):
    with pytest.raises(ValueError, match="Column 'colour' of X has values that are not numbers"):
        classifier.fit(frame({"size": [1, 2], "colour": ["red", "blue"]}), [0, 1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (y[1:], "inconsistent numbers of samples: 90 and 89"),
        (y + 0.5, "continuous"),
        (np.where(y == 2, np.nan, y), "NaN, first at row 2"),
        (["a", None] * 45, "missing value, first at row 1"),
        (pd.array([True, None] * 45), "missing value, first at row 1"),
        (["a", np.nan] * 45, "missing value, first at row 1"),
        (["1", 1] * 45, "all numbers or all text"),
        (None, "requires y"),
    ],
)
def test_unusable_labels_are_refused(classifier, labels, message):
    with pytest.raises(ValueError, match=message):
        classifier.fit(X, labels)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (y - 1, "Negative"),
        (0 * y, "zero"),
        (y[1:], "shape"),
        (np.full(90, np.nan), "NaN"),
        (np.full(90, 1e307), "too large"),
    ],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        DecisionStumpClassifier().fit(X, y, weights)


def test_a_misspelt_class_weight_is_refused(classifier):
    with pytest.raises(ValueError, match=r"lists \['1'\]"):
        classifier.set_params(class_weight={"1": 2}).fit(X, y)


def test_columns_must_match_in_number_and_order(classifier):
    frame = FORMS["pandas"](X)
    with pytest.raises(ValueError, match="same order"):
        classifier.fit(frame, y).predict(frame[list("dcba")])
    with pytest.raises(ValueError, match="has 3 features"):
        classifier.fit(X, y).predict(X[:, :3].copy())
    assert not hasattr(classifier, "feature_names_in_")


def test_a_failed_fit_changes_nothing(classifier):
    with pytest.raises(ValueError, match="continuous"):
        classifier.fit(X, y + 0.5)
    with pytest.raises(NotFittedError):
        classifier.predict(X)
    expected = classifier.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="continuous"):
        classifier.fit(X[:, :2], y + 0.5)
    assert_array_equal(classifier.predict(X), expected)


def test_every_parameter_is_checked(classifier):
    for name in classifier.get_params():
        with pytest.raises(ValueError, match=f"The '{name}' parameter"):
            clone(classifier).set_params(**{name: object()}).fit(X, y)


@pytest.mark.parametrize(
    "form", [pd.Series, lambda v: pd.Series(v, dtype="category"), pl.Series, list]
)
def test_a_long_column_of_text_keeps_its_values_and_its_gaps(form, rng):
    labels = rng.choice(["oak", "elm", "", "élan"], 3000).tolist()
    model = KNeighborsClassifier(1).fit(np.arange(3000)[:, None], form(labels))
    assert model.predict(np.arange(3000)[:, None]).tolist() == labels
    with pytest.raises(ValueError, match="missing value, first at row 3000"):
        model.fit(np.arange(3001)[:, None], form([*labels, None]))


@pytest.mark.parametrize("shape", [(30_001, 7), (7, 30_001)])
def test_large_tables_of_any_layout_and_type_keep_their_values(shape, rng):
    values = rng.integers(99, size=shape)
    for table in values, np.asfortranarray(values / 1), pd.DataFrame(values):
        assert_array_equal(KNeighborsClassifier(1).fit(table, values[:, 0] > 50)._fit_X, values)


def test_arrow_arrays_are_labels():
    assert accuracy_score(pa.array(["a", "b"]), pa.chunked_array([["a"], ["a"]])) == 0.5


def test_complex_weights_are_refused():
    with pytest.raises(ValueError, match="sample_weight must hold real numbers"):
        accuracy_score([0, 1], [0, 1], sample_weight=[1j, 2])

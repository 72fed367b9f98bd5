from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from fastclf import preprocessing
from fastclf.preprocessing import MinMaxScaler, StandardScaler

SCALERS = [
    ("StandardScaler", {}),
    ("StandardScaler", {"with_mean": False}),
    ("StandardScaler", {"with_std": False}),
    ("MinMaxScaler", {}),
    ("MinMaxScaler", {"feature_range": (-2, 3), "clip": True}),
]


def table(n_rows, rng):
    X = rng.normal(size=(n_rows, 11)) * np.logspace(-3, 3, 11) + 5
    X[:, 3] = 0.1
    X[::3, 5] = np.nan
    return X


def assert_same_attributes(found, expected):
    for name, value in vars(expected).items():
        if name.endswith("_") and value is not None:
            assert_allclose(getattr(found, name), value, rtol=1e-9, atol=1e-20, err_msg=name)


@pytest.mark.parametrize(("name", "options"), SCALERS)
@pytest.mark.parametrize("n_rows", [5, 60_001])
def test_scalers_equal_scikit_learns(name, options, n_rows, rng):
    X, new = table(n_rows, rng), 2 * table(9, rng)
    ours, theirs = (
        getattr(m, name)(**options).fit(X) for m in (preprocessing, sklearn.preprocessing)
    )
    assert_same_attributes(ours, theirs)
    for method in "transform", "inverse_transform":
        assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new), atol=1e-9)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_batches_equal_one_fit(scaler, rng):
    X, grown = table(100, rng), scaler()
    X[:10, 0] = np.nan
    for batch in np.split(X, [1, 10, 70]):
        grown.partial_fit(batch)
    whole = scaler().fit(X)
    assert_same_attributes(grown, whole)
    assert_array_equal(grown.fit(X).transform(X), whole.transform(X))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.csc_matrix])
def test_weights_equal_repeated_rows(form, rng):
    X, counts = table(50, rng) * (rng.random((50, 11)) < 0.7), rng.integers(3, size=50)
    X[counts == 0, 0] = 1e30
    found = StandardScaler(with_mean=False).fit(form(X), sample_weight=counts)
    expected = StandardScaler(with_mean=False).fit(X.repeat(counts, axis=0))
    assert_same_attributes(found, expected)
    assert_allclose(sp.csr_array(found.transform(form(X))).toarray(), expected.transform(X))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_variance_is_exact_beside_a_huge_mean_and_a_far_first_row(form, rng):
    X = 1.7e9 + rng.normal(size=(3000, 2)) / 1000
    X[0, 1] = 0.5
    exact = [[Fraction(value) for value in column] for column in X.T.tolist()]
    expected = [float(sum(v * v for v in c) / 3000 - (sum(c) / 3000) ** 2) for c in exact]
    scaler = StandardScaler(with_mean=False).fit(form(X))
    assert_allclose(scaler.scale_**2, expected, rtol=1e-11)


def test_a_constant_becomes_zero_and_a_tiny_spread_is_kept():
    X = np.array([[0.1, 1e-20], [0.1, 3e-20]] * 50)
    assert_allclose(StandardScaler().fit_transform(X)[:2], [[0, -1], [0, 1]])
    assert_array_equal(MinMaxScaler().fit_transform(X)[:2], [[0, 0], [0, 1]])


def test_the_ends_of_a_timestamp_column_map_exactly(rng):
    scaled = MinMaxScaler().fit_transform(1.7e9 + rng.random((99, 20)))
    assert_array_equal([scaled.min(axis=0), scaled.max(axis=0)], [[0] * 20, [1] * 20])


def test_repeated_sparse_entries_count_as_their_sum():
    X = sp.csr_array(([1.0, 2, 4, 5], [1, 1, 0, 1], [0, 3, 4]), shape=(2, 2))
    assert_allclose(StandardScaler(with_mean=False).fit(X).var_, [4, 1])


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_input_is_changed_only_on_request_and_never_by_a_failure(scaler, rng):
    X = rng.normal(size=(9, 3)).astype(np.float32)
    before = X.copy()
    expected = scaler().fit_transform(X)
    assert_array_equal(X, before)
    in_place = scaler(copy=False).fit(X)
    X[8, 2] = np.inf
    for method in in_place.transform, in_place.partial_fit, scaler().fit(before).transform:
        with pytest.raises(ValueError, match="infinity, first at row 8, column 2"):
            method(X)
    assert_array_equal(X[:8], before[:8])
    assert in_place.transform(before) is before
    assert_array_equal(before, expected, strict=True)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_names(scaler, library):
    frame = pd.DataFrame({"a": [1, 2], "b": [True, False]}, index=[7, 9])
    fitted = scaler().set_output(transform=library).fit(frame)
    assert list(fitted.transform(frame).columns) == ["a", "b"]
    assert_allclose(fitted.inverse_transform(fitted.transform(frame)), [[1, 1], [2, 0]])


def test_the_same_bits_on_any_number_of_threads(rng):
    X = table(100_000, rng)
    expected = StandardScaler().fit_transform(X)
    with threadpool_limits(1):
        assert_array_equal(StandardScaler().fit_transform(X), expected)


def test_what_cannot_be_scaled_is_refused():
    with pytest.raises(ValueError, match="with_mean=False"):
        StandardScaler().fit(sp.eye_array(2))
    with pytest.raises(TypeError, match="MaxAbsScaler"):
        MinMaxScaler().fit(sp.eye_array(2))
    for scaler in StandardScaler(), MinMaxScaler():
        with pytest.raises(ValueError, match="too large"):
            scaler.fit([[1e308], [-1e308]])
        with pytest.raises(ValueError, match="2 features"):
            scaler.fit([[1], [2]]).inverse_transform([[1, 2]])


def test_a_full_sparse_column_has_no_zeros_however_its_weights_round():
    X = sp.csr_array(np.tile([1, np.nan], (30_000, 1)))
    scaler = StandardScaler(with_mean=False).fit(X, sample_weight=np.full(30_000, 0.1))
    assert_allclose([scaler.mean_, scaler.scale_], [[1, np.nan]] * 2)


def test_a_sparse_frame_stays_sparse():
    frame = pd.DataFrame(4 * np.eye(2)).astype(pd.SparseDtype(float, 0))
    assert_array_equal(
        StandardScaler(with_mean=False).fit_transform(frame).toarray(), 2 * np.eye(2)
    )

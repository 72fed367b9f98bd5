"""Seeded odd input for every model and metric. CI also runs this with bounds checks on."""

import contextlib
import inspect
import itertools
import zlib

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils import get_tags

from fastclf import metrics
from tests.catalogue import MODELS, answer, answer_method, counted_rows, fitted, name_of

pytestmark = pytest.mark.filterwarnings("ignore")
every_model = pytest.mark.parametrize("model", MODELS, ids=name_of)
X, y = counted_rows()
CLEAR = ValueError, TypeError, NotImplementedError


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def disguised(values, rng):
    """The same small whole numbers, in another dtype, byte order, layout and container."""
    dtype = np.dtype(rng.choice(["f8", "f2", "g", "i1", "u2", "i4", "u8", "O"]))
    array = values.astype(dtype.newbyteorder() if rng.random() < 0.4 else dtype)
    match rng.integers(7):
        case 0:
            return np.asfortranarray(array)
        case 1:
            return array[::-1].copy()[::-1]
        case 2:
            return array.repeat(3, axis=-1)[..., ::3]
        case 3 if dtype.kind != "O":
            unaligned = np.frombuffer(b"_" + array.tobytes(), array.dtype, offset=1)
            return unaligned.reshape(array.shape)
        case 4:
            return np.ma.array(array, mask=False)
        case 5:
            return values.tolist()
    return array


def scrambled(values, rng):
    """CSR with each entry in two halves, in any order, and with stored zeros."""
    columns = rng.permuted(np.tile(np.arange(values.shape[1]), (len(values), 2)), axis=1)
    data, indptr = np.take_along_axis(values, columns, 1) / 2, np.arange(len(values) + 1)
    return sp.csr_array((data.ravel(), columns.ravel(), indptr * columns.shape[1]), values.shape)


@every_model
def test_any_form_of_any_shape_gives_the_clean_answer(model):
    rng = seeded(name_of(model))
    for n_rows, n_columns in zip(rng.integers(40, 260, 6), [1, 2, 7, 9, 17, 33], strict=True):
        rows, targets = counted_rows(n_rows, n_columns)
        queries = rows[: rng.integers(1, 40)]
        try:
            expected = answer(fitted(model, rows, targets), queries)
        except np.linalg.LinAlgError:  # a class has fewer rows than columns
            continue
        odd = fitted(model, disguised(rows, rng), disguised(targets, rng))
        assert_array_equal(answer(odd, disguised(queries, rng)), expected)


@pytest.mark.parametrize("model", [m for m in MODELS if get_tags(m).input_tags.sparse], ids=name_of)
def test_unsorted_and_repeated_indices_are_summed(model):
    rows = np.column_stack([X, np.zeros((len(X), 3))])
    odd, tidy = scrambled(rows, seeded(name_of(model))), sp.csr_array(rows)
    before = odd.indices.copy(), odd.data.copy()
    expected = answer(fitted(model, tidy, y), tidy)
    assert_allclose(answer(fitted(model, odd, y), odd), expected, atol=5e-3)
    assert_array_equal((odd.indices, odd.data), before)


def corrupted(part, value):
    rows = sp.csr_array(X)
    getattr(rows, part)[5] = value
    return rows


@every_model
def test_unusable_rows_are_refused(model):
    ready = fitted(model, X, y)
    for rows in [
        *(corrupted("indices", value) for value in (-1, 4, 2**31 - 1)),
        *(corrupted("indptr", value) for value in (-1, 0, 10**6)),
        *(np.ma.masked_equal(X, 1), X + 1j, X[:, :0], X[:0], X[..., None], X[0], 3.0),
    ]:
        with pytest.raises(CLEAR):
            fitted(model, rows, y)
        with pytest.raises(CLEAR):
            answer(ready, rows)
    for rows in X[:, :3], np.c_[X, X]:
        with pytest.raises(ValueError, match="features"):
            answer(ready, rows)


@every_model
def test_a_table_past_the_limit_is_refused_before_it_is_copied(model):
    rows, targets = np.broadcast_to(1.0, (2**31, 1000)), np.broadcast_to(0, 2**31)
    with pytest.raises(ValueError, match="limit is 2,147,483,647"):
        fitted(model, rows, targets)


VALUES = None, -1, 0, 1, 3, 10**6, 0.5, np.nan, True, "rbf", "distance", "logistic", [2, 1], {0: 2}


@every_model
def test_parameters_changed_after_a_fit_give_an_answer_or_an_error(model):
    ready, method = fitted(model, X, y), answer_method(model)
    for name, value in itertools.product(ready.get_params(deep=False), VALUES):
        original = getattr(ready, name)
        setattr(ready, name, value)
        with (
            contextlib.suppress(*CLEAR) if hasattr(ready, method) else pytest.raises(AttributeError)
        ):
            found = getattr(ready, method)(X[:7].copy())
            assert len(found) == 7, (name, value)
            assert np.isfinite(found).all(), (name, value)
        setattr(ready, name, original)
    assert_array_equal(answer(ready, X), answer(fitted(clone(model), X, y), X))


def _takes_a_pair(function):
    parameters = inspect.signature(function).parameters.values()
    required = [one.name for one in parameters if one.default is one.empty]
    return inspect.isfunction(function) and len(required) in (1, 2) and required[0][0] == "y"


METRICS = [name for name in metrics.__all__ if _takes_a_pair(getattr(metrics, name))]


def flat(result):
    if isinstance(result, tuple):
        return np.concatenate([flat(part) for part in result])
    return np.ravel(result)


@pytest.mark.parametrize("name", METRICS)
def test_metrics_take_any_form_and_refuse_misfits(name):
    function, rng = getattr(metrics, name), seeded(name)
    for n_rows in 4, 17, 63, 1025:
        truth, guess = (rng.permutation(n_rows) % 2 + ("deviance" in name) for _ in "ab")
        found = function(disguised(truth, rng), disguised(guess, rng))
        expected = function(truth, guess)
        if isinstance(expected, str):  # a report shows labels as they were given
            assert found.split()[-4:] == expected.split()[-4:]
        else:
            assert_allclose(flat(found).astype(float), flat(expected).astype(float), rtol=1e-12)
    for misfit in guess[1:], guess[:0], np.ma.masked_equal(guess, 1), guess * np.nan, guess + 1j:
        with pytest.raises(CLEAR):
            function(truth, misfit)

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal

from fastclf.preprocessing import PolynomialFeatures


@pytest.mark.parametrize("degree", [1, 2, 5, (0, 3), (2, 2), (3, 4)])
@pytest.mark.parametrize("interaction_only", [False, True])
@pytest.mark.parametrize("include_bias", [False, True])
def test_every_layout_equals_scikit_learns_dense_result(
    degree, interaction_only, include_bias, rng
):
    X = rng.normal(size=(3000, 4)) * (rng.random((3000, 4)) < 0.6)
    options = {"interaction_only": interaction_only, "include_bias": include_bias}
    ours = PolynomialFeatures(degree, **options).fit(X)
    theirs = sklearn.preprocessing.PolynomialFeatures(degree, **options).fit(X)
    expected = theirs.transform(X)
    assert_array_equal(ours.powers_, theirs.powers_)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert_array_equal(ours.transform(X), expected)
    assert_allclose(
        ours.transform(X.astype(np.float32)), expected.astype(np.float32), 1e-5, strict=True
    )
    for form in sp.csr_array, sp.csc_array:
        result = ours.transform(form(X))
        assert (result.format, result.nnz) == (form(X).format, np.count_nonzero(expected))
        assert_array_equal(result.toarray(), expected)
    by_column = ours.set_params(order="F").transform(X)
    assert by_column.flags.f_contiguous
    assert_array_equal(by_column, expected)


def test_degree_zero_is_the_constant():
    assert_array_equal(PolynomialFeatures(0).fit_transform([[2, 3]]), [[1]])
    with pytest.raises(ValueError, match="no columns"):
        PolynomialFeatures(0, include_bias=False).fit([[2, 3]])


def test_sparse_columns_can_outnumber_32_bits():
    X = sp.csr_array(([2.0, 3.0], [99_999, 0], [0, 2]), shape=(1, 100_000))
    result = PolynomialFeatures(include_bias=False).fit_transform(X)
    assert result.data.tolist() == [3, 2, 9, 6, 4]
    assert result.indices.tolist() == [0, 99_999, 100_000, 199_999, 100_000 * 100_003 // 2 - 1]


def test_frames_get_named_products():
    result = (
        PolynomialFeatures()
        .set_output(transform="pandas")
        .fit_transform(pd.DataFrame({"a": [3]}, index=[7]))
    )
    assert result.loc[7].to_dict() == {"1": 1, "a": 3, "a^2": 9}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_too_large_an_expansion_is_refused_with_its_size(form):
    X = form(np.ones((1000, 1000)))
    expansion = PolynomialFeatures(4).fit(X)
    with pytest.raises(ValueError, match=r"1,000 rows and 42,084,793,751 columns.* GB"):
        expansion.transform(X)
    with pytest.raises(ValueError, match="GB"):
        expansion.get_feature_names_out()
    with pytest.raises(ValueError, match="GB"):  # one column, but 2**50 on the way to it
        PolynomialFeatures((50, 50), interaction_only=True).fit_transform(X[:1, :50])
    with pytest.raises(ValueError, match="too large to index"):
        PolynomialFeatures(50).fit(X)

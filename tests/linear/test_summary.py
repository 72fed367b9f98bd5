import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fastclf.linear_model import LinearRegression, LogisticRegression
from tests.samples import blobs, regression_problem

X, y, WEIGHTS = regression_problem(60, 4)
FORMS = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
INTERCEPTS = pytest.mark.parametrize("fit_intercept", [True, False])


def assert_same_table(found, expected, rtol):
    assert_allclose(found.estimates, expected.params.T, rtol)
    assert_allclose(found.standard_errors, expected.bse.T, rtol)
    assert_allclose(found.p_values, expected.pvalues.T, 50 * rtol)
    ends = np.stack([found.lower, found.upper], axis=-1)
    assert_allclose(ends, expected.conf_int(1 - found.confidence), rtol, rtol)


@FORMS
@INTERCEPTS
@pytest.mark.parametrize("weights", [np.ones(60), WEIGHTS + 0.1])
def test_least_squares_agrees_with_statsmodels(form, fit_intercept, weights):
    found = LinearRegression(fit_intercept=fit_intercept).fit(form(X), y, weights).summary(0.9)
    expected = sm.WLS(y, sm.add_constant(X) if fit_intercept else X, weights).fit()
    assert_same_table(found, expected, 1e-9)
    assert_allclose([found.r2, found.adjusted_r2], [expected.rsquared, expected.rsquared_adj])


@FORMS
@INTERCEPTS
@pytest.mark.parametrize(("n_classes", "reference"), [(2, sm.Logit), (3, sm.MNLogit)])
def test_logistic_regression_agrees_with_statsmodels(form, fit_intercept, n_classes, reference):
    rows, labels = blobs(200, 3, n_classes, gap=0.5)
    rows = rows * [1, 100, 0.01] + [5, 0, 0]
    model = LogisticRegression(C=np.inf, fit_intercept=fit_intercept, tol=1e-8)
    found = model.fit(form(rows), labels).summary()
    expected = reference(labels, sm.add_constant(rows) if fit_intercept else rows).fit(disp=0)
    assert_same_table(found, expected, 1e-5)
    assert found.r2 == pytest.approx(expected.prsquared, rel=1e-5 if fit_intercept else 0.01)


@pytest.mark.parametrize(
    ("model", "target"),
    [(LinearRegression(), y), (LogisticRegression(C=np.inf, tol=1e-8), y % 1 > 0.5)],
)
def test_whole_weights_count_rows_and_collinear_terms_have_no_error(model, target):
    counts = np.arange(60) % 3
    repeated = model.fit(X.repeat(counts, axis=0), target.repeat(counts)).summary().standard_errors
    assert_allclose(model.fit(X, target, counts).summary().standard_errors, repeated, 1e-6)
    errors = model.fit(np.column_stack([X, 2 * X[:, -1]]), target, counts).summary().standard_errors
    assert_allclose(errors[1:], [*repeated[1:-1], np.nan, np.nan], 1e-6)


def test_the_table_names_columns_and_outputs():
    frame = pd.DataFrame(X, columns=list("abcd"))
    summary = LinearRegression().fit(frame, np.column_stack([y, 2 * y])).summary()
    assert summary.terms == ["intercept", *"abcd"]
    assert_allclose(summary.standard_errors[1], 2 * summary.standard_errors[0])
    assert "For 1:" in str(summary)


@pytest.mark.parametrize(
    ("model", "rows", "target", "reason"),
    [
        (LogisticRegression(), X, y > 3, "a penalty biases"),
        (LogisticRegression(C=np.inf, class_weight="balanced"), X, y % 1 > 0.5, "class weights"),
        (LogisticRegression(C=np.inf), X, X[:, 0] > 1, "separable"),
        (LogisticRegression(C=np.inf), np.c_[X, y > 6], (y % 1 > 0.5) | (y > 6), "separable"),
        (LinearRegression(positive=True), X, y, "without positive"),
        (LinearRegression(), X[:5], y[:5], "every row exactly"),
    ],
)
def test_a_fit_without_valid_errors_says_why(model, rows, target, reason):
    model.fit(rows, target)
    with pytest.raises(ValueError, match=reason):
        model.summary()

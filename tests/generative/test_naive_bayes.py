import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.naive_bayes as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning

from fastclf import naive_bayes
from fastclf.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from tests.samples import blobs

X, y = blobs(90)
COUNTS, WEIGHTS = X.clip(0).round(), np.arange(90) % 4 + 0.5
CASES = pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in naive_bayes.__all__),
        ("GaussianNB", {"priors": [0.2, 0.3, 0.5], "var_smoothing": 0.1}),
        ("MultinomialNB", {"alpha": np.arange(1.0, 5), "fit_prior": False}),
        ("ComplementNB", {"norm": True}),
        ("BernoulliNB", {"binarize": 1.0, "class_prior": [0.2, 0.3, 0.5]}),
        ("CategoricalNB", {"min_categories": 9, "alpha": 0.1}),
    ],
)


@CASES
def test_fits_are_scikit_learns(name, params):
    weights = None if name == "GaussianNB" else WEIGHTS  # which it leaves out of `epsilon_`
    expected = getattr(theirs, name)(**params).fit(COUNTS, y, weights)
    takes_sparse = expected.__sklearn_tags__().input_tags.sparse
    for form in [np.float32, *[sp.csr_array] * takes_sparse]:
        found = getattr(naive_bayes, name)(**params).fit(form(COUNTS), y, weights)
        for method in "predict_joint_log_proba", "predict_proba", "predict":
            assert_allclose(
                getattr(found, method)(form(COUNTS)), getattr(expected, method)(COUNTS), 1e-6
            )
        assert {key for key in vars(expected) if key.endswith("_")} <= set(vars(found))


@CASES
def test_batches_equal_one_fit(name, params):
    whole, model = (getattr(naive_bayes, name)(**params) for _ in range(2))
    for rows in np.array_split(y.argsort(), 7):
        model.partial_fit(COUNTS[rows], y[rows], [0, 1, 2], WEIGHTS[rows])
        assert_allclose(model.predict_proba(COUNTS).sum(axis=1), 1)
    expected = whole.fit(COUNTS, y, WEIGHTS).predict_joint_log_proba(COUNTS)
    assert_allclose(model.predict_joint_log_proba(COUNTS), expected, 1e-12)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_large_fits_have_the_same_bits_on_any_threads(name):
    rows, labels = blobs(30_000, 20)
    rows = rows.clip(0).round()
    one, many = (getattr(naive_bayes, name)(n_jobs=n).fit(rows, labels) for n in (1, 3))
    assert_array_equal(one.predict_proba(rows), many.predict_proba(rows))
    assert_array_equal(one.predict(rows), getattr(theirs, name)().fit(rows, labels).predict(rows))


def test_constant_features_are_no_evidence():
    model = GaussianNB().fit(np.full((4, 2), 0.1), [0, 0, 0, 1])
    assert_allclose(model.predict_proba([[0.1, 0.1], [9, 9]]), [[0.75, 0.25]] * 2)
    model.fit(np.column_stack([X, np.full(90, 0.1)]), y)
    moved = model.predict_proba(np.column_stack([X, np.full(90, 1e6)]))
    assert_allclose(moved, GaussianNB().fit(X, y).predict_proba(X))


def test_weights_count_in_the_smoothing_too():
    counts, model = np.arange(90) % 4, GaussianNB(var_smoothing=0.1)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).var_
    assert_allclose(model.fit(X, y, counts).var_, expected)


def test_a_timestamp_keeps_its_variance():
    assert_allclose(GaussianNB().fit(COUNTS + 1.7e9, y).var_, GaussianNB().fit(COUNTS, y).var_)


def test_an_unseen_category_is_one_with_no_count():
    model = CategoricalNB().fit([[0], [0], [0], [1]], [0, 0, 0, 1])
    joint = np.array([3 / 4 * 1 / 5, 1 / 4 * 1 / 3])
    assert_allclose(np.exp(model.predict_joint_log_proba([[2], [1e18]])), [joint, joint])


@pytest.mark.parametrize(
    "model", [MultinomialNB(alpha=0), BernoulliNB(alpha=0), CategoricalNB(alpha=0)]
)
def test_without_smoothing_a_class_is_ruled_out_or_all_are(model):
    model.fit([[1, 0], [1, 0], [0, 1]], [0, 0, 1])
    assert_allclose(model.predict_proba([[1, 0], [1, 1]]), [[1, 0], [2 / 3, 1 / 3]])


def test_fractions_of_a_category_are_rounded_down_aloud():
    with pytest.warns(DataConversionWarning, match="rounded down"):
        model = CategoricalNB().fit([[0.9], [1.1]], [0, 1])
    assert model.category_count_[0].tolist() == [[1, 0], [0, 1]]


def test_repeated_sparse_entries_are_summed_before_the_threshold():
    rows = sp.csr_array(([0.6, 0.6, 0.6], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert BernoulliNB(binarize=1).fit(rows, [0, 1]).feature_count_.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (MultinomialNB(), -COUNTS, "Negative values"),
        (CategoricalNB(), COUNTS - 0.5, "Negative values"),
        (CategoricalNB(), COUNTS * 1e12, "the limit is"),
        (BernoulliNB(binarize=None), COUNTS, "between 0 and 1"),
        (GaussianNB(), X * 1e200, "overflow"),
    ],
)
def test_rows_that_have_no_meaning_are_refused(model, rows, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(rows, y)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_many_rows_of_two_classes_get_scikit_learns_probabilities(name, form, rng):
    counts, labels = form(rng.poisson(1.0, (900, 40)).astype(float)), rng.integers(0, 2, 900)
    ours, reference = (getattr(side, name)().fit(counts, labels) for side in (naive_bayes, theirs))
    for method in "predict_proba", "predict_joint_log_proba":
        assert_allclose(getattr(ours, method)(counts), getattr(reference, method)(counts), 1e-10)

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from fastclf import metrics, model_selection, plot
from fastclf.linear_model import LogisticRegression, Perceptron, SGDClassifier, SGDRegressor
from fastclf.neighbors import KNeighborsClassifier
from fastclf.preprocessing import StandardScaler
from fastclf.tree import DecisionStumpClassifier
from tests.samples import blobs

ODD = r"$\nothing{$ <b>"
ROWS, CODES = blobs(60, 2, 2, gap=2)
X, y = pd.DataFrame(ROWS, columns=[ODD, f"{ODD}2"]), np.array([ODD, f"_{ODD}"])[CODES]
PLOTS = {
    "class_scatter": ((X, y), {}),
    "pair_plot": ((X, y), {"features": [ODD]}),
    "decision_boundary": ((LogisticRegression().fit(X, y), X, y), {}),
    "stump_threshold": ((DecisionStumpClassifier().fit(X, y), X, y), {}),
    "roc_curve": ((y, ROWS[:, 0]), {"name": f"_{ODD}"}),
    "precision_recall_curve": ((y, ROWS[:, 0]), {"name": f"_{ODD}"}),
    "confusion_matrix": ((y, y[::-1]), {}),
    "validation_curve": (
        (KNeighborsClassifier(), X, y),
        {"param_name": "class_weight", "param_range": [None, {f"_{ODD}": 2}]},
    ),
}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_given_axes_and_shows_text_as_written(name):
    figure, ax = plt.subplots()
    arguments, options = PLOTS[name]
    assert np.ravel(getattr(plot, name)(*arguments, **options, ax=ax))[0] is ax
    figure.savefig(io.BytesIO(), format="png")  # raises if a label is read as mathematics
    assert any("_$" in text.get_text() for text in figure.findobj(Text))
    assert plt.get_fignums() == [figure.number]


def test_a_scatter_has_each_classs_rows():
    ax = plot.class_scatter(X, y, features=[1, ODD])
    for code, points in enumerate(ax.collections):
        assert_array_equal(points.get_offsets(), ROWS[code == CODES, ::-1])
    assert (ax.get_xlabel(), len(ax.collections)) == (f"{ODD}2", 2)


def test_a_huge_scatter_keeps_all_of_a_rare_class(rng):
    ax = plot.class_scatter(rng.random((100_000, 2)), np.arange(100_000) < 30)
    assert [len(points.get_offsets()) for points in ax.collections] == [10_000, 30]


def test_a_region_has_the_colour_of_its_class():
    rows = [[0, 0], [0, 1], [9, 0]]
    ax = plot.decision_boundary(KNeighborsClassifier(1).fit(rows, [0, 1, 2]), rows, [0, 1, 2])
    corners = ax.images[0].get_array()[[0, -1, 0], [0, 0, -1], :3]
    assert_allclose(corners, [points.get_facecolor()[0, :3] for points in ax.collections])


def test_the_stumps_threshold_parts_the_bars():
    rows, labels = np.arange(100.0)[:, None], np.arange(100) > 36
    ax = plot.stump_threshold(DecisionStumpClassifier().fit(rows, labels), rows, labels)
    (left, edges, _), (right, _, _) = (patch.get_data() for patch in ax.patches)
    assert ax.lines[0].get_xdata()[0] == 36
    assert (left[edges[1:] <= 36].sum(), right[edges[:-1] >= 36].sum()) == (37, 63)


def test_curves_show_their_summaries_and_cut_offs():
    scores = ROWS[:, 1].round(1)
    threshold = metrics.optimal_threshold(CODES, scores)
    ax = plot.roc_curve(CODES, scores)
    assert legend(ax)[0] == f"AUC = {sklearn.metrics.roc_auc_score(CODES, scores):.3f}"
    assert_allclose(
        ax.lines[1].get_xydata()[0], [np.mean(scores[c == CODES] >= threshold) for c in (0, 1)]
    )
    assert len(legend(plot.roc_curve(CODES, -scores, ax=ax))) == 4
    ax = plot.precision_recall_curve(CODES, scores)
    assert legend(ax)[0] == f"AP = {sklearn.metrics.average_precision_score(CODES, scores):.3f}"
    assert_allclose(ax.lines[1].get_xydata(), metrics.break_even_point(CODES, scores))


def test_a_long_curve_keeps_its_shape_in_few_points(rng):
    labels = rng.random(1_000_000) < 0.01
    scores = labels + rng.normal(size=len(labels))
    drawn = plot.roc_curve(labels, scores).lines[0].get_xydata()
    assert len(drawn) < 10_000
    assert metrics.auc(*drawn.T) == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-4)
    drawn = plot.precision_recall_curve(labels, scores).lines[0].get_ydata()
    assert len(drawn) < 10_000
    assert drawn.min() == metrics.precision_recall_curve(labels, scores)[0].min()


def test_a_learning_curve_draws_the_mean_scores():
    ax = plot.learning_curve(KNeighborsClassifier(1), X, y, shuffle=False)
    sizes, _, test = model_selection.learning_curve(KNeighborsClassifier(1), X, y)
    assert_allclose(ax.lines[1].get_data(), [sizes, test.mean(axis=1)])
    assert legend(ax) == ["training", "validation"]


@pytest.mark.parametrize("model", [SGDClassifier("log_loss"), SGDRegressor(), Perceptron()])
def test_loss_curves_of_stochastic_models_depend_on_the_rate(model):
    model = make_pipeline(StandardScaler(), model.set_params(random_state=0))
    ax = plot.loss_curves(model, X, y == y[0], learning_rates=[1e-4, 1e-2])
    assert ax.lines[0].get_ydata()[0] != ax.lines[1].get_ydata()[0]


def test_loss_curves_show_a_slow_a_good_and_a_wild_rate():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    ax = plot.loss_curves(model, X, y, learning_rates=[0.001, 1, 1000])
    ax.figure.savefig(io.BytesIO(), format="png")
    slow, good, wild = (line.get_ydata()[-1] for line in ax.lines)
    assert good < slow < wild
    assert legend(ax) == ["0.001", "1", "1000"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.class_scatter(X, y, features=[0, "height"]), "no column 'height'"),
        (lambda: plot.class_scatter(X, ROWS[:, 0]), "continuous"),
        (lambda: plot.pair_plot(np.ones((2, 11)), [0, 1]), "choose `features`"),
        (
            lambda: plot.decision_boundary(LogisticRegression(), np.ones((2, 3)), [0, 1]),
            "exactly 2",
        ),
        (lambda: plot.roc_curve([1, 1], [0, 1]), "two classes"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()

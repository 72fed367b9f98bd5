import io
import itertools

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError

import fastclf.tree
from fastclf.tree import DecisionTreeClassifier, export_graphviz, export_text, plot_tree

X, y = make_friedman1(200, 5, random_state=0)
HOSTILE = r'<b>"a" & \N $\frac$ &amp;'


def twins(kind):
    target = {"classes": (y // 9).astype(int), "numbers": y, "outputs": np.c_[y, -y]}[kind]
    name = "DecisionTreeClassifier" if kind == "classes" else "DecisionTreeRegressor"
    libraries = fastclf.tree, sklearn.tree
    return [(lib, getattr(lib, name)(max_depth=2).fit(X, target)) for lib in libraries]


@pytest.mark.parametrize("kind", ["classes", "numbers", "outputs"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"show_weights": True, "spacing": 1, "decimals": 1},
        {"max_depth": 0, "feature_names": list("abcde")},
    ],
    ids=str,
)
def test_text_is_scikit_learns(kind, options):
    ours, theirs = (library.export_text(tree, **options) for library, tree in twins(kind))
    assert ours == theirs


@pytest.mark.parametrize("kind", ["classes", "numbers", "outputs"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filled": True, "rounded": True, "proportion": True, "special_characters": True},
        {"max_depth": 1, "node_ids": True, "label": "root", "class_names": True, "filled": True},
        {
            "leaves_parallel": True,
            "rotate": True,
            "feature_names": list("abcde"),
            "impurity": False,
        },
    ],
    ids=str,
)
def test_graphviz_is_scikit_learns(kind, options):
    ours, theirs = (library.export_graphviz(tree, **options) for library, tree in twins(kind))
    assert ours == theirs.replace("[1.0, 30.0, 13.0]", "[1, 30, 13]")  # counts, despite rounding


def test_graphviz_goes_to_a_path_or_a_file(tmp_path):
    tree, file = twins("classes")[0][1], io.StringIO()
    assert export_graphviz(tree, tmp_path / "tree.dot") is export_graphviz(tree, file) is None
    assert (tmp_path / "tree.dot").read_text() == file.getvalue() == export_graphviz(tree)


def test_names_stay_text():
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"a": [HOSTILE, "plain"]}), [0, 1])
    names = {"feature_names": [HOSTILE], "class_names": [HOSTILE, "b"]}
    quoted = r"<b>\"a\" &amp; \\N $\\frac$ &amp;amp;"
    assert export_graphviz(tree, fontname=HOSTILE, **names).count(quoted) == 6
    marked_up = r'&lt;b&gt;"a" &amp; \\N $\\frac$ &amp;amp;'
    assert export_graphviz(tree, special_characters=True, **names).count(marked_up) == 4
    figure = Figure()
    assert plot_tree(tree, ax=figure.subplots(), **names)[0].get_text().count(HOSTILE) == 3
    FigureCanvasAgg(figure).draw()  # which would fail on it as mathematics


def test_rules_name_categories_and_show_tiny_thresholds():
    frame = pd.DataFrame({"sky": ["rain", "snow", "sun", "sun", "sun"], "mass": [0, 0, 0, 0, 4e-9]})
    tree = DecisionTreeClassifier().fit(frame, ["in", "in", "out", "out", "away"])
    assert export_text(tree, feature_names=frame.columns).splitlines() == [
        "|--- sky in {rain, snow}",
        "|   |--- class: in",
        "|--- sky not in {rain, snow}",
        "|   |--- mass <= 2e-09",
        "|   |   |--- class: out",
        "|   |--- mass >  2e-09",
        "|   |   |--- class: away",
    ]


def test_boxes_do_not_overlap():
    figure, tree = Figure((12, 8)), DecisionTreeClassifier(max_leaf_nodes=12).fit(X, y > 14)
    drawn = plot_tree(tree, filled=True, ax=figure.subplots())
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in drawn if text.get_bbox_patch()]
    assert len(boxes) == 23
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("export", [export_text, export_graphviz, plot_tree])
def test_bad_arguments_are_named(export):
    tree = twins("classes")[0][1]
    with pytest.raises(NotFittedError):
        export(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="one fitted tree"):
        export([tree])
    with pytest.raises(ValueError, match="feature_names has 1"):
        export(tree, feature_names=["a"])
    with pytest.raises(ValueError, match="max_depth"):
        export(tree, max_depth=-1)


def test_pure_leaves_take_the_given_colours():
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    source = export_graphviz(tree, filled=True, fill_colors=["red", (0, 0, 1)])
    assert [part[:7] for part in source.split('fillcolor="')[1:]] == [
        "#ffffff",
        "#ff0000",
        "#0000ff",
    ]
    with pytest.raises(ValueError, match="2 colours"):
        export_graphviz(tree, filled=True, fill_colors=["red"])


def test_scikit_learns_best_first_trees_are_shown_as_it_shows_them():
    X, y = make_friedman1(60, random_state=0)
    tree = sklearn.tree.DecisionTreeRegressor(max_leaf_nodes=7).fit(X, y)
    assert export_text(tree) == sklearn.tree.export_text(tree)
    categorical = sklearn.tree.DecisionTreeRegressor(categorical_features=[0]).fit(X.round(), y)
    with pytest.raises(TypeError, match="categories"):
        export_text(categorical)

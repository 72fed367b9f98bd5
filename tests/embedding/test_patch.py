import importlib
import os
import pickle
import subprocess
import sys

import pytest
import sklearn.naive_bayes
import sklearn.tree

import fastclf
from tests.catalogue import counted_rows

X, y = counted_rows()
THEIR_TREE, THEIR_BAYES = sklearn.tree.DecisionTreeRegressor, sklearn.naive_bayes.GaussianNB


@pytest.fixture
def replaced():
    yield fastclf.patch_sklearn(verbose=False)
    fastclf.unpatch_sklearn(verbose=False)


def looked_up(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def test_the_names_that_it_lists_are_ours_until_one_unpatch(replaced, capsys):
    assert fastclf.patch_sklearn() == replaced
    assert "in sklearn.neural_network: MLPClassifier, MLPRegressor" in capsys.readouterr().err
    assert all(looked_up(name) is looked_up(f"fastclf{name[7:]}") for name in replaced)
    assert "sklearn.model_selection.KFold" not in replaced
    assert fastclf.unpatch_sklearn(verbose=False) == replaced
    assert all(looked_up(name).__module__.startswith("sklearn") for name in replaced)


def test_scikit_learn_and_our_own_tools_keep_the_originals(replaced):
    from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor
    from sklearn.tree import DecisionTreeRegressor, export_text

    ours = DecisionTreeRegressor(max_depth=2)
    assert type(ours) is fastclf.tree.DecisionTreeRegressor
    member = GradientBoostingRegressor(n_estimators=2).fit(X, y)[0][0]
    assert type(member) is type(BaggingRegressor().fit(X, y)[0]) is THEIR_TREE
    assert "|--- feature_" in export_text(member)
    assert type(fastclf.benchmark.compare(ours, X, y).sklearn.model) is THEIR_TREE
    assert type(fastclf.to_sklearn(ours.fit(X, y))) is THEIR_TREE


def test_scikit_learns_own_models_still_pickle(replaced):
    for cls in THEIR_TREE, THEIR_BAYES:
        assert type(pickle.loads(pickle.dumps(cls().fit(X, y)))) is cls


def test_a_script_runs_unchanged(tmp_path):
    (tmp_path / "beside.py").write_text("from sklearn.naive_bayes import *")
    (tmp_path / "script.py").write_text("""
import sys, beside
from skl2onnx._supported_operators import RandomForestClassifier
from sklearn.linear_model import Ridge
classes = beside.GaussianNB, Ridge, RandomForestClassifier
print(__name__, *sys.argv[1:], *(cls.__module__.split(".")[0] for cls in classes))
sys.exit(3)
""")
    command = [sys.executable, "-m", "fastclf", tmp_path / "script.py", "-q", "--precompile"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "__main__ -q --precompile fastclf fastclf sklearn\n"
    assert "replaces, in sklearn.linear_model" in done.stderr
    assert done.returncode == 3


@pytest.mark.parametrize("program", [["job/__main__.py"], ["-m", "job"]])
def test_a_program_sees_what_python_itself_shows_it(program, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/__main__.py").write_text("""
import atexit, pickle, sys
class Mine: pass
print(__file__, __package__, sys.argv)
atexit.register(lambda: print(pickle.dumps(Mine)))
""")
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    plain, patched = (
        subprocess.check_output(
            [sys.executable, *runner, *program], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}
        )
        for runner in ([], ["-m", "fastclf"])
    )
    assert patched == plain

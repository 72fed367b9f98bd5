import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

import fastclf
import fastclf_kernels

SOURCES = [
    source
    for package in (fastclf, fastclf_kernels)
    for source in Path(package.__file__).parent.rglob("*.py")
]


def test_importing_is_lazy_and_compiles_nothing(run_python):
    code = """
        import sys
        import fastclf
        print("numba" in sys.modules)
        for name in fastclf.__all__:
            getattr(fastclf, name)
        from fastclf_kernels.runtime.compiler import compile_seconds
        print(compile_seconds(), "matplotlib" in sys.modules)
    """
    assert run_python(code).split() == ["False", "0", "False"]


@pytest.mark.parametrize("module", fastclf._MODULES)
def test_public_names_are_documented(module):
    module = importlib.import_module(f"fastclf.{module}")
    assert all(getattr(module, name).__doc__ for name in module.__all__)


def test_no_two_classes_share_a_name():
    """Numba would run one NamedTuple's code for its namesake."""
    names = [
        node.name
        for source in SOURCES
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    ]
    assert sorted(names) == sorted(set(names))


@pytest.fixture
def run_example(run_python, tmp_path):
    def run(name):
        script = Path(__file__).parents[1] / "examples" / name
        setup = f"import runpy, sys; sys.argv.append({str(tmp_path / 'figure.png')!r})"
        return run_python(f"{setup}; runpy.run_path({str(script)!r})")

    return run


def test_the_fraud_example_lowers_its_cost(run_example, tmp_path):
    usual, chosen = map(int, re.findall(r"cost (\d+)", run_example("fraud.py")))
    assert chosen < usual
    assert (tmp_path / "figure.png").exists()


def test_the_walk_through_meets_each_verdict(run_example):
    verdicts = re.findall("Verdict: (.*)", run_example("bias_and_variance.py"))
    assert verdicts == ["high bias", "high variance", "fine"]


def test_the_polynomial_example_finds_a_middling_degree_and_penalty(run_example):
    degree, alpha = map(float, re.findall(r": (\S+),", run_example("polynomial.py")))
    assert 3 <= degree <= 7
    assert 1e-12 < alpha < 1


def test_a_chain_gets_more_genes_wholly_right(run_example):
    apart, chained, _ = map(float, re.findall(r"rows right (\S+),", run_example("multi_label.py")))
    assert chained > apart


def test_the_quickstart_runs(run_example):
    printed = run_example("quickstart.py")
    assert "if petal width (cm) > 1.6: virginica, else: versicolor" in printed
    assert "Leave-one-out: 0.87" in printed
    assert printed.count("speed-up") == 6


ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.filterwarnings("ignore:::shap")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if b"```python" in p.read_bytes()], ids=lambda page: page.stem
)
def test_the_manuals_examples_run(page):
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {})


@pytest.mark.parametrize("family", fastclf._MODULES)
def test_public_signatures_can_be_inspected(family):
    """That evaluates annotations, some of which name an optional library."""
    module = getattr(fastclf, family)
    members = [getattr(module, name) for name in module.__all__]
    assert all(inspect.signature(member) is not None for member in members if callable(member))

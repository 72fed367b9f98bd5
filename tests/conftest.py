import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from fastclf.linear_model import LogisticRegression
from fastclf.neighbors import KNeighborsClassifier
from fastclf.tree import DecisionStumpClassifier

ROOT = Path(__file__).parents[1]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[KNeighborsClassifier, DecisionStumpClassifier, LogisticRegression])
def classifier(request):
    return request.param()


@pytest.fixture
def run_python():
    """Runs code in a new process, and returns what it printed."""

    def run(code, path=(ROOT, ROOT / "kernels"), **variables):
        settings = {"PYTHONPATH": os.pathsep.join(map(str, path)), **variables}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run

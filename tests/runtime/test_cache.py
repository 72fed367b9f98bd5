"""The compile cache, in real processes that import a scratch copy of the kernels."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastclf_kernels

PROBE = """
from fastclf_kernels.constant import STEP
from fastclf_kernels.runtime import kernel

@kernel
def shifted(values, i):
    return values[i] + STEP
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "fastclf_kernels"
    source = Path(fastclf_kernels.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "constant.py").write_text("STEP = 1\n")
    (copy / "probe.py").write_text(PROBE)
    return copy


@pytest.fixture
def call(package, run_python):
    """Prints the kernel's result, and how many versions of it came from the cache."""

    def run(dtype="f8", index=0, cache=package.parent / "cache", prelude="", **variables):
        code = f"""
            import numpy as np
            from fastclf_kernels.probe import shifted
            {prelude}
            values = np.full(9, 5, "{dtype}")[:2]
            try:
                print(int(shifted(values, {index})), len(shifted.stats.cache_hits))
            except IndexError:
                print("out of bounds")
        """
        variables = {"NUMBA_BOUNDSCHECK": 0, "PYTHONDONTWRITEBYTECODE": 1, **variables}
        return run_python(code, [package.parent], FASTCLF_CACHE_DIR=cache, **variables)

    return run


def test_a_change_in_another_file_is_never_served_stale(call, package):
    assert [call(), call()] == ["6 0", "6 1"]
    (package / "constant.py").write_text("STEP = 2\n")
    assert call() == "7 0"


def test_a_damaged_entry_is_compiled_again(call, package):
    call()
    (entry,) = (package.parent / "cache").glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [call(), call()] == ["6 0", "6 1"]


def test_a_cache_that_cannot_be_written_costs_only_time(call, package):
    assert call(cache=package / "constant.py" / "cache") == "6 0"


def test_bounds_checks_do_not_reuse_unchecked_code(call):
    assert [call(index=3), call(index=3, NUMBA_BOUNDSCHECK=1)] == ["6 0", "out of bounds"]


def test_processes_that_compile_at_once_do_not_poison_it(call):
    dtypes = ["f8", "f4", "i8", "i2"]
    with ThreadPoolExecutor(8) as processes:
        assert [printed[0] for printed in processes.map(call, dtypes * 2)] == ["6"] * 8
        assert list(processes.map(call, dtypes)) == ["6 1"] * 4


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_no_partial_file(call, package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert call(prelude=full) == "6 0"
    assert not list((package.parent / "cache").glob("*/*"))


def test_nothing_is_written_to_the_install_or_needed_of_the_home(call, package):
    before, nowhere = set(package.rglob("*")), package / "constant.py" / "home"
    assert call(cache="", HOME=nowhere, XDG_CACHE_HOME="") == "6 0"
    assert set(package.rglob("*")) == before

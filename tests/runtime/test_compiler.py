"""Kernels defined here would go stale in the real cache, whose key covers only the package."""

import importlib
import pkgutil
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclf_kernels
from fastclf_kernels.runtime import compiled_methods, compiler, kernel, simd
from fastclf_kernels.runtime.vector_math import exp, log1p


@pytest.fixture(autouse=True)
def scratch_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTCLF_CACHE_DIR", str(tmp_path))


def test_read_only_arrays_share_compiled_code():
    @kernel
    def first(arrays):
        return arrays[0][0]

    values = np.ones(3)
    assert first((np.broadcast_to(values, 3), values)) == first((values, values)) == 1
    assert len(first.signatures) == 1


def test_reassociation_keeps_tests_for_nan():
    @kernel(reassociate=True)
    def nan_sum(values):
        total = 0.0
        for value in values:
            total += 0.0 if np.isnan(value) else value
        return total

    assert nan_sum(np.tile([1.0, np.nan], 50)) == 50


def test_compiled_classes_cannot_share_a_name():
    import fastclf.tree  # noqa: F401

    class Gini(NamedTuple):
        n_classes: int

    with pytest.raises(TypeError, match="already has a compiled class Gini"):
        compiled_methods(Gini)


def test_blocks_broadcast_like_arrays(rng):
    @kernel
    def formula(A, B, out):
        block, row = simd.load_rows(A, 1, 20, 3, 16), simd.load(B, 0, 16)
        column = simd.load_rows(A, 0, 20, 3, 1)
        simd.store_rows(out, 0, 16, simd.fma(column, row, max(abs(block), 0.5) / 2) - -block)
        return simd.total(row), simd.lanes_not_above(block, -1)

    A, B, out = rng.normal(size=(3, 20)).astype(np.float32), rng.normal(size=16), np.empty((3, 16))
    total, mask = formula(A, B, out)
    block = A[:, 1:17]
    assert_allclose(out, A[:, :1] * B + np.maximum(abs(block), 0.5) / 2 + block)
    assert total == pytest.approx(B.sum())
    assert mask == (block <= -1).any(axis=0) @ 2 ** np.arange(16)


def test_vector_access_is_checked_when_bounds_checks_are_on(run_python, tmp_path):
    code = """
        import numpy as np
        from fastclf_kernels.runtime import kernel, simd

        @kernel
        def head(values, count):
            return simd.total(simd.load_first(values, 2, count, 8))

        print(head(np.arange(5.0), 3))
        try:
            head(np.arange(5.0), 4)
        except IndexError as error:
            print(error)
    """
    assert run_python(code, NUMBA_BOUNDSCHECK=1).splitlines() == ["9.0", "vector is out of bounds"]


def test_exp_and_log1p_are_accurate_to_a_few_ulp(rng):
    @kernel
    def both(x, exps, logs):
        for i in range(0, len(x), 4):
            simd.store(exps, i, exp(-simd.load(x, i, 4)))
            simd.store(logs, i, log1p(simd.load(x, i, 4)))

    x = np.r_[0, 1, 1e-300, 700, 10 ** rng.uniform(-20, 2.8, 20_000), rng.uniform(0, 8, 20_000)]
    exps, logs = np.empty((2, len(x)))
    both(x, exps, logs)
    assert_allclose(exps, np.exp(-x), rtol=2 * 2.0**-52)
    assert_allclose(logs, np.log1p(x), rtol=4 * 2.0**-52)
    both(np.array([750, 1e300, np.inf, 709.5]), exps, logs)
    assert_array_equal(exps[:4], 0)


def test_no_field_is_named_like_a_compiled_method():
    """Compiled code would get the method, whatever class has it."""
    found = pkgutil.walk_packages(fastclf_kernels.__path__, "fastclf_kernels.")
    members = [m for info in found for m in vars(importlib.import_module(info.name)).values()]
    fields = {
        (m.__name__, f) for m in members if isinstance(m, type) for f in getattr(m, "_fields", ())
    }
    assert {(name, field) for name, field in fields if field in compiler._methods} == set()

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from fastclf.linear_model import LogisticRegression
from fastclf_kernels.runtime import map_items, map_tasks, serial_blas, sum_spans, thread_limit
from fastclf_kernels.runtime.native import limits, native_pools
from fastclf_kernels.runtime.threads import spans, thread_count
from tests.samples import blobs


@pytest.mark.parametrize("n_items", [1, 7, 1000, 10**6 + 1])
@pytest.mark.parametrize("item_ns", [0, 1, 1e4, 1e9])
def test_spans_cover_the_range_once_on_multiples(n_items, item_ns):
    starts, stops = zip(*spans(n_items, item_ns, multiple=6), strict=True)
    assert (*starts, n_items) == (0, *stops)
    assert all(start % 6 == 0 for start in starts)


def test_long_jobs_are_summed_in_waves():
    assert sum_spans(lambda a, b: np.array([sum(range(a, b))]), 100, 1e9, most=3) == 4950


def test_tasks_run_at_once_and_nested_ones_inline():
    meeting = threading.Barrier(3, timeout=30)

    def task(item):
        meeting.wait()
        return item, set(map_tasks(lambda _: threading.get_ident(), range(9)))

    with thread_limit(3):
        items, threads = zip(*map_tasks(task, "abc"), strict=True)
    assert items == ("a", "b", "c")
    assert [len(seen) for seen in threads] == [1, 1, 1]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_cancels_the_rest_and_leaves_the_pool_usable(error):
    started = []

    def task(item):
        started.append(item)
        if item == 2:
            raise error
        time.sleep(0.001)

    with thread_limit(2):
        with pytest.raises(error):
            map_tasks(task, range(10_000))
        assert len(started) < 10_000
        assert map_tasks(abs, [-1, -2, -3]) == [1, 2, 3]


@pytest.mark.skipif(not native_pools().openmp, reason="scikit-learn was built without OpenMP")
def test_limits_set_by_others_are_honoured(run_python):
    with threadpool_limits(1):
        assert thread_count() == 1
    calls = [joblib.delayed(thread_count)()] * 2
    assert joblib.Parallel(2, backend="threading")(calls) == [1, 1]
    code = """
        import fastclf.neighbors
        from fastclf_kernels.runtime.threads import thread_count
        print(thread_count())
    """
    assert run_python(code, OMP_NUM_THREADS=1) == "1"


def test_overlapping_blas_limits_restore_the_original():
    def counts():
        return {pool.num_threads for pool in native_pools().shared_blas}

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        before, overlapping = counts(), serial_blas()
        with serial_blas():
            other.submit(overlapping.__enter__).result()
        assert counts() <= {1}
        other.submit(overlapping.__exit__, None, None, None).result()
        assert counts() == before


def test_an_inner_blas_limit_leaves_the_outer_one_in_force():
    pools = native_pools().shared_blas + native_pools().own_blas
    with threadpool_limits(2, "blas"):
        before = limits(pools)
        with serial_blas():
            with serial_blas():
                pass
            assert set(limits(pools)) == {1}
        assert limits(pools) == before


def test_results_have_the_same_bits_on_any_number_of_threads(classifier, rng):
    X, y = blobs(60_000, 10, gap=0.3)
    extra = {} if "Neighbors" in repr(classifier) else {"sample_weight": rng.random(len(y))}
    models = [clone(classifier).set_params(n_jobs=n).fit(X, y, **extra) for n in (1, 2, 5)]
    for model in models[1:]:
        assert_array_equal(model.predict_proba(X[:3000]), models[0].predict_proba(X[:3000]))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_wide_fits_have_the_same_bits_on_any_number_of_threads(l1_ratio):
    X, y = blobs(2000, 150, 6, gap=0.1)
    one, many = (LogisticRegression(l1_ratio=l1_ratio, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.coef_, many.coef_)


def test_concurrent_callers_get_the_serial_result(classifier):
    X, y = blobs(30_000, 6)

    def job(_):
        return clone(classifier).fit(X, y).predict_proba(X[:2000])

    with ThreadPoolExecutor(8) as callers:
        assert_array_equal(list(callers.map(job, range(8))), [job(0)] * 8)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_workers_of_its_own(run_python):
    code = """
        import multiprocessing, threading
        from fastclf_kernels.runtime import map_tasks, thread_limit

        def meet(_):
            meeting = threading.Barrier(2, timeout=30)
            with thread_limit(2):
                return sorted(map_tasks(lambda _: meeting.wait(), range(2)))

        meet(None)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(meet, [None]))
    """
    assert run_python(code) == "[[0, 1]]"


@pytest.mark.parametrize("item_ns", [0, 1e4, 1e7])
def test_items_come_back_in_order_however_they_are_batched(item_ns):
    assert map_items(str, range(1000), item_ns) == [str(i) for i in range(1000)]

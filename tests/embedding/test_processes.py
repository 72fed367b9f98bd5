"""Every model beside threads, forks, workers and Ctrl-C, in a real process."""

import os
import pickle

import pytest

from tests.catalogue import MODELS, answer, counted_rows, fitted

PRELUDE = """
    import warnings
    import numpy as np
    from tests.embedding.jobs import FAMILIES, run, serial
    warnings.simplefilter("ignore")
"""


@pytest.fixture
def run_jobs(run_python):
    return lambda code, **variables: run_python(PRELUDE + code, **variables)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_forks_and_workers_give_the_serial_results(run_jobs):
    code = """
    import multiprocessing, threading
    from concurrent.futures import ThreadPoolExecutor
    import joblib

    def report(results):
        print(all(map(np.array_equal, results, expected * 8)))

    jobs = range(len(FAMILIES))
    expected = list(map(serial, jobs))
    with ThreadPoolExecutor(8) as threads:
        report(threads.map(run, [*jobs] * 2))
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            report(pool.map(run, jobs))
    report(joblib.Parallel(2)(map(joblib.delayed(run), jobs)))
    workers = [thread for thread in threading.enumerate() if thread.name == "fastclf-worker"]
    print(len(workers) < joblib.cpu_count())
    """
    assert run_jobs(code).split() == ["True"] * 5


def test_workers_that_fill_the_machine_start_no_threads(run_jobs):
    code = """
    import joblib
    from tests.embedding.jobs import threads_started
    jobs = map(joblib.delayed(threads_started), range(len(FAMILIES)))
    print(max(joblib.Parallel(max(joblib.cpu_count(), 2))(jobs)))
    """
    assert run_jobs(code) == "0"


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_a_long_job_and_leaves_the_library_usable(run_jobs):
    code = """
    from tests.embedding.jobs import interrupted, long_jobs
    print(all(map(interrupted, long_jobs().values())))
    print(all(np.array_equal(run(at), serial(at)) for at in range(len(FAMILIES))))
    """
    assert run_jobs(code).split() == ["True", "True"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_pickles_load_in_a_new_process_and_memory_mapped(run_python, tmp_path):
    X, y = counted_rows()
    models = [fitted(model, X, y) for model in MODELS]
    (tmp_path / "models").write_bytes(pickle.dumps((X, models, [answer(m, X) for m in models])))
    code = f"""
        import pathlib, pickle, joblib, numpy as np
        folder = pathlib.Path({str(tmp_path)!r})
        X, models, answers = pickle.loads((folder / "models").read_bytes())
        joblib.dump(models, folder / "mapped")
        from tests.catalogue import answer
        for loaded in models, joblib.load(folder / "mapped", mmap_mode="r"):
            print(all(np.array_equal(answer(m, X), a) for m, a in zip(loaded, answers)))
    """
    assert run_python(code).split() == ["True", "True"]

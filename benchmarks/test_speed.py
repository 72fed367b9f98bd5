"""The workloads under pytest-benchmark, beside scikit-learn: `pytest benchmarks`."""

import pytest

from .workloads import WORKLOADS, score


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["fastclf", "scikit-learn"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(benchmark, name, library):
    workload = WORKLOADS[name]
    try:
        data = workload.load()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    job = workload.contenders[library](data)
    job()  # compiles
    benchmark.group = workload.title
    benchmark.extra_info["score"] = score(data, benchmark(job))
    assert benchmark.extra_info["score"] > 0.5

from pathlib import Path

import fastclf
from fastclf._precompile import precompile


def test_what_was_precompiled_is_loaded_by_a_new_process(run_python, tmp_path):
    """With the jobs of two models. `.ci/precompiled` tries them all against the manual."""
    fill = """
        import fastclf._precompile as p
        jobs = [job for job in p.models.jobs() if "Scaler" in repr(job)]
        p.models.jobs, p.metrics.jobs = lambda: jobs, list
        print(p.precompile(verbose=False))
    """
    use = """
        from fastclf.preprocessing import MinMaxScaler, StandardScaler
        print(MinMaxScaler().fit_transform(StandardScaler().fit_transform([[1, 2], [3, 4]])).sum())
    """
    assert run_python(fill, FASTCLF_CACHE_DIR=tmp_path) == "None"
    filled = set(tmp_path.rglob("*"))
    assert run_python(use, FASTCLF_CACHE_DIR=tmp_path) == "2.0"
    assert set(tmp_path.rglob("*")) == filled


def test_a_cache_that_cannot_be_written_is_reported(monkeypatch):
    monkeypatch.setenv("FASTCLF_CACHE_DIR", str(Path(fastclf.__file__) / "cache"))
    assert "cannot be written" in precompile(verbose=False)

import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the cap leave out files")
@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("u1", "F")])
def test_a_file_larger_than_the_memory_cap_is_fitted(dtype, order, run_python, tmp_path):
    code = f"""
        import resource, numpy as np, psutil
        from fastclf import discriminant_analysis, linear_model, naive_bayes, preprocessing
        from tests.catalogue import answer, counted_rows, fitted

        models = [
            linear_model.LogisticRegression(C=np.inf, class_weight="balanced"),
            linear_model.LinearRegression(),
            linear_model.Ridge(0),
            naive_bayes.GaussianNB(),
            discriminant_analysis.LinearDiscriminantAnalysis(),
            preprocessing.StandardScaler(),
        ]
        rows, labels = counted_rows(20_000, 80)
        labels = np.random.default_rng(0).permutation(labels) > 0
        expected = [answer(fitted(model, rows, labels), rows[:99]) for model in models]
        path, shape = {str(tmp_path / "rows")!r}, (30 * len(rows), 80)
        np.tile(rows.astype("{dtype}"), (30, 1)).ravel("{order}").tofile(path)
        X, y = np.memmap(path, "{dtype}", "r", shape=shape, order="{order}"), np.tile(labels, 30)
        for is_capped in False, True:  # compiling needs room too
            cap = psutil.Process().memory_info().data + 4 * X.size
            resource.setrlimit(resource.RLIMIT_DATA, (cap if is_capped else -1, -1))
            for model, wanted in zip(models, expected):
                print(np.allclose(answer(fitted(model, X, y), rows[:99]), wanted, atol=1e-3))
        try:
            np.array(X, np.float64)
        except MemoryError:
            print(True)
    """
    assert run_python(code, OMP_NUM_THREADS=2).split() == ["True"] * 13

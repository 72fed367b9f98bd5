"""Race fastclf against scikit-learn and the fastest peers: `python -m benchmarks.race [name ...]`.

Each contender has a process of its own, because idle BLAS and OpenMP threads spin and would slow
the next one. Its time is the best of several warm runs.
"""

import argparse
import math
import subprocess
import sys
import timeit
import warnings
from pathlib import Path
from typing import NamedTuple

from joblib.externals.loky import get_reusable_executor

from .tables import duration, print_table, table_line
from .workloads import WORKLOADS, score

_SECONDS_EACH, _FEWEST_RUNS, _SHORTEST_RUN = 2.5, 2, 0.01
_SECONDS_ONCE = 40  # a peer this slow has nothing to gain from being warm
_LAGGING = "sklearnex", "Snap ML"  # they need an older Python or scikit-learn than fastclf does
_MEASURE = "import sys, benchmarks.race as race; print('', *race.measure(*sys.argv[1:]))"


class Result(NamedTuple):
    seconds: float
    score: float


def measure(name: str, contender: str) -> Result:
    warnings.simplefilter("ignore")
    data = WORKLOADS[name].load()
    job = WORKLOADS[name].contenders[contender](data)
    start = timeit.default_timer()
    quality = score(data, job())
    if (cold := timeit.default_timer() - start) > _SECONDS_ONCE and contender != "fastclf":
        return Result(cold, quality)
    first = timeit.timeit(job, number=1)
    calls = math.ceil(_SHORTEST_RUN / first)
    runs = max(int(_SECONDS_EACH / (calls * first)), _FEWEST_RUNS - 1)
    seconds = min(first, min(timeit.repeat(job, number=calls, repeat=runs)) / calls)
    get_reusable_executor(reuse=True).shutdown()  # or this process waits minutes for idle workers
    return Result(seconds, quality)


def race(name: str, contenders: list[str], older_python: str) -> dict[str, Result]:
    results = {}
    for contender in contenders:
        python = older_python if contender.startswith(_LAGGING) else sys.executable
        command = [python, "-c", _MEASURE, name, contender]
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=Path(__file__).parents[1]
        )
        if done.returncode:
            outcome = f"did not run: {done.stderr.splitlines()[-1:]}"
        else:
            results[contender] = result = Result(*map(float, done.stdout.split()[-2:]))
            outcome = f"{duration(result.seconds)}, score {result.score:.4f}"
        print(f"{name}, {contender}: {outcome}", file=sys.stderr, flush=True)
    return results


def table_row(title: str, results: dict[str, Result]) -> str:
    ours, theirs = results["fastclf"], results["scikit-learn"]
    peer = min(results.keys() - {"fastclf"}, key=lambda contender: results[contender].seconds)
    best = results[peer]
    return table_line(
        title,
        duration(ours.seconds),
        f"{duration(theirs.seconds)} (**{theirs.seconds / ours.seconds:.1f}x**)",
        f"{peer} {duration(best.seconds)} (**{best.seconds / ours.seconds:.1f}x**)",
        " / ".join(f"{result.score:.4f}" for result in (ours, theirs, best)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    parser.add_argument("--alone", action="store_true", help="time fastclf only")
    parser.add_argument("--older-python", default=sys.executable, help="for the peers that lag")
    arguments = parser.parse_args()
    names = arguments.names or WORKLOADS
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"no workload is called {', '.join(sorted(unknown))}")

    rows = []
    for name in names:
        contenders = ["fastclf"] if arguments.alone else [*WORKLOADS[name].contenders]
        results = race(name, contenders, arguments.older_python)
        if {"fastclf", "scikit-learn"} <= results.keys():
            rows.append(table_row(WORKLOADS[name].title, results))
            print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Workload", "fastclf", "scikit-learn", "Fastest peer", "Scores"], rows)


if __name__ == "__main__":
    main()

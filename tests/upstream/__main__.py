"""Run the suites, or those whose names hold one of the arguments, and group the failures."""

import re
import sys
from collections import Counter, defaultdict

import pytest

from tests.upstream.reasons import UNEXPLAINED, WORDING, reason_for

SUITES = {
    "": "discriminant_analysis naive_bayes",
    "ensemble": "forest weight_boosting",
    "ensemble._hist_gradient_boosting": "gradient_boosting monotonic_constraints warm_start",
    "linear_model": """base common coordinate_descent logistic perceptron ridge sgd
        sparse_coordinate_descent""",
    "metrics": "classification common ranking regression score_objects",
    "model_selection": "search validation",
    "neighbors": "graph neighbors neighbors_pipeline",
    "neural_network": "mlp",
    "preprocessing": "data polynomial",
    "svm": "sparse svm",
    "tree": "export monotonic_tree tree",
}
LEAST_SHARE = 0.9  # that pass, or differ only in wording


class Tally:
    """Of the tests that reached our code, or failed."""

    def __init__(self):
        self.outcomes, self.failures = defaultdict(Counter), defaultdict(list)

    def pytest_runtest_logreport(self, report):
        facts = dict(report.user_properties)
        if report.failed:
            reason = reason_for(report.nodeid, report.longreprtext)
        elif report.passed and report.when == "call" and facts.get("reached"):
            reason = WORDING if facts["reworded"] else None
        else:
            return
        self.outcomes[report.nodeid.partition("::")[0]][reason] += 1
        if reason == UNEXPLAINED:
            errors = re.findall(r"(?m)^E +(\S.*)", report.longreprtext)
            self.failures[report.nodeid.partition("[")[0]].append(" ".join(errors[:3])[:160])

    def print_report(self):
        for name, errors in self.failures.items():
            print(f"{name} ({len(errors)}): {errors[0]}")
        for suite, counts in sorted(self.outcomes.items()):
            print(f"| {suite} | {counts[None]} | {counts[WORDING]} | {counts.total()} |")
        total = sum(self.outcomes.values(), Counter())
        for reason, count in total.most_common():
            print(f"| {reason or 'Pass'} | {count:,} | {count / total.total():.1%} |")
        return (total[None] + total[WORDING]) / total.total()


if __name__ == "__main__":
    names = [
        f"sklearn.{package}.tests.test_{name}".replace("..", ".")
        for package, listed in SUITES.items()
        for name in listed.split()
    ]
    names = [name for name in names if any(part in name for part in sys.argv[1:] or [""])]
    options = "-q -n auto -c /dev/null -p no:cacheprovider -p tests.upstream.plugin --tb=short"
    quiet = "--no-summary --disable-warnings"
    root = pytest.importorskip("sklearn").__path__[0]
    tally = Tally()
    pytest.main([*options.split(), *quiet.split(), "--rootdir", root, "--pyargs", *names], [tally])
    sys.exit(tally.print_report() < LEAST_SHARE)

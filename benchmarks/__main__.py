"""python -m benchmarks [NAME ...] repeats the textbooks' experiments, beside their reference values."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.report import Report

NAMES = [
    *("watermelon", "two_arms", "testbed", "grid_sweeps", "worked_examples", "bias_variance"),
    *("random_walk", "blackjack", "cliff_walking", "maximization_bias", "dyna_maze"),
    *("changing_mazes", "long_walk", "mountain_car", "baird"),
]


def run(name: str, folder: Path, quick: bool) -> Report:
    module, report = importlib.import_module(f"benchmarks.textbook.{name}"), Report(folder, name, quick)
    print(f"\n{str(module.__doc__).splitlines()[0]}")
    module.run(report)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; default: all")
    parser.add_argument("--quick", action="store_true", help="fewer runs, and no deep agents")
    parser.add_argument("--out", type=Path, default=Path("results"), help="the folder for the figures")
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    reports = [run(name, given.out, given.quick) for name in given.names or NAMES]
    if failed := [label for report in reports for label, passed in report.checks.items() if not passed]:
        sys.exit(f"\nThese do not match: {'; '.join(failed)}")


if __name__ == "__main__":
    main()

"""python -m benchmarks.speed [AREA ...] prints Markdown tables. The peers come with the `bench` extra."""

import argparse
import importlib
import math

from benchmarks.speed.timing import Row

AREAS = [
    "environments",
    "vector",
    "planning",
    "unstored",
    "shapes",
    "learning",
    "approximation",
    "experiments",
    "data",
    "inverse",
    "features",
    "startup",
]


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    unit, scale = next((u, s) for u, s in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)] if seconds >= s)
    value = seconds / (scale or 1e-9)
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def line(row: Row) -> str:
    ratio = row.theirs / row.ours
    shown = "" if math.isnan(ratio) else f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
    shown += "" if math.isnan(row.one_thread) else f" ({row.theirs / row.one_thread:.3g}x)"
    return f"| {row.task} | {duration(row.ours)} | {row.peer} | {duration(row.theirs)} | {shown} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}; default: all")
    areas = parser.parse_args().areas or AREAS
    if unknown := set(areas) - set(AREAS):
        parser.error(f"there is no area {unknown.pop()!r}")
    for area in areas:
        print(f"\n### {area.capitalize()}\n\n| Task | Ours | Beside | Theirs | Ratio |")
        print("|---|--:|---|--:|--:|")
        for row in importlib.import_module(f"benchmarks.speed.{area}").rows():
            print(line(row), flush=True)


if __name__ == "__main__":
    main()

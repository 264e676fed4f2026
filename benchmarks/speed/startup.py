"""Whole commands, against the time of importing what they need."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gymnasium as gym

import rl_agents as rl
from benchmarks.speed.timing import Row, best

ROOT = Path(__file__).parents[2]
UNIT = "importing Gymnasium, Numba and pyplot"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def python(*words: str, **variables: str) -> Callable[[], object]:
            env = os.environ | {"PYTHONPATH": str(ROOT)} | variables
            return partial(
                subprocess.run, [sys.executable, *words], cwd=folder, env=env, check=True, capture_output=True
            )

        def melon(line: str, **variables: str) -> Callable[[], object]:
            return python("-m", "rl_agents.cli", *line.split(), **variables)

        unit = python("-c", "import gymnasium, numba, matplotlib.pyplot")
        for line in "--help", "compare Watermelon-v0":
            ours, theirs = best(melon(line), unit)
            yield Row(f"`melon {line}`", ours, UNIT, theirs)
        began = time.perf_counter()
        melon("compare Watermelon-v0", NUMBA_CACHE_DIR=os.path.join(folder, "empty"))()
        yield Row("the same on its very first run", time.perf_counter() - began, UNIT, theirs)

        env = gym.make("rl_envs:Watermelon-v0")
        for name, episodes in ("small", 1000), ("large", 100_000):
            rl.collect(env, "uniform", episodes=episodes, seed=0).save(Path(folder, f"{name}.csv"))
        maze = "Maze-v0 -e height=101 -e width=101"
        for line in (
            *("list", "solve Watermelon-v0", f"solve {maze}", "show Watermelon-v0", f"show {maze}"),
            *("train Watermelon-v0", f"train {maze} --steps 10000000", "compare Watermelon-v0 --seeds 1000"),
            *("fit small.csv", "fit large.csv", "estimate small.csv uniform", "estimate large.csv uniform"),
        ):
            yield Row(f"`melon {line}`", best(melon(line), repeats=2)[0], UNIT, theirs)

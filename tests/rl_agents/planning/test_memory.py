"""A call leaves nothing behind once its result is dropped."""

import gc
import subprocess
import sys
import weakref
from itertools import pairwise
from pathlib import Path

import gymnasium as gym
import pytest

import rl_agents as rl
from rl_envs.catalogue.grids import grid_world

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and signals")


def printed(script):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=Path(rl.__file__).parents[1], text=True, timeout=120)


@linux
def test_factorisations_are_freed():
    script = """
import rl_agents as rl
from rl_envs.catalogue.grids import grid_world
grid = grid_world(["S" + "." * 119] + ["." * 120] * 118 + ["." * 119 + "G"])
endless = grid_world(["S" + "." * 119] + ["." * 120] * 119)
for _ in range(6):
    rl.evaluate(grid, "uniform", tol=1e-3), rl.episode_length(grid, "uniform")
    rl.stationary_distribution(endless, "uniform")
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmSize")))
"""
    megabytes = [int(line) / 1000 for line in printed(script).split()]
    growth = sorted(after - before for before, after in pairwise(megabytes))
    assert growth[len(growth) // 2] < 10  # the median, since the allocator reserves room now and then


@linux
def test_ctrl_c_is_heard_while_a_factorisation_is_still_running():
    script = """
import os, signal, sys, scipy.sparse.linalg, rl_agents as rl
from rl_envs.catalogue.grids import grid_world
factorise = scipy.sparse.linalg.splu
def with_alarm(*args, **kwargs):
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    return factorise(*args, **kwargs)
scipy.sparse.linalg.splu = with_alarm
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    rl.occupancy(grid_world(["S" + "." * 349] + ["." * 350] * 348 + ["." * 349 + "G"]), "uniform")
except KeyboardInterrupt:
    print(len(sys._current_frames()), flush=True)
os._exit(0)
"""
    assert printed(script) == "2\n"


def rendered(mdp):
    env = gym.make("Tabular-v0", mdp=mdp, render_mode="rgb_array")
    env.reset(seed=0)
    env.render()


@pytest.mark.parametrize(
    "call",
    [
        rl.solve,
        rl.linear_program,
        lambda mdp: rl.solve(mdp, average=True),
        lambda mdp: rl.value_iteration(mdp, horizon=9),
        lambda mdp: rl.stationary_distribution(mdp, "uniform"),
        lambda mdp: rl.QLearning(gym.make("Tabular-v0", mdp=mdp)).learn(steps=10),
        lambda mdp: rl.collect(mdp, episodes=1),
        rendered,
    ],
)
def test_no_cache_or_cycle_keeps_the_model(call):
    def model():
        return grid_world(["S..", "..G"], step_reward=0, goal_reward=1)

    call(model())  # compiling leaves cycles of its own
    gc.disable()
    try:
        call(mdp := model())
        alive = weakref.ref(mdp)
        del mdp
        assert alive() is None
    finally:
        gc.enable()

"""One environment beside Gymnasium's: stepping, making, drawing and importing."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.speed.timing import Row, best
from rl_agents import QLearning
from rl_envs import MDP, catalogue
from rl_envs.registry import CATALOGUE

PEER = "FrozenLake8x8-v1"
STEPS = 20_000


def play(env: gym.Env[Any, Any], actions: list[Any]) -> None:
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def step_row(task: str, env: gym.Env[Any, Any], kind: type = int, peer: str = PEER) -> Row:
    """Random actions through `gym.make`, with the resets that they bring about."""

    def run(env: Any) -> partial[None]:
        return partial(play, env, list(map(kind, np.random.default_rng(1).choice(env.action_space.n, STEPS))))

    ours, theirs = best(run(env), run(gym.make(peer)), repeats=9)
    return Row(f"`step`, {task}", ours / STEPS, peer, theirs / STEPS)


def start(name: str) -> None:
    catalogue._kept.clear()  # or every call but the first would find its model in the cache
    gym.make(name).reset(seed=0)


def rows() -> Iterator[Row]:
    lake = gym.make("Tabular-v0", mdp=MDP.from_env(gym.make(PEER)), max_episode_steps=200)
    yield step_row("the same lake", lake)
    yield step_row("the same lake, NumPy actions", lake, np.int64)
    yield step_row("the same lake, once an agent has trained on it", QLearning(lake).learn(1000).env)
    yield step_row("GridWorld-v0", gym.make("GridWorld-v0"))
    yield step_row("Watermelon-v0", gym.make("Watermelon-v0"))
    yield step_row("Testbed-v0", gym.make("Testbed-v0"))
    yield step_row("a slippery 301x301 maze", gym.make("Maze-v0", height=301, width=301, slip=0.2))
    yield step_row("Inventory-v0, with a mask", gym.make("Inventory-v0"))
    yield step_row("Gambler-v0, with a mask", gym.make("Gambler-v0"))
    for name in "MountainCar-v0", "CartPole-v1", "Acrobot-v1":
        yield step_row(f"melon/{name}", gym.make(f"melon/{name}"), peer=name)

    *ours, theirs = best(*(partial(start, name) for name in [*CATALOGUE, "FrozenLake-v1"]), repeats=20)
    times = dict(zip(CATALOGUE, ours, strict=True))
    for name in "GridWorld-v0", "Watermelon-v0", max(times, key=times.__getitem__):
        yield Row(f"a first `gym.make` and `reset` of {name}", times[name], "FrozenLake-v1", theirs)

    drawn = [gym.make(name, render_mode="rgb_array") for name in ["DynaMaze-v0", PEER]]
    for env in drawn:
        env.reset(seed=0)
    frames = best(*(partial(film, env) for env in drawn))
    yield Row("`step` and `render`, DynaMaze-v0, in states seen before", frames[0] / 50, PEER, frames[1] / 50)

    imports = ["import gymnasium, rl_envs", "import gymnasium"]
    seconds = best(*(partial(subprocess.run, [sys.executable, "-c", code], check=True) for code in imports))
    yield Row(f"`{imports[0]}`", seconds[0], f"`{imports[1]}`", seconds[1])


def film(env: gym.Env[Any, Any]) -> None:
    for step in range(50):
        env.step(step % 4)
        env.render()

"""The vector environment beside EnvPool and Gymnasium's SyncVectorEnv, per copy and step."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.speed.timing import Row, best
from rl_envs import MDP

LAKE = "FrozenLake8x8-v1"
STEPS = 512  # enough for every copy to need new random numbers twice


def play(envs: Any, actions: np.ndarray) -> None:
    for batch in actions:
        envs.step(batch)


def per_step(envs: Any, count: int, n_actions: int = 4, steps: int = STEPS, dtype: type = np.int64) -> float:
    envs.reset()
    actions: np.ndarray = np.random.default_rng(0).integers(n_actions, size=(steps, count)).astype(dtype)
    return best(partial(play, envs, actions), repeats=3)[0] / actions.size


def rows() -> Iterator[Row]:
    import envpool

    lake = MDP.from_env(gym.make(LAKE))
    for count in 16, 256, 4096:
        pools = (envpool.make_gymnasium(LAKE, num_envs=count, num_threads=threads) for threads in (1, 2))
        theirs = min(per_step(pool, count, steps=64, dtype=np.int32) for pool in pools)
        for mode in ["NextStep", "SameStep"] if count == 256 else ["NextStep"]:
            envs = gym.make_vec("Tabular-v0", count, mdp=lake, max_episode_steps=200, autoreset_mode=mode)
            yield Row(f"{count:,} lakes, {mode}", per_step(envs, count), f"EnvPool's {LAKE}", theirs)
    for name in ["Gambler-v0", "Testbed-v0", "CarRental-v0"]:
        native, sync = gym.make_vec(name, 256), gym.make_vec(name, 256, "sync")
        n_actions = gym.make(name).unwrapped.mdp.n_actions  # type: ignore[attr-defined]
        times = per_step(native, 256, n_actions), per_step(sync, 256, n_actions, steps=64)
        yield Row(f"256 of {name}", times[0], "SyncVectorEnv of the same", times[1])

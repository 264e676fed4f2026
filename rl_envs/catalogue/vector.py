"""What `gym.make_vec` calls."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from rl_envs.catalogue import build
from rl_envs.envs.vector import TabularVectorEnv


def make(problem: str = "Tabular-v0", max_episode_steps: int | None = -1, **arguments: Any) -> VectorEnv:
    """As in `gym.make`, a time limit of None is the id's own and -1 is none.

    Gymnasium passes the spec's limit if there is one, so no argument means no limit.
    """
    if problem != "Tabular-v0":
        own = {n: arguments.pop(n) for n in ("num_envs", "autoreset_mode", "render_mode") if n in arguments}
        arguments = own | {"mdp": build(problem, **arguments)}
    limit = gym.spec(problem).max_episode_steps if max_episode_steps is None else max_episode_steps
    return TabularVectorEnv(max_episode_steps=limit, **arguments)

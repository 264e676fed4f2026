"""What counts as a problem, and which discount applies to it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_envs import MDP, checks
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.files.tables import is_table
from rl_envs.model import toy_text
from rl_envs.model.lookup import NoModel, describe

Problem = MDP | gym.Env[Any, Any] | Mapping[int, Any]  # the last is a toy-text P
DEFAULT_GAMMA = 0.99


def model_of(problem: Problem) -> MDP:
    return problem if isinstance(problem, MDP) else MDP.from_env(problem)


def find_model(env: gym.Env[Any, Any]) -> MDP | None:
    """The model that describes `env`, if there is one."""
    try:
        return MDP.from_env(env)
    except NoModel:
        return None


def masks_bind(env: gym.Env[Any, Any]) -> bool:
    """Whether a fixed policy must keep to `info["action_mask"]`. It need not where P covers every action."""
    found = describe(env)
    covered = found.layer is not None and not isinstance(found.model, MDP)
    return not (covered and (not found.doubt or toy_text.origin(found) == "taxi"))


def discount(problem: Problem, gamma: float | None, *, undiscounted: bool = False) -> float:
    """The explicit gamma; else 1 for a horizon or an average; else the model's own; else 0.99."""
    if gamma is not None:
        return checks.number("gamma", gamma, 0, 1)
    if undiscounted:
        return 1.0
    if isinstance(inner := getattr(problem, "unwrapped", None), SimulatedEnv) and inner.gamma is not None:
        return inner.gamma
    model = describe(problem).model if isinstance(problem, gym.Env) else problem
    return model.gamma if isinstance(model, MDP) and model.gamma is not None else DEFAULT_GAMMA


def make(name: str, **arguments: Any) -> gym.Env[Any, Any]:
    """The environment for an id or a model file. A mistyped id gets the closest one in its error."""
    if name not in gym.registry and (is_table(name) or Path(name).suffix.lower() in (".npz", ".txt")):
        limit = arguments.pop("max_episode_steps", None)
        return gym.make("Tabular-v0", mdp=MDP.load(name, **arguments), max_episode_steps=limit)
    if name not in gym.registry and ":" not in name:
        raise ValueError(f"there is no environment {name!r}{checks.suggestion(name, gym.registry)}")
    try:
        return gym.make(name, **arguments)
    except (gym.error.Error, KeyError) as error:
        raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from error

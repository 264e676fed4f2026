"""An experiment's settings as JSON for people to read. `fingerprints` tells experiments apart."""

import hashlib
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine.learner import Env, Learner
from rl_envs import MDP
from rl_envs.wrappers import time_limit, wrappers


def described(value: Any) -> Any:
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, (float, np.number, np.bool_)):
        return np.asarray(value).item() if np.isfinite(value) else str(value)
    if isinstance(value, np.ndarray):
        return f"array {value.shape} {digest(value)}"
    if isinstance(value, MDP):
        return repr(value)
    if hasattr(type(value), "_asdict"):
        return described({"class": type(value)} | value._asdict())
    if isinstance(value, dict):
        return {str(key): described(part) for key, part in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [described(part) for part in value]
    if isinstance(value, Learner):
        parameters = {name: given for name, given in value.parameters.items() if name != "seed"}
        return described({"class": type(value), "rule": type(value.rule)} | parameters)
    if isinstance(value, gym.Env):
        return described(_environment(value))
    return getattr(value, "__qualname__", type(value).__qualname__)


def described_external(agent: Any) -> dict[str, Any]:
    """A new agent from elsewhere, by the plain settings among its public attributes."""
    found = {
        name: value
        for name, value in getattr(agent, "__dict__", {}).items()
        if isinstance(value, (bool, int, float, str)) and name != "seed" and not name.startswith("_")
    }
    return described({"class": type(agent)} | found)


def digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def _environment(env: Env) -> dict[str, Any]:
    spec = env.unwrapped.spec
    return {
        "id": spec.id if spec else type(env.unwrapped),
        "arguments": spec.kwargs if spec else {},
        "time_limit": time_limit(env),
        "wrappers": [(type(wrapper), getattr(wrapper, "_saved_kwargs", None)) for wrapper in wrappers(env)],
    }

"""What can be known about an environment through its wrappers."""

import functools
from typing import Any

import gymnasium as gym

# These watch, record or cut episodes short, and change no observation, action or reward.
TRANSPARENT = {
    "gymnasium.TimeLimit",
    "gymnasium.OrderEnforcing",
    "gymnasium.PassiveEnvChecker",
    "gymnasium.RecordEpisodeStatistics",
    "gymnasium.RecordVideo",
    "gymnasium.RenderCollection",
    "gymnasium.HumanRendering",
    "stable_baselines3.Monitor",
}


class Transparent(gym.Wrapper[Any, Any, Any, Any]):
    """A base for wrappers that only watch. The model inside one still counts as describing it."""


def wrappers(env: gym.Env[Any, Any]) -> list[Any]:
    """The wrappers of `env`, outermost first."""
    return layers(env)[:-1]


def layers(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    """The wrappers of `env`, outermost first, and then the environment inside them."""
    found = [env]
    while isinstance(env, gym.Wrapper):
        found.append(env := env.env)
    return found


@functools.lru_cache(256)
def is_transparent(kind: type) -> bool:
    """Whether this is a class of wrapper that changes no observation, action, mask or reward."""
    if not issubclass(kind, gym.Wrapper) or hasattr(kind, "action_masks"):
        return False
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    passes_on = kind.step is gym.Wrapper.step and kind.reset is gym.Wrapper.reset
    return name in TRANSPARENT or issubclass(kind, Transparent) or passes_on


def time_limit(env: gym.Env[Any, Any]) -> int | None:
    """The number of steps after which an episode is truncated, if there is one."""
    limits = (w._max_episode_steps for w in wrappers(env) if isinstance(w, gym.wrappers.TimeLimit))
    return min(limits, default=None)

"""What the observations and actions of Gymnasium's usual problems mean, which their spaces do not say."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from rl_envs.model.lookup import keeps_spaces
from rl_envs.wrappers import wrappers


class Meaning(NamedTuple):
    variables: Sequence[str] = ()
    actions: Sequence[str] = ()
    ranges: Mapping[str, tuple[float, float]] = {}  # where episodes happen, if not all over the space
    preferred: Sequence[int] = ()  # as for a View
    usual: Sequence[float] = ()  # where to hold each variable, if not in the middle
    cost: str = ""  # what to call minus the value, if that is what people draw


PUSHES = "push left", "push right"
MEANINGS = {
    "BlackjackEnv": Meaning(
        ("player's sum", "dealer's card", "usable ace"),
        ("stick", "hit"),
        {"player's sum": (12, 21), "dealer's card": (1, 10)},  # below 12 a hit is safe
        (2, 0, 1),
    ),
    "MountainCarEnv": Meaning(("position", "velocity"), (PUSHES[0], "coast", PUSHES[1]), cost="cost to go"),
    "CartPoleEnv": Meaning(
        ("position", "velocity", "angle", "angular velocity"),
        PUSHES,
        {"position": (-2.4, 2.4), "velocity": (-2, 2), "angle": (-0.21, 0.21), "angular velocity": (-2, 2)},
        (3, 2, 1, 0),
    ),
    "AcrobotEnv": Meaning(
        ("cos 1", "sin 1", "cos 2", "sin 2", "angular velocity 1", "angular velocity 2"),
        ("torque -1", "no torque", "torque +1"),
        preferred=(5, 4, 3, 2, 1, 0),
        usual=(1, 0, 1, 0, 0, 0),  # hanging still
        cost="cost to go",
    ),
    "FrozenLakeEnv": Meaning(actions=("left", "down", "right", "up")),
    "CliffWalkingEnv": Meaning(actions=("up", "right", "down", "left")),
}
# `preferred` for a model, by its variables. Their own order is that of its labels and its tables' columns.
PREFERRED: dict[tuple[str, ...], Sequence[int]] = {("dealer's card", "player's sum"): (1, 0)}


def meaning_of(env: Any) -> Meaning:
    """That of Gymnasium's class or of our copy of it, unless a wrapper changes what is observed or done."""
    if isinstance(env, gym.Env) and all(map(keeps_spaces, wrappers(env))):
        for kind in type(env.unwrapped).__mro__:
            if kind.__module__.startswith(("gymnasium.", "rl_envs.")) and kind.__name__ in MEANINGS:
                return MEANINGS[kind.__name__]
    return Meaning()

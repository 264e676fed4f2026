"""What an agent from elsewhere must do, and the errors for one that does not."""

import functools
import inspect
from typing import Any

import numpy as np

from rl_agents.experiments.design import accepts
from rl_agents.learning.engine.learner import Env
from rl_agents.spaces import Numbering
from rl_envs.wrappers import layers

OWN_ENV = "must train on the environment that it is given, and on no other or copy, to be scored on it"
CALLS = {
    "act": ("observation", "info"),
    "observe": ("observation", "action", "reward", "next_observation", "terminated", "truncated", "info"),
}


def trains_itself(agent: Any) -> bool:
    """Whether it has Stable-Baselines3's `learn`, which steps the environment."""
    return hasattr(agent, "num_timesteps") and hasattr(agent, "learn")


def check_call(name: str, what: str, function: Any, *arguments: str, **keywords: Any) -> None:
    if not accepts(function, *arguments, **keywords):
        call = ", ".join([*arguments, *(f"{key}={value}" for key, value in keywords.items())])
        raise TypeError(f"{name!r} must accept {what}({call}), but takes {inspect.signature(function)}")


def check(name: str, agent: Any, env: Env, by_episode: bool) -> None:
    """Refuse what cannot be scored, as far as that shows before training. `env` is what the maker got."""
    needed = ["predict"] if trains_itself(agent) else [*CALLS, "predict"]
    if missing := [method for method in needed if not callable(getattr(agent, method, None))]:
        raise TypeError(
            f"{name!r} made {agent!r}, which has no {' or '.join(missing)}. An agent is one of ours, a "
            "Stable-Baselines3 model, or has `act`, `observe` and `predict`"
        )
    if not trains_itself(agent):
        for method, arguments in CALLS.items():
            check_call(name, method, getattr(agent, method), *arguments)
    elif by_episode:
        raise ValueError(f"{name!r} sets its schedules by the number of steps: give a budget of steps")
    elif hasattr(agent, "get_env"):
        members = getattr(getattr(agent.get_env(), "unwrapped", None), "envs", [])
        if len(members) != 1 or env not in layers(members[0]):
            raise ValueError(f"{name!r} {OWN_ENV}")


class KeepsState(Exception):
    """A `predict` that was taken to be stateless has returned a state."""


class CheckedPredictor:
    """Stands for an agent wherever its `predict` is called, and checks each answer."""

    def __init__(self, name: str, agent: Any, env: Env, stateless: bool = False) -> None:
        self.name, self.agent = name, agent
        actions, dimensions = Numbering(env.action_space, "action"), len(env.observation_space.shape or ())
        dimensions += env.observation_space.shape is None  # a Tuple
        check_call(name, "predict", agent.predict, "observation", deterministic=True)

        @functools.wraps(agent.predict)  # its signature tells whether it takes masks
        def predict(observation: Any, **options: Any) -> tuple[Any, Any]:
            count = len(observation) if np.ndim(observation) > dimensions else None
            try:
                answer = agent.predict(observation, **options)
            except (TypeError, ValueError, LookupError) as error:
                given = "one observation" if count is None else f"a batch of {count:,} observations"
                raise ValueError(f"the predict of {name!r} failed on {given}: {error!r}") from error
            if not (isinstance(answer, (tuple, list)) and len(answer) == 2):
                raise TypeError(
                    f"the predict of {name!r} must return a pair (actions, state), not {answer!r}"
                )
            try:
                found = actions.numbers(answer[0]).size
            except ValueError as error:
                raise ValueError(f"in what the predict of {name!r} returned, {error}") from None
            if found != (count or 1):
                raise ValueError(
                    f"the predict of {name!r} must return a pair (actions, state) with an action for each "
                    f"observation, but gave {found:,} for {count or 1:,}"
                )
            if stateless and answer[1] is not None:
                raise KeepsState
            return answer[0], answer[1]

        self.predict = predict

    def __getattr__(self, name: str) -> Any:
        return getattr(self.agent, name)

"""Play one episode of a policy in a copy of an environment, with a caption for each step."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.plots.known import meaning_of
from rl_agents.policies.functions import of_observation
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import masks_bind
from rl_agents.spaces import Numbering, is_box
from rl_envs.drawing import style


def copy_of(env: gym.Env[Any, Any], render_mode: str | None) -> gym.Env[Any, Any]:
    """To play in, while a learner's episode in the original stays as it is."""
    try:
        twin = copy.deepcopy(env)
    except TypeError as error:  # it holds a window or the like
        if env.spec is None:
            raise TypeError(f"an episode is played in a copy of the environment, and {error}") from None
        twin = env.spec.make()
    twin.unwrapped.render_mode = render_mode
    return twin


def play(
    env: gym.Env[Any, Any], policy: Any, steps: int, seed: int | None, read: PolicyTable | None = None
) -> Iterator[tuple[str, Any, int | None]]:
    """After the reset and after each step: a caption, the state's number unless on a Box, and the action."""
    env_seed, own_seed = np.random.SeedSequence(seed).spawn(2)
    actions = Numbering(env.action_space, "action")
    states = None if is_box(env) else Numbering(env.observation_space)
    names = meaning_of(env).actions or (read.domain.actions if read else actions.labels())
    costs, binds, random = bool(read and read.domain.costs), masks_bind(env), np.random.default_rng(own_seed)
    ask = None if read else of_observation(policy, actions)
    env.unwrapped.np_random = np.random.default_rng(env_seed)  # a seeded reset would undo a maze's change
    observation, info = env.reset()
    state: Any = states and states.number(observation)
    total, amount = 0.0, "cost" if costs else "reward"
    yield "The start of an episode\n", state, None
    for step in range(steps):
        if read is None:
            shares = ask(observation) if ask else np.ones(actions.size)
        else:
            mask = info.get("action_mask") if binds else None
            shares = read.row(
                state, np.ones(actions.size, bool) if mask is None else np.asarray(mask, bool), step
            )
        action = int(random.choice(actions.size, p=shares / shares.sum()))
        observation, reward, terminated, truncated, info = env.step(actions.element(action))
        state, total = states and states.next_number(observation, terminated, state), total + float(reward)
        end = ", ended" if terminated else ", cut short" * (truncated or step + 1 == steps)
        paid = f"{amount} {style.paid(float(reward), costs)}, in all {style.paid(total, costs)}{end}"
        taken = f"After {step + 1:,} step{'s' * (step > 0)}: action {style.name(names, action, 20)}"
        yield f"{taken}\n{paid}", state, action
        if end:
            return

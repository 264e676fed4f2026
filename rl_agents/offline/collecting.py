"""Record a policy at work."""

from bisect import bisect_right
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.offline.log import Log, check_size
from rl_agents.offline.policies import tabulated
from rl_agents.problems import Problem
from rl_agents.spaces import Numbering
from rl_envs import MDP, checks
from rl_envs.lookup import describe
from rl_envs.wrappers import time_limit

MAX_EPISODE_STEPS = 1_000_000
STEP = [
    ("state", "i4"),
    ("action", "i4"),
    ("reward", "f8"),
    ("next_state", "i4"),
    ("terminated", "?"),
    ("probability", "f8"),
]


def collect(
    env: Problem,
    policy: Any = "uniform",
    *,
    episodes: int,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Log:
    """Run `policy` on an environment with discrete spaces, and log each step with its probability.

    `max_steps` truncates episodes. With neither that nor a time limit, an episode of a million steps is an
    error. The log numbers states and actions as the environment does, and takes a model's labels.
    """
    episodes = checks.integer("episodes", episodes, 1)
    limit = None if max_steps is None else checks.integer("max_steps", max_steps, 1)
    if isinstance(env, MDP):
        env = gym.make("Tabular-v0", mdp=env, max_episode_steps=limit)
    actor = Actor(env, policy)
    env_seed, own_seed = np.random.SeedSequence(seed).spawn(2)
    uniform = np.random.default_rng(own_seed).random
    observations, actions = actor.spaces
    endless = limit is None and time_limit(env) is None
    steps: list[tuple[int, int, float, int, bool, float]] = []
    offsets = [0]
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else int(env_seed.generate_state(1)[0]))
        state, over = observations.number(observation), False
        while not over:
            action, probability = actor.choose(state, info, uniform())
            observation, reward, terminated, truncated, info = env.step(actions.element(action))
            next_state = observations.number(observation)
            steps.append((state, action, float(reward), next_state, bool(terminated), probability))
            state, length = next_state, len(steps) - offsets[-1]
            over = terminated or truncated or length == limit
            if endless and length == MAX_EPISODE_STEPS and not over:
                raise ValueError(f"an episode has not ended in {length:,} steps: cut it with max_steps")
        offsets.append(len(steps))
    table = np.array(steps, dtype=STEP)
    if not np.isfinite(table["reward"]).all():
        raise ValueError(f"{env} paid a reward that is not finite")
    columns = {name: table[name].copy() for name, _ in STEP}
    return Log(
        actor.states, actor.actions, np.array(offsets), **columns, mask=actor.legal, spaces=actor.spaces
    )


class Actor:
    """Draws a policy's actions."""

    def __init__(self, env: gym.Env[Any, Any], policy: Any) -> None:
        model = describe(env).labelled
        self.spaces = Numbering(env.observation_space), Numbering(env.action_space, "action")
        check_size(self.spaces[0].size, self.spaces[1].size)
        self.states, self.actions = (
            (model.states, model.actions) if model else map(Numbering.labels, self.spaces)
        )
        self.legal = model.mask.copy() if model else np.ones([space.size for space in self.spaces], bool)
        self._table, self._labels = tabulated(policy, self.states, self.actions, self.legal, self.spaces)
        self._uniform, self._predicts = isinstance(policy, str), hasattr(policy, "predict")
        # Toy-text's P covers every action, and "uniform" must mean the same here as it does to `evaluate`.
        self._heeds_masks = isinstance(getattr(env.unwrapped, "mdp", None), MDP) or not hasattr(
            env.unwrapped, "P"
        )
        self._choices: dict[Any, tuple[list[float], list[tuple[int, float]]]] = {}

    def choose(self, state: int, info: dict[str, Any], uniform: float) -> tuple[int, float]:
        """An action and its probability."""
        mask = info.get("action_mask") if self._heeds_masks else None
        key = state if mask is None else (state, np.asarray(mask).tobytes())
        if key not in self._choices:
            if mask is not None and np.shape(mask) == self.legal[state].shape and np.any(mask):
                self.legal[state] = mask
            shares = self._shares(state)
            possible = np.flatnonzero(shares)
            choices = list(zip(possible.tolist(), shares[possible].tolist(), strict=True))
            self._choices[key] = np.cumsum(shares[possible[:-1]]).tolist(), choices
        bounds, choices = self._choices[key]
        return choices[bisect_right(bounds, uniform)]

    def _shares(self, state: int) -> np.ndarray:
        legal, shares = self.legal[state], self._table[state]
        if self._uniform:
            return legal / legal.sum()
        if not shares.any():
            raise ValueError(f"the policy has no action for state {self.states[state]!r}")
        illegal = np.setdiff1d(np.flatnonzero(shares), np.flatnonzero(legal))
        if len(illegal) and self._predicts:  # code that knows no masks takes the first legal action
            return 1.0 * (np.arange(len(legal)) == legal.argmax())
        if len(illegal):
            action = self._labels[illegal[0]]
            raise ValueError(
                f"the policy takes {action!r}, which is no action of state {self.states[state]!r}"
            )
        return shares

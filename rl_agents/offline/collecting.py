"""Record a policy at work."""

from bisect import bisect_right
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.offline.log import Log
from rl_agents.offline.reading import check_size
from rl_agents.policies.domain import Domain
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import Problem, make, masks_bind, model_of
from rl_envs import checks
from rl_envs.wrappers import time_limit

MAX_EPISODE_STEPS = 1_000_000
STEP = "state", "action", "reward", "next_state", "terminated", "probability"


def collect(
    env: Problem,
    policy: Any = "uniform",
    *,
    episodes: int,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Log:
    """Run `policy` on an environment with discrete spaces, and log each step with its probability.

    The log numbers states and actions as the environment does, and takes a model's labels.

    - `env`: an environment, its id or a model.
    - `policy`: any form that `evaluate` takes. One with a horizon truncates its episodes there.
    - `episodes`: how many to run.
    - `seed`: seeds the environment and the policy's draws.
    - `max_steps`: truncates episodes. With neither that nor a time limit, a million steps are an error.

    >>> import rl_agents as rl
    >>> rl.collect("Watermelon-v0", episodes=5, seed=0).n_episodes
    5
    """
    episodes = checks.integer("episodes", episodes, 1)
    limit = None if max_steps is None else checks.integer("max_steps", max_steps, 1)
    if isinstance(env, str):
        env = make(env)
    elif not isinstance(env, gym.Env):
        env = gym.make("Tabular-v0", mdp=model_of(env), max_episode_steps=limit)
    behaviour = Behaviour(env, policy)
    if (schedule := behaviour.policy.schedule) is not None:
        limit = min(limit or len(schedule), len(schedule))
    env_seed, own_seed = np.random.SeedSequence(seed).spawn(2)
    uniform = np.random.default_rng(own_seed).random
    observations, actions = behaviour.domain.numberings()
    endless = limit is None and time_limit(env) is None
    steps: list[tuple[int, int, float, int, bool, float]] = []
    offsets = [0]
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else int(env_seed.generate_state(1)[0]))
        state, length, over = observations.number(observation), 0, False
        while not over:
            action, probability = behaviour.choose(state, length, info, uniform())
            observation, reward, terminated, truncated, info = env.step(actions.element(action))
            next_state = observations.next_number(observation, terminated, state)
            steps.append((state, action, float(reward), next_state, bool(terminated), probability))
            state, length = next_state, length + 1
            over = terminated or truncated or length == limit
            if endless and length == MAX_EPISODE_STEPS and not over:
                raise ValueError(f"an episode has not ended in {length:,} steps: cut it with max_steps")
        offsets.append(len(steps))
    table = np.array(steps, np.dtype({"names": STEP, "formats": ["i4", "i4", "f8", "i4", "?", "f8"]}))
    domain = behaviour.domain
    if not np.isfinite(table["reward"]).all():
        raise ValueError(f"{env} paid a reward that is not finite")
    fields: Any = {name: table[name].copy() for name in STEP}
    fields |= {"mask": behaviour.legal, "spaces": domain.spaces, "advised": domain.advised}
    return Log(domain.states, domain.actions, np.array(offsets), **fields)


class Behaviour:
    """Draws a policy's actions."""

    def __init__(self, env: gym.Env[Any, Any], policy: Any) -> None:
        self.domain = domain = Domain.of_env(env)
        check_size(*domain.shape)
        self.legal = np.ones(domain.shape, bool) if domain.legal is None else domain.legal.copy()
        self.policy, self._masks_bind = PolicyTable(policy, domain), masks_bind(env)
        self._choices: dict[Any, tuple[list[float], list[tuple[int, float]]]] = {}

    def choose(self, state: int, step: int, info: dict[str, Any], uniform: float) -> tuple[int, float]:
        """An action and its probability."""
        mask = info.get("action_mask") if self._masks_bind else None
        key = state, self.policy.schedule is None or step, mask is None or np.asarray(mask).tobytes()
        if key not in self._choices:
            if mask is not None and np.shape(mask) == self.legal[state].shape and np.any(mask):
                self.legal[state] = mask
            shares = self.policy.row(state, self.legal[state], step)
            possible = np.flatnonzero(shares)
            choices = list(zip(possible.tolist(), shares[possible].tolist(), strict=True))
            self._choices[key] = np.cumsum(shares[possible[:-1]]).tolist(), choices
        bounds, choices = self._choices[key]
        return choices[bisect_right(bounds, uniform)]

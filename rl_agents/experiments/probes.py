"""Measures that need no model, and are taken from the agent and its environment at each checkpoint."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from rl_agents.experiments.design import EnvSource
from rl_agents.experiments.scoring import Columns
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.engine.training import endless_watch
from rl_agents.learning.parts.randomness import seeded
from rl_agents.policies.sb3 import takes_masks
from rl_envs.catalogue.changing_bandits import CountingBanditEnv
from rl_envs.envs.stand_ins import idly_wrapped

ROLLOUT_SEEDS = 2**32  # added to a run's seed, so that roll-outs do not repeat its training episodes


def counts_regret(env: Env) -> bool:
    return isinstance(env.unwrapped, CountingBanditEnv) and idly_wrapped(env)


class Probe:
    """For runs in a row on `env`. Every agent and checkpoint of a seed meets the same roll-outs."""

    def __init__(self, source: EnvSource, env: Env, rollouts: int) -> None:
        self.source, self.rollouts = source, rollouts
        self.bandit: Any = env.unwrapped if counts_regret(env) else None
        self.found: dict[str, dict[int, float]] = defaultdict(dict)
        self.trial: tuple[int, Env] | None = None

    def __bool__(self) -> bool:
        return bool(self.rollouts or self.bandit)

    def take(self, row: int, agent: Any, seed: int) -> None:
        if bandit := self.bandit:  # a later look at the row comes after steps past the budget
            self.found["regret"].setdefault(row, bandit.regret)
            self.found["optimal_share"].setdefault(row, bandit.optimal_pulls / bandit.pulls)
        if self.rollouts and not isinstance(agent, Predictor):
            if self.trial is None or self.trial[0] != seed:
                self.close()
                self.trial = seed, self.source.make(seed)
            tried = type(agent).greedy_returns if isinstance(agent, Learner) else _predicted_returns
            returns = tried(agent, self.trial[1], self.rollouts, seed + ROLLOUT_SEEDS)
            self.found["greedy_return"][row] = float(returns.mean())

    def close(self) -> None:
        if self.trial:
            self.trial[1].close()

    def columns(self, runs: int) -> Columns:
        return {name: np.reshape(list(rows.values()), (runs, -1)) for name, rows in self.found.items()}


def _predicted_returns(agent: Any, env: Env, episodes: int, seed: int) -> np.ndarray:
    returns, masked, endless = np.zeros(episodes), takes_masks(agent), endless_watch(env)
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else seeded(seed)[1])
        given: dict[str, Any] = {}
        for length in itertools.count(1):
            given |= {"action_masks": info["action_mask"]} if masked and "action_mask" in info else {}
            action, memory = agent.predict(observation, deterministic=True, **given)
            given = {} if memory is None else {"state": memory}
            observation, reward, terminated, truncated, info = env.step(np.asarray(action)[()])
            returns[episode] += float(reward)
            if terminated or truncated:
                break
            if endless:
                endless(length)
    return returns

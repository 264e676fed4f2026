"""Measures that are taken in Python, from the agent and its environment, at each checkpoint."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from rl_agents.experiments.contract import CheckedPredictor
from rl_agents.experiments.design import EnvSource
from rl_agents.experiments.regret import CountRegret
from rl_agents.experiments.scoring import Columns, Scorer
from rl_agents.experiments.time_dependent import checked_schedule, schedule_of
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.engine.training import endless_watch
from rl_agents.learning.parts.randomness import seeded
from rl_agents.policies.sb3 import takes_masks
from rl_envs.catalogue.changing_bandits import CountingBanditEnv
from rl_envs.envs.stand_ins import idly_wrapped

Measures = Mapping[str, Callable[[Any], float]]  # the user's own, each a function of the agent
ROLLOUT_SEEDS = 2**32  # added to a run's seed, so that roll-outs do not repeat its training episodes


def counts_regret(env: Env) -> bool:
    return isinstance(env.unwrapped, CountingBanditEnv) and idly_wrapped(env)


class Probe:
    """For runs in a row on `env`. Every agent and checkpoint of a seed meets the same roll-outs."""

    def __init__(
        self, name: str, source: EnvSource, env: Env, rollouts: int, measures: Measures, scorer: Scorer | None
    ) -> None:
        self.name, self.source, self.rollouts, self.measures = name, source, rollouts, measures
        self.scorer = scorer
        self.bandit: Any = env.unwrapped if counts_regret(env) else None
        self.counter: Any = env if isinstance(env, CountRegret) else self.bandit
        self.found: dict[str, dict[int, float]] = defaultdict(dict)
        self.trial: tuple[int, Env] | None = None

    def __bool__(self) -> bool:
        return bool(self.rollouts or self.counter or self.measures)

    def take(self, row: int, agent: Any, seed: int) -> None:
        if self.counter:  # a later look at the row comes after steps past the budget
            self.found["regret"].setdefault(row, self.counter.regret)
        if bandit := self.bandit:
            self.found["optimal_share"].setdefault(row, bandit.optimal_pulls / bandit.pulls)
        if self.rollouts and not isinstance(agent, Predictor):
            if self.trial is None or self.trial[0] != seed:
                self.close()
                self.trial = seed, self.source.make(seed)
            given = self.trial[1], self.rollouts, seed + ROLLOUT_SEEDS
            if isinstance(agent, Learner) and (not self.scorer or self.schedule(agent) is None):
                returns = agent.greedy_returns(*given)
            else:
                returns = _predicted_returns(CheckedPredictor(self.name, agent, given[0]), *given)
            self.found["greedy_return"][row] = float(returns.mean())
        for name, measure in self.measures.items():
            value = measure(agent)
            if not isinstance(np.asarray(value)[()] if np.ndim(value) == 0 else None, (Real, np.bool_)):
                raise TypeError(
                    f"the measure {name!r} must give one number, but for {self.name!r} gave {value!r}"
                )
            self.found[name][row] = float(value)

    def schedule(self, agent: Any) -> np.ndarray | None:
        """The agent's `policy`, if that is (T, S) actions."""
        assert self.scorer
        found = schedule_of(agent, self.scorer.mdp.n_states, self.scorer.horizon)
        return (
            found
            if found is None
            else checked_schedule(self.name, found, self.scorer.horizon, self.scorer.mdp.n_actions)
        )

    def note_schedule(self, row: int, schedule: np.ndarray | None) -> None:
        """Score a time-dependent policy, which a checkpoint cannot hold. With None, the checkpoint counts."""
        assert self.scorer
        self.found["gap"][row] = np.nan if schedule is None else self.scorer.schedule_gap(schedule)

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

"""Dyna-Q and Dyna-Q+: Sutton and Barto, sections 8.2 and 8.3."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.control.q_learning import QLearningRule
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.last_outcomes import LastOutcomes
from rl_agents.learning.parts.learned_model import MAX_PLANNING_STEPS, LearnedModel
from rl_agents.learning.parts.schedules import Schedule
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "policy", "q_learning", "model")
class DynaQRule(NamedTuple):
    Q: np.ndarray
    policy: Policy
    q_learning: QLearningRule  # on the same Q
    model: LearnedModel
    planning_steps: int

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.q_learning.update(state, action, reward, next_state, terminated)
        self.model.add(state, action, reward, next_state, terminated)
        for _ in range(self.planning_steps):
            past = self.model.outcomes.rows[self.model.recall(self.policy.seen)]
            self.q_learning.update(past.state, past.action, past.reward, past.next_state, past.terminated)


@rule
@stores("Q", "policy", "q_learning", "model")
class DynaQPlusRule(NamedTuple):
    """With no bonus it is the Dyna-Q of the book's box."""

    Q: np.ndarray
    policy: Policy
    q_learning: QLearningRule  # on the same Q
    model: LastOutcomes
    planning_steps: int
    bonus: float

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        seen, now = self.policy.seen, self.policy.seen.clock.steps + 1
        self.q_learning.update(state, action, reward, next_state, terminated)
        self.model.add(state, action, reward, next_state, terminated, now)
        if self.bonus > 0:
            self.model.add_untried(state, seen)
        for _ in range(self.planning_steps):
            past = self.model.outcomes[self.model.recall(seen)]
            paid = past.reward + self.bonus * math.sqrt(now - past.step)
            self.q_learning.update(past.state, past.action, paid, past.next_state, past.terminated)


@documented
class DynaQ(Learner):
    """Q-learning that also learns from steps recalled from a learned model.

    - `planning_steps`: how many recalled steps follow each real one.
    - `model`: "counts" recalls a pair's outcomes as often as they were seen, which suits random problems.
      "last" recalls only the latest, as in the textbook, which suits deterministic ones that change.
    - `bonus`: kappa of Dyna-Q+, in the rewards' units; it needs `model="last"`. A recalled step pays
      `bonus * sqrt(steps since it was tried)` more, and untried actions are taken to stay put and pay 0.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("DynaMaze-v0")
    >>> agent = rl.DynaQ(env, seed=0).learn(episodes=50)
    >>> round(rl.episode_length(env, agent))  # the shortest way to the goal
    14
    >>> env = gym.make("ShortcutMaze-v0")
    >>> agent = rl.DynaQ(env, model="last", bonus=1e-3, planning_steps=50, alpha=1, seed=0).learn(6000)
    >>> bool(agent.history.lengths.min() < 16)  # it has found the shortcut
    True
    """

    def __init__(
        self,
        env: Env,
        *,
        planning_steps: int = 5,
        model: str = "counts",
        bonus: float = 0.0,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.DYNA_ALPHA,
        explore: Explorer = defaults.OFF_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        inner = QLearningRule(*self.parts(initial, alpha, explore))
        recalls = checks.integer("planning_steps", planning_steps, 0, MAX_PLANNING_STEPS)
        parts, bonus = (inner.Q, inner.policy, inner), checks.number("bonus", bonus, 0)
        if checks.choice("model", model, ["counts", "last"]) == "last":
            self.use(DynaQPlusRule(*parts, LastOutcomes.blank(self.seen), recalls, bonus))
        elif bonus:
            raise ValueError('a bonus needs model="last": counts would outweigh the change that it finds')
        else:
            self.use(DynaQRule(*parts, LearnedModel.blank(self.seen), recalls))

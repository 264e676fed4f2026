"""Dyna-Q: Sutton and Barto, section 8.2."""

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


@documented
class DynaQ(Learner):
    """Q-learning that also learns from steps recalled from a learned model.

    - `planning_steps`: how many recalled steps follow each real one.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("DynaMaze-v0")
    >>> agent = rl.DynaQ(env, seed=0).learn(episodes=50)
    >>> round(rl.episode_length(env, agent))  # the shortest way to the goal
    14
    """

    def __init__(
        self,
        env: Env,
        *,
        planning_steps: int = 5,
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
        self.use(DynaQRule(inner.Q, inner.policy, inner, LearnedModel.blank(self.seen), recalls))

"""Prioritized sweeping: Moore and Atkeson (1993); Sutton and Barto, section 8.4."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.learned_model import MAX_PLANNING_STEPS, NONE, LearnedModel
from rl_agents.learning.parts.priority_queue import PriorityQueue
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "alpha", "policy", "model", "queue")
class PrioritizedSweepingRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    model: LearnedModel
    queue: PriorityQueue
    planning_steps: int
    theta: float

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.model.add(state, action, reward, next_state, terminated)
        self.back_up(state, action)
        for _ in range(self.planning_steps):
            if self.queue.is_empty():
                break
            state, action = divmod(self.queue.pop(), self.Q.shape[1])
            self.back_up(state, action)

    def back_up(self, state: int, action: int) -> None:
        before = self.policy.best(self.Q, state)
        target = self.model.backup(self.Q, self.policy, self.gamma, state, action)
        self.Q[state, action] += self.alpha.next((state, action)) * (target - self.Q[state, action])
        change = abs(self.policy.best(self.Q, state) - before)
        # Queue the pairs that lead here, by how much the change matters to each.
        index = self.model.arriving[state] if change > 0 else NONE
        while index != NONE:
            source = self.model.outcomes.rows[index]
            priority = self.gamma * change * source.times / self.model.tries[source.state, source.action]
            if priority > self.theta and not source.terminated:
                self.queue.push(source.state * self.Q.shape[1] + source.action, priority)
            index = source.next_arriving


@documented
class PrioritizedSweeping(Learner):
    """Backs up each real step on a learned model, and then the pairs that the change affects most.

    Backups average over the outcomes seen, so alpha can be 1.

    - `planning_steps`: the most queued pairs to back up after each real step.
    - `theta`: a pair is queued only if its value would change by more than this.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("DynaMaze-v0")
    >>> agent = rl.PrioritizedSweeping(env, seed=0).learn(episodes=50)
    >>> round(rl.episode_length(env, agent))  # the shortest way to the goal
    14
    """

    def __init__(
        self,
        env: Env,
        *,
        planning_steps: int = 5,
        theta: float = 0.0,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = 1.0,
        explore: Explorer = defaults.OFF_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        memory = LearnedModel.blank(self.seen), PriorityQueue.blank(self.seen.legal.size)
        backups = checks.integer("planning_steps", planning_steps, 0, MAX_PLANNING_STEPS)
        limits = backups, checks.number("theta", theta, 0)
        self.use(PrioritizedSweepingRule(*self.parts(initial, alpha, explore), *memory, *limits))

"""Posterior sampling: Strens (2000); Osband, Russo and Van Roy (2013); Ouyang and others (2017).

Each pair's next state has a Dirichlet prior of total weight 1, spread evenly over the states, and its mean
reward a normal one. A draw is a gamma variate for each outcome seen, and one more for the prior, whose share
is broken among random states like a stick (Sethuraman, 1994). So no pair needs a number for every state.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented
from rl_agents.learning.control.model_based import ModelBased
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.learned_model import NONE, LearnedModel
from rl_agents.learning.parts.returns import Horizon
from rl_agents.learning.parts.storage import Buffer, buffer_parts, claim, record, stores
from rl_envs import checks
from rl_envs.jit import compiled

PIECES = 10  # of the stick. The last takes all that is left, on average 0.2% of the prior's share.
SHORTEST_VIEW = 100  # with no horizon, a plan looks at most this far ahead, or as far as there are states
ACCURACY, MOST_SWEEPS = 1e-3, 10_000  # of such a plan, in standard deviations of a reward


@compiled
@stores("chances")
class DrawnModel(NamedTuple):
    chances: Buffer  # a row for each outcome seen
    reward: np.ndarray  # (S, A)
    jumps: np.ndarray  # (S, A, PIECES): where the prior's share leads
    shares: np.ndarray  # and with what chance
    std: float

    def draw(self, model: LearnedModel, seen: Experience, state: int, action: int) -> None:
        outcomes, chances, random = model.outcomes.rows, self.chances.rows, seen.random
        total = left = random.gamma(1.0)
        index, earned, weight = model.leaving[state, action], 0.0, model.tries[state, action] + 1
        while index != NONE:
            chances[index].chance = random.gamma(float(outcomes[index].times))
            total, earned = (
                total + chances[index].chance,
                earned + outcomes[index].times * outcomes[index].reward,
            )
            index = outcomes[index].next_leaving
        self.reward[state, action] = earned / weight + self.std / math.sqrt(weight) * random.normal()
        index = model.leaving[state, action]
        while index != NONE:
            chances[index].chance /= total
            index = outcomes[index].next_leaving
        for piece in range(PIECES):
            share = left * random.uniform() if piece < PIECES - 1 else left
            self.jumps[state, action, piece] = random.below(len(self.reward))
            self.shares[state, action, piece], left = share / total, left - share

    def backup(self, model: LearnedModel, V: np.ndarray, gamma: float, state: int, action: int) -> float:
        index, future = model.leaving[state, action], 0.0
        while index != NONE:
            outcome = model.outcomes.rows[index]
            future += self.chances.rows[index].chance * V[outcome.next_state] * (not outcome.terminated)
            index = outcome.next_leaving
        jumps, shares = self.jumps[state, action], self.shares[state, action]
        for piece in range(PIECES):
            future += shares[piece] * V[jumps[piece]]
        return self.reward[state, action] + gamma * future


@rule
@stores("sampled", "policy", "model", "drawn", "tries", "phase")
class PosteriorSamplingRule(NamedTuple):
    sampled: np.ndarray  # (H, S, A), or (1, S, A) with no horizon: Q of the model drawn last
    policy: Policy
    gamma: float
    by_step: bool
    model: LearnedModel
    drawn: DrawnModel
    tries: np.ndarray  # as they were at that draw
    phase: Any
    values: np.ndarray  # (2, S): V before and after a sweep

    def act(self, state: int) -> int:
        if not self.phase.planned:
            self.plan()
        return self.policy.choose(self.sampled[self.policy.seen.clock.length * self.by_step], state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.model.add(state, action, reward, next_state, terminated)
        if self.drawn.chances.fill.used < self.model.outcomes.fill.used:
            claim(self.drawn.chances)
        phase, doubled = self.phase, self.model.tries[state, action] > 2 * self.tries[state, action]
        phase.length += 1
        phase.ends |= terminated
        # An episode that has had time to reach any state goes on in phases, each at most a step longer.
        long = not self.by_step and self.policy.seen.clock.length >= len(self.tries)
        if long and (doubled or phase.length > phase.previous):
            self.end_episode(next_state, False)

    def end_episode(self, state: int, terminated: bool) -> None:
        if self.phase.length:
            self.phase.previous, self.phase.length, self.phase.planned = self.phase.length, 0, False

    def plan(self) -> None:
        for state in range(len(self.tries)):
            self.values[0, state] = 0.0
            for action in range(self.tries.shape[1]):
                self.tries[state, action] = self.model.tries[state, action]
                self.drawn.draw(self.model, self.policy.seen, state, action)
        for sweep in range(len(self.sampled) if self.by_step else MOST_SWEEPS):
            Q = self.sampled[(len(self.sampled) - 1 - sweep) * self.by_step]
            before, after = self.values[sweep % 2], self.values[1 - sweep % 2]
            least = 0.0 if self.phase.ends else math.inf  # the end's value never changes
            most = -least
            for state in range(len(Q)):
                for action in range(Q.shape[1]):
                    Q[state, action] = self.drawn.backup(self.model, before, self.gamma, state, action)
                after[state] = self.policy.best(Q, state)
                least, most = (
                    min(least, after[state] - before[state]),
                    max(most, after[state] - before[state]),
                )
            if not self.by_step and most - least < ACCURACY * self.drawn.std:  # equal changes alter no choice
                break
        self.phase.planned = True


@documented
class PosteriorSampling(ModelBased):
    """Draws a model from its posterior, and follows that model's optimal policy for an episode.

    `Q` and `policy` are the plan on the plain counts.

    - `horizon`: end episodes after this many steps, T, and plan by backward induction; gamma then defaults
      to 1, and `policy` is (T, S). With none, a long episode is cut into phases, as Ouyang and others do.
    - `std`: the standard deviation of the rewards' noise, and of the prior on their means, which is about 0.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> rl.PosteriorSampling(gym.make("RiverSwim-v0"), seed=0).learn(10_000).policy
    array([1, 1, 1, 1, 1, 1])
    """

    def __init__(
        self,
        env: Env,
        *,
        horizon: int | None = None,
        std: float = 1.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        span = Horizon.of(horizon, False)
        super().__init__(env, span.discount(gamma), seed, features)
        self._horizon, pieces = span.steps or None, (*self.shape, PIECES)
        gamma = self.gamma if span.steps else min(self.gamma, 1 - 1 / max(SHORTEST_VIEW, self.shape[0]))
        chances = Buffer(*buffer_parts(self.seen.clock, chance=float))
        drawn = DrawnModel(
            chances, self.table(), np.zeros(pieces, np.uint32), np.zeros(pieces), checks.positive("std", std)
        )
        parts = (
            self._tables_by_step(span.steps or 1),
            self.exploring(defaults.GREEDY),
            gamma,
            bool(span.steps),
        )
        phase = record(length=int, previous=int, planned=bool, ends=bool)
        own = drawn, np.zeros(self.shape, np.int64), phase, np.zeros((2, self.shape[0]))
        self.use(PosteriorSamplingRule(*parts, LearnedModel.blank(self.seen), *own), horizon=span.steps)

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        return self.rule.policy, self.rule.sampled[self.seen.clock["length"] * self.rule.by_step]

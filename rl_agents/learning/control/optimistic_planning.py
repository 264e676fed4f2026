"""Optimism in the face of uncertainty, on a model learned from counts.

An untried action is worth more than anything known, as in R-max (Brafman and Tennenholtz, 2002). A tried one
gets a bonus in two parts: the standard error of its value, as in UCBVI (Azar and others, 2017), and the
chance of an outcome not yet seen, times the largest surprise so far. Both are differences of values, so
neither depends on the rewards' scale or shift.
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
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.learned_model import NONE, LearnedModel
from rl_agents.learning.parts.storage import record, stores
from rl_envs import checks

ERRORS = 0.3  # standard errors in a bonus, times the root of the log of the steps
NEGLECT = 1.0  # and so many more, times the root of the log of how far an action is behind its share
NOVELTY = 0.5  # the bonus for an outcome not yet seen, in largest surprises
UNSEEN = 4  # and as much again for each step to come, times the share of states not yet seen
RETRIES = 0.15  # a pair counts as untried below this times the root of the steps per pair
MANY_TRIES = 1000  # for each pair on average, after which doubt grows
SHORTEST_VIEW = 100  # steps that exploration looks ahead where gamma allows, or more in a larger problem
WORK_PER_STEP, EARLY_STEPS = 100, 50_000  # outcomes swept, on average; ten times as many at first
CACHED_OUTCOMES = 50_000  # beyond these a sweep waits for memory, and so takes up to five times as long
FEW_TRIES = 16  # after so many, one more changes little, so a pair is backed up only once in as many
SETTLED = 1e-3  # a change below this share of the largest surprise calls for no further sweep


def blank_plan() -> Any:
    plan = record(
        lowest=float,  # of the rewards
        highest=float,
        ends=bool,  # whether an episode has terminated
        deviation=float,  # the furthest that a reward plus the next value has been from a state's value
        surprise=float,  # that, or the range of the rewards
        discount=float,
        errors=float,  # the bonus for each standard error
        novelty=float,  # and for an outcome not yet seen
        doubt=float,  # that a pair will go on doing the same, as a number of tries that did otherwise
        fewest=float,  # tries that make a pair known
        untried=float,  # the optimistic value of any other
        unknown=float,  # the plain value of a state not yet acted in
        change=float,  # of the values, that the next sweep should pass on
        credit=float,  # work that may yet be spent on sweeps
        sweeps=int,
    )
    plan.lowest, plan.highest, plan.fewest = math.inf, -math.inf, 1
    return plan


@rule
@stores("optimistic", "policy", "model", "squares", "plain", "best", "plan")
class OptimisticPlanningRule(NamedTuple):
    optimistic: np.ndarray  # Q with the bonuses
    policy: Policy
    gamma: float
    optimism: float
    model: LearnedModel
    squares: np.ndarray  # (S, A): the squared deviations of rewards from their outcomes' means
    plain: np.ndarray  # Q with no bonuses
    best: np.ndarray  # (S, 2): the best of `plain` and of `optimistic`
    plan: Any

    def act(self, state: int) -> int:
        self.settle(state)  # its mask may be news
        return self.policy.choose(self.optimistic, state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        plan, steps = self.plan, self.policy.seen.clock.steps
        self.model.promote(state, action, next_state)
        self.squares[state, action] += self.model.add(state, action, reward, next_state, terminated)
        if not plan.lowest <= reward <= plan.highest:
            plan.lowest, plan.highest = min(plan.lowest, reward), max(plan.highest, reward)
            plan.change = math.inf
        plan.ends |= terminated
        if plan.sweeps == 0:
            self.sweep()
        # Between sweeps, keep this state up to date, so that the agent moves on.
        tries = self.model.tries[state, action]
        if tries <= FEW_TRIES + plan.fewest or tries % FEW_TRIES == 0:
            self.back_up(state, action)
            plan.change += self.settle(state)

        outcomes = self.model.outcomes.fill.used
        cost = outcomes * min(1 + outcomes // CACHED_OUTCOMES, 5) + self.optimistic.size // 2
        earned = WORK_PER_STEP * (1 + 9 * EARLY_STEPS / (EARLY_STEPS + steps))
        plan.credit = min(plan.credit + earned, 100.0 * cost)
        while plan.credit >= cost and plan.change > SETTLED * plan.surprise:
            plan.credit -= cost
            self.sweep()

    def sweep(self) -> None:
        """Back up every tried pair, up and down the states in turn."""
        plan, n_states = self.plan, len(self.best)
        plan.change, plan.deviation, plan.sweeps = 0.0, 0.0, plan.sweeps + 1
        known, varied, steady, least, most = 0, 1.0, 0.0, math.inf, -math.inf
        for place in range(n_states):
            state, tried = n_states - 1 - place if plan.sweeps % 2 else place, False
            for action in range(self.optimistic.shape[1]):
                if self.model.tries[state, action]:
                    tried = True
                    if self.back_up(state, action):
                        varied += 1
                    else:
                        steady += math.log(self.model.tries[state, action])
            plan.change = max(plan.change, self.settle(state))
            if tried:
                known += 1
                least, most = min(least, self.best[state, 0]), max(most, self.best[state, 0])
        # As often as pairs have varied so far, and in time more, so that a rare reward is found at last.
        tries = (self.policy.seen.clock.steps + 1) / self.model.tried.fill.used
        plan.doubt = varied / (varied + steady) * (1 + max(math.log(tries / MANY_TRIES), 0.0))
        self.set_bonuses(known, least, most)

    def set_bonuses(self, known: int, least: float, most: float) -> None:
        """From the number of states acted in, and the range of their plain values."""
        plan, steps, factor = self.plan, self.policy.seen.clock.steps + 1, self.optimism / 2
        plan.discount = min(self.gamma, 1 - 1 / max(SHORTEST_VIEW, known, steps**0.25))
        view, unseen = 1 / (1 - plan.discount), 1 - known / len(self.best)
        # While every reward has been the same, any unit will do.
        plan.surprise = max(plan.deviation, plan.highest - plan.lowest) or abs(plan.highest) or 1.0
        plan.errors = factor * ERRORS * math.sqrt(math.log(1 + steps))
        plan.novelty = factor * NOVELTY * plan.surprise * (1 + UNSEEN * view * unseen * (not plan.ends))
        plan.fewest = max(1, math.floor(factor * RETRIES * math.sqrt(steps / self.model.tried.fill.used)))
        untried = most + self.optimism * (most - least + plan.surprise * view)
        plan.change = max(plan.change, abs(untried - plan.untried) / view)
        plan.untried, plan.unknown = untried, least

    def back_up(self, state: int, action: int) -> bool:
        """Update a tried pair, and tell whether its outcome or reward has ever varied."""
        plan, tries, index = self.plan, self.model.tries[state, action], self.model.leaving[state, action]
        base = self.plain[state, action]  # taken off, so that the variance loses no digits
        plain = square = optimistic = 0.0
        outcomes = 0
        while index != NONE:
            outcome = self.model.outcomes.rows[index]
            discount = 0.0 if outcome.terminated else plan.discount
            target = outcome.reward + discount * self.best[outcome.next_state, 0] - base
            plain, square = plain + outcome.times * target, square + outcome.times * target * target
            optimistic += outcome.times * (outcome.reward + discount * self.best[outcome.next_state, 1])
            plan.deviation = max(plan.deviation, abs(target + base - self.best[state, 0]))
            index, outcomes = outcome.next_leaving, outcomes + 1
        mean, varied = plain / tries, outcomes > 1 or self.squares[state, action] > 0
        variance = max((square + self.squares[state, action]) / tries - mean * mean, 0.0) * varied
        doubt = 1.0 if varied else plan.doubt
        # An action with less than an equal share of its state's visits gets more, as in MOSS.
        share = self.policy.seen.state_visits[state] / (tries * self.optimistic.shape[1])
        errors = plan.errors + (
            NEGLECT * self.optimism / 2 * math.sqrt(math.log(share)) if share > 1 else 0.0
        )
        bonus = errors * math.sqrt(variance / tries) + plan.novelty * doubt / (doubt + tries)
        self.plain[state, action] = base + mean
        self.optimistic[state, action] = min(optimistic / tries + bonus, plan.untried)
        return varied

    def settle(self, state: int) -> float:
        """Update a state's two values, and give the larger change."""
        plain = optimistic = -math.inf
        for action in range(self.optimistic.shape[1]):
            if self.policy.seen.legal[state, action]:
                if self.model.tries[state, action]:
                    plain = max(plain, self.plain[state, action])
                if self.model.tries[state, action] < self.plan.fewest:
                    self.optimistic[state, action] = math.inf
                optimistic = max(optimistic, min(self.optimistic[state, action], self.plan.untried))
        plain = plain if plain > -math.inf else self.plan.unknown
        change = max(abs(plain - self.best[state, 0]), abs(optimistic - self.best[state, 1]))
        self.best[state, 0], self.best[state, 1] = plain, optimistic
        return change


@documented
class OptimisticPlanning(ModelBased):
    """Learns a model from counts and plans its exploration on it. Start with it on any finite problem.

    `Q` and `policy` are the plan with no bonuses, where an untried action is worth the worst and pairs with
    like chances pool their counts. That plan uses a gamma of at most 0.9999.

    - `optimism`: the bonuses are in proportion to it. More explores for longer.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> rl.OptimisticPlanning(gym.make("Watermelon-v0"), seed=0).learn(500).action("overwatered")
    'no_water'
    """

    def __init__(
        self,
        env: Env,
        *,
        optimism: float = 2.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        parts = (
            self.table(),
            self.exploring(defaults.GREEDY),
            self.gamma,
            checks.positive("optimism", optimism),
        )
        tables = self.table(), self.table(), np.zeros((self.shape[0], 2))
        self.use(OptimisticPlanningRule(*parts, LearnedModel.blank(self.seen), *tables, blank_plan()))

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        return self.rule.policy, self.rule.optimistic

    def _pools(self) -> bool:
        # An agent loaded from format 1 has made no sweep, and must give its saved Q until it learns more.
        return self.rule.plan["sweeps"] > 0

"""The steps that a rule still has to learn from, and the returns that follow them."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.schedules import StepSize
from rl_agents.learning.parts.storage import buffer_parts, claim, stores
from rl_envs import checks
from rl_envs.jit import compiled

MAX_LENGTH = 2**62  # of any number of steps given as an argument, so that it fits a 64-bit integer
MAX_WEIGHT = 1e100  # a product of importance ratios stops here, so that sums of weights cannot overflow


@compiled
def step_return(reward: float, discount: float, future: float) -> float:
    """The recursion behind every return: G_t = R_t+1 + gamma * G_t+1, or an estimate in place of G_t+1."""
    return reward + discount * future


@compiled
@stores("state", "action", "reward", "chance")
class Episode(NamedTuple):
    """The steps of this episode, or its latest few. It grows as needed."""

    rows: np.ndarray
    fill: Any
    clock: Any

    @classmethod
    def blank(cls, clock: Any) -> "Episode":
        # `chance` is the action's probability when it was taken, and `target` is the rule's to fill.
        return cls(*buffer_parts(clock, state=int, action=int, reward=float, chance=float, target=float))

    def length(self) -> int:
        return self.fill.used

    def add(self, state: int, action: int, reward: float, chance: float) -> None:
        step = self.rows[claim(self)]
        step.state, step.action, step.reward, step.chance = state, action, reward, chance

    def drop_oldest(self) -> None:
        self.fill.used -= 1
        for t in range(self.fill.used):
            self.rows[t] = self.rows[t + 1]

    def clear(self) -> None:
        self.fill.used = 0

    def discount(self, gamma: float, future: float) -> None:
        """Set each step's target to its return, where `future` follows the last step."""
        for t in range(self.length() - 1, -1, -1):
            future = self.rows[t].target = step_return(self.rows[t].reward, gamma, future)


@compiled
class Horizon(NamedTuple):
    """Discounted returns, or T-step totals or averages (Zhou, figures 16.10 and 16.11)."""

    steps: int  # T, or 0 for discounted returns
    average: bool

    @classmethod
    def of(cls, horizon: int | None, average: bool) -> "Horizon":
        if checks.flag("average", average) and horizon is None:
            raise ValueError("average=True needs horizon=T, the number of steps to average over")
        return cls(0 if horizon is None else checks.integer("horizon", horizon, 1, MAX_LENGTH), bool(average))

    def discount(self, gamma: float | None) -> float | None:
        """Gamma is 1 under a horizon, unless it is given."""
        return 1.0 if gamma is None and self.steps else gamma

    def needs_estimate(self, terminated: bool) -> bool:
        """A discounted return that was cut short is completed with the last state's estimated value."""
        return not terminated and self.steps == 0

    def scaled(self, G: float, t: int) -> float:
        return G / (self.steps - t) if self.average else G


@compiled
@stores("first")
class Visits(NamedTuple):
    """Which steps of an episode count for an entry of a table: all of them, or only the first."""

    first_only: bool
    first: np.ndarray  # by entry: 1 + the step of its first visit in this episode, or 0

    @classmethod
    def blank(cls, first_visit: bool, shape: tuple[int, ...]) -> "Visits":
        """With no rows, as on a Box, every visit is taken to be a first."""
        return cls(checks.flag("first_visit", first_visit) and shape[0] > 0, np.zeros(shape, np.int64))

    def note(self, key: Any, t: int) -> None:
        if self.first_only and self.first[key] == 0:
            self.first[key] = t + 1

    def counts(self, key: Any, t: int) -> bool:
        """Whether step t counts. Ask for every step, last to first, which also clears the notes."""
        if not self.first_only:
            return True
        is_first = self.first[key] == t + 1
        self.first[key] *= not is_first
        return is_first


@compiled
class Weighting(NamedTuple):
    """How importance ratios enter a return (Sutton and Barto, sections 5.5 and 5.9)."""

    normalised: bool
    by_decision: bool

    @classmethod
    def named(cls, name: str) -> "Weighting":
        checks.choice("sampling", name, ["weighted", "ordinary", "per_decision"])
        return cls(name == "weighted", name == "per_decision")

    def earlier(self, reward: float, gamma: float, rho: float, G: float, W: float) -> tuple[float, float]:
        """The return and weight of the step before one with ratio `rho`, return G and weight W."""
        if self.by_decision:
            return step_return(reward, gamma * rho, G), W
        return step_return(reward, gamma, G), min(W * rho, MAX_WEIGHT)

    def average(
        self, table: np.ndarray, key: Any, G: float, W: float, alpha: StepSize, C: np.ndarray
    ) -> None:
        """Add a return G of weight W to an entry. C holds each entry's total weight."""
        if not self.normalised:
            alpha.move(table, key, W * G - table[key])
        elif W > 0:
            alpha.move_weighted(table, key, G - table[key], W, C)

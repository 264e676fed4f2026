"""Ways to choose an action from one state's values. All keep to the legal actions.

An explorer has `weigh`, which writes each action's probability to `out`, and may add a quicker `choose`.
"""

import math
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rl_agents.learning.parts.experience import Experience, first_best
from rl_agents.learning.parts.schedules import Schedule, checked, non_negative, schedule
from rl_envs.jit import compiled

T = TypeVar("T")
Explorer = Any  # an instance of an @explorer class


def _choose(self: Any, values: np.ndarray, state: int, seen: Experience) -> int:
    self.weigh(values, state, seen, seen.scratch)
    return seen.random.choice(seen.scratch)


def explorer(cls: T) -> T:
    """Compile a NamedTuple with `weigh(values, state, seen, out)` as a way of exploring."""
    if not hasattr(cls, "choose"):
        cls.choose = _choose  # type: ignore[attr-defined]
    return compiled(cls)


@compiled
def epsilon_greedy(values: np.ndarray, state: int, seen: Experience, epsilon: float, out: np.ndarray) -> None:
    """Share epsilon among the legal actions and the rest among the best. `out` may be `values`."""
    best = seen.best(values, state)
    explore = epsilon / seen.how_many(values, state, -math.inf) if epsilon > 0 else 0.0
    exploit = (1 - epsilon) / seen.how_many(values, state, best)
    for action in range(len(values)):
        out[action] = explore * seen.legal[state, action] + exploit * seen.reaches(
            values, state, action, best
        )


@compiled
def softmax(values: np.ndarray, state: int, seen: Experience, tau: float, out: np.ndarray) -> None:
    best, total = seen.best(values, state), 0.0
    for action in range(len(values)):
        # Measured from the best value, no exponent overflows, and tau = 0 is the greedy policy.
        weight = 1.0 if seen.legal[state, action] else 0.0
        if weight and values[action] < best:
            weight = math.exp((values[action] - best) / tau) if tau > 0 else 0.0
        out[action] = weight
        total += weight
    for action in range(len(values)):
        out[action] /= total


@explorer
@checked(epsilon=schedule)
class EpsilonGreedy(NamedTuple):
    """With probability epsilon any action, otherwise a best one (Zhou, section 16.2.2)."""

    epsilon: Schedule = 0.1

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        epsilon_greedy(values, state, seen, seen.now(self.epsilon, state), out)

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        if seen.random.uniform() < seen.now(self.epsilon, state):
            return seen.any_from(values, state, -math.inf)
        return seen.greedy(values, state)


@explorer
@checked(tau=partial(schedule, high=math.inf))
class Softmax(NamedTuple):
    """Probabilities in proportion to exp(Q / tau) (Zhou, section 16.2.3). Tau has the rewards' units."""

    tau: Schedule = 0.1

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        softmax(values, state, seen, seen.now(self.tau, state), out)


@explorer
class Greedy(NamedTuple):
    """Exploit only: a best action, with ties broken at random."""

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        epsilon_greedy(values, state, seen, 0.0, out)

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        return seen.greedy(values, state)


@compiled
def least_tried(state: int, seen: Experience) -> int:
    chosen, fewest = 0, math.inf
    for action in range(seen.legal.shape[1]):
        if seen.legal[state, action] and seen.visits[state, action] < fewest:
            chosen, fewest = action, seen.visits[state, action]
    return chosen


@explorer
class RoundRobin(NamedTuple):
    """Explore only: each state's actions in turn."""

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        chosen = least_tried(state, seen)
        for action in range(len(out)):
            out[action] = action == chosen

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        return least_tried(state, seen)


@explorer
@checked(c=non_negative)
class UCB(NamedTuple):
    """The largest Q + c * sqrt(ln(visits to the state) / tries of the action); untried actions go first.

    The default c gives UCB1 (Auer, Cesa-Bianchi and Fischer, 2002), which suits values from 0 to 1.
    """

    c: float = math.sqrt(2)

    def indices(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        log_visits = math.log(max(1, seen.state_visits[state]))
        for action in range(len(values)):
            tries = seen.visits[state, action]
            out[action] = values[action] + self.c * math.sqrt(log_visits / tries) if tries else math.inf

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        self.indices(values, state, seen, out)
        epsilon_greedy(out, state, seen, 0.0, out)

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        self.indices(values, state, seen, seen.scratch)
        return seen.greedy(seen.scratch, state)


@explorer
class Follow(NamedTuple):
    """A table of probabilities, shared anew among the legal actions; if none has any, the first is taken."""

    table: np.ndarray

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        total = 0.0
        for action in range(len(out)):
            out[action] = self.table[state, action] * seen.legal[state, action]
            total += out[action]
        if total == 0:
            out[first_best(out, seen.legal[state])] = 1.0
        elif total != 1:
            for action in range(len(out)):
                out[action] /= total

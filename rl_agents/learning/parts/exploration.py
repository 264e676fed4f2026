"""Ways to choose an action from one state's values. All keep to the legal actions."""

import math
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from rl_agents.learning.parts.experience import Experience, first_best
from rl_agents.learning.parts.schedules import Schedule, checked, non_negative, schedule
from rl_agents.learning.parts.storage import stores
from rl_envs.docstrings import explaining
from rl_envs.jit import compiled

T = TypeVar("T")
documented = explaining("""
    - `values`: the (A,) action values of the state.
    - `state`: the state's number.
    - `seen`: the agent's experience: (S, A) `legal` and `visits`, `clock.steps` and `random`.
    - `out`: an (A,) array that receives a number for each action.
""")


@documented
class Explorer(Protocol):
    """The type of `explore`: a NamedTuple under `@explorer`, which shows how to write one.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> explorers: list[rl.Explorer] = [rl.Greedy(), rl.EpsilonGreedy(0.5)]
    >>> agents = [rl.QLearning(gym.make("Watermelon-v0"), explore=each) for each in explorers]
    >>> for agent in agents:
    ...     agent.Q[0] = 1, 0
    ...     print(agent.probabilities[0])
    [1. 0.]
    [0.75 0.25]
    """

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        """Write each action's probability to `out`, with 0 for the illegal ones."""


def _choose(self: Explorer, values: np.ndarray, state: int, seen: Experience) -> int:
    """Draw an action by the probabilities of `weigh`."""
    self.weigh(values, state, seen, seen.scratch)
    return seen.random.choice(seen.scratch)


def explorer(cls: T) -> T:
    """Compile a NamedTuple class as a way of exploring.

    - `cls`: the class. Its `weigh(values, state, seen, out)` writes each action's probability to `out`, as
      `Explorer.weigh` explains. It may add a quicker `choose(values, state, seen)` that draws an action.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> from typing import NamedTuple
    >>> @rl.explorer
    ... class Uniform(NamedTuple):
    ...     def weigh(self, values, state, seen, out):
    ...         legal = seen.legal[state]
    ...         for action in range(len(out)):
    ...             out[action] = legal[action] / legal.sum()
    >>> rl.QLearning(gym.make("Watermelon-v0"), explore=Uniform()).probabilities[0]
    array([0.5, 0.5])
    """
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
        is_best = seen.reaches(values, state, action, best)
        out[action] = explore * seen.legal[state, action] + exploit * is_best


@compiled
def softmax(values: np.ndarray, state: int, seen: Experience, tau: float, out: np.ndarray) -> None:
    best, total = seen.best(values, state), 0.0
    for action in range(len(values)):
        # Subtract the best value, so that no exponent overflows. Tau = 0 gives the greedy policy.
        weight = 1.0 if seen.legal[state, action] else 0.0
        if weight and values[action] < best:
            weight = math.exp((values[action] - best) / tau) if tau > 0 else 0.0
        out[action] = weight
        total += weight
    for action in range(len(values)):
        out[action] /= total


@documented
@explorer
@checked(epsilon=schedule)
class EpsilonGreedy(NamedTuple):
    """With probability epsilon any action, otherwise a best one (Zhou, section 16.2.2).

    - `epsilon`: a number from 0 to 1, or a schedule.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"), explore=rl.EpsilonGreedy(0.2))
    >>> agent.Q[0] = 1, 0
    >>> agent.probabilities[0].round(2)
    array([0.9, 0.1])
    """

    epsilon: Schedule = 0.1

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        epsilon_greedy(values, state, seen, seen.now(self.epsilon, state), out)

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        if seen.random.uniform() < seen.now(self.epsilon, state):
            return seen.any_from(values, state, -math.inf)
        return seen.greedy(values, state)


@documented
@explorer
@checked(tau=partial(schedule, high=math.inf))
class Softmax(NamedTuple):
    """Probabilities in proportion to exp(Q / tau) (Zhou, section 16.2.3).

    - `tau`: the temperature, in the rewards' units: a number or a schedule. At 0 the choice is greedy.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"), explore=rl.Softmax(1))
    >>> agent.Q[0] = 1, 0
    >>> agent.probabilities[0].round(2)
    array([0.73, 0.27])
    """

    tau: Schedule = 0.1

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        softmax(values, state, seen, seen.now(self.tau, state), out)


@documented
@explorer
class Greedy(NamedTuple):
    """Exploit only: a best action, with ties broken at random.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"), explore=rl.Greedy())
    >>> agent.Q[0] = 1, 0
    >>> agent.probabilities[0].round(2)
    array([1., 0.])
    """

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


@documented
@explorer
class RoundRobin(NamedTuple):
    """Explore only: each state's actions in turn.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.Bandit(gym.make("KArmedBandit-v0"), explore=rl.RoundRobin()).learn(7)
    >>> agent.seen.visits[0]  # the pulls of each arm
    array([4, 3])
    """

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        chosen = least_tried(state, seen)
        for action in range(len(out)):
            out[action] = action == chosen

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        return least_tried(state, seen)


@documented
@explorer
@checked(c=non_negative)
class UCB(NamedTuple):
    """The largest Q + c * sqrt(ln(visits to the state) / tries of the action); untried actions go first.

    - `c`: the weight of the bonus, in the rewards' units. The default gives UCB1 (Auer, Cesa-Bianchi and
      Fischer, 2002), which suits values from 0 to 1.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"), explore=rl.UCB())
    >>> agent.Q[0], agent.seen.visits[0] = (1, 0), (1, 0)
    >>> agent.probabilities[0]  # the second action looks worse, but is untried
    array([0., 1.])
    """

    c: float = math.sqrt(2)

    def indices(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        """Write each action's upper confidence bound to `out`."""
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
@stores("table")
class Follow(NamedTuple):
    """A table of probabilities, renormalised over the legal actions. If all have 0, the first is taken."""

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

"""The masks, counts and clock that every agent keeps, and the choice of a legal action by its value."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.randomness import Random
from rl_agents.learning.parts.storage import record, stores
from rl_envs.docstrings import explaining
from rl_envs.jit import compiled

# Added to an action's value: -inf if it is illegal, else 0. An `if` would often be mispredicted.
MASK_PENALTY = np.array([-math.inf, 0.0])


@compiled
def first_best(values: np.ndarray, legal: np.ndarray) -> int:
    """The first of the best legal actions."""
    chosen = -1
    for action in range(len(values)):
        if legal[action] and (chosen < 0 or values[action] > values[chosen]):
            chosen = action
    return chosen


@compiled
@stores("legal", "visits", "state_visits", "clock", "random")
class Experience(NamedTuple):
    """The counts cover finished steps: the step that a rule is learning from is not yet among them."""

    legal: np.ndarray  # (S, A): each state's latest action mask
    visits: np.ndarray  # (S, A)
    state_visits: np.ndarray  # (S,)
    clock: Any
    random: Random
    scratch: np.ndarray  # (A,)

    @classmethod
    def blank(cls, n_states: int, n_actions: int, random: Random) -> "Experience":
        clock = record(
            steps=int,
            episodes=int,
            total_reward=float,
            finished_reward=float,  # the part of it from finished episodes
            state=int,  # where the latest step led
            length=int,  # of the episode so far
            episode_reward=float,
            paused=bool,  # the compiled loop must return to Python before the next step
        )
        shape = n_states, n_actions
        counts = np.zeros(shape, np.int64), np.zeros(n_states, np.int64)
        return cls(np.ones(shape, bool), *counts, clock, random, np.zeros(n_actions))

    def now(self, schedule: Any, state: int) -> float:
        """The value of a schedule at this visit to the state."""
        return schedule.at(self.state_visits[state] + 1, self.clock.steps + 1)

    def best(self, values: np.ndarray, state: int) -> float:
        """The largest of one state's action values, among the legal actions."""
        best = -math.inf
        for action in range(len(values)):
            best = max(best, values[action] + MASK_PENALTY[np.uint8(self.legal[state, action])])
        return best

    def reaches(self, values: np.ndarray, state: int, action: int, floor: float) -> bool:
        """Whether the action is legal and worth at least `floor`."""
        # A NaN passes, so that even a diverged table yields a legal action.
        return self.legal[state, action] & (not values[action] < floor)

    def how_many(self, values: np.ndarray, state: int, floor: float) -> int:
        count = 0
        for action in range(len(values)):
            count += self.reaches(values, state, action, floor)
        return count

    def any_from(self, values: np.ndarray, state: int, floor: float) -> int:
        """A uniform choice among the legal actions whose value is at least `floor`."""
        count, chosen = 0, 0
        for action in range(len(values)):
            found = self.reaches(values, state, action, floor)
            count += found
            chosen = action if found else chosen
        if count > 1:
            skip = self.random.below(count)
            for action in range(len(values)):
                chosen = action if skip >= 0 else chosen
                skip -= self.reaches(values, state, action, floor)
        return chosen

    def greedy(self, values: np.ndarray, state: int) -> int:
        """A best legal action, with ties broken at random."""
        best, second, chosen = -math.inf, -math.inf, 0
        for action in range(len(values)):
            value = values[action] + MASK_PENALTY[np.uint8(self.legal[state, action])]
            chosen += (action - chosen) * (value > best)
            best, second = max(best, value), max(second, min(best, value))
        return chosen if second < best else self.any_from(values, state, best)


@explaining("""
    - `Q`: an (S, A) table of action values.
    - `state`: the state's number.
    - `action`: the action's number.
    - `out`: an (A,) array to write to.
""")
@compiled
@stores("explorer")
class Policy(NamedTuple):
    """A way of choosing actions from a table, as a field of a rule.

    `Learner.exploring` makes one. Its methods keep to the legal actions.

    - `explorer`: such as `EpsilonGreedy(0.1)`.
    - `seen`: the agent's experience: its masks, visit counts, clock and random numbers.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"))
    >>> policy = agent.exploring(rl.EpsilonGreedy(0.5))
    >>> agent.Q[0] = 4, 0
    >>> float(policy.best(agent.Q, 0)), float(policy.expected(agent.Q, 0))
    (4.0, 3.0)
    """

    explorer: Any  # an Explorer, whose own fields a rule may read
    seen: Experience

    def choose(self, Q: np.ndarray, state: int) -> int:
        """Draw an action."""
        return self.explorer.choose(Q[state], state, self.seen)

    def weigh(self, Q: np.ndarray, state: int, out: np.ndarray) -> None:
        """Write each action's probability to `out`."""
        self.explorer.weigh(Q[state], state, self.seen, out)

    def probability(self, Q: np.ndarray, state: int, action: int) -> float:
        """The probability of choosing the action."""
        self.weigh(Q, state, self.seen.scratch)
        return self.seen.scratch[action]

    def expected(self, Q: np.ndarray, state: int) -> float:
        """The state's value under this policy."""
        probabilities, values, total = self.seen.scratch, Q[state], 0.0
        self.explorer.weigh(values, state, self.seen, probabilities)
        for action in range(len(probabilities)):
            total += probabilities[action] * values[action]
        return total

    def best(self, Q: np.ndarray, state: int) -> float:
        """The maximum of Q over the state's legal actions."""
        return self.seen.best(Q[state], state)

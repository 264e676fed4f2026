"""Give each observation of a Box a number, so that rules and loops see integer states there too.

With `Bins` the number is its cell. With other features it is a slot: a row, soon used again, that holds the
observation's features and mask.
"""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.features.coders import Scale
from rl_agents.learning.features.linear import FeatureRows
from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import MARGIN, stores
from rl_envs.jit import compiled

# Slots 0 and 1 hold a step that does not follow on from the episode under way. An episode starts at slot 2.
ASIDE, FIRST = 0, 2
LARGEST = 1e150  # of an observation, so that its square is finite
TINY = 2.0**-300  # too small to disturb any real value


@compiled
class NoSensor(NamedTuple):
    """For finite observations, which are their own states."""

    def started(self, dynamics: Any, state: int) -> int:
        return state

    def moved(self, dynamics: Any, state: int, after: int, terminated: bool) -> int:
        return after

    def commit(self, reward: float, terminated: bool) -> None:
        pass


@compiled
class Cells(NamedTuple):
    counts: np.ndarray  # by dimension

    def state(self, observation: np.ndarray, unit: np.ndarray, slot: int, seen: Experience) -> int:
        cell = 0
        for axis in range(len(unit)):
            cell = cell * self.counts[axis] + int(unit[axis] * self.counts[axis])
        return cell


@compiled
@stores("rows", "observations")
class Slots(NamedTuple):
    """They grow with an episode until there are `most`, and are then used in turn."""

    coder: Any
    rows: FeatureRows
    observations: np.ndarray
    most: np.ndarray  # one number

    def state(self, observation: np.ndarray, unit: np.ndarray, slot: int, seen: Experience) -> int:
        count = len(self.observations)
        slot, same = np.uint32(slot if slot < count else FIRST), True  # type: ignore[assignment]
        self.coder.write(observation, unit, self.rows.numbers[slot], self.rows.value[slot])
        self.rows.measure(slot)
        for axis in range(len(observation)):
            same &= self.observations[slot, axis] == observation[axis]
            self.observations[slot, axis] = observation[axis]
        for action in range(seen.legal.shape[1]):
            seen.legal[slot, action] |= not same
        seen.state_visits[slot] = seen.clock.steps  # no state comes twice, so schedules count all steps
        seen.clock.paused |= slot + MARGIN >= count and count < self.most[0]
        return int(np.int64(slot))


@compiled
@stores("waiting")
class Optimism(NamedTuple):
    """Start at what the first reward other than 0 would add up to if it went on, or at 0 if that is more.

    Until it comes, `TINY` stands for it. The weights are in proportion to that, so they can be scaled later.
    """

    weights: np.ndarray  # (d, A), or empty
    constant: np.ndarray  # (d,): the weights that make every value 1
    steps: float  # for which a reward could go on
    waiting: np.ndarray  # one flag

    @classmethod
    def of(cls, weights: np.ndarray, constant: np.ndarray, steps: float) -> "Optimism":
        return cls(weights, constant, float(steps), np.zeros(1, bool))

    def note(self, reward: float, terminated: bool, first: bool) -> None:
        if first:
            self.waiting[0] = reward == 0
            start = self.steps * (max(reward, 0.0) if reward else TINY)
            for feature in range(len(self.weights)):
                for action in range(self.weights.shape[1]):
                    self.weights[feature, action] += start * self.constant[feature]
        elif self.waiting[0] and reward:
            self.waiting[0] = False
            factor = max(reward, 0.0) / TINY / (self.steps if terminated else 1.0)
            for feature in range(len(self.weights)):
                for action in range(self.weights.shape[1]):
                    if abs(self.weights[feature, action]) < TINY**0.5:  # or else the user has set it
                        self.weights[feature, action] *= factor


@compiled
@stores("scale", "states", "latest", "optimism")
class Sensor(NamedTuple):
    scale: Scale
    states: Any  # Cells or Slots
    seen: Experience
    incoming: np.ndarray  # the observation to number
    latest: np.ndarray  # where the latest step led, or where the episode starts
    optimism: Optimism

    def started(self, dynamics: Any, state: int) -> int:
        self.receive(dynamics.observation)
        return self.first()

    def moved(self, dynamics: Any, state: int, after: int, terminated: bool) -> int:
        if terminated:  # nothing is read from where an episode ends
            return state
        self.receive(dynamics.observation)
        return self.number(state + 1)

    def commit(self, reward: float, terminated: bool) -> None:
        """The step to `incoming` is about to be learned from."""
        self.optimism.note(reward, terminated, self.seen.clock.steps == 0)
        self.scale.note(self.latest)
        if not terminated:
            self.keep()

    def keep(self) -> None:
        for axis in range(len(self.latest)):
            self.latest[axis] = self.incoming[axis]

    def find(self) -> int:
        """The state of `incoming`, as an observation to act in."""
        if self.seen.clock.length == 0:
            return self.first()
        for axis in range(len(self.latest)):
            if self.latest[axis] != self.incoming[axis]:
                return self.number(ASIDE)
        return self.seen.clock.state

    def first(self) -> int:
        state = self.number(FIRST)
        self.keep()
        return state

    def receive(self, observation: np.ndarray) -> None:
        for axis in range(len(observation)):
            self.incoming[axis] = observation[axis]

    def number(self, slot: int) -> int:
        for value in self.incoming:
            if not abs(value) < LARGEST:
                raise ValueError("an observation must be finite numbers")
        self.scale.apply(self.incoming)
        return self.states.state(self.incoming, self.scale.unit, slot, self.seen)

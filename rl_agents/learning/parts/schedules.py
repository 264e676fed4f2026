"""Numbers that change as learning goes on, for alpha, epsilon and tau."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from rl_agents.learning.parts.storage import stores
from rl_envs import checks
from rl_envs.docstrings import explaining
from rl_envs.jit import compiled

T = TypeVar("T")
LAST_STEP = 10**15  # later than any run gets, so a schedule's value there is its limit
ROUNDING = 1e-15  # a schedule that starts at its upper bound may pass it by this share
non_negative = partial(checks.number, low=0)
documented = explaining("""
    - `start`: the first value.
    - `end`: the value in the long run.
    - `per_visit`: whether to count an entry's updates or a state's visits, n, or else all steps, t.
    - `n`: the number of this update of the entry (for alpha) or visit to the state (for epsilon and tau).
    - `t`: the number of this step. Like n, it starts at 1.
""")


@documented
class Varying(Protocol):
    """The type of a schedule: a NamedTuple under `@compiled` that has `at`. `Schedule` is this or a number.

    >>> import rl_agents as rl
    >>> from typing import NamedTuple
    >>> @rl.compiled
    ... class Halving(NamedTuple):
    ...     period: int
    ...     def at(self, n, t):
    ...         return 0.5 ** (t // self.period)
    >>> rl.EpsilonGreedy(Halving(100)).epsilon.at(n=1, t=250)
    0.25
    """

    def at(self, n: int, t: int) -> float:
        """The value at these counts."""


Schedule = float | Varying  # what alpha, epsilon and tau take


def checked(**rules: Callable[[str, Any], Any]) -> Callable[[T], T]:
    """Pass each field of a NamedTuple through its check when one is made; that also settles its type."""

    def decorate(cls: Any) -> Any:
        make = cls.__new__

        def check(kind: Any, *args: Any, **kwargs: Any) -> Any:
            given = zip(cls._fields, make(kind, *args, **kwargs), strict=True)
            return tuple.__new__(kind, [rules[name](name, value) for name, value in given])

        check.__wrapped__ = make  # type: ignore[attr-defined]
        cls.__new__ = staticmethod(check)
        return cls

    return decorate


@compiled
class Constant(NamedTuple):
    """What a plain number becomes."""

    value: float

    def at(self, n: int, t: int) -> float:
        return self.value

    def __repr__(self) -> str:
        return repr(self.value)


@documented
@compiled
class SampleAverage(NamedTuple):
    """1 / n. As alpha, it makes each entry the mean of its targets.

    >>> import rl_agents as rl
    >>> schedule = rl.SampleAverage()
    >>> [schedule.at(n, t=100) for n in (1, 2, 4)]
    [1.0, 0.5, 0.25]
    """

    def at(self, n: int, t: int) -> float:
        return 1 / n


@documented
@compiled
@checked(delay=checks.positive, start=checks.positive, end=non_negative, per_visit=checks.flag)
class Harmonic(NamedTuple):
    """From `start` towards `end`, half way after `delay` visits (or steps), and then like 1 / n.

    As alpha it averages like 1 / n but favours later targets, which suits targets that improve.

    - `delay`: the number of visits (or steps) after which it is half way.

    >>> import rl_agents as rl
    >>> schedule = rl.Harmonic(10)
    >>> [schedule.at(n, t=100) for n in (1, 11, 91)]
    [1.0, 0.5, 0.1]
    """

    delay: float
    start: float = 1.0
    end: float = 0.0
    per_visit: bool = True

    def at(self, n: int, t: int) -> float:
        earlier = (n if self.per_visit else t) - 1
        return self.end + (self.start - self.end) * self.delay / (self.delay + earlier)


@documented
@compiled
@checked(power=checks.positive, start=checks.positive, per_visit=checks.flag)
class Polynomial(NamedTuple):
    """start / t ** power, or start / n ** power with `per_visit`.

    - `power`: above 0; the larger, the faster it falls.

    >>> import rl_agents as rl
    >>> schedule = rl.Polynomial(0.5)
    >>> [schedule.at(1, t) for t in (1, 4, 100)]
    [1.0, 0.5, 0.1]
    """

    power: float = 0.5
    start: float = 1.0
    per_visit: bool = False

    def at(self, n: int, t: int) -> float:
        count = n if self.per_visit else t
        return self.start / (math.sqrt(count) if self.power == 0.5 else math.pow(count, self.power))


@documented
@compiled
@checked(start=non_negative, end=non_negative, steps=partial(checks.integer, low=1))
class Linear(NamedTuple):
    """A straight line from `start` to `end`, and `end` after that.

    - `steps`: how many steps it takes to reach `end`.

    >>> import rl_agents as rl
    >>> schedule = rl.Linear(1, 0.5, steps=100)
    >>> [schedule.at(1, t) for t in (1, 51, 1000)]
    [1.0, 0.75, 0.5]
    """

    start: float
    end: float
    steps: int

    def at(self, n: int, t: int) -> float:
        return self.end + (self.start - self.end) * max(0.0, 1 - (t - 1) / self.steps)


@documented
@compiled
@checked(start=non_negative, end=non_negative, half_life=checks.positive)
class Exponential(NamedTuple):
    """From `start` towards `end`, by the same share of the distance at each step.

    - `half_life`: the number of steps in which the distance to `end` halves.

    >>> import rl_agents as rl
    >>> schedule = rl.Exponential(1, 0, half_life=100)
    >>> [schedule.at(1, t) for t in (1, 101, 201)]
    [1.0, 0.5, 0.25]
    """

    start: float
    end: float
    half_life: float

    def at(self, n: int, t: int) -> float:
        return self.end + (self.start - self.end) * math.pow(0.5, (t - 1) / self.half_life)


def schedule(name: str, value: Schedule, high: float = 1) -> Varying:
    """`value` as a schedule that starts and ends between 0 and `high`."""
    if not (isinstance(value, tuple) and hasattr(value, "at")):
        if isinstance(value, type):
            raise TypeError(f"{name} must be a number or a schedule: call {value.__name__}(...) to make one")
        return Constant(checks.number(name, value, 0, high))
    for moment in (1, LAST_STEP):
        if not 0 <= value.at(moment, moment) <= high * (1 + ROUNDING):
            raise ValueError(f"{name} must stay from 0 to {high}, but {value} does not")
    return value


@compiled
def total_weight(C: float, W: float, alpha: float, n: int) -> float:
    """n times a mean of the weights that forgets as alpha does, so that a huge weight fades with its target.

    With alpha 1 / n this is C + W.
    """
    return n * (alpha * W + (1 - alpha) * C / (n - 1)) if n > 1 else W


@compiled
@stores("schedule", "updates")
class StepSize(NamedTuple):
    """Alpha for each entry of a table, as a field of a rule. `Learner.step_size` makes one.

    - `schedule`: gives alpha from the counts.
    - `updates`: how often each entry has been updated.
    - `clock`: the agent's clock, which counts the steps.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> alpha = rl.QLearning(gym.make("Watermelon-v0")).step_size(rl.SampleAverage())
    >>> [float(alpha.next(pair)) for pair in [(0, 1), (0, 1), (2, 0)]]  # each entry has its own count
    [1.0, 0.5, 1.0]
    """

    schedule: Varying
    updates: np.ndarray
    clock: Any

    def next(self, key: Any) -> float:
        """Count an update of an entry, and give its step size.

        - `key`: the entry: a state, or (state, action).
        """
        self.updates[key] += 1
        return self.schedule.at(self.updates[key], self.clock.steps + 1)

    def move(self, values: np.ndarray, key: Any, error: float) -> None:
        """`values[key] += self.next(key) * error`, in the form that serves features too.

        - `values`: the rule's Q or V.
        - `key`: the entry: a state, or (state, action).
        - `error`: its target less its value.
        """
        values[key] += self.next(key) * error

    def again(self, values: np.ndarray, key: Any, error: float) -> None:
        """Like `move`, but it is not counted as an update.

        - `values`, `key`, `error`: as for `move`.
        """
        values[key] += self.schedule.at(max(self.updates[key], 1), self.clock.steps + 1) * error

    def move_weighted(self, values: np.ndarray, key: Any, error: float, W: float, C: np.ndarray) -> None:
        """Like `move`, toward a weighted mean. With sample averages the step is the textbook's W / C.

        - `values`, `key`, `error`: as for `move`.
        - `W`: this target's weight.
        - `C`: each entry's total weight.
        """
        alpha, n = self.next(key), self.updates[key]
        C[key] = total_weight(C[key], W, alpha, n)
        values[key] += alpha * n * W / C[key] * error

    def prefer(
        self, H: np.ndarray, state: int, action: int, pi: np.ndarray, weight: float, error: float
    ) -> None:
        """Move a state's preferences along the gradient of the log of a softmax, as one update of the state.

        - `H`, `state`: the preferences, and their row.
        - `action`, `pi`: the action taken, and the probability of each.
        - `weight`, `error`: factors of the step.
        """
        step = self.next(state) * weight * error
        for other in range(len(pi)):
            H[state, other] += step * ((other == action) - pi[other])

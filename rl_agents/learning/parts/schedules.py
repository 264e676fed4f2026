"""Numbers that change as learning goes on, for alpha, epsilon and tau.

A schedule has `at(n, t)`. t is the number of this step, and n the number of this update of the table's
entry (for alpha) or of this visit to the state (for epsilon and tau). Both start at 1.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rl_envs import checks
from rl_envs.jit import compiled

T = TypeVar("T")
Schedule = Any  # a number, or an instance of a @compiled class with `at(n, t)`
non_negative = partial(checks.number, low=0)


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


@compiled
class SampleAverage(NamedTuple):
    """1 / n. As alpha, it makes each entry the mean of its targets."""

    def at(self, n: int, t: int) -> float:
        return 1 / n


@compiled
@checked(delay=checks.positive, start=checks.positive, end=non_negative, per_visit=checks.flag)
class Harmonic(NamedTuple):
    """From `start` towards `end`, half way after `delay` visits (or steps), and then like 1 / n.

    As alpha it averages like 1 / n but favours later targets, which suits targets that improve.
    """

    delay: float
    start: float = 1.0
    end: float = 0.0
    per_visit: bool = True

    def at(self, n: int, t: int) -> float:
        earlier = (n if self.per_visit else t) - 1
        return self.end + (self.start - self.end) * self.delay / (self.delay + earlier)


@compiled
@checked(power=checks.positive, start=checks.positive, per_visit=checks.flag)
class Polynomial(NamedTuple):
    """start / t ** power, or start / n ** power with `per_visit`."""

    power: float = 0.5
    start: float = 1.0
    per_visit: bool = False

    def at(self, n: int, t: int) -> float:
        count = n if self.per_visit else t
        return self.start / (math.sqrt(count) if self.power == 0.5 else math.pow(count, self.power))


@compiled
@checked(start=non_negative, end=non_negative, steps=partial(checks.integer, low=1))
class Linear(NamedTuple):
    """A straight line from `start` to `end` over `steps` steps, and `end` after that."""

    start: float
    end: float
    steps: int

    def at(self, n: int, t: int) -> float:
        return self.end + (self.start - self.end) * max(0.0, 1 - (t - 1) / self.steps)


@compiled
@checked(start=non_negative, end=non_negative, half_life=checks.positive)
class Exponential(NamedTuple):
    """From `start` towards `end`, halving the distance every `half_life` steps."""

    start: float
    end: float
    half_life: float

    def at(self, n: int, t: int) -> float:
        return self.end + (self.start - self.end) * math.pow(0.5, (t - 1) / self.half_life)


def schedule(name: str, value: Schedule, high: float = 1) -> Schedule:
    """`value` as a schedule that starts and ends between 0 and `high`."""
    if not (isinstance(value, tuple) and hasattr(value, "at")):
        if isinstance(value, type):
            raise TypeError(f"{name} must be a number or a schedule: call {value.__name__}(...) to make one")
        return Constant(checks.number(name, value, 0, high))
    for moment in (1, 10**15):
        if not 0 <= value.at(moment, moment) <= high * (1 + 1e-15):
            raise ValueError(f"{name} must stay from 0 to {high}, but {value} does not")
    return value


@compiled
class StepSize(NamedTuple):
    """Alpha for each entry of a table."""

    schedule: Schedule
    updates: np.ndarray
    clock: Any

    def next(self, key: Any) -> float:
        """Count an update of the entry `key`, a state or (state, action), and give its step size."""
        self.updates[key] += 1
        return self.schedule.at(self.updates[key], self.clock.steps + 1)

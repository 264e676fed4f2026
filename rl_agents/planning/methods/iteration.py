"""The loop that every method runs in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rl_agents.planning.numerics.rounding import OVERFLOW, roundoff
from rl_agents.planning.operators.bellman import greedy_sweep
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs import checks


class Answer(NamedTuple):
    """What a criterion finds, in terms of the model that it was given."""

    V: np.ndarray  # S + 1
    policy: np.ndarray  # choices
    bound: float
    Q: np.ndarray | None = None  # if it is at hand


class Iterate:
    """Values, and what one more sweep says of them."""

    def __init__(self, model: SparseModel, gamma: float, V: np.ndarray, target: float) -> None:
        self.model, self.gamma, self.target = model, gamma, target
        self.Q = np.empty(len(model.reward))
        self.method = ""  # what the automatic method is doing
        self.move_to(V)

    def move_to(self, V: np.ndarray) -> None:
        self.V = V
        _, self.policy, self.best = greedy_sweep(self.model, self.gamma, V, self.Q)
        self.size = float(np.abs(self.best).max())
        if not self.size < 1e300:
            raise ValueError(OVERFLOW)
        self.residual = float(np.abs(self.best - V).max())

    @property
    def enough(self) -> float:
        """The residual to stop at: the target, unless rounding hides that."""
        return max(self.target, self.size * roundoff(len(self.model.probability) / len(self.Q)))


# A method yields better values for as long as it is asked. Each time, its estimate is moved to them.
Method = Callable[[Iterate], Iterator[np.ndarray]]
Lift = Callable[[np.ndarray], np.ndarray]  # from a derived model's values to those that the user knows
Callback = Callable[[int, np.ndarray], object]


@dataclass
class Solver:
    """One call of a planner, which may take several models to answer."""

    method: Method
    name: str
    tol: float
    callback: Callback | None = None
    automatic: bool = False
    may_bracket: bool = True  # false for the runs that `merging` makes to bound another
    iterations: int = 0
    used: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tol = checks.positive("tol", self.tol)
        if not (self.callback is None or callable(self.callback)):
            raise TypeError(f"callback must be a function of (sweep, V), not {self.watch!r}")

    def aim(self, model: SparseModel) -> float:
        """The error to aim for. On a small model, more digits than were asked for cost next to nothing."""
        return self.tol * 1e-4 if self.automatic and len(model.probability) < 20_000 else self.tol

    def iterate(self, now: Iterate, lift: Lift) -> Iterate:
        """Iterate until the residual is small enough."""
        steps, lowest, count, progressed = self.method(now), math.inf, 0, 0
        while now.residual > now.enough:
            if now.residual < lowest:
                lowest, progressed = now.residual, count
            elif count > 1.25 * progressed + 10 and now.residual < 1e-9 * now.size:
                break  # rounding has the values going round in circles
            now.move_to(next(steps))
            count += 1
            self.iterations += 1
            self.used[now.method or self.name] = None
            if self.callback:
                self.callback(self.iterations, lift(now.V)[:-1].copy())
        return now

"""The loop that every method runs in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.methods.policy_equations import PolicyEquations
from rl_agents.planning.numerics.rounding import HUGE, OVERFLOW, roundoff
from rl_agents.planning.operators.bellman import greedy_sweep
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs import checks

SMALL_MODEL = 20_000  # outcomes. Below this a sweep costs less than the Python around it,
EXTRA_PRECISION = 1e-4  # so `solve` aims at this share of `tol`, and prints as the textbook's numbers do.
ROUNDING_LEVEL = 1e-9  # a residual that stalls below this share of the values is put down to rounding


class Answer(NamedTuple):
    """What a criterion finds, in terms of the model that it was given."""

    V: np.ndarray  # S + 1
    policy: np.ndarray  # choices
    bound: float
    Q: np.ndarray | None = None  # if it has been computed already


class Iterate:
    """The current values V, with one greedy sweep from them: `policy`, `best` and the `residual`.

    A stored model also has `Q`. For another that could take most of the memory, so it is left empty.
    """

    equations: PolicyEquations  # of a stored model, once a solver has taken it up

    def __init__(self, model: Operator, gamma: float, V: np.ndarray, target: float) -> None:
        self.model: Any = model
        self.gamma, self.target, self.stored = gamma, target, isinstance(model, SparseModel)
        self.Q = np.empty(model.n_choices * self.stored)
        self.method = ""  # the method that `automatic` has switched to
        self.move_to(V)

    def move_to(self, V: np.ndarray) -> None:
        self.V, model = V, self.model
        if self.stored and not (self.gamma and V.any()):  # only the rewards matter, so skip the outcomes
            model = model.of(
                model.first,
                np.zeros_like(model.offsets),
                model.next_state[:0],
                model.probability[:0],
                *model[4:],
            )
        self.policy, self.best = greedy_sweep(model, self.gamma, V, self.Q)
        self.size = float(np.abs(self.best).max())
        if not self.size < HUGE:
            raise ValueError(OVERFLOW)
        self.residual = float(np.abs(self.best - V).max())

    @property
    def enough(self) -> float:
        """The residual to stop at: the target, or the rounding error of a sweep if that is larger."""
        return max(self.target, self.size * roundoff(self.model.n_outcomes / self.model.n_choices))


# A method is a generator of better values. The solver moves the iterate to each before asking for more.
Method = Callable[[Iterate], Iterator[np.ndarray]]
Lift = Callable[[np.ndarray], np.ndarray]  # from a derived model's values to the original's, for callbacks
Callback = Callable[[int, np.ndarray], object]


@dataclass
class Solver:
    """The method, tolerance and counters of one call of a planner, which may solve several models."""

    method: Method
    name: str
    tol: float
    callback: Callback | None = None
    automatic: bool = False
    may_bracket: bool = True  # false for the solvers that `quotient` makes to bracket another's optimum
    progress: Callable[[float], None] | None = None  # takes the share done
    equations: PolicyEquations | None = None  # those of the latest model
    iterations: int = 0
    used: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tol = checks.positive("tol", self.tol)
        if not (self.callback is None or callable(self.callback)):
            raise TypeError(f"callback must be a function of (sweep, V), not {self.callback!r}")

    @property
    def methods_used(self) -> str:
        return " and ".join(self.used) or self.name

    def aim(self, model: Operator) -> float:
        """The error to aim for, which is at most `tol`."""
        return self.tol * (EXTRA_PRECISION if self.automatic and model.n_outcomes < SMALL_MODEL else 1)

    def equations_of(self, model: SparseModel) -> PolicyEquations:
        if self.equations is None or self.equations.moves.next_state is not model.next_state:
            self.equations = PolicyEquations(model)
        return self.equations

    def report(self, first: float, now: float, goal: float) -> None:
        """Show how far an error has fallen toward its goal, by the digits gained."""
        if self.progress and first > now > goal > 0:
            self.progress(math.log(first / now) / math.log(first / goal))

    def iterate(self, now: Iterate, lift: Lift) -> Iterate:
        """Iterate until the residual is small enough, or the method gives up."""
        if now.stored:
            now.equations = self.equations_of(now.model)
        steps, lowest, count, progressed = self.method(now), math.inf, 0, 0
        first = now.residual
        while now.residual > now.enough:
            if now.residual < lowest:
                lowest, progressed = now.residual, count
                self.report(first, lowest, now.enough)
            elif count > 1.25 * progressed + 10 and now.residual < ROUNDING_LEVEL * now.size:
                break  # no progress in the last fifth of the iterations
            if (V := next(steps, None)) is None:
                break
            now.move_to(V)
            count += 1
            self.iterations += 1
            self.used[now.method or self.name] = None
            if self.callback:
                self.callback(self.iterations, lift(now.V)[:-1].copy())
        return now

"""Values that are linear in features, with the step sizes and traces that change them.

They stand in for a table, a `StepSize` and `Traces`, so a rule is written once for both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.schedules import Varying, total_weight
from rl_agents.learning.parts.storage import record, stores
from rl_agents.learning.parts.traces import DUTCH, REPLACING, Traces
from rl_envs.jit import Kernel, compiled

LARGEST_ERROR = 1e100
DIVERGED = (
    "the weights have diverged. A smaller alpha may help, but with features off-policy TD can diverge at any "
    "alpha, where TDC and LSTD do not"
)
NEEDS_TABLE = (
    "with features, a rule changes a value by self.alpha.move(self.Q, (state, action), error). One that "
    "needs a table can have it from features=Bins(...)"
)


@compiled
@stores("numbers", "value", "longest")
class FeatureRows(NamedTuple):
    """Row s lists the features of state s that may not be 0."""

    numbers: np.ndarray  # uint32
    value: np.ndarray
    longest: Any  # the greatest squared length of any row so far

    @classmethod
    def blank(cls, rows: int, active: int) -> "FeatureRows":
        index = np.tile(np.arange(active, dtype=np.uint32), (rows, 1))
        return cls(index, np.zeros(index.shape), record(square=float))

    def measure(self, row: int) -> None:
        square = 0.0
        for x in self.value[row]:
            square += x * x
        if not square < LARGEST_ERROR:
            raise ValueError("features must be finite numbers")
        self.longest.square = max(self.longest.square, square)

    def dot(self, weights: np.ndarray, state: int, action: int) -> float:
        index, x, column, total = self.numbers[state], self.value[state], weights[:, action], 0.0
        for k in range(len(index)):
            total += column[index[k]] * x[k]
        return total


class _LinearFields(NamedTuple):
    weights: np.ndarray  # (d, A), or (d, 1) for V
    rows: FeatureRows
    row: np.ndarray  # (A,): the values of the state last asked for


@compiled
@stores("weights")
class LinearValues(_LinearFields):
    """Read as a table is: `Q[state, action]`, and `Q[state]` for all actions."""

    _read_only = NEEDS_TABLE  # this makes compiled code index it by `at` and `fill`, as `__getitem__` does

    def __getitem__(self, key: Any) -> Any:
        return self.at(key)

    def at(self, key: Any) -> float:
        state, action = self.pair(key)
        return self.rows.dot(self.weights, state, action)

    def pair(self, key: Any) -> tuple[int, int]:
        return key[0], key[1]


class LinearQ(LinearValues):
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.at(key)
        self.fill(key)
        return self.row

    def fill(self, state: int) -> None:
        for action in range(len(self.row)):
            self.row[action] = self.rows.dot(self.weights, state, action)


class LinearV(LinearValues):
    def pair(self, key: Any) -> tuple[int, int]:
        return key, 0


def weights_of(values: Any) -> np.ndarray:
    """A view of a table, or of the (d, A) or (d,) weights that stand in for one."""
    if not isinstance(values, LinearValues):
        return values.view()
    return values.weights[:, 0] if isinstance(values, LinearV) else values.weights.view()


def tabulated(values: Any, states: Any = slice(None), rows: FeatureRows | None = None) -> np.ndarray:
    """The values of these states, or of those with these `rows` of features, as an array."""
    if not isinstance(values, LinearValues):
        return values[states]
    rows = selected(values.rows, states) if rows is None else rows
    out = np.empty((len(rows.numbers), values.weights.shape[1]))
    _tabulate(values.weights, rows, out)
    return out[:, 0] if isinstance(values, LinearV) else out


def selected(rows: FeatureRows, states: Any) -> FeatureRows:
    return FeatureRows(rows.numbers[states], rows.value[states], rows.longest)


@Kernel
def _tabulate(weights: np.ndarray, rows: FeatureRows, out: np.ndarray) -> None:
    for state in range(len(out)):
        for action in range(out.shape[1]):
            out[state, action] = rows.dot(weights, state, action)


@compiled
def checked_error(error: float) -> float:
    if not abs(error) < LARGEST_ERROR:
        raise ValueError(DIVERGED)
    return error


@compiled
@stores("schedule", "updates")
class LinearStepSize(NamedTuple):
    """Each weight counts its own updates. Alpha is divided by the greatest squared length of the features,
    so it is still the largest share of an error that one step removes.
    """

    schedule: Varying
    updates: np.ndarray
    clock: Any
    longest: Any

    def next(self, key: Any) -> float:
        if self.clock.steps >= 0:  # always, but the compiler needs a number too
            raise TypeError(NEEDS_TABLE)
        return 0.0

    def move(self, values: LinearValues, key: Any, error: float) -> None:
        state, action = values.pair(key)
        self.tally(values.rows, state, action)
        self.again(values, key, error)

    def again(self, values: LinearValues, key: Any, error: float) -> None:
        (state, action), error = values.pair(key), checked_error(error)
        index, x, column = values.rows.numbers[state], values.rows.value[state], values.weights[:, action]
        for k in range(len(index)):
            column[index[k]] += self.at(index[k], action) * x[k] * error

    def move_weighted(self, values: LinearValues, key: Any, error: float, W: float, C: LinearValues) -> None:
        (state, action), rows, error = values.pair(key), values.rows, checked_error(error)
        self.tally(rows, state, action)
        for k in range(rows.numbers.shape[1]):
            x = rows.value[state, k]
            if x != 0:
                entry = rows.numbers[state, k], action
                step, n = self.at(*entry), self.updates[entry]
                C.weights[entry] = total_weight(C.weights[entry], W, step * self.longest.square, n)
                values.weights[entry] += step * n * W / C.weights[entry] * x * error

    def prefer(
        self, H: LinearQ, state: int, action: int, pi: np.ndarray, weight: float, error: float
    ) -> None:
        index, x, error = H.rows.numbers[state], H.rows.value[state], checked_error(error)
        self.tally(H.rows, state, 0)
        for k in range(len(index)):
            step = self.at(index[k], 0) * x[k] * weight * error
            for other in range(len(pi)):
                H.weights[index[k], other] += step * ((other == action) - pi[other])

    def tally(self, rows: FeatureRows, state: int, action: int) -> None:
        index, x, updates = rows.numbers[state], rows.value[state], self.updates[:, action]
        for k in range(len(index)):
            updates[index[k]] += x[k] != 0

    def at(self, feature: int, action: int) -> float:
        count = max(self.updates[feature, np.uint64(action)], 1)
        return self.schedule.at(count, self.clock.steps + 1) * (1 / max(self.longest.square, 1e-300))


@compiled
@stores("inner", floor="inner.floor")
class LinearTraces(NamedTuple):
    """A trace for each weight."""

    inner: Traces
    least: float  # the share of a new trace below which one is dropped

    def visit(self, Q: LinearValues, state: int, action: int, alpha: LinearStepSize) -> None:
        traces, index, x, n_actions = self.inner, Q.rows.numbers[state], Q.rows.value[state], len(Q.row)
        traced, smallest = 0.0, np.inf
        alpha.tally(Q.rows, state, action)
        for k in range(len(index) * (traces.kind == DUTCH)):
            traced += traces.weights[traces.slot(index[k] * n_actions + action)] * x[k]
        for k in range(len(index)):
            if x[k] != 0:
                slot, step = traces.slot(index[k] * n_actions + action), alpha.at(index[k], action)
                kept = traces.weights[slot] * (traces.kind != REPLACING)
                traces.weights[slot], smallest = kept + step * x[k] * (1 - traced), min(smallest, step)
        if self.least and smallest < np.inf:
            traces.floor[0] = self.least * smallest * math.sqrt(Q.rows.longest.square / len(index))

    def visit_state(self, V: LinearV, state: int, alpha: LinearStepSize) -> None:
        self.visit(V, state, 0, alpha)

    def credit(self, values: LinearValues, error: float) -> None:
        self.inner.credit(values.weights, checked_error(error))

    def clear(self) -> None:
        self.inner.clear()

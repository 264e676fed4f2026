"""How random numbers become outcomes: the one `reset` and `step` behind every environment and loop."""

from bisect import bisect_right
from typing import Any, NamedTuple, Protocol

import numpy as np

from rl_envs.jit import compiled
from rl_envs.model.function import IMPURE, ModelFunction
from rl_envs.model.outcomes import Outcomes

BLOCK = 256  # draws made at a time: one call to NumPy costs as much as several steps
SMALL = 20_000  # Python reads a list fastest, but past this length making one costs more than it saves
ROUGH = 1e-12  # probabilities whose total is further from 1 are rescaled before one is drawn
NO_MASKS = np.empty((0, 0), bool)


class Dynamics(Protocol):
    """An environment as a compiled loop sees it. Each reset and each step uses one draw."""

    @property
    def gaussian(self) -> bool:
        """Whether a draw needs a normal number beside its uniform one."""

    def reset(self, uniform: float, wanted: int) -> int:
        """An episode's first state. `wanted` is the state that `reset` was asked for, or -1."""

    def step(self, state: int, action: int, uniform: float, normal: float) -> tuple[int, float, bool]:
        """The next state, the reward, and whether the episode terminated."""

    def mask(self, state: int, legal: np.ndarray) -> None:
        """Write the state's action mask to its row of `legal`, if there are masks."""


@compiled
class TableDynamics(NamedTuple):
    """The dynamics of a stored table. Indices are unsigned, which spares Numba's test for negative ones."""

    first: np.ndarray  # by state * n_actions + action: the first outcome
    number: np.ndarray  # and how many there are
    below: np.ndarray  # by outcome: the probability of the pair's earlier outcomes
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    spread: np.ndarray
    starts: np.ndarray  # the states that can start an episode
    starts_below: np.ndarray
    masks: np.ndarray  # (S, A), or empty
    n_actions: int
    gaussian: bool
    obeys_start: bool  # whether an episode starts where it is asked to

    @classmethod
    def of(cls, *fields: Any) -> "TableDynamics":
        """With every array read-only, so that one compilation serves all tables."""
        parts: list[Any] = [part.view() if isinstance(part, np.ndarray) else part for part in fields]
        for array in parts[:-3]:
            array.flags.writeable = False
        return cls(*parts)

    @classmethod
    def of_model(
        cls, outcomes: Outcomes, acting_pairs: np.ndarray, start: np.ndarray, masks: np.ndarray
    ) -> "TableDynamics":
        counts = np.diff(outcomes.offsets)
        firsts, lengths = outcomes.offsets[:-1][counts > 0], counts[counts > 0]
        # Taking 1 off after each pair keeps the running sum small, and so precise in any size of model.
        below = np.concatenate([[0], outcomes.probability[:-1]])
        below[firsts[1:]] -= 1
        np.cumsum(below, out=below)
        below -= np.repeat(below[firsts], lengths)
        pairs = acting_pairs.ravel()
        runs = outcomes.offsets[pairs].astype(np.uint32), counts[pairs].astype(np.uint32)
        columns = below, outcomes.next_state.view(np.uint32), *outcomes[3:]
        gaussian = len(outcomes.spread) > 0
        return cls.of(*runs, *columns, *_starts(start), masks, acting_pairs.shape[1], gaussian, True)

    @property
    def n_states(self) -> int:
        return len(self.first) // self.n_actions

    @property
    def n_outcomes(self) -> int:
        return len(self.reward)

    def reset(self, uniform: float, wanted: int) -> int:
        if wanted >= 0 and self.obeys_start:
            return wanted
        return int(self.starts[self.search(self.starts_below, uniform, 1, len(self.starts)) - 1])

    def step(self, state: int, action: int, uniform: float, normal: float) -> tuple[int, float, bool]:
        pair = state * self.n_actions + action
        outcome, count = self.first[pair], self.number[pair]
        if count > 1:
            search = self.search  # Python finds a plain attribute faster than a method
            outcome = search(self.below, uniform, outcome + 1, outcome + count) - 1
        reward = self.reward[outcome]
        if self.gaussian:
            reward += self.spread[outcome] * normal
        return self.next_state[outcome], reward, self.terminated[outcome]

    def mask(self, state: int, legal: np.ndarray) -> None:
        for action in range(self.masks.shape[1]):
            legal[state, action] = self.masks[state, action]

    def search(self, below: np.ndarray, uniform: float, low: Any, high: Any) -> int:
        """`bisect.bisect_right`, which compiled code cannot call."""
        low, count = int(np.int64(low)), int(np.int64(high) - np.int64(low))
        while count > 3:
            half = (count + 1) >> 1
            if below[np.uint64(low + half - 1)] <= uniform:
                low += half
            count -= half
        passed = 0  # the last few are counted, since a processor cannot predict these comparisons
        while count > 0:
            count -= 1
            passed += below[np.uint64(low + count)] <= uniform
        return low + passed


@compiled
class FunctionDynamics(NamedTuple):
    """The dynamics of a model that is not stored. The fields after `model` are as in `TableDynamics`."""

    model: ModelFunction
    starts: np.ndarray
    starts_below: np.ndarray
    masks: np.ndarray
    n_states: int
    n_actions: int
    n_outcomes: int
    gaussian: bool
    obeys_start: bool = True

    reset, mask, search = TableDynamics.reset, TableDynamics.mask, TableDynamics.search  # type: ignore[misc]

    @classmethod
    def of_model(cls, model: ModelFunction, start: np.ndarray) -> "FunctionDynamics":
        sizes = model.n_states, model.n_actions, model.n_outcomes
        return cls(model, *_starts(start), model.mask, *sizes, model.gaussian)

    def step(self, state: int, action: int, uniform: float, normal: float) -> tuple[int, float, bool]:
        if self.model.is_terminal(state):
            return state, 0.0, True
        if not self.model.legal(state, action):
            action = 0
            while not self.model.legal(state, action):
                action += 1
        total, next_state, reward, terminated = self.pick(state, action, uniform, normal)
        if abs(total - 1) > ROUGH:
            total, next_state, reward, terminated = self.pick(state, action, uniform * total, normal)
            if not total > 0:
                raise ValueError(IMPURE)
        return next_state, reward, terminated

    def pick(self, state: int, action: int, level: float, normal: float) -> tuple[float, int, float, bool]:
        """The total probability, and the last outcome whose forerunners' total is no more than `level`."""
        total, next_state, paid, ended = 0.0, int(np.int64(state)), 0.0, False
        for outcome in self.model.outcomes(state, action):
            probability, to, reward, terminated, spread = self.model.read_from(state, outcome)
            if probability > 0 and total <= level:
                next_state, paid, ended = int(np.int64(to)), reward + spread * normal, terminated
            total += probability
        return total, next_state, paid, ended


def _starts(start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states that can start an episode, and for each the probability of the earlier ones."""
    starts = np.flatnonzero(start).astype(np.uint32)
    return starts, np.concatenate([[0], np.cumsum(start[starts[:-1]])])


class ListDynamics:
    """The same `reset` and `step` as plain Python, on columns that give Python's own numbers."""

    reset: Any = TableDynamics.reset
    step: Any = TableDynamics.step

    def __init__(self, table: TableDynamics | FunctionDynamics) -> None:
        self.search = bisect_right
        for name, part in table._asdict().items():
            if name == "masks":  # a row for each state, as `info` has them
                part = list(part.view(np.int8)) if len(part) < SMALL else part.view(np.int8)
            elif isinstance(part, np.ndarray):
                part = part.tolist() if len(part) < SMALL else part.data
            setattr(self, name, part)


def draw(rng: np.random.Generator, uniform: np.ndarray, normal: np.ndarray) -> None:
    """Fill `uniform`, and `normal` unless it is empty, with a stream's next whole blocks.

    The stream is the same however many blocks are drawn at once.
    """
    if not len(normal):
        rng.random(out=uniform)
        return
    for first in range(0, len(uniform), BLOCK):
        rng.random(out=uniform[first : first + BLOCK])
        rng.standard_normal(out=normal[first : first + BLOCK])

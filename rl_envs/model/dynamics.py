"""How random numbers become outcomes: the one `reset` and `step` behind every environment and loop."""

from bisect import bisect_right
from typing import Any, NamedTuple, Protocol

import numpy as np

from rl_envs.jit import compiled
from rl_envs.model.outcomes import Outcomes

BLOCK = 256  # draws made at a time: one call to NumPy costs as much as several steps
SMALL = 20_000  # Python reads a list fastest, but past this length making one costs more than it saves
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
        pairs, starts = acting_pairs.ravel(), np.flatnonzero(start).astype(np.uint32)
        runs = outcomes.offsets[pairs].astype(np.uint32), counts[pairs].astype(np.uint32)
        columns = below, outcomes.next_state.view(np.uint32), *outcomes[3:]
        starts_below = np.concatenate([[0], np.cumsum(start[starts[:-1]])])
        gaussian = len(outcomes.spread) > 0
        return cls.of(*runs, *columns, starts, starts_below, masks, acting_pairs.shape[1], gaussian, True)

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


class ListDynamics:
    """The same `reset` and `step` as plain Python, on columns that give Python's own numbers."""

    reset: Any = TableDynamics.reset
    step: Any = TableDynamics.step

    def __init__(self, table: TableDynamics) -> None:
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

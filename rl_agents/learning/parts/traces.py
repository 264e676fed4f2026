"""Eligibility traces (Sutton and Barto, chapter 12), kept only for the entries that still have one."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.schedules import StepSize
from rl_agents.learning.parts.storage import record, stores
from rl_envs import checks
from rl_envs.jit import compiled

NEGLIGIBLE = 1e-12  # smaller traces are dropped, so that a step's cost does not grow with the table
PRUNE_FACTOR = 10  # pruning also drops those that soon would be, so that it is rare
ACCUMULATING, REPLACING, DUTCH = range(3)
NAMES = ["accumulating", "replacing", "true_online"]


@compiled
@stores("entries", "weights", "slots", "live")
class Traces(NamedTuple):
    """A trace includes the step size of the visit that made it, so each entry may have its own alpha."""

    kind: int
    decay: float  # gamma * lambda
    entries: np.ndarray  # flat indices into the table; the first `live.number` are in use
    weights: np.ndarray
    slots: np.ndarray  # by entry: its place in `entries`, if it is there
    live: Any
    floor: np.ndarray  # one number: the least trace to keep

    @classmethod
    def blank(cls, size: int, gamma: float, lam: float, trace: str, dutch: bool = False) -> "Traces":
        kind = NAMES.index(checks.choice("trace", trace, NAMES if dutch else NAMES[:DUTCH]))
        lists = np.zeros(size, np.uint32), np.zeros(size), np.zeros(size, np.uint32)
        return cls(
            kind, gamma * checks.number("lam", lam, 0, 1), *lists, record(number=int), np.full(1, NEGLIGIBLE)
        )

    def visit(self, Q: np.ndarray, state: int, action: int, alpha: StepSize) -> None:
        self.mark(state * Q.shape[1] + action, alpha.next((state, action)))

    def visit_state(self, V: np.ndarray, state: int, alpha: StepSize) -> None:
        self.mark(state, alpha.next(state))

    def mark(self, entry: int, alpha: float) -> None:
        slot = self.slot(entry)
        kept = 1.0 if self.kind == ACCUMULATING else 0.0 if self.kind == REPLACING else 1 - alpha
        self.weights[slot] = kept * self.weights[slot] + alpha

    def slot(self, entry: Any) -> Any:
        """The entry's place in `weights`, where it starts at 0 if it had no trace."""
        entry = np.uint32(entry)  # unsigned, which spares Numba's test for a negative index
        slot = self.slots[entry]
        if slot >= self.live.number or self.entries[slot] != entry:
            slot = np.uint32(self.live.number)
            self.entries[slot], self.weights[slot], self.slots[entry] = entry, 0.0, slot
            self.live.number += 1
        return slot

    def credit(self, table: np.ndarray, error: float) -> None:
        """Move every entry by its share of `error`, then let the traces fade."""
        flat, fading, floor = table.flat, False, self.floor[0]
        for slot in range(self.live.number):
            flat[self.entries[slot]] += error * self.weights[slot]
        for slot in range(self.live.number):  # apart from the loop above, this takes several at a time
            self.weights[slot] *= self.decay
            fading |= abs(self.weights[slot]) < floor
        if fading:
            self.prune(PRUNE_FACTOR * floor)

    def prune(self, floor: float) -> None:
        kept = np.uint64(0)
        for slot in range(self.live.number):
            entry, weight = self.entries[slot], self.weights[slot]
            self.entries[kept], self.weights[kept], self.slots[entry] = entry, weight, kept
            kept += np.uint64(abs(weight) >= floor)
        self.live.number = kept

    def clear(self) -> None:
        self.live.number = 0

"""A queue of a table's entries, the most urgent first: a binary heap that knows where each entry is."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.storage import record, stores
from rl_envs.jit import compiled


@compiled
@stores("heap", "places", "priorities", "queued")
class PriorityQueue(NamedTuple):
    heap: np.ndarray  # from place 1 on
    places: np.ndarray  # by entry; 0 if it is not queued
    priorities: np.ndarray  # by entry
    queued: Any

    @classmethod
    def blank(cls, entries: int) -> "PriorityQueue":
        heap, places = np.zeros(entries + 1, np.int64), np.zeros(entries, np.int64)
        return cls(heap, places, np.zeros(entries), record(number=int))

    def is_empty(self) -> bool:
        return self.queued.number == 0

    def push(self, entry: int, priority: float) -> None:
        """Queue an entry, or raise its priority if that is lower."""
        place = self.places[entry]
        if place == 0:
            place = self.queued.number = self.queued.number + 1
        elif priority <= self.priorities[entry]:
            return
        self.priorities[entry] = priority
        while place > 1 and self.priorities[self.heap[place >> 1]] < priority:
            self.put(self.heap[place >> 1], place)
            place >>= 1
        self.put(entry, place)

    def pop(self) -> int:
        first, last = self.heap[1], self.heap[self.queued.number]
        self.queued.number -= 1
        place = 1
        while 2 * place <= self.queued.number:
            child = 2 * place
            if child < self.queued.number:
                child += int(self.priorities[self.heap[child + 1]] > self.priorities[self.heap[child]])
            if not self.priorities[self.heap[child]] > self.priorities[last]:
                break
            self.put(self.heap[child], place)
            place = child
        self.put(last, place)
        self.places[first] = 0
        return first

    def put(self, entry: int, place: int) -> None:
        self.heap[place], self.places[entry] = entry, place

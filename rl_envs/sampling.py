"""How random numbers become outcomes, in `step`, in `learn` and in the vector environment alike."""

from typing import Any, NamedTuple

import numpy as np

from rl_envs.jit import compiled
from rl_envs.outcomes import Outcomes

BLOCK = 256  # draws made at a time: one call to NumPy costs as much as several steps
SMALL = 20_000  # Python reads a list fastest, but past this length making one costs more than it saves


@compiled
def pick(below: Any, first: int, count: int, uniform: float) -> int:
    """Which of `count` outcomes from `first` on has `uniform` in its share of [0, 1).

    This is `bisect.bisect_right` for compiled code, which cannot call that.
    """
    while count > 4:
        half = count >> 1
        if below[first + half] <= uniform:
            first += half
        count -= half
    passed = 0  # the last few are counted, since a processor cannot predict these comparisons
    while count > 1:
        count -= 1
        passed += below[first + count] <= uniform
    return first + passed


def draw(rng: np.random.Generator, blocks: int, gaussian: bool) -> tuple[np.ndarray, np.ndarray]:
    """Uniform numbers and, for Gaussian rewards, as many normal ones.

    Each reset and each step uses the next number of both. The stream is the same however many blocks are
    drawn at once.
    """
    if not gaussian:
        return rng.random(blocks * BLOCK), np.empty(0)
    uniform, normal = np.empty((2, blocks, BLOCK))
    for block in range(blocks):
        rng.random(out=uniform[block])
        rng.standard_normal(out=normal[block])
    return uniform.ravel(), normal.ravel()


class Sampler(NamedTuple):
    """A model laid out for `pick`."""

    first: np.ndarray  # by state * n_actions + action: the first outcome
    number: np.ndarray  # and how many there are
    below: np.ndarray  # by outcome: the probability of the pair's earlier outcomes
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    spread: np.ndarray
    starts: np.ndarray  # the states that can start an episode
    starts_below: np.ndarray

    @classmethod
    def build(cls, outcomes: Outcomes, acting_pairs: np.ndarray, start: np.ndarray) -> "Sampler":
        counts = np.diff(outcomes.offsets)
        firsts, lengths = outcomes.offsets[:-1][counts > 0], counts[counts > 0]
        # Taking 1 off after each pair keeps the running sum small, and so precise in any size of model.
        below = np.concatenate([[0], outcomes.probability[:-1]])
        below[firsts[1:]] -= 1
        np.cumsum(below, out=below)
        below -= np.repeat(below[firsts], lengths)
        pairs, starts = acting_pairs.ravel(), np.flatnonzero(start)
        starts_below = np.concatenate([[0], np.cumsum(start[starts[:-1]])])
        return cls(outcomes.offsets[pairs], counts[pairs], below, *outcomes[2:], starts, starts_below)

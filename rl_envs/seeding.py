"""NumPy's seeding for many seeds at once. One at a time, it takes as long as a short run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

MAX_SEED = 2**64 - 1
POOL = 4  # words of 32 bits


def seed_words(seeds: Sequence[int] | np.ndarray, key: tuple[int, ...], count: int) -> np.ndarray:
    """Row i is `SeedSequence(seeds[i], spawn_key=key).generate_state(count, np.uint64)`.

    NumPy keeps that algorithm, O'Neill's seed_seq_fe, the same in every version. A key's parts have 32 bits.
    """
    given = np.asarray(seeds, np.uint64)
    entropy = np.zeros((POOL + len(key), len(given)), np.uint32)
    entropy[0], entropy[1], entropy[POOL:] = given, given >> 32, np.reshape(key, (-1, 1))
    hashed = _hash(0x43B0D7E5, 0x931E8875)
    pool = list(map(hashed, entropy[:POOL]))
    for source in range(len(entropy)):
        for target in (target for target in range(POOL) if target != source):
            word = hashed(pool[source] if source < POOL else entropy[source])
            mixed = 0xCA01F9DD * pool[target] - 0x4973F715 * word
            pool[target] = mixed ^ (mixed >> 16)
    hashed = _hash(0x8B51F9DD, 0x58F38DED)
    halves = np.column_stack([hashed(pool[i % POOL]) for i in range(2 * count)])
    return halves.astype("<u4").view("<u8").astype(np.uint64)


def generators(seeds: Sequence[int] | np.ndarray, key: tuple[int, ...] = ()) -> list[np.random.Generator]:
    """`default_rng(SeedSequence(seed, spawn_key=key))` for each seed."""
    sequences: Any = map(_Words, seed_words(seeds, key, 4))
    return [np.random.Generator(np.random.PCG64(sequence)) for sequence in sequences]


def _hash(multiplier: int, growth: int) -> Callable[[np.ndarray], np.ndarray]:
    """A hash whose multiplier changes with every call."""

    def hashed(words: np.ndarray) -> np.ndarray:
        nonlocal multiplier
        words, multiplier = words ^ multiplier, multiplier * growth % 2**32
        words *= multiplier
        return words ^ (words >> 16)

    return hashed


class _Words(ISeedSequence):
    def __init__(self, words: np.ndarray) -> None:
        self.words = words

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return self.words

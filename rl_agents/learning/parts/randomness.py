"""An agent's random numbers: NumPy's SFC64 stream, kept in an array so that both loops can share it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.storage import apart, stores
from rl_envs.jit import compiled
from rl_envs.seeding import seed_words

# Keeps an agent's stream apart from those of `default_rng(seed)`, `reset(seed=seed)` and their children.
AGENT_STREAM = (0x6D656C6F,)
WARM_UP = 12  # draws that NumPy discards after seeding
ONE, THREE, ELEVEN, LEFT, RIGHT = map(np.uint64, (1, 3, 11, 24, 40))


def seeded(seed: int | None) -> tuple["Random", int]:
    """A generator for an agent, and an unrelated seed for its environment."""
    words = np.random.SFC64(np.random.SeedSequence(seed, spawn_key=AGENT_STREAM))
    env_seed = int(words.random_raw())
    random = Random(apart(4, np.uint64))
    random.words[:] = words.state["state"]["state"]
    return random, env_seed


def seeded_at_once(seeds: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The same for many seeds: a row of `Random.words` for each, and the environments' seeds."""
    a, b, c = seed_words(seeds, AGENT_STREAM, 3).T
    for counter in np.arange(1, WARM_UP + 2, dtype=np.uint64):
        bits, a, b, c = _next(a, b, c, counter)
    return np.column_stack([a, b, c, np.full_like(a, WARM_UP + 2)]), bits


@compiled
def _next(a: Any, b: Any, c: Any, counter: Any) -> tuple[Any, Any, Any, Any]:
    """64 random bits, and the three words that follow these."""
    bits = np.add(np.add(a, b), counter)  # np.add wraps around without a warning in plain Python too
    return bits, b ^ (b >> ELEVEN), np.add(c, c << THREE), np.add((c << LEFT) | (c >> RIGHT), bits)


@compiled
@stores("words")
class Random(NamedTuple):
    words: np.ndarray

    def uniform(self) -> float:
        """From 0 up to but not including 1."""
        words = self.words
        counter = words[3]
        bits, words[0], words[1], words[2] = _next(words[0], words[1], words[2], counter)
        words[3] = counter + ONE
        return np.int64(bits >> ELEVEN) * 2.0**-53

    def below(self, count: int) -> int:
        return int(self.uniform() * count)

    def choice(self, probabilities: np.ndarray) -> int:
        """An index drawn with these probabilities. Rounding never selects one of probability 0."""
        left, chosen = self.uniform(), 0
        for index in range(len(probabilities)):
            chosen = index if (left >= 0) & (probabilities[index] > 0) else chosen
            left -= probabilities[index]
        return chosen

    def normal(self) -> float:
        """By Marsaglia's polar method."""
        while True:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            square = x * x + y * y
            if 0 < square < 1:
                return x * math.sqrt(-2 * math.log(square) / square)

    def gamma(self, shape: float) -> float:
        """By Marsaglia and Tsang's method, for a shape of at least 1."""
        d = shape - 1 / 3
        while True:
            x = self.normal()
            root = 1 + x / math.sqrt(9 * d)
            v = root * root * root
            if v > 0 and not math.log(1 - self.uniform()) >= x * x / 2 + d * (1 - v + math.log(v)):
                return d * v

    def beta(self, a: float, b: float) -> float:
        x = self.gamma(a)
        return x / (x + self.gamma(b))

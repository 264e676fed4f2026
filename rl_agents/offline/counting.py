"""The outcomes that a log shows for each action that it tried."""

from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.offline.log import Log

FIXED = 0.05  # rewards count as fixed if noise explains less than this share of how their means differ


class CountedModel:
    """Arrays "by pair" cover the tried (state, action) pairs, and those "by outcome" their distinct outcomes.

    An open step, whose next state was not logged, shows its reward and that the episode went on. It is taken
    to go where the same action's other continuing steps went.
    """

    def __init__(self, log: Log) -> None:
        self.log, self.n_states = log, len(log.states)
        width = 2 * self.n_states
        keys = log.pair * self.n_states  # in place from here, since a long log's time goes on fresh memory
        keys += log.next_state
        keys *= 2
        keys += log.terminated
        keys, self.outcome_of_step = _distinct(keys)
        pair, rest = np.divmod(keys, width)

        # By outcome.
        self.next_state, self.terminated = rest >> 1, (rest & 1) > 0
        self.pair = np.cumsum(np.diff(pair, prepend=pair[0]) > 0)
        self.times = np.bincount(self.outcome_of_step)
        self.paid = np.bincount(self.outcome_of_step, log.reward)

        # By pair.
        self.state, self.action = np.divmod(pair[np.diff(pair, prepend=-1) > 0], len(log.actions))
        self.tries = self.by_pair(self.times)
        self.reward = self.by_pair(self.paid) / self.tries
        self.visits = self.by_state(self.tries)
        self.frequency = self.tries / self.visits[self.state]

        # How many steps each outcome stands for, per step that shows it: 0 if open, more for its stand-ins.
        is_open = self.next_state == log.unknown
        known = ~self.terminated & ~is_open
        self.stands_for = np.ones(len(keys))
        if is_open.any():
            missing, shown = (self.by_pair(self.times * kind)[self.pair] for kind in (is_open, known))
            self.stands_for += known * missing / np.maximum(shown, 1) - is_open * (shown > 0)
        self.probability = self.times * self.stands_for / self.tries[self.pair]

    def by_pair(self, by_outcome: np.ndarray) -> np.ndarray:
        return np.bincount(self.pair, by_outcome)

    def by_state(self, by_pair: np.ndarray) -> np.ndarray:
        return np.bincount(self.state, by_pair, self.n_states)

    def total(self, by_pair: np.ndarray) -> np.ndarray:
        """By pair: the sum over its state."""
        return self.by_state(by_pair)[self.state]

    def centred(self, by_pair: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """By pair: less its state's mean under these `shares`. Of Q and a policy, that is the advantage."""
        return by_pair - self.total(shares * by_pair)

    def highest(self, by_pair: np.ndarray) -> np.ndarray:
        """By pair: the highest value in its state."""
        found = np.full(self.n_states, -np.inf)
        np.maximum.at(found, self.state, by_pair)
        return found[self.state]

    @cached_property
    def pair_of_step(self) -> np.ndarray:
        return self.pair[self.outcome_of_step]

    @cached_property
    def moves(self) -> Any:
        """Sparse (pairs, states): the chance of going on from each state."""
        from scipy.sparse import csr_array

        bounds = np.searchsorted(self.pair, np.arange(len(self.tries) + 1))
        chances = self.probability * ~self.terminated
        return csr_array((chances, self.next_state, bounds), (len(self.tries), self.n_states))

    @cached_property
    def exposure(self) -> Any:
        """Like `moves`: how much variance a state's value passes to an action, beyond its state's others."""
        _, move = _distinct(self.state[self.pair] * self.n_states + self.next_state)
        chances, exposure = self.moves.data, self.moves.copy()
        shared = np.bincount(move, chances * self.frequency[self.pair])[move]
        exposure.data = chances * np.maximum(chances - shared, 0)
        return exposure

    @cached_property
    def predictors(self) -> list[np.ndarray]:
        """By pair, on a scale of about 1: what may foretell an action's value, and has none of its noise."""
        favourite = 1.0 * (self.frequency == self.highest(self.frequency))
        favoured = self.frequency, favourite / self.total(favourite)
        found = [self.centred(x, self.frequency) for x in favoured]
        errors, repeats = self.log.reward - self.reward[self.pair_of_step], len(self.log) - len(self.tries)
        within_state = self.centred(self.reward, self.frequency)
        spread = np.mean(within_state**2)
        if (errors @ errors + spread) / (repeats + 1) * np.mean(1 / self.tries) < FIXED * spread:
            found.insert(0, self.reward / np.abs(self.reward).max())
        return found

    def continuing_mean(self, by_outcome: np.ndarray) -> np.ndarray:
        """By outcome: the mean over those of its pair that go on."""
        chances = self.probability * ~self.terminated
        totals = self.by_pair(chances)
        return (self.by_pair(chances * by_outcome) / np.where(totals > 0, totals, 1))[self.pair]

    def onward(self, V: np.ndarray) -> np.ndarray:
        """By outcome: the value of what follows. Over a pair's steps, its mean is `moves @ V`."""
        later = V[self.next_state] * ~self.terminated
        if self.log.unknown < 0:
            return later
        return later + (self.stands_for - 1) * (later - self.continuing_mean(later))

    def backed_up(self, V: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
        """Q by pair, and by step the TD error: reward + gamma * V(next state) - Q."""
        Q = self.reward + gamma * (self.moves @ V)
        return Q, self.log.reward + (gamma * self.onward(V) - Q[self.pair])[self.outcome_of_step]


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse. Where even a sample of the keys repeats, hashing beats its sort."""
    sample = keys[::100]
    if len(np.unique(sample)) > 0.9 * len(sample):
        return np.unique(keys, return_inverse=True)
    import pandas as pd

    inverse, distinct = pd.factorize(keys, sort=True, size_hint=2**14)
    return distinct, inverse

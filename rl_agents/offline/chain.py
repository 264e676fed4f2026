"""The values and visits of a policy in the model counted from a log."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.offline.counting import CountedModel
from rl_agents.planning.numerics.linear import LinearSolver
from rl_envs.model.reach import distances

DENSE = 150  # states, up to which elimination is quicker than iterating
ITERATIONS = 300  # a chain that needs more mixes slowly, as a grid does
TOLERANCE = 1e-11


class Endless(ValueError):
    """Without a discount, the rewards never stop."""


class Chain:
    """V = (Q weighted by `shares`) + `leak` * (Q weighted by `typical`) + `bonus`.

    `shares` are by pair. What they leave of 1 in a state is its leak, where it goes as a typical state does:
    all of it, in a state that the log shows nothing of. `typical` adds up to 1 over all pairs.
    """

    def __init__(
        self,
        model: CountedModel,
        shares: np.ndarray,
        gamma: float,
        start: np.ndarray,
        typical: np.ndarray | None = None,
        bonus: Any = 0.0,
    ) -> None:
        from scipy.sparse import csr_array

        self.model, self.shares, self.gamma, self.start, self.bonus = model, shares, gamma, start, bonus
        leak = 1 - model.by_state(shares)
        self.leak = np.where(leak > TOLERANCE, leak, 0)
        self.typical = shares / shares.sum() if typical is None else typical
        bounds = np.searchsorted(model.state, np.arange(model.n_states + 1))
        self._choices = csr_array((shares, np.arange(len(shares)), bounds), (model.n_states, len(shares)))

    def mean(self, Q: np.ndarray) -> np.ndarray:
        """V from Q."""
        return self._choices @ Q + self.leak * (self.typical @ Q) + self.bonus

    def taken(self, visits: np.ndarray) -> np.ndarray:
        """By pair: how much each Q counts in these visits to the states."""
        return visits[self.model.state] * self.shares + (visits @ self.leak) * self.typical

    def values(self, guess: np.ndarray | None = None) -> np.ndarray:
        """By state, over whole episodes."""
        equations, rewards = self._equations
        return _solve(equations, rewards, guess if guess is None else np.append(guess, guess.mean()))[:-1]

    def visits(self) -> np.ndarray:
        """By state: the discounted number of visits in a whole episode."""
        return np.maximum(_solve(self._equations[0].T, np.append(self.start, 0))[:-1], 0)

    def forward(self, visits: np.ndarray, steps: int) -> Iterator[np.ndarray]:
        """The discounted visits at each of so many steps, from those at the first."""
        into = self.model.moves.T
        yield visits
        for _ in range(steps - 1):
            yield (visits := self.gamma * (into @ self.taken(visits)))

    def backward(self, horizon: int) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """For each step from the last: its number, its discounted visits, V after it and its Q."""
        # Keeping only some steps' visits, and making the rest again, lets a long horizon fit in memory.
        block, V = math.isqrt(horizon), np.zeros(self.model.n_states)
        kept = [(t, visits) for t, visits in enumerate(self.forward(self.start, horizon)) if t % block == 0]
        for first, begun in reversed(kept):
            steps = list(enumerate(self.forward(begun, min(block, horizon - first)), first))
            for t, visits in reversed(steps):
                Q = self.model.reward + self.gamma * (self.model.moves @ V)
                yield t, visits, V, Q
                V = self.mean(Q)

    @cached_property
    def _equations(self) -> tuple[Any, np.ndarray]:
        """I - gamma P and the rewards, with the typical state as one more."""
        from scipy.sparse import csr_array, diags_array, eye_array, hstack, vstack

        model = self.model
        moves = vstack([self._choices @ model.moves, csr_array((self.typical @ model.moves)[None])], "csr")
        moves = hstack([self.gamma * moves, csr_array(np.append(self.leak, 0)[:, None])], "csr")
        rewards = np.append(self._choices @ model.reward + self.bonus, self.typical @ model.reward)
        if self.gamma == 1:
            source, target = moves.nonzero()
            ends = distances(target, source, moves.sum(axis=1) < 1 - TOLERANCE) < np.inf
            reached = distances(source, target, np.append(self.start, 0) > 0) < np.inf
            earning = distances(target, source, ~ends & (rewards != 0)) < np.inf
            if (earning & reached).any():
                raise Endless("in the log's model this policy may never end: give a horizon or a lower gamma")
            moves, rewards = diags_array(ends * 1.0) @ moves, rewards * ends
        return eye_array(len(rewards), format="csr") - moves, rewards


def _solve(matrix: Any, right: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import bicgstab

    if len(right) <= DENSE:
        return np.linalg.solve(matrix.toarray(), right)
    # BiCGSTAB breaks down if its first residual is orthogonal to later ones, as a lone start state's is.
    scale = np.abs(right).max() or 1.0
    guess = np.random.default_rng(0).random(len(right)) if guess is None else guess / scale
    with np.errstate(all="ignore"):
        found, _ = bicgstab(matrix, right / scale, guess, rtol=TOLERANCE, maxiter=ITERATIONS)
        solved = np.linalg.norm(matrix @ found - right / scale) <= 100 * TOLERANCE * math.sqrt(len(right))
    return (
        scale * found if solved else LinearSolver().exactly((eye_array(len(right)) - matrix).tocsr(), right)
    )

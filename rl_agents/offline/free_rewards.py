"""The same likelihood where each state and action has a reward of its own, under a discount.

Every table Q is then the soft optimum of one reward: Q less the discounted value of what follows. So the
search can move Q itself, and has no model to solve on the way.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rl_agents.offline.likelihood import NOISE, Likelihood, Point
from rl_agents.planning.numerics.krylov import conjugate_gradients


class SoftOptimum(NamedTuple):
    values: np.ndarray  # (1, S)
    Q: np.ndarray
    policy: np.ndarray  # 0 where there is no choice to make


class FreeLikelihood(Likelihood):
    """A point's weights are the rewards, but a step is a change of Q."""

    @cached_property
    def live(self) -> np.ndarray:
        return self.mdp.mask & ~self.mdp.terminal[:, None]

    def _less_onward(self, Q: np.ndarray, V: np.ndarray) -> np.ndarray:
        return (Q - (self.moves @ V).reshape(Q.shape)) * self.live

    def _first(self) -> Point:
        return self._of(np.zeros(self.taken.shape))

    def _of(self, Q: np.ndarray) -> Point:
        from scipy.special import logsumexp

        legal = np.where(self.mdp.mask, Q, -np.inf)
        V = logsumexp(legal, axis=1) * ~self.mdp.terminal
        reward = self._less_onward(Q, V)
        loss = (self.taken * (V[:, None] - Q)).sum() + self.penalty * (reward**2).sum() / 2
        optimum = SoftOptimum(V[None], Q, np.exp(legal - V[:, None]) * self.live)
        return Point(reward.ravel(), optimum, loss, NOISE * self.visits.sum() * (1 + np.abs(V).max()))

    def _newton_step(self, now: Point, ridge: float) -> tuple[np.ndarray, float]:
        policy, live, visits = now.optimum.policy, self.live, self.visits[0]

        def mean(table: np.ndarray) -> np.ndarray:
            return np.einsum("sa,sa->s", policy, table)

        def adjoint(change: np.ndarray) -> np.ndarray:
            """From a gradient with respect to the rewards, that with respect to Q."""
            return change - policy * (self.moves.T @ change.ravel())[:, None]

        uphill = (
            self.taken - visits[:, None] * policy - self.penalty * adjoint(now.weights.reshape(live.shape))
        )
        mass = np.maximum(visits - self.penalty * (self.moves.T @ now.weights), 0)[:, None] * policy

        def curvature(flat: np.ndarray) -> np.ndarray:
            V = mean(Q := flat.reshape(live.shape))
            return (mass * (Q - V[:, None]) + ridge * adjoint(self._less_onward(Q, V))).ravel()

        # The inverse of each state's own block of the curvature, by Sherman and Morrison's formula.
        kept = mass / (mass + ridge)
        shift = kept / np.maximum(mean(ridge / (mass + ridge)), 1e-300)[:, None]

        def precondition(flat: np.ndarray) -> np.ndarray:
            scaled = flat.reshape(live.shape) / (mass + ridge)
            return (scaled + shift * mean(scaled)[:, None]).ravel()

        step = conjugate_gradients(curvature, uphill.ravel(), precondition)
        return self._checked(step, uphill.ravel())

    def _moved(self, now: Point, step: np.ndarray) -> Callable[[float], Point | None]:
        return lambda share: self._of(now.optimum.Q + share * step.reshape(now.optimum.Q.shape))

"""The reward weights under which a soft-optimal demonstrator most likely took the logged actions.

This is the dual of maximum causal entropy (Ziebart, 2010). The gradient is the log's feature counts less
those that the policy expects, with each logged step as a start. So it takes no account of where episodes
began or why they were cut.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.criteria.sensitivity import Stationary, Stepwise
from rl_agents.planning.methods.soft_policy_iteration import Unbounded
from rl_agents.planning.numerics.krylov import conjugate_gradients
from rl_agents.planning.numerics.linear import LinearSolver
from rl_agents.planning.operators.soft import Softness
from rl_agents.planning.operators.sparse import sparse_model
from rl_envs import MDP

CONVERGED = 1e-7  # nats left to gain in the whole log: the weights are then within 0.0005 standard errors
NOISE = 1e-14  # the rounding error of the loss, as a share of the terms that it adds up
MAX_STEPS, MAX_HALVINGS = 500, 40
EASING = 4  # divides the damping after each step that is taken in full
DISCOUNTS = [1 - 0.1**digits for digits in range(1, 10)]  # on the way to gamma 1


class Point(NamedTuple):
    weights: np.ndarray
    optimum: Any  # Stationary or Stepwise
    loss: float  # minus the log likelihood, plus the penalty
    noise: float


class Likelihood:
    """`counts` are (T, S, A) with a horizon, and else (1, S, A). `X` has a row of features for each pair.

    `ending` marks a discounted fit that is on the way to one at gamma 1.
    """

    def __init__(
        self,
        mdp: MDP,
        X: Any,
        counts: np.ndarray,
        gamma: float,
        horizon: int | None,
        penalty: float,
        ending: bool = False,
    ) -> None:
        self.mdp, self.X, self.counts, self.horizon, self.penalty = mdp, X, counts, horizon, penalty
        self.model, self.linear = sparse_model(mdp), LinearSolver()
        self.soft = Softness(gamma, 1.0, mdp.terminal)
        self.moves, self.visits = gamma * self.model.matrix()[:, :-1], counts.sum(axis=2)
        if ending or (gamma == 1 and not horizon):
            # If no episode is seen to end, the best fit may be a policy that never does. A small count of
            # starts in every state adds the values to the loss, and so keeps them bounded.
            self.visits += penalty * ~mdp.terminal / mdp.n_states
        # A log probability is reward + moves @ V - V[state], so the log's sum of them is linear in V.
        arrivals = counts.reshape(len(counts), -1) @ self.moves
        self.starts = self.visits - (np.roll(arrivals, 1, axis=0) if horizon else arrivals)
        if horizon:
            self.starts[0] = self.visits[0]
        self.taken, self.X_T, self.steps = counts.sum(axis=0), X.T, 0

    def reward(self, weights: np.ndarray) -> np.ndarray:
        return (self.X @ weights).reshape(self.taken.shape)

    def at(self, weights: np.ndarray, guess: np.ndarray) -> Point | None:
        """None if the values are unbounded. The search for them starts from `guess`."""
        reward = self.reward(weights)
        model = self.model.with_rewards(np.where(self.mdp.mask, reward, -np.inf).ravel())
        try:
            optimum: Any = (
                Stepwise(model, self.soft, self.horizon)
                if self.horizon
                else Stationary(model, self.soft, guess, self.moves, self.linear)
            )
        except Unbounded:
            return None
        loss = (self.starts * optimum.values).sum() - (self.taken * reward).sum()
        size = self.visits.sum() * (1 + np.abs(optimum.values).max())
        return Point(weights, optimum, loss + self.penalty * (weights**2).sum() / 2, NOISE * size)

    def gradient(self, optimum: Any, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That of the log probabilities, each counted `extra` times; and the visits that follow."""
        taken, visits = optimum.adjoint(extra)
        return self.X_T @ taken.ravel(), visits

    def slope(self, now: Point) -> tuple[np.ndarray, np.ndarray]:
        """Minus the gradient of the loss, and the policy's occupancy from the `starts`."""
        uphill, visits = self.gradient(now.optimum, self.counts - self.visits[..., None] * now.optimum.policy)
        return uphill - self.penalty * now.weights, self.visits - visits

    def maximum(self) -> Point:
        """By Newton's method, with each step found by conjugate gradients."""
        now, damping = self._first(), 0.0
        for _ in range(MAX_STEPS):
            step, slope = self._newton_step(now, self.penalty + damping)
            left, self.steps = slope / 2 * (1 + damping / self.penalty), self.steps + 1
            better, share = self._line_search(now, step, slope)
            # Damping shortens the steps of weights that the log says little about (Levenberg, 1944).
            damping = damping / EASING if share == 1 else (damping + self.penalty) / share
            if left < max(CONVERGED, now.noise):
                return better or now
            if better is None:
                break
            now = better
        advice = "a gamma below 1" if self.soft.gamma == 1 and not self.horizon else "a lower gamma"
        raise ValueError(
            f"inverse_rl did not converge: after {self.steps} steps the log likelihood could still rise by "
            f"about {left:.2g}. Try a larger penalty, or {advice}"
        )

    def _first(self) -> Point:
        """Weights of 0. If their values are unbounded at gamma 1, the fits under ever higher discounts."""
        weights, values = np.zeros(self.X.shape[1]), np.zeros(self.mdp.n_states)
        discounts = iter(DISCOUNTS)
        while (first := self.at(weights, values)) is None:
            if (gamma := next(discounts, None)) is None:
                raise ValueError(
                    "at gamma 1, the rewards that explain this log make it best never to end. Use a gamma "
                    "below 1 or a horizon. Or add a constant feature, so that each step can have a cost"
                )
            found = Likelihood(
                self.mdp, self.X, self.counts, gamma, None, self.penalty, ending=True
            ).maximum()
            weights, values = found.weights, found.optimum.values[0]
        return first

    def _newton_step(self, now: Point, ridge: float) -> tuple[np.ndarray, float]:
        """The step, and how fast the loss falls along it."""
        optimum, policy = now.optimum, now.optimum.policy
        uphill, occupancy = self.slope(now)

        # The curvature is the variance of the slopes over this occupancy. Noise in the log can make that
        # negative in some states. Leaving those out keeps the step uphill.
        mass = np.maximum(occupancy, 0)[..., None] * policy
        step = conjugate_gradients(
            lambda v: self.gradient(optimum, mass * optimum.forward(self.reward(v)))[0] + ridge * v, uphill
        )
        return self._checked(step, uphill)

    @staticmethod
    def _checked(step: np.ndarray | None, uphill: np.ndarray) -> tuple[np.ndarray, float]:
        if step is None:
            raise ValueError("inverse_rl did not converge, because of rounding: try a larger penalty")
        return step, float((uphill * step).sum())

    def _line_search(self, now: Point, step: np.ndarray, slope: float) -> tuple[Point | None, float]:
        """The first of the step's halvings that gains enough, and its share of the step."""
        moved = self._moved(now, step)
        for share in 0.5 ** np.arange(MAX_HALVINGS):
            found = moved(share)
            if found and found.loss <= now.loss - 0.1 * share * slope + now.noise:
                return found, share
        return None, share

    def _moved(self, now: Point, step: np.ndarray) -> Callable[[float], Point | None]:
        """From a share of the step to where that leads."""
        # The policy's own values under the new rewards are a safe start for policy iteration.
        rise = 0.0 if self.horizon else now.optimum.value_change(self.reward(step))
        return lambda share: self.at(now.weights + share * step, now.optimum.values[0] + share * rise)

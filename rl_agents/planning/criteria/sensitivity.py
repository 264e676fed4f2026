"""How the soft optimum at temperature 1 responds to its rewards.

Arrays have a first axis for the step, which has one entry if there is no horizon. `forward` multiplies by the
Jacobian of the log probabilities, and `adjoint` by its transpose if each row of its argument adds up to 0.
Any other row's sum counts as episodes that start in that state.
"""

from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.planning.criteria.soft import soft_induction
from rl_agents.planning.methods.soft_policy_iteration import SoftIterate, soft_solver
from rl_agents.planning.numerics.krylov import Product
from rl_agents.planning.numerics.linear import LinearSolver
from rl_agents.planning.operators.chains import induced_chain
from rl_agents.planning.operators.soft import Softness
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel


class Stationary:
    """The optimum with no horizon, found to rounding from a `guess` at its values."""

    def __init__(
        self, model: SparseModel, soft: Softness, guess: np.ndarray, moves: Any, linear: LinearSolver
    ) -> None:
        """`moves` are the discounted chances of going from each choice to each state."""
        now = SoftIterate(model, soft, np.append(guess, 0), 0.0)
        soft_solver(1).iterate(now, np.asarray)
        self.model, self.gamma, self.moves, self.linear = model, soft.gamma, moves, linear
        self.values, self.policy, self.into = now.V[None, :-1], now.policy[None], moves.T

    def value_change(self, change: np.ndarray) -> np.ndarray:
        """(S,): what the policy's values gain from an (S, A) change of the rewards."""
        return self._solvers[0](np.einsum("sa,sa->s", self.policy[0], change))

    def forward(self, change: np.ndarray) -> np.ndarray:
        """The slope of the log probabilities, along an (S, A) change of the rewards."""
        V = self.value_change(change)
        slopes = change + (self.moves @ V).reshape(change.shape) - V[:, None]
        # Their mean is 0 but for rounding, which `adjoint` would multiply by the length of an episode.
        return (slopes - np.einsum("sa,sa->s", self.policy[0], slopes)[:, None])[None]

    def adjoint(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From `extra` tries of each action: those with all that follow, (S, A), and the visits."""
        visits = self._solvers[1](self.into @ extra.ravel())
        return extra[0] + visits[:, None] * self.policy[0], visits[None]

    @cached_property
    def _solvers(self) -> tuple[Product, Product]:
        return self.linear.reusable(self.gamma * induced_chain(self.model, self.policy[0]).matrix()[:, :-1])


class Stepwise:
    """The same with a horizon."""

    def __init__(self, model: SparseModel, soft: Softness, horizon: int) -> None:
        last = np.zeros(model.n_states + 1)
        values, self.policy, _ = soft_induction(soft_solver(1), model, soft, horizon, last, bounded=False)
        self.model, self.gamma, self.values = model, soft.gamma, values[:-1, :-1]

    def forward(self, change: np.ndarray) -> np.ndarray:
        slopes, values = np.empty(self.policy.shape), np.zeros((2, len(change) + 1))
        _forward(self.model, self.gamma, self.policy, change, values, slopes)
        return slopes

    def adjoint(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        taken, visits = np.zeros(extra.shape[1:]), np.zeros((len(extra) + 1, extra.shape[1] + 1))
        _adjoint(self.model, self.gamma, self.policy, extra, taken, visits)
        return taken, visits[:-1, :-1]


@Kernel
def _forward(
    model: SparseModel,
    gamma: float,
    policy: np.ndarray,
    change: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
) -> None:
    n_states, n_actions = change.shape
    for step in range(len(policy) - 1, -1, -1):
        V, later, Q, chances = values[step % 2], values[1 - step % 2], slopes[step], policy[step]
        for state in range(n_states):
            mean = 0.0
            for action in range(n_actions):
                onward = model.look(state, state * n_actions + action, later, 0.0).mean
                Q[state, action] = change[state, action] + gamma * onward
                mean += chances[state, action] * Q[state, action]
            V[state] = mean
            for action in range(n_actions):
                Q[state, action] -= mean


@Kernel
def _adjoint(
    model: SparseModel,
    gamma: float,
    policy: np.ndarray,
    extra: np.ndarray,
    taken: np.ndarray,
    visits: np.ndarray,
) -> None:
    n_states, n_actions = taken.shape
    for step in range(len(policy)):
        here, later = visits[step], visits[step + 1]
        for state in range(n_states):
            for action in range(n_actions):
                times = extra[step, state, action] + here[state] * policy[step, state, action]
                taken[state, action] += times
                choice = np.uint64(state * n_actions + action)
                for k in range(model.offsets[choice], model.offsets[choice + np.uint64(1)]):
                    later[model.next_state[k]] += gamma * times * model.probability[k]

"""Soft policy iteration, which is Newton's method on the soft Bellman equations."""

from collections.abc import Iterator

import numpy as np

from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Iterate, Solver
from rl_agents.planning.numerics.rounding import EPS, HUGE, OVERFLOW
from rl_agents.planning.operators.chains import induced_chain, paying
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.soft import Softness, soft_sweep

ROUGH = 0.03  # the share of the residual that evaluating a policy may leave. The next round corrects it.
CAREFUL = 1e-6  # the same at gamma 1, where rough values could lead to a policy that never ends
LEAKING = 1 - 1e-12  # stands in for gamma 1, so that even such a policy's equations have a solution
MOST_STEPS = 1e10  # a policy whose episodes last longer counts as endless


class Unbounded(ValueError):
    """At gamma 1, the best policy from `state` does not end."""

    def __init__(self, state: int) -> None:
        self.state = state


class SoftIterate(Iterate):
    """Values V with one soft sweep from them: the (S, A) `policy`, and each state's `gain` and its `error`.

    The `residual` is that of the model in which each step pays a `bonus` too.
    """

    def __init__(
        self, model: Operator, soft: Softness, V: np.ndarray, target: float, bonus: float = 0.0
    ) -> None:
        self.model, self.soft, self.target, self.bonus = model, soft, target, bonus
        self.gamma, self.method, self.stored = soft.gamma, "", False  # each policy has equations of its own
        self.policy = np.empty((model.n_states, model.n_choices // model.n_states))
        self.move_to(V)

    def move_to(self, V: np.ndarray) -> None:
        self.V, (gain, error) = V, soft_sweep(self.model, self.soft, V, self.policy)
        self.gain, self.error = gain[:-1], error[:-1]
        self.residual, self.size = float(np.abs(self.gain + self.bonus).max()), float(np.abs(V).max())
        if not self.size + self.residual < HUGE:
            raise ValueError(f"{OVERFLOW} or the temperature")

    @property
    def enough(self) -> float:
        return max(self.target, float(self.error.max()) + 2 * EPS * self.size)


def soft_solver(tol: float) -> Solver:
    return Solver(soft_policy_iteration, "soft policy iteration", tol, automatic=True)  # type: ignore[arg-type]


def soft_policy_iteration(now: SoftIterate) -> Iterator[np.ndarray]:
    """Each round adds a correction to V: the values of the policy's chain, with the residuals as rewards."""
    solver, allowed, first = Solver(automatic, "", 1), np.inf, now.residual
    gamma = now.gamma if now.gamma < 1 else LEAKING
    while True:
        chain = paying(induced_chain(now.model, now.policy), now.gain + now.bonus)
        share = CAREFUL if now.gamma == 1 else min(ROUGH, now.residual / first)
        allowed = min(allowed / 2, share * now.residual)
        correction = Iterate(chain, gamma, np.zeros(len(now.V)), max(allowed, now.enough / 4))
        if earlier := solver.equations:
            solver.equations_of(chain).after(earlier)
        change = solver.iterate(correction, np.asarray).best
        if now.gamma == 1 and correction.size > MOST_STEPS * now.residual:
            raise Unbounded(int(np.abs(change).argmax()))
        yield now.V + change

"""The textbook's methods, as generators of ever better values."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rl_agents.planning.methods.iteration import Iterate, Method
from rl_agents.planning.methods.policy_equations import ACCURACY
from rl_agents.planning.numerics.krylov import approach
from rl_agents.planning.numerics.linear import FIRST_ITERATIONS, LONGEST, UNSOLVABLE
from rl_agents.planning.numerics.rounding import OVERFLOW
from rl_agents.planning.numerics.threads import interruptible, ranges
from rl_agents.planning.operators.bellman import Goal, less_expected, policy_sweeps, sweep
from rl_agents.planning.operators.relative import Relative
from rl_envs import checks
from rl_envs.model.function import NotStored

AT_A_TIME = 20  # sweeps in one compiled call, which Ctrl-C cannot interrupt
NEARLY_1 = 1 - 1e-9


def sweeps(in_place: bool) -> Method:
    return value_iteration_in_place if checks.flag("in_place", in_place) else value_iteration


def value_iteration(now: Iterate) -> Iterator[np.ndarray]:
    while True:
        yield now.best


def value_iteration_in_place(now: Iterate) -> Iterator[np.ndarray]:
    if isinstance(now.model, Relative):  # such sweeps need not converge
        raise NotStored("finding the long-run average in place")
    while True:
        V = now.V.copy()
        for low, high in ranges(now.model.n_states, now.model.n_outcomes):
            sweep(now.model, low, high, now.gamma, V, now.Q, now.policy, V)
        yield V


def policy_iteration(now: Iterate) -> Iterator[np.ndarray]:
    iterations = FIRST_ITERATIONS
    while not now.stored:
        apply = partial(less_expected, now.model, now.gamma, now.policy)
        change, iterations = approach(
            apply, now.best - now.V, iterations, max(ACCURACY, now.enough / now.residual / 2)
        )
        yield now.V + change
    rescued = -np.inf
    while True:
        V = now.equations.values(now.model, now.gamma, now.policy, now.V)
        # A poor policy can take so long to end that its values overflow. A discount still shows a better one.
        if V is None and now.gamma == 1:
            V = now.equations.values(now.model, NEARLY_1, now.policy, now.V)
            V, rescued = (V, V.mean()) if V is not None and V.mean() > rescued else (None, rescued)
        if V is None:
            raise ValueError(OVERFLOW if now.equations.linear.allowed < LONGEST else UNSOLVABLE)
        yield V


def modified_policy_iteration(now: Iterate, sweeps: int) -> Iterator[np.ndarray]:
    if now.gamma == 1:  # convergence is then sure only from a lower bound, such as a policy's values
        yield next(policy_iteration(now))
    yield from rough_evaluations(now, sweeps)


def rough_evaluations(now: Iterate, sweeps: int) -> Iterator[np.ndarray]:
    while True:
        V, left = now.best, sweeps - 1
        while left:
            V, done, _, _ = policy_sweeps(
                now.model, now.gamma, V, now.policy, min(left, AT_A_TIME), Goal(-1.0)
            )
            left -= done
        yield V


def linear_program(now: Iterate) -> Iterator[np.ndarray]:
    """The least values that no choice improves on. A further round corrects the solver's own error."""
    from scipy.optimize import linprog
    from scipy.sparse import eye_array

    if not now.stored:
        raise NotStored("a linear program")
    model = now.model
    legal = np.flatnonzero(model.reward > -np.inf)
    owners = model.owners()[legal]
    matrix = now.gamma * model.matrix()[legal, :-1] - eye_array(model.n_states, format="csr")[owners]
    # HiGHS reads entries below 1e-9 as 0, so a choice that nearly always stays put is scaled up.
    scale = abs(matrix).max(axis=1).toarray().ravel()
    scale[scale == 0] = 1
    matrix = matrix.multiply(1 / scale[:, None])
    while True:
        room = np.minimum((now.V[owners] - now.Q[legal]) / now.residual, 1e15) / scale
        found = interruptible(linprog, np.ones(model.n_states), matrix, room, bounds=(None, None))
        if not found.success:
            raise ValueError(f"the linear program is too ill-conditioned, so use solve: {found.message}")
        yield now.V + now.residual * np.append(found.x, 0)

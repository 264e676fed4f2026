"""Policy iteration and its error bound in one compiled call, for models so small that Python dominates."""

import numpy as np

from rl_agents.planning.methods.elimination import SOLVED, TOO_COSTLY, UpperFactor, eliminate
from rl_agents.planning.methods.iteration import Answer, Solver
from rl_agents.planning.numerics.rounding import EPS, HUGE
from rl_agents.planning.operators.bellman import greedy, largest
from rl_agents.planning.operators.bounds import slopes, width
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.sparse import SparseModel
from rl_agents.planning.operators.ties import EQUALLY_QUICK, tie_margin
from rl_envs.jit import Kernel, compiled

MAX_STATES, MAX_OUTCOMES = 1000, 50_000  # beyond these, Python's overhead no longer matters
FEW_STATES = 100  # even dense elimination is quick
MAX_ROUNDS = 50  # policy iteration seldom needs ten, so a model that needs more goes to the general path


def solve_fused(solver: Solver, model: Operator, gamma: float, V: np.ndarray) -> tuple[Answer | None, bool]:
    """The answer, or None if it takes the general path; and whether a tied choice would end sooner."""
    n_states = len(V) - 1
    if type(model) is not SparseModel or n_states > MAX_STATES or model.n_outcomes > MAX_OUTCOMES:
        return None, False
    if n_states > FEW_STATES and gamma < 1 and not model.ends and not solver.equations_of(model).banded:
        return None, False  # it probably mixes fast, and elimination would fill in
    V, Q, policy = V.copy(), np.empty(len(model.reward)), np.empty(n_states, np.int64)
    args = model, float(gamma), solver.tol, V, Q, policy
    bound, rounds, slow = _policy_iteration.bind(*args, varying=(model, V))(*args)
    if not bound <= solver.tol:
        return None, False
    solver.name, solver.iterations = "policy iteration", rounds
    return Answer(V, policy, bound, Q), slow


def _iterate(
    model: SparseModel, gamma: float, tol: float, V: np.ndarray, Q: np.ndarray, policy: np.ndarray
) -> tuple[float, int, bool]:
    n = len(V)
    # An elimination may cost as much as 100 sweeps of the policy.
    budget = 1e5 + 100.0 * n * len(model.probability) / len(Q)
    room = min(n * n, int(budget) // 4) + n
    floats, integers = np.empty(4 * n + room, np.float64), np.empty(3 * n + room, np.int64)
    rows = UpperFactor(
        floats[:n],
        floats[n : 2 * n],
        floats[2 * n : 3 * n],
        floats[3 * n : 4 * n],
        integers[:n],
        integers[n : 2 * n],
        integers[3 * n :],
        floats[4 * n :],
    )
    place = integers[2 * n : 3 * n]
    for state in range(n):
        place[state] = state

    status = TOO_COSTLY
    for rounds in range(MAX_ROUNDS):
        # First see whether the values are optimal. If not, a sweep each way in place saves many rounds.
        for turn in range(3 if len(Q) > len(policy) else 1):
            residual = 0.0
            for i in range(n - 1):
                state = n - 2 - i if turn == 1 else i
                policy[state], best = greedy(model, state, gamma, V, Q, 0)
                residual = max(residual, abs(best - V[state]))
                if turn:
                    V[state] = best
            if turn == 0 and status == SOLVED and residual <= 16 * EPS * largest(V):
                steps, longest = (rows.steps, largest(rows.steps)) if gamma == 1 else (rows.steps[:0], 1.0)
                bound = width(
                    slopes(model, 0, n - 1, gamma, V, Q, policy, steps, largest(V), longest), longest
                )
                for state in range(n - 1):
                    V[state] = Q[policy[state]]
                    if not abs(V[state]) < HUGE:
                        bound = np.inf
                margin = tie_margin(largest(V), bound, tol)
                return bound, rounds, gamma == 1 and _has_quicker_tie(model, Q, policy, rows.steps, margin)
        status = eliminate(model, gamma, policy, place, rows, budget)
        if status == SOLVED:
            for state in range(n):
                V[state] = rows.V[state]
        elif status == TOO_COSTLY or len(Q) == len(policy):
            break
    return np.inf, 0, False


@compiled
def _has_quicker_tie(
    model: SparseModel, Q: np.ndarray, policy: np.ndarray, steps: np.ndarray, margin: float
) -> bool:
    """Whether a choice within `margin` of the best saves steps, or `steps` are another policy's."""
    for state in range(len(policy)):
        for choice in range(model.first[state], model.first[state + 1]):
            if Q[choice] >= Q[policy[state]] - margin:
                saved = steps[state] - 1 - model.look(state, choice, steps, 0.0).mean
                if (abs(saved) if choice == policy[state] else saved) > EQUALLY_QUICK:
                    return True
    return False


_policy_iteration = Kernel(_iterate, allocates=True)

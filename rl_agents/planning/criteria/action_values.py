"""Q and the optimal actions, from the values that a criterion has found."""

from typing import Any

import numpy as np

from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.bellman import backup, backup_error, largest
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.results import Tables
from rl_envs.jit import Kernel


def action_values(
    model: Operator, gamma: float, later: np.ndarray, V: np.ndarray, bound: float, Q: np.ndarray | None = None
) -> Tables:
    """Unless Q is given, it is backed up from `later`, the values one step on. V is within `bound`."""
    known, Q = Q is not None, np.empty(model.n_choices) if Q is None else Q
    optimal, shape = np.empty(len(Q), bool), (model.n_states, -1)
    share = len(Q) / model.n_outcomes if known else 1.0
    in_parallel(_bound_fill, model, float(gamma), later, V, float(bound), Q, known, optimal, share=share)
    return Tables(Q.reshape(shape), optimal.reshape(shape))


def may_enter(model: Operator, marked: np.ndarray) -> np.ndarray:
    """(S, A): whether an episode may go on in a state that is marked by 1."""
    entered = np.empty(model.n_choices, bool)
    in_parallel(_may_enter, model, marked, entered)
    return entered.reshape(model.n_states, -1)


@Kernel
def _may_enter(model: Operator, low: int, high: int, marked: np.ndarray, entered: np.ndarray) -> None:
    for state in range(low, high):
        for choice in range(model.first_choice(state), model.first_choice(state + 1)):
            entered[choice] = model.look(state, choice, marked, 0.0).mean > 0


def _bound_fill(*args: Any) -> None:
    _fill.bind(*args, varying=(args[0], *args[4:6]))(*args)


@Kernel
def _fill(
    model: Operator,
    low: int,
    high: int,
    gamma: float,
    later: np.ndarray,
    V: np.ndarray,
    bound: float,
    Q: np.ndarray,
    known: bool,
    optimal: np.ndarray,
) -> None:
    size = largest(later)
    for state in range(low, high):
        for choice in range(model.first_choice(state), model.first_choice(state + 1)):
            if known:  # looking ahead in each branch lets this one skip the outcomes
                ahead = model.look(state, choice, later, 0.0)
            else:
                ahead = model.look(state, choice, later, 0.0)
                Q[choice] = backup(ahead, gamma)
            optimal[choice] = ahead.reward > -np.inf and Q[choice] >= V[state] - 2 * bound - backup_error(
                ahead, size
            )

"""A finite horizon, by backward induction. Its only error is rounding."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.methods.iteration import Solver
from rl_agents.planning.numerics.rounding import EPS, HUGE, OVERFLOW, roundoff
from rl_agents.planning.numerics.threads import WORK_PER_CALL, WORTH_A_THREAD, in_parallel
from rl_agents.planning.operators.bellman import advantage, backup, greedy
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.sparse import SparseModel
from rl_agents.planning.operators.ties import EQUALLY_QUICK, flat_rate
from rl_envs.jit import Kernel, compiled

MAX_HORIZON = 10**9
MAX_POLICY_BYTES = 2**32


class Induction(NamedTuple):
    """One backward pass. Row t of `policy` holds the actions of step t, and one row serves for all steps."""

    gamma: float
    tables: np.ndarray  # two rows of values, by the step's parity; when counting steps, two more for those
    policy: np.ndarray
    n_actions: int
    given: bool  # whether `policy` is to be followed, or else found
    precise: bool  # whether to use the backup that rounds less, and to add up its errors
    margin: float  # how far below the best a choice still ties; negative if ties do not matter


def blank_policy(horizon: int, n_states: int, *row: int, dtype: Any = np.int32) -> np.ndarray:
    if (needed := math.prod([np.dtype(dtype).itemsize, horizon, n_states, *row])) > MAX_POLICY_BYTES:
        raise MemoryError(
            f"a policy for {horizon:,} steps and {n_states:,} states needs {needed / 2**30:,.1f} GiB, "
            f"past the limit of {MAX_POLICY_BYTES >> 30} GiB; use a shorter horizon, or none"
        )
    return np.zeros((horizon, n_states, *row), dtype)


def steps_per_call(model: Operator) -> int:
    if model.n_outcomes >= 2 * WORTH_A_THREAD:  # threads have to meet after each step
        return 1
    return 1 + WORK_PER_CALL // (model.n_outcomes + model.n_choices)


def backward_induction(
    solver: Solver,
    model: Operator,
    gamma: float,
    horizon: int,
    last: np.ndarray,
    policy: np.ndarray,
    given: bool,
) -> tuple[np.ndarray, np.ndarray, float]:
    """From the values at the horizon, `last`, those at the first step and the second, and their error.

    At gamma 1, if the best actions tie, a second pass counts the steps to the end and takes the quickest.
    """
    reach, most = min(horizon, 1 / (1 - gamma)) if gamma < 1 else horizon, model.extremes
    size = most.reward * (reach + 1) + float(np.abs(last).max())
    bound = reach * (most.reward_error + roundoff(most.terms) * size)  # of plain backups, at worst
    precise = bound > solver.tol
    margin = min(2 * bound, solver.tol / horizon) if most.ending and gamma == 1 and not given else -1.0

    def backward(until: int, margin: float, counting: bool) -> tuple[np.ndarray, float, int]:
        tables, error, tied = np.zeros((4 if counting else 2, len(last))), 0.0, horizon
        tables[horizon % 2] = last
        work = Induction(gamma, tables, policy, model.n_choices // model.n_states, given, precise, margin)
        callback = None if counting else solver.callback
        at_a_time = 1 if callback else steps_per_call(model)
        for stop in range(horizon, until, -at_a_time):
            begin = max(until, stop - at_a_time)
            errors, ties = zip(*in_parallel(_induct, model, work, begin, stop, error, tied), strict=True)
            error, tied = max(errors), min(ties)
            if callback:
                callback(horizon - begin, tables[begin % 2, :-1].copy())
            if solver.progress and not counting:
                solver.progress(1 - begin / horizon)
        return tables, error, tied

    values, error, tied = backward(0, margin, False)
    if precise and not np.abs(values).max() < HUGE:
        raise ValueError(OVERFLOW)
    bound = error if precise else bound
    if tied < horizon - 1:  # on the last step, all choices are equally quick
        rate = extra = 0.0
        if isinstance(model, SparseModel) and not last.any():
            rate, extra = flat_rate(model, model.reward > -np.inf)
        if extra or abs(rate) * EQUALLY_QUICK <= margin:
            margin = max(0.0, min(margin, (solver.tol - bound) / (3 * horizon)))
            bound += backward(tied, margin, True)[1]
    solver.name, solver.iterations = "backward induction", horizon
    return values[0], values[1], bound


def _induct(
    model: Operator, low: int, high: int, work: Induction, *steps_and_totals: Any
) -> tuple[float, int]:
    return _steps(model, low, high, work, np.empty(work.n_actions), *steps_and_totals)


@Kernel
def _steps(
    model: Operator,
    low: int,
    high: int,
    work: Induction,
    Q: np.ndarray,
    begin: int,
    stop: int,
    error: float,
    tied: int,
) -> tuple[float, int]:
    """Returns the running error, and the earliest step with a tie. Q has room for one state's choices.

    When counting steps, each state takes the quickest tied choice, and the error is only what that may lose.
    """
    gamma, tables, policy, _, given, precise, margin = work
    counting = len(tables) > 2
    for step in range(stop - 1, begin - 1, -1):
        now, actions, worst = step % 2, policy[min(step, len(policy) - 1)], 0.0
        V, later = tables[now], tables[1 - now]
        for state in range(low, high):
            first = state * len(Q)
            action = int(actions[state])
            if precise:
                action, uncertainty = _precise_backup(model, state, action if given else -1, gamma, later, Q)
                V[state] = later[state] + Q[action]
                worst = worst if counting else max(worst, uncertainty + EPS * abs(V[state]))
            elif given:
                V[state] = backup(model.look(state, first + action, later, 0.0), gamma)
            else:
                choice, V[state] = greedy(model, state, gamma, later, Q, first)
                action = choice - first
            if counting:
                best = Q[action]
                action, tables[2 + now, state] = _quickest(model, state, Q, best - margin, tables[3 - now])
                worst = max(worst, 2 * (best - Q[action]))  # its rounding error may be as much larger too
            elif margin >= 0 and tied > step:
                for other in range(len(Q)):
                    if Q[other] >= Q[action] - margin and other != action:
                        if model.look(state, first + action, later, 0.0).ending < 1:
                            tied = step
                        break
            if not given:
                actions[state] = action
        error = gamma * error + worst
        if given and len(policy) == 1 and step > begin and _settled(V, later):
            return error + worst * (step - begin), tied  # every earlier step would do just the same
    return error, tied


@compiled
def _settled(V: np.ndarray, later: np.ndarray) -> bool:
    state = 0
    while state < len(V) and V[state] == later[state]:
        state += 1
    return state == len(V)


@compiled
def _precise_backup(
    model: Operator, state: int, only: int, gamma: float, later: np.ndarray, Q: np.ndarray
) -> tuple[int, float]:
    """Like `greedy` but by advantages, which round less, and with the error. `only` is an action, or -1."""
    pick, best, low, high = max(only, 0), -np.inf, -np.inf, -np.inf
    for action in range(len(Q)):
        Q[action] = -np.inf
        if only < 0 or action == only:
            Q[action], uncertainty = advantage(model, state, state * len(Q) + action, gamma, later)
            if Q[action] > -np.inf:
                high = max(high, Q[action] + uncertainty)
            if Q[action] > best:
                pick, best, low = action, Q[action], Q[action] - uncertainty
    return pick, max(high - best, best - low)


@compiled
def _quickest(
    model: Operator, state: int, Q: np.ndarray, least: float, later: np.ndarray
) -> tuple[int, float]:
    """Of the actions whose Q is at least `least`, the first with the fewest expected steps, and those."""
    pick, fewest = 0, np.inf
    for action in range(len(Q)):
        if Q[action] >= least:
            steps = 1 + model.look(state, state * len(Q) + action, later, 0.0).mean
            if steps < fewest * (1 - 1e-12):  # by more than rounding
                pick, fewest = action, steps
    return pick, fewest

"""A finite horizon, by backward induction. Its only error is rounding."""

import numpy as np

from rl_agents.planning.methods.iteration import Callback, Solver
from rl_agents.planning.numerics.rounding import EPS, HUGE, OVERFLOW, roundoff
from rl_agents.planning.numerics.threads import WORK_PER_CALL
from rl_agents.planning.operators.bellman import advantage, backup, expected, greedy
from rl_agents.planning.operators.sparse import SparseModel
from rl_agents.planning.operators.ties import EQUALLY_QUICK, flat_rate
from rl_envs.jit import Kernel, compiled

MAX_HORIZON = 10**9
MAX_POLICY_BYTES = 2**32

Pass = tuple[np.ndarray, float, int]  # the value tables, their error, and the earliest step with a tie


def blank_policy(horizon: int, n_states: int) -> np.ndarray:
    if (needed := 4 * horizon * n_states) > MAX_POLICY_BYTES:
        raise MemoryError(
            f"a policy for {horizon:,} steps and {n_states:,} states needs {needed / 2**30:,.1f} GiB, "
            f"past the limit of {MAX_POLICY_BYTES >> 30} GiB; use a shorter horizon, or none"
        )
    return np.zeros((horizon, n_states), np.int32)


def backward_induction(
    solver: Solver, model: SparseModel, gamma: float, horizon: int, policy: np.ndarray, given: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The values at the first step and at the second, and a bound on their error.

    Row t of `policy` holds the actions of step t: `given`, or else to be found. One row serves for all steps.
    At gamma 1, if the best actions tie, a second pass counts the steps to the end and takes the quickest.
    """
    reach = min(horizon, 1 / (1 - gamma)) if gamma < 1 else horizon
    bound, ends = _worst_case(model, reach)
    precise, Q = bound > solver.tol, np.empty(len(model.reward))
    margin = min(2 * bound, solver.tol / horizon) if ends and gamma == 1 and not given else -1.0

    def backward(until: int, margin: float, counting: bool, callback: Callback | None) -> Pass:
        tables, error, tied = np.zeros((4 if counting else 2, model.n_states + 1)), 0.0, horizon
        at_a_time = 1 if callback else 1 + WORK_PER_CALL // (len(model.probability) + len(Q))
        for stop in range(horizon, until, -at_a_time):
            begin = max(until, stop - at_a_time)
            error, tied = _induct(
                model, gamma, tables, Q, policy, given, precise, margin, begin, stop, error, tied
            )
            if callback:
                callback(horizon - begin, tables[begin % 2, :-1].copy())
        return tables, error, tied

    values, error, tied = backward(0, margin, False, solver.callback)
    if precise and not np.abs(values).max() < HUGE:
        raise ValueError(OVERFLOW)
    bound = error if precise else bound
    if tied < horizon - 1:  # on the last step, all choices are equally quick
        rate, extra = flat_rate(model, model.reward > -np.inf)
        if extra or abs(rate) * EQUALLY_QUICK <= margin:
            margin = max(0.0, min(margin, (solver.tol - bound) / (3 * horizon)))
            bound += backward(tied, margin, True, None)[1]
    solver.name, solver.iterations = "backward induction", horizon
    return values[0], values[1], bound


@Kernel
def _worst_case(model: SparseModel, reach: float) -> tuple[float, bool]:
    """The error of plain backups, if the greatest reward came at every step; and whether episodes can end."""
    reward = reward_error = relative = ending = 0.0
    for choice in range(len(model.reward)):
        if model.reward[choice] > -np.inf:
            reward, reward_error = (
                max(reward, abs(model.reward[choice])),
                max(reward_error, model.reward_error[choice]),
            )
            relative = max(relative, roundoff(model.offsets[choice + 1] - model.offsets[choice]))
            ending = max(ending, model.ending[choice])
    return reach * (reward_error + relative * reward * (reach + 1)), ending > 0


@Kernel
def _induct(
    model: SparseModel,
    gamma: float,
    tables: np.ndarray,
    Q: np.ndarray,
    policy: np.ndarray,
    given: bool,
    precise: bool,
    margin: float,
    begin: int,
    stop: int,
    error: float,
    tied: int,
) -> tuple[float, int]:
    """Returns the running error, and the earliest step with a choice within `margin` of the best.

    `tables` has two rows of values. If it also has two for the expected steps that remain, each state takes
    the quickest of those choices, and the error counts only what that may lose.
    """
    counting = len(tables) > 2
    for step in range(stop - 1, begin - 1, -1):
        now, actions, worst = step % 2, policy[min(step, len(policy) - 1)], 0.0
        V, later = tables[now], tables[1 - now]
        for state in range(len(actions)):
            choice = model.first[state] + actions[state]
            if precise:
                choice, uncertainty = _precise_backup(model, state, choice if given else -1, gamma, later, Q)
                V[state] = later[state] + Q[choice]
                worst = worst if counting else max(worst, uncertainty + EPS * abs(V[state]))
            elif given:
                V[state] = backup(model, choice, gamma, later)
            else:
                choice = greedy(model, state, gamma, later, Q)
                V[state] = Q[choice]
            if counting:
                best = Q[choice]
                choice, tables[2 + now, state] = _quickest(model, state, Q, best - margin, tables[3 - now])
                worst = max(worst, 2 * (best - Q[choice]))  # its rounding error may be as much larger too
            elif margin >= 0 and tied > step and model.ending[choice] < 1:
                for other in range(model.first[state], model.first[state + 1]):
                    if Q[other] >= Q[choice] - margin and other != choice:
                        tied = step
            if not given:
                actions[state] = choice - model.first[state]
        error = gamma * error + worst
    return error, tied


@compiled
def _precise_backup(
    model: SparseModel, state: int, only: int, gamma: float, later: np.ndarray, Q: np.ndarray
) -> tuple[int, float]:
    """Like `greedy` but by advantages, which round less, and with the error. `only` is a choice, or -1."""
    pick, best, low, high = max(only, model.first[state]), -np.inf, -np.inf, -np.inf
    for choice in range(model.first[state], model.first[state + 1]):
        Q[choice] = -np.inf
        if model.reward[choice] > -np.inf and (only < 0 or choice == only):
            Q[choice], uncertainty = advantage(model, state, choice, gamma, later)
            high = max(high, Q[choice] + uncertainty)
            if Q[choice] > best:
                pick, best, low = choice, Q[choice], Q[choice] - uncertainty
    return pick, max(high - best, best - low)


@compiled
def _quickest(
    model: SparseModel, state: int, Q: np.ndarray, least: float, later: np.ndarray
) -> tuple[int, float]:
    """Of the choices whose Q is at least `least`, the first with the fewest expected steps, and those."""
    pick, fewest = model.first[state], np.inf
    for choice in range(model.first[state], model.first[state + 1]):
        if Q[choice] >= least:
            steps = 1 + expected(model, choice, later)
            if steps < fewest * (1 - 1e-12):  # by more than rounding
                pick, fewest = choice, steps
    return pick, fewest

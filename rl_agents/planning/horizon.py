"""A finite horizon, by backward induction. Its only error is rounding."""

import numpy as np

from rl_agents.planning.bellman import advantage, backup, expected, greedy
from rl_agents.planning.iteration import OVERFLOW, Run, Watcher
from rl_agents.planning.model import EPS, Model, roundoff
from rl_agents.planning.ties import EQUALLY_QUICK, flat_rate
from rl_envs.jit import Kernel, compiled

MAX_HORIZON = 10**9
MAX_POLICY_BYTES = 2**32

Pass = tuple[np.ndarray, float, int]


def blank_policy(horizon: int, n_states: int) -> np.ndarray:
    if (needed := 4 * horizon * n_states) > MAX_POLICY_BYTES:
        raise MemoryError(
            f"a policy for {horizon:,} steps and {n_states:,} states needs {needed / 2**30:,.1f} GiB, "
            f"past the limit of {MAX_POLICY_BYTES >> 30} GiB; use a shorter horizon, or none"
        )
    return np.zeros((horizon, n_states), np.int32)


def induct(
    run: Run, model: Model, gamma: float, horizon: int, policy: np.ndarray, given: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The values at the first step and at the second, and a bound on their error.

    Row t of `policy` holds the actions of step t: `given`, or else to be found. One row serves for all steps.
    At gamma 1, if the best actions tie, a second pass counts the steps to the end and takes the quickest.
    """
    reach = min(horizon, 1 / (1 - gamma)) if gamma < 1 else horizon
    bound, ends = _worst_case(model, reach)
    careful, Q = bound > run.tol, np.empty(len(model.reward))
    margin = min(2 * bound, run.tol / horizon) if ends and gamma == 1 and not given else -1.0

    def backward(until: int, margin: float, counting: bool, watch: Watcher | None) -> Pass:
        tables, error, tied = np.zeros((4 if counting else 2, model.n_states + 1)), 0.0, horizon
        at_a_time = 1 if watch else 1 + 10**7 // (len(model.probability) + len(Q))  # so Ctrl-C is heard
        for stop in range(horizon, until, -at_a_time):
            begin = max(until, stop - at_a_time)
            error, tied = _steps(
                model, gamma, tables, Q, policy, given, careful, margin, begin, stop, error, tied
            )
            if watch:
                watch(horizon - begin, tables[begin % 2, :-1].copy())
        return tables, error, tied

    values, error, tied = backward(0, margin, False, run.watch)
    if careful and not np.abs(values).max() < 1e300:
        raise ValueError(OVERFLOW)
    bound = error if careful else bound
    if tied < horizon - 1:  # on the last step, all choices are equally quick
        rate, extra = flat_rate(model, model.reward > -np.inf)
        if extra or abs(rate) * EQUALLY_QUICK <= margin:
            margin = max(0.0, min(margin, (run.tol - bound) / (3 * horizon)))
            bound += backward(tied, margin, True, None)[1]
    run.name, run.iterations = "backward induction", horizon
    return values[0], values[1], bound


@Kernel
def _worst_case(model: Model, reach: float) -> tuple[float, bool]:
    """The error of plain backups, if the greatest reward came at every step; and whether episodes can end."""
    reward = slack = relative = ending = 0.0
    for choice in range(len(model.reward)):
        if model.reward[choice] > -np.inf:
            reward, slack = max(reward, abs(model.reward[choice])), max(slack, model.slack[choice])
            relative = max(relative, roundoff(model.offsets[choice + 1] - model.offsets[choice]))
            ending = max(ending, model.ending[choice])
    return reach * (slack + relative * reward * (reach + 1)), ending > 0


@Kernel
def _steps(
    model: Model,
    gamma: float,
    tables: np.ndarray,
    Q: np.ndarray,
    policy: np.ndarray,
    given: bool,
    careful: bool,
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
            if careful:
                choice, doubt = _careful_backup(model, state, choice if given else -1, gamma, later, Q)
                V[state] = later[state] + Q[choice]
                worst = worst if counting else max(worst, doubt + EPS * abs(V[state]))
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
def _careful_backup(
    model: Model, state: int, only: int, gamma: float, later: np.ndarray, Q: np.ndarray
) -> tuple[int, float]:
    """Like `greedy` but by advantages, which round less, and with the error. `only` is a choice, or -1."""
    pick, best, low, high = max(only, model.first[state]), -np.inf, -np.inf, -np.inf
    for choice in range(model.first[state], model.first[state + 1]):
        Q[choice] = -np.inf
        if model.reward[choice] > -np.inf and (only < 0 or choice == only):
            Q[choice], doubt = advantage(model, state, choice, gamma, later)
            high = max(high, Q[choice] + doubt)
            if Q[choice] > best:
                pick, best, low = choice, Q[choice], Q[choice] - doubt
    return pick, max(high - best, best - low)


@compiled
def _quickest(model: Model, state: int, Q: np.ndarray, least: float, later: np.ndarray) -> tuple[int, float]:
    """The first of the quickest choices that are worth at `least` so much, and its expected steps."""
    pick, fewest = model.first[state], np.inf
    for choice in range(model.first[state], model.first[state + 1]):
        if Q[choice] >= least:
            steps = 1 + expected(model, choice, later)
            if steps < fewest * (1 - 1e-12):  # by more than rounding
                pick, fewest = choice, steps
    return pick, fewest

"""The sum of the rewards and of `temperature` times the policy's entropy at each step.

The soft backup T is monotone, and with a discount it contracts, which gives the textbook's bound. Without one
the optimum is bracketed. If T U < U, no policy earns more than U, and one that never ends loses without
limit. If also T L >= L, the softmax policy of L ends, and earns at least L. Each is tested with its rounding
error against it.
"""

import math
from functools import partial

import numpy as np

from rl_agents.planning.criteria.action_values import action_values
from rl_agents.planning.criteria.discounted import residual_target
from rl_agents.planning.criteria.horizon import blank_policy, steps_per_call
from rl_agents.planning.criteria.optimising import Objective, Optimum, average_over_horizon
from rl_agents.planning.criteria.total import solve_total
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Iterate, Solver
from rl_agents.planning.methods.soft_policy_iteration import MOST_STEPS, SoftIterate, Unbounded
from rl_agents.planning.numerics.rounding import EPS, HUGE, OVERFLOW, TINY
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.soft import Softness, soft_advantage
from rl_agents.planning.operators.sparse import sparse_model
from rl_agents.planning.results import Tables
from rl_envs import MDP
from rl_envs.jit import Kernel, compiled
from rl_envs.model.function import NotStored

BONUS = 4  # times the residual: a step's bonus or charge then outweighs both that and its rounding error
ADVICE = "Use a gamma below 1 or a horizon"


def solve_soft(temperature: float, solver: Solver, objective: Objective, V: np.ndarray) -> Optimum:
    """Like `optimise`, but the policy is (S, A) or (T, S, A) probabilities."""
    mdp, model, (gamma, horizon, average), *_ = objective
    soft = Softness(gamma, temperature, mdp.terminal)
    if horizon:
        total = partial(_over_horizon, soft)
        return (partial(average_over_horizon, total) if average else total)(solver, objective, horizon, V)
    if average:
        raise ValueError(f"a temperature is not supported for the long-run average. {ADVICE}")
    if gamma == 1:
        check_ending(mdp)
    now = SoftIterate(model, soft, V, residual_target(solver, model, gamma))
    # Start from the optimum without entropy. Policy iteration is slow to find long paths, and at gamma 1 it
    # needs a first policy that ends.
    if now.residual > now.enough and gamma == 1:
        now.move_to(solve_total(Solver(automatic, "", solver.tol), model, V, mdp.states).V)
    elif now.residual > now.enough and not V.any():
        plain = Iterate(model, gamma, V, max(solver.tol, temperature) * (1 - gamma))
        now.move_to(Solver(automatic, "", 1).iterate(plain, np.asarray).best)
    try:
        V, policy, bound, _ = _proven(solver, now)
    except Unbounded as endless:
        raise ValueError(
            f"the value of state {mdp.states[endless.state]!r} is unbounded at gamma 1: at temperature "
            f"{temperature:g}, the entropy of going on for ever makes up for what that costs, or so nearly "
            f"that episodes last over {MOST_STEPS:.0e} steps. {ADVICE}, or "
            "make each step cost more than the temperature times the log of the number of actions"
        ) from None
    return Optimum(V[:-1], bound, policy, partial(_tables, model, gamma, V, bound))


def check_ending(mdp: MDP) -> None:
    """At gamma 1, each state needs a way to the end."""
    if not mdp.stored:
        raise NotStored("gamma 1 with no horizon")
    graph = TransitionGraph(sparse_model(mdp))
    if not (ends := graph.attractor(graph.legal, False, graph.any_policy())).all():
        raise ValueError(
            f"at gamma 1 a policy with a temperature must be able to end, but no episode ends from state "
            f"{mdp.states[int(ends.argmin())]!r}. {ADVICE}, or make that state terminal"
        )


def _proven(solver: Solver, now: SoftIterate) -> Answer:
    answer = _converged(solver, now)
    if answer.bound <= solver.tol:
        return answer
    # Rounding grows with the values. The shaped model's values are the errors of these, and so are small.
    errors = SoftIterate(shaped(now.model, now.gamma, answer.V), now.soft, np.zeros(len(now.V)), 0.0)
    error, policy, bound, _ = _converged(solver, errors)
    V = answer.V + error
    return min(answer, Answer(V, policy, bound + EPS * float(np.abs(V).max())), key=lambda found: found.bound)


def _converged(solver: Solver, now: SoftIterate) -> Answer:
    solver.iterate(now, np.asarray)
    residual = float((np.abs(now.gain) + now.error).max()) * (1 + 4 * EPS)
    answer = Answer(now.V, now.policy, residual / (1 - now.gamma) if now.gamma < 1 else math.inf)
    if answer.bound <= solver.tol or not now.model.ends:
        return answer
    bonus = BONUS * (residual + 2 * EPS * now.size) + TINY
    high, low = (SoftIterate(now.model, now.soft, now.V, bonus / BONUS, paid) for paid in (bonus, -bonus))
    for side in high, low:
        solver.iterate(side, np.asarray)
    if (high.gain + high.error < 0).all() and (low.gain >= low.error).all():
        width = float(np.ptp([low.V, now.V, high.V], axis=0).max()) * (1 + EPS)
        return min(answer, Answer(now.V, low.policy, width), key=lambda found: found.bound)
    return answer


def _over_horizon(
    soft: Softness, solver: Solver, objective: Objective, horizon: int, last: np.ndarray
) -> Optimum:
    values, policy, bound = soft_induction(solver, objective.model, soft, horizon, last)
    solver.name, solver.iterations = "soft backward induction", horizon
    tables = partial(_tables, objective.model, soft.gamma, values[1].copy(), bound)
    return Optimum(values[0, :-1].copy(), bound, policy, tables)


def soft_induction(
    solver: Solver, model: Operator, soft: Softness, horizon: int, last: np.ndarray, bounded: bool = True
) -> tuple[np.ndarray, np.ndarray, float]:
    """From the values at the horizon, those of every step, the (T, S, A) policy, and the first's error.

    Unless `bounded`, that error is given as inf, which saves time.
    """
    policy = blank_policy(horizon, model.n_states, model.n_choices // model.n_states, dtype=np.float64)
    values, error, at_a_time = np.zeros((horizon + 1, len(last))), 0.0, steps_per_call(model)
    values[horizon] = last
    for stop in range(horizon, 0, -at_a_time):
        begin = max(0, stop - at_a_time)
        error = max(
            in_parallel(
                _with_error if bounded else _without_error,
                model,
                soft,
                values[begin:],
                policy[begin:stop],
                error,
            )
        )
        if solver.progress:
            solver.progress(1 - begin / horizon)
    if not np.abs(values[0]).max() < HUGE:
        raise ValueError(f"{OVERFLOW} or the temperature")
    return values, policy, error


@compiled
def _soft_steps(
    model: Operator, low: int, high: int, soft: Softness, values: np.ndarray, policy: np.ndarray, error: float
) -> float:
    for step in range(len(policy) - 1, -1, -1):
        V, later, chances, worst = values[step], values[step + 1], policy[step], 0.0
        for state in range(low, high):
            gain, uncertainty = soft_advantage(model, state, soft, later, chances)
            V[state] = later[state] + gain
            worst = max(worst, uncertainty + EPS * abs(V[state]))
        error = soft.gamma * error + worst
    return error


_with_error = Kernel(_soft_steps)


@Kernel
def _without_error(
    model: Operator, low: int, high: int, soft: Softness, values: np.ndarray, policy: np.ndarray, error: float
) -> float:
    """Nobody reads the error, so the compiler leaves out all the work on it."""
    _soft_steps(model, low, high, soft, values, policy, error)
    return math.inf


def _tables(model: Operator, gamma: float, later: np.ndarray, bound: float) -> Tables:
    """V is above every Q by the entropy, so the optimal actions are those that reach the best Q."""
    Q = action_values(model, gamma, later, later, bound).Q
    return action_values(model, gamma, later, Q.max(axis=1), bound, Q.ravel())

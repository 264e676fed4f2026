"""The long-run average by sweeps alone, for a model that is not stored. It must be the same in all states.

Whatever the values, the optimal gain and the greedy policy's lie between the least and the greatest change
that a sweep makes (Odoni, 1969). Where gains differ, those never meet, and that too can be proven.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rl_agents.planning.methods.iteration import Answer, Iterate, Method, Solver
from rl_agents.planning.numerics.krylov import approach
from rl_agents.planning.numerics.linear import FIRST_ITERATIONS
from rl_agents.planning.numerics.rounding import roundoff
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.bellman import less_expected, policy_sweep
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.relative import MOVING, Relative
from rl_envs.jit import Kernel
from rl_envs.model.labels import Labels

BIAS_ACCURACY = 1e-10  # as a share of the rewards
POLISHING_ROUNDS = 6  # limited, since classes whose gains differ by less than `tol` leave no solution


def solve_unichain(solver: Solver, model: Operator, states: Labels) -> tuple[Answer, np.ndarray]:
    """The gain with a policy, and relative values."""
    relative, shared = _relative(model), np.append(np.ones(model.n_states), 0)
    reference = relative.reference
    watched = replace(solver, method=lambda now: _watching(solver.method, now, states))
    now = Iterate(relative, 1.0, np.zeros(len(shared)), solver.aim(model) / 2)
    watched.iterate(now, lambda V: V[reference] * shared)
    solver.iterations, most = watched.iterations, model.extremes
    rounding = most.reward_error + roundoff(most.terms + 4) * (most.reward + 3 * (now.size + now.residual))
    return Answer(now.V[reference] * shared, now.policy, now.residual + rounding), now.V


def policy_bias(model: Operator, policy: np.ndarray, relative: np.ndarray) -> tuple[float, np.ndarray]:
    """The policy's gain and bias, from relative values that are only as good as the gain's bound needed."""
    chain, most = _relative(model), model.extremes
    enough = max(BIAS_ACCURACY * most.reward, 4 * roundoff(most.terms) * float(np.abs(relative).max()))
    iterations = FIRST_ITERATIONS
    for _ in range(POLISHING_ROUNDS):
        missing = policy_sweep(chain, 1.0, relative, policy) - relative
        if (error := np.abs(missing).max()) > enough:
            apply = partial(less_expected, chain, 1.0, policy)
            change, iterations = approach(apply, missing, iterations, max(enough / error / 2, 1e-6))
            relative = relative + change

    # The bias is these less their long-run mean. It solves the same equations, and a solver that starts from
    # 0 never adds anything that has a long-run mean.
    apply = partial(less_expected, Relative(model, model.n_states), 1.0, policy)
    bias, wanted = np.zeros(len(relative)), apply(MOVING * relative)
    while (error := np.abs(missing := wanted - apply(bias)).max()) > enough:
        change, iterations = approach(apply, missing, iterations, max(enough / error / 2, 1e-6))
        bias += change
    return float(relative[chain.reference]), bias


def _relative(model: Operator) -> Relative:
    # If episodes can end, the end is a recurrent class, so the only gain that all states can share is 0.
    return Relative(model, model.n_states * model.ends)


def _watching(method: Method, now: Iterate, states: Labels) -> Iterator[np.ndarray]:
    """The method, with a check that the gains can meet if twice the iterations did not halve the gap."""
    earlier = np.inf
    for done, V in enumerate(method(now), 1):
        yield V
        if done.bit_count() == 1:
            if now.residual > earlier / 2:
                _refuse_unequal_gains(now, states, done)
            earlier = now.residual


def _refuse_unequal_gains(now: Iterate, states: Labels, sweeps: int) -> None:
    """Gains differ if some states can never leave the low changes, and others can stay among the high."""
    change = now.best - now.V if now.model.ends else np.append((now.best - now.V)[:-1], np.nan)
    least, third = np.nanmin(change), (np.nanmax(change) - np.nanmin(change)) / 3
    if third < 100 * now.enough:
        return
    found = []
    for escapes, policy in (change > least + third, now.policy[:0]), (change < least + 2 * third, now.policy):
        escapes, share = escapes.astype(float), len(policy) / now.model.n_choices or 1
        spreading = (
            any(in_parallel(_spread, now.model.inner, policy, escapes, share=share)) for _ in range(sweeps)
        )
        if all(spreading) or escapes[: len(states) + now.model.ends].all():
            return
        found.append(f"state {states[at]!r}" if (at := int(escapes.argmin())) < len(states) else "the end")
    raise ValueError(
        f"the long-run average is less from {found[0]} than from {found[1]}, so the model has several "
        "recurrent classes. That needs stored=True; or use a gamma below 1, or a horizon"
    )


@Kernel
def _spread(model: Operator, low: int, high: int, policy: np.ndarray, marked: np.ndarray) -> bool:
    """Mark the states that may move to a marked one, by the policy or, if that is empty, by any choice."""
    changed = False
    for state in range(low, high):
        for choice in range(model.first_choice(state), model.first_choice(state + 1)):
            if not marked[state] and (len(policy) == 0 or choice == policy[state]):
                ahead = model.look(state, choice, marked, 0.0)
                if ahead.mean + ahead.ending * marked[-1] > 0:
                    marked[state], changed = 1.0, True
    return changed

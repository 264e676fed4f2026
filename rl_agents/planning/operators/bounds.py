"""The proof that values are near the optimum, from one sweep's results.

Take any `steps` >= 0, and call `steps[s] - gamma * E steps[next]` the drop of a choice. If every choice has
Q - V < above * drop, then no policy earns more than V + above * steps, and one that never ends loses without
limit. If the greedy choices have a positive drop and V - Q <= below * drop, then the greedy policy earns at
least V - below * steps. So the optimum, the greedy policy's values, V and the best Q all lie in that range.
Each inequality is tested with its rounding error against it.

Constant steps give the textbook's bound, residual / (1 - gamma). At gamma 1 they have to be something like
the expected number of steps to the end. They need not be right: a bad guess only gives a wide bound.
"""

import numpy as np

from rl_agents.planning.numerics.rounding import EPS, roundoff
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.bellman import backup, backup_error
from rl_agents.planning.operators.operator import Lookahead, Operator
from rl_envs.jit import Kernel, compiled

UNLESS = np.array([np.inf, 0.0])  # a look-up, where a branch could not be predicted
Slopes = tuple[float, float, float]  # the least `above` and `below`, and a ceiling on `above`


def error_bound(
    model: Operator, gamma: float, V: np.ndarray, Q: np.ndarray, policy: np.ndarray, steps: np.ndarray
) -> float:
    """The width of that range, or inf if these steps prove nothing.

    Empty `steps` stand for constant ones. If Q is empty, each backup is done again.
    """
    size, longest = float(np.abs(V).max()), float(steps.max()) if len(steps) else 1.0
    share = 1.0 if len(steps) or not len(Q) else model.n_choices / model.n_outcomes
    parts = in_parallel(_slopes, model, gamma, V, Q, policy, steps, size, longest, share=share)
    above, below, ceiling = zip(*parts, strict=True)
    return width((max(above), max(below), min(ceiling)), longest)


def residual_bound(model: Operator, gamma: float, V: np.ndarray, residual: float) -> float:
    """The same for constant steps and gamma below 1, as if every choice had the worst rounding of any."""
    error = backup_error(Lookahead(*model.extremes, 0.0, 0.0), float(np.abs(V).max()))
    slope = (residual + error) / (1 - gamma)
    return width((slope, slope, np.inf), 1.0)


@compiled
def width(found: Slopes, longest: float) -> float:
    above, below, ceiling = found
    return (above + below) * longest * (1 + 1e6 * EPS) if above < ceiling and below < np.inf else np.inf


@compiled
def slopes(
    model: Operator,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    Q: np.ndarray,
    policy: np.ndarray,
    steps: np.ndarray,
    size: float,
    longest: float,
) -> Slopes:
    """What these states ask for. `size` and `longest` are the largest of V and of `steps`."""
    above, below, ceiling = 0.0, 0.0, np.inf
    for state in range(low, high):
        needed = np.inf  # by the greedy choice
        for choice in range(model.first_choice(state), model.first_choice(state + 1)):
            if len(Q):  # looking ahead in each branch lets this one skip the outcomes
                ahead, value = model.look(state, choice, V, 0.0), Q[choice]
            else:
                ahead = model.look(state, choice, V, 0.0)
                value = backup(ahead, gamma)
            if ahead.reward == -np.inf:
                continue
            gain, error = value - V[state], backup_error(ahead, size)
            drop = (1 - gamma) + gamma * ahead.ending
            if len(steps):
                drop = steps[state] - gamma * model.look(state, choice, steps, 0.0).mean
                drop -= longest * roundoff(ahead.terms)
            if drop > 0 and gain < np.inf:
                above = max(above, (gain + error) / drop)
                needed = min(needed, (error - gain) / drop + UNLESS[int(choice == policy[state])])
            elif not (gain + error < 0 and drop <= 0):
                return np.inf, np.inf, np.inf
            elif drop < 0:
                ceiling = min(ceiling, (gain + error) / drop)
        below = max(below, needed)
    return above, below, ceiling


_slopes = Kernel(slopes)

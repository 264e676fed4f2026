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
from rl_agents.planning.operators.bellman import backup_error, expected, largest
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import compiled


@compiled
def error_bound(
    model: SparseModel, gamma: float, V: np.ndarray, Q: np.ndarray, policy: np.ndarray, steps: np.ndarray
) -> float:
    """The width of that range, or inf if these steps prove nothing. Empty `steps` stand for constant ones."""
    size, longest = largest(V), largest(steps) if len(steps) else 1.0
    above, below, ceiling = 0.0, 0.0, np.inf
    for state in range(len(policy)):
        for choice in range(model.first[state], model.first[state + 1]):
            if model.reward[choice] == -np.inf:
                continue
            gain, error = Q[choice] - V[state], backup_error(model, choice, size)
            drop = (1 - gamma) + gamma * model.ending[choice]
            if len(steps):
                drop = steps[state] - gamma * expected(model, choice, steps)
                drop -= longest * roundoff(model.offsets[choice + 1] - model.offsets[choice])
            if drop > 0 and gain < np.inf:
                if gain + error > above * drop:
                    above = (gain + error) / drop
                if choice == policy[state]:
                    below = max(below, (error - gain) / drop)
            elif choice == policy[state] or not (gain + error < 0 and drop <= 0):
                return np.inf
            elif drop < 0:
                ceiling = min(ceiling, (gain + error) / drop)
    return (above + below) * longest * (1 + 1e6 * EPS) if above < ceiling else np.inf

"""Solve a known model, or evaluate a policy on it.

`methods`, `evaluation` and `analysis` are the way in. `criteria` picks `horizon`, `average`, `total` or
`discounted`; the middle two reduce to the last, which runs a method from `textbook` or `automatic` until
`bounds` proves the result. Without a discount, `quickest` then chooses among the optimal policies.
All of them stand on the one backup in `bellman`.
"""

from rl_agents.planning.analysis import episode_length, occupancy, stationary_distribution
from rl_agents.planning.evaluation import evaluate, iterative_evaluation
from rl_agents.planning.results import Evaluation, PrecisionWarning, Solution
from rl_agents.planning.solving import (
    linear_program,
    modified_policy_iteration,
    policy_iteration,
    solve,
    value_iteration,
)

__all__ = [
    "Evaluation",
    "PrecisionWarning",
    "Solution",
    "episode_length",
    "evaluate",
    "iterative_evaluation",
    "linear_program",
    "modified_policy_iteration",
    "occupancy",
    "policy_iteration",
    "solve",
    "stationary_distribution",
    "value_iteration",
]

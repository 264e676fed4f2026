"""Solve a known model, or evaluate a policy on it.

`solving`, `evaluation` and `analysis` are the way in. Below them, each folder uses only the later ones:

- `criteria` reduces what is asked for to discounted or terminating models. A horizon needs no reduction.
- `methods` improves the values of such a model until they are near its fixed point.
- `operators` holds the forms of a model, the one Bellman backup, and the proof of the error bound.
- `numerics` has rounding, linear solvers and threads.
"""

from rl_agents.planning.analysis import episode_length, occupancy, stationary_distribution
from rl_agents.planning.evaluation import evaluate, iterative_evaluation
from rl_agents.planning.results import (
    ConstrainedSolution,
    Evaluation,
    PrecisionWarning,
    SoftSolution,
    Solution,
)
from rl_agents.planning.solving import (
    linear_program,
    modified_policy_iteration,
    policy_iteration,
    solve,
    value_iteration,
)

__all__ = [
    "ConstrainedSolution",
    "Evaluation",
    "PrecisionWarning",
    "SoftSolution",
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

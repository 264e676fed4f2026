"""What every planner does around its criterion: the values given, the progress bar, and the guarantee."""

import math
import warnings
from typing import Any

from rl_agents.planning.criteria.given_values import final_values, initial_values
from rl_agents.planning.criteria.optimising import Objective, optimise
from rl_agents.planning.methods.iteration import Solver
from rl_agents.planning.results import PrecisionWarning
from rl_agents.progress import progress_bar
from rl_envs import checks

PATIENCE = 1.0  # seconds: a quicker solve shows no bar


def run(
    solver: Solver,
    objective: Objective,
    initial: Any,
    terminal_values: Any,
    progress: bool,
    criterion: Any = optimise,
) -> Any:
    """What `criterion` finds."""
    mdp, _, (_, horizon, average), *_ = objective
    tol = solver.tol  # a criterion may divide the solver's among its stages
    if initial is not None and (horizon or average):
        raise ValueError("`initial` is a warm start, which a horizon or an average has no use for")
    if terminal_values is not None and not horizon:
        raise ValueError("`terminal_values` are paid at the horizon, so give a horizon too")
    V = final_values(terminal_values, mdp) if horizon else initial_values(initial, mdp)
    if checks.flag("progress", progress):
        with progress_bar("Solving", True, PATIENCE) as solver.progress:
            found = criterion(solver, objective, V)
    else:
        found = criterion(solver, objective, V)
    if not found.bound < math.inf:
        raise ValueError(
            "rounding leaves no bound on the error: episodes are too long, or some cycle's rewards too "
            "nearly cancel. Use a lower gamma or a horizon"
        )
    if found.bound > tol:
        message = f"rounding puts tol={tol:g} out of reach: the error bound reached is {found.bound:.3g}"
        warnings.warn(message, PrecisionWarning, stacklevel=4)  # the line that called the planner
    return found


def posed(objective: Objective, terminal_values: Any) -> dict[str, Any]:
    """The keywords that pose this objective again."""
    final = None if terminal_values is None else final_values(terminal_values, objective.mdp)[:-1]
    return objective.criterion._asdict() | {"terminal_values": final}

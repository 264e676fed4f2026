"""Draw what a planner or a learner has found on the picture of its problem."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rl_agents.policies.domain import Domain, rearranged
from rl_agents.policies.labelled import Labelled
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import Problem, model_of
from rl_envs import MDP
from rl_envs.drawing import Marks, draw, grid
from rl_envs.layouts import Grid
from rl_envs.model import toy_text
from rl_envs.model.lookup import describe

# Gymnasium's grids, and which of their actions go up, right, down and left.
TOY_TEXT = {"frozen_lake": [3, 2, 1, 0], "cliffwalking": [0, 1, 2, 3]}


def plot(problem: Problem, solution_or_agent: Any = None) -> Figure:
    """A Matplotlib figure of the problem, with the values and actions of a solution or an agent if given.

    It is a map for a grid, bars for a bandit, a graph for a few states, and otherwise curves or heat maps
    over the state's variables. Of more than fit, it shows the first two, with the others as at the start. A
    model with costs is drawn in costs.

    - `problem`: an MDP, an environment that has a model, or a toy-text `P`.
    - `solution_or_agent`: an array of values, or anything with `V`. Its `optimal_actions` are shown, or else
      its `policy`, or else the actions that are greedy for its `Q`.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("CliffGrid-v0")
    >>> figure = rl.plot(env, rl.solve(env))
    >>> import io
    >>> figure.savefig(io.BytesIO(), format="png")  # or a file's name
    """
    mdp = model_of(problem)
    marks = None if solution_or_agent is None else _marks(mdp, solution_or_agent)
    found = describe(problem) if isinstance(problem, gym.Env) else None
    if found and (order := TOY_TEXT.get(toy_text.origin(found))):
        if marks and marks.chosen is not None:
            marks = marks._replace(chosen=marks.chosen[:, order])
        lake = getattr(found.layer, "desc", None)
        rows = ["." * 12] * 3 + ["SCCCCCCCCCCG"] if lake is None else [row.tobytes().decode() for row in lake]
        return grid.draw(Grid(tuple(rows)), marks).figure
    return draw(mdp, marks).figure


def _marks(mdp: MDP, source: Any) -> Marks:
    if not (hasattr(source, "V") or isinstance(source, (np.ndarray, list, tuple))):
        raise TypeError(
            f"expected an array of values or something with `V`, not {type(source).__name__}; "
            "for a policy, pass evaluate(problem, policy)"
        )
    domain = Domain.of_model(mdp)

    def table(name: str, given: Any, dimensions: int) -> np.ndarray:
        found, shape = np.asarray(given, dtype=float), domain.shape[:dimensions]
        found = rearranged(found, source._domain, domain) if isinstance(source, Labelled) else found
        if found.shape != shape:
            raise ValueError(f"{name} must have shape {shape} to fit this problem, not {found.shape}")
        return found

    V, Q = table("V", getattr(source, "V", source), 1), getattr(source, "Q", None)
    if Q is not None:
        Q = np.where(mdp.mask & ~np.isnan(Q := table("Q", Q, 2)), Q, -np.inf)
    known = mdp.mask & ~np.isnan(V)[:, None]
    # Under constraints the mixture matters, and no one action is optimal by itself.
    if (optimal := getattr(source, "optimal_actions", None)) is not None and not hasattr(source, "prices"):
        return Marks(V, Q, known & (table("optimal_actions", optimal, 2) > 0), "optimal")
    greedy = None
    if Q is not None:
        slack = 2 * getattr(source, "error_bound", 0) + 1e-12 * np.abs(Q[np.isfinite(Q)]).max(initial=0)
        greedy = known & (Q.max(axis=1, keepdims=True) - slack <= Q)
    if (policy := getattr(source, "policy", None)) is None:
        return Marks(V, Q, greedy, "greedy")
    read = PolicyTable(source if isinstance(source, Labelled) else policy, domain._replace(legal=None))
    chances = read.table[:, : mdp.n_actions] * known
    likeliest = (chances > 0) & (chances == chances.max(axis=1, keepdims=True))
    # A greedy policy has broken ties that the picture should keep.
    if greedy is not None and (greedy | ~likeliest).all():
        return Marks(V, Q, greedy, "greedy")
    return Marks(V, Q, likeliest, "likeliest")

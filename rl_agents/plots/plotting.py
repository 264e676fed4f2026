"""`rl.plot`, and the options that it shares with `rl.animate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rl_agents.learning.engine.learner import Learner
from rl_agents.plots.subjects import subject_of
from rl_agents.problems import Problem
from rl_envs import checks
from rl_envs.docstrings import explaining
from rl_envs.drawing import View
from rl_envs.drawing.style import axes_of

viewing = explaining("""
    - `show`: "V" for each state's value and actions, "Q" for each action's value, or a learner's "visits".
    - `x`: the state's variable to put across, by its name or its number from 0. Alone, it gives curves.
    - `y`: the variable to put upwards.
    - `at`: {variable: value} to hold it there, or {variable: (low, high)} for the part of an axis to show.
      Any other that is not shown is held as at the start, or on a Box in the middle. The picture says where.
    - `surface`: draw values over two variables in three dimensions, and not as a heat map.
""")


@viewing
def plot(
    problem: Problem | Learner,
    solution_or_agent: Any = None,
    *,
    show: str = "V",
    x: str | int | None = None,
    y: str | int | None = None,
    at: Mapping[Any, Any] | None = None,
    surface: bool = False,
    step: int = 0,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
) -> Figure:
    """A Matplotlib figure of the problem, with the values and actions of a solution or an agent if given.

    It is a map for a grid, bars for a bandit, a graph for a few states, and otherwise curves or heat maps
    over the state's variables. Without a model, those are the parts of an observation. A model with costs is
    drawn in costs, and a long-run average as its bias.

    - `problem`: an MDP, an environment, or a toy-text `P`. A learner alone is drawn on its own environment.
    - `solution_or_agent`: a result, a learner, a Stable-Baselines3 model, (S,) values, (S, A) action values,
      anything with `V`, or a policy as a mapping or a function.
    - `step`: under a horizon, the step to show, from 0.
    - `ax`: axes to draw in: one, for the values alone, or one for each panel, in the order that they have
      without `ax`. 3D axes get a surface, and actions need flat ones.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("CliffGrid-v0")
    >>> rl.plot(env, rl.solve(env), show="Q").savefig("cliff.png")
    >>> agent = rl.MonteCarlo(gym.make("Blackjack-v1"), seed=0).learn(episodes=1000)
    >>> figure = rl.plot(agent, at={"usable ace": False}, surface=True)
    >>> figure.get_suptitle()
    'Only the states where usable ace = False.'
    """
    source, step = solution_or_agent, checks.integer("step", step, 0)
    if isinstance(problem, Learner):
        if source is not None:
            raise TypeError("the problem comes first and the agent second, or else the agent alone")
        problem, source = problem.env, problem
    if source is None and (show != "V" or step):
        raise ValueError("`show` and `step` need a solution or an agent as well as the problem")
    subject = subject_of(problem, view_of(show, x, y, at, surface, ax), source)
    return subject.draw([] if source is None else [subject.marks(source, step)]).figure


def view_of(show: str, x: Any, y: Any, at: Any, surface: bool, ax: Any = None) -> View:
    if not (at is None or isinstance(at, Mapping)):
        raise TypeError(f'at must map variables to values, as {{"stock": 3}} does, not {at!r:.80}')
    axes = axes_of(ax)
    surface = checks.flag("surface", surface) or any(each.name == "3d" for each in axes)
    return View(checks.choice("show", show, ["V", "Q", "visits"]), x, y, at or {}, surface, axes)

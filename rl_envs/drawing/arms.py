"""A problem with one state: a bar for each arm."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from rl_envs.drawing import style
from rl_envs.drawing.picture import Board, Marks, Picture, View, sheet
from rl_envs.drawing.scales import span

MAX_BARS = 200  # more would be too thin to see without an edge


def draw(board: Board, frames: Sequence[Marks], view: View) -> Picture:
    """The bars are the model's means, with Q as diamonds. For visits, or with no model, they are Q itself."""
    mdp, last, arms = board.model, frames[-1] if frames else None, np.arange(len(board.actions))
    tables = [marks.Q[0] for marks in frames if marks.Q is not None]
    means = None
    if mdp and view.show != "visits":
        amount = "cost" if mdp.costs else "reward"
        means = np.where(mdp.mask[0], (-1 if mdp.costs else 1) * mdp.mean_rewards[0], 0)
        label = f"mean {amount}"
    else:
        amount = label = last.measure if last else ""
    (axes,) = sheet(view, (6.4, 4), [last.heading] if last else [])
    low, high = span([*tables, np.zeros(1) if means is None else np.append(means, 0)])
    margin = 0.1 * (high - low) or 1
    axes.set(xlabel="arm", ylabel=amount, xlim=(-0.7, len(arms) - 0.3), ylim=(low - margin, high + margin))
    style.label_ticks(axes.xaxis, board.actions, most=20)
    bars = PolyCollection([], linewidths=float(len(arms) > MAX_BARS))
    axes.add_collection(bars, autolim=False)
    (diamonds,) = axes.plot([], "D", color=style.ORANGE, markeredgecolor=style.INK, label="Q")
    axes.axhline(0, color=style.INK, linewidth=0.8)
    keys: list = [Patch(color=style.SKY, label=label)]
    if last and last.chosen is not None:
        keys.append(Patch(color=style.BLUE, label=f"{last.kind} arm"))
    keys += [diamonds] * (means is not None and bool(tables))
    if view.axes:
        axes.legend(handles=keys)
    elif len(keys) > 1:
        axes.figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    heights = np.zeros(len(arms))

    def paint(marks: Marks | None) -> None:
        Q = np.full(len(arms), np.nan) if marks is None or marks.Q is None else marks.Q[0]
        heights[:] = np.where(np.isfinite(Q), Q, 0) if means is None else means
        corners = arms[:, None] + [-0.4, -0.4, 0.4, 0.4], heights[:, None] * [0, 1, 1, 0]
        bars.set_verts(list(np.stack(corners, axis=-1)))
        chosen = marks.chosen[0] if marks and marks.chosen is not None else [False]
        bars.set_color([style.BLUE if each else style.SKY for each in chosen])
        if means is not None:
            diamonds.set_data(arms, Q)

    paint(None)
    return Picture([axes], paint, lambda _, arm: None if arm is None else (axes, arm, heights[arm]))

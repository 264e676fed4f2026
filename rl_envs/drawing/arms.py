"""A model with one state: a bar for each arm."""

import numpy as np

from rl_envs.drawing import style
from rl_envs.drawing.style import Marks, Picture
from rl_envs.mdp import MDP

MAX_BARS = 200


def draw(mdp: MDP, marks: Marks | None) -> Picture:
    figure = style.new_figure(6.4, 4)
    amount, sign = ("cost", -1) if mdp.costs else ("reward", 1)
    axes = figure.add_subplot(xlabel="arm", ylabel=amount)
    means, arms = sign * mdp.mean_rewards[0], np.flatnonzero(mdp.mask[0])
    chosen = marks.chosen[0, arms] if marks and marks.chosen is not None else np.zeros(len(arms), bool)
    groups = [(arms[~chosen], style.SKY, f"mean {amount}")]
    if marks:
        groups.append((arms[chosen], style.BLUE, f"mean {amount}, {marks.kind} arm"))
    for some, colour, label in groups:
        if len(some) and len(arms) <= MAX_BARS:
            axes.bar(some, means[some], color=colour, label=label)
        elif len(some):
            axes.vlines(some, 0, means[some], color=colour, label=label)
    if marks and marks.Q is not None:
        axes.plot(arms, marks.Q[0, arms], "D", color=style.ORANGE, markeredgecolor=style.INK, label="Q")
    axes.axhline(0, color=style.INK, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(y=0.1)
    style.label_ticks(axes.xaxis, mdp.actions, most=20)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return Picture(figure, lambda _, action: None if action is None else (axes, action, means[action]))

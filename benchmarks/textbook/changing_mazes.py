"""Dyna-Q and Dyna-Q+ where the maze changes (Sutton and Barto, figures 8.4 and 8.5).

The settings are our own, and only the shapes of the curves are checked.
"""

from functools import partial

import gymnasium as gym
import numpy as np

import rl_agents as rl
from benchmarks.report import Report, lines

BONUSES = {"Dyna-Q+": 1e-3, "Dyna-Q": 0.0}
LONG_WAY = 16  # steps


def goals(report: Report, maze: str, change: int, steps: int, suffix: str) -> list[np.ndarray]:
    """Plot and give each agent's mean cumulative reward, by step."""
    env, curves, times = gym.make(f"rl_envs:{maze}"), {}, np.arange(steps + 1)
    make = partial(rl.DynaQ, env, model="last", planning_steps=50, alpha=1, explore=rl.EpsilonGreedy(0.1))
    for name, bonus in BONUSES.items():
        agents = (make(bonus=bonus, seed=seed).learn(steps) for seed in range(report.runs(200)))
        arrivals = [agent.history.lengths.cumsum() for agent in agents]
        curves[name] = np.mean([np.searchsorted(each, times, "right") for each in arrivals], axis=0)
    figure = lines({"cumulative reward": curves}, times, xlabel="steps", title=maze)
    figure.axes[0].axvline(change, color="grey", linestyle=":")
    report.save(figure, suffix)
    return list(curves.values())


def run(report: Report) -> None:
    plus, plain = goals(report, "BlockingMaze-v0", 1000, 3000, "")
    for name, curve in zip(BONUSES, (plus, plain), strict=True):
        before, after, last = (curve[step + 200] - curve[step] for step in (800, 1000, 2800))
        text = f"{name}'s goals in 200 steps fall from {before:.1f} to {after:.1f} at the block"
        report.claim(f"{text}, and return to {last:.1f}", after < before / 2 and after < last)
    report.claim(f"Dyna-Q+ ends ahead, by {plus[-1]:.0f} to {plain[-1]:.0f}", plus[-1] > plain[-1])

    shortcut = goals(report, "ShortcutMaze-v0", 3000, 6000, "_shortcut")
    quick, slow = (1000 / (curve[-1] - curve[-1001]) for curve in shortcut)
    report.claim(f"Dyna-Q+ takes the shortcut: {quick:.1f} steps an episode at the end", quick < LONG_WAY)
    report.claim(f"Dyna-Q keeps to the long way: {slow:.1f} steps", slow > LONG_WAY)

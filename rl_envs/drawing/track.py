"""A racetrack, with each cell's best value as colour and the likeliest drives as lines."""

import numpy as np

from rl_envs.drawing import grid, style
from rl_envs.drawing.style import Marks, Picture
from rl_envs.layouts import Grid, Track
from rl_envs.mdp import MDP


def draw(mdp: MDP, track: Track, marks: Marks | None) -> Picture:
    ground = Grid(track.rows)
    cars = np.flatnonzero(~mdp.terminal)
    cells = np.full(mdp.n_states, -1)
    cells[cars] = [np.ravel_multi_index(mdp.states[car][:2], ground.shape) for car in cars.tolist()]
    by_cell = None
    if marks:
        best = np.full(ground.letters.size, np.nan)
        np.fmax.at(best, cells[cars], marks.V[cars])
        by_cell = Marks(best, measure=f"{marks.measure}, at the best velocity")
    picture = grid.draw(ground, by_cell, widest=0.45)
    if marks and marks.chosen is not None:
        for start in np.flatnonzero(mdp.start).tolist():
            rows, columns = np.divmod(cells[_drive(mdp, marks.chosen, start)], ground.shape[1])
            picture.figure.axes[0].plot(columns, rows, "o-", color=style.RED, markersize=5)
        picture.figure.axes[0].set_title(f"The likeliest drives by {marks.kind} actions", fontsize=11)
    return picture._replace(
        locate=lambda state, action: picture.locate(cells[state], action) if cells[state] >= 0 else None
    )


def _drive(mdp: MDP, chosen: np.ndarray, state: int) -> list[int]:
    """The states from a start until just before the finish, or a return to the start line."""
    states: list[int] = []
    while not (mdp.terminal[state] or state in states or (states and mdp.start[state])):
        states.append(state)
        outcomes = mdp.outcomes_of(np.array([state * mdp.n_actions + chosen[state].argmax()]))
        state = int(outcomes.next_state[outcomes.probability.argmax()])
    return states

"""A racetrack, with each cell's best value as colour and sample runs as lines."""

from collections.abc import Sequence

import numpy as np

from rl_envs.drawing import grid, style
from rl_envs.drawing.picture import Marks, Picture, View
from rl_envs.layouts import Grid, Track
from rl_envs.mdp import MDP

RUNS = style.RED, style.INK, "#8e24aa"  # a colour for each, to stand out from the values
LONGEST_RUN = 1000


def draw(mdp: MDP, track: Track, frames: Sequence[Marks], view: View) -> Picture | None:
    """None for Q, since the states that share a cell have different actions."""
    if view.show == "Q":
        return None
    ground = Grid(track.rows)
    cars = np.flatnonzero(~mdp.terminal)
    cells = np.full(mdp.n_states, -1)
    cells[cars] = [np.ravel_multi_index(mdp.states[car][:2], ground.shape) for car in cars.tolist()]

    def by_cell(marks: Marks) -> Marks:
        if view.show == "visits":
            total = np.bincount(cells[cars], marks.V[cars], ground.letters.size)
            return Marks(total, measure="visits, at any velocity")
        best, seen = np.full(ground.letters.size, np.nan), cars
        if marks.unseen is not None:
            seen = cars[~marks.unseen[cars]]
        (np.fmin if marks.costs else np.fmax).at(best, cells[seen], marks.V[seen])
        return Marks(
            best, measure=marks.measure and f"{marks.measure}, at the best velocity", heading=marks.heading
        )

    picture = grid.draw(ground, list(map(by_cell, frames)), view, widest=0.44)
    assert picture
    (axes,) = picture.panels
    driven = bool(frames) and frames[-1].chosen is not None
    starts = np.flatnonzero(mdp.start)[np.linspace(0, np.count_nonzero(mdp.start) - 1, len(RUNS)).astype(int)]
    lines = [axes.plot([], "o-", color=colour, markersize=5, gid="run")[0] for colour in RUNS * driven]
    (crashes,) = axes.plot([], "X", color="white", mec=style.INK, markersize=13, gid="crashes")
    if driven:
        style.entitle(axes, "Sample runs (a cross: about to crash)")
    rows, columns = np.nonzero(ground.letters == b"G")
    finish = columns + 1j * rows

    def paint(marks: Marks) -> None:
        picture.paint(by_cell(marks))
        random, ends = np.random.default_rng(0), []
        for number, (line, start) in enumerate(zip(lines, starts.tolist(), strict=False)):
            states, after = _run(mdp, marks, start, random)
            rows, columns = np.divmod(cells[states], ground.shape[1])
            way = columns + 1j * rows
            if mdp.terminal[after] and finish.size:  # the end has no cell, so take the finish straight ahead
                ahead = 2 * way[-1] - way[max(len(way) - 2, 0)]
                way = np.append(way, finish[abs(finish - ahead).argmin()])
            way += 0.12 * (number - 1) * (1 + 1j)  # so that runs through the same cells all show
            ends += [way[-1]] * bool(mdp.start[after])
            line.set_data(way.real, way.imag)
        crashes.set_data(np.real(ends), np.imag(ends))

    return picture._replace(
        paint=paint,
        locate=lambda state, action: picture.locate(cells[state], action) if cells[state] >= 0 else None,
    )


def _run(mdp: MDP, marks: Marks, state: int, random: np.random.Generator) -> tuple[list[int], int]:
    """The states from a start until the finish or a return to the start line, and the state after those."""
    assert marks.chosen is not None
    states = [state]
    for _ in range(LONGEST_RUN):
        shares = 1.0 * (marks.chosen if marks.shares is None else marks.shares)[state]
        if not shares.any():
            break
        action = random.choice(len(shares), p=shares / shares.sum())
        outcomes = mdp.outcomes_of([state * mdp.n_actions + action])
        state = int(random.choice(outcomes.next_state, p=outcomes.probability))
        if mdp.terminal[state] or (mdp.start[state] and states != [state]):
            break
        states += [state] * (state != states[-1])
    return states, state

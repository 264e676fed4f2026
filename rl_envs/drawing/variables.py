"""States as combinations of variables, of which one is drawn as curves, and two or three as heat maps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_envs.drawing import curves, heat_maps, slices
from rl_envs.drawing.grid import FLOOR
from rl_envs.drawing.picture import Board, Marks, Picture, View
from rl_envs.drawing.placement import state_cells
from rl_envs.drawing.slices import Cut, Listed
from rl_envs.layouts import MAX_CELLS, Grid, Track, Variables
from rl_envs.mdp import MDP
from rl_envs.model.outcomes import mean_rewards


def draw(board: Board, frames: Sequence[Marks], view: View) -> Picture:
    """With no marks to show, the height or colour is the most that one step can expect to earn."""
    layout, cells = _arranged(board, view)
    chances = np.where(cells >= 0, np.nan_to_num(board.start)[cells], -1)
    why = "as at the start" * bool(chances.max() > 0)
    if not why:  # take the first state, wherever the layout has put it
        chances = np.where(cells >= 0, -cells, -np.inf)
    if isinstance(board.layout, Track):
        # A car is at rest only on the start line, so take the commonest speed.
        chances, why = (cells >= 0) * (cells >= 0).sum(axis=(0, 1)), ""
    start = map(int, np.unravel_index(chances.argmax(), cells.shape))
    variables = [
        Listed(*parts)
        for parts in zip(layout.names, layout.values, map(range, cells.shape), start, strict=True)
    ]
    cut = slices.cut(variables, view, why)
    cells = cut.of(cells)
    live, ordered = (cells >= 0) & ~board.terminal[cells], layout.values[0] is not board.states

    def part(marks: Marks) -> Marks:
        return marks.picked(cells, live)

    bare = [] if frames or not board.model else [_one_step(board.model, cells[cells >= 0])]
    picture = sliced(cut, board.actions, list(map(part, frames or bare)), view, layout.action, ordered)
    for marks in bare:
        picture.paint(part(marks))
    places = np.full(len(board.states), -1)
    places[cells[cells >= 0]] = np.flatnonzero(cells >= 0)
    return picture._replace(
        paint=lambda marks: picture.paint(part(marks)),
        locate=lambda state, _: picture.locate(int(places[state]), None) if places[state] >= 0 else None,
    )


def sliced(
    cut: Cut,
    actions: Sequence[Any],
    frames: Sequence[Marks],
    view: View,
    action: str = "action",
    ordered: bool = True,
) -> Picture:
    """For marks in the shape of the cut. `action` is what the actions' labels stand for."""
    last = frames[-1]
    acts = last.chosen is not None and view.show == "V" and len(actions) > 1
    layers = len(cut.shown[0]) if len(cut.order) == 3 else 1
    acts = not last.measure or (acts and len(view.axes) != layers)
    named = Listed(action, actions, range(len(actions)), 0)
    if len(cut.order) == 1:
        return curves.draw(cut, named, frames, view, acts, ordered)
    return heat_maps.draw(cut, named, frames, view, acts)


def _arranged(board: Board, view: View) -> tuple[Variables, np.ndarray]:
    """The variables, and the number of the state at each combination of them, or -1."""
    layout, states = board.layout, board.states
    if isinstance(layout, Variables):
        return layout, state_cells(layout, states)
    if isinstance(layout, Grid):  # with the first row on top
        cells = np.where(np.isin(layout.letters, FLOOR), np.arange(len(states)).reshape(layout.shape), -1)
        rows, columns = (tuple(range(size)) for size in layout.shape)
        return Variables(("row", "column"), (rows[::-1], columns)), cells[::-1]
    if (view.slices or isinstance(layout, Track)) and (
        found := _of_labels(states, isinstance(layout, Track))
    ):
        return found
    return Variables(("state",), (states,)), np.arange(len(states))  # type: ignore[arg-type]


def _of_labels(states: Sequence[Any], track: bool) -> tuple[Variables, np.ndarray] | None:
    """Each part of labels that are tuples is a variable."""
    if not (isinstance(states[0], tuple) and (width := len(states[0]))):
        return None
    numbers = [s for s, label in enumerate(states) if isinstance(label, tuple) and len(label) == width]
    parts = list(zip(*(states[number] for number in numbers), strict=True))
    values = [list(dict.fromkeys(part)) for part in parts]
    for number, each in enumerate(values):
        if all(isinstance(value, (int, float)) for value in each):
            each.sort(reverse=track and number == 0)
    if (count := math.prod(map(len, values))) > max(MAX_CELLS, len(states)):
        raise ValueError(
            f"the parts of these labels have {count:,} combinations, past the limit of {MAX_CELLS:,}"
        )
    cells = np.full(tuple(map(len, values)), -1)
    places = [{value: place for place, value in enumerate(each)} for each in values]
    cells[*([place[value] for value in part] for place, part in zip(places, parts, strict=True))] = numbers
    names = [f"variable {number}" for number in range(width)]
    if track:
        names[:4] = (
            ["row", "column", "speed up", "speed right"] if width == 4 else ["row", "column", *names[2:4]]
        )
    return Variables(tuple(names), tuple(map(tuple, values))), cells


def _one_step(mdp: MDP, shown: np.ndarray) -> Marks:
    if mdp.stored:
        best = mdp.mean_rewards.max(axis=1)
    else:  # it may have far more states than are shown
        best = np.zeros(mdp.n_states)
        best[shown] = [mean_rewards(mdp.outcomes_of(mdp.acting_pairs(s))).max() for s in shown.tolist()]
    marks = Marks(best, measure="best mean reward of one step")
    return marks.as_costs("least mean cost of one step") if mdp.costs else marks

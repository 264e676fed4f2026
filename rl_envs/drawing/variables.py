"""Values and actions over one state variable as curves, or over two or three as heat maps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize

from rl_envs.drawing import style
from rl_envs.drawing.placement import state_cells
from rl_envs.drawing.style import Marks, Picture
from rl_envs.layouts import Variables
from rl_envs.mdp import MDP
from rl_envs.model.outcomes import mean_rewards

MAX_PANELS = 8


def draw(mdp: MDP, layout: Variables | None, marks: Marks | None) -> Picture:
    """With no marks to show, the height or colour is the most that one step can expect to earn."""
    cells, note = np.arange(mdp.n_states) if layout is None else state_cells(layout, mdp.states), ""
    if layout and (len(layout.shape) > 3 or math.prod(layout.shape[:-2]) > MAX_PANELS):
        layout, cells, note = _slice(mdp, layout, cells)
    marks = marks or _one_step(mdp, cells[cells >= 0])
    if mdp.n_actions == 1:
        marks = marks._replace(chosen=None)
    if layout and len(layout.shape) > 1:
        return _maps(mdp, layout, cells.ravel(), marks, note)
    return _curves(mdp, layout, cells, marks)


def _slice(mdp: MDP, layout: Variables, cells: np.ndarray) -> tuple[Variables, np.ndarray, str]:
    """The first two variables, where the others are as in the likeliest start."""
    chances = np.where(cells >= 0, np.nan_to_num(mdp.start)[cells], -1)
    fixed: Any = tuple(map(int, np.unravel_index(chances.argmax(), cells.shape)[2:]))
    held = (
        f"{style.name(layout.names, i)} = {style.name(layout.values[i], at)}" for i, at in enumerate(fixed, 2)
    )
    note = f"Only the states where, as at the start: {'; '.join(held)}."
    return Variables(layout.names[:2], layout.values[:2], layout.action), cells[:, :, *fixed], note


def _one_step(mdp: MDP, shown: np.ndarray) -> Marks:
    if mdp.stored:
        best = mdp.mean_rewards.max(axis=1)
    else:  # it may have far more states than are shown
        best = np.zeros(mdp.n_states)
        best[shown] = [mean_rewards(mdp.outcomes_of(mdp.acting_pairs(s))).max() for s in shown.tolist()]
    if mdp.costs:
        return Marks(0.0 - best, measure="least mean cost of one step")
    return Marks(best, measure="best mean reward of one step")


def _places(mdp: MDP, cells: np.ndarray) -> np.ndarray:
    """Each state's cell, or -1."""
    places = np.full(mdp.n_states, -1)
    places[cells[cells >= 0]] = np.flatnonzero(cells >= 0)
    return places


def _curves(mdp: MDP, layout: Variables | None, cells: np.ndarray, marks: Marks) -> Picture:
    values = layout.values[0] if layout else mdp.states
    variable, action = (style.name(layout.names, 0), layout.action) if layout else ("state", "action")
    count, rows = len(values), 1 if marks.chosen is None else 2
    figure = style.new_figure(7, 1.4 + 2.2 * rows)
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    live, places = (cells >= 0) & ~mdp.terminal[cells], _places(mdp, cells)
    V = np.where(live & np.isfinite(marks.V[cells]), marks.V[cells], np.nan)
    ordered = layout is not None  # without a layout, neighbours in number need have nothing in common
    dots = float(np.clip(300 / count, 1.5, 6))
    panels[0].plot(V, "o-" if ordered else "o", color=style.BLUE, markersize=dots)
    panels[0].set_ylabel(marks.measure)
    if marks.chosen is not None:
        panels[1].plot(
            *np.nonzero(marks.chosen[cells] & live[:, None]), "s", color=style.RED, markersize=dots
        )
        label = f"{marks.kind} {style.name([action], 0)}"
        panels[1].set_ylabel(label, **style.font(label))
        style.label_ticks(panels[1].yaxis, mdp.actions, most=8)
        panels[1].set_ylim(-0.5 - mdp.n_actions / 40, mdp.n_actions * 41 / 40 - 0.5)
    panels[-1].set_xlabel(variable, **style.font(variable))
    panels[-1].set_xlim(-0.5 - count / 50, count * 51 / 50 - 0.5)
    style.label_ticks(panels[-1].xaxis, values, most=25 if isinstance(values[0], str) else 12)
    for axes in panels:
        axes.grid(color=style.GREY, linewidth=0.6)
    bottom, top = panels[0].get_ylim()
    heights = np.where(np.isnan(V), 0.95 * bottom + 0.05 * top, V)

    def locate(state: int, _: int | None) -> tuple[Axes, float, float] | None:
        place = int(places[state])
        return (panels[0], place, heights[place]) if place >= 0 else None

    return Picture(figure, locate, 0.2)


def _maps(mdp: MDP, layout: Variables, cells: np.ndarray, marks: Marks, note: str) -> Picture:
    shape = (1, *layout.shape)[-3:]
    title, (layers, height, width) = marks.measure, shape
    live, places = (cells >= 0) & ~mdp.terminal[cells], _places(mdp, cells)
    kinds = 1 if marks.chosen is None else 2
    tied = marks.chosen is not None and (marks.chosen[cells].sum(axis=1) > 1) & live
    rows, columns = (layers, kinds) if kinds == 2 else (1, layers)
    note += f" A dot: other actions are {marks.kind} too." if np.any(tied) else ""
    figure = style.new_figure(
        4.7 * columns, rows * (1 + float(np.clip(3 * height / width, 1.6, 3))), note.strip()
    )
    panels = figure.subplots(rows, columns, squeeze=False).reshape(layers, kinds)

    V = np.ma.masked_invalid(np.where(cells >= 0, marks.V[cells], np.nan)).reshape(shape)
    shading = style.shading(marks.V[cells[cells >= 0]])
    for layer, row in enumerate(panels):
        where = f", {style.name(layout.names, 0)}: {style.name(layout.values[0], layer)}" * (
            len(layout.shape) > 2
        )
        headings = title, f"{marks.kind} {style.name([layout.action], 0)}"
        for axes, heading in zip(row, headings, strict=False):
            _frame(axes, layout, heading + where if marks.chosen is not None or not where else where[2:])
        image = row[0].imshow(V[layer], "viridis", shading, origin="lower", aspect="auto")
    figure.colorbar(
        image, ax=panels[:, 0], label=title * (kinds < 2 and len(layout.shape) > 2), aspect=20 * rows
    )
    if marks.chosen is not None:
        first = np.ma.array(marks.chosen[cells].argmax(axis=1), mask=~live).reshape(shape)
        _actions(panels[:, 1], mdp.actions, first, np.reshape(tied, shape))

    def locate(state: int, _: int | None) -> tuple[Axes, float, float] | None:
        layer, cell = divmod(int(places[state]), height * width)
        return (panels[layer, 0], cell % width, cell // width) if places[state] >= 0 else None

    return Picture(figure, locate, 0.18)


def _frame(axes: Axes, layout: Variables, title: str) -> None:
    for axis, variable in (axes.xaxis, len(layout.names) - 1), (axes.yaxis, len(layout.names) - 2):
        text = style.name(layout.names, variable)
        axis.set_label_text(text, **style.font(text))
        style.label_ticks(axis, layout.values[variable])
    axes.set_title(title, fontsize=11, **style.font(title))


def _actions(panels: np.ndarray, actions: Sequence[Any], first: np.ndarray, tied: np.ndarray) -> None:
    count = len(actions)
    if count <= len(style.COLOURS):
        colours = [style.SKY, style.RED, "#f0e442", style.BLUE, style.PINK, style.GREEN][:count]
        shades = ListedColormap(colours)
    else:  # many actions are amounts, which may have a sign
        signed = isinstance(actions[0], int) and actions[-1] == -actions[0]
        shades = ListedColormap(
            colormaps["RdBu_r" if signed else "cividis"](np.linspace(0, 1, min(count, 256)))
        )
    for axes, action, ties in zip(panels, first, tied, strict=True):
        image = axes.imshow(action, shades, Normalize(-0.5, count - 0.5), origin="lower", aspect="auto")
        size = min(4, 80 / max(ties.shape))
        axes.plot(*np.nonzero(ties)[::-1], "o", color="white", mec=style.INK, mew=size / 6, markersize=size)
    bar = axes.figure.colorbar(image, ax=panels, aspect=20 * len(panels))
    style.label_ticks(bar.ax.yaxis, actions)

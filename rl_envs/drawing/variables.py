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

MAX_PANELS = 8


def draw(mdp: MDP, layout: Variables | None, marks: Marks | None) -> Picture:
    """With no marks to show, the height or colour is the most that one step can expect to earn."""
    title = "value" if marks else "best mean reward of one step"
    marks = marks or Marks(mdp.mean_rewards.max(axis=1))
    if mdp.n_actions == 1:
        marks = marks._replace(chosen=None)
    if layout is None:
        return _curves(mdp, np.arange(mdp.n_states), "state", mdp.states, "action", marks, title)
    if len(layout.shape) == 1:
        variable = style.name(layout.names, 0)
        return _curves(
            mdp, state_cells(layout, mdp.states), variable, layout.values[0], layout.action, marks, title
        )
    if math.prod(layout.shape[:-2]) > MAX_PANELS:
        raise ValueError(f"{layout.names[0]!r} has more values than the {MAX_PANELS} panels of a picture")
    return _maps(mdp, layout, marks, title)


def _places(mdp: MDP, cells: np.ndarray) -> np.ndarray:
    """Each state's cell, or -1."""
    places = np.full(mdp.n_states, -1)
    places[cells[cells >= 0]] = np.flatnonzero(cells >= 0)
    return places


def _curves(
    mdp: MDP, cells: np.ndarray, variable: str, values: Sequence[Any], action: str, marks: Marks, title: str
) -> Picture:
    count, rows = len(values), 1 if marks.chosen is None else 2
    figure = style.new_figure(7, 1.4 + 2.2 * rows)
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    live, places = (cells >= 0) & ~mdp.terminal[cells], _places(mdp, cells)
    V = np.where(live & np.isfinite(marks.V[cells]), marks.V[cells], np.nan)
    ordered = mdp.layout is not None  # without a layout, neighbours in number need have nothing in common
    dots = float(np.clip(300 / count, 1.5, 6))
    panels[0].plot(V, "o-" if ordered else "o", color=style.BLUE, markersize=dots)
    panels[0].set_ylabel(title)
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


def _maps(mdp: MDP, layout: Variables, marks: Marks, title: str) -> Picture:
    shape = (1, *layout.shape)[-3:]
    cells, (layers, height, width) = state_cells(layout, mdp.states).ravel(), shape
    live, places = (cells >= 0) & ~mdp.terminal[cells], _places(mdp, cells)
    kinds = 1 if marks.chosen is None else 2
    tied = marks.chosen is not None and (marks.chosen[cells].sum(axis=1) > 1) & live
    rows, columns = (layers, kinds) if kinds == 2 else (1, layers)
    note = f"A dot: other actions are {marks.kind} too." if np.any(tied) else ""
    figure = style.new_figure(4.7 * columns, rows * (1 + float(np.clip(3 * height / width, 1.6, 3))), note)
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

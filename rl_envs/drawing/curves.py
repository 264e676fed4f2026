"""Values and actions along one variable."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rl_envs.drawing import style
from rl_envs.drawing.picture import Marks, Picture, View, sheet
from rl_envs.drawing.scales import Shading, span
from rl_envs.drawing.slices import Cut, Listed


def draw(
    cut: Cut, actions: Listed, frames: Sequence[Marks], view: View, acts: bool, ordered: bool
) -> Picture:
    """`acts` adds a panel of actions. Unless `ordered`, neighbours need have nothing in common."""
    (across,), last = cut.shown, frames[-1]
    rows, listed = bool(last.measure) + acts, isinstance(across, Listed)
    note = "Larger squares are likelier." * (acts and last.shares is not None)
    note += " A gap: never visited." * any(
        marks.unseen is not None and marks.unseen.any() for marks in frames
    )
    tabled = view.show == "Q" and len(actions) > len(style.COLOURS)
    note += " Grey: no value, as for a masked action." * (tabled and not np.isfinite(last.Q).all())  # type: ignore[arg-type]
    names = [last.measure] * bool(last.measure) + [f"{last.kind} {actions.name}"] * acts
    panels = sheet(view, (7, 1.4 + 2.2 * rows), [last.heading, cut.heading], note, (rows, 1), names=names)
    dots, painters = float(np.clip(300 / len(across), 1.5, 6)), []
    if tabled:
        painters.append(_table(panels[0], across, actions, frames, view))
    elif last.measure:
        form = "-" if not listed else "o-" if ordered else "o"
        painters.append(_lines(panels[0], across, actions, frames, view, form, dots))
    if acts:
        painters.append(_squares(panels[-1], across, actions, last, dots))
    low, high = across.limits
    margin = (high - low) / 50 * (listed and not panels[0].images)
    for axes in panels:
        axes.set_xlim(low - margin, high + margin)
        across.label(axes.xaxis, 25 if listed and isinstance(across.values[0], str) else 12)
        if not axes.images:
            axes.grid(color=style.GREY, linewidth=0.6)
        if not view.axes:
            axes.label_outer()
    shown = [last]

    def paint(marks: Marks) -> None:
        shown[0] = marks
        for painter in painters:
            painter(marks)

    def locate(place: int, _: int | None) -> tuple[Axes, float, float]:
        (bottom, top), height = panels[0].get_ylim(), shown[0].V[place]
        return (
            panels[0],
            place,
            height if np.isfinite(height) and view.show != "Q" else 0.95 * bottom + 0.05 * top,
        )

    return Picture(panels, paint, locate, 0.2)


def _lines(
    axes: Axes, across: Any, actions: Listed, frames: Sequence[Marks], view: View, form: str, dots: float
) -> Callable[[Marks], None]:
    """One for V, or one for each action's Q."""

    def heights(marks: Marks) -> np.ndarray:
        table = marks.Q.T if view.show == "Q" and marks.Q is not None else marks.V[None]
        return np.where(np.isfinite(table), table, np.nan)

    colours = style.COLOURS[: len(heights(frames[-1]))]
    lines = [axes.plot([], form, color=colour, markersize=dots)[0] for colour in colours]
    if view.show == "Q" and "o" in form:  # hollow shapes, so that equal values do not hide each other
        for line, shape in zip(lines, "o^svD<", strict=False):
            line.set(marker=shape, markersize=1.3 * dots, mfc="none")
    axes.update_datalim([(0, end) for end in span(map(heights, frames))])
    axes.autoscale_view(scalex=False)
    axes.set_ylabel(frames[-1].measure)
    if view.show == "Q":
        names = [style.name(actions.values, action) for action in actions.places]
        legend = axes.legend(
            lines, names, title=style.name([actions.name], 0), loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in *legend.get_texts(), legend.get_title():
            text.set(**style.font(text.get_text()))

    def paint(marks: Marks) -> None:
        for line, height in zip(lines, heights(marks), strict=True):
            line.set_data(across.positions, height)

    return paint


def _table(
    axes: Axes, across: Any, actions: Listed, frames: Sequence[Marks], view: View
) -> Callable[[Any], None]:
    """Q of too many actions for a line each."""
    shading = Shading.of(frames, view, slice(None))
    extent: Any = *across.limits, *actions.limits
    image = axes.imshow([[0]], style.HEAT, shading.norm, origin="lower", aspect="auto", extent=extent)
    shading.bar([axes], style.HEAT, frames[-1].measure)
    actions.label(axes.yaxis)
    return lambda marks: image.set_data(marks.Q.T)


def _squares(axes: Axes, across: Any, actions: Listed, last: Marks, dots: float) -> Callable[[Any], None]:
    squares = axes.scatter([], [], marker="s", color=style.RED, linewidths=0, zorder=2)
    actions.label(axes.yaxis, most=8)
    style.label_axis(axes.yaxis, f"{last.kind} {actions.name}" if last.shares is None else actions.name)
    axes.set_ylim(-0.5 - len(actions) / 40, len(actions) * 41 / 40 - 0.5)

    def paint(marks: Any) -> None:
        place, action = np.nonzero(marks.chosen)
        squares.set_offsets(np.column_stack([across.positions[place], action]))
        squares.set_sizes(
            (dots + 1) ** 2 * (np.ones(1) if marks.shares is None else marks.shares[place, action])
        )

    return paint

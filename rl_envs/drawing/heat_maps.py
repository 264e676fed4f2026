"""Values and actions over two variables, as heat maps or surfaces, with panels for a third."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from rl_envs.drawing import style
from rl_envs.drawing.picture import Marks, Picture, View, sheet
from rl_envs.drawing.scales import Shading
from rl_envs.drawing.slices import Cut, Listed

MAX_PANELS, MAX_COLUMNS = 32, 4
ACTIONS = style.SKY, style.RED, "#f0e442", style.BLUE, style.PINK, style.GREEN
MOST_DOTS = 10_000  # on a finer map they would hide it


def draw(cut: Cut, actions: Listed, frames: Sequence[Marks], view: View, acts: bool) -> Picture:
    """Each layer has a panel for V or one for each action's Q, and if it `acts`, one for its actions."""
    (*layered, up, across), last = cut.shown, frames[-1]
    layers = [layered[0].says(place, ":") for place in layered[0].places] if layered else [""]
    titles = [last.measure] * bool(last.measure)
    if view.show == "Q":
        titles = [f"{last.measure} of {actions.says(action, '')}" for action in actions.places]
    valued = len(titles)
    titles += [f"{last.kind} {style.name([actions.name], 0)}"] * acts
    if (count := len(layers) * len(titles)) > MAX_PANELS:
        raise ValueError(
            f"Q would take {count:,} panels here, past the limit of {MAX_PANELS}: give x alone, to see every "
            "action along one variable"
        )
    rows = len(layers) if 1 < len(titles) <= MAX_COLUMNS else math.ceil(count / MAX_COLUMNS)
    columns, ratio = math.ceil(count / rows), len(up) / len(across) if isinstance(up, Listed) else 0.9
    width, height = (
        (4.7 if columns < 3 else 3.9) + 0.5 * view.surface,
        4.3 if view.surface else 1 + float(np.clip(3 * ratio, 1.6, 3)),
    )
    solid = [number for number in range(count) if view.surface and number % len(titles) < valued]
    dotted = acts and len(up) * len(across) <= MOST_DOTS and isinstance(up, Listed)
    size, headings = (width * columns + 0.6 * (count == 1), height * rows), [last.heading, cut.heading]
    every = sheet(view, size, headings, _note(frames, view, dotted), (rows, columns), count, solid)
    panels = np.array(every, object).reshape(len(layers), -1)
    for layer, row in zip(layers, panels, strict=True):
        for axes, title in zip(row, titles, strict=True):
            style.entitle(axes, ", ".join(filter(None, [title, layer])))
            across.label(axes.xaxis, 5 if axes.name == "3d" else 12)
            up.label(axes.yaxis, 5 if axes.name == "3d" else 12)

    shading = Shading.of(frames, view, slice(None))
    painters = [
        (_surface if view.surface else _map)(axes, up, across, shading) for axes in panels[:, :valued].flat
    ]
    if valued and not view.surface:
        shading.bar(list(panels[:, :valued].flat), style.HEAT, aspect=20 * rows)
    choosers = _actions(list(panels[:, -1]), up, across, actions, dotted) if acts else []
    shape = len(layers), len(up), len(across)

    def paint(marks: Any) -> None:
        table = (marks.Q if view.show == "Q" else marks.V).reshape(*shape, -1)
        for painter, values in zip(painters, np.moveaxis(table, -1, 1).reshape(-1, *shape[1:]), strict=False):
            painter(values)
        for layer, chooser in enumerate(choosers):
            shares = marks.chosen if marks.shares is None else marks.shares
            chooser(shares.reshape(*shape, -1)[layer])

    def locate(place: int, _: int | None) -> tuple[Axes, float, float] | None:
        layer, row, column = np.unravel_index(place, shape)
        axes = panels[layer, -1 if view.surface else 0]
        return None if axes.name == "3d" else (axes, int(column), int(row))

    return Picture(every, paint, locate, 0.18)


def _image(axes: Axes, up: Any, across: Any, shades: Any, norm: Any, **options: Any) -> Any:
    extent = *across.limits, *up.limits
    return axes.imshow([[np.nan]], shades, norm, origin="lower", aspect="auto", extent=extent, **options)


def _map(axes: Axes, up: Any, across: Any, shading: Shading) -> Callable[[np.ndarray], None]:
    return _image(axes, up, across, style.HEAT, shading.norm, interpolation="nearest").set_data


def _surface(axes: Any, up: Any, across: Any, shading: Shading) -> Callable[[np.ndarray], None]:
    low, high = shading.norm.vmin, shading.norm.vmax
    axes.set(xlim=across.limits, ylim=up.limits, zlim=(low, high))
    axes.set_box_aspect((4, 4, 2.8), zoom=0.98)
    axes.tick_params(labelsize=9, pad=1)
    axes.locator_params(axis="z", nbins=5)
    axes.view_init(28, -125)
    x, y = np.meshgrid(across.positions, up.positions)

    def paint(values: np.ndarray) -> None:
        for old in axes.findobj(lambda artist: artist.get_gid() == "surface"):
            old.remove()
        heights = np.where(np.isfinite(values), values.clip(low, high), np.nan)
        if np.isfinite(heights).any():
            looks = {"cmap": style.HEAT, "norm": shading.norm, "edgecolor": "#00000040", "linewidth": 0.3}
            axes.plot_surface(x, y, heights, rcount=40, ccount=40, gid="surface", **looks)

    return paint


def _actions(
    panels: list[Axes], up: Any, across: Any, actions: Listed, dotted: bool
) -> list[Callable[..., None]]:
    """For each panel, a function that shows (up, across, A) probabilities, or flags of tied actions."""
    count, labels = len(actions), actions.values
    colours: Any = ACTIONS[:count]
    if count > len(ACTIONS):  # many actions are amounts, which may have a sign
        signed = isinstance(labels[0], int) and labels[-1] == -labels[0]
        colours = colormaps["RdBu_r" if signed else "cividis"](np.linspace(0, 1, min(count, 256)))
    key = ScalarMappable(Normalize(-0.5, count - 0.5), ListedColormap(colours).with_extremes(bad=style.GREY))
    style.label_ticks(panels[0].figure.colorbar(key, ax=panels, aspect=20 * len(panels)).ax.yaxis, labels)
    size = min(5, 90 / max(len(up), len(across)))

    def chooser(axes: Axes) -> Callable[[np.ndarray], None]:
        image = _image(axes, up, across, key.cmap, key.norm, interpolation="nearest")
        dots = axes.scatter([], [], color="white", edgecolors=style.INK, linewidths=size / 7)

        def paint(shares: np.ndarray) -> None:
            image.set_data(np.where(shares.any(axis=-1), shares.argmax(axis=-1), np.nan))
            if dotted:
                others = np.clip(shares.sum(axis=-1) - 1.0 * shares.max(axis=-1), 0, 0.5)
                dots.set_offsets(np.argwhere(others)[:, ::-1])
                dots.set_sizes(2 * size**2 * others[others > 0])

        return paint

    return list(map(chooser, panels))


def _note(frames: Sequence[Marks], view: View, dotted: bool) -> str:
    last, parts = frames[-1], []
    if dotted and any(marks.chosen is not None and (marks.chosen.sum(axis=-1) > 1).any() for marks in frames):
        mixed = "the policy takes others too, more often if it is larger"
        parts.append(f"A dot: {f'other actions are {last.kind} too' if last.shares is None else mixed}.")
    if any(marks.unseen is not None and marks.unseen.any() for marks in frames):
        parts.append("Grey or missing: never visited." if view.surface else "Grey: never visited.")
    elif view.show == "visits" and not view.surface and any((marks.V == 0).any() for marks in frames):
        parts.append("Grey: never visited.")
    elif view.show == "Q" and not view.surface and not np.isfinite(last.Q).all():  # type: ignore[arg-type]
        parts.append("Grey: no such state, or the action is masked.")
    return " ".join(parts)

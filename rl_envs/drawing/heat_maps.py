"""Values and actions over two variables, as heat maps or surfaces, with panels for a third."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from rl_envs.drawing import style
from rl_envs.drawing.picture import Marks, Picture, View, sheet
from rl_envs.drawing.scales import Shading
from rl_envs.drawing.slices import Cut, Listed

MAX_PANELS, MAX_COLUMNS = 32, 4
ACTIONS = style.SKY, style.RED, "#f0e442", style.BLUE, style.PINK, style.GREEN
MOST_DOTS = 10_000  # on a finer map they would hide it
MOST_FACETS = 100  # along each side of a surface with holes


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
    width = (4.7 if columns < 3 else 3.9) + 0.5 * view.surface
    height = 4.3 if view.surface else 1 + float(np.clip(3 * ratio, 1.6, 3))
    solid = [number for number in range(count) if view.surface and number % len(titles) < valued]
    dotted = acts and len(up) * len(across) <= MOST_DOTS and isinstance(up, Listed)
    size, headings = (width * columns + 0.6 * (count == 1), height * rows), [last.heading, cut.heading]
    names = [", ".join(filter(None, [title, layer])) for layer in layers for title in titles]
    titled = [axes for axes in view.axes if axes.get_title() or axes.get_title("left")]
    absent = _absent(frames, view).reshape(len(layers), len(up), len(across))
    note = _note(frames, view, dotted) + " White: terminal or impossible." * bool(absent.any())
    every = sheet(view, size, headings, note, (rows, columns), count, solid, names)
    panels = np.array(every, object).reshape(len(layers), -1)
    for axes, name in zip(every, names, strict=True):
        style.entitle(axes, "" if axes in titled else name)
        across.label(axes.xaxis, 5 if axes.name == "3d" else 12)
        up.label(axes.yaxis, 5 if axes.name == "3d" else 12)

    shading = Shading.of(frames, view, slice(None))
    painters = [
        (_surface if view.surface else _map)(axes, up, across, shading) for axes in panels[:, :valued].flat
    ]
    if valued and not view.surface:
        shading.bar(list(panels[:, :valued].flat), style.HEAT, aspect=20 * rows)
    choosers = _actions(list(panels[:, -1]), up, across, actions, dotted) if acts else []
    shape = absent.shape
    for row, cells in zip(panels, absent, strict=True):
        for axes in row:
            if cells.any() and axes.name != "3d":
                cover = _image(axes, up, across, ListedColormap(["white"]), None, interpolation="nearest")
                cover.set(data=np.where(cells, 0, np.nan), clim=(0, 1))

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
        looks = {"cmap": style.HEAT, "norm": shading.norm, "gid": "surface"}
        edges = {"edgecolor": "#00000040", "linewidth": 0.3}
        if np.isfinite(heights).all():
            axes.plot_surface(x, y, heights, rcount=40, ccount=40, **looks, **edges)
            return
        facets, lone = _facets(np.stack([x, y, heights], axis=-1))
        if len(facets):
            axes.add_collection(Poly3DCollection(facets, array=facets[..., 2].mean(axis=1), **looks, **edges))
        if len(lone):
            axes.scatter(*lone.T, c=lone[:, 2], s=12, depthshade=False, **looks, **edges)

    return paint


def _facets(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a grid of (x, y, height), the squares with four known corners, and the known points in none."""
    points = points[*(slice(None, None, math.ceil(side / MOST_FACETS)) for side in points.shape[:2])]
    grid = np.arange(points[..., 0].size).reshape(points.shape[:2])
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    points = points.reshape(-1, 3)
    known = np.isfinite(points[:, 2])
    whole = corners[known[corners].all(axis=-1)]
    known[whole] = False
    return points[whole], points[known]


def _absent(frames: Sequence[Marks], view: View) -> np.ndarray:
    """The cells with no state to act in, if grey is needed for those never visited."""
    blank = np.isnan(frames[-1].V)
    if view.show == "visits":
        return blank & (not view.surface)
    unseen = np.any([np.zeros_like(blank) if marks.unseen is None else marks.unseen for marks in frames], 0)
    return blank & ~unseen & unseen.any()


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
    if unseen := [marks for marks in frames if marks.unseen is not None and marks.unseen.any()]:
        if view.show == "V" and np.isfinite(unseen[0].V[unseen[0].unseen]).all():  # as features give them
            parts.append("Grey: never visited, so the values there are the initial ones.")
        else:
            parts.append("Grey or missing: never visited." if view.surface else "Grey: never visited.")
    elif view.show == "visits" and not view.surface and any((marks.V == 0).any() for marks in frames):
        parts.append("Grey: never visited.")
    elif view.show == "Q" and not view.surface and not np.isfinite(last.Q).all():  # type: ignore[arg-type]
        parts.append("Grey: no such state, or the action is masked.")
    return " ".join(parts)

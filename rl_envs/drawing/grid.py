"""A map, with values as colour and actions as arrows."""

from collections.abc import Callable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.path import Path

from rl_envs.drawing import style
from rl_envs.drawing.picture import Marks, Picture, View, sheet
from rl_envs.drawing.scales import Shading
from rl_envs.drawing.style import INK
from rl_envs.layouts import Grid

CELLS = {
    "#": ("#4d4d4d", ""),
    "G": ("#f7d02c", "goal"),
    "H": ("#e2785f", "hole"),
    "C": ("#e2785f", "cliff"),
    "S": ("none", "start"),
}
FLOOR = [b".", b"F", b"S"]
# A point is a complex number: its column plus i times its row. Shapes are in cells, and point right.
STEPS = np.array([-1j, 1, 1j, -1])  # up, right, down and left
SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
WEDGE = np.array([0, 1 - 1j, 1 + 1j]) / 2
HEAD = np.array([-0.09j, 0.15, 0.09j, -0.09j])
ARROW = np.array([-0.03j, 0.22 - 0.03j, 0.22 - 0.12j, 0.42, 0.22 + 0.12j, 0.22 + 0.03j, 0.03j, -0.03j])
# The least width of a cell, in inches, that has room for each.
FOUR_NUMBERS, NUMBERS, ARROWS = 0.75, 0.45, 0.14


def draw(
    grid: Grid, frames: Sequence[Marks], view: View, compass: Sequence[int] = range(4), widest: float = 0.9
) -> Picture | None:
    """None if the map is too fine to split its cells for Q."""
    (height, width), split = grid.shape, view.show == "Q"
    last = frames[-1] if frames else None
    valued = bool(last and last.measure)
    if view.axes:
        cell = min(1.5, (0.8 if valued else 1) * view.room()[0] / width, view.room()[1] / height)
    else:
        cell = min(1.3, 13 / width, 9 / height) if split else min(widest, 10 / width, 8 / height)
        if split and cell < ARROWS:
            return None
    size = width * cell + (1.3 if valued else 0.2), max(height * cell, 1.2) + 0.3 + 0.5 * any(grid.wind)
    (axes,) = sheet(view, size, [last.heading] if last else [], _note(grid, last, cell, split))

    floor = np.flatnonzero(np.isin(grid.letters, FLOOR))
    centres = floor % width + 1j * (floor // width)
    fill = _ground(axes, grid, floor, cell, split)
    axes.set(xticks=[], yticks=[], xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect=1)
    if cell >= ARROWS:
        _letters(axes, grid, cell, cornered=last is not None)
        if any(grid.wind):
            style.label_ticks(axes.xaxis, grid.wind, most=40)
            axes.set_xlabel("upward wind")
    if last and valued:
        shading = Shading.of(frames, view, floor)
        shrink = min(1, max(height * cell, 1) / view.room()[1]) if view.axes else 1
        shading.bar([axes], style.SHADES, last.measure, aspect=max(6, 5 * height * cell), shrink=shrink)
    numbered = valued and cell >= (FOUR_NUMBERS if split else NUMBERS)
    spots = (centres[:, None] + 0.325 * STEPS).ravel() if split else centres
    texts = [style.numeral(axes, spot.real, spot.imag) for spot in spots] if numbered else []
    arrows = PathCollection([], facecolors=INK, linewidths=0, snap=False, zorder=2, gid="arrows")
    axes.add_collection(arrows, autolim=False)
    # Beside a number an arrow is only a head. Without one it starts at the centre.
    gap, shape = (0.3, HEAD) if numbered and not split else (0, ARROW * (0.36 if numbered else 1))

    def paint(marks: Marks) -> None:
        if valued:
            values = marks.Q[floor][:, compass].ravel() if split and marks.Q is not None else marks.V[floor]
            fill(shading.colours(values))
            written = view.write(values) if texts else []
            longest = max(map(len, written), default=1)
            for text, words in zip(texts, written, strict=True):
                text.set_text("" if split and words.endswith("\N{INFINITY}") else words)
                text.set_fontsize(cell * (min(9, 36 / longest) if split else min(15, 55 / longest)))
        if marks.chosen is not None and cell >= ARROWS:
            place, way = np.nonzero(marks.chosen[floor][:, compass])
            area = 1 if marks.shares is None else marks.shares[floor][:, compass][place, way, None]
            corners = centres[place, None] + STEPS[way, None] * (gap + np.sqrt(area) * shape)
            codes = np.tile([Path.MOVETO, *[Path.LINETO] * (len(shape) - 2), Path.CLOSEPOLY], len(place))
            arrows.set_paths([Path(_points(corners.ravel()), codes)])

    return Picture(
        [axes], paint, lambda state, _: (axes, state % width, state // width), max(0.6 * cell, 0.08)
    )


def _points(points: np.ndarray) -> Any:
    return np.stack([points.real, points.imag], axis=-1)


def _ground(axes: Axes, grid: Grid, floor: np.ndarray, cell: float, split: bool) -> Callable[[Any], None]:
    """Draw the cells, and give a function that colours those of the floor or, if `split`, their triangles."""
    colours = np.ones((*grid.shape, 4))
    for letter, (colour, _) in CELLS.items():
        if colour != "none":
            colours[grid.letters == letter.encode()] = to_rgba(colour)
    flat = colours.reshape(-1, 4)
    if cell < ARROWS and not split:
        image = axes.imshow(colours, interpolation="nearest" if cell > 0.02 else "antialiased")

        def fill(new: np.ndarray) -> None:
            flat[floor] = new
            image.set_data(colours)

        return fill
    rows, columns = np.divmod(np.arange(len(flat)), grid.shape[1])
    squares = (columns + 1j * rows)[:, None] + SQUARE
    wedges = (columns + 1j * rows)[floor, None, None] + STEPS[:, None] * WEDGE
    edges: Any = {"edgecolors": "white" if split else "#999999", "linewidths": min(0.6, 2 * cell)}
    parts = PolyCollection(_points(wedges.reshape(-1, 3) if split else squares[floor]), gid="floor", **edges)
    parts.set_facecolor("white")
    axes.add_collection(parts, autolim=False)
    flat[floor, 3] = 0
    framed = slice(None) if split else flat[:, 3] > 0
    others = PolyCollection(_points(squares[framed]), facecolors=flat[framed], **edges)
    others.set_edgecolor("#555555" if split else "#999999")
    axes.add_collection(others, autolim=False)
    return parts.set_facecolor


def _letters(axes: Axes, grid: Grid, cell: float, cornered: bool) -> None:
    """Name the special cells. Letters on the floor keep to a corner where values take the middle."""

    def write(row: float, column: float, text: str, corner: int) -> None:
        x, y = (column + 0.35 * corner, row - 0.33) if corner else (column, row)
        size = cell * ((12 if cell >= NUMBERS else 20) if corner else 24 if cell >= NUMBERS else 44)
        style.numeral(axes, x, y, text, fontsize=size, weight="bold")

    for row, column in np.argwhere(np.isin(grid.letters, [b"G", b"H", b"C", b"S"])):
        letter = grid.rows[row][column]
        write(row, column, letter, -1 if cornered and letter == "S" else 0)
    if len(grid.jumps) <= len(ascii_lowercase):
        names: dict[tuple[int, ...], str] = {}
        for letter, (source, target, _) in zip(ascii_lowercase, grid.jumps, strict=False):
            for at, text in (tuple(source), letter), (tuple(target), f"{letter}\N{PRIME}"):
                names[at] = names.get(at, "") + text
        for (row, column), text in names.items():
            write(row, column, text, 1)


def _note(grid: Grid, marks: Marks | None, cell: float, split: bool) -> str:
    if cell < ARROWS:
        return ""
    present = set("".join(grid.rows))
    parts = [
        f"{letter}: {meaning}." for letter, (_, meaning) in CELLS.items() if meaning and letter in present
    ]
    if len(grid.jumps) <= len(ascii_lowercase):
        for letter, (_, _, reward) in zip(ascii_lowercase, grid.jumps, strict=False):
            parts.append(f"{letter} jumps to {letter}\N{PRIME} for {style.signed(reward)}.")
    if split:
        parts.append("Triangles: the action that goes that way.")
    if marks and marks.chosen is not None:
        mixed = marks.shares is not None
        parts.append("Arrows: the policy, larger if likelier." if mixed else f"Arrows: {marks.kind} actions.")
    return " ".join(parts)

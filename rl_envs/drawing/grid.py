"""A map, with values as colour and actions as arrows."""

from string import ascii_lowercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from rl_envs.drawing import style
from rl_envs.drawing.style import INK, Marks, Picture
from rl_envs.layouts import Grid

CELLS = {
    "#": ("#4d4d4d", ""),
    "G": ("#f7d02c", "goal"),
    "H": ("#e2785f", "hole"),
    "C": ("#e2785f", "cliff"),
    "S": ("none", "start"),
}
STEPS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # up, right, down and left as (x, y)
# The least width of a cell, in inches, that has room for each.
NUMBERS, ARROWS = 0.55, 0.14


def draw(grid: Grid, marks: Marks | None, widest: float = 0.9) -> Picture:
    height, width = grid.shape
    cell = min(widest, 10 / width, 8 / height)
    letters = grid.letters
    floor = np.isin(letters, [b".", b"F", b"S"])
    margins = (1.3 if marks else 0.2), 0.3 + 0.5 * any(grid.wind)
    size = width * cell + margins[0], max(height * cell, 1.2) + margins[1]
    figure = style.new_figure(*size, _note(grid, marks, cell))
    axes = figure.add_subplot(xticks=[], yticks=[])

    colours = np.ones((height, width, 4))
    if marks:
        V = marks.V.reshape(grid.shape)
        shading = style.shading(V[floor])
        colours = style.SHADES(shading(np.ma.masked_invalid(V)))
    for letter, (colour, _) in CELLS.items():
        if colour != "none":
            colours[letters == letter.encode()] = to_rgba(colour)
    image = axes.imshow(colours, cmap=style.SHADES, interpolation="nearest" if cell > 0.02 else "antialiased")
    if marks:
        image.set_norm(shading)
        figure.colorbar(image, label=marks.measure, aspect=max(6, 5 * height * cell))
    if cell >= ARROWS:
        axes.hlines(np.arange(height - 1) + 0.5, -0.5, width - 0.5, "#999999", linewidth=0.6)
        axes.vlines(np.arange(width - 1) + 0.5, -0.5, height - 0.5, "#999999", linewidth=0.6)
        _letters(axes, grid, cell, cornered=marks is not None)
        if any(grid.wind):
            style.label_ticks(axes.xaxis, grid.wind, most=40)
            axes.set_xlabel("upward wind")
    if marks and cell >= NUMBERS:
        for (row, column), text in zip(np.argwhere(floor), style.numbers(V[floor]), strict=True):
            points = cell * min(13, 55 / len(text))
            axes.text(column, row, text, ha="center", va="center_baseline", fontsize=points, color=INK)
    if marks and marks.chosen is not None and cell >= ARROWS:
        _arrows(axes, marks.chosen.reshape(height, width, 4) & floor[..., None], cell)
    return Picture(figure, lambda state, _: (axes, state % width, state // width), max(0.6 * cell, 0.08))


def _letters(axes: Axes, grid: Grid, cell: float, cornered: bool) -> None:
    """Name the special cells. Letters on the floor keep to a corner where values take the middle."""

    def write(row: float, column: float, text: str, corner: int) -> None:
        x, y = (column + 0.35 * corner, row - 0.33) if corner else (column, row)
        size = cell * (12 if corner else 24 if cell >= NUMBERS else 44)
        axes.text(x, y, text, ha="center", va="center_baseline", fontsize=size, weight="bold", color=INK)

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


def _arrows(axes: Axes, chosen: np.ndarray, cell: float) -> None:
    row, column, action = np.nonzero(chosen)
    x, y = STEPS[action].T
    # Beside a number an arrow is only a head. Without one it starts at the centre.
    gap, length, shaft = (0.3, 0.15, 0.04) if cell >= NUMBERS else (0, 0.42, 0.06)
    head = 0.15 / shaft if gap else 3.5
    axes.quiver(
        *(column + gap * x, row + gap * y, length * x, length * y),
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=shaft,
        headwidth=1.2 * head,
        headlength=head,
        headaxislength=head,
        color=INK,
    )


def _note(grid: Grid, marks: Marks | None, cell: float) -> str:
    if cell < ARROWS:
        return ""
    present = set("".join(grid.rows))
    parts = [
        f"{letter}: {meaning}." for letter, (_, meaning) in CELLS.items() if meaning and letter in present
    ]
    if len(grid.jumps) <= len(ascii_lowercase):
        for letter, (_, _, reward) in zip(ascii_lowercase, grid.jumps, strict=False):
            parts.append(f"{letter} jumps to {letter}\N{PRIME} for {style.signed(reward)}.")
    if marks and marks.chosen is not None:
        parts.append(f"Arrows: {marks.kind} actions.")
    return " ".join(parts)

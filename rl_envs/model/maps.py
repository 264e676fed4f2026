"""Read and check the map of a grid world."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rl_envs import checks
from rl_envs.layouts import Cell, Grid

LETTERS = ".F#SGHC"
MAX_CELLS = 25_000_000


def read_map(layout: str | Iterable[str], wind: Any = (), jumps: Any = ()) -> Grid:
    """A checked map. Blank lines around it and spaces around each row are dropped."""
    if isinstance(layout, str):
        layout = layout.strip().splitlines()
    given: list[Any] = list(layout) if isinstance(layout, Iterable) else [layout]
    for row in given:
        if not isinstance(row, str):
            raise TypeError(f"layout must be rows of text or one string of lines, but holds {row!r:.60}")
    rows = tuple(row.strip() for row in given)
    if not any(rows):
        raise ValueError("layout has no cells")
    width = len(rows[0])
    checks.integer("the number of cells", len(rows) * width, 0, MAX_CELLS)
    for number, row in enumerate(rows):
        if rest := row.lstrip(LETTERS):
            raise ValueError(
                f"layout row {number}, column {len(row) - len(rest)}: {rest[0]!r} is not a cell. Use "
                "'.' or F (floor), '#' (wall), S (start), G (goal), H (hole) or C (cliff)"
            )
        if len(row) != width:
            raise ValueError(
                f"layout row {number}, column {min(len(row), width)}: "
                f"this row has {len(row)} cells, but row 0 has {width}"
            )
    if np.ndim(wind) != 1 or len(wind) not in (0, width):
        raise ValueError(f"wind must list a whole number for each of the {width} columns, not {wind!r:.60}")
    return Grid(rows, tuple(checks.integer("wind", push) for push in wind), _jumps(jumps, rows))


def _jumps(given: Any, rows: tuple[str, ...]) -> tuple[tuple[Cell, Cell, float], ...]:
    def cell(row: Any, column: Any, allowed: str) -> Cell:
        row = checks.integer("a jump's row", row, 0, len(rows) - 1)
        column = checks.integer("a jump's column", column, 0, len(rows[0]) - 1)
        if rows[row][column] not in allowed:
            raise ValueError(f"a jump cannot use row {row}, column {column}: it is {rows[row][column]!r}")
        return row, column

    try:
        listed = [
            (row, column, to_row, to_column, paid) for (row, column), (to_row, to_column), paid in given
        ]
    except (TypeError, ValueError):
        raise ValueError(
            f"jumps must list ((row, column), (row, column), reward), not {given!r:.60}"
        ) from None
    jumps = tuple(
        (cell(row, column, ".FS"), cell(to_row, to_column, ".FSGH"), checks.number("a jump's reward", paid))
        for row, column, to_row, to_column, paid in listed
    )
    if len({source for source, _, _ in jumps}) < len(jumps):
        raise ValueError("two jumps leave the same cell")
    return jumps

"""How pictures arrange a model's states. Layouts hold plain values only, so they can be saved as JSON."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

Cell = tuple[int, int]
MAX_CELLS = 4_000_000  # of a Variables layout with more cells than the model has states


@dataclass(frozen=True)
class Grid:
    """State `row * width + column` is a cell of a map. The actions are up, right, down and left.

    - `rows`: the map, in the letters of GridWorld-v0.
    - `wind`: the upward push in each column.
    - `jumps`: (from, to, reward) for each jump, with cells as (row, column).

    >>> from rl_envs.layouts import Grid
    >>> Grid(("S.#", "..G")).shape
    (2, 3)
    """

    rows: tuple[str, ...]
    wind: tuple[int, ...] = ()
    jumps: tuple[tuple[Cell, Cell, float], ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @property
    def letters(self) -> np.ndarray:
        """(height, width) bytes, to compare with such as b"#"."""
        return np.frombuffer("".join(self.rows).encode(), "S1").reshape(self.shape)


@dataclass(frozen=True)
class Variables:
    """States are combinations of some variables.

    A state whose label holds a value of each variable goes in that cell. Where labels do not say, the first
    states are all the combinations, with the last variable counting fastest.

    Unless asked otherwise, pictures put the last variable across, the one before it upwards, and a third in
    separate panels. With more variables or panels, they show the first two, with the others as at the start.
    They leave out any further states.

    - `names`: the variables' names, for the axes.
    - `values`: each variable's values, in order.
    - `action`: what an action's label stands for.

    >>> from rl_envs.layouts import Variables
    >>> Variables(("season", "stock"), (("low", "high"), (0, 1, 2)), action="order").shape
    (2, 3)
    """

    names: tuple[str, ...]
    values: tuple[tuple[Any, ...], ...]
    action: str = "action"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values))


@dataclass(frozen=True)
class Graph:
    """Each state is a node of a diagram.

    - `positions`: each state's (x, y), with y upwards and neighbours about 1 apart.

    >>> from rl_envs import MDP
    >>> mdp = MDP.from_transitions([("a", "go", "b", 1, 5), ("b", "go", "a", 1, 0)])
    >>> from rl_envs.layouts import Graph
    >>> mdp.replace(layout=Graph(((0, 0), (1, 0)))).layout
    Graph(positions=((0, 0), (1, 0)))
    """

    positions: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Track:
    """Many states share each cell of a map. Unless a state is terminal, its label begins (row, column).

    - `rows`: the map, in the letters of Racetrack-v0.

    >>> from rl_envs.catalogue import build
    >>> build("Racetrack-v0", layout=["S..G"]).layout
    Track(rows=('S..G',))
    """

    rows: tuple[str, ...]


Layout = Grid | Variables | Graph | Track
KINDS: dict[str, type[Layout]] = {"grid": Grid, "variables": Variables, "graph": Graph, "track": Track}


def fitting(layout: Any, n_states: int, n_actions: int) -> Layout | None:
    """`layout`, once it is known to suit a model of this size."""
    if isinstance(layout, Grid):
        fits = n_actions == 4 and {len(row) * len(layout.rows) for row in layout.rows} == {n_states}
    elif isinstance(layout, Variables):
        fits = 1 <= len(layout.names) == len(layout.values)
        fits = fits and 0 < math.prod(layout.shape) <= max(n_states, MAX_CELLS)
    elif isinstance(layout, Graph):
        fits = len(layout.positions) == len(set(map(tuple, layout.positions))) == n_states
    else:
        fits = layout is None or isinstance(layout, Track)
    if not fits:
        raise ValueError(f"the layout {layout!r:.100} does not fit {n_states} states and {n_actions} actions")
    return layout


def to_json(layout: Layout | None) -> dict[str, Any] | None:
    """A value that `json.dumps` takes."""
    if layout is None:
        return None
    for name, kind in KINDS.items():
        if type(layout) is kind:
            return {"kind": name} | {field.name: getattr(layout, field.name) for field in fields(layout)}
    raise TypeError(f"a layout must be a Grid, Variables, Graph or Track, not {type(layout).__name__}")


def from_json(value: dict[str, Any] | None) -> Layout | None:
    """The layout that `to_json` described."""
    if value is None:
        return None
    try:
        return KINDS[value["kind"]](**{name: _frozen(part) for name, part in value.items() if name != "kind"})
    except (KeyError, TypeError):
        raise ValueError(f"this does not describe a layout: {value!r:.200}") from None


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, (list, tuple)) else value

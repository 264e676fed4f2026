"""How pictures arrange a model's states. Layouts hold plain values only, so they can be saved as JSON."""

import itertools
import math
import operator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rl_envs.labels import Coordinates, Finder, Labels

Cell = tuple[int, int]
MAX_CELLS = 4_000_000  # of a Variables layout with more cells than the model has states


@dataclass(frozen=True)
class Grid:
    """State `row * width + column` is a cell of a map. The actions are up, right, down and left."""

    rows: tuple[str, ...]  # the map, in the letters of GridWorld-v0
    wind: tuple[int, ...] = ()  # the upward push in each column
    jumps: tuple[tuple[Cell, Cell, float], ...] = ()  # from, to, reward

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @property
    def letters(self) -> np.ndarray:
        """(height, width) bytes, to compare with such as b"#"."""
        return np.frombuffer("".join(self.rows).encode(), "S1").reshape(self.shape)


@dataclass(frozen=True)
class Variables:
    """States are combinations of one to three variables.

    A state whose label holds a value of each variable goes in that cell. Where labels do not say, the first
    states are all the combinations, with the last variable counting fastest.

    Pictures put the last variable across, the one before it upwards, and a third in separate panels. They
    leave out any further states.
    """

    names: tuple[str, ...]
    values: tuple[tuple[Any, ...], ...]
    action: str = "action"  # what an action's label stands for

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values))

    def cells(self, states: Labels) -> np.ndarray:
        """The number of the state in each cell, or -1 where there is none, in the shape of the layout."""
        count = math.prod(self.shape)
        if isinstance(states, (range, Coordinates)) and count <= len(states):  # positions, not values
            return np.arange(count).reshape(self.shape)
        found = self._by_label(states)
        # Labels that fit only in part may be other names for the layout's values, in the layout's order.
        if (found < 0).any() and count <= len(states) and self._in_step(states[:count]):
            return np.arange(count).reshape(self.shape)
        if (found < 0).all():
            raise ValueError(
                f"the layout of {', '.join(self.names)} does not fit the {len(states)} states: it has "
                f"{count} cells, and none for a label such as {states[0]!r}"
            )
        return found.reshape(self.shape)

    def _by_label(self, states: Labels) -> np.ndarray:
        """Labels may list the variables in another order than the layout, so take the one that fits most."""
        finder, best = Finder(states), np.full(math.prod(self.shape), -1)
        for order in itertools.permutations(range(len(self.values))):
            labels = map(operator.itemgetter(*order), itertools.product(*self.values))
            found = np.array([-1 if number is None else number for number in map(finder.find, labels)])
            if (found >= 0).sum() > (best >= 0).sum():
                best = found
            if (best >= 0).sum() == min(len(best), len(states)):
                break
        return best

    def _in_step(self, labels: Labels) -> bool:
        """Whether each part of the labels, laid out in order, changes along one axis at most."""
        if not all(isinstance(label, tuple) and len(label) == len(self.shape) for label in labels):
            return not isinstance(labels[0], tuple) or len(labels[0]) != len(self.shape)
        for part in zip(*labels, strict=True):
            grid = np.fromiter(part, object).reshape(self.shape)
            if sum((grid != grid.take([0], axis)).any() for axis in range(grid.ndim)) > 1:
                return False
        return True


@dataclass(frozen=True)
class Graph:
    """Each state is a node at (x, y), with y upwards and neighbours about 1 apart."""

    positions: tuple[tuple[float, float], ...]


Layout = Grid | Variables | Graph
KINDS: dict[str, type[Layout]] = {"grid": Grid, "variables": Variables, "graph": Graph}


def fitting(layout: Any, n_states: int, n_actions: int) -> Layout | None:
    """`layout`, once it is known to suit a model of this size."""
    if isinstance(layout, Grid):
        fits = n_actions == 4 and {len(row) * len(layout.rows) for row in layout.rows} == {n_states}
    elif isinstance(layout, Variables):
        fits = 1 <= len(layout.names) == len(layout.values) <= 3
        fits = fits and 0 < math.prod(layout.shape) <= max(n_states, MAX_CELLS)
    elif isinstance(layout, Graph):
        fits = len(layout.positions) == len(set(map(tuple, layout.positions))) == n_states
    else:
        fits = layout is None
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
    raise TypeError(f"a layout must be a Grid, Variables or Graph, not {type(layout).__name__}")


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

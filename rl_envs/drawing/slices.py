"""Which of a state's variables a picture shows, and where it holds the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis

from rl_envs import checks
from rl_envs.drawing import style
from rl_envs.drawing.picture import View

MAX_PANELS = 8


@dataclass(frozen=True)
class Continuous:
    """A variable of real numbers, which a picture samples at the middles of `count` equal parts."""

    name: str
    low: float
    high: float
    usual: float  # where to hold it
    count: int

    @property
    def limits(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def positions(self) -> np.ndarray:
        return self.low + (np.arange(self.count) + 0.5) * (self.high - self.low) / self.count

    def __len__(self) -> int:
        return self.count

    def narrowed(self, given: Any) -> "Continuous":
        """To one value, or to (low, high)."""
        ends = [checks.number(f"at[{self.name!r}]", end) for end in (given if _is_pair(given) else [given])]
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise ValueError(f"the range of {self.name!r} must go from low to high, not {given!r}")
        usual = min(max(self.usual, ends[0]), ends[-1])
        return Continuous(self.name, ends[0], ends[-1], usual, self.count if len(ends) == 2 else 1)

    def says(self) -> str:
        return f"{style.name([self.name], 0)} = {style.amount(self.usual)}"

    def label(self, axis: Axis, most: int = 12) -> None:
        style.label_axis(axis, self.name)
        axis.get_major_locator().set_params(nbins=min(most - 1, 6), steps=[1, 2, 5, 10])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Listed:
    """A variable with a list of values, of which a picture shows those at `places`."""

    name: str
    values: Sequence[Any]
    places: range
    usual: int  # the place at which to hold it

    @property
    def limits(self) -> tuple[float, float]:
        return -0.5, len(self) - 0.5

    @property
    def positions(self) -> np.ndarray:
        return np.arange(len(self))

    def __len__(self) -> int:
        return len(self.places)

    def narrowed(self, given: Any) -> "Listed":
        """To one value, or to (first, last)."""
        ends = sorted(map(self._place, given if _is_pair(given) and given not in self.values else [given]))
        usual = min(max(self.usual, ends[0]), ends[-1])
        return Listed(self.name, self.values, range(ends[0], ends[-1] + 1), usual)

    def says(self, place: int | None = None, sign: str = " =") -> str:
        value = style.name(self.values, self.usual if place is None else place)
        return f"{style.name([self.name], 0)}{sign} {value}"

    def label(self, axis: Axis, most: int = 12) -> None:
        style.label_axis(axis, self.name)
        whole = len(self) == len(self.values)  # it may be far too long to copy
        style.label_ticks(
            axis, self.values if whole else self.values[self.places.start : self.places.stop], most
        )

    def _place(self, value: Any) -> int:
        for place, own in enumerate(self.values):
            if own == value or str(own) == str(value):
                return place
        listed = checks.listing([repr(own) for own in self.values[:1000]])
        raise ValueError(f"{self.name!r} has no value {value!r}: it has {listed}")


class Cut(NamedTuple):
    variables: list[Any]  # all of them, each Listed or Continuous
    order: list[int]  # of those that are shown: across; up and across; or by panel, up and across
    heading: str  # says where the others are held

    @property
    def shown(self) -> list[Any]:
        return [self.variables[number] for number in self.order]

    def of(self, table: np.ndarray) -> np.ndarray:
        """The part that is shown of a table with an axis for each variable."""
        parts = (
            slice(each.places.start, each.places.stop) if number in self.order else each.usual
            for number, each in enumerate(self.variables)
        )
        return table[*parts].transpose(np.argsort(np.argsort(self.order)))

    def points(self) -> np.ndarray:
        """(..., variables): each point that is shown, where all variables are continuous."""
        points = np.tile([float(each.usual) for each in self.variables], (*map(len, self.shown), 1))
        points[..., self.order] = np.stack(np.meshgrid(*(v.positions for v in self.shown), indexing="ij"), -1)
        return points


def cut(variables: Sequence[Any], view: View, why: str = "") -> Cut:
    """The slice that `view` asks for. `why` explains the usual values."""
    variables, names, fixed = list(variables), [each.name for each in variables], []
    for key, given in view.at.items():
        number = _number(key, names, "at")
        variables[number] = variables[number].narrowed(given)
        fixed += [number] * (len(variables[number]) == 1)
    x, y = (
        None if key is None else _number(key, names, axis) for axis, key in [("x", view.x), ("y", view.y)]
    )
    if x is not None and x == y:
        raise ValueError(f"x and y are both {names[x]!r}")
    if both := [number for number in fixed if number in (x, y)]:
        raise ValueError(f"{names[both[0]]!r} cannot be both an axis and held by `at`")
    free = [number for number in view.preferred or range(len(names)) if number not in (x, y, *fixed)]
    if x is None and not free:
        raise ValueError(
            f"no variable is left to go across: there are {checks.listing(list(map(repr, names)))}"
        )

    def has_panels(number: int, rest: int) -> bool:
        each = variables[number]
        # Two axes are for values and actions, or for two actions' Q, unless neither can be meant.
        solid = view.show == "V" and all(axes.name == "3d" for axes in view.axes)
        room = len(view.axes) not in (1, 2) or (len(view.axes) == 2 and (solid or view.show == "visits"))
        return len(free) == rest and isinstance(each, Listed) and len(each) <= MAX_PANELS and room

    if y is not None:
        order = [y, free.pop() if x is None else x]
        order = free + order if free and has_panels(free[0], 1) else order
    elif x is not None:
        order = [x]
    elif len(free) == 3 and isinstance(variables[free[0]], Listed) and len(variables[free[0]]) <= MAX_PANELS:
        order = free if has_panels(free[0], 3) else free[1:]
    else:
        order = free[:2]
    if view.surface and len(order) < 2:
        raise ValueError("a surface needs two variables, and this picture has one")
    chosen = "; ".join(variables[number].says() for number in fixed)
    usual = "; ".join(each.says() for number, each in enumerate(variables) if number not in order + fixed)
    if usual and why:
        held = f" {chosen}, and {why}: {usual}" if chosen else f", {why}: {usual}"
    else:
        held = f" {'; '.join(filter(None, [chosen, usual]))}"
    return Cut(variables, order, f"Only the states where{held}." * bool(chosen or usual))


def _is_pair(given: Any) -> bool:
    return isinstance(given, (tuple, list)) and len(given) == 2


def _number(key: Any, names: list[str], argument: str) -> int:
    if isinstance(key, str) and key in names:
        return names.index(key)
    if isinstance(key, (int, np.integer)) and not isinstance(key, bool) and 0 <= key < len(names):
        return int(key)
    raise ValueError(
        f"{argument} must name a variable or give its number from 0, not {key!r}: "
        f"there are {checks.listing(list(map(repr, names)))}"
    )

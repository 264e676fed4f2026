"""Names of states and actions."""

import ast
import itertools
import math
import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rl_envs.checks import suggestion

Labels = Sequence[Any]
END = "(end)"  # the next state of a terminated row that names none
UNKNOWN = "(unknown)"  # that of a log's row after which the episode went on unrecorded
# A number stands for a variable's value if it is this close, as a share of the least gap between the values.
ROOM = 1e-6


@dataclass(frozen=True)
class Coordinates(Sequence[Any]):
    """The labels (0, 0), (0, 1), ... of an array's cells, made on demand: a grid may have millions."""

    shape: tuple[int, ...]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: Any) -> Any:
        cell = range(len(self))[index]
        if isinstance(cell, range):
            return tuple(self[i] for i in cell)
        return tuple(map(int, np.unravel_index(cell, self.shape)))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return itertools.product(*map(range, self.shape))

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        if not isinstance(value, tuple):
            raise ValueError(f"{value!r} is not a cell")
        return int(np.ravel_multi_index(value, self.shape))


@dataclass(frozen=True, repr=False)
class Combinations(Coordinates):
    """Tuples with one value of each named variable, the last counting fastest. They are made on demand."""

    names: tuple[str, ...]
    values: tuple[Labels, ...]

    @classmethod
    def of(cls, variables: Mapping[str, Any]) -> "Combinations":
        """From each variable's values, or their count."""
        if not (isinstance(variables, Mapping) and variables and all(isinstance(n, str) for n in variables)):
            raise TypeError(
                f'variables must map names to values, as {{"stock": range(11)}} does, not {variables!r:.80}'
            )
        values = []
        for name, given in variables.items():
            given = int(given) if isinstance(given, np.integer) else given
            if isinstance(given, (str, set, frozenset)) or not isinstance(given, (int, Iterable)):
                raise TypeError(f"the variable {name!r} must list its values in order, not be {given!r:.80}")
            own = as_labels(f"value of {name!r}", given)
            if not isinstance(own, range):
                own = tuple(x.item() if isinstance(x, np.generic) else x for x in own)
                if all(type(x) is int and x == own[0] + i for i, x in enumerate(own)):
                    own = range(own[0], own[-1] + 1)
            values.append(own)
        return cls(tuple(map(len, values)), tuple(variables), tuple(values))

    def __getitem__(self, index: Any) -> Any:
        number, label = range(len(self))[index], []
        if isinstance(number, range):
            return tuple(self[i] for i in number)
        for values in reversed(self.values):
            number, place = divmod(number, len(values))
            label.append(values[place])
        return tuple(label[::-1])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return itertools.product(*self.values)

    def __contains__(self, label: object) -> bool:
        return self.number(label) is not None

    def __repr__(self) -> str:
        return f"<{len(self):,} combinations of {', '.join(self.names)}>"

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        if (number := self.number(self.as_tuple(value))) is None:
            raise ValueError(self.why_not(self.as_tuple(value)))
        return number

    def number(self, label: Any) -> int | None:
        """None if there is no such state."""
        if not isinstance(label, tuple) or len(label) != len(self.shape):
            return None
        number = 0
        try:
            for value, places, size in zip(label, self._places, self.shape, strict=False):
                number = number * size + places[value]
        except (KeyError, TypeError):
            return None
        return number

    def find(self, label: Any) -> int | None:
        """The same, where the label or any of its values may be given as text, as in a file."""
        if (number := self.number(self.as_tuple(label))) is not None:
            return number
        if isinstance(label, str) and label.startswith("("):
            try:
                label = ast.literal_eval(label)
            except (SyntaxError, ValueError, TypeError):
                return self._by_text.get(label)
        if not isinstance(label := self.as_tuple(label), tuple) or len(label) != len(self.shape):
            return None
        return self.number(tuple(places.spelt(x) for places, x in zip(self._places, label, strict=True)))

    def among(self, labels: Labels) -> np.ndarray:
        """(S,): where each state is among these labels, or -1."""
        numbers = np.array([-1 if (number := self.find(label)) is None else number for label in labels], int)
        places = np.full(len(self), -1)
        places[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
        return places

    def why_not(self, label: Any) -> str:
        """The reason why `label` is no state, starting with the label."""
        if isinstance(label, tuple) and len(label) == len(self.shape):
            for name, value, values in zip(self.names, label, self.values, strict=True):
                if (value,) not in Combinations((len(values),), (name,), (values,)):
                    known = reprlib.repr(values)
                    return f"{label!r} is outside the variables: {name} is {value!r}, not in {known}"
        return f"{label!r} is not a tuple with one value for each of {', '.join(self.names)}"

    def as_tuple(self, label: Any) -> Any:
        """Where there is one variable, its value may stand for the state."""
        return (label,) if len(self.shape) == 1 and not isinstance(label, tuple) else label

    @cached_property
    def _places(self) -> list["Places"]:
        return [Places(values) for values in self.values]

    @cached_property
    def _by_text(self) -> dict[str, int]:
        """For values that Python does not print as literals, such as dates."""
        plain = all(
            isinstance(own, range) or all(isinstance(x, (Real, str)) for x in own) for own in self.values
        )
        return {} if plain else {str(label): number for number, label in enumerate(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Combinations, (self.shape, self.names, self.values)  # without what look-ups have cached


class Places(dict[Any, int]):
    """Where each of a variable's values stands. A number that misses one only by rounding is found too."""

    def __init__(self, values: Labels) -> None:
        super().__init__(() if isinstance(values, range) else zip(values, itertools.count()))
        self.labels = values

    def __missing__(self, value: Any) -> int:
        labels = self.labels
        if isinstance(labels, range) and isinstance(value, (int, np.integer, np.bool_)):
            if int(value) not in labels:
                raise KeyError(value)
            place = labels.index(int(value))
        elif isinstance(value, Real) and (
            isinstance(labels, range) or all(isinstance(x, Real) for x in labels)
        ):
            numbers = np.array(labels, dtype=float)
            place = int(np.abs(numbers - float(value)).argmin())
            if not abs(numbers[place] - float(value)) <= rounding_room(np.sort(numbers)):
                raise KeyError(value)
        else:
            raise KeyError(value)
        self[value] = place
        return place

    def spelt(self, given: Any) -> Any:
        """The value that is written as `given` is, or else `given`."""
        return self._by_text.get(str(given), given)

    @cached_property
    def _by_text(self) -> dict[str, Any]:
        texts = {str(value): value for value in self.labels}
        # The reader of tables takes the cells "true" and "TRUE" for True.
        return {text.title(): texts[text] for text in texts if text.lower() in ("true", "false")} | texts


def rounding_room(rising: np.ndarray) -> float:
    """How far a number may be from one of these values and still stand for it."""
    return ROOM * float(np.diff(rising).min() if len(rising) > 1 else 1)


def as_labels(kind: str, labels: int | Iterable[Hashable]) -> Labels:
    """An immutable sequence of distinct labels. A count n stands for 0 to n - 1."""
    if isinstance(labels, (int, np.integer)):
        labels = range(labels)
    if not isinstance(labels, (range, Coordinates)):
        labels = tuple(labels.tolist() if isinstance(labels, np.ndarray) else labels)
        if len(set(labels)) < len(labels):
            raise ValueError(f"the {kind} label {Counter(labels).most_common(1)[0][0]!r} is used twice")
    if len(labels) == 0:
        raise ValueError(f"a model needs at least one {kind}")
    return labels


def in_order(labels: Labels) -> Labels:
    """The labels from least to greatest if all are numbers, or text such as "2". Otherwise as they are."""

    def size(label: Any) -> float:
        if label == END:
            return math.inf
        whole = isinstance(label, int) or (isinstance(label, str) and label.isdecimal())
        number = int(label) if whole else float(label)  # a float cannot tell long ids apart
        return number if whole or not math.isnan(number) else math.inf

    try:
        return sorted(labels, key=size)
    except (TypeError, ValueError):
        return labels


def find(kind: str, labels: Labels, label: Any) -> int:
    """The number of a label. Where no label is an integer, an integer stands for itself."""
    try:
        return labels.index(label)
    except (ValueError, TypeError) as error:
        numbered = isinstance(label, (int, np.integer)) and 0 <= label < len(labels)
        if isinstance(labels, Combinations) and not (numbered and len(labels.shape) > 1):
            raise ValueError(f"the {kind} {error}") from None
        if numbered and (isinstance(labels, Coordinates) or not any(isinstance(x, int) for x in labels)):
            return int(label)
        raise ValueError(f"there is no {kind} {label!r}{suggestion(label, labels)}") from None


class Finder(dict[Any, int]):
    """Labels' numbers. A label also goes by its text, which is all that a file can give."""

    def __init__(self, labels: Labels) -> None:
        self.combinations = labels if isinstance(labels, Combinations) else None  # too many to list
        labels = () if self.combinations else labels
        super().__init__((str(label), number) for number, label in enumerate(labels))
        self.update((label, number) for number, label in enumerate(labels))

    def find(self, label: Any) -> int | None:
        if self.combinations is not None:
            return self.combinations.find(label)
        return self.get(str(label)) if (number := self.get(label)) is None else number

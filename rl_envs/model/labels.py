"""Names of states and actions."""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_envs.checks import suggestion

Labels = Sequence[Any]
END = "(end)"  # the next state of a terminated row that names none
UNKNOWN = "(unknown)"  # that of a log's row after which the episode went on unrecorded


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
    except (ValueError, TypeError):
        numbered = isinstance(label, (int, np.integer)) and 0 <= label < len(labels)
        if numbered and (isinstance(labels, Coordinates) or not any(isinstance(x, int) for x in labels)):
            return int(label)
        raise ValueError(f"there is no {kind} {label!r}{suggestion(label, labels)}") from None


class Finder(dict[Any, int]):
    """Labels' numbers. A label also goes by its text, which is all that a file can give."""

    def __init__(self, labels: Labels) -> None:
        super().__init__((str(label), number) for number, label in enumerate(labels))
        self.update((label, number) for number, label in enumerate(labels))

    def find(self, label: Any) -> int | None:
        return self.get(str(label)) if (number := self.get(label)) is None else number

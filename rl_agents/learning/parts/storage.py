"""Where a rule keeps what changes. A rule is an immutable tuple, so that is arrays, records and buffers."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rl_envs.jit import compiled

MARGIN = 2  # free rows that a buffer always has at the start of a step


class Row(np.void):  # type: ignore[misc]  # np.record subclasses it too
    """Fields as attributes in plain Python, as compiled code has them. `np.record` is much slower."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@functools.cache
def fields(**types: type) -> np.dtype[Any]:
    return np.dtype((Row, np.dtype(list(types.items()), align=True)))


def record(**types: type) -> Any:
    """Named numbers that start at 0 and that a rule may change: `record(steps=int, total=float)`."""
    return apart(1, fields(**types))[0]


def apart(length: int, dtype: Any) -> np.ndarray:
    """Zeros on cache lines of their own. Sharing one with another thread's agent would slow both."""
    return np.zeros(length + 16, dtype)[8:-8]


@compiled
def claim(buffer: Any) -> int:
    """The index of a new last row. Compiled code cannot allocate, so it asks Python for room in time."""
    index = buffer.fill.used
    if index >= len(buffer.rows):
        raise IndexError("a rule may add at most two rows to a buffer in one step")
    buffer.fill.used = index + 1
    if index + MARGIN >= len(buffer.rows):
        buffer.clock.paused = True
    return index


@compiled
class Buffer(NamedTuple):
    """A list of rows that grows between steps. Add one with `claim`."""

    rows: np.ndarray
    fill: Any
    clock: Any


def buffer_parts(clock: Any, **types: type) -> tuple[np.ndarray, Any, Any]:
    return np.zeros(256, fields(**types)), record(used=int), clock


def is_buffer(value: Any) -> bool:
    return getattr(value, "_fields", None) == Buffer._fields


def rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    """A nest of named tuples with `change` applied to every part, the innermost first."""
    if hasattr(type(value), "_fields"):
        value = tuple.__new__(type(value), [rebuilt(part, change) for part in value])
    return change(value)


def grown(value: Any) -> Any:
    """The same rule with more room in each buffer that is nearly full."""
    if is_buffer(value):
        if value.fill["used"] + MARGIN <= len(value.rows):
            return value
        rows = np.zeros(max(2 * len(value.rows), 2**13), value.rows.dtype)
        rows[: len(value.rows)] = value.rows
        return value._replace(rows=rows)
    return tuple.__new__(type(value), map(grown, value)) if hasattr(type(value), "_fields") else value


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every array, record and number in a nest of named tuples, by its dotted path."""
    if not hasattr(type(value), "_fields"):
        yield path, value
        return
    for name, part in zip(value._fields, value, strict=True):
        yield from leaves(part, f"{path}.{name}" if path else name)

"""Where a rule keeps what changes. A rule is an immutable tuple, so that is arrays, records and buffers."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rl_envs.jit import compiled

T = TypeVar("T")
MARGIN = 2  # free rows that a buffer always has at the start of a step


class Row(np.void):  # type: ignore[misc]  # np.record subclasses it too
    """Fields as attributes in plain Python, as compiled code has them. `np.record` is much slower."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy's own copy of a record would have no memory that compiled code can share.
        return operator.getitem, (np.asarray(self).copy(), ())

    def __deepcopy__(self, memo: Any) -> Any:
        return np.asarray(self).copy()[()]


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


def grown(value: Any, used: Callable[[Any], int] = operator.itemgetter("used")) -> Any:
    """The same rule with more room in each buffer that is nearly full. `used` reads a buffer's `fill`."""
    if not is_buffer(value):
        nested = hasattr(type(value), "_fields")
        return tuple.__new__(type(value), [grown(part, used) for part in value]) if nested else value
    if not len(value.rows) or used(value.fill) + MARGIN <= len(value.rows):
        return value
    rows = np.zeros(max(2 * used(value.fill) + MARGIN, 2**13), value.rows.dtype)
    rows[: len(value.rows)] = value.rows
    return value._replace(rows=rows)


def swapped(value: Any, new: dict[int, Any]) -> Any:
    """The same rule with other parts in place of those whose `id` is a key, wherever they are."""
    if id(value) in new or not hasattr(type(value), "_fields"):
        return new.get(id(value), value)
    return tuple.__new__(type(value), [swapped(part, new) for part in value])


def stores(*names: str, **renamed: str) -> Callable[[T], T]:
    """Declare which fields of a rule or part are saved with an agent. Without this, all are.

    - `names`: fields that are saved under their own names. For a buffer, they are the columns of its rows.
    - `renamed`: `name="field"` or `name="inner.field"` keeps a saved name after its field has moved.

    >>> from typing import NamedTuple
    >>> import numpy as np, rl_agents as rl
    >>> @rl.rule
    ... @rl.stores("Q", counts="tries")  # `spare` is not saved, and `tries` was once called counts
    ... class Counting(NamedTuple):
    ...     Q: np.ndarray
    ...     tries: np.ndarray
    ...     spare: np.ndarray
    ...     def update(self, state, action, reward, next_state, terminated):
    ...         self.tries[state, action] += 1
    """

    def decorate(cls: Any) -> Any:
        cls._stores = dict(zip(names, names, strict=True)) | renamed
        return cls

    return decorate


def stored(value: Any) -> dict[str, Any]:
    """Each array, record and buffer that is declared, once, under the first dotted name that reaches it."""
    found: dict[int, tuple[str, Any]] = {}

    def visit(part: Any, name: str) -> None:
        if is_buffer(part) or isinstance(part, (np.ndarray, np.void)):
            found.setdefault(id(part.fill if is_buffer(part) else part), (name[1:], part))
        elif fields := getattr(type(part), "_fields", None):
            for key, path in getattr(part, "_stores", dict(zip(fields, fields, strict=True))).items():
                visit(operator.attrgetter(path)(part), f"{name}.{key}")

    visit(value, "")
    return dict(found.values())


def kept_rows(buffer: Any) -> np.ndarray:
    """A view of the rows in use, with the columns that are declared."""
    return buffer.rows[: buffer.fill["used"]][list(getattr(buffer, "_stores", buffer.rows.dtype.names))]

"""Argument checks whose messages name the argument and what it may be."""

import difflib
import math
import numbers
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (math.isfinite(value) and low <= float(value) <= high):
        raise ValueError(f"{name} must be a finite number{_bounds(low, high)}, not {value}")
    return float(value)


def positive(name: str, value: Any, high: float = math.inf) -> float:
    """`value` as a finite float above 0."""
    if number(name, value, 0, high) == 0:
        raise ValueError(f"{name} must be above 0")
    return float(value)


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """`value` as an int from `low` to `high`. A whole float such as 1e6 counts."""
    whole = isinstance(value, (int, np.integer)) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be a whole number{_bounds(low, high)}, not {value}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: T, options: Iterable[T]) -> T:
    options = list(options)
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def keywords(owner: str, given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse an argument that `owner` does not take."""
    for name in given:
        if name not in known:
            hint = suggestion(name, known) or f"; it takes {', '.join(known) or 'none'}"
            raise TypeError(f"{owner} has no argument {name!r}{hint}")


def suggestion(wrong: Any, known: Iterable[Any]) -> str:
    """The end of a message about an unknown name: the closest known one, if any is close."""
    by_text = {str(name).casefold(): name for name in islice(known, 20_000)}
    close = difflib.get_close_matches(str(wrong).casefold(), by_text, n=1, cutoff=0.5)
    return f"; did you mean {by_text[close[0]]!r}?" if close else ""


def listing(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def _bounds(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""

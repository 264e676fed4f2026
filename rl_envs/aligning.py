"""Match DataFrames, Series and mappings to a model's states and actions by label."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rl_envs.checks import suggestion
from rl_envs.labels import Finder, Labels

Axes = Sequence[str]  # "state" or "action" for each axis of an array


def labelled(given: Any) -> bool:
    """Whether this is a DataFrame, a Series or a mapping, or a list of those."""
    parts = given if isinstance(given, (list, tuple)) else [given]
    # A sparse matrix may be a mapping too, but like any array it has a shape.
    return any(hasattr(x, "iloc") or (isinstance(x, Mapping) and not hasattr(x, "shape")) for x in parts)


def shape(given: Any) -> tuple[int, ...]:
    if hasattr(given, "iloc") or not labelled(given):
        return np.shape(given)
    return len(given), *shape(next(iter(_parts(given)), 0))


def unstacked(given: Any, n_states: int) -> Any:
    """A table with a row for each (state, action) or (action, state), as a mapping by the first."""
    if not hasattr(given, "iloc") or given.index.nlevels != 2:
        return given
    if len(given) == n_states and given.index.get_level_values(1).nunique() > 1:  # the states are pairs
        return given
    return {key: part.droplevel(0) for key, part in given.groupby(level=0, sort=False, observed=True)}


def names(given: Any, axes: Axes) -> Iterator[tuple[str, list[Any]]]:
    """The kind and the labels of each axis that has labels of its own."""
    if hasattr(given, "iloc"):
        for kind, index in zip(axes, given.axes, strict=True):
            if not _default(index):
                yield kind, index.tolist()
    elif labelled(given):
        if isinstance(given, Mapping):
            yield axes[0], list(given)
        for part in _parts(given):
            yield from names(part, axes[1:])


def aligned(name: str, given: Any, axes: Axes, labels: Mapping[str, Labels], missing: Any = None) -> Any:
    """`given` with each labelled axis in the order of `labels`. What has no labels stays as it is.

    A Series may leave labels out, if `missing` is the value that they then have.
    """
    if not labelled(given) or len(shape(given)) != len(axes):
        return given
    if hasattr(given, "iloc"):
        values = given.to_numpy() if missing is None else np.append(given, missing)
        for axis, (kind, index) in enumerate(zip(axes, given.axes, strict=True)):
            own = labels.get(kind, ())
            if own and not (_default(index) and len(index) == len(own) and not counts(own)):
                order = _order(name, kind, index.tolist(), own, complete=missing is None)
            else:  # an axis with no labels of its own goes by position
                order = list(range(len(index)))
            values = values.take(order, axis)
        return values
    parts = [aligned(name, part, axes[1:], labels) for part in _parts(given)]
    if isinstance(given, Mapping):
        return [parts[at] for at in _order(name, axes[0], list(given), labels[axes[0]])]
    return parts


def counts(labels: Labels) -> bool:
    """Whether the labels are 0 to n - 1 in any order, as numbers or as text."""
    return set(map(str, labels)) == set(map(str, range(len(labels))))


def _parts(given: Any) -> Any:
    return given.values() if isinstance(given, Mapping) else given


def _default(index: Any) -> bool:
    """Whether this is the 0, 1, 2, ... that pandas gives an axis with no labels."""
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def _order(name: str, kind: str, found: Sequence[Any], labels: Labels, complete: bool = True) -> list[int]:
    """Where each of `labels` is in `found`, or -1."""
    finder, places = Finder(labels), {}
    for place, label in enumerate(found):
        if (number := finder.find(label)) is None:
            raise ValueError(f"{name} names {label!r}, which is no {kind}{suggestion(label, labels)}")
        if number in places:
            raise ValueError(f"{name} names the {kind} {label!r} twice")
        places[number] = place
    for number, label in enumerate(labels):
        if complete and number not in places:
            raise ValueError(f"{name} lacks the {kind} {label!r}")
    return [places.get(number, -1) for number in range(len(labels))]

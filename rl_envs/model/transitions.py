"""Turn a list of transitions between labels into the arguments of `MDP.from_outcomes`."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from rl_envs.checks import suggestion
from rl_envs.model.constructors import COLUMNS, Arguments, as_mask, as_terminal, table_shape
from rl_envs.model.labels import Labels, as_labels, in_order

OPTIONS = "states", "actions", "gamma", "start", "terminal", "mask", "layout", "costs"


def arguments(rows: Iterable[Sequence[Any]], sort: bool, options: Arguments) -> Arguments:
    table = [_padded(number, tuple(row)) for number, row in enumerate(rows, 1)]
    if not table:
        raise ValueError("a model needs at least one transition")
    state, action, next_state, probability, reward, terminated, spread = zip(*table, strict=True)
    states, actions = Numbers(), Numbers()
    numbered = states.of(state), actions.of(action), states.of(next_state)
    amounts = _floats("probability", probability), _floats("reward", reward)
    columns = *numbered, *amounts, np.array(terminated, dtype=bool), _floats("spread", spread)
    return listed(columns, list(states), list(actions), sort, options)


class Numbers(dict[Hashable, int]):
    """Numbers labels as they first appear."""

    def __missing__(self, label: Hashable) -> int:
        self[label] = number = len(self)
        return number

    def of(self, labels: Iterable[Hashable]) -> np.ndarray:
        try:
            return np.fromiter(map(self.__getitem__, labels), dtype=np.int32)
        except TypeError as error:
            raise TypeError(f"a label must be hashable, such as text or a tuple: {error}") from None


def _padded(number: int, row: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 5 <= len(row) <= 7:
        raise ValueError(f"row {number} must be ({', '.join(COLUMNS[:5])}[, terminated]), not {row!r}")
    if len(row) > 5 and row[5] not in (0, 1):
        raise ValueError(f"row {number}: terminated must be True or False, not {row[5]!r}")
    return row + (False, 0.0)[len(row) - 5 :]


def _floats(name: str, column: Sequence[Any]) -> np.ndarray:
    try:
        return np.array(column, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"each {name} must be a number: {error}") from None


def listed(
    columns: Sequence[Any], states: Labels, actions: Labels, sort: bool, options: Arguments
) -> Arguments:
    """From all seven columns, numbered into `states` and `actions`. What has no rows is masked or ends."""
    state, action, next_state, probability, reward, terminated, spread = columns
    for name in options.keys() - OPTIONS:
        raise TypeError(f"there is no option {name!r}: there are {', '.join(OPTIONS)}")
    if options.get("start") is None and options.get("states") is None:
        options = options | {"start": {states[state[0]]: 1}}
    states, (state, next_state) = reordered("state", states, options.get("states"), sort, state, next_state)
    actions, (action,) = reordered("action", actions, options.get("actions"), sort, action)
    mask = np.zeros(table_shape(states, actions), dtype=bool)
    mask[state, action] = True
    idle = ~mask.any(axis=1)
    terminal = as_terminal(options.get("terminal", ()), states)
    entered, continued = np.zeros((2, len(states)), dtype=bool)
    entered[next_state] = continued[next_state[~terminated]] = True
    terminal |= idle & entered & ~continued
    if (idle & ~terminal).any():
        label = states[int((idle & ~terminal).argmax())]
        close = suggestion(label, (states[i] for i in np.flatnonzero(~idle | terminal).tolist()))
        raise ValueError(f"state {label!r} has no actions and is not terminal{close}")
    if options.get("mask") is not None:
        mask &= as_mask(options["mask"], states, actions)
    columns = state, action, next_state, probability, reward, terminated, spread
    found = {"states": states, "actions": actions, "terminal": terminal, "mask": mask}
    return options | found | dict(zip(COLUMNS, columns, strict=True))


def reordered(kind: str, seen: Labels, order: Any, sort: bool, *columns: Any) -> tuple[Labels, list[Any]]:
    """The labels and the columns that number them, in the given `order` or else, with `sort`, by size."""
    if order is None:
        order = in_order(seen) if sort else seen
    if order is seen:
        return seen, list(columns)
    labels = as_labels(kind, order)
    numbers = {label: number for number, label in enumerate(labels)}
    try:
        renumber = np.array([numbers[label] for label in seen], dtype=np.int32)
    except KeyError as error:
        label = error.args[0]
        raise ValueError(f"the {kind} {label!r} is not in `{kind}s`{suggestion(label, labels)}") from None
    return labels, [renumber[column] for column in columns]

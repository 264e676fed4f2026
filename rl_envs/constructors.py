"""Turn the usual ways of writing a model into the arguments of `MDP.from_outcomes`."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from rl_envs.checks import suggestion
from rl_envs.labels import Labels, as_labels, find
from rl_envs.outcomes import as_flags

COLUMNS = "state", "action", "next_state", "probability", "reward", "terminated", "spread"
MAX_PAIRS = 500_000_000
Arguments = dict[str, Any]


def arrays(P: Any, R: Any, action_first: bool, options: Arguments) -> Arguments:
    P, R = _matrix("P", P, action_first), _matrix("R", R, action_first)
    n_states, n_actions = _sizes(P, action_first)
    shape = n_states, n_actions
    flat = P.reshape(n_states * n_actions, n_states)
    if _sparse(P):
        entries = flat.tocoo()
        row, next_state, probability = entries.row, entries.col, entries.data
    else:
        # A NaN reward is a mistake even where P is 0, so keep it for the checks to name.
        broken = not _sparse(R) and R.shape == P.shape and ~np.isfinite(R).reshape(flat.shape)
        row, next_state = np.nonzero((flat != 0) | broken)
        probability = flat[row, next_state]
    state, action = np.divmod(row, n_states)[::-1] if action_first else np.divmod(row, n_actions)

    cube = (n_actions, n_states, n_states) if action_first else (n_states, n_actions, n_states)
    if _sparse(R) and R.shape in ((n_states,), shape):
        R = R.toarray()
    if R.shape == (n_states,):
        reward = R[state]
    elif R.shape == shape:
        reward = R[state, action]
    elif R.shape in (cube, flat.shape):
        reward = R.reshape(flat.shape)
        reward = (reward.tocsr() if _sparse(R) else reward)[row, next_state]
    else:
        raise ValueError(f"R must have shape ({n_states},), {shape} or that of P, {P.shape}, not {R.shape}")

    labels = {}
    for kind, count in zip(("state", "action"), shape, strict=True):
        given = options.get(f"{kind}s")
        labels[f"{kind}s"] = named = as_labels(kind, count if given is None else given)
        if len(named) != count:
            raise ValueError(f"P has {count} {kind}s, but there are {len(named)} {kind} labels")
    columns = state, action, next_state, probability, np.asarray(reward).ravel()
    return options | labels | dict(zip(COLUMNS, columns, strict=False))


def _sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def _matrix(name: str, given: Any, action_first: bool) -> Any:
    """A float array, or one sparse matrix with the rows of all that were given."""
    if _sparse(given):
        return given
    listed = isinstance(given, (list, tuple)) or getattr(given, "dtype", None) == np.dtype(object)
    if listed and len(given) and _sparse(given[0]):
        from scipy.sparse import vstack

        if not action_first:
            raise ValueError(
                f"a list of sparse matrices has one for each action, so {name} needs action_first=True"
            )
        return vstack(list(given), format="csr")
    try:
        return np.asarray(list(given) if listed else given, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None


def _sizes(P: Any, action_first: bool) -> tuple[int, int]:
    if _sparse(P) and P.ndim == 2 and P.shape[1] and P.shape[0] % P.shape[1] == 0:
        return P.shape[1], P.shape[0] // P.shape[1]
    if P.ndim == 3 and P.shape[int(action_first)] == P.shape[2]:
        return P.shape[2], P.shape[1 - int(action_first)]
    wanted = "(A, S, S)" if action_first else "(S, A, S)"
    swapped = P.ndim == 3 and P.shape[2] in P.shape[:2]
    hint = f"; it looks as if it needs action_first={not action_first}" if swapped else ""
    raise ValueError(f"P must have shape {wanted}, or be sparse with S * A rows, not {P.shape}{hint}")


def transitions(rows: Iterable[Sequence[Any]], options: Arguments) -> Arguments:
    if hasattr(rows, "itertuples"):
        rows = _rows_of(rows)
    table = [_padded(number, tuple(row)) for number, row in enumerate(rows, 1)]
    if not table:
        raise ValueError("a model needs at least one transition")
    state, action, next_state, probability, reward, terminated, spread = zip(*table, strict=True)
    states, actions = Numbers(), Numbers()
    numbered = states.of(state), actions.of(action), states.of(next_state)
    amounts = _floats("probability", probability), _floats("reward", reward)
    columns = *numbered, *amounts, np.array(terminated, dtype=bool), _floats("spread", spread)
    return listed(columns, list(states), list(actions), options)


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


def _rows_of(frame: Any) -> Iterable[tuple[Any, ...]]:
    """A DataFrame's rows, by column name where it has the first five of ours."""
    if set(COLUMNS[:5]) <= set(frame.columns):
        frame = frame.reindex(columns=COLUMNS, fill_value=0)
    return frame.itertuples(index=False, name=None)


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


def listed(columns: Sequence[Any], states: Labels, actions: Labels, options: Arguments) -> Arguments:
    """From all seven columns, numbered into `states` and `actions`. What has no rows is masked or ends."""
    state, action, next_state, probability, reward, terminated, spread = columns
    states, (state, next_state) = reordered("state", states, options, state, next_state)
    actions, (action,) = reordered("action", actions, options, action)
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
        mask &= as_mask(options["mask"], mask.shape)
    columns = state, action, next_state, probability, reward, terminated, spread
    found = {"states": states, "actions": actions, "terminal": terminal, "mask": mask}
    return options | found | dict(zip(COLUMNS, columns, strict=True))


def reordered(kind: str, seen: Labels, options: Arguments, *columns: Any) -> tuple[Labels, list[Any]]:
    """The labels and the columns, in the order that the caller asked for, if any."""
    if options.get(f"{kind}s") is None:
        return seen, list(columns)
    labels = as_labels(kind, options[f"{kind}s"])
    numbers = {label: number for number, label in enumerate(labels)}
    try:
        renumber = np.array([numbers[label] for label in seen], dtype=np.int32)
    except KeyError as error:
        label = error.args[0]
        raise ValueError(f"the {kind} {label!r} is not in `{kind}s`{suggestion(label, labels)}") from None
    return labels, [renumber[column] for column in columns]


def order_as_text(options: Arguments) -> Arguments:
    """The `states` and `actions` that were given, spelled as in a file."""
    kinds = (kind for kind in ("state", "action") if options.get(f"{kind}s") is not None)
    return {f"{kind}s": list(map(str, as_labels(kind, options[f"{kind}s"]))) for kind in kinds}


def table_shape(states: Labels, actions: Labels) -> tuple[int, int]:
    if len(states) * len(actions) > MAX_PAIRS:
        raise ValueError(
            f"{len(states):,} states by {len(actions):,} actions is past the limit of {MAX_PAIRS:,} pairs"
        )
    return len(states), len(actions)


def as_terminal(given: Any, states: Labels) -> np.ndarray:
    """(S,) booleans from those, from one state or from several."""
    if isinstance(given, np.ndarray) and given.dtype == bool:
        if given.shape != (len(states),):
            raise ValueError(f"terminal must be states or {len(states)} booleans, not shape {given.shape}")
        return given.copy()
    given = terminal_labels(given, states)
    if given and all(isinstance(x, (bool, np.bool_)) for x in given) and not isinstance(states[0], bool):
        return as_terminal(np.array(given), states)
    terminal = np.zeros(len(states), dtype=bool)
    terminal[positions(given, states)] = True
    return terminal


def terminal_labels(given: Any, states: Iterable[Any]) -> list[Any]:
    if given is None:
        return []
    cell = isinstance(given, tuple) and given and tuples(states) and given in states
    return [given] if cell or isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def tuples(states: Iterable[Any]) -> bool:
    """Whether a tuple can be a label here."""
    return not isinstance(states, range) and any(isinstance(label, tuple) for label in states)


def positions(labels: Collection[Any], states: Labels) -> list[int]:
    """The numbers of these states, without a search for each."""
    many = isinstance(states, (tuple, list)) and len(labels) > 8
    known = {label: number for number, label in enumerate(states)} if many else {}
    plain = (label.item() if isinstance(label, np.generic) else label for label in labels)
    return [known[x] if isinstance(x, Hashable) and x in known else find("state", states, x) for x in plain]


def as_mask(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    mask = as_flags("mask", given)
    if mask.shape != shape:
        raise ValueError(f"mask must have shape {shape}, not {mask.shape}")
    return mask.copy()

"""Turn the usual ways of writing a model into the arguments of `MDP.from_outcomes`."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from rl_envs import aligning
from rl_envs.checks import choice, suggestion
from rl_envs.labels import Labels, as_labels, find, in_order
from rl_envs.outcomes import as_flags

COLUMNS = "state", "action", "next_state", "probability", "reward", "terminated", "spread"
MAX_PAIRS = 500_000_000
Arguments = dict[str, Any]


def arrays(P: Any, R: Any, action_first: bool, reward_on: str | None, options: Arguments) -> Arguments:
    if aligning.labelled(P) or aligning.labelled(R):
        P, R, options = _by_label(P, R, action_first, options)
    P, R = _matrix("P", P, action_first), _matrix("R", R, action_first)
    n_states, n_actions = _sizes(P.shape, action_first)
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

    labels = {}
    for kind, count in zip(("state", "action"), shape, strict=True):
        given = options.get(f"{kind}s")
        labels[f"{kind}s"] = named = as_labels(kind, count if given is None else given)
        if len(named) != count:
            raise ValueError(f"P has {count} {kind}s, but there are {len(named)} {kind} labels")

    cube = (n_actions, n_states, n_states) if action_first else (n_states, n_actions, n_states)
    if _sparse(R) and R.shape in ((n_states,), shape):
        R = R.toarray()
    if R.shape == (n_states,):
        if reward_on is None:
            _check_no_prize_is_lost(R, labels["states"], options.get("terminal"))
        on_entry = reward_on is not None and choice("reward_on", reward_on, ("entry", "leaving")) == "entry"
        reward = R[next_state if on_entry else state]
    elif reward_on is not None:
        raise ValueError(f"reward_on is for an R of shape ({n_states},), not {R.shape}")
    elif R.shape == shape:
        reward = R[state, action]
    elif R.shape in (cube, flat.shape):
        reward = R.reshape(flat.shape)
        reward = (reward.tocsr() if _sparse(R) else reward)[row, next_state]
    else:
        raise ValueError(f"R must have shape ({n_states},), {shape} or that of P, {P.shape}, not {R.shape}")
    columns = state, action, next_state, probability, np.asarray(reward).ravel()
    return options | labels | dict(zip(COLUMNS, columns, strict=False))


def _by_label(P: Any, R: Any, action_first: bool, options: Arguments) -> tuple[Any, Any, Arguments]:
    """P and R with their labelled axes in one order, and the options with those labels."""
    if not aligning.labelled(P):
        P = _matrix("P", P, action_first)
    n_states = aligning.shape(P)[-1]
    P, R = aligning.unstacked(P, n_states), aligning.unstacked(R, n_states)
    if not aligning.labelled(R):
        R = _matrix("R", R, action_first)
    n_actions = _sizes(aligning.shape(P), action_first)[1]

    cube = ("action", "state", "state") if action_first else ("state", "action", "state")
    flat = "state" if n_actions == 1 else "pair", "state"
    by_shape: dict[Any, aligning.Axes] = {
        (n_states * n_actions, n_states): flat,
        (n_states, n_actions): ("state", "action"),
    }
    p_shape, r_shape = aligning.shape(P), aligning.shape(R)
    p_axes = cube if len(p_shape) == 3 else flat
    r_axes = cube if len(r_shape) == 3 else by_shape.get(r_shape, ("state", "action")[: len(r_shape)])
    if len(r_axes) != len(r_shape):
        return P, R, options  # the check of shapes names the fault

    named = [*aligning.names(P, p_axes), *aligning.names(R, r_axes)]
    if any(kind == "pair" for kind, _ in named):
        raise ValueError("a DataFrame with a row for each state and action needs both in its index")
    labels = {}
    for kind, count in ("state", n_states), ("action", n_actions):
        given = options.get(f"{kind}s")
        if given is None:
            given = next((found for own, found in named if own == kind and len(found) == count), range(count))
            # Row 0 of a bare array is state 0, wherever a labelled one lists that state.
            given = count if aligning.counts(given) else given
        labels[kind] = as_labels(kind, given)
    try:
        P = aligning.aligned("P", P, p_axes, labels)
    except ValueError as error:
        hint = f". Does it need action_first={not action_first}?" * (n_states == n_actions)
        raise ValueError(f"{error}{hint}") from None
    R = aligning.aligned("R", R, r_axes, labels)
    return P, R, options | {"states": labels["state"], "actions": labels["action"]}


def _check_no_prize_is_lost(R: np.ndarray, states: Labels, terminal: Any) -> None:
    """A terminal state is never left, so a reward that is its own was probably meant for entering it."""
    ends = as_terminal(terminal, states)
    if (lost := ends & (R != 0) & ~np.isnan(R) & ~np.isin(R, R[~ends])).any():
        raise ValueError(
            f"R gives the terminal state {states[int(lost.argmax())]!r} the reward {R[lost][0]:g}, but it is "
            'never left. Pass reward_on="entry" to pay each reward on entering its state, or '
            'reward_on="leaving" to pay none for terminal states'
        )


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


def _sizes(shape: tuple[int, ...], action_first: bool) -> tuple[int, int]:
    if len(shape) == 2 and shape[1] and shape[0] % shape[1] == 0:
        return shape[1], shape[0] // shape[1]
    if len(shape) == 3 and shape[int(action_first)] == shape[2]:
        return shape[2], shape[1 - int(action_first)]
    wanted = "(A, S, S) or (A * S, S)" if action_first else "(S, A, S) or (S * A, S)"
    swapped = len(shape) == 3 and shape[2] in shape[:2]
    hint = f"; it looks as if it needs action_first={not action_first}" if swapped else ""
    raise ValueError(f"P must have shape {wanted}, not {shape}{hint}")


def transitions(rows: Iterable[Sequence[Any]], sort: bool, options: Arguments) -> Arguments:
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


def table_shape(states: Labels, actions: Labels) -> tuple[int, int]:
    if len(states) * len(actions) > MAX_PAIRS:
        raise ValueError(
            f"{len(states):,} states by {len(actions):,} actions is past the limit of {MAX_PAIRS:,} pairs"
        )
    return len(states), len(actions)


def as_terminal(given: Any, states: Labels) -> np.ndarray:
    """(S,) booleans from those, from one state or from several."""
    if hasattr(given, "iloc") and given.ndim == 1 and given.dtype.kind == "b":
        given = np.asarray(
            aligning.aligned("terminal", given, ["state"], {"state": states}, False), dtype=bool
        )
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


def as_mask(given: Any, states: Labels, actions: Labels) -> np.ndarray:
    shape, labels = (len(states), len(actions)), {"state": states, "action": actions}
    mask = as_flags("mask", aligning.aligned("mask", given, list(labels), labels))
    if mask.shape != shape:
        raise ValueError(f"mask must have shape {shape}, not {mask.shape}")
    return mask.copy()

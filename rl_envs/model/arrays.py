"""Turn the textbook's P and R into the arguments of `MDP.from_outcomes`."""

from typing import Any

import numpy as np

from rl_envs.checks import choice
from rl_envs.model import aligning
from rl_envs.model.constructors import COLUMNS, Arguments, as_terminal
from rl_envs.model.labels import Labels, as_labels


def arguments(P: Any, R: Any, action_first: bool, reward_on: str | None, options: Arguments) -> Arguments:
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
            _check_terminal_rewards(R, labels["states"], options.get("terminal"))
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


def _check_terminal_rewards(R: np.ndarray, states: Labels, terminal: Any) -> None:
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

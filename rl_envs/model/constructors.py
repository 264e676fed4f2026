"""What every constructor of a model shares: the limits on size, and reading its options."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from rl_envs import checks
from rl_envs.model import aligning
from rl_envs.model.labels import Coordinates, Labels, find
from rl_envs.model.outcomes import Outcomes, as_flags
from rl_envs.model.rounding import TOLERANCE, add_up

COLUMNS = "state", "action", "next_state", "probability", "reward", "terminated", "spread"
MAX_PAIRS = 500_000_000
MAX_OUTCOMES = 300_000_000
Arguments = dict[str, Any]  # those of `MDP.from_outcomes`
Built = TypeVar("Built")
Build = Callable[..., Built]  # `MDP.from_outcomes`: a reader calls it, to name its file in any error


def table_shape(states: Labels, actions: Labels) -> tuple[int, int]:
    if len(states) * len(actions) > MAX_PAIRS:
        raise ValueError(
            f"{len(states):,} states by {len(actions):,} actions is past the limit of {MAX_PAIRS:,} pairs"
        )
    return len(states), len(actions)


def as_gamma(given: Any) -> float | None:
    return None if given is None else checks.number("gamma", given, 0, 1)


def as_rewards(table: Outcomes, costs: bool) -> Outcomes:
    """The table, with its amounts turned into rewards in place if they are costs."""
    if costs:
        np.subtract(0.0, table.reward, out=table.reward)  # negating would make -0.0
    return table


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
    if isinstance(states, (range, Coordinates)):
        return isinstance(states, Coordinates)
    return any(isinstance(label, tuple) for label in states)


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


def legal_actions(given: Any, terminal: np.ndarray, states: Labels, actions: Labels) -> np.ndarray:
    """The (S, A) mask. A terminal state with no legal action is allowed them all."""
    if given is None:
        return np.ones((len(states), len(actions)), dtype=bool)
    mask = as_mask(given, states, actions)
    stuck = ~mask.any(axis=1)
    if (stuck & ~terminal).any():
        state = states[int((stuck & ~terminal).argmax())]
        raise ValueError(f"state {state!r} has no legal action: allow one, or list it in `terminal`")
    mask[stuck] = True
    return mask


def as_start(given: Any, states: Labels) -> np.ndarray:
    """(S,) probabilities from those, from one state or from a mapping. The default is the first state."""
    start = np.zeros(len(states))
    if hasattr(given, "iloc") and given.ndim == 1:
        given = aligning.aligned("start", given, ["state"], {"state": states}, missing=0)
    if given is None:
        start[0] = 1
    elif isinstance(given, Mapping):
        shares = [checks.number("a start probability", share) for share in given.values()]
        np.add.at(start, positions(given, states), shares)
    elif _is_distribution(given, states):
        start = np.array(given, dtype=float)
        if start.shape != (len(states),):
            raise ValueError(f"start must be a state or {len(states)} probabilities, not shape {start.shape}")
    else:
        start[find("state", states, given)] = 1
    total = start.sum()
    if not (
        (start >= 0).all() and (abs(total - 1) <= TOLERANCE or add_up(start, np.zeros(len(start), int))[0])
    ):
        raise ValueError(f"start must be probabilities that add up to 1, not {np.array2string(start)}")
    return start if abs(total - 1) <= len(start) * np.finfo(float).eps else start / total


def _is_distribution(given: Any, states: Labels) -> bool:
    if isinstance(given, tuple):  # a label, if labels are tuples
        return not tuples(states)
    return np.ndim(given) > 0


def check_size(outcomes: int) -> None:
    """Refuse a model that is too large before any of it is built."""
    if outcomes > MAX_OUTCOMES:
        raise ValueError(f"this model would have {outcomes:,} outcomes, past the limit of {MAX_OUTCOMES:,}")

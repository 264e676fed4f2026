"""The outcome table that stores a model, and the checks that its rows must pass."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rl_envs.model.labels import Labels
from rl_envs.model.rounding import TOLERANCE, add_up

MAX_DENSE_BYTES = 2**31  # of an (S, A, S) array made from the table


class Outcomes(NamedTuple):
    """What each action can lead to, in compressed sparse rows.

    The outcomes of state s and action a are entries `offsets[i]` to `offsets[i + 1]` of the other arrays,
    where i = s * n_actions + a. A masked pair has none. Every probability is positive, and a pair may list
    the same next state more than once.
    """

    offsets: np.ndarray  # int64
    probability: np.ndarray  # float64
    next_state: np.ndarray  # int32
    reward: np.ndarray  # float64, the mean
    terminated: np.ndarray  # bool: nothing is earned after this outcome
    spread: np.ndarray  # float64, the reward's standard deviation; empty if every reward is sure


def pairs_of(outcomes: Outcomes) -> np.ndarray:
    """For each outcome, its `state * n_actions + action`."""
    return np.repeat(np.arange(len(outcomes.offsets) - 1), np.diff(outcomes.offsets))


def mean_rewards(table: Outcomes) -> np.ndarray:
    """The expected reward of each row."""
    return np.bincount(pairs_of(table), table.probability * table.reward, len(table.offsets) - 1)


def rows_of(table: Outcomes, pairs: np.ndarray) -> Outcomes:
    """A table with one row for each of these pairs."""
    counts = table.offsets[pairs + 1] - table.offsets[pairs]
    offsets = np.append(0, counts.cumsum())
    taken = np.arange(offsets[-1]) + (table.offsets[pairs] - offsets[:-1]).repeat(counts)
    return Outcomes(offsets, *(column[taken] if len(column) else column for column in table[1:]))


def resting_states(table: Outcomes, n_actions: int) -> np.ndarray:
    """(S,) booleans: the states where every outcome stays put, pays 0 and is terminated."""
    bounds = table.offsets[::n_actions]
    # Every result asks, so only the few states whose first outcome is terminated are looked into.
    terminal = table.terminated[bounds[:-1]]
    states = terminal.nonzero()[0]
    stops = bounds[1:][states]
    counts = stops - bounds[states]
    state = states.repeat(counts)
    outcome = np.arange(len(state)) + (stops - np.add.accumulate(counts)).repeat(counts)
    resting = table.terminated[outcome] & (table.next_state[outcome] == state)
    resting &= table.reward[outcome] == 0
    if len(table.spread):
        resting &= table.spread[outcome] == 0
    terminal[state[~resting]] = False
    terminal.flags.writeable = False
    return terminal


def tabulate(
    columns: tuple[Any, ...], states: Labels, actions: Labels, terminal: np.ndarray, mask: np.ndarray
) -> Outcomes:
    """Check and sort (state, action, next_state, probability, reward, terminated, spread) columns."""
    n_actions, n_pairs = len(actions), mask.size
    state, action = _indices("state", columns[0], states), _indices("action", columns[1], actions)
    pair = state * np.int32(n_actions) + action  # the limit on pairs keeps this within 32 bits
    floats = (np.asarray(columns[i], dtype=np.float64) for i in (3, 4, 6))
    pair, next_state, terminated, probability, reward, spread = np.broadcast_arrays(
        pair, _indices("next state", columns[2], states), as_flags("terminated", columns[5]), *floats
    )
    used = (mask & ~terminal[:, None]).ravel()[pair]
    name = partial(pair_name, states, actions)
    check_amounts(probability, reward, spread, used, pair, name)
    used = used & (probability > 0)

    pair = pair[used]
    order = np.argsort(pair, kind="stable") if (pair[1:] < pair[:-1]).any() else slice(None)
    counts = np.bincount(pair, minlength=n_pairs)
    # Whatever was given for a terminal state, it stays where it is and pays nothing.
    resting = np.flatnonzero(mask & terminal[:, None])
    counts[resting] = 1
    offsets = np.concatenate([[0], np.cumsum(counts)])
    moving = np.ones(offsets[-1], dtype=bool)
    moving[offsets[resting]] = False

    def column(given: np.ndarray, at_rest: Any) -> np.ndarray:
        whole = np.empty(len(moving), given.dtype)
        whole[moving], whole[offsets[resting]] = given[used][order], at_rest
        return whole

    if (empty := mask.ravel() & (counts == 0)).any():
        raise ValueError(
            f"{name(int(empty.argmax()))} has no outcomes: give it some, forbid it with `mask`, "
            "or list the state in `terminal`"
        )
    next_state = column(next_state, resting // n_actions)
    return Outcomes(
        offsets,
        normalised(column(probability, 1), offsets, name),
        next_state,
        column(reward, 0),
        column(terminated, True) | terminal[next_state],
        column(spread, 0) if spread.any(where=used) else np.empty(0),
    )


def pair_name(states: Labels, actions: Labels, pair: int) -> str:
    return f"state {states[pair // len(actions)]!r}, action {actions[pair % len(actions)]!r}"


def check_amounts(
    probability: np.ndarray,
    reward: np.ndarray,
    spread: np.ndarray,
    used: Any,
    pair: np.ndarray,
    name: Callable[[int], str],
) -> None:
    """Refuse the first `used` outcome that no model can have."""

    def require(good: np.ndarray, values: np.ndarray, what: str) -> None:
        bad = used & ~good
        if bad.any():
            raise ValueError(f"{name(int(pair[bad][0]))}: {what}, not {values[bad][0]}")

    possible = (probability >= 0) & (probability <= 1 + TOLERANCE)
    require(possible, probability, "a probability must be from 0 to 1")
    require(np.isfinite(reward), reward, "a reward must be finite (forbid an action with `mask`)")
    require(np.isfinite(spread) & (spread >= 0), spread, "a reward's spread must be finite and at least 0")


def as_flags(name: str, given: Any) -> np.ndarray:
    flags = np.asarray(given)
    if flags.dtype != bool and (flags.dtype.kind in "SU" or not np.isin(flags, (0, 1)).all()):
        raise ValueError(f"{name} must hold booleans, or 0 and 1")
    return flags.astype(bool, copy=False)


def _indices(kind: str, values: Any, labels: Labels) -> np.ndarray:
    values = np.asarray(values)
    if values.size and values.dtype.kind not in "iu":
        raise TypeError(f"each {kind} must be an integer, not {values.dtype}")
    if (outside := (values < 0) | (values >= len(labels))).any():
        raise ValueError(f"{kind} {values[outside][0]} is outside 0 to {len(labels) - 1}")
    return values.astype(np.int32, copy=False)


def normalised(probability: np.ndarray, offsets: np.ndarray, name: Callable[[int], str]) -> np.ndarray:
    """`rescaled`, once each row is known to miss 1 by no more than its rounding."""
    totals = _totals(probability, offsets)
    if (wrong := np.abs(totals - 1) > TOLERANCE).any():
        fine = add_up(probability, np.repeat(np.arange(len(totals)), np.diff(offsets)))
        wrong[: len(fine)] &= ~fine
        if wrong.any():
            first = int(wrong.argmax())
            raise ValueError(f"{name(first)}: the probabilities add up to {totals[first]:.9g}, not 1")
    return rescaled(probability, offsets, totals)


def rescaled(probability: np.ndarray, offsets: np.ndarray, totals: np.ndarray | None = None) -> np.ndarray:
    """The probabilities, divided in place so that each row adds up to 1."""
    counts, totals = np.diff(offsets), _totals(probability, offsets) if totals is None else totals
    # Rows that are right to rounding stay as typed, so rebuilding a model changes no bit of it.
    rough = np.abs(totals - 1) > counts * np.finfo(float).eps
    if rough.any():
        probability /= np.repeat(np.where(rough, totals, 1), counts)
    return probability


def _totals(probability: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    totals, filled = np.ones(len(offsets) - 1), offsets[1:] > offsets[:-1]
    totals[filled] = np.add.reduceat(probability, offsets[:-1][filled])
    return totals

"""Call a compiled model function on every pair, to check it and to list its outcomes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rl_envs.jit import Kernel
from rl_envs.model.function import ModelFunction
from rl_envs.model.rounding import TOLERANCE
from rl_envs.model.rows import Findings, Listing, Rows

ROWS = 2**16  # listed at a time: they fit in a processor's cache
WORK_PER_CALL = 2**22  # outcomes in one compiled call, which Ctrl-C cannot interrupt
MAX_WIDTH = 2**25  # a pair with so many outcomes is taken to have no end of them
TRIED_STATES = 20  # in Python, to find out why a function does not compile


def scan(
    model: ModelFunction, keep: bool, listing: Listing, found: Findings, states: range, counts: np.ndarray
) -> Iterator[Rows]:
    """As `Listing.rows`, in machine code. Without `keep` it gives only the rows that may be wrong."""
    first, stop = states.start * model.n_actions, states.stop * model.n_actions
    room, at = ROWS, np.array([first])
    while (low := int(at[0])) < stop:
        rows = Rows.blank(room)
        arguments = model, at, stop, keep, rows, counts[low - first :], found.continued, found.moving
        code = _compiled(listing, arguments)
        try:
            used, *summary = code(*arguments)
        except Exception as error:
            listing.explain(int(at[0]), error)
        found.summaries.append(summary)
        yield rows.take(slice(used))
        if at[0] == low:
            if room >= MAX_WIDTH:
                raise ValueError(f"{listing.name(low)} has more than {MAX_WIDTH:,} outcomes")
            room *= 8


def _compiled(listing: Listing, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    try:
        return _scan.bind(*arguments)
    except TypeError as error:
        reason = str(error).rpartition("\n")[0]  # without the advice, which is for learning rules
    # Most often the outcomes have another form, which Python explains better.
    plain = listing._replace(outcomes=getattr(listing.outcomes, "py_func", listing.outcomes))
    for state in np.flatnonzero(~listing.terminal[:TRIED_STATES]).tolist():
        for action in np.flatnonzero(listing.mask[state]).tolist():
            list(plain.of_pair(state, listing.states[state], action))
    raise TypeError(
        f"{reason}\nEvery `yield` must give a tuple of the same length, whose next state is a tuple of "
        "numbers. A plain Python function needs no compiling with stored=True."
    )


@Kernel
def _scan(
    model: ModelFunction,
    at: np.ndarray,
    stop: int,
    keep: bool,
    rows: Rows,
    counts: np.ndarray,
    continued: np.ndarray,
    moving: np.ndarray,
) -> tuple[int, int, float, bool, bool]:
    """Go on from pair `at[0]`, and leave there the pair that is next or that raised an error."""
    low, used, tried = at[0], 0, 0
    widest, largest, ends, gaussian = 0, 0.0, False, False
    while at[0] < stop and tried < WORK_PER_CALL:
        pair = at[0]
        state, action = divmod(pair, model.n_actions)
        if model.legal(state, action) and not model.is_terminal(state):
            width, count, total, sound, moves = 0, 0, 0.0, True, False
            for outcome in model.outcomes(state, action):
                if used + width == len(rows.pair):
                    return used, widest, largest, ends, gaussian
                probability, to, reward, terminated, spread = model.read_from(state, outcome)
                rows.put(used + width, pair, (probability, to, reward, terminated, spread))
                width += 1
                total += probability
                sound &= (probability >= 0) & (abs(reward) < math.inf) & (0 <= spread < math.inf)
                if probability > 0:
                    count += 1
                    largest = max(largest, abs(reward))
                    ends, gaussian = ends | terminated, gaussian | (spread > 0)
                    moves |= not (terminated and np.int64(to) == state and reward == 0 and spread == 0)
                    if not (terminated or continued[to]):  # threads that only read share their caches
                        continued[to] = True
            moving[state] |= moves
            counts[pair - low], widest, tried = count, max(widest, width), tried + width
            if keep or not (sound and abs(total - 1) < TOLERANCE / 2):
                used += width
        at[0] = pair + 1
    return used, widest, largest, ends, gaussian

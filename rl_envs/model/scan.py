"""Call a compiled model function on every pair, to check it and to list its outcomes."""

import math
from collections.abc import Iterator

import numpy as np

from rl_envs.jit import Kernel
from rl_envs.model.function import ModelFunction
from rl_envs.model.rounding import TOLERANCE
from rl_envs.model.rows import ROW, Findings, Listing

ROWS = 2**15  # listed at a time: they fit in a processor's cache
WORK_PER_CALL = 2**22  # outcomes in one compiled call, which Ctrl-C cannot interrupt
MAX_WIDTH = 2**24  # a pair with more outcomes is taken to have no end of them


def scan(
    model: ModelFunction, keep: bool, listing: Listing, found: Findings, states: range, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """As `Listing.rows`, in machine code. Without `keep` it gives only rows that may be wrong."""
    first, stop = states.start * model.n_actions, states.stop * model.n_actions
    rows, at = np.empty(ROWS, ROW), np.array([first])
    while (low := int(at[0])) < stop:
        try:
            arguments = model, at, stop, keep, rows, counts[low - first :], found.continued, found.moving
            used, *summary = _scan(*arguments)
        except Exception as error:
            listing.explain(int(at[0]), error)
        found.summaries.append(summary)
        yield rows[:used]
        if at[0] == low:
            if len(rows) >= MAX_WIDTH:
                raise ValueError(f"{listing.name(low)} has more than {MAX_WIDTH:,} outcomes")
            rows = np.empty(8 * len(rows), ROW)


@Kernel
def _scan(
    model: ModelFunction,
    at: np.ndarray,
    stop: int,
    keep: bool,
    rows: np.ndarray,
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
                if used + width == len(rows):
                    return used, widest, largest, ends, gaussian
                probability, next_state, reward, terminated, spread = model.read_from(state, outcome)
                row = rows[np.uint64(used + width)]
                row["pair"], row["probability"], row["next_state"] = pair, probability, next_state
                row["reward"], row["terminated"], row["spread"] = reward, terminated, spread
                width += 1
                total += probability
                sound &= (probability >= 0) & (abs(reward) < math.inf) & (0 <= spread < math.inf)
                if probability > 0:
                    count += 1
                    largest, ends, gaussian = (
                        max(largest, abs(reward)),
                        ends | terminated,
                        gaussian | (spread > 0),
                    )
                    moves |= not (
                        terminated and np.int64(next_state) == state and reward == 0 and spread == 0
                    )
                    if not (terminated or continued[next_state]):  # threads that only read share their caches
                        continued[next_state] = True
            moving[state] |= moves
            counts[pair - low], widest, tried = count, max(widest, width), tried + width
            if keep or not (sound and abs(total - 1) < TOLERANCE / 2):
                used += width
        at[0] = pair + 1
    return used, widest, largest, ends, gaussian

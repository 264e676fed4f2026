"""Tell probabilities that were rounded for printing from probabilities that are wrong."""

import numpy as np

TOLERANCE = 1e-6  # lets float32 probabilities pass, and no typed mistake
MAX_MISS = 0.02  # six times 0.17. A total that is further from 1 is more likely to lack a row.
MAX_FIGURES = 7  # what float32 holds


def add_up(probability: np.ndarray, group: np.ndarray) -> np.ndarray:
    """By group: whether its probabilities add up to 1, or miss it only by how they were rounded.

    Three of 0.33 do. 0.5 and 0.4 do not, and nor do 0.5 and 0.49.
    """
    excess = np.bincount(group, probability) - 1
    doubtful = ((np.abs(excess) > TOLERANCE) & (np.abs(excess) < MAX_MISS + TOLERANCE))[group]
    doubtful &= probability > 0
    room = np.bincount(group[doubtful], _last_place(probability[doubtful], group[doubtful]), len(excess)) / 2
    # Halves round up, as 0.125 and 0.875 do to 0.13 and 0.88, so only an excess can use all of the room.
    return (np.abs(excess) <= TOLERANCE) | (np.abs(excess) < room * np.where(excess > 0, 1.001, 0.999))


def _last_place(probability: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The unit to which each was rounded, if its group has a fixed number of decimals or of figures."""
    exponent = np.floor(np.log10(np.clip(probability, 1e-300, 0.5)))
    mantissa = probability / 10**exponent
    figures = np.ones(len(probability))
    for decimals in range(MAX_FIGURES - 1):
        figures += np.abs(mantissa.round(decimals) - mantissa) > 1e-6

    # Trailing zeros are often dropped, so the longest number of a group shows how all were rounded.
    def longest(lengths: np.ndarray) -> np.ndarray:
        most = np.full(group.max(initial=0) + 1, 2.0)
        np.maximum.at(most, group, lengths)
        return most[group]

    return 10 ** np.maximum(-longest(figures - 1 - exponent), exponent + 1 - longest(figures))

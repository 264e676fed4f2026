"""A model as the plain arrays that other solvers take."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from rl_envs.model.outcomes import MAX_DENSE_BYTES, Outcomes


def to_arrays(
    outcomes: Outcomes,
    terminal: np.ndarray,
    acting_pairs: np.ndarray,
    rewards: np.ndarray,
    sparse: bool,
    action_first: bool,
) -> tuple[Any, np.ndarray]:
    offsets, probability, next_state, _, terminated, _ = outcomes
    cut = terminated & ~terminal[next_state]
    size, n_actions = len(terminal) + int(cut.any()), rewards.shape[1]
    if not sparse and (needed := 8 * size * n_actions * size) > MAX_DENSE_BYTES:
        raise MemoryError(
            f"a dense P for {size:,} states and {n_actions:,} actions needs {needed / 2**30:,.1f} GiB, "
            f"past the limit of {MAX_DENSE_BYTES >> 30} GiB; use sparse=True"
        )
    # One more row after the model's own, which every action of the extra state takes.
    columns = np.append(np.where(cut, size - 1, next_state), size - 1)
    entries = np.append(probability, 1), columns, np.append(offsets, len(columns))
    rows = csr_matrix(entries, shape=(rewards.size + 1, size))  # MDPtoolbox needs a matrix, not an array
    rows.sum_duplicates()
    pairs = np.vstack([acting_pairs, np.full(n_actions, rewards.size)])[:size]
    R = np.vstack([rewards, np.zeros(n_actions)])[:size]
    if sparse:
        return [rows[column] for column in pairs.T] if action_first else rows[pairs.ravel()], R
    order = pairs.T if action_first else pairs
    return rows[order.ravel()].toarray().reshape(*order.shape, size), R

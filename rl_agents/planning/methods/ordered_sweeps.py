"""In-place sweeps that settle the best states first, and skip those whose next states have not changed."""

import numpy as np

from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.numerics.threads import WORK_PER_CALL
from rl_agents.planning.operators.bellman import backup
from rl_agents.planning.operators.graphs import Predecessors, predecessors
from rl_agents.planning.operators.sparse import SparseModel, select
from rl_envs.jit import Kernel


def ordered_sweeps(
    model: SparseModel,
    gamma: float,
    V: np.ndarray,
    order: np.ndarray,
    window: int,
    threshold: float,
    sweeps: int,
) -> tuple[np.ndarray, float]:
    """Update states until none would change by more than `threshold`, or for the work of so many sweeps.

    Each pass takes the first `window` unsettled states in `order`. Later ones would only have to be redone.
    Also returns the share of states that have settled, of those that had any need to.
    """
    n_states = model.n_states
    place = np.arange(n_states + 1)
    place[order] = np.arange(n_states)
    counts = np.diff(model.first)[order]
    first = np.append(0, np.cumsum(counts))
    choices = np.repeat(model.first[order] - first[:-1], counts) + np.arange(first[-1])
    model, V = select(model, choices, first, place), np.append(V[order], 0)

    repeats, stale = np.empty(len(choices)), np.ones(n_states, bool)
    _count_repeats(model, gamma, repeats)
    before, work, head = predecessors(model, states=True), sweeps * n_states, 0
    at_a_time = max(1, WORK_PER_CALL * n_states // (len(model.probability) + len(choices)))
    while work > 0 and head < n_states:
        head, done = _update(
            model, gamma, V, repeats, before, stale, head, window, threshold, min(work, at_a_time)
        )
        work -= done
    return V[place], 1 - stale.sum() / max(1, np.count_nonzero(model.ending[first[:-1]] < 1))


@Kernel
def _count_repeats(model: SparseModel, gamma: float, repeats: np.ndarray) -> None:
    """The discounted number of times that each choice is taken until its state is left."""
    for state in range(len(model.first) - 1):
        for choice in range(model.first[state], model.first[state + 1]):
            leaving = 0.0
            for k in range(model.offsets[choice], model.offsets[choice + 1]):
                leaving += model.probability[k] * (model.next_state[k] != state)
            repeats[choice] = 1 / max(1 - gamma + gamma * leaving, 1e-100)


@Kernel
def _update(
    model: SparseModel,
    gamma: float,
    V: np.ndarray,
    repeats: np.ndarray,
    before: Predecessors,
    stale: np.ndarray,
    head: int,
    window: int,
    threshold: float,
    work: int,
) -> tuple[int, int]:
    """Update stale states from `head` on. Returns the new head, before which none is stale, and the work."""
    done = 0
    while done < work and head < len(stale):
        state, begin, head, stop = head, head, len(stale), done + window
        while state < len(stale) and done < stop:
            if stale[state]:
                old, best = V[state], -np.inf
                V[state] = 0.0  # staying put is counted by `repeats`
                for choice in range(model.first[state], model.first[state + 1]):
                    best = max(best, backup(model.look(state, choice, V, 0.0), gamma) * repeats[choice])
                if abs(best - old) > max(threshold, 4 * EPS * abs(best)):
                    old = best
                    for k in range(before.offsets[state], before.offsets[state + 1]):
                        stale[before.items[k]] = True
                        head = min(head, before.items[k])
                V[state], stale[state] = old, False
                done += 1
            state += 1
        head = min(head, state)
        done += (state - begin) // 32  # skipping 32 states costs about one update
    return head, done

"""The values that a method starts from."""

from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain, rearranged
from rl_agents.policies.labelled import Labelled
from rl_envs import MDP

MAX_INITIAL = 1e290  # leaves room for sweeps to add rewards before values count as overflow


def initial_values(initial: Any, mdp: MDP) -> np.ndarray:
    """(S + 1,) values from the user's `initial`: None, an array, or a result, which is matched by label."""
    n_states = mdp.n_states
    V = np.zeros(n_states + 1)
    if isinstance(initial, Labelled):
        initial = rearranged(initial.V, initial._domain, Domain.of_model(mdp))  # type: ignore[attr-defined]
        initial = np.where(np.isnan(initial), 0, initial)
    if initial is not None:
        given = np.asarray(getattr(initial, "V", initial))
        if given.shape != (n_states,) or given.dtype.kind not in "iuf":
            raise ValueError(f"initial must be {n_states} values, not {given.dtype} of shape {given.shape}")
        V[:-1] = given
        if not np.abs(V).max() < MAX_INITIAL:
            V[np.isneginf(V)] = 0  # from an earlier solution
            if not np.abs(V).max() < MAX_INITIAL:
                raise ValueError(f"initial must be finite, not {V[np.abs(V).argmax()]}")
    return V

"""Values that a user gives: a warm start, or what each state is worth at the horizon."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain, aligned, rearranged
from rl_agents.policies.labelled import Labelled
from rl_envs import MDP, checks
from rl_envs.model.constructors import positions

MAX_GIVEN = 1e290  # leaves room for sweeps to add rewards before values count as overflow


def initial_values(initial: Any, mdp: MDP) -> np.ndarray:
    """(S + 1,) values from `initial`. What an earlier result does not know, or has as -inf, is 0."""
    if initial is None:
        return np.zeros(mdp.n_states + 1)
    V = _read("initial", initial, mdp)
    V[np.isneginf(V) | (np.isnan(V) & isinstance(initial, Labelled))] = 0
    return _finite("initial", V, mdp)


def final_values(given: Any, mdp: MDP) -> np.ndarray:
    """(S + 1,) values from `terminal_values`. An episode that has ended gets none."""
    if given is None:
        return np.zeros(mdp.n_states + 1)
    V = _read("terminal_values", given, mdp)
    if isinstance(given, Mapping) and (lost := mdp.terminal & (V[:-1] != 0)).any():
        raise ValueError(
            f"terminal_values are paid at the horizon, but episodes end before that in the terminal state "
            f"{mdp.states[int(lost.argmax())]!r}. Pay its value as a reward for entering it"
        )
    V[:-1][mdp.terminal] = 0
    return _finite("terminal_values", V, mdp)


def _read(name: str, given: Any, mdp: MDP) -> np.ndarray:
    """From an array; or by label from a result, a Series or a mapping."""
    V = np.zeros(mdp.n_states + 1)
    if isinstance(given, Mapping):
        V[positions(given, mdp.states)] = [checks.number(f"each of {name}", x) for x in given.values()]
        return V
    domain = Domain.of_model(mdp)
    if isinstance(given, Labelled):
        given = rearranged(given.V, given._domain, domain)  # type: ignore[attr-defined]
    given = aligned(name, given, domain)
    given = np.asarray(getattr(given, "V", given))
    if given.shape != (mdp.n_states,) or given.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be {mdp.n_states} values, not {given.dtype} of shape {given.shape}")
    V[:-1] = given
    return V


def _finite(name: str, V: np.ndarray, mdp: MDP) -> np.ndarray:
    if not (good := np.abs(V) < MAX_GIVEN).all():
        state = int(good.argmin())
        raise ValueError(f"{name} must be finite, not {V[state]} in state {mdp.states[state]!r}")
    return V

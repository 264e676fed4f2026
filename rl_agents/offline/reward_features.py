"""The features that a reward is a weighted sum of."""

from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain, locate
from rl_envs import MDP
from rl_envs.model.outcomes import pair_name


def feature_matrix(features: Any, mdp: MDP) -> Any:
    """Sparse (S * A, d), with zeros for what is masked or terminal."""
    from scipy.sparse import csr_array, diags_array

    live = (mdp.mask & ~mdp.terminal[:, None]).ravel()
    if features is None:
        return csr_array(diags_array(live.astype(float)))
    if hasattr(features, "iloc"):
        features = _by_label(features.to_frame() if features.ndim == 1 else features, mdp)
    table, by_state = _checked(features, mdp)
    rows = table[np.arange(len(live)) // mdp.n_actions] if by_state else table
    X = diags_array(live.astype(float)) @ rows
    if by_state:
        # No step leaves a terminal state, so a feature that only they have, as of a goal, counts on entry.
        outcomes, only_there = mdp.outcomes, abs(X).sum(axis=0) == 0
        chances = outcomes.probability * live[mdp.outcome_pairs()]
        entry = csr_array((chances, outcomes.next_state, outcomes.offsets), (len(live), mdp.n_states))
        X = X + entry @ (table @ diags_array(only_there.astype(float)))
    return csr_array(X)


def spans(X: Any, live: np.ndarray) -> np.ndarray:
    """Each feature's range over the `live` rows or, if it is constant there, its size."""
    low, high = (extreme(axis=0).toarray().ravel() for extreme in (X[live].min, X[live].max))
    size = np.maximum(high, -low)
    return np.where(high - low > 1e-9 * size, high - low, np.where(size > 0, size, 1))


def _checked(features: Any, mdp: MDP) -> tuple[Any, bool]:
    """A sparse row for each state or else each pair, and whether it is the former."""
    from scipy.sparse import csr_array, issparse

    try:
        table = features if issparse(features) else np.asarray(features, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"features must be an array or a DataFrame of numbers: {error}") from None
    (n_states, n_actions), shape = mdp.mask.shape, table.shape
    if (shape[:-1] or shape) not in ((n_states,), (n_states, n_actions)) or 0 in shape:
        raise ValueError(
            f"features must have shape ({n_states}, d) or ({n_states}, {n_actions}, d), not {shape}"
        )
    table = csr_array(table.reshape(-1, shape[-1] if len(shape) > 1 else 1), dtype=float)
    if not (finite := np.isfinite(table.data)).all():
        state = int(table.tocoo().row[finite.argmin()]) * n_states // table.shape[0]
        raise ValueError(f"the features of state {mdp.states[state]!r} are not all finite")
    return table, len(shape) < 3


def _by_label(frame: Any, mdp: MDP) -> np.ndarray:
    """From a DataFrame with a row for each state, or for each (state, action)."""
    if not frame.index.is_unique:
        raise ValueError(f"features has two rows for {frame.index[frame.index.duplicated()][0]!r}")
    domain, labels = Domain.of_model(mdp), list(frame.index)

    def places(kind: str, given: list[Any]) -> np.ndarray:
        """For each of the model's, its place among the given labels, or -1."""
        found = locate(kind, domain, Domain(tuple(given), tuple(given), observed=False))
        return np.arange(len(given)) if found is None else found

    row, needed = places("state", labels), ~mdp.terminal
    if (row < 0).all() and all(isinstance(label, tuple) and len(label) > 1 for label in labels):
        states: dict[Any, int] = {}
        actions: dict[Any, int] = {}
        state = [states.setdefault(key[0] if len(key) == 2 else key[:-1], len(states)) for key in labels]
        action = [actions.setdefault(key[-1], len(actions)) for key in labels]
        rows = np.full((len(states) + 1, len(actions) + 1), -1)
        rows[state, action] = np.arange(len(labels))
        row = rows[np.ix_(places("state", list(states)), places("action", list(actions)))]
        needed = needed[:, None] & mdp.mask
    if (missing := needed & (row < 0)).any():
        at = int(missing.argmax())
        name = f"state {mdp.states[at]!r}" if row.ndim == 1 else pair_name(mdp.states, mdp.actions, at)
        raise ValueError(f"features has no row for {name}; its rows are such as {labels[0]!r}")
    return np.where((row >= 0)[..., None], frame.to_numpy()[row], 0)

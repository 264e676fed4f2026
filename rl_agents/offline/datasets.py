"""Minari's datasets as logs."""

from typing import Any

import numpy as np

from rl_agents.offline.reading import check_size
from rl_agents.spaces import Numbering


def minari_fields(dataset: Any) -> dict[str, Any]:
    """The fields of a `Log`, from a dataset or its id."""
    if isinstance(dataset, str):
        try:
            import minari
        except ImportError:
            raise ImportError('this needs Minari: install the extra with pip install ".[minari]"') from None
        dataset = minari.load_dataset(dataset, download=False)
    spaces = Numbering(dataset.observation_space), Numbering(dataset.action_space, "action")
    check_size(spaces[0].size, spaces[1].size)
    parts, allowed = [], np.zeros((spaces[0].size, spaces[1].size), dtype=bool)
    for episode in dataset.iterate_episodes():
        seen, action = spaces[0].numbers(episode.observations), spaces[1].numbers(episode.actions)
        if len(seen) != len(action) + 1 or np.any(episode.terminations[:-1]):
            raise ValueError(f"episode {episode.id} is not one run from a first observation to a last")
        if not np.isfinite(episode.rewards).all():
            raise ValueError(f"episode {episode.id} has a reward that is not finite")
        if (masks := (episode.infos or {}).get("action_mask")) is not None:
            if np.shape(masks) != (len(seen), spaces[1].size):
                raise ValueError(f"episode {episode.id} does not have one action_mask for each observation")
            np.logical_or.at(allowed, seen, np.asarray(masks, dtype=bool))
        if len(action):
            parts.append((seen[:-1], action, episode.rewards, seen[1:], episode.terminations))
    if not parts:
        raise ValueError("the dataset has no steps")
    state, action, reward, next_state, terminated = map(np.concatenate, zip(*parts, strict=True))
    fields = {
        "states": spaces[0].labels(),
        "actions": spaces[1].labels(),
        "offsets": np.cumsum([0, *(len(part[0]) for part in parts)]),
        "state": state,
        "action": action,
        "reward": reward.astype(float),
        "next_state": next_state,
        "terminated": terminated.astype(bool),
        "spaces": spaces,
    }
    if allowed.any():
        allowed[~allowed.any(axis=1)] = True
        # A mask that the log itself breaks was only advice, as Taxi's is.
        fields["mask" if allowed[state, action].all() else "advised"] = allowed
    return fields

"""Policies that name states and actions by label."""

from typing import Any

import numpy as np

from rl_envs.files.atomic import FileName
from rl_envs.files.columns import Columns
from rl_envs.files.tables import read_table
from rl_envs.outcomes import TOLERANCE

COLUMNS = Columns(required=("state", "action"), optional=("probability",), numbers=("probability",))


def read_policy(path: FileName, *, exact_labels: bool = False) -> dict[str, dict[str, float]]:
    """{state: {action: probability}} from a CSV file with state, action and optionally probability."""
    table = read_table(path, COLUMNS)
    states, state = table.labels("state", exact_labels)
    actions, action = table.labels("action", exact_labels)
    given = table.numbers("probability", 0, 1) if "probability" in table else np.ones(len(table))
    policy: dict[str, dict[str, float]] = {label: {} for label in states}
    for row, (s, a, share) in enumerate(zip(state.tolist(), action.tolist(), given.tolist(), strict=True)):
        if actions[a] in policy[states[s]]:
            raise table.error(row, f"state {states[s]!r}, action {actions[a]!r} is listed twice")
        policy[states[s]][actions[a]] = share
    totals = np.bincount(state, given)[state]
    if (wrong := np.abs(totals - 1) > TOLERANCE).any():
        first = wrong.argmax()
        cause = f"probabilities that add up to {totals[first]:.9g}, not 1"
        cause = cause if "probability" in table else "several actions, which takes a probability column"
        raise table.error(first, f"state {states[state[first]]!r} has {cause}")
    return policy


def is_policy_table(frame: Any) -> bool:
    return "state" in frame and "action" in frame

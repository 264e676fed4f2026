"""Policies that name states and actions by label."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_agents import policies
from rl_agents.spaces import Numbering
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.tables import read_table
from rl_envs.labels import Labels
from rl_envs.rounding import TOLERANCE, add_up

COLUMNS = Columns(required=("state", "action"), optional=("probability",), numbers=("probability",))


def read_policy(
    path: FileName,
    *,
    columns: Headings = None,
    encoding: str | None = None,
    sheet: str | None = None,
    exact_labels: bool = False,
) -> dict[Any, dict[Any, float]]:
    """{state: {action: probability}} from a table with the columns state, action and optionally probability.

    Other columns are ignored, and so is a row with no action, such as a terminal state's. Probabilities that
    miss 1 only by their rounding are rescaled.

    - `path`: a CSV or TSV file, which may be compressed, a .parquet file or an .xlsx workbook.
    - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells.
    - `encoding`: that of a text file. The default is UTF-8.
    - `sheet`: the one to read, where several sheets of a workbook have these columns.
    - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.
    """
    table = read_table(path, COLUMNS, columns, encoding, sheet)
    table.drop(table.blank("action"))
    states, state = table.labels("state", exact_labels)
    actions, action = table.labels("action", exact_labels)
    given = table.numbers("probability", 0, 1 + TOLERANCE) if "probability" in table else np.ones(len(table))
    totals = np.bincount(state, given)[state]
    shares = given / np.where((np.abs(totals - 1) > TOLERANCE) & (totals > 0), totals, 1)
    policy: dict[Any, dict[Any, float]] = {label: {} for label in states}
    for row, (s, a, share) in enumerate(zip(state.tolist(), action.tolist(), shares.tolist(), strict=True)):
        if actions[a] in policy[states[s]]:
            raise table.error(row, f"state {states[s]!r}, action {actions[a]!r} is listed twice")
        policy[states[s]][actions[a]] = share
    if (wrong := ~add_up(given, state)[state]).any():
        first = wrong.argmax()
        cause = f"probabilities that add up to {totals[first]:.9g}, not 1"
        cause = cause if "probability" in table else "several actions, which takes a probability column"
        raise table.error(first, f"state {states[state[first]]!r} has {cause}")
    return policy


def tabulated(
    policy: Any, states: Labels, actions: Labels, legal: np.ndarray, spaces: tuple[Numbering, Numbering]
) -> tuple[np.ndarray, list[Any]]:
    """Probabilities by state and action, and the labels of the columns.

    A mapping leaves a row of zeros for a state that it omits, and adds a column for an unknown action.
    """
    if isinstance(policy, Mapping):
        return policies.from_mapping(policy, states, actions)
    if hasattr(policy, "predict"):
        steps = getattr(policy, "policy", None)
        if isinstance(steps, np.ndarray) and steps.ndim == 2 and steps.dtype.kind == "i":
            raise ValueError("this policy changes from step to step; pass one that is solved with no horizon")
        policy = policies.predicted(policy, *spaces, legal)
        policy = np.where(legal[np.arange(len(legal)), policy], policy, legal.argmax(axis=1))
    return policies.probabilities(policy, legal), list(actions)

"""Policies as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.policies.labelled import Labelled
from rl_agents.policies.variables import ByVariables, variable_headings, with_variables
from rl_envs.files import cells
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.tables import frame_table, label_column, read_table, write_table
from rl_envs.model.rounding import TOLERANCE, add_up

if TYPE_CHECKING:
    import pandas as pd

OPTIONAL = "probability", "step", "state_index", "action_index"
COLUMNS = Columns(required=("state", "action"), optional=OPTIONAL, numbers=OPTIONAL, form=with_variables)
ByLabel = dict[Any, dict[Any, float]]


def read_policy(
    path: "FileName | pd.DataFrame",
    *,
    columns: Headings = None,
    encoding: str | None = None,
    sheet: str | None = None,
    exact_labels: bool = False,
) -> ByLabel | list[ByLabel]:
    """{state: {action: probability}} from a table with the columns state, action and optionally probability.

    Other columns are ignored, and so is a row with no action, such as a terminal state's. Probabilities that
    miss 1 only by their rounding are rescaled. With a column `step`, as a solution with a horizon has, the
    result is a list of such mappings, one for each step from 0.

    In place of `state` there may be a column for each variable, all before `action`, as `save` writes them. A
    state is then a tuple, and a model with variables matches the columns by name.

    - `path`: a CSV or TSV file, which may be compressed, a .parquet file, a workbook or a DataFrame.
    - `columns`: {our name: the table's heading}. A list of headings makes a tuple of their cells.
    - `encoding`: that of a text file. The default is UTF-8.
    - `sheet`: the one to read, where several sheets of a workbook have these columns.
    - `exact_labels`: labels such as "Dry" and "dry" differ, and are no typing mistake.

    >>> import pandas as pd, rl_agents as rl
    >>> rl.read_policy(pd.DataFrame({"state": ["dry", "wet"], "action": ["water", "wait"]}))
    {'dry': {'water': 1.0}, 'wet': {'wait': 1.0}}
    """
    if hasattr(path, "iloc"):
        table = frame_table(path, COLUMNS, columns)
    else:
        table = read_table(path, COLUMNS, columns, encoding, sheet)
    table.drop(table.blank("action"))
    headings = table.headings["state"]
    variables = "state" not in (columns or ()) and cells.heading(headings[0]) != "state"
    states, state = table.labels("state", exact_labels or variables)
    if variables and len(headings) == 1:
        states = [(cells.part(label) if table.text else label,) for label in states]
    actions, action = table.labels("action", exact_labels)
    given = table.numbers("probability", 0, 1 + TOLERANCE) if "probability" in table else np.ones(len(table))
    step = table.numbers("step", 0, len(table)) if "step" in table else np.zeros(len(table))
    steps, step = np.unique(step, return_inverse=True)
    if (skipped := steps != np.arange(len(steps))).any():
        raise table.error((step == skipped.argmax()).argmax(), "the steps must count 0, 1, 2 and so on")
    group = np.unique(step * len(states) + state, return_inverse=True)[1]
    totals = np.bincount(group, given)[group]
    shares = given / np.where((np.abs(totals - 1) > TOLERANCE) & (totals > 0), totals, 1)
    policies: list[ByLabel] = [ByVariables(headings) if variables else {} for _ in steps]
    rows = zip(step.tolist(), state.tolist(), action.tolist(), shares.tolist(), strict=True)
    for row, (t, s, a, share) in enumerate(rows):
        if actions[a] in (choice := policies[t].setdefault(states[s], {})):
            raise table.error(row, f"state {states[s]!r}, action {actions[a]!r} is listed twice")
        choice[actions[a]] = share
    if (wrong := ~add_up(given, group)[group]).any():
        first = wrong.argmax()
        cause = f"probabilities that add up to {totals[first]:.9g}, not 1"
        cause = cause if "probability" in table else "several actions, which takes a probability column"
        raise table.error(first, f"state {states[state[first]]!r} has {cause}")
    return policies if "step" in table else policies[0]


def write_policy(policy: Labelled, path: FileName) -> None:
    frame = policy._frame(label_column)
    for kind in frame.filter(["state", "action"]):  # numbers tell a reader that "Dry" is no misspelt "dry"
        labels = frame[kind].cat
        if len(set(map(cells.look, labels.categories))) < len(labels.categories):
            frame[f"{kind}_index"] = labels.codes
    write_table(frame, path)


def is_policy_table(frame: Any) -> bool:
    """Whether a DataFrame has columns for its states, and so is not indexed by them."""
    return "state" in map(cells.heading, frame.columns) or bool(variable_headings(list(frame.columns)))

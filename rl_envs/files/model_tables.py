"""Models as tables, with a row for each outcome."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_envs.files import cells
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.tables import frame_table, label_column, read_table, write_table
from rl_envs.layouts import MAX_CELLS, Variables
from rl_envs.model import constructors
from rl_envs.model.constructors import Arguments, Build, Built
from rl_envs.model.labels import Labels, in_order
from rl_envs.model.outcomes import Outcomes, pairs_of
from rl_envs.model.rounding import TOLERANCE
from rl_envs.model.transitions import listed

if TYPE_CHECKING:
    from rl_envs.files.columns import Table

INDICES = "state_index", "action_index"  # these keep the order of labels in a saved model


def _reward_or_cost(columns: Columns, headings: Sequence[Any]) -> Columns:
    """A table has one of the two. One that the user names comes first, and then a `reward` column."""
    given, found = dict(columns.given), set(map(cells.heading, headings))
    if given.get("cost") and "reward" in given:
        raise ValueError("columns must name a reward or a cost, not both")
    optional = tuple(name for name in columns.optional if name != "cost")
    if "reward" not in {*given, *found}:
        given.setdefault("cost", [heading for heading in ("cost", "costs") if heading in found][:1])
    required = (*columns.required[:-1], "cost") if given.get("cost") else columns.required
    return replace(columns, required=required, optional=optional, given=given)


COLUMNS = Columns(
    required=("state", "action", "next_state", "probability", "reward"),
    optional=("cost", "terminated", "reward_spread", "start_probability", "gamma", *INDICES),
    numbers=("probability", "reward", "cost", "reward_spread", "start_probability", "gamma", *INDICES),
    form=_reward_or_cost,
)


def read(
    build: Build[Built],
    path: FileName,
    headings: Headings,
    encoding: str | None,
    sheet: str | None,
    exact: bool,
    sort: bool,
    options: Arguments,
) -> Built:
    return _from_table(build, read_table(path, COLUMNS, headings, encoding, sheet), exact, sort, options)


def from_frame(build: Build[Built], frame: Any, headings: Headings, sort: bool, options: Arguments) -> Built:
    if not headings and list(getattr(frame, "columns", [None])) in (list(range(n)) for n in (5, 6, 7)):
        frame = frame.set_axis(constructors.COLUMNS[: frame.shape[1]], axis=1)  # it has no headings
    return _from_table(build, frame_table(frame, COLUMNS, headings), True, sort, options)


def _from_table(build: Build[Built], table: "Table", exact: bool, sort: bool, options: Arguments) -> Built:
    terminated, options = table.flags("terminated"), dict(options)
    states, state, next_state = table.states(terminated, exact, options.get("states"), sort)
    actions, action = table.labels("action", exact, options.pop("actions", None), sort)
    spread = table.numbers("reward_spread", 0, blank=0) if "reward_spread" in table else 0.0
    amounts = (
        table.numbers("probability", 0, 1 + TOLERANCE),
        table.numbers("cost" if "cost" in table else "reward"),
    )
    if "cost" in table and not options.setdefault("costs", True):
        raise ValueError(f"{table.source} holds costs. To maximise them, pass columns={{'reward': 'cost'}}")
    if options.get("states") is not None:
        options["states"] = states
    if table.text:
        options |= {name: _spelled(name, options.get(name), states) for name in ("start", "terminal")}
    if options.get("gamma") is None:
        options["gamma"] = _stated(table, "gamma", np.zeros_like(state)).get(0)
    if options.get("start") is None and (start := _stated(table, "start_probability", state)):
        options["start"] = {states[number]: share for number, share in start.items()}
    if len(headings := table.headings["state"]) > 1 and "layout" not in options:
        options["layout"] = _variables(headings, states)
    columns = state, action, next_state, *amounts, terminated, spread
    try:
        return build(**listed(columns, states, actions, False, options))
    except ValueError as error:
        raise ValueError(f"{table.source}: {error}") from None


def _variables(headings: Sequence[Any], states: Labels) -> Variables | None:
    """The state's columns as named variables, if a table with those columns would read back alike."""
    parts = zip(*(label for label in states if isinstance(label, tuple)), strict=True)
    values = tuple(tuple(in_order(list(dict.fromkeys(part)))) for part in parts)
    plain = all(cells.part(cells.label(value)) == value for each in values for value in each)
    fits = plain and len(values) == len(headings) and math.prod(map(len, values)) <= MAX_CELLS
    return Variables(tuple(map(cells.plain, headings)), values) if fits else None


def _stated(table: "Table", name: str, owner: np.ndarray) -> dict[int, float]:
    """Each owner's value from a column that may give it in any of the owner's rows."""
    if name not in table:
        return {}
    values = table.numbers(name, 0, 1, blank=np.nan)
    stated: dict[int, float] = {}
    for row in np.flatnonzero(~np.isnan(values)):
        if (earlier := stated.setdefault(int(owner[row]), float(values[row]))) != values[row]:
            raise table.error(row, f"{name} is {values[row]:g}, but an earlier row says {earlier:g}")
    return stated


def _spelled(name: str, given: Any, states: Labels) -> Any:
    """A file's labels are text, so `start=3` means the state "3" and never the fourth."""
    if given is None or (hasattr(given, "iloc") and (name == "start" or given.dtype.kind == "b")):
        return given
    if isinstance(given, Mapping):
        return dict(zip(cells.spelled(given, states), given.values(), strict=True))
    if isinstance(given, str | tuple) or not isinstance(given, Iterable):
        (label,) = cells.spelled([given], states)
        if label in states or not isinstance(given, tuple):
            return label
    given = list(given)
    by_position = name == "start" or all(isinstance(x, bool | np.bool_) for x in given)
    return given if by_position else cells.spelled(given, states)


def write(
    path: FileName,
    states: Labels,
    actions: Labels,
    table: Outcomes,
    start: np.ndarray,
    gamma: float | None,
    costs: bool,
) -> None:
    import pandas as pd

    state, action = np.divmod(pairs_of(table), len(actions))
    frame = pd.DataFrame({"state": label_column("state", states, state)})
    frame["action"] = label_column("action", actions, action)
    frame["next_state"] = label_column("state", states, table.next_state)
    amounts = {"cost": 0.0 - table.reward} if costs else {"reward": table.reward}
    frame = frame.assign(probability=table.probability, **amounts, terminated=table.terminated)
    if len(table.spread):
        frame["reward_spread"] = table.spread
    if start[0] != 1:
        starts = np.flatnonzero(start)
        frame["start_probability"] = pd.Series(start[starts], table.offsets[starts * len(actions)])
    if gamma is not None:
        frame["gamma"] = pd.Series([gamma])
    for kind, numbers in ("state", state), ("action", action):
        if not _reads_back(frame[kind].unique().tolist(), frame[kind].cat.categories.tolist()):
            frame[f"{kind}_index"] = numbers
    write_table(frame, path)


def _reads_back(as_they_appear: list[str], labels: list[str]) -> bool:
    """Whether a reader would put the labels in their order, and take none for another's misspelling."""
    return list(in_order(as_they_appear)) == labels and len(set(map(cells.look, labels))) == len(labels)

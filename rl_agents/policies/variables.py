"""Tables of a policy that have a column for each variable of the state."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain
from rl_envs.files import cells
from rl_envs.files.headings import ALIASES, Columns
from rl_envs.layouts import Variables
from rl_envs.model.labels import Combinations, Labels

OURS = "step state action probability value cost runner_up loss state_index action_index changed count"
RESERVED = {*map(cells.heading, OURS.split()), *ALIASES["probability"], "behaviour", "advantage"}
Column = Callable[[str, Labels, np.ndarray], Any]  # spells out labels; number -1 is an empty cell


class ByVariables(dict[Any, Any]):
    """A policy whose states are tuples, with the heading of each of their parts."""

    def __init__(self, headings: Sequence[Any]) -> None:
        self.headings = headings


def headings_of(domain: Domain) -> list[str]:
    """The variables' names, if any. One that a table uses for something else has "state_" put in front."""
    names = _names(domain)
    headings: list[str] = []
    for name in names:
        heading = name
        while cells.heading(heading) in RESERVED or (heading != name and heading in (*names, *headings)):
            heading = f"state_{heading}"
        headings.append(heading)
    return headings


def _names(domain: Domain) -> tuple[str, ...]:
    """A layout's names count if each state with a choice holds a value of each, in their order."""
    states, layout = domain.states, domain.layout
    if isinstance(states, Combinations):
        return states.names
    if not (isinstance(layout, Variables) and isinstance(states, tuple) and len(layout.names) > 1):
        return ()
    known = list(map(set, layout.values))

    def fits(label: Any) -> bool:
        return (
            isinstance(label, tuple) and len(label) == len(known) and all(map(set.__contains__, known, label))
        )

    live = states if domain.terminal is None else compress(states, ~domain.terminal)
    return layout.names if all(map(fits, live)) else ()


def parts_of(label: Any, count: int) -> tuple[Any, ...]:
    """A cell for each variable. A label such as "end" goes in the first."""
    return label if isinstance(label, tuple) and len(label) == count else (label, *[""] * (count - 1))


def state_columns(domain: Domain, numbers: np.ndarray, column: Column) -> dict[str, Any]:
    """The column `state` for the states with these numbers, or one for each variable."""
    states, headings = domain.states, headings_of(domain)
    if not headings:
        return {"state": column("state", states, numbers)}
    if not isinstance(states, Combinations):
        parts = zip(*(parts_of(label, len(headings)) for label in states), strict=True)
        return {x: np.fromiter(part, object)[numbers] for x, part in zip(headings, parts, strict=True)}
    found, stride = {}, len(states)
    for heading, values in zip(headings, states.values, strict=True):
        stride //= len(values)
        places = numbers // stride % len(values)
        plain = isinstance(values, range) or set(map(type, values)) <= {int, float}
        found[heading] = np.array(values)[places] if plain else column(f"value of {heading}", values, places)
    return found


def variable_headings(headings: Sequence[Any]) -> list[Any]:
    """The headings before `action`, if they stand in for a column `state`."""
    found = list(map(cells.heading, headings))
    if "state" in found or "action" not in found:
        return []
    before = [
        x for x in headings[: found.index("action")] if cells.plain(x) and cells.heading(x) not in RESERVED
    ]
    # One column alone is more likely to be the state under another heading, unless we wrote the table.
    return before if len(before) > 1 or {"value", "cost"} & set(found) else []


def with_variables(columns: Columns, headings: Sequence[Any]) -> Columns:
    """The `form` of a policy's table."""
    named = {cells.heading(heading): name for name, theirs in columns.given.items() for heading in theirs}
    if "state" in columns.given:
        return columns
    variables = variable_headings([named.get(cells.heading(heading), heading) for heading in headings])
    return replace(columns, given={**columns.given, "state": variables}) if variables else columns


def by_variables(policy: Any, domain: Domain) -> Any:
    """What `read_policy` gave, with each state's values in the order of the model's variables."""
    if isinstance(policy, list) and policy and isinstance(policy[0], ByVariables):
        return [by_variables(step, domain) for step in policy]
    if not (isinstance(policy, ByVariables) and (headings := headings_of(domain))):
        return policy
    order, theirs = [], list(policy.headings)
    for heading in headings:
        places = [at for at, x in enumerate(theirs) if cells.plain(x) == cells.plain(heading)]
        places += [at for at, x in enumerate(theirs) if cells.heading(x) == cells.heading(heading)]
        if not places:
            raise ValueError(
                f"the policy has no column {heading!r} before its actions, only {theirs}. "
                f"Name the columns of {', '.join(headings)} with columns={{'state': [HEADING, ...]}}"
            )
        order.append(places[0])
    if order == list(range(len(theirs))):
        return policy
    arranged = {tuple(state[at] for at in order): choice for state, choice in policy.items()}
    if len(arranged) < len(policy):
        others = ", ".join(repr(x) for at, x in enumerate(theirs) if at not in order)
        raise ValueError(f"the policy depends on {others}, which the model's variables do not include")
    return arranged

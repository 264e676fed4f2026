"""Ask a user's function about each state."""

import ast
from collections.abc import Callable
from typing import Any

from rl_agents.policies.domain import Domain
from rl_envs.model.labels import END, UNKNOWN


def answers(function: Callable[[Any], Any], domain: Domain) -> dict[int, Any]:
    """By state number. Terminal states are left out, and so are those that we add to a table's own."""
    state = domain.states.__getitem__ if domain.named else domain.numberings()[0].element
    live = range(domain.shape[0]) if domain.terminal is None else (~domain.terminal).nonzero()[0].tolist()
    asked = {row: state(row) for row in live}
    asked = {row: s for row, s in asked.items() if not (isinstance(s, str) and s in (END, UNKNOWN))}
    states = list(asked.values())
    # A file gives "8" for 8. A function that is written for 8 fails on the text, or tells no states apart.
    try:
        found = list(map(function, states))
    except (TypeError, LookupError):
        if not (found := _by_value(function, states)):
            raise
    else:
        if all(str(answer) == str(found[0]) for answer in found):
            found = _by_value(function, states) or found
    return dict(zip(asked, found, strict=True))


def _by_value(function: Callable[[Any], Any], states: list[Any]) -> list[Any]:
    """The answers for the numbers or tuples that text labels spell; none unless it takes them all."""
    if not all(isinstance(state, str) for state in states):
        return []
    try:
        return list(map(function, [ast.literal_eval(state) for state in states]))
    except Exception:  # it is written for the text
        return []

"""Ask a user's function about each state."""

import ast
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.spaces import Numbering
from rl_envs.model.labels import END, UNKNOWN
from rl_envs.model.rounding import TOLERANCE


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


def of_observation(policy: Any, actions: Numbering) -> Callable[[Any], np.ndarray] | None:
    """A policy on a Box, as a function from one observation to (A,) probabilities. None if it is uniform."""
    if isinstance(policy, str) and policy == "uniform":
        return None
    if not (hasattr(policy, "predict") or callable(policy)):
        raise TypeError(
            f'on a Box a policy is "uniform", a function of the observation or an agent, not {policy!r:.100}'
        )
    return partial(_shares, policy, actions)


def _shares(policy: Any, actions: Numbering, observation: Any) -> np.ndarray:
    predicts, shares = hasattr(policy, "predict"), np.zeros(actions.size)
    answer = policy.predict(observation, deterministic=True)[0] if predicts else policy(observation)
    for action, share in answer.items() if isinstance(answer, Mapping) else [(answer, 1.0)]:
        shares[actions.number(int(action) if isinstance(action, np.bool_) else action)] = share
    if not (shares.min() >= 0 and abs(shares.sum() - 1) <= TOLERANCE):
        raise ValueError(
            f"the policy's probabilities must add up to 1, but at {observation} they are {answer}"
        )
    return shares

"""Bring an agent's file from an earlier format up to the present one."""

from typing import Any

import numpy as np

from rl_agents.learning.control.expected_sarsa import ExpectedSarsa
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.parts.exploration import EpsilonGreedy
from rl_agents.learning.parts.schedules import Harmonic
from rl_agents.policies.domain import Domain
from rl_agents.policies.forms import Weights
from rl_agents.policies.reader import PolicyTable


def from_format_1(kind: type, env: Env, parameters: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Change the `parameters` and `arrays` of a learner of this `kind` in place."""
    if kind is ExpectedSarsa:  # None stood for the defaults of the time
        parameters["target"] = next(
            given
            for given in (parameters["target"], parameters["explore"], EpsilonGreedy(Harmonic(1)))
            if given is not None
        )
        if parameters["explore"] is None:
            parameters["explore"] = EpsilonGreedy(0.3)
    if issubclass(kind, Predictor) and (advised := (domain := Domain.of_env(env)).advised) is not None:
        # A predictor kept to Taxi's masks, so the policy that it has been evaluating is the masked one.
        for name in (name for name in arrays if name.endswith("explorer.table")):
            arrays[name] = PolicyTable(Weights(arrays[name]), domain._replace(legal=advised)).table
        followed = arrays["core.rule.policy.explorer.table"]
        parameters["policy"] = arrays.get("core.rule.target.explorer.table", followed)
        if parameters.get("behaviour") is not None:
            parameters["behaviour"] = followed

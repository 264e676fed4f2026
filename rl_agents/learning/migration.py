"""Bring an agent's file from an earlier format up to the present one."""

from typing import Any

import numpy as np

from rl_agents.learning.control.optimistic_planning import blank_plan
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.engine.run import Env
from rl_agents.learning.engine.saving import Arrays
from rl_agents.learning.parts.exploration import EpsilonGreedy
from rl_agents.learning.parts.schedules import Harmonic
from rl_agents.policies.domain import Domain
from rl_agents.policies.forms import ActionWeights
from rl_agents.policies.reader import PolicyTable


def from_format_1(kind: type, env: Env, parameters: dict[str, Any], arrays: Arrays) -> Arrays:
    """The arrays of a learner of this `kind` under their present names. `parameters` are changed in place."""
    arrays, names = _renamed(arrays), [cls.__name__ for cls in kind.__mro__]
    if kind.__name__ == "ExpectedSarsa":  # None stood for the defaults of the time
        given = parameters["target"], parameters["explore"], EpsilonGreedy(Harmonic(1))
        parameters["target"] = next(explorer for explorer in given if explorer is not None)
        parameters["explore"] = EpsilonGreedy(0.3) if given[1] is None else given[1]
    if "OptimisticPlanning" in names:
        # Its counts and Q stay. The values that it explored by follow from the counts, in the next few steps.
        plan, outcomes, shape = blank_plan(), arrays["rule.model.outcomes"], arrays["rule.hopes"].shape
        plan.lowest, plan.highest = (
            outcomes["reward"].min(initial=np.inf),
            outcomes["reward"].max(initial=-np.inf),
        )
        plan.ends = outcomes["terminated"].any()
        arrays |= {f"rule.{name}": np.zeros(shape) for name in ("squares", "plain")}
        arrays["rule.optimistic"] = arrays["rule.hopes"]
        arrays |= {"rule.best": np.zeros((shape[0], 2)), "rule.plan": np.asarray(plan)}
    if issubclass(kind, Predictor) and (domain := Domain.of_env(env)).advised is not None:
        # A predictor kept to Taxi's masks, so the policy that it has been evaluating is the masked one.
        masked = domain._replace(legal=domain.advised)
        for name in [name for name in arrays if name.endswith("explorer.table")]:
            arrays[name] = PolicyTable(ActionWeights(arrays[name]), masked).table
        followed = arrays["rule.policy.explorer.table"]
        parameters["policy"] = arrays.get("rule.target.explorer.table", followed)
        if parameters.get("behaviour") is not None:
            parameters["behaviour"] = followed
    return arrays


def _renamed(arrays: Arrays) -> Arrays:
    """Format 1 named each array by the first path of fields that reached it, and held buffers whole."""
    experience = next(name for name in arrays if name.endswith(".random.words")).rpartition(".random")[0]
    found: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if "finished_reward" in (array.dtype.names or ()):
            name = "experience.clock"
        elif name.startswith(f"{experience}."):
            name = "experience" + name.removeprefix(experience)
        elif name.endswith(".rows") and (fill := arrays.get(name.removesuffix("rows") + "fill")) is not None:
            name, array = name.removesuffix(".rows"), array[: fill["used"]]
        found[name.removeprefix("core.")] = array
    return found

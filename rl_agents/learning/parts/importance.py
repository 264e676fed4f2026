"""Importance sampling: learning about a target policy from the actions of a behaviour policy.

Sutton and Barto, sections 5.5 to 5.9. The ratios for Q(s_t, a_t) run from t + 1, because a_t is given;
those for V(s_t) run from t.
"""

from rl_agents.learning.parts.experience import Policy
from rl_envs.jit import compiled


@compiled
def ratio(target: float, behaviour: float) -> float:
    """target / behaviour. It is 0 for an action that the behaviour policy could not have taken."""
    return target * (behaviour > 0) / (behaviour + (behaviour <= 0))


@compiled
def ratio_of(target: Policy, behaviour: Policy, state: int, action: int) -> float:
    """The ratio of two fixed policies."""
    wanted = target.probability(target.explorer.table, state, action)
    return ratio(wanted, behaviour.probability(behaviour.explorer.table, state, action))

"""Learn from a log of past decisions: improve on them, fit a model or a reward, or judge a policy."""

from rl_agents.offline.collecting import collect
from rl_agents.offline.estimating import Estimate, estimate
from rl_agents.offline.fitting import FittedMDP, fit_mdp, fit_policy
from rl_agents.offline.improving import Improvement, improve
from rl_agents.offline.inverse import InferredReward, inverse_rl
from rl_agents.offline.log import Log
from rl_agents.policies.files import read_policy

__all__ = [
    "Estimate",
    "FittedMDP",
    "Improvement",
    "InferredReward",
    "Log",
    "collect",
    "estimate",
    "fit_mdp",
    "fit_policy",
    "improve",
    "inverse_rl",
    "read_policy",
]

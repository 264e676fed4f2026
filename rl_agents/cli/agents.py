"""Agents as the command line names them: `q-learning:alpha=0.1,epsilon=0.05`."""

import inspect
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import rl_agents as rl
from rl_agents import notation
from rl_envs import checks

AGENTS = {
    "value-iteration": "ValueIteration",
    "monte-carlo": "MonteCarlo",
    "off-policy-monte-carlo": "OffPolicyMonteCarlo",
    "sarsa": "Sarsa",
    "sarsa-lambda": "SarsaLambda",
    "expected-sarsa": "ExpectedSarsa",
    "q-learning": "QLearning",
    "double-q-learning": "DoubleQLearning",
    "q-lambda": "QLambda",
    "tree-backup": "TreeBackup",
    "dyna-q": "DynaQ",
    "prioritized-sweeping": "PrioritizedSweeping",
    "optimistic-planning": "OptimisticPlanning",
    "posterior-sampling": "PosteriorSampling",
    "ucbvi": "UCBVI",
    "differential-q-learning": "DifferentialQLearning",
    "reinforce": "Reinforce",
    "actor-critic": "ActorCritic",
    "monte-carlo-prediction": "MonteCarloPrediction",
    "td": "TD",
    "td-lambda": "TDLambda",
    "lambda-return": "LambdaReturn",
    "lstd": "LSTD",
    "tdc": "TDC",
    "bandit": "Bandit",
    "thompson-sampling": "ThompsonSampling",
    "kl-ucb": "KLUCB",
    "gradient-bandit": "GradientBandit",
    "exp3": "Exp3",
    "explore-then-commit": "ExploreThenCommit",
    "lin-ucb": "LinUCB",
    "linear-thompson": "LinearThompson",
}
SB3 = {"ppo": "PPO", "dqn": "DQN", "a2c": "A2C"}


def parse(
    text: str, gamma: float | None, brief: bool = False, task: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The makers that `text` stands for, by name: one, or a grid where a value is a [list].

    A `brief` name gives only the values from lists. An off-policy predictor gets what it takes of `task`.
    """
    from rl_agents.experiments.variants import PARTS, SHORTHAND, setting

    kind, _, listed = (part.strip() for part in text.partition(":"))
    maker = _maker(kind.lower().replace("_", "-"))
    parameters = notation.pairs(re.sub(r"lambda(?= *=)", "lam", listed), PARTS | {"none": type(None)})
    known = [name for name in inspect.signature(maker).parameters if name not in ("env", "seed")]
    known += list(SHORTHAND) if "explore" in known else []
    for name in parameters:
        if name not in known:
            raise ValueError(f"{kind} has no parameter {name!r}: it has {', '.join(known)}")
    fixed = [setting(name, value) for name, value in parameters.items() if not isinstance(value, list)]
    given: dict[str, Any] = {} if gamma is None else {"gamma": gamma}
    if task and "behaviour" in known:
        given |= {name: value for name, value in task.items() if name in known}
    return rl.grid(maker, kind if brief else " ".join([kind, *fixed]), **given | parameters)


def _maker(kind: str) -> Any:
    if kind in AGENTS:
        return getattr(rl, AGENTS[kind])
    if kind not in SB3:
        raise ValueError(f"there is no agent {kind!r}{checks.suggestion(kind, AGENTS | SB3)}")
    try:
        import stable_baselines3
    except ImportError:
        raise ImportError(
            f'{kind} needs Stable-Baselines3: install the extra with pip install ".[sb3]"'
        ) from None
    return partial(getattr(stable_baselines3, SB3[kind]), "MlpPolicy", device="cpu")

"""Inverse reinforcement learning: the reward that explains a log."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rl_agents.offline.free_rewards import FreeLikelihood
from rl_agents.offline.likelihood import Likelihood
from rl_agents.offline.log import Log, check_log
from rl_agents.offline.matching import matched_pairs
from rl_agents.offline.reward_features import feature_matrix, spans
from rl_agents.planning import SoftSolution, solve
from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.horizon import blank_policy
from rl_agents.planning.criteria.soft import check_ending
from rl_agents.problems import Problem, model_of
from rl_envs import MDP, checks
from rl_envs.model.function import NotStored


@dataclass(frozen=True, eq=False, repr=False)
class InferredReward(SoftSolution):
    """What `inverse_rl` finds: a reward, and its solution at temperature 1, which serves as a policy.

    - `V`: (S,) the values under that reward, entropy included.
    - `value`: V averaged over the start distribution.
    - `error_bound`: that of V, given the reward. It says nothing of the log's noise.
    - `method`: how the weights were found.
    - `iterations`: the steps that this took.
    - `temperature`: 1. Any other would only scale the reward.
    - `reward`: (S, A), in the order of `states` and `actions`. It is 0 where masked or terminal.
    - `weights`: (d,), or a Series by the columns of a DataFrame of features. With no features, `reward`.
    - `agreement`: the share of the logged actions that are the likeliest under this reward. If it is far
      below what `fit_policy` would get, the features do not explain the log.
    - `model`: the problem with this reward in place of its own, and the gamma that was used.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> found = rl.inverse_rl(env, rl.collect(env, rl.solve(env), episodes=20, seed=0))
    >>> rl.solve(found.model).action("dry")
    'water'
    """

    reward: np.ndarray
    weights: Any
    agreement: float
    model: MDP = field(repr=False)

    def __repr__(self) -> str:
        return f"<InferredReward: agrees with {self.agreement:.1%} of the logged actions>\n{self.weights}"


def inverse_rl(
    problem: Problem,
    log: Log,
    features: Any = None,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    penalty: float = 0.01,
) -> InferredReward:
    """The reward that best explains a log's actions, by Ziebart's maximum causal entropy.

    The demonstrator is taken to follow `solve(temperature=1)` for a reward that is a weighted sum of
    features. A fit that does not converge is an error.

    - `problem`: an MDP, an environment that has a model, or a toy-text `P`. Its rewards and start are unused.
    - `log`: the demonstrations, matched by label. They need no rewards, and may start and be cut anywhere.
    - `features`: (S, d) or (S, A, d) numbers, or a DataFrame with a row for each state or (state, action).
      A state's count on leaving it or, if only terminal states have them, on entry. None gives each state
      and action a weight of its own.
    - `gamma`: the demonstrator's discount. The default is 1 with a horizon, else the model's, else 0.99.
    - `horizon`: a deadline that the demonstrator planned for. A time limit that only cut the log is none.
    - `penalty`: keeps weights finite where the log never shows an action. It is the precision of a Gaussian
      prior on each weight times its feature's range.

    >>> import gymnasium as gym, pandas as pd, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> log = rl.collect(env, rl.solve(env, temperature=0.5), episodes=200, seed=0)
    >>> features = pd.DataFrame({"thriving": {"healthy": 1, "dry": 0, "overwatered": 0}})
    >>> bool(rl.inverse_rl(env, log, features).weights["thriving"] > 0)
    True
    """
    check_log(log, rewards=False)
    mdp, penalty = model_of(problem), checks.positive("penalty", penalty)
    if not mdp.stored:
        raise NotStored("inverse_rl")
    gamma, horizon, _ = Criterion.of(mdp, gamma, horizon, False)
    counts, live = _counts(log, mdp, horizon), mdp.mask & ~mdp.terminal[:, None]
    if gamma == 1 and not horizon:
        check_ending(mdp)
    X = feature_matrix(features, mdp)
    scale = spans(X, live.ravel())
    kind = FreeLikelihood if features is None and gamma < 1 and not horizon else Likelihood
    likelihood = kind(mdp, X.multiply(1 / scale).tocsr(), counts, gamma, horizon, penalty)
    found = likelihood.maximum()
    reward, initial = likelihood.reward(found.weights), None if horizon else found.optimum.values[0]
    weights = reward if features is None else _named(found.weights / scale, features)
    paid = mdp.outcomes._replace(reward=reward.ravel()[mdp.outcome_pairs()], spread=np.empty(0))
    model = replace(mdp, storage=paid, gamma=gamma)
    best = solve(model, gamma=gamma, horizon=horizon, temperature=1, initial=initial)
    parts: Any = vars(best) | {"method": "Newton's method", "iterations": likelihood.steps}
    likeliest = best.policy.reshape(counts.shape).argmax(axis=2, keepdims=True)
    agreement = float(np.take_along_axis(counts, likeliest, 2).sum() / counts.sum())
    return InferredReward(**parts, reward=reward, weights=weights, agreement=agreement, model=model)


def _counts(log: Log, mdp: MDP, horizon: int | None) -> np.ndarray:
    """(T, S, A) or (1, S, A): how often each action was chosen."""
    if horizon and log.loose:
        raise ValueError(
            "a horizon needs episodes: loose transitions do not say at which step they were made"
        )
    if horizon and (longest := log.lengths.max()) > horizon:
        raise ValueError(f"the log has an episode of {longest:,} steps, but the horizon is {horizon:,}")
    counts = blank_policy(horizon or 1, *mdp.mask.shape, dtype=np.float64)
    np.add.at(counts.ravel(), matched_pairs(log, mdp) + (log.times * mdp.mask.size if horizon else 0), 1.0)
    counts[:, mdp.terminal] = 0
    if not counts.any():
        raise ValueError(
            "the log shows no choice: all its steps are in states that are terminal in the model"
        )
    return counts


def _named(weights: np.ndarray, features: Any) -> Any:
    if not hasattr(features, "columns"):
        return weights
    import pandas as pd

    return pd.Series(weights, features.columns, name="weight")

"""Importance sampling, as in Sutton and Barto, sections 5.5 and 5.9."""

import math

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.log import Log
from rl_agents.offline.weights import ImportanceWeights, effective_size, rescaled

FEW = 5  # effective episodes. Under that, unequal weights are too few to show how unequal they can be.
NOISE = 1.5  # standard errors by which the weights may fall short of their mean by chance
MOSTLY_MISSING = 0.5  # of the weight, beyond which the logged returns say little of the policy's


def importance_sampling(
    log: Log, weights: ImportanceWeights, gamma: float, method: str, bootstrap: Bootstrap, span: np.ndarray
) -> tuple[float, np.ndarray]:
    """The estimate and its margins. `span` is the least and the most that an episode is thought to return."""
    logs, returns = weights.after(), weights.returns(log, gamma)
    if method == "weighted":
        shares, _ = rescaled(logs)
        shares /= shares.sum() or 1.0
        value = float(shares @ returns)
        terms, reach = shares * (returns - value), span - value
    else:
        terms = _weighted_returns(log, weights, gamma, method) / log.n_episodes
        value, reach = float(terms.sum()), span
        if method == "per_decision" and 0 < gamma < 1:
            # Weights hardly matter once nine tenths of the discounted future has passed.
            logs = weights.after(1 + math.log(0.1) / math.log(gamma))
        elif method == "per_decision" and gamma == 0:
            logs = weights.after(1)

    # Weights average 1. What they lack beyond their own noise is on episodes that the log did not happen on.
    size, (scaled, top) = effective_size(logs), rescaled(logs)
    scale = math.exp(min(top, 300)) / log.n_episodes
    missing = max(1 - scale * (scaled.sum() + NOISE * scaled.std() * math.sqrt(log.n_episodes)), 0)
    if size < min(FEW, log.n_episodes - 1e-9) or missing > MOSTLY_MISSING:
        return value, np.array([-math.inf, math.inf])
    # One more episode: as far out as any so far, or of a typical weight and with an extreme return.
    weight = 1 / (size + 1)
    unseen = np.array([min(weight * reach[0], terms.min()), max(weight * reach[1], terms.max())])
    unseen -= terms.mean()
    margins = bootstrap.margins(terms, unseen, log.n_episodes)
    return value, margins + missing * np.array([min(reach[0], 0), max(reach[1], 0)])


def _weighted_returns(log: Log, weights: ImportanceWeights, gamma: float, method: str) -> np.ndarray:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if method == "ordinary":
            returns = weights.returns(log, gamma)
            terms = np.sign(returns) * np.exp(weights.after() + np.log(np.abs(returns)))
        else:
            reward = log.reward[weights.steps]
            discounted = weights.logs + np.where(weights.time > 0, weights.time * np.log(gamma), 0)
            terms = weights.by_episode(np.sign(reward) * np.exp(discounted + np.log(np.abs(reward))))
        if not np.abs(terms).sum() < 1e300:
            raise ValueError(
                f"the {method!r} estimate is too large for a float, and so meaningless. Check the logged "
                'probabilities, or use "weighted", "doubly_robust" or "model"'
            )
    return terms

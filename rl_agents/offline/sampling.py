"""Importance sampling, as in Sutton and Barto, sections 5.5 and 5.9."""

import math

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.weights import ImportanceWeights, effective_size, rescaled

FEW = 5  # effective episodes. Under that, unequal weights are too few to show how unequal they can be.
NOISE = 1.5  # standard errors by which the weights may fall short of their mean by chance
MOSTLY_MISSING = 0.5  # of the weight, beyond which the logged returns say little of the policy's


def importance_sampling(
    weights: ImportanceWeights, method: str, bootstrap: Bootstrap, span: np.ndarray
) -> tuple[float, np.ndarray]:
    """The estimate and its margins. `span` is the least and the most that an episode is thought to return."""
    logs, returns, gamma, episodes = weights.after(), weights.returns, weights.gamma, len(weights.returns)
    if method == "weighted":
        shares, _ = rescaled(logs)
        shares /= shares.sum() or 1.0
        value = float(shares @ returns)
        terms, reach = shares * (returns - value), span - value
    else:
        terms = _weighted_returns(weights, method) / episodes
        value, reach = float(terms.sum()), span
        if method == "per_decision" and gamma < 1:
            # Weights hardly matter once nine tenths of the discounted future has passed.
            logs = weights.after(1 + math.log(0.1) / math.log(gamma) if gamma else 1)

    # Weights average 1. What they lack beyond their own noise is on episodes that the log did not happen on.
    size, (scaled, top) = effective_size(logs), rescaled(logs)
    scale = math.exp(min(top, 300)) / episodes
    missing = max(1 - scale * (scaled.sum() + NOISE * scaled.std() * math.sqrt(episodes)), 0)
    if size < min(FEW, episodes - 1e-9) or missing > MOSTLY_MISSING:
        return value, np.array([-math.inf, math.inf])
    # One more episode: as far out as any so far, or of a typical weight and with an extreme return.
    weight = 1 / (size + 1)
    unseen = np.array([min(weight * reach[0], terms.min()), max(weight * reach[1], terms.max())])
    unseen -= terms.mean()
    margins = bootstrap.margins(terms, unseen, episodes)
    return value, margins + missing * np.array([min(reach[0], 0), max(reach[1], 0)])


def _weighted_returns(weights: ImportanceWeights, method: str) -> np.ndarray:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if method == "ordinary":
            terms = _times(weights.returns, weights.after())
        else:
            discounts = np.where(weights.time > 0, weights.time * np.log(weights.gamma), 0)
            terms = weights.by_episode(_times(weights.reward, weights.logs + discounts))
        if not np.abs(terms).sum() < 1e300:
            raise ValueError(
                f"the {method!r} estimate is too large for a float, and so meaningless. Check the logged "
                'probabilities, or use "weighted", "doubly_robust" or "model"'
            )
    return terms


def _times(values: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """`values * exp(logs)`, even where `exp(logs)` alone would overflow."""
    return np.sign(values) * np.exp(logs + np.log(np.abs(values)))

"""Off-policy evaluation: what a policy would earn, judged from a log that another policy made.

The importance sampling estimates follow Sutton and Barto, sections 5.5 and 5.9. "doubly_robust" is the
weighted form of Thomas and Brunskill (2016).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.chain import Chain
from rl_agents.offline.fitting import check_log, fit_policy
from rl_agents.offline.log import Log
from rl_agents.offline.weights import Weights, effective_size, rescaled
from rl_agents.policies.reader import PolicyTable
from rl_envs import checks

METHODS = "model", "doubly_robust", "weighted", "per_decision", "ordinary"
NEGLIGIBLE = 1e-6
RARE_GAPS = 0.05  # the chance of leaving the log that passes by default
OFTEN = 10  # visits to a state per action, after which an untried action is no accident
Answer = tuple[float, np.ndarray]  # a value, and how far its interval reaches below and above


@dataclass(frozen=True)
class Estimate:
    value: float  # the expected discounted return from the log's starting states
    interval: tuple[float, float]
    effective_sample_size: float  # of the episodes' importance weights, whatever the method
    method: str
    horizon: int | None  # the number of steps that `value` covers; None is for whole episodes
    unsupported: float  # the discounted chance that the policy does something that the log never tried


def estimate(
    log: Log,
    policy: Any,
    *,
    gamma: float,
    method: str = "model",
    horizon: float | None = None,
    behaviour: Any = None,
    max_unsupported: float | None = None,
    confidence: float = 0.95,
    resamples: int = 500,
    seed: int | None = 0,
) -> Estimate:
    """The value of `policy`, with a bootstrap interval over episodes.

    - `policy`: any form that `evaluate` takes. A bare array is in the order of `log.states` and
      `log.actions`, and the rest are matched by label.
    - `method`: "model" evaluates the policy in the counted model, and relies on the state holding all that
      matters. "ordinary", "weighted" and "per_decision" importance sampling rely on the behaviour's
      probabilities instead. "doubly_robust" corrects the first with the second.
    - `horizon`: by default as far as the log shows; `math.inf` is for whole episodes. Importance sampling
      cannot look past the shortest truncated episode.
    - `behaviour`: the policy that made the log. By default the logged probabilities, or else frequencies.
    - `max_unsupported`: the highest chance allowed that the policy does something that the log never tried.
      By default that is 5% in states with fewer than ten visits per action, and none in others. The
      interval widens by that share of the range of logged returns.
    """
    check_log(log)
    gamma = checks.number("gamma", gamma, 0, 1)
    sampling = checks.choice("method", method, METHODS) not in ("model", "doubly_robust")
    confidence = checks.number("confidence", confidence, 0.5, 0.999)
    bootstrap = Bootstrap(
        log.n_episodes, checks.integer("resamples", resamples, 20, 100_000), confidence, seed
    )
    horizon = _horizon(log, horizon, sampling)

    target = PolicyTable(policy, log.domain).stationary()
    chain = Chain(log, target.table, gamma, horizon)
    unsupported = _unsupported(chain, target, max_unsupported)
    weights = Weights(log, target.table[log.state, log.action], _behaviour(log, behaviour), horizon)
    if sampling:
        value, margins = _importance_sampling(log, weights, gamma, method, bootstrap)
    else:
        value, margins = _model_based(chain, weights, method, bootstrap)
    if unsupported:
        returns = np.hstack(
            [_returns(log, weights, gamma), chain.assumed, [] if sampling else chain.values()]
        )
        margins += unsupported * (np.array([returns.min(), returns.max()]) - chain.assumed)
    low, high = (value + margins).tolist()
    steps = None if horizon == math.inf else int(horizon)
    return Estimate(float(value), (low, high), effective_size(weights.after()), method, steps, unsupported)


def _horizon(log: Log, given: float | None, sampling: bool) -> float:
    cut = log.lengths[log.truncated]
    seen = int(cut.min()) if len(cut) and sampling else math.inf
    if given is None:
        # A model carries a cut episode on, so only a cut that no episode got past limits what the log shows.
        return (
            min(seen, int(cut.max())) if len(cut) and (sampling or cut.max() == log.lengths.max()) else seen
        )
    horizon = given if given == math.inf else checks.integer("horizon", given, 1, 10_000_000)
    if horizon > seen:
        raise ValueError(
            f"an episode was truncated after {seen:,} steps, and importance sampling cannot look further: "
            'shorten the horizon, or use the method "model" or "doubly_robust"'
        )
    return horizon


def _unsupported(chain: Chain, policy: PolicyTable, most: float | None) -> float:
    log, states = chain.log, chain.states
    policy.refuse((chain.number >= 0) & ~policy.table.any(axis=1) & log.counts.any(axis=1))
    chance = min(max(chain.chance_of_leaving(), 0.0), 1.0)
    if most is None:
        visits = log.counts[states[chain.leaving > 0]].sum(axis=1)
        most = NEGLIGIBLE if (visits >= OFTEN * len(log.actions)).any() else RARE_GAPS
    if chance > checks.number("max_unsupported", most, 0, 1):
        raise ValueError(
            f"the log cannot support this policy: it never tried {chain.gaps(policy.actions)}. The policy "
            f"gets there with a chance of {chance:.2g}; to accept that, set max_unsupported above it"
        )
    return chance


def _behaviour(log: Log, given: Any) -> np.ndarray:
    """The probability with which each logged action was chosen."""
    if given is None:
        return fit_policy(log).ravel()[log.pair] if log.probability is None else log.probability
    found = PolicyTable(given, log.domain).stationary().table[log.state, log.action]
    if not found.all():
        state, action = log.states[log.state[found.argmin()]], log.actions[log.action[found.argmin()]]
        raise ValueError(f"behaviour never takes {action!r} in state {state!r}, but the log does")
    return found


def _returns(log: Log, weights: Weights, gamma: float) -> np.ndarray:
    return weights.by_episode(gamma**weights.time * log.reward[weights.steps])


def _importance_sampling(
    log: Log, weights: Weights, gamma: float, method: str, bootstrap: Bootstrap
) -> Answer:
    logs = weights.after()
    size, returns = effective_size(logs), _returns(log, weights, gamma)
    if method == "weighted":
        scaled, _ = rescaled(logs)
        if not size:
            return 0.0, bootstrap.margins(scaled, size)
        value = scaled @ returns / scaled.sum()
        return value, bootstrap.margins(
            bootstrap.sums(scaled * returns) / bootstrap.sums(scaled) - value, size
        )

    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if method == "ordinary":
            terms = np.sign(returns) * np.exp(logs + np.log(np.abs(returns)))
        else:
            reward = log.reward[weights.steps]
            discounted = weights.logs + np.where(weights.time > 0, weights.time * np.log(gamma), 0)
            terms = weights.by_episode(np.sign(reward) * np.exp(discounted + np.log(np.abs(reward))))
            if gamma < 1:  # weights hardly matter once nine tenths of the discounted future has passed
                size = effective_size(weights.after(1 + np.log(0.1) / np.log(gamma)))
        if not np.abs(terms).sum() < 1e300:
            raise ValueError(
                f"the {method!r} estimate is too large for a float, and so meaningless. Check the logged "
                'probabilities, or use "weighted", "doubly_robust" or "model"'
            )
    return terms.mean(), bootstrap.margins(bootstrap.sums(terms) / len(terms) - terms.mean(), size)


def _model_based(chain: Chain, weights: Weights, method: str, bootstrap: Bootstrap) -> Answer:
    V, episodes = chain.values(), chain.log.n_episodes
    # What the log never tried counts as a typical state; the interval allows for the extremes.
    chain.assumed = float(np.average(V, weights=chain.log.counts[chain.states].sum(axis=1)))
    V = chain.values() if chain.leaving.any() else V
    value, resampled = chain.start @ V, chain.resampled(bootstrap)
    # The extra tries are there for their spread. They also shift the resamples, which means nothing.
    margins = bootstrap.margins(resampled - np.median(resampled), episodes)
    if method == "model":
        return value, margins

    surprises = chain.surprises(V)[weights.steps]
    terms = V[chain.starts] / episodes + weights.by_episode(
        chain.gamma**weights.time * weights.shares() * surprises
    )
    # The model's doubt stays, because where the weights die out nothing corrects it.
    own = bootstrap.margins(bootstrap.sums(terms) - terms.sum(), episodes)
    return terms.sum(), np.hypot(margins, own) * [-1, 1]

"""Off-policy evaluation: what a policy would earn, judged from a log that another policy made.

"doubly_robust" is the weighted form of Thomas and Brunskill (2016).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.log import Log, check_log
from rl_agents.offline.model_based import ModelEstimate
from rl_agents.offline.sampling import importance_sampling
from rl_agents.offline.support import check_support
from rl_agents.offline.weights import ImportanceWeights, effective_size
from rl_agents.policies.reader import PolicyTable
from rl_agents.progress import progress_bar
from rl_envs import checks
from rl_envs.model.reach import distances

METHODS = "model", "doubly_robust", "weighted", "per_decision", "ordinary"
ROUNDING = 1e-3  # the relative difference within which a logged probability is the policy's own


@dataclass(frozen=True)
class Estimate:
    """What `estimate` returns.

    - `value`: the expected discounted return from the start.
    - `interval`: for that value. An end is infinite where the log cannot bound it.
    - `effective_sample_size`: of the episodes' importance weights, whatever the method.
    - `method`: the one that was used.
    - `horizon`: the number of steps that `value` covers; None is for whole episodes.
    - `unsupported`: the discounted chance that the policy does something that the log never tried.
    - `optimism`: how much further down the interval reaches because the policy may have been chosen from this
      very log.

    >>> import rl_agents as rl
    >>> log = rl.collect("KArmedBandit-v0", episodes=50, max_steps=4, seed=0)
    >>> rl.estimate(log, "uniform", gamma=1).horizon
    4
    """

    value: float
    interval: tuple[float, float]
    effective_sample_size: float
    method: str
    horizon: int | None
    unsupported: float
    optimism: float


def estimate(
    log: Log,
    policy: Any,
    *,
    gamma: float,
    method: str = "model",
    horizon: float | None = None,
    start: Any = None,
    behaviour: Any = None,
    max_unsupported: float | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int | None = 0,
    progress: bool = False,
) -> Estimate:
    """The value of `policy`, with a bootstrap interval over episodes.

    - `log`: what another policy did, or this one.
    - `policy`: any form that `evaluate` takes. A bare array is in the order of `log.states` and
      `log.actions`, and the rest are matched by label.
    - `gamma`: the discount.
    - `method`: "model" evaluates the policy in the counted model, and relies on the state holding all that
      matters. "ordinary", "weighted" and "per_decision" importance sampling rely on the behaviour's
      probabilities instead. "doubly_robust" corrects the first with the second.
    - `horizon`: by default as far as the log shows; `math.inf` is for whole episodes. Importance sampling
      cannot look past the shortest truncated episode.
    - `start`: a state, or {state: probability}, for the method "model". By default, where the log's episodes
      start. Loose transitions need one.
    - `behaviour`: the policy that made the log. By default the logged probabilities, or else frequencies.
    - `max_unsupported`: the highest chance allowed that the policy does something that the log never tried.
      By default that is 5% in states with fewer than ten visits per action, and none in others, but a policy
      that could have made the log always passes. The interval widens by that share of the range of returns.
    - `confidence`: that of the interval.
    - `resamples`, `seed`: the size and the seed of the bootstrap.
    - `progress`: show a bar on standard error.

    >>> import rl_agents as rl
    >>> log = rl.collect("KArmedBandit-v0", episodes=500, max_steps=1, seed=0)
    >>> low, high = rl.estimate(log, [0], gamma=1).interval
    >>> low < 0.4 < high
    True
    """
    from scipy.special import ndtri

    check_log(log)
    gamma = checks.number("gamma", gamma, 0, 1)
    sampling = checks.choice("method", method, METHODS) not in ("model", "doubly_robust")
    confidence = checks.number("confidence", confidence, 0.5, 0.999)
    resamples = checks.integer("resamples", resamples, 20, 100_000)
    bootstrap = Bootstrap(log.n_episodes, resamples, confidence, seed)
    _check_start(log, start, method)
    horizon, starts = _horizon(log, horizon, sampling), log.starts(start)

    with progress_bar("Estimating", progress) as show:
        model, target = CountedModel(log), PolicyTable(policy, log.domain).stationary()
        shares = target.table[model.state, model.action]
        reached = _reached(model, shares, starts)
        target.refuse(reached & ~target.table.any(axis=1) & (model.visits > 0))
        chosen, logged = shares[model.pair_of_step], _behaviour(model, behaviour)
        weights = ImportanceWeights(log, chosen / np.maximum(logged, np.finfo(float).tiny), gamma, horizon)
        show(0.3)

        # Where the log's own policy has untried actions, those that it did try are a fair sample of them.
        gaps = np.flatnonzero(reached & (model.by_state(shares) < 1 - 1e-12))
        own = len(gaps) > 0 and np.allclose(chosen, logged, rtol=ROUNDING, atol=0)
        followed = model.frequency if own else shares
        fitted = ModelEstimate(model, followed, gamma, horizon, starts)
        unsupported = fitted.chance_of_leaving(followed)
        # True importance weights need no action to have been tried: what they lack shows in their sum.
        by_weights = sampling and (behaviour is not None or log.probability is not None)
        check_support(log, target, gaps, unsupported, max_unsupported, by_weights or not log.reward.any())
        show(0.7)

        span = np.array([min(weights.returns.min(), fitted.value), max(weights.returns.max(), fitted.value)])
        if sampling:
            value, margins = importance_sampling(weights, method, bootstrap, span)
        else:
            corrected = weights if method == "doubly_robust" else None
            value, margins = fitted.answer(bootstrap, corrected, start is None, own)
        if unsupported and not by_weights:
            values = np.append(span, [] if sampling else fitted.V[reached])
            centre = 0.0 if method in ("ordinary", "per_decision") else fitted.value
            margins += unsupported * np.array([min(values.min() - centre, 0), max(values.max() - centre, 0)])
        optimism = fitted.optimism(ndtri((1 + confidence) / 2), -margins[0])
    if not log.reward.any():  # nothing shows how large a reward would be
        margins = np.array([-math.inf, math.inf])
    low, high = (value + margins - [optimism, 0]).tolist()
    steps, size = None if horizon == math.inf else int(horizon), effective_size(weights.after())
    return Estimate(float(value), (low, high), size, method, steps, unsupported, optimism)


def _check_start(log: Log, start: Any, method: str) -> None:
    if method != "model" and (log.loose or start is not None):
        lack = "the log has none" if log.loose else "so takes no other start"
        raise ValueError(f'the method {method!r} follows whole episodes, and {lack}: use the method "model"')
    if log.loose and start is None:
        raise ValueError(
            "the log has loose transitions, which do not show where episodes start: pass start=STATE, or "
            "read it with columns={'episode': HEADING}"
        )


def _reached(model: CountedModel, shares: np.ndarray, start: np.ndarray) -> np.ndarray:
    """By state: whether the policy can get there by logged steps."""
    onward = (shares[model.pair] * model.probability > 0) & ~model.terminated
    return distances(model.state[model.pair[onward]], model.next_state[onward], start > 0) < np.inf


def _horizon(log: Log, given: float | None, sampling: bool) -> float:
    cut = log.lengths[log.truncated & (not log.loose)]
    seen = int(cut.min()) if len(cut) and sampling else math.inf
    if given is None:
        # A model carries a cut episode on, so only a cut that no episode got past limits what the log shows.
        limited = len(cut) and (sampling or cut.max() == log.lengths.max())
        return min(seen, int(cut.max())) if limited else seen
    horizon = given if given == math.inf else checks.integer("horizon", given, 1, 10_000_000)
    if horizon > seen:
        raise ValueError(
            f"an episode was truncated after {seen:,} steps, and importance sampling cannot look further: "
            'shorten the horizon, or use the method "model" or "doubly_robust"'
        )
    return horizon


def _behaviour(model: CountedModel, given: Any) -> np.ndarray:
    """The probability with which each logged action was chosen."""
    log = model.log
    if given is None:
        return model.frequency[model.pair_of_step] if log.probability is None else log.probability
    found = PolicyTable(given, log.domain).stationary().table[log.state, log.action]
    if not found.all():
        state, action = log.states[log.state[found.argmin()]], log.actions[log.action[found.argmin()]]
        raise ValueError(f"behaviour never takes {action!r} in state {state!r}, but the log does")
    return found

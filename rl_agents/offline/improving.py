"""Safe policy improvement: policy iteration that leaves the behaviour only where the log supports it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.offline.chain import Chain, Endless
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.log import Log, check_log
from rl_agents.offline.posterior import Posterior
from rl_agents.policies.domain import Domain
from rl_agents.policies.files import ByLabel, write_policy
from rl_agents.policies.labelled import Labelled, Source
from rl_agents.progress import progress_bar
from rl_envs import checks
from rl_envs.files.atomic import FileName
from rl_envs.model.labels import Labels

if TYPE_CHECKING:
    import pandas as pd

# An action is dropped if it is this many posterior standard deviations below the best. The first bar is low
# because the means are already shrunk, and the changes must also pass together. If they fail, a few clear
# ones may have been lost among many doubtful ones, so the second is tried.
EVIDENCE = 0.5, 3.0
TOGETHER = 1.64  # standard deviations by which the gain must exceed 0, which is a chance of 95%
UNSEEN = 0.25  # of the gain: what the tuning families with rare rewards gained unseen
MAX_ITERATIONS = 20
SETTLED = 0.1  # iteration stops when it adds less than this share of the gain's standard error
EVIDENCE_COLUMNS = "changed", "behaviour", "count", "advantage"


@dataclass(frozen=True, eq=False, repr=False)
class Improvement(Labelled):
    """What `improve` returns. It serves as a policy, matched by label.

    - `gain`: how much more the policy earns from the start than the behaviour that made the log.
    - `interval`: for that gain. It allows for the choice of the policy and for the estimate of the behaviour.
    - `behaviour_value`: what the behaviour earns from the start, to compare the gain with.

    >>> import rl_agents as rl
    >>> log = rl.collect("Watermelon-v0", episodes=100, seed=0)
    >>> rl.improve(log, gamma=0.9).action("dry")
    'water'
    """

    gain: float
    interval: tuple[float, float]
    behaviour_value: float
    _domain: Domain
    _pairs: dict[str, np.ndarray] = field(repr=False)  # the table's columns, with labels by number

    @cached_property
    def policy(self) -> ByLabel:
        """{state: {action: probability}}, for each state that the log acts in."""
        found: ByLabel = {}
        columns = (self._pairs[name].tolist() for name in ("state", "action", "probability"))
        for state, action, probability in zip(*columns, strict=True):
            if probability:
                found.setdefault(self.states[state], {})[self.actions[action]] = probability
        return found

    @cached_property
    def changed(self) -> tuple[Any, ...]:
        """The states in which the policy departs from the behaviour. Empty if the log supports no change."""
        return tuple(self.states[s] for s in np.unique(self._pairs["state"][self._pairs["changed"]]).tolist())

    def to_frame(self) -> "pd.DataFrame":
        """A row for each action that the log tried in each state.

        `probability` is the new policy's and `behaviour` the log's, `changed` marks the states where they
        differ, and `count` is the number of tries. `advantage` is how much better the action is than the
        behaviour's mix, if the new policy is followed afterwards.
        """
        return super().to_frame()

    def save(self, path: FileName) -> None:
        """Write `to_frame()` to `path`, a .csv, .xlsx or .parquet file that `read_policy` takes."""
        write_policy(self, path)

    def __repr__(self) -> str:
        gain = "gain {:.4g} ({:.4g} to {:.4g})".format(self.gain, *self.interval)
        if not self.changed:
            return "<Improvement: the log supports no change>"
        return f"<Improvement: {gain}, changing {len(self.changed):,} of {len(self.policy):,} states>"

    def _frame(self, column: Callable[[str, Labels, np.ndarray], Any]) -> "pd.DataFrame":
        import pandas as pd

        labels = {"state": self.states, "action": self.actions}
        return pd.DataFrame(self._pairs | {k: column(k, v, self._pairs[k]) for k, v in labels.items()})

    def _source(self, deterministic: bool = True) -> Source:
        return Source.fixed(self._domain, self._table)

    @cached_property
    def _table(self) -> np.ndarray:
        table = np.zeros(self._domain.shape)
        table[self._pairs["state"], self._pairs["action"]] = self._pairs["probability"]
        return table


def improve(
    log: Log, *, gamma: float, start: Any = None, confidence: float = 0.95, progress: bool = False
) -> Improvement:
    """A policy that departs from the logged behaviour only where the log supports it, and what it gains.

    - `log`: the steps to learn from. Its states must hold all that matters for what follows.
    - `gamma`: the discount. The gain is over whole episodes, so truncated ones are carried on.
    - `start`: a state, or {state: probability}. By default, where the log's episodes start or, for loose
      transitions, where they are.
    - `confidence`: that of the interval.
    - `progress`: show a bar on standard error.

    >>> import rl_agents as rl
    >>> log = rl.collect("Watermelon-v0", episodes=100, seed=0)
    >>> better = rl.improve(log, gamma=0.9)
    >>> better.policy["dry"], better.interval[0] > 0
    ({'water': 1.0}, True)
    """
    from scipy.special import stdtrit

    check_log(log)
    gamma, confidence = (
        checks.number("gamma", gamma, 0, 1),
        checks.number("confidence", confidence, 0.5, 0.999),
    )
    with progress_bar("Improving", progress) as show:
        model = CountedModel(log)
        try:
            baseline = Baseline(model, gamma, log.starts(start), log.n_episodes if start is None else np.inf)
            policy, posterior, (gain, error, unseen) = _search(baseline, show)
        except Endless:
            raise ValueError("at gamma 1 an episode may never end in the log's model: lower gamma") from None
    error = np.hypot(error, baseline.error)

    margin = (
        stdtrit(len(log) - 1, (1 + confidence) / 2) * error if len(log) > 1 and log.reward.any() else np.inf
    )
    Q = posterior.shrunk.Q
    evidence = (
        model.by_state(policy != model.frequency)[model.state] > 0,
        model.frequency,
        model.tries.astype(int),
        Q - model.by_state(model.frequency * Q)[model.state],
    )
    pairs = {"state": model.state, "action": model.action, "probability": policy}
    return Improvement(
        gain,
        (float(gain - margin), float(gain + margin + unseen)),
        float(baseline.start @ baseline.V),
        log.domain._replace(terminal=model.visits == 0),
        pairs | dict(zip(EVIDENCE_COLUMNS, evidence, strict=True)),
    )


class Baseline:
    """The behaviour, as the log's frequencies show it. `start` was counted from so many `episodes`."""

    def __init__(self, model: CountedModel, gamma: float, start: np.ndarray, episodes: float) -> None:
        self.model, self.gamma, self.start, self.episodes = model, gamma, start, episodes
        chain = Chain(model, model.frequency, gamma, start)
        self.V, self.visits = chain.values(), chain.visits()
        self.posterior = posterior = Posterior(model, self.V, gamma)

        # The frequencies are a sample of the behaviour, so to follow them gains or loses a little.
        Q = posterior.shrunk.Q
        squares = (Q - model.by_state(model.frequency * Q)[model.state]) ** 2
        hidden = (1 - posterior.shrunk.trust) * (posterior.spread + posterior.spread_error)
        squares += (1 - model.frequency) * hidden
        one_more = posterior.spread + posterior.spread_error + np.average(squares, weights=model.tries)
        variance = (model.by_state(model.tries * squares) + one_more) / np.maximum(model.visits, 1) ** 2
        self.error = float(np.sqrt(self.visits**2 @ (variance * (model.visits > 0))))

    def can_matter(self) -> bool:
        """If all pairs look alike when all states are worth the same, then every policy may be as good.

        Without this test, noise in the states' values passes for a difference between the ways to them.
        """
        level = np.average(self.V, weights=self.model.visits)
        return Posterior(self.model, np.full(len(self.V), level), self.gamma).shows_differences()

    def shift(self, policy: np.ndarray) -> np.ndarray:
        """By pair: weights that turn the policy's Q into its gain, by the performance difference lemma."""
        return self.visits[self.model.state] * (policy - self.model.frequency)

    def gain(self, policy: np.ndarray, posterior: Posterior, V: np.ndarray) -> tuple[float, float, float]:
        """The gain of a policy whose values are `V`, its standard error, and how much more may be unseen."""
        model, pair = self.model, self.model.pair_of_step
        before = self.visits[model.state] * model.frequency
        chain, shift = posterior.chain(policy, self.start), self.shift(policy)
        visits = chain.visits()[model.state]
        moved, on_prior = visits * policy - before, 1 - posterior.shrunk.trust
        # Shrinking V also hides that the favoured actions lead to better states. The plain V still shows it.
        hidden = self.posterior.trend_of(visits * (policy - model.frequency) * on_prior)
        hidden -= posterior.trend_of(shift * on_prior)
        variance = posterior.variance_of(moved) + posterior.doubt_of(shift) + hidden**2

        # Also in doubt: how often the behaviour comes to the states that gain, and where episodes start.
        arrivals = (before / model.tries)[pair] * (posterior.errors - self.posterior.errors)
        own = (moved * posterior.shrunk.trust / model.tries)[pair] * posterior.errors
        variance = max(variance + arrivals @ (arrivals + 2 * own), variance / 2)
        gains = V - self.V
        variance += self.start @ (gains - self.start @ gains) ** 2 / self.episodes
        gain = float(shift @ posterior.shrunk.Q + hidden)
        # Where the log cannot tell states apart, it misses what the policy gains by reaching better ones.
        unseen = (
            UNSEEN * gain * np.average(chain.leak, weights=model.visits) * (1 - model.log.terminated.mean())
        )
        return gain, float(np.sqrt(variance)), float(self.gamma * unseen)


def _search(
    baseline: Baseline, show: Callable[[float], None]
) -> tuple[np.ndarray, Posterior, tuple[float, float, float]]:
    """The policy by pair, the posterior of its action values, and its `Baseline.gain`."""
    for evidence in EVIDENCE if baseline.can_matter() else ():
        policy, posterior, V = _iterate(baseline, evidence, show)
        gain, error, unseen = baseline.gain(policy, posterior, V)
        if gain > TOGETHER * error and (policy != baseline.model.frequency).any():
            return policy, posterior, (gain, error, unseen)
    return baseline.model.frequency, baseline.posterior, (0.0, 0.0, 0.0)


def _iterate(
    baseline: Baseline, evidence: float, show: Callable[[float], None]
) -> tuple[np.ndarray, Posterior, np.ndarray]:
    """Policy iteration: the last policy, the posterior of its action values, and its state values."""
    model, posterior, V = baseline.model, baseline.posterior, baseline.V
    policy = _supported(posterior, evidence)
    for iteration in range(1, MAX_ITERATIONS + 1):
        V = posterior.chain(policy, baseline.start).values(V)
        posterior = Posterior(model, V, baseline.gamma)
        show(1 - 0.5**iteration)
        better = _supported(posterior, evidence)
        added = (baseline.shift(better) - baseline.shift(policy)) @ posterior.shrunk.Q
        if iteration == MAX_ITERATIONS or abs(added) <= SETTLED * baseline.error:
            break
        policy = better
    return policy, posterior, V


def _supported(posterior: Posterior, evidence: float) -> np.ndarray:
    """The behaviour, with the probability of each action that is clearly worse moved to the best."""
    model, Q, variance = posterior.model, posterior.shrunk.Q, posterior.uncertainty()
    gap = model.highest(Q) - Q
    best = model.frequency * (gap <= posterior.resolution)
    best /= model.by_state(best)[model.state]
    doubt = np.sqrt(variance + model.by_state(best * variance)[model.state])
    dropped = model.frequency * (gap > evidence * doubt + posterior.resolution)
    policy = model.frequency - dropped + best * model.by_state(dropped)[model.state]
    return np.where(policy > 1 - 1e-12, 1.0, policy)

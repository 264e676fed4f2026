"""Safe policy improvement: policy iteration that leaves the behaviour only where the log supports it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.offline.chain import Endless
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.gains import Baseline, Gain
from rl_agents.offline.log import Log, check_log
from rl_agents.offline.posterior import QPosterior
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
MAX_ITERATIONS = 20
SETTLED = 0.003  # iteration stops when it changes the gain by less than this share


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
        """Write `to_frame()` as a table that `read_policy` takes.

        - `path`: a .csv, .xlsx or .parquet file.
        """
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
    gamma = checks.number("gamma", gamma, 0, 1)
    confidence = checks.number("confidence", confidence, 0.5, 0.999)
    with progress_bar("Improving", progress) as show:
        model = CountedModel(log)
        try:
            baseline = Baseline(model, gamma, log.starts(start), log.n_episodes if start is None else np.inf)
            policy, posterior, (gain, error, unseen) = _search(baseline, show)
        except Endless:
            raise ValueError("at gamma 1 an episode may never end in the log's model: lower gamma") from None

    margin = np.inf  # one step shows no spread, and a log with no reward does not show how large one would be
    if len(log) > 1 and log.reward.any():
        margin = stdtrit(len(log) - 1, (1 + confidence) / 2) * np.hypot(error, baseline.error)
    pairs = {
        "state": model.state,
        "action": model.action,
        "probability": policy,
        "changed": model.total(policy != model.frequency) > 0,
        "behaviour": model.frequency,
        "count": model.tries.astype(int),
        "advantage": model.centred(posterior.shrunk.Q, model.frequency),
    }
    interval = float(gain - margin), float(gain + margin + unseen)
    domain = log.domain._replace(terminal=model.visits == 0)
    return Improvement(gain, interval, float(baseline.start @ baseline.V), domain, pairs)


def _search(baseline: Baseline, show: Callable[[float], None]) -> tuple[np.ndarray, QPosterior, Gain]:
    """The policy by pair, the posterior of its action values, and its gain."""
    for evidence in EVIDENCE if baseline.can_matter() else ():
        policy, posterior, V = _iterate(baseline, evidence, show)
        gain = baseline.gain(policy, posterior, V, evidence)
        if gain.value > TOGETHER * gain.error and (policy != baseline.model.frequency).any():
            return policy, posterior, gain
    return baseline.model.frequency, baseline.posterior, Gain(0.0, 0.0, 0.0)


def _iterate(
    baseline: Baseline, evidence: float, show: Callable[[float], None]
) -> tuple[np.ndarray, QPosterior, np.ndarray]:
    """Policy iteration: the last policy, the posterior of its action values, and its state values."""
    model, posterior, V = baseline.model, baseline.posterior, baseline.V
    policy = _supported(posterior, evidence)
    for iteration in range(1, MAX_ITERATIONS + 1):
        chain = posterior.chain(policy, baseline.start)
        V = chain.values(V)
        posterior = QPosterior(model, V, baseline.gamma, chain.shares)
        show(1 - 0.5**iteration)
        better = _supported(posterior, evidence)
        gain, next_gain = (baseline.shift(each) @ posterior.shrunk.Q for each in (policy, better))
        if iteration == MAX_ITERATIONS or abs(next_gain - gain) <= SETTLED * abs(gain):
            break
        policy = better
    return policy, posterior, V


def _supported(posterior: QPosterior, evidence: float) -> np.ndarray:
    """The behaviour, with the probability of each action that is clearly worse moved to the best."""
    model, Q, variance = posterior.model, posterior.shrunk.Q, posterior.uncertainty()
    gap = model.highest(Q) - Q
    best = model.frequency * (gap <= posterior.resolution)
    best /= model.total(best)
    doubt = np.sqrt(variance + model.total(best * variance))
    dropped = model.frequency * (gap > evidence * doubt + posterior.resolution)
    policy = model.frequency - dropped + best * model.total(dropped)
    return np.where(policy > 1 - 1e-12, 1.0, policy)

"""What a policy that was chosen from a log gains over the behaviour that made it."""

from typing import NamedTuple

import numpy as np

from rl_agents.offline.chain import Chain
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.posterior import QPosterior

UNSEEN = 0.25  # of the gain: what the tuning families with rare rewards gained unseen
# A policy also steers toward states whose values are lucky. Where those are not shrunk, the tuning families
# showed this much further luck for each unit taken off the actions.
STEERING = 0.45


class Gain(NamedTuple):
    value: float
    error: float  # the standard error, without that of the behaviour's estimate
    unseen: float  # how much further up the interval reaches


class Baseline:
    """The behaviour, as the log's frequencies show it. `start` was counted from so many `episodes`."""

    def __init__(self, model: CountedModel, gamma: float, start: np.ndarray, episodes: float) -> None:
        self.model, self.gamma, self.start, self.episodes = model, gamma, start, episodes
        chain = Chain(model, model.frequency, gamma, start)
        self.V, self.visits = chain.values(), chain.visits()
        self.posterior = posterior = QPosterior(model, self.V, gamma, model.frequency)

        # The frequencies are a sample of the behaviour, so to follow them gains or loses a little.
        Q = posterior.shrunk.Q
        squares = model.centred(Q, model.frequency) ** 2
        spread = posterior.spread + 2 * posterior.spread_error  # as much as the log leaves room for
        hidden = (1 - posterior.shrunk.trust) * spread
        squares += (1 - model.frequency) * hidden
        one_more = spread + np.average(squares, weights=model.tries)
        variance = (model.by_state(model.tries * squares) + one_more) / np.maximum(model.visits, 1) ** 2
        self.error = float(np.sqrt(self.visits**2 @ (variance * (model.visits > 0))))

    def can_matter(self) -> bool:
        """If all pairs look alike when all states are worth the same, then every policy may be as good.

        Without this test, noise in the states' values passes for a difference between the ways to them.
        """
        level = np.average(self.V, weights=self.model.visits)
        return QPosterior(self.model, np.full(len(self.V), level), self.gamma).shows_differences()

    def shift(self, policy: np.ndarray) -> np.ndarray:
        """By pair: weights that turn the policy's Q into its gain, by the performance difference lemma."""
        return self.visits[self.model.state] * (policy - self.model.frequency)

    def gain(self, policy: np.ndarray, posterior: QPosterior, V: np.ndarray, evidence: float) -> Gain:
        """That of a policy which was chosen by this much `evidence`, and whose values are `V`."""
        model, shift, (Q, trust, *_) = self.model, self.shift(policy), posterior.shrunk
        chain = posterior.chain(policy, self.start)
        visits = chain.visits()

        # Shrinking V hides that the favoured actions lead to better states. The plain V still shows it.
        hidden = self.posterior.trend_of(visits[model.state] * (policy - model.frequency) * (1 - trust))
        hidden -= posterior.trend_of(shift * (1 - trust))
        # Where a few large effects widen the prior, it takes too little off the close calls.
        luck = self.visits @ posterior.luck(Q, trust, evidence * np.sqrt(2 * posterior.uncertainty()))
        taken_off, level_trust = shift @ (posterior.means - Q), posterior.shrunk.level_trust.mean()
        goes_on = self.gamma * (1 - model.log.terminated.mean())
        overlooked = max(luck - taken_off, 0) + STEERING * goes_on * level_trust * max(taken_off, 0)
        gain = shift @ Q + hidden - overlooked
        variance = self._sampling_variance(visits[model.state] * policy, posterior, V)
        variance += posterior.doubt_of(shift) + hidden**2 + (overlooked / 2) ** 2

        # The prior can also take off too much: where the log cannot tell apart the states that the policy
        # reaches, and where well-tried actions show more than luck explains.
        blurred = min(visits @ chain.leak, 1) * goes_on
        well_tried = np.sqrt(np.average(trust, weights=model.tries)) * level_trust
        plain = self.start @ (Chain(model, policy, self.gamma, self.start).values(V) - self.V)
        unseen = UNSEEN * gain * blurred + max(plain - luck - gain, 0) * well_tried
        return Gain(float(gain), float(np.sqrt(variance)), float(unseen))

    def _sampling_variance(self, taken: np.ndarray, posterior: QPosterior, V: np.ndarray) -> float:
        """Of the gain of a policy that takes each pair so often, if the prior is right."""
        model, pair = self.model, self.model.pair_of_step
        before = self.visits[model.state] * model.frequency
        variance = posterior.variance_of(taken - before)
        # Also in doubt: how often the behaviour comes to the states that gain, and where episodes start.
        arrivals = (before / model.tries)[pair] * (posterior.errors - self.posterior.errors)
        own = ((taken - before) * posterior.shrunk.trust / model.tries)[pair] * posterior.errors
        variance = max(variance + arrivals @ (arrivals + 2 * own), variance / 2)
        gains = V - self.V
        return float(variance + self.start @ (gains - self.start @ gains) ** 2 / self.episodes)

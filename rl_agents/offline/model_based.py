"""The counted model's estimate of a policy's value, and how each logged step sways it."""

import math

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.chain import Chain
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.posterior import QPosterior, density
from rl_agents.offline.weights import ImportanceWeights

Answer = tuple[float, np.ndarray]  # a value, and how far its interval reaches below and above
# A policy that was chosen from a log hardly ever goes against it. It is taken to be one if it does so by
# less than this share of what noise would cause.
TOO_AGREEABLE = 0.5


class ModelEstimate:
    """A policy, given by pair, in the counted model. Untried actions go as its others in the state do.

    To first order, the error of `value` is the sum of each step's TD error times its pair's discounted
    visits per try. That takes one solve for the values and one for the visits, whatever the resamples.
    """

    def __init__(
        self, model: CountedModel, policy: np.ndarray, gamma: float, horizon: float, start: np.ndarray
    ) -> None:
        self.model, self.gamma, log = model, gamma, model.log
        self.tried = model.by_state(policy)
        covered = self.tried[model.state]
        self.policy = np.where(covered > 0, policy / np.where(covered > 0, covered, 1), model.frequency)
        self.chain = chain = Chain(model, self.policy, gamma, start)
        self.horizon = horizon if gamma**horizon > 1e-16 else math.inf
        if self.horizon == math.inf:
            self.V = later = chain.values()
            self.taken = chain.taken(chain.visits())
        else:
            self.taken, later, onward = np.zeros(len(policy)), np.zeros(model.n_states), 0.0
            self.errors, time = np.zeros(len(log)), log.times
            order = np.argsort(time, kind="stable")
            bounds = np.searchsorted(time[order], np.arange(min(horizon, time.max() + 1) + 1))
            for t, visits, V, Q in chain.backward(int(horizon)):
                taken, following = chain.taken(visits), gamma * model.onward(V)
                self.taken += taken
                later += visits.sum() * V
                onward += taken[model.pair] * (following + (model.reward - Q)[model.pair])
                if t < len(bounds) - 1:
                    steps = order[bounds[t] : bounds[t + 1]]
                    shown = model.outcome_of_step[steps]
                    self.errors[steps] = log.reward[steps] + following[shown] - Q[model.pair[shown]]
            self.V, later = chain.mean(Q), later / self.taken.sum()  # `later` is V at a typical time
        self.value, self.posterior = float(start @ self.V), QPosterior(model, later, gamma, self.policy)

        pair = model.pair_of_step
        if self.horizon == math.inf:
            self.errors = self.posterior.errors
            self.sway = (self.taken / model.tries)[pair] * self.errors
        else:
            paid = self.taken[pair] * (log.reward - model.reward[pair])
            self.sway = (paid + np.asarray(onward)[model.outcome_of_step]) / model.tries[pair]

    def chance_of_leaving(self, policy: np.ndarray) -> float:
        """That the policy does something untried, discounted like a reward."""
        model, gaps = self.model, np.where(self.tried < 1 - 1e-12, 1 - self.tried, 0)
        if not (gaps @ (self.chain.start + self.taken @ model.moves)) > 0:
            return 0.0
        ending = Chain(model, policy, self.gamma, self.chain.start, typical=np.zeros(len(policy)))
        if self.horizon == math.inf:
            visits = ending.visits()
        else:
            visits = sum(ending.forward(ending.start, int(self.horizon)), np.zeros(model.n_states))
        return float(np.clip(visits @ gaps, 0, 1))

    def answer(
        self, bootstrap: Bootstrap, weights: ImportanceWeights | None, counted_start: bool, own: bool
    ) -> Answer:
        """With `weights` it is doubly robust. With `own`, the policy is a sample of the one asked about."""
        model, log, pair, posterior = self.model, self.model.log, self.model.pair_of_step, self.posterior
        value, sway, leverage = self.value, self.sway, self.taken / (model.tries + 1)
        if weights is not None:
            weight: np.ndarray = np.zeros(len(log))
            weight[weights.steps] = self.gamma**weights.time * weights.shares()
            value += float(weight @ self.errors)
            # The model has already counted each pair's mean error, so only the weights' variation adds any.
            weight -= (np.bincount(pair, weight) / model.tries)[pair]
            sway = sway + weight * self.errors
            leverage = np.sqrt(leverage**2 + np.bincount(pair, weight**2) / model.tries)
        if own:
            advantage = model.centred(posterior.means, self.policy)
            sway = sway + (self.taken * advantage / model.tries)[pair]
        terms = np.add.reduceat(sway, log.offsets[:-1])
        if counted_start:
            terms += self.V[log.state[log.offsets[:-1]]] / log.n_episodes

        # One more try might go as the worst or the best step from the same state did, under any action.
        unseen = np.zeros(2)
        for side, sign in enumerate((-1, 1)):
            extreme = np.zeros(len(model.tries))
            np.maximum.at(extreme, pair, sign * posterior.errors)
            means = sign * posterior.means
            unseen[side] = sign * (leverage * (model.highest(means + extreme) - means)).max()
        # Errors about a pair's own mean lack one try's variance, which is all of it after a single try.
        lacking = (self.taken / model.tries) ** 2 @ posterior.noise.of_try
        return value, bootstrap.margins(terms, unseen, log.n_episodes, lacking)

    def optimism(self, deviations: float, margin: float) -> float:
        """How much the value may flatter the policy, if it looks chosen from this log. Otherwise 0.

        `deviations` is how many standard errors to allow for the doubt about that, which the interval's
        lower `margin` partly covers already.
        """
        model, posterior, visits = self.model, self.posterior, self.model.by_state(self.taken)
        chosen = self._agrees(posterior, visits)
        if not chosen and self.horizon < math.inf and self.gamma < 1:  # most plans are made with no horizon
            chosen = self._agrees(QPosterior(model, self.chain.values(), self.gamma), visits)
        if not chosen or margin == math.inf:
            return 0.0
        moved = self.taken - visits[model.state] * model.frequency
        # Among ties, the noise in the gaps lowers Stein's estimate by the root of 2.
        certain = model.by_state(self.taken * (self.policy == 1))
        luck = math.sqrt(2) * certain @ posterior.luck(posterior.means)
        flattery = max(moved @ (posterior.means - posterior.shrunk.Q), luck)
        doubt = deviations * math.sqrt(posterior.doubt_of(moved))
        return max(float(flattery + math.hypot(doubt, margin) - margin), 0.0)

    def _agrees(self, posterior: QPosterior, visits: np.ndarray) -> bool:
        """Whether the policy looks worse than the behaviour in fewer states than noise would make it."""
        from scipy.special import ndtr

        model, shift = self.model, self.policy - self.model.frequency
        lead = model.by_state(shift * posterior.means)
        error = np.sqrt(model.by_state(shift**2 * posterior.variance)) + posterior.resolution
        z = np.abs(lead) / error
        by_noise = error * (density(z) - z * ndtr(-z)) * (model.by_state(np.abs(shift)) > 1e-9)
        return bool(visits @ np.maximum(-lead, 0) < TOO_AGREEABLE * (visits @ by_noise))

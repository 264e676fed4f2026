"""Action values with their noise taken out, by empirical Bayes.

The best of several noisy means is too high. A posterior mean is not, however the action was chosen. The
prior is the random-effects model, fitted to the log by the method of moments:

    Q(s, a) = level(s) + trend(s, a) + effect(s, a)

Levels and effects are normal. The trend is a regression on what is known without noise: how much the
behaviour favours the action, which shows whether it knew what it was doing, and the reward if that is fixed.
Where actions differ only by noise, there is no trend and the effects have no variance.
"""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.offline.chain import Chain
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.noise import MeanNoise

ROUNDS = 3  # of fitting the trend and the effects' variance in turn, since each needs the other
ONCE = 0.02  # the weight, in fitting the effects, of a pair tried once, which does not show its own noise
FALSE_ALARMS = 0.02  # the chance that noise alone makes any state stand out from the prior
SLOPE_EVIDENCE = 2.3  # standard errors, below which a slope of the trend is taken to be 0
# No prior is exactly right. These shares of what it takes off a value, and of what its trend adds, count as
# standard errors: they are the size of the biases seen on the benchmark's tuning families and the catalogue.
MISFIT, TREND_MISFIT = 0.3, 0.1
UNEVEN_MISFIT = 0.1  # added to the first where the noise is skewed or differs from pair to pair


class Shrunk(NamedTuple):
    """The posterior under one prior. All are by pair."""

    Q: np.ndarray
    trust: np.ndarray  # the weight of a pair's own mean; the rest is on its state's level
    share: np.ndarray  # a pair's weight in the mean of its state
    level_trust: np.ndarray  # the weight of that mean in the level; the rest is on the typical level
    typical: np.ndarray  # a pair's weight in the typical level
    level_variance: np.ndarray


class QPosterior:
    """What the log says of each tried action, if `V` is the value of what follows.

    `V` comes from a chain with these `shares`. Its own noise is noise in the actions that lead there.
    """

    def __init__(self, model: CountedModel, V: np.ndarray, gamma: float, shares: Any = 0.0) -> None:
        self.model, self.gamma = model, gamma
        self.means, self.errors = model.backed_up(V, gamma)
        self.noise = MeanNoise(model, self.means, self.errors, gamma, shares)
        self.variance, self.resolution = self.noise.pooled, self.noise.resolution
        self.spread = self.spread_error = 0.0
        self.trend = np.zeros(len(self.means))
        self._trend_errors: list[np.ndarray] = []  # what a standard error of each slope adds to the trend
        for _ in range(ROUNDS):
            self._fit_spread()
            self._fit_trend()
        self._least_spread = self._standing_out()
        self.shrunk = self._shrink(self.spread)

    def chain(self, policy: np.ndarray, start: np.ndarray) -> Chain:
        """The chain whose values are the posterior means for a policy, given by pair."""
        model, (_, trust, share, level_trust, typical, _) = self.model, self.shrunk
        lent = model.total(policy * (1 - trust)) * level_trust * share
        shares = policy * trust + lent
        leak = 1 - model.by_state(shares)
        bonus = model.by_state((policy * (1 - trust) - lent) * self.trend) - leak * (typical @ self.trend)
        return Chain(model, shares, self.gamma, start, typical, bonus)

    def uncertainty(self) -> np.ndarray:
        """By pair: the variance of Q about its state's level, with that of the levels that it leads to."""
        model, levels = self.model, np.full(self.model.n_states, np.var(self.shrunk.Q))
        levels[model.state] = self.shrunk.level_variance * (1 - self.shrunk.trust)
        trend = (1 - self.shrunk.trust) ** 2 * sum(error**2 for error in self._trend_errors)
        return self._about_level() + trend + self.gamma**2 * (model.moves.power(2) @ levels)

    def variance_of(self, weights: np.ndarray) -> float:
        """The posterior variance of `weights @ Q`, if the prior is right."""
        shrunk = self.shrunk
        on_level = weights * (1 - shrunk.trust)
        levels = (on_level * self.model.total(on_level)) @ shrunk.level_variance
        return float(weights**2 @ self._about_level() + levels)

    def doubt_of(self, weights: np.ndarray) -> float:
        """The variance that `weights @ Q` has because the prior is only an estimate."""
        less, more = (self._shrink(max(self.spread + sign * self.spread_error, 0)).Q for sign in (-1, 1))
        spread = max(abs(weights @ (other - self.shrunk.Q)) for other in (less, more))
        on_prior = weights * (1 - self.shrunk.trust)
        trend = sum((on_prior @ error) ** 2 for error in self._trend_errors)
        taken_off = weights @ (self.means - self.shrunk.Q)
        predicted = self.trend_of(on_prior)
        # The more the means are trusted, the further into the prior's tail the best of them lies.
        misfit = MISFIT * self.shrunk.trust.mean() + UNEVEN_MISFIT * self.noise.unevenness
        return float(spread**2 + trend + (misfit * taken_off) ** 2 + (TREND_MISFIT * predicted) ** 2)

    def shows_differences(self) -> bool:
        """Whether the pairs differ by more than noise: within states, along the trend or between states."""
        from scipy.special import chdtrc

        precision, share = self._weights(0.0)
        level = self.model.total(share * self.means)
        between = precision @ (level - np.average(level, weights=precision)) ** 2
        rivals = np.count_nonzero(self.model.visits) - 1
        return bool(
            self.spread > SLOPE_EVIDENCE * self.spread_error
            or self.trend.any()
            or self._least_spread.any()
            or (rivals and chdtrc(rivals, between) < FALSE_ALARMS)
        )

    def luck(self, Q: np.ndarray, sensitivity: Any = 1.0, bar: Any = 0.0) -> np.ndarray:
        """By state: what noise adds to the mean of a policy that moves to the best `Q` from `bar` below.

        By Stein's lemma, which needs no prior, that is the noise's variance times how readily it moves the
        policy. `sensitivity` is how much each `Q` moves with its own mean.
        """
        model, frequency, gap = self.model, self.model.frequency, self.model.highest(Q) - Q
        best = (gap == 0) / model.total(1.0 * (gap == 0))
        parts = sensitivity * self.noise.cautious, sensitivity**2 * self.noise.cautious
        covariance, variance = (part + model.total(best * part) for part in parts)
        error = np.sqrt(variance) + self.resolution
        luck = covariance / error * (best < 1)
        # A rival may cross the bar itself, draw the other dropped actions, or push the best over the bar.
        dropped = frequency * (gap > bar)
        crossing = frequency * density((gap - bar) / error)
        overtaking = (model.total(dropped) - dropped) * density(gap / error)
        overtaking += model.total(best * frequency) * density((gap + bar) / error)
        return model.by_state(luck * crossing + best * model.highest(luck * overtaking))

    def trend_of(self, weights: np.ndarray) -> float:
        """`weights @ trend`, for the part of the trend that differs within states."""
        return float(weights @ self.model.centred(self.trend, self.model.frequency))

    def _about_level(self) -> np.ndarray:
        trust = self.shrunk.trust
        return trust * (trust * self.noise.cautious + (1 - trust) * self.variance)

    def _weights(self, spread: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each mean's precision as a measure of its state's level, and its share of the state's."""
        precision = 1 / (spread + self.variance)
        return precision, precision / self.model.total(precision)

    def _fit_spread(self) -> None:
        """The variance of the effects: what the noise leaves unexplained of the differences within states."""
        precision = np.where(self.model.tries > 1, 1, ONCE) / (self.spread + self.noise.of_state)
        share = precision / self.model.total(precision)
        free = precision * (1 - share)
        if not free.any():
            return
        residuals = self.model.centred(self.means - self.trend, share)
        excess = precision * residuals**2 - free * self.noise.unbiased
        self.spread = max(excess.sum() / free.sum(), 0.0)
        expected = 2 * (1 - share) @ (precision * (self.spread + self.variance)) ** 2
        seen = (self.model.by_state(excess - self.spread * free) ** 2).sum()
        from_noise = 2 * (free @ self.variance) ** 2 / self.noise.freedom
        self.spread_error = np.sqrt(max(expected, seen) + from_noise) / free.sum()

    def _fit_trend(self) -> None:
        """Weighted least squares within states, one predictor at a time on what the earlier ones leave."""
        precision, share = self._weights(self.spread)
        self.trend, self._trend_errors = np.zeros(len(precision)), []
        residuals = self.model.centred(self.means, share)
        earlier: list[tuple[np.ndarray, np.ndarray]] = []
        for predictor in self.model.predictors:
            centred = self.model.centred(predictor, share)
            for other, other_centred in earlier:
                overlap = (precision * other_centred) @ centred
                predictor, centred = predictor - overlap * other, centred - overlap * other_centred
            if np.abs(centred).max() < 1e-9:
                continue
            error = 1 / np.sqrt(precision @ centred**2)
            earlier.append((error * predictor, error * centred))
            weights = error * precision * centred
            z = weights @ residuals
            residuals = residuals - z * error * centred
            # The sandwich estimate is the larger where a few rare outcomes make the slope.
            doubt = max(float(np.linalg.norm(weights * residuals)), 1.0)
            self._trend_errors.append(doubt * error * centred)
            if abs(z) > SLOPE_EVIDENCE * doubt:
                self.trend += z * error * predictor

    def _standing_out(self) -> np.ndarray:
        """By pair: the variance of effects that its state proves by itself, whatever other states show."""
        from scipy.special import chdtri

        # One rare outcome proves nothing, so each mean is also in doubt by the largest error seen.
        precision, share = self._weights((np.abs(self.errors).max() / self.model.tries) ** 2)
        rivals = np.bincount(self.model.state)[self.model.state] - 1
        states = np.count_nonzero(self.model.visits)
        limit = chdtri(np.arange(1, rivals.max() + 2), FALSE_ALARMS / states)[rivals - 1]
        residuals = self.model.centred(self.means - self.trend, share)
        excess = self.model.total(precision * residuals**2) - limit
        free = self.model.total(precision * (1 - share))
        return np.maximum(excess, 0) / np.where(free > 0, free, np.inf)

    def _shrink(self, spread: float) -> Shrunk:
        spreads = np.maximum(spread, self._least_spread)
        precision, share = self._weights(spreads)
        adjusted = self.means - self.trend
        level, error = self.model.total(share * adjusted), share / precision

        # The same again for the levels, with each state counted once through its pairs' shares.
        between = 0.0
        for _ in range(ROUNDS):
            weight = share / (between + error)
            typical = weight / weight.sum()
            between = max(typical @ ((level - typical @ level) ** 2 - error), 0.0)
        level_trust, trust = between / (between + error), spreads * precision
        level = level_trust * level + (1 - level_trust) * (typical @ level)
        Q = trust * self.means + (1 - trust) * (level + self.trend)
        return Shrunk(Q, trust, share, level_trust, typical, level_trust * error)


def density(z: np.ndarray) -> np.ndarray:
    """Of the standard normal."""
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

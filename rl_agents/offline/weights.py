"""Importance weights of a log's steps, in logarithms so that long episodes cannot overflow them."""

import numpy as np

from rl_agents.offline.log import Log


class ImportanceWeights:
    """Covers the steps before `horizon`. A step's weight is the product of its episode's ratios so far."""

    def __init__(self, log: Log, ratios: np.ndarray, gamma: float, horizon: float) -> None:
        self.steps = np.flatnonzero(log.times < horizon)
        self.time, self.reward, self.gamma = log.times[self.steps], log.reward[self.steps], gamma
        self.lengths = np.minimum(log.lengths, horizon).astype(np.int64)
        self.first = np.cumsum(self.lengths) - self.lengths
        refused = ratios[self.steps] == 0
        self.logs = self._running(np.log(ratios[self.steps] + refused))
        self.logs[self._running(refused.astype(np.int64)) > 0] = -np.inf
        discounts = gamma ** np.arange(self.lengths.max())
        self.returns = self.by_episode(discounts[self.time] * self.reward)  # discounted, but not weighted

    def _running(self, values: np.ndarray) -> np.ndarray:
        """Running sums within episodes. Taking each total off again keeps the sum small, and so precise."""
        values[self.first[1:]] -= self.by_episode(values)[:-1]
        return np.cumsum(values)

    def after(self, steps: float = np.inf) -> np.ndarray:
        """Each episode's log weight after this many steps, or at its end if that is sooner."""
        return self.logs[self.first + np.minimum(self.lengths, steps).astype(np.int64) - 1]

    def shares(self) -> np.ndarray:
        """Each step's share of all the weight at its time. An episode that is over keeps its last weight."""
        totals, over = np.full((2, self.lengths.max() + 1), -np.inf)
        np.logaddexp.at(totals, self.time, self.logs)
        np.logaddexp.at(over, self.lengths, self.after())
        totals = np.logaddexp(totals, np.logaddexp.accumulate(over))
        return np.exp(self.logs - np.where(totals > -np.inf, totals, 0)[self.time])

    def by_episode(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first)


def rescaled(logs: np.ndarray) -> tuple[np.ndarray, float]:
    """The numbers with these logarithms divided by the largest, and the logarithm of that."""
    top = logs.max() if logs.max() > -np.inf else 0.0
    return np.exp(logs - top), float(top)


def effective_size(logs: np.ndarray) -> float:
    """Kish's effective sample size: as many equal weights would give an average of the same variance."""
    weights, _ = rescaled(logs)
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0

"""The best mixture of a few options under limits: a linear program that grows a column at a time.

HiGHS would start afresh for each column, and its tolerances are too coarse for options that nearly coincide.
"""

import numpy as np

from rl_agents.planning.numerics.rounding import EPS


class BestMixture:
    """Maximises the mean value while each mean excess is at most 0, or else is paid for at `penalties`.

    The first columns are the slack and the overrun of each limit. The last row makes the weights add up to 1.
    """

    def __init__(self, value: float, excess: np.ndarray, penalties: np.ndarray) -> None:
        self.n_limits = n = len(excess)
        self.columns = np.hstack([np.eye(n + 1, n), -np.eye(n + 1, n)])
        self.values = np.append(np.zeros(n), -penalties)
        self.basis = np.append(np.arange(n) + n * (excess > 0), 2 * n)
        self.add(value, excess)

    def add(self, value: float, excess: np.ndarray) -> None:
        self.columns = np.column_stack([self.columns, np.append(excess, 1)])
        self.values = np.append(self.values, value)
        self._optimise()

    def raise_penalties(self, factor: float) -> None:
        self.values[self.n_limits : 2 * self.n_limits] *= factor
        self._optimise()

    def _optimise(self) -> None:
        """The simplex method. Sets `value`, the limits' `prices` and `overrun`, and options' `weights`."""
        n, tried = self.n_limits, set()
        while True:
            inverse = np.linalg.inv(self.columns[:, self.basis])
            amounts, base = np.maximum(inverse[:, -1], 0), self.values[self.basis.max()]
            values = self.values - base * self.columns[-1]  # measured from one option, to round less
            duals = values[self.basis] @ inverse
            gain = values - duals @ self.columns - 16 * EPS * (np.abs(duals) @ np.abs(self.columns))
            gain[self.basis] = 0
            # Meeting a basis again means that rounding alone is leading the way.
            if gain.max() <= 0 or (key := frozenset(self.basis.tolist())) in tried:
                break
            tried.add(key)
            change = inverse @ self.columns[:, entering := (gain > 0).argmax()]
            falling = change > 16 * EPS * (np.abs(inverse) @ np.abs(self.columns[:, entering]))
            leaving = np.divide(amounts, change, out=np.full(n + 1, np.inf), where=falling).argmin()
            self.basis[leaving] = entering
        used = np.bincount(self.basis, amounts, len(self.values))
        self.overrun, self.weights = used[n : 2 * n], used[2 * n :]
        self.prices = np.where(np.isin(np.arange(n), self.basis), 0, np.maximum(duals[:-1], 0))
        self.value = base + duals[-1]

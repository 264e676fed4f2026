"""Bandits whose best arm changes from pull to pull, so that they count their own regret."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import generator
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.jit import compiled
from rl_envs.model.physics import Floats, Noise

# A state begins with three totals. The problem's own numbers follow.
REGRET, OPTIMAL_PULLS, PULLS, TOTALS = range(4)
MOST_NUMBERS = 1_000_000  # of means or weights


@compiled
def count_pull(state: Floats, mean: float, best: float) -> None:
    state[REGRET] += best - mean
    state[OPTIMAL_PULLS] += mean == best
    state[PULLS] += 1


class CountingBanditEnv(SimulatedEnv):
    """The totals run across episodes, and restart when the environment is seeded."""

    gamma = 0.0

    @property
    def regret(self) -> float:
        """The sum over pulls of the best arm's true mean less the chosen arm's."""
        return self.state[REGRET] if self.state else 0.0

    @property
    def optimal_pulls(self) -> int:
        """How many pulls were of a best arm."""
        return int(self.state[OPTIMAL_PULLS]) if self.state else 0

    @property
    def pulls(self) -> int:
        return int(self.state[PULLS]) if self.state else 0

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        if self._state:
            self._state = [0.0] * TOTALS + self._state[TOTALS:]


@compiled
class DriftingArms(NamedTuple):
    arms: int
    drift: float
    std: float

    def start(self, state: Floats, noise: Floats) -> None:
        for arm in range(self.arms):
            state[TOTALS + arm] = 0.0

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        mean = best = state[TOTALS + action]
        for arm in range(self.arms):
            if state[TOTALS + arm] > best:
                best = state[TOTALS + arm]
            state[TOTALS + arm] += self.drift * noise[arm]
        count_pull(state, mean, best)
        return mean + self.std * noise[self.arms], False

    def observe(self, state: Floats, out: np.ndarray) -> None:
        pass


class DriftingBanditEnv(CountingBanditEnv):
    """Sutton and Barto, exercise 2.5. The means wander, so a constant step size beats sample averages.

    - States: one is observed. `state` holds `regret`, `optimal_pulls`, `pulls` and then the arms' means,
      which a reset puts back to 0.
    - Actions: one for each arm.
    - Rewards: Gaussian, around the arm's mean. Then every mean takes a Gaussian step. Gamma is 0.
    - Ending: none.

    Arguments:

    - `arms`: how many there are.
    - `drift`: the standard deviation of a mean's step.
    - `std`: the standard deviation of a reward.
    - `render_mode`: None, since it has no picture.

    >>> import gymnasium as gym, rl_envs
    >>> env = gym.make("DriftingBandit-v0", arms=3)
    >>> _ = env.reset(seed=0), env.step(2)
    >>> env.unwrapped.pulls, env.unwrapped.regret  # at first all arms are equal
    (1, 0.0)
    """

    def __init__(
        self, arms: int = 10, drift: float = 0.01, std: float = 1.0, render_mode: str | None = None
    ) -> None:
        arms = checks.integer("arms", arms, 1, MOST_NUMBERS)
        physics = DriftingArms(arms, checks.number("drift", drift, 0), checks.number("std", std, 0))
        noise = Noise(0, arms + 1, normal=True)
        super().__init__(physics, TOTALS + arms, noise, gym.spaces.Discrete(1), arms, render_mode)


@compiled
class LinearArms(NamedTuple):
    weights: np.ndarray  # (arms, dimensions)
    dimensions: int
    std: float

    def start(self, state: Floats, noise: Floats) -> None:
        for i in range(self.dimensions):
            state[TOTALS + i] = noise[i]

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        chosen, best = 0.0, -math.inf
        for arm in range(len(self.weights)):
            mean, weights = 0.0, self.weights[arm]
            for i in range(self.dimensions):
                mean += weights[i] * state[TOTALS + i]
            if mean > best:
                best = mean
            if arm == action:
                chosen = mean
        count_pull(state, chosen, best)
        self.start(state, noise)  # the next context
        return chosen + self.std * noise[self.dimensions], False

    def observe(self, state: Floats, out: np.ndarray) -> None:
        for i in range(self.dimensions):
            out[i] = state[TOTALS + i]


class ContextualBanditEnv(CountingBanditEnv):
    """Each arm's mean is linear in a context, which is new at every pull.

    - States: the context, drawn from N(0, 1) in each dimension. `state` holds `regret`, `optimal_pulls`,
      `pulls` and then the context.
    - Actions: one for each arm.
    - Rewards: Gaussian, around `weights[arm] @ context`. The weights are drawn once from N(0, 1). Gamma is 0.
    - Ending: none.

    Arguments:

    - `dimensions`: the length of a context.
    - `arms`: how many there are.
    - `seed`: draws the weights. With None, each one made is new.
    - `std`: the standard deviation of a reward.
    - `render_mode`: None, since it has no picture.

    >>> import gymnasium as gym, rl_envs
    >>> env = gym.make("ContextualBandit-v0", dimensions=4, arms=3)
    >>> context, info = env.reset(seed=0)
    >>> _ = env.step((env.unwrapped.weights @ context).argmax())
    >>> env.unwrapped.optimal_pulls, env.unwrapped.regret
    (1, 0.0)
    """

    def __init__(
        self,
        dimensions: int = 10,
        arms: int = 10,
        seed: int | None = 0,
        std: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        dimensions, arms = checks.integer("dimensions", dimensions, 1), checks.integer("arms", arms, 1)
        checks.integer("arms * dimensions", arms * dimensions, 1, MOST_NUMBERS)
        weights = generator(seed).standard_normal((arms, dimensions))
        physics = LinearArms(weights, dimensions, checks.number("std", std, 0))
        noise = Noise(dimensions, dimensions + 1, normal=True)
        space = gym.spaces.Box(-np.inf, np.inf, (dimensions,), np.float64)
        super().__init__(physics, TOTALS + dimensions, noise, space, arms, render_mode)

    @property
    def weights(self) -> np.ndarray:
        """A copy of the true weights, of shape (arms, dimensions)."""
        return np.array(self._listed.weights)

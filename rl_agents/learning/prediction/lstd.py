"""Least-squares TD: Bradtke and Barto (1996); Boyan (2002); Sutton and Barto, section 9.8."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning.arguments import documented_linear
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.features.kinds import Features, TileCoding
from rl_agents.learning.features.linear import FeatureRows, LinearV
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.importance import ratio_of
from rl_agents.learning.parts.storage import stores
from rl_agents.learning.parts.traces import Traces
from rl_agents.policies.forms import PolicyLike
from rl_envs import checks

MOST_FEATURES = 5000  # A then takes 200 MB


@following_rule
@stores("A", "b", "largest", "policy", "target", "z")
class LSTDRule(NamedTuple):
    A: np.ndarray
    b: np.ndarray
    x: FeatureRows
    largest: np.ndarray  # the greatest magnitude of each feature so far
    policy: Policy
    target: Policy
    gamma: float
    z: Traces

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        """z = rho (gamma lambda z + x); A += z (x - gamma x')^T; b += z reward."""
        x, z, rho = self.x, self.z, ratio_of(self.target, self.policy, state, action)
        for k in range(x.numbers.shape[1]):
            feature = x.numbers[state, k]
            z.weights[z.slot(feature)] += x.value[state, k]
            self.largest[feature] = max(self.largest[feature], abs(x.value[state, k]))
        for slot in range(z.live.number):
            z.weights[slot] *= rho
            row, trace = self.A[z.entries[slot]], z.weights[slot]
            for k in range(x.numbers.shape[1]):
                row[x.numbers[state, k]] += trace * x.value[state, k]
                if not terminated:
                    row[x.numbers[next_state, k]] -= trace * self.gamma * x.value[next_state, k]
        z.credit(self.b, reward)

    def end_episode(self, state: int, terminated: bool) -> None:
        self.z.clear()


@documented_linear
class LSTD(Predictor):
    """The weights at which TD(lambda) would come to rest on all the steps so far. It has no step size.

    They are solved for whenever they are read.

    - `ridge`: draws the weights of rare features toward 0. It is added to the diagonal of the equations,
      times the greatest square of each feature.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.LSTD(gym.make("LongWalk-v0"), features=rl.Aggregation(10), seed=0).learn(2_000_000)
    >>> agent.weights[[0, -1]].round(1)
    array([-0.7,  0.7])
    """

    needs_table = False
    _usual_features = TileCoding(tilings=4)

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        behaviour: PolicyLike | None = None,
        features: Features | None = None,
        lam: float = 0.0,
        ridge: float = 0.01,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed, features, behaviour)
        rows, size, _ = self._basis_for_matrices(MOST_FEATURES)
        self._ridge = checks.positive("ridge", ridge)
        self._solved: tuple[int, np.ndarray] = 0, np.zeros((size, 1))
        z = Traces.blank(size, self.gamma, lam, "accumulating")
        sums = np.zeros((size, size)), np.zeros(size)
        self.use(LSTDRule(*sums, rows, np.zeros(size), self.behaviour, self.target, self.gamma, z), memory=1)

    def _state_values(self) -> LinearV:
        A, b, rows, largest = self.rule[:4]
        if self._solved[0] != self.steps:
            if not (np.isfinite(A).all() and np.isfinite(b).all()):
                raise ValueError("the importance ratios have overflowed: use a smaller lam")
            weights, used = np.zeros((len(b), 1)), np.flatnonzero(A.any(axis=1))
            matrix = A[np.ix_(used, used)] + self._ridge * np.diag(largest[used] ** 2)
            weights[used, 0] = np.linalg.solve(matrix, b[used])
            self._solved = self.steps, weights
        return LinearV(self._solved[1].copy(), rows, np.zeros(1))

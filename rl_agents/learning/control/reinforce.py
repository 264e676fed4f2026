"""REINFORCE with a baseline: Williams (1992); Sutton and Barto, sections 13.3 and 13.4."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented_linear
from rl_agents.learning.control.preferring import Preferring
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.actor import Actor
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("actor", "V", "beta", "Q", "pair_beta", "episode")
class ReinforceRule(NamedTuple):
    actor: Actor
    V: np.ndarray
    beta: StepSize
    Q: np.ndarray
    pair_beta: StepSize
    gamma: float
    baseline: bool
    episode: Episode

    def act(self, state: int) -> int:
        return self.actor.choose(state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.episode.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        self.episode.discount(self.gamma, 0.0 if terminated else self.V[state])
        discount = 1.0
        for t in range(self.episode.length()):
            step = self.episode.rows[t]
            G, pair = step.target, (step.state, step.action)
            error = G - self.V[step.state]
            self.actor.ascend(step.state, step.action, error if self.baseline else G, discount)
            self.beta.move(self.V, step.state, error)
            self.pair_beta.move(self.Q, pair, G - self.Q[pair])
            discount *= self.gamma
        self.episode.clear()


@documented_linear
class Reinforce(Preferring):
    """Follows the gradient of the start's value, estimated from whole episodes.

    - `baseline`: whether to subtract the state's value from each return, which lowers the variance.
    - `alpha`: the step size of the preferences: a positive number, or a schedule.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.Reinforce(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        baseline: bool = True,
        normalise: bool = True,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.ACTOR_ALPHAS,
        beta: Schedule = defaults.CRITIC_ALPHAS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        own = self.gamma, checks.flag("baseline", baseline), self.episode()
        self.use(ReinforceRule(self._actor(alpha, normalise), *self._critic(beta), *own))

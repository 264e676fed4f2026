"""One-step actor-critic: Sutton and Barto, section 13.5."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented_linear
from rl_agents.learning.control.preferring import Preferring
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.actor import Actor
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores


@rule
@stores("actor", "V", "beta", "Q", "pair_beta", "discount")
class ActorCriticRule(NamedTuple):
    actor: Actor
    V: np.ndarray
    beta: StepSize
    Q: np.ndarray
    pair_beta: StepSize
    gamma: float
    discount: np.ndarray  # one number: gamma to the power of the steps since the start

    def act(self, state: int) -> int:
        return self.actor.choose(state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        target = reward + self.gamma * (0.0 if terminated else self.V[next_state])
        error = target - self.V[state]
        self.actor.ascend(state, action, error, self.discount[0])
        self.beta.move(self.V, state, error)
        self.pair_beta.move(self.Q, (state, action), target - self.Q[state, action])
        self.discount[0] *= self.gamma

    def end_episode(self, state: int, terminated: bool) -> None:
        self.discount[0] = 1.0


@documented_linear
class ActorCritic(Preferring):
    """Follows the gradient of the start's value, estimated from TD errors.

    - `alpha`: the step size of the preferences: a positive number, or a schedule.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.ActorCritic(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        normalise: bool = True,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.ACTOR_ALPHAS,
        beta: Schedule = defaults.CRITIC_ALPHAS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self.use(
            ActorCriticRule(self._actor(alpha, normalise), *self._critic(beta), self.gamma, np.ones(1)),
            memory=1,
        )

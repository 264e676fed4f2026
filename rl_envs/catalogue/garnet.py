"""Random models, for testing and timing solvers."""

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import generator
from rl_envs.mdp import MDP
from rl_envs.model.constructors import check_size


def garnet(
    states: int = 30, actions: int = 4, branching: int = 3, seed: int | None = 0, gamma: float = 0.95
) -> MDP:
    """The Garnet family of random models, by Archibald, McKinnon and Thomas.

    - States: numbered from 0. Any starts.
    - Actions: numbered from 0. Each has random next states, with probabilities that cut [0, 1] at random.
    - Rewards: fixed for each state and action, and drawn from [0, 1).
    - Ending: none.

    Arguments:

    - `states`: how many there are.
    - `actions`: how many each state has.
    - `branching`: the number of different next states of each action.
    - `seed`: draws the model. With None, each one made is new.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Garnet-v0", states=100, branching=5).unwrapped.mdp
    >>> mdp
    <MDP: 100 states, 4 actions, 2,000 outcomes, gamma=0.95>
    """
    states, actions = checks.integer("states", states, 1), checks.integer("actions", actions, 1)
    branching = checks.integer("branching", branching, 1, states)
    check_size(states * actions * branching)
    rng, pairs = generator(seed), (states, actions)
    # Gaps drawn this way make every set of next states equally likely.
    gaps = rng.multinomial(states - branching, rng.dirichlet(np.ones(branching + 1), pairs))
    return MDP.from_outcomes(
        np.arange(states)[:, None, None],
        np.arange(actions)[:, None],
        np.cumsum(gaps[..., :-1] + 1, axis=-1) - 1,
        rng.dirichlet(np.ones(branching), pairs),
        rng.random((*pairs, 1)),
        states=states,
        actions=actions,
        gamma=gamma,
        start=np.full(states, 1 / states),
    )

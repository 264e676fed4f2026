"""Baird's counterexample, with the features, first weights and policies under which TD diverges."""

import numpy as np

from rl_envs.mdp import MDP

# State i of the first six is worth 2 w_i + w_8, and the seventh w_7 + 2 w_8.
FEATURES = np.column_stack([np.diag([2.0] * 6 + [1.0]), [1.0] * 6 + [2.0]])
FIRST_WEIGHTS = np.array([1.0, 1, 1, 1, 1, 1, 10, 1])
BEHAVIOUR = np.tile([6 / 7, 1 / 7], (7, 1))
TARGET = np.tile([0.0, 1.0], (7, 1))
for _constant in FEATURES, FIRST_WEIGHTS, BEHAVIOUR, TARGET:
    _constant.flags.writeable = False


def baird(gamma: float = 0.99) -> MDP:
    """Sutton and Barto, figure 11.1, on which off-policy TD(0) with linear features diverges.

    This module has the book's `FEATURES`, of shape (7, 8), its `FIRST_WEIGHTS`, and the action probabilities
    of its `BEHAVIOUR` and `TARGET` policies.

    - States: 1 to 7. Any starts.
    - Actions: dashed goes to one of the first six at random, and solid to the seventh.
    - Rewards: 0.
    - Ending: none.

    Arguments:

    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> from rl_envs.catalogue.baird import FEATURES, FIRST_WEIGHTS
    >>> gym.make("Baird-v0").unwrapped.mdp.actions
    ('dashed', 'solid')
    >>> (FEATURES @ FIRST_WEIGHTS).tolist()
    [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 12.0]
    """
    to = np.arange(7)
    solid = to == 6
    return MDP.from_outcomes(
        to[:, None],
        solid.astype(int),
        to,
        np.where(solid, 1, 1 / 6),
        0.0,
        states=range(1, 8),
        actions=["dashed", "solid"],
        gamma=gamma,
        start=np.full(7, 1 / 7),
    )

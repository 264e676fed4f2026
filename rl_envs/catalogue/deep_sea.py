"""DeepSea, from Osband and others' bsuite: a test of exploration that acting at random cannot pass."""

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import generator
from rl_envs.layouts import Variables
from rl_envs.mdp import MDP
from rl_envs.model.labels import Coordinates

MAX_SIZE = 1000


def deep_sea(size: int = 10, seed: int | None = 0, stochastic: bool = False) -> MDP:
    """Dive one row a step, and one column left or right. Only going right every time pays. Gamma is 1.

    - States: `row * size + column`, labelled (row, column), and end. The top left starts. Cells above the
      diagonal keep their number, as terminal states that are never entered.
    - Actions: 0 and 1. Which of them means right is drawn for each cell.
    - Rewards: going right costs 0.01 / `size`, and pays 1 more in the last column.
    - Ending: after `size` steps.

    Arguments:

    - `size`: the side of the square.
    - `seed`: draws the model. With None, each one made is new.
    - `stochastic`: a move right stays in its column with chance 1 / `size`, and the last step pays unit
      Gaussian noise in the two corners.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> round(rl.solve(gym.make("DeepSea-v0", size=20)).value, 6)
    0.99
    """
    size, stochastic = checks.integer("size", size, 2, MAX_SIZE), checks.flag("stochastic", stochastic)
    last, end = size - 1, size * size
    # The axes are the state, the action, and whether a move right succeeds.
    state, action = np.arange(end)[:, None, None], np.arange(2)[:, None]
    row, column = np.divmod(state, size)
    right = action == generator(seed).integers(2, size=state.shape)
    moved, chance = ([1, 0], [1 - 1 / size, 1 / size]) if stochastic else ([1], [1.0])
    below = (row + 1) * size + np.clip(column + np.where(right, moved, -1), 0, last)
    return MDP.from_outcomes(
        state,
        action,
        np.minimum(below, end),
        chance,
        np.where(right, (column == last) - 0.01 / size, 0),
        spread=1.0 * (stochastic & (row == last) & np.isin(column, (0, last))),
        states=[*Coordinates((size, size)), "end"],
        actions=2,
        gamma=1,
        terminal=np.append(column > row, True),
        layout=Variables(("row", "column"), (tuple(range(last, -1, -1)), tuple(range(size)))),
    )

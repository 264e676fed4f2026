"""The families of models that planners are timed on."""

import numpy as np

from rl_envs import MDP
from rl_envs.catalogue.grids import grid_world


def grid(side: int, gamma: float, seed: int = 0) -> MDP:
    """From one corner to the other at -1 a step, with 15% walls and slip 0.2."""
    cells = np.where(np.random.default_rng(seed).random((side, side)) < 0.15, "#", ".")
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    # Wall in the floor that is cut off, whose value of -inf at gamma 1 no peer can take.
    from scipy.ndimage import label

    region = label(cells != "#")[0]
    cells[region != region[-1, -1]] = "#"
    return grid_world(["".join(row) for row in cells], slip=0.2, gamma=gamma)


def uneven_grid(side: int, goals: int, gamma: float, seed: int = 0) -> MDP:
    """An open floor with slip 0.2, where each cell has its own cost of 0.1 to 10."""
    rng, state = np.random.default_rng(seed), np.arange(side**2)
    moves = np.array([[-1, 0, 1, 0], [0, 1, 0, -1]])[:, None]
    after = np.ravel_multi_index(
        tuple(np.array(np.divmod(state, side))[..., None] + moves), (side, side), "clip"
    )
    action, turn = np.ogrid[:4, -1:2]
    columns = state[:, None, None], action, after[:, (action + turn) % 4], [0.1, 0.8, 0.1]
    costs, ends = rng.uniform(0.1, 10, (len(state), 1, 1)), rng.choice(state, goals, replace=False)
    return MDP.from_outcomes(*columns, -costs, states=len(state), actions=4, terminal=ends, gamma=gamma)


def inventory(states: int, actions: int, demands: int, gamma: float) -> MDP:
    """Lost sales under a binomial demand. What does not fit in the store is lost too."""
    from scipy.stats import binom

    stock, order, demand = np.ogrid[:states, :actions, :demands]
    held = np.minimum(stock + order, states - 1)
    left = np.maximum(held - demand, 0)
    reward = 5 * (held - left) - 2 * order - 10 * (order > 0) - 0.02 * left
    chance = binom.pmf(demand, demands - 1, 0.5)
    return MDP.from_outcomes(stock, order, left, chance, reward, states=states, actions=actions, gamma=gamma)


def queue(states: int, gamma: float) -> MDP:
    """Pick one of four service rates, the faster the dearer. A customer comes in 30% of steps."""
    length, speed, move = np.ogrid[:states, :4, -1:2]
    service = 0.2 + 0.08 * speed
    chance = np.select([move < 0, move > 0], [service, 0.3], 0.7 - service)
    reward = -np.sqrt(length) / 10 - 0.1 * speed**2
    after = np.clip(length + move, 0, states - 1)
    return MDP.from_outcomes(length, speed, after, chance, reward, states=states, actions=4, gamma=gamma)


def dense(states: int, actions: int, gamma: float, seed: int = 0) -> MDP:
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.ones(states), (states, actions))
    return MDP.from_arrays(P, rng.random((states, actions)), gamma=gamma)


def shuffled(mdp: MDP, seed: int = 0) -> MDP:
    """The same model with its states numbered at random."""
    number = np.random.default_rng(seed).permutation(mdp.n_states)
    state, action = np.divmod(mdp.outcome_pairs(), mdp.n_actions)
    _, chance, after, reward, terminated, _ = mdp.outcomes
    columns = number[state], action, number[after], chance, reward, terminated
    mask = mdp.mask[np.argsort(number)]
    return MDP.from_outcomes(*columns, states=mdp.n_states, actions=mdp.n_actions, gamma=mdp.gamma, mask=mask)

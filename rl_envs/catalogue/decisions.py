"""Small control problems that each make one point."""

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import in_line
from rl_envs.layouts import Graph
from rl_envs.mdp import MDP
from rl_envs.model.constructors import check_size


def student(gamma: float = 1.0) -> MDP:
    """David Silver's student, who chooses between study and distraction.

    - States: C1, which starts, C2, C3, Phone and end.
    - Actions: study, phone, sleep, pub and quit. Each state has two, and the rest are masked.
    - Rewards: -2 to study, but 10 in C3; -1 for phone; 1 for pub; 0 to sleep or quit.
    - Ending: on sleeping in C2, or studying in C3.

    Arguments:

    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Student-v0").unwrapped.mdp
    >>> mdp.mask[0].tolist()
    [True, True, False, False, False]
    """
    rows = [
        ("C1", "study", "C2", 1, -2),
        ("C1", "phone", "Phone", 1, -1),
        ("C2", "study", "C3", 1, -2),
        ("C2", "sleep", "end", 1, 0),
        ("C3", "study", "end", 1, 10),
        ("C3", "pub", "C1", 0.2, 1),
        ("C3", "pub", "C2", 0.4, 1),
        ("C3", "pub", "C3", 0.4, 1),
        ("Phone", "quit", "C1", 1, 0),
        ("Phone", "phone", "Phone", 1, -1),
    ]
    layout = Graph(((0, 0), (1, 0), (2, 0), (0, 1), (1.5, 1)))
    return MDP.from_transitions(rows, gamma=gamma, terminal=["end"], layout=layout)


def maximization_bias(n: int = 10, mean: float = -0.1, std: float = 1.0) -> MDP:
    """Sutton and Barto, example 6.7: noisy rewards that fool Q-learning. Gamma is 1.

    - States: A, which starts, B and end.
    - Actions: in A, left leads to B and right ends. B has these two and a2, a3 and so on.
    - Rewards: 0 in A, and Gaussian in B.
    - Ending: after right in A, or any action in B.

    Arguments:

    - `n`: the number of actions in B.
    - `mean`: the mean reward in B.
    - `std`: its standard deviation.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("MaximizationBias-v0", n=3).unwrapped.mdp
    >>> mdp.actions
    ('left', 'right', 'a2')
    """
    n = checks.integer("n", n, 2, 1_000_000)
    mean, std = checks.number("mean", mean), checks.number("std", std, 0)
    actions = ["left", "right", *(f"a{number}" for number in range(2, n))]
    rows = [("A", "left", "B", 1, 0), ("A", "right", "end", 1, 0)]
    bets = [("B", action, "end", 1, mean, True, std) for action in actions]
    layout = Graph(((1.2, 1), (0, 1), (0.6, 0)))
    return MDP.from_transitions([*rows, *bets], gamma=1, terminal=["end"], layout=layout)


def river_swim(n: int = 6, gamma: float = 0.99) -> MDP:
    """Strehl and Littman's test of exploration: a small sure reward at hand, a large one upstream.

    - States: 0, which starts, to n - 1.
    - Actions: left always works. right fights the current, and often fails.
    - Rewards: 0.005 for left in state 0, 1 for right in the last state, and otherwise 0.
    - Ending: none.

    Arguments:

    - `n`: the number of states.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("RiverSwim-v0", n=10).unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (10, 2)
    """
    n = checks.integer("n", n, 2)
    check_size(6 * n)
    state = np.arange(n)[:, None, None]
    chance = np.tile([[1, 0, 0], [0.05, 0.6, 0.35]], (n, 1, 1))  # by state and action: back, stay, forward
    chance[0, 1], chance[-1, 1] = [0, 0.4, 0.6], [0.4, 0.6, 0]
    reward = np.zeros((n, 2, 1))
    reward[0, 0], reward[-1, 1] = 0.005, 1
    to = np.clip(state + np.array([-1, 0, 1]), 0, n - 1)
    layout = in_line("position", n)
    return MDP.from_outcomes(
        state, [[0], [1]], to, chance, reward, states=n, actions=["left", "right"], gamma=gamma, layout=layout
    )


def forest(
    n: int = 3, fire: float = 0.1, wait_reward: float = 4.0, cut_reward: float = 2.0, gamma: float = 0.9
) -> MDP:
    """MDPtoolbox's forest: cut it, or let it grow and risk a fire.

    - States: the age, from 0, which starts, to n - 1. A fire or a cut sends it back to 0.
    - Actions: wait and cut.
    - Rewards: below the oldest age, waiting pays 0, and cutting pays 1 past age 0.
    - Ending: none.

    Arguments:

    - `n`: the number of ages.
    - `fire`: the chance of a fire on each wait.
    - `wait_reward`: what waiting pays at the oldest age.
    - `cut_reward`: what cutting pays at the oldest age.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Forest-v0").unwrapped.mdp
    >>> mdp.mean_rewards.tolist()
    [[0.0, 0.0], [0.0, 1.0], [4.0, 2.0]]
    """
    n, fire = checks.integer("n", n, 2), checks.number("fire", fire, 0, 1)
    check_size(4 * n)
    age = np.arange(n)[:, None, None]
    to = np.minimum(age + 1, n - 1) * [0, 1]
    reward = np.zeros((n, 2, 1))
    reward[1:, 1] = 1
    reward[-1, :, 0] = checks.number("wait_reward", wait_reward), checks.number("cut_reward", cut_reward)
    chance, layout = [[fire, 1 - fire], [1, 0]], in_line("age", n)
    return MDP.from_outcomes(
        age, [[0], [1]], to, chance, reward, states=n, actions=["wait", "cut"], gamma=gamma, layout=layout
    )

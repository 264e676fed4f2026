"""The watering problem of Zhou Zhihua, Machine Learning, figure 16.2."""

from rl_envs import checks
from rl_envs.layouts import Graph
from rl_envs.mdp import MDP

REWARD = {"healthy": 1, "dry": -1, "overwatered": -1, "withered": -100}


def watermelon(variant: str = "default") -> MDP:
    """Water a melon or not. Gamma is 0.9.

    - States: healthy, which starts, dry, overwatered and withered.
    - Actions: water and no_water.
    - Rewards: by the state entered: 1 for healthy, -100 for withered, and -1 for the others.
    - Ending: when the melon withers.

    Arguments:

    - `variant`: "default" or "book". In the book a withered melon pays -100 for ever, and a healthy one left
      without water dries with probability 0.6 instead of 0.5.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Watermelon-v0").unwrapped.mdp
    >>> mdp.actions
    ('water', 'no_water')
    """
    book = checks.choice("variant", variant, ["default", "book"]) == "book"
    chances = {
        ("healthy", "water"): {"healthy": 0.6, "overwatered": 0.4},
        ("healthy", "no_water"): {"healthy": 0.4, "dry": 0.6} if book else {"healthy": 0.5, "dry": 0.5},
        ("dry", "water"): {"healthy": 0.5, "dry": 0.5},
        ("dry", "no_water"): {"dry": 0.4, "withered": 0.6},
        ("overwatered", "water"): {"overwatered": 0.6, "withered": 0.4},
        ("overwatered", "no_water"): {"healthy": 0.6, "overwatered": 0.4},
        ("withered", "water"): {"withered": 1.0},
        ("withered", "no_water"): {"withered": 1.0},
    }
    rows = [(*pair, to, p, REWARD[to]) for pair, row in chances.items() for to, p in row.items()]
    layout = Graph(((1, 1), (0, 0.5), (2, 0.5), (1, 0)))
    return MDP.from_transitions(rows, gamma=0.9, terminal=[] if book else ["withered"], layout=layout)

"""Problems with one action, for prediction."""

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import in_line
from rl_envs.layouts import Graph, Variables
from rl_envs.mdp import MDP
from rl_envs.model.constructors import check_size


def ab_chain() -> MDP:
    """Sutton and Barto, example 6.4, on which Monte Carlo and TD disagree. Gamma is 1.

    - States: A, which leads to B, B and end. One episode in eight starts in A, and the rest in B.
    - Actions: go.
    - Rewards: 0 from A. B pays 1 three times in four, and otherwise 0.
    - Ending: on leaving B.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("ABChain-v0").unwrapped.mdp
    >>> mdp.mean_rewards.ravel().tolist()
    [0.0, 0.75, 0.0]
    """
    rows = [("A", "go", "B", 1, 0), ("B", "go", "end", 0.75, 1), ("B", "go", "end", 0.25, 0)]
    start = {"A": 1 / 8, "B": 7 / 8}
    return MDP.from_transitions(rows, gamma=1, start=start, terminal=["end"], layout=in_line("state", 3))


def student_chain(gamma: float = 1.0) -> MDP:
    """David Silver's student, who drifts through three classes.

    - States: C1, which starts, C2, C3, Pass, Pub, Phone and end.
    - Actions: go.
    - Rewards: on leaving a state: -2 for a class, 10 for Pass, 1 for Pub and -1 for Phone.
    - Ending: after Pass, or one time in five after C2.

    Arguments:

    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("StudentChain-v0", gamma=0.9).unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (7, 1)
    """
    leaving = {
        "C1": (-2, {"C2": 0.5, "Phone": 0.5}),
        "C2": (-2, {"C3": 0.8, "end": 0.2}),
        "C3": (-2, {"Pass": 0.6, "Pub": 0.4}),
        "Pass": (10, {"end": 1.0}),
        "Pub": (1, {"C1": 0.2, "C2": 0.4, "C3": 0.4}),
        "Phone": (-1, {"C1": 0.1, "Phone": 0.9}),
    }
    rows = [(state, "go", to, p, paid) for state, (paid, row) in leaving.items() for to, p in row.items()]
    layout = Graph(((0, 1), (1, 1), (2, 1), (3, 1), (1, 0), (0, 2), (2, 2)))
    return MDP.from_transitions(rows, gamma=gamma, terminal=["end"], layout=layout)


def random_walk(n: int = 5, left_reward: float = 0.0, gamma: float = 1.0) -> MDP:
    """Sutton and Barto, example 6.2. Their example 7.1 is `n=19, left_reward=-1`.

    - States: 0 to n + 1, in a line. The centre starts.
    - Actions: go, which steps left or right at random.
    - Rewards: 1 on entering n + 1, `left_reward` on entering 0, and otherwise 0.
    - Ending: in states 0 and n + 1.

    Arguments:

    - `n`: the number of states between the two ends.
    - `left_reward`: what the left end pays.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("RandomWalk-v0", n=19, left_reward=-1).unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (21, 1)
    """
    n, left_reward = checks.integer("n", n, 1), checks.number("left_reward", left_reward)
    check_size(2 * n)
    state = np.arange(1, n + 1)[:, None]
    to = state + np.array([-1, 1])
    return MDP.from_outcomes(
        state,
        0,
        to,
        0.5,
        np.where(to == 0, left_reward, to == n + 1),
        states=n + 2,
        actions=["go"],
        gamma=gamma,
        start=(n + 1) // 2,
        terminal=[0, n + 1],
        layout=in_line("position", n + 2),
    )


def long_walk() -> MDP:
    """Sutton and Barto, example 9.1, for function approximation. Gamma is 1.

    - States: 1 to 1000 in a line, observed as 0 to 999. State 500 starts.
    - Actions: go, which jumps to one of the 100 neighbours on either side at random.
    - Rewards: -1 for falling off the left end, 1 for the right, and otherwise 0.
    - Ending: on falling off. No state stands for that: the last observation is the end that was passed.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("LongWalk-v0").unwrapped.mdp
    >>> mdp.n_states, mdp.states[0]
    (1000, 1)
    """
    labels, reach = range(1, 1001), 100
    state = np.arange(len(labels))[:, None]
    to = state + np.r_[-reach:0, 1 : reach + 1]
    inside = to.clip(0, len(labels) - 1)
    return MDP.from_outcomes(
        state,
        0,
        inside,
        1 / (2 * reach),
        np.sign(to - inside),
        to != inside,
        states=labels,
        actions=["go"],
        gamma=1,
        start=np.equal(labels, 500).astype(float),
        layout=Variables(("position",), (tuple(labels),)),
    )

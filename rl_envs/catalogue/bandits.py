"""Bandits: one state that never changes, and an action for each arm."""

from collections.abc import Sequence

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import MODEL_STREAM, generator, listed
from rl_envs.mdp import MDP
from rl_envs.seeding import generators


def k_armed_bandit(
    means: Sequence[float] = (0.4, 0.2), distribution: str = "bernoulli", std: float = 1.0
) -> MDP:
    """Find the arm that pays most. The default arms are those of Zhou's figure 16.6.

    - States: one. Gamma is 0, so Q is the arms' means.
    - Actions: one for each arm.
    - Rewards: drawn from the arm's distribution.
    - Ending: none.

    Arguments:

    - `means`: each arm's mean reward.
    - `distribution`: "bernoulli" pays 1 or 0, and "gaussian" a normal amount.
    - `std`: the standard deviation of a Gaussian reward.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("KArmedBandit-v0", means=[0.1, 0.5, 0.9]).unwrapped.mdp
    >>> mdp.mean_rewards.tolist()
    [[0.1, 0.5, 0.9]]
    """
    bernoulli = checks.choice("distribution", distribution, ["bernoulli", "gaussian"]) == "bernoulli"
    std = checks.number("std", std, 0)
    mean = np.array(listed(f"the {distribution} means", means, *((0, 1) if bernoulli else ())))[:, None]
    chance, reward, spread = (np.hstack([mean, 1 - mean]), [1, 0], 0.0) if bernoulli else (1, mean, std)
    arm = np.arange(len(mean))[:, None]
    return MDP.from_outcomes(0, arm, 0, chance, reward, False, spread, states=1, actions=len(mean), gamma=0)


def gaussian_testbed(arms: int = 10, seed: int | None = 0, std: float = 1.0) -> MDP:
    """Sutton and Barto, section 2.3. The book averages over many such bandits.

    - States: one. Gamma is 0, so Q is the arms' means.
    - Actions: one for each arm.
    - Rewards: Gaussian, with means that are drawn once from N(0, 1).
    - Ending: none.

    Arguments:

    - `arms`: how many there are.
    - `seed`: draws the model. With None, each one made is new.
    - `std`: the standard deviation of a reward.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Testbed-v0", arms=5, seed=1).unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (1, 5)
    """
    means = generator(seed).standard_normal(checks.integer("arms", arms, 1, 1_000_000))
    return k_armed_bandit(means.tolist(), "gaussian", std)


def means_of_testbeds(arms: int, seeds: Sequence[int]) -> np.ndarray:
    """(seeds, arms): the means that `gaussian_testbed` draws, without the cost of a model for each."""
    return np.array([rng.standard_normal(arms) for rng in generators(seeds, MODEL_STREAM)])

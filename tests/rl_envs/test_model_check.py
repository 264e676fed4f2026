import gymnasium as gym
import numpy as np
import pytest

from rl_envs import MDP, TabularEnv, check_model
from rl_envs.catalogue import build


class Coin(gym.Env):
    """Someone's own environment, whose P says that the coin is fair and that it starts in state 0."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)
    initial_state_distrib = (1.0, 0.0)

    def __init__(self, heads=0.5, pays=0.1, ends=False, start=0):
        self.P = {state: {0: [(0.5, 0, 0.0, False), (0.5, 1, 0.1, False)]} for state in range(2)}
        self.heads, self.pays, self.ends, self.start = heads, pays, ends, start

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.start, {}

    def step(self, action):
        side = int(self.np_random.random() < self.heads)
        return side, np.float32(side * self.pays), self.ends, False, {}


@pytest.mark.parametrize("name", ["FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Taxi-v4"])
def test_toy_text_passes_in_every_state(name):
    tried, pairs = check_model(gym.make(name), steps=4000)
    assert tried == pairs > 100


def test_a_true_model_passes_under_any_seed():
    for seed in range(10):
        assert check_model(Coin(), steps=500, seed=seed) == (2, 2)
    rows = [(0, 0, 0, 0.3, 1, False, 0), (0, 0, 0, 0.3, 1, False, 2), (0, 0, 0, 0.2, -4, False, 1)]
    mixed = MDP.from_transitions([*rows, (0, 0, 0, 0.1, 1, False, 0), (0, 0, 0, 0.1, 1 + 5e-7, False, 0)])
    assert check_model(TabularEnv(mixed), steps=20_000) == (1, 1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"heads": 0.6}, r"state \d, action 0: next state . with reward .* but the model says 50.0%"),
        ({"pays": 0.2}, "reward 0.2 and terminated=False, which the model does not list"),
        ({"pays": np.nan}, "reward nan"),
        ({"ends": True}, "terminated=True"),
        ({"start": 1}, "never starts"),
        ({"start": 5}, "observation 5"),
    ],
)
def test_faults_are_named(fault, message):
    with pytest.raises(ValueError, match=message):
        check_model(Coin(**fault), steps=10_000)


def test_a_small_error_in_every_state_adds_up():
    class Slipperier(TabularEnv):
        mdp = build("Maze-v0", slip=0.2)

    env = Slipperier(build("Maze-v0", slip=0.27))
    with pytest.raises(ValueError, match="over all states"):
        check_model(env, steps=10_000)


@pytest.mark.parametrize("change", [lambda reward: reward + 0.3, lambda reward: 1.3 * reward])
def test_a_wrapper_that_changes_gaussian_rewards_is_found(change):
    env = gym.make("KArmedBandit-v0", means=[0], distribution="gaussian")
    with pytest.raises(ValueError, match="a reward below"):
        check_model(gym.wrappers.TransformReward(env, change), steps=5000)


def test_wrong_starts_are_found():
    env = gym.make("FrozenLake-v1", desc=["SS", "FG"]).unwrapped
    reset = env.reset
    env.reset = lambda **arguments: (0, reset(**arguments)[1])
    with pytest.raises(ValueError, match="reset: state"):
        check_model(env, steps=1000)

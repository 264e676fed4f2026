"""On Gymnasium's own tables, the compiled loop leaves everything as the plain loop would."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, frozen_lake

import rl_agents as rl
from rl_agents.learning.engine.saving import state

ENVS = [
    partial(gym.make, "FrozenLake-v1"),
    partial(gym.make, "FrozenLake8x8-v1", success_rate=0.7, reward_schedule=(5, -1, -0.1)),
    partial(gym.make, "CliffWalking-v1"),
    partial(gym.make, "CliffWalkingSlippery-v1", max_episode_steps=30),
    partial(gym.make, "Taxi-v4"),
    partial(gym.make, "Taxi-v4", is_rainy=True),
    FrozenLakeEnv,
]


def everything(agent):
    env, layers = agent.env.unwrapped, [agent.env]
    while isinstance(layers[-1], gym.Wrapper):
        layers.append(layers[-1].env)
    own = {k: v for k, v in vars(env).items() if isinstance(v, (int, float, str, np.number, type(None)))}
    counts = [layer._elapsed_steps for layer in layers if isinstance(layer, gym.wrappers.TimeLimit)]
    return (
        {k: v.tolist() for k, v in state(agent.run).items()},
        own,
        env.np_random.bit_generator.state,
        counts,
    )


def twins(maker, make):
    fast, slow = maker(make(), seed=1), maker(gym.Wrapper(make()), seed=1)
    assert (fast.loop, slow.loop) == ("compiled", "plain")
    return fast, slow


@pytest.mark.parametrize("maker", [rl.QLearning, rl.MonteCarlo, rl.TD])
@pytest.mark.parametrize("make", ENVS, ids=range(len(ENVS)))
def test_both_loops_agree(make, maker):
    fast, slow = twins(maker, make)
    for budget in {"steps": 3000}, {"steps": 5}, {"episodes": 2, "steps": 5000}, {"steps": 1025}:
        assert everything(fast.learn(**budget)) == everything(slow.learn(**budget))
        assert fast.env.step(0)[:4] == slow.env.step(0)[:4]


def test_a_table_that_is_edited_is_followed_even_in_mid_run():
    def edit(agent):
        # Probabilities that fall short of 1, and one of 0, are sampled as Gymnasium samples them.
        agent.env.unwrapped.P[0][1][:] = [
            (0.0, 1, 7.0, False),
            (0.3, 4, agent.steps, False),
            (0.3, 5, -1, True),
        ]
        agent.env.unwrapped.initial_state_distrib[:3] = 0.5, 0, 0.25

    fast, slow = twins(rl.QLearning, ENVS[0])
    assert everything(fast.learn(3000, callback=edit)) == everything(slow.learn(3000, callback=edit))
    assert fast.history.returns.max() > 1000


def test_anything_else_takes_the_plain_loop(monkeypatch):
    class Subclass(FrozenLakeEnv):
        pass

    broken = FrozenLakeEnv()
    broken.P[3][0] = [(1.0, 3, float("nan"), False)]
    others = Subclass(), broken, FrozenLakeEnv("ansi"), gym.make("Taxi-v4", fickle_passenger=True)
    assert {rl.QLearning(env).loop for env in others} == {"plain"}
    for owner, name, value in [
        (frozen_lake, "categorical_sample", lambda *_: 0),
        (FrozenLakeEnv, "step", lambda self, action: (0, 0, True, False, {})),
        (gym, "__version__", "1.99.0"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value)
            assert rl.QLearning(FrozenLakeEnv()).loop == "plain"


def test_exploring_starts_are_refused_in_both_loops():
    for agent in twins(partial(rl.MonteCarlo, exploring_starts=True), FrozenLakeEnv):
        with pytest.raises(ValueError, match="exploring starts"):
            agent.learn(1000)

"""Whether a model describes an environment: planners, scores, pictures and loops all get one answer."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import rl_agents as rl
import rl_envs
from rl_envs import MDP, TabularEnv
from rl_envs.wrappers import Transparent

TAXED = 0.9**5 - (1 - 0.9**6) / 0.1  # six steps to the goal
FALLING = -1.9  # two steps into a hole


def melon():
    return gym.make("Watermelon-v0").unwrapped.mdp


def less_one(P):
    return {s: {a: [(p, to, r - 1, end) for p, to, r, end in P[s][a]] for a in P[s]} for s in P}


class Taxed:
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 1, *rest


class TaxedLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 1, *rest


class TaxedMelon(Taxed, TabularEnv):
    pass


class DryMelon(TabularEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options={"state": "dry"})


class Forwarding(Taxed, gym.Wrapper):
    def __getattr__(self, name):
        return getattr(self.env, name)


def patched():
    env = FrozenLakeEnv()
    env.step = lambda action: FrozenLakeEnv.step(env, 0)
    return env


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: TaxedLake(is_slippery=False), "TaxedLake overrides `step`"),
        (lambda: TaxedMelon(melon()), "Taxed overrides `step`"),
        (lambda: DryMelon(melon()), "DryMelon overrides `reset`"),
        (lambda: Forwarding(FrozenLakeEnv()), "the wrapper Forwarding"),
        (patched, "`step` has been replaced"),
    ],
)
def test_changed_dynamics_have_no_model(make, cause):
    for use in rl.solve, rl.plot, MDP.from_env, lambda env: rl.evaluate(env, "uniform"):
        with pytest.raises(ValueError, match=cause):
            use(make())
    assert rl.QLearning(make()).loop == "plain"
    assert "gap" not in rl.compare(make, {"Q": rl.QLearning}, steps=20, seeds=1).frame


def test_a_subclass_that_supplies_its_model_is_believed():
    class Honest(FrozenLakeEnv):
        def __init__(self):
            super().__init__(is_slippery=False)
            self.P = less_one(self.P)

        def step(self, action):
            return super().step(int(action))

    class Quiet(TabularEnv):
        mdp = TabularEnv.mdp

        def step(self, action):
            return super().step(action)

    class Renamed(FrozenLakeEnv):
        pass

    assert rl.solve(Honest(), gamma=0.9).value == pytest.approx(FALLING)
    assert rl.solve(Quiet(melon())).value == pytest.approx(2)
    assert rl.QLearning(Quiet(melon())).loop == "plain"
    assert rl.solve(Renamed(is_slippery=False), gamma=0.9).value == pytest.approx(0.9**5)
    assert len(rl.plot(Renamed()).axes) == len(rl.plot(FrozenLakeEnv()).axes)


def test_a_wrapper_with_its_own_table_is_read_and_checked():
    class TaxedWithTable(Taxed, gym.Wrapper):
        @property
        def P(self):
            return less_one(self.env.unwrapped.P)

    env = gym.wrappers.TimeLimit(TaxedWithTable(gym.make("FrozenLake-v1", is_slippery=False)), 50)
    assert rl.solve(env, gamma=0.9).value == pytest.approx(FALLING)
    assert rl.evaluate(env, rl.solve(env.unwrapped, gamma=0.9), gamma=0.9).value == pytest.approx(TAXED)
    assert rl_envs.check_model(env, 500).pairs == 64
    with pytest.raises(ValueError, match="does not list"):
        rl_envs.check_model(TaxedLake(), 500)


def test_an_unknown_start_gives_values_and_no_invented_mean(tmp_path):
    class Mirrored(gym.ObservationWrapper):
        def __init__(self, env):
            super().__init__(env)
            P = env.unwrapped.P
            self.P = {15 - s: {a: [(p, 15 - to, r, d) for p, to, r, d in P[s][a]] for a in P[s]} for s in P}

        def observation(self, state):
            return 15 - state

    env, lake = Mirrored(gym.make("FrozenLake-v1")), rl.solve(gym.make("FrozenLake-v1"))
    best = rl.solve(env)
    assert best.V[::-1] == pytest.approx(lake.V, abs=1e-6)
    assert np.isnan(best.value)
    assert rl.solve(MDP.from_env(env, start=15)).value == pytest.approx(lake.value)
    assert rl_envs.check_model(env, 500).tried
    for needs_start in lambda: rl.occupancy(env, best), lambda: MDP.from_env(env).save(tmp_path / "a.npz"):
        with pytest.raises(ValueError, match="start="):
            needs_start()


def test_a_bare_table_is_read():
    lake = gym.make("FrozenLake-v1")
    P, value = lake.unwrapped.P, rl.solve(lake).value
    assert rl.solve(P).value == rl.solve([list(P[s].values()) for s in P]).value == value
    assert rl.solve(TaxedMelon(melon()).P, gamma=0.9).value == pytest.approx(2)
    assert rl.solve({0: {0: [(1.0, None, 3, True)]}}).value == 3
    with pytest.raises(ValueError, match="same actions"):
        rl.solve({0: {0: [(1.0, 1, 0, False)]}, 1: {0: [(1.0, 0, 0, True)], 1: [(1.0, 0, 9, True)]}})


def test_wrappers_that_change_nothing_keep_the_model():
    class Counting(Transparent):
        def step(self, action):
            self.last = action
            return self.env.step(action)

    for wrap in gym.Wrapper, Counting:
        assert MDP.from_env(wrap(gym.make("Watermelon-v0"))) is melon()


def test_labels_survive_shaped_rewards_but_not_changed_observations():
    env = gym.make("Watermelon-v0")
    shaped = gym.wrappers.TransformReward(env, abs)
    mirrored = gym.wrappers.TransformObservation(env, lambda state: 3 - state, env.observation_space)
    assert rl.QLearning(shaped).states == rl.collect(shaped, episodes=1).states == melon().states
    assert rl.QLearning(mirrored).states == rl.collect(mirrored, episodes=1).states == range(4)

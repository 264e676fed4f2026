"""Environments with no table: their contract, and that compiled code gives the same bits."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import rl_agents as rl
from rl_envs.catalogue import build
from rl_envs.catalogue.control import CartPoleEnv
from rl_envs.envs.stand_ins import stand_in
from rl_envs.jit import Kernel
from rl_envs.registry import SIMULATED

every_id = pytest.mark.parametrize("name", SIMULATED)


def play(env, actions, limit=50):
    """A row for each move: the reward, whether it terminated, and the observation. The first is a reset."""
    env, rows, elapsed = env.unwrapped, [], limit
    for action in actions:
        if elapsed == limit:
            seen, reward, ended, elapsed = env.reset()[0], 0, False, 0
        else:
            seen, reward, ended, *_ = env.step(action)
            elapsed = limit if ended else elapsed + 1
        rows.append([reward, ended, *(seen if np.ndim(seen) else ())])
    return np.array(rows, float)


@Kernel
def play_compiled(dynamics, actions, limit, elapsed, rows):
    for move in range(len(actions)):
        if elapsed == limit:
            dynamics.reset(0.0, -1)
            elapsed = 0
        else:
            _, reward, ended = dynamics.step(0, actions[move], 0.0, 0.0)
            rows[move, 0], rows[move, 1] = reward, ended
            elapsed = limit if ended else elapsed + 1
        for i in range(len(dynamics.observation)):
            rows[move, 2 + i] = dynamics.observation[i]
    return elapsed


def play_standing_in(found, actions, limit=50):
    rows, done, elapsed = np.zeros((len(actions), 2 + len(found.dynamics.observation))), 0, limit
    while done < len(actions):
        draws = found.take_draws(1)
        part = slice(done, done := done + len(draws[0]))
        elapsed = play_compiled(found.dynamics, actions[part], limit, elapsed, rows[part])
    found.settle(0, 0, elapsed)
    found.return_draws(*draws)
    return rows


def seeded(name, seed=0, **arguments):
    env = gym.make(name, **arguments)
    env.unwrapped.reseed(seed)
    return env


def random_actions(env, count):
    return np.random.default_rng(0).integers(env.action_space.n, size=count)


def whereabouts(env):
    inner = env.unwrapped
    return inner.state, inner.moves, inner.np_random.bit_generator.state


@every_id
@pytest.mark.filterwarnings("ignore:.*Box observation space m..imum value is -?infinity")
def test_both_checkers_pass(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gym.make(name).unwrapped)
    sb3_check_env(gym.make(name))


@every_id
def test_copies_and_a_restored_state_carry_on_alike(name):
    env, restored = seeded(name), gym.make(name)
    play(env, actions := random_actions(env, 200))
    restored.unwrapped.state = np.array(env.unwrapped.state)
    restored.unwrapped.np_random = copy.deepcopy(env.unwrapped.np_random)
    others = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored
    for each in env, *others:
        each.unwrapped.step(0)
    assert all(other.unwrapped.state == env.unwrapped.state for other in others)
    expected = play(env, actions)
    for other in others:
        assert_array_equal(play_standing_in(stand_in(other), actions), expected)


@every_id
@pytest.mark.parametrize("limit", [1, 500])
def test_compiled_code_gives_the_same_bits(name, limit):
    plain, fast = seeded(name), seeded(name)
    found = stand_in(fast)
    assert found.stands_at(0) == found.stands_at(7) == (found.dynamics.n_states == 1)
    assert found.dynamics.observation.dtype == fast.observation_space.dtype
    for count in 1, 2, 40_000, 33:
        actions = random_actions(plain, count)
        assert_array_equal(play_standing_in(found, actions, limit), play(plain, actions, limit))
        assert whereabouts(fast) == whereabouts(plain)
        seen, _ = fast.reset()
        plain.reset()
        found.return_draws(*found.take_draws(5))
        found.settle(0, 0, 0)
        assert whereabouts(fast) == whereabouts(plain)
        assert found.dynamics.observation.tolist() == (seen.tolist() if np.ndim(seen) else [])


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize(("arms", "scale"), [(10, 1000), (150_000, 1)])
def test_a_bandit_learns_the_same_in_both_loops(checked, arms, scale):
    def make():
        env = gym.make("DriftingBandit-v0", arms=arms, max_episode_steps=3 * scale)
        return gym.wrappers.OrderEnforcing(env) if checked else env

    fast, plain = rl.Bandit(make(), seed=3), rl.Bandit(gym.Wrapper(make()), seed=3)
    assert (fast.loop, plain.loop) == ("compiled", "plain")
    for budget in {"steps": 1}, {"steps": 20 * scale}, {"episodes": 2}, {"steps": 7}:
        fast.learn(**budget), plain.learn(**budget)
        assert_array_equal(fast.Q, plain.Q)
        assert whereabouts(fast.env) == whereabouts(plain.env)


def test_a_callback_may_set_the_state():
    def trained(env):
        def meddle(agent):
            env.unwrapped.state = [0, 0, 0, 5, -5]

        return rl.Bandit(env, seed=0).learn(250, callback=meddle, every=100)

    fast, plain = (
        trained(wrap(gym.make("DriftingBandit-v0", arms=2))) for wrap in (lambda x: x, gym.Wrapper)
    )
    assert whereabouts(fast.env) == whereabouts(plain.env)
    assert fast.env.unwrapped.pulls == 50


def test_no_stand_in_where_anything_else_may_happen():
    class Windy(CartPoleEnv):
        def step(self, action):
            return super().step(0)

    changed = [gym.make("melon/CartPole-v1") for _ in range(5)]
    changed[0].unwrapped.step = lambda action: None
    changed[1].reset = lambda: None
    changed[2].action_space = gym.spaces.Discrete(3)
    changed[3].unwrapped.observation_space = gym.spaces.Box(-1, 1, (4,))
    changed[4].unwrapped.np_random = np.random.RandomState(0)
    for env in *changed, Windy(), gym.Wrapper(CartPoleEnv()), CartPoleEnv(render_mode="rgb_array"):
        assert stand_in(env) is None
    assert stand_in(CartPoleEnv()) is not None


@every_id
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_wild_state_hangs_nothing(name, value):
    env = seeded(name)
    env.reset()
    env.unwrapped.state[:] = [value] * len(env.unwrapped.state)  # in place, which no check sees
    found = stand_in(env)
    with np.errstate(all="ignore"):
        try:
            found.take_draws(3)
        except ValueError:  # the sine of infinity
            return
    play_compiled(found.dynamics, np.zeros(3, int), 50, 0, np.zeros((3, 12)))


def test_a_kept_state_is_a_snapshot():
    env = gym.make("melon/MountainCar-v0").unwrapped
    assert (env.state, env.moves, env.gamma) == (None, 0, None)
    env.reset(seed=0)
    kept, first = env.state, env.step(2)[0]
    env.state = kept
    assert_array_equal(env.step(2)[0], first)
    assert env.moves == 3


def test_mistakes():
    env = gym.make("melon/CartPole-v1")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset()
    for call, message in [
        (lambda: env.step(2), "outside 0 to 1"),
        (lambda: env.step(0.0), "must be an integer"),
        (lambda: env.reset(options={"lo": 0}), "it takes 'low' and 'high'"),
        (lambda: env.reset(options={"low": 1}), "low must be at most high"),
        (lambda: setattr(env.unwrapped, "state", [0, 0]), "must list 4 numbers"),
        (lambda: setattr(env.unwrapped, "state", [0, 0, np.nan, 0]), "must be a finite number"),
        (lambda: gym.make("DriftingBandit-v0", drift=-1), "drift must be"),
        (lambda: gym.make("ContextualBandit-v0", dimensions=10**9), "dimensions must be"),
        (lambda: build("DriftingBandit-v0"), "no model to build"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


@every_id
def test_vector_environments(name):
    envs = gym.make_vec(name, num_envs=3)
    assert_array_equal(envs.reset(seed=5)[0][2], gym.make(name).reset(seed=7)[0])
    assert envs.step(np.zeros(3, int))[1].shape == (3,)


def test_making_and_stepping_load_nothing_heavy():
    code = """
import sys, gymnasium as gym
from rl_envs.registry import SIMULATED
for name in SIMULATED:
    env = gym.make(name)
    env.reset(), env.step(0), env.close()
print({"numba", "scipy", "pandas", "matplotlib", "PIL", "pygame", "rl_agents"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["DriftingBandit-v0", "ContextualBandit-v0"])
def test_a_bandit_counts_its_regret(name):
    env = seeded(name, arms=4, std=0.5).unwrapped
    gaps, errors = [], []
    for number, action in enumerate(random_actions(env, 3000)):
        if number % 1000 == 0:
            context, _ = env.reset()
        means = env.weights @ context if np.ndim(context) else np.array(env.state[3:])
        context, reward, terminated, *_ = env.step(action)
        gaps.append(means.max() - means[action]), errors.append(reward - means[action])
        assert not terminated
    assert (env.gamma, env.pulls, env.optimal_pulls) == (0, 3000, gaps.count(0))
    assert env.regret == pytest.approx(sum(gaps))
    assert_allclose([np.mean(errors), np.std(errors)], [0, 0.5], atol=0.03)
    env.reset(seed=1)
    assert (env.regret, env.pulls, env.optimal_pulls) == (0, 0, 0)
    with pytest.raises(AttributeError):
        env.regret = 1


def test_means_drift_from_zero():
    env = seeded("DriftingBandit-v0", arms=2000).unwrapped
    play(env, [0] * 101, limit=100)
    assert np.std(env.state[3:]) == pytest.approx(0.1, rel=0.05)
    env.reset()
    assert not any(env.state[3:])


def test_the_seed_draws_the_weights():
    first, again, other = (gym.make("ContextualBandit-v0", seed=s).unwrapped.weights for s in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)

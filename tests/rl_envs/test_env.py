import subprocess
import sys
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from rl_envs import MDP, TabularEnv
from rl_envs.model.dynamics import SMALL


@pytest.mark.parametrize("name", ["Watermelon-v0", "Gambler-v0", "Testbed-v0"])
def test_step_takes_any_integer_and_gives_python_types(name):
    env, results = gym.make(name), []
    for action in 1, np.int64(1), np.array(1), np.uint8(1):
        assert type(env.reset(seed=0)[0]) is int
        results.append(env.step(action))
        assert list(map(type, results[-1])) == [int, float, bool, bool, dict]
    assert len({result[:4] for result in results}) == 1
    assert len({id(result[4]) for result in results}) == 4


def test_a_large_model_gives_python_types_too():
    env = gym.make("RiverSwim-v0", n=SMALL)
    assert type(env.reset(seed=0)[0]) is int
    assert list(map(type, env.step(1))) == [int, float, bool, bool, dict]


@pytest.mark.parametrize("action", [-1, 2, 1.5, 1.0, "water", None, np.array([0, 1])])
def test_a_bad_action_raises_and_moves_nothing(action):
    env = gym.make("Watermelon-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match="action"):
        env.step(action)
    assert (env.moves, env.state) == (1, 0)


def test_reset_comes_first():
    env = gym.make("Watermelon-v0", render_mode="ansi").unwrapped
    for call in lambda: env.step(0), env.action_masks, env.render:
        with pytest.raises(gym.error.ResetNeeded):
            call()


def test_starting_in_a_chosen_state():
    melon, grid = gym.make("Watermelon-v0"), gym.make("GridWorld-v0")
    assert melon.reset(options={"state": "dry"})[0] == melon.reset(options={"state": 1})[0] == 1
    assert grid.reset(options={"state": (2, 1)})[0] == 9
    for options, message in [({"state": "dri"}, "'dry'"), ({"state": 4}, "0 to 3"), ({"stat": 1}, "'state'")]:
        with pytest.raises(ValueError, match=message):
            melon.reset(options=options)
    with pytest.raises(ValueError, match="no state"):
        grid.reset(options={"state": (4, 0)})


def test_masks():
    env = gym.make("Student-v0").unwrapped
    _, info = env.reset(options={"state": "Phone"})
    assert (info["action_mask"].dtype, info["action_mask"].tolist()) == (np.int8, [0, 1, 0, 0, 1])
    info["action_mask"][:] = 1  # the caller's own copy
    state, reward, *_, info = env.step(0)  # acts as "phone", the first legal action
    assert (env.mdp.states[state], reward) == ("Phone", -1)
    assert info["action_mask"].tolist() == env.action_masks().tolist() == [0, 1, 0, 0, 1]
    assert env.P[state][0] == env.P[state][1]
    assert gym.make("Watermelon-v0").reset()[1] == {}


def test_step_samples_p_and_r():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.full(7, 3), (7, 2)), rng.normal(size=(7, 2, 7))
    env, counts = TabularEnv(MDP.from_arrays(P, R)), np.zeros(P.shape)
    state, _ = env.reset(seed=1)
    for action in rng.integers(2, size=50_000).tolist():
        next_state, reward, *_ = env.step(action)
        assert reward == R[state, action, next_state]
        counts[state, action, next_state] += 1
        state = next_state
    expected = P * counts.sum(axis=2, keepdims=True)
    assert stats.chisquare(counts.ravel(), expected.ravel(), ddof=13).pvalue > 0.01


def test_gaussian_rewards_and_starts_follow_their_distributions():
    env = gym.make("KArmedBandit-v0", means=[5, -2], distribution="gaussian", std=3)
    env.reset(seed=0)
    assert stats.kstest([env.step(1)[1] for _ in range(5000)], stats.norm(-2, 3).cdf).pvalue > 0.01
    env = gym.make("ABChain-v0")
    env.reset(seed=0)
    assert stats.binomtest(Counter(env.reset()[0] for _ in range(8000))[0], 8000, 1 / 8).pvalue > 0.01


def test_step_and_pick_agree_at_the_edges_of_each_share():
    env = gym.make("Inventory-v0").unwrapped
    env.reset(seed=0)
    table, pair = env.mdp.dynamics, 20 * env.mdp.n_actions
    first, number = table.first[pair], table.number[pair]
    edges = table.below[first : first + number]
    for uniform in [*edges, *np.nextafter(edges[1:], 0), np.nextafter(1, 0)]:
        env.state = 20
        env.return_draws(np.array([uniform]), np.empty(0))
        assert env.step(0)[0] == table.step(20, 0, uniform, 0.0)[0]


def test_a_new_generator_discards_waiting_draws():
    first, second = (gym.make("Testbed-v0").unwrapped for _ in range(2))
    first.reset(seed=1)
    second.reset(seed=2)
    first.np_random, second.np_random = np.random.default_rng(3), np.random.default_rng(3)
    assert first.step(0) == second.step(0)


def test_views_serve_both_habits():
    env = gym.make("ABChain-v0").unwrapped
    assert env.P[1][0] == [(0.75, 2, 1.0, True), (0.25, 2, 0.0, True)]
    assert (env.P[1, 0, 2], env.R[1, 0, 2], env.R[1, 0, 0]) == (1, 0.75, 0)
    env = gym.make("NoisyGrid-v0").unwrapped
    for view in env.P, env.R:
        for key in (3, 1), (slice(2, 5), 0), (-1, -1, -1), (..., 2), ([0, 4], [1, 2]), (slice(None), 1, 3):
            assert_allclose(view[key], np.asarray(view)[key])
        with pytest.raises(TypeError):
            view[0, 0, 0] = 1


def test_a_dense_view_past_the_limit_is_refused():
    env = gym.make("RiverSwim-v0", n=SMALL).unwrapped
    assert env.P[5, 1, 6] == 0.35
    with pytest.raises(MemoryError, match="GiB"):
        np.asarray(env.P)


def test_making_and_stepping_load_nothing_heavy():
    code = """
import sys, gymnasium as gym
gym.make("rl_envs:Watermelon-v0")
from rl_envs.registry import CATALOGUE
for name in CATALOGUE:
    env = gym.make(name, render_mode="rgb_array")
    env.reset(), env.step(0), env.close()
print({"numba", "scipy", "pandas", "matplotlib", "PIL", "pygame", "rl_agents"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", code], text=True) == "set()\n"

"""What every registered id with a model promises."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import rl_agents as rl
import rl_envs
from rl_agents.problems import discount
from rl_envs.registry import CATALOGUE
from rl_envs.wrappers import time_limit

IDS = ["Tabular-v0", *CATALOGUE]
pytestmark = pytest.mark.parametrize("name", IDS)


def make(name, **arguments):
    if name == "Tabular-v0":
        rows = [
            ("a", "x", "b", 0.5, 1),
            ("a", "x", "a", 0.5, 0),
            ("a", "y", "a", 1, 0.2),
            ("b", "y", "a", 1, -1),
        ]
        arguments["mdp"] = rl_envs.MDP.from_transitions(rows, gamma=0.9)
    return gym.make(name, **arguments)


def play(env, seed=None, steps=300):
    seen = [] if seed is None else [env.reset(seed=seed)[0]]
    for action in np.random.default_rng(0).integers(env.action_space.n, size=steps):
        seen.append(env.step(action)[:4])
        if any(seen[-1][2:]):
            seen.append(env.reset()[0])
    return seen


def test_both_checkers_pass_without_a_warning(name):
    env = make(name)
    check_env(env.unwrapped, skip_render_check=True)
    sb3_check_env(env)
    assert time_limit(env) > 0


def test_step_agrees_with_the_model(name):
    assert rl_envs.check_model(make(name), steps=1500).tried > 0


def test_seeding_and_copies(name):
    env = make(name)
    assert play(env, seed=1) == play(make(name), seed=1) == play(env, seed=1)
    clones = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert play(env) == play(clones[0]) == play(clones[1])


def test_rendering(name):
    text, image = (make(name, render_mode=mode) for mode in ("ansi", "rgb_array"))
    state, _ = text.reset(seed=0)
    assert str(text.unwrapped.mdp.states[state]) in text.render()
    image.reset(seed=0)
    before = image.render()
    assert play(image, seed=0, steps=20) == play(make(name), seed=0, steps=20)
    image.step(0)
    after = image.render()
    assert (after.dtype, after.shape, after.shape[2]) == (np.uint8, before.shape, 3)
    assert not np.array_equal(before, after)
    image.reset(seed=0)
    assert np.array_equal(image.render(), before)
    assert pickle.loads(pickle.dumps(image)).unwrapped.state == state


def test_other_peoples_value_iteration(name):
    """Six sweeps by each habit give the six-step values; the arrays, swept on, give the final ones."""
    env = make(name, cars=5) if name == "CarRental-v0" else make(name)
    P, gamma = env.unwrapped.P, discount(env, None)
    V = [0.0] * len(P)
    for _ in range(6):
        V = [
            max(sum(p * (r + gamma * V[s2] * (not done)) for p, s2, r, done in P[s][a]) for a in P[s])
            for s in P
        ]
    assert_allclose(V, rl.solve(env, horizon=6, gamma=gamma).V, atol=1e-9)
    if name == "LongWalk-v0":  # it has no terminal state, so the arrays do not show where it ends
        return

    P, R = np.asarray(P), np.asarray(env.unwrapped.R)
    reward, V = (P * R).sum(axis=2), np.zeros(len(P))
    while np.abs((updated := (reward + gamma * (P @ V)).max(axis=1)) - V).max() > 1e-10:
        V = updated
    assert_allclose(V, rl.solve(env).V, rtol=0, atol=2e-6)

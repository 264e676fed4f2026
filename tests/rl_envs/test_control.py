"""Classic control against Gymnasium's."""

import pickle

import gymnasium as gym
import numpy as np
import pygame
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rl_envs  # noqa: F401

NAMES = ["MountainCar-v0", "CartPole-v1", "Acrobot-v1"]
every_name = pytest.mark.parametrize("name", NAMES)


@every_name
def test_spaces_and_limits(name):
    ours, theirs = gym.make(f"melon/{name}"), gym.make(name)
    assert ours.action_space == theirs.action_space
    for part in "low", "high":
        assert_array_equal(*(getattr(env.observation_space, part) for env in (ours, theirs)), strict=True)
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    assert ours.spec.reward_threshold == theirs.spec.reward_threshold


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, {}) for name in NAMES),
        ("MountainCar-v0", {"goal_velocity": 0.03}),
        ("CartPole-v1", {"sutton_barto_reward": True}),
    ],
)
def test_trajectories(name, arguments):
    ours, theirs = gym.make(f"melon/{name}", **arguments), gym.make(name, **arguments)
    rng, endings = np.random.default_rng(0), 0
    for episode in range(30):
        start = {
            "seed": None if episode else 1,
            "options": {"low": -0.2, "high": 0.1} if episode % 3 else None,
        }
        assert_allclose(ours.reset(**start)[0], theirs.reset(**start)[0], atol=2e-7)
        assert_array_equal(ours.unwrapped.state, theirs.unwrapped.state)
        over = False
        while not over:
            if name == "Acrobot-v1":  # chaos would magnify the rounding
                ours.unwrapped.state = theirs.unwrapped.state
            # Pushing with the motion reaches the goal, and the car's left wall.
            pushing = (ours.action_space.n - 1) * (ours.unwrapped.state[-1] > 0)
            action = pushing if rng.random() < 0.8 else rng.integers(ours.action_space.n)
            mine, expected = ours.step(action), theirs.step(action)
            assert_allclose(mine[0], expected[0], atol=1e-6)
            assert_allclose(ours.unwrapped.state, theirs.unwrapped.state, rtol=0, atol=1e-10)
            assert mine[1:] == expected[1:]
            over, endings = mine[2] or mine[3], endings + mine[2]
    assert endings > 5


def test_acrobot_wraps_its_angles_and_limits_its_speeds():
    ours, theirs = (gym.make(name).unwrapped for name in ("melon/Acrobot-v1", "Acrobot-v1"))
    for state in np.random.default_rng(0).uniform(-1, 1, (500, 4)) * np.pi * [1, 1, 4, 9]:
        ours.state = theirs.state = state
        assert ours.step(2)[1:] == theirs.step(2)[1:]
        assert_allclose(ours.state, theirs.state, atol=1e-8)


@every_name
def test_a_window_shows_each_move(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown, drawn = (gym.make(f"melon/{name}", render_mode=mode) for mode in ("human", "rgb_array"))
    frames = []
    for move in lambda env: env.reset(seed=0), *[lambda env: env.step(0)] * 3:
        move(shown), move(drawn)
        frames.append(drawn.render())
        assert_array_equal(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), frames[-1])
    assert not np.array_equal(frames[0], frames[-1])
    assert pickle.loads(pickle.dumps(shown)).unwrapped.state == shown.unwrapped.state
    shown.close()
    assert pygame.display.get_surface() is None
    drawn.unwrapped.state = [1e12] * len(drawn.unwrapped.state)
    assert drawn.render().shape == (400, 608, 3)


@pytest.mark.parametrize(
    ("name", "constant"), list(zip(NAMES, ["force", "length", "LINK_MASS_1"], strict=True))
)
def test_setting_one_of_gymnasiums_constants_is_refused(name, constant):
    assert hasattr(gym.make(name).unwrapped, constant)
    with pytest.raises(AttributeError, match="are fixed"):
        setattr(gym.make(f"melon/{name}").unwrapped, constant, 2.0)

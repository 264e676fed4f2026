import copy
import dataclasses
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from rl_envs import MDP, TabularVectorEnv

PROBLEMS = [
    ("Watermelon-v0", {"max_episode_steps": 5}),
    ("GridWorld-v0", {"slip": 0.3, "max_episode_steps": -1}),
    ("MaximizationBias-v0", {}),  # masks and Gaussian rewards
    ("Gambler-v0", {"goal": 10, "max_episode_steps": 1}),
    ("Forest-v0", {"max_episode_steps": None}),
    ("Tabular-v0", {"mdp": MDP.from_env(gym.make("FrozenLake-v1"))}),
]


def plain(value):
    """Arrays as their types and contents, so that results compare with ==."""
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple) else (value.dtype, value.tolist())


def play(envs, seed, steps=600):
    rng, seen = np.random.default_rng(0), []
    if seed is not None:
        seen.append(envs.reset(seed=seed))
    for step in range(steps):
        seen.append(envs.step(rng.integers(envs.single_action_space.n, size=envs.num_envs)))
        ended = seen[-1][2] | seen[-1][3]
        if envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED and ended.any():
            seen.append(envs.reset(options={"reset_mask": ended}))
        if step == 20:
            some = np.arange(envs.num_envs) < 2
            seen.append(envs.reset(seed=[7, None, 9], options={"reset_mask": some, "state": 1}))
        if step == 40:
            seen.append(envs.reset())
    return list(map(plain, seen))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("name", "arguments"), PROBLEMS)
def test_it_gives_what_sync_gives(name, arguments, mode):
    ours = gym.make_vec(name, 3, autoreset_mode=mode, **arguments)
    sync = gym.make_vec(name, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **arguments)
    assert isinstance(ours, TabularVectorEnv)
    assert (ours.observation_space, ours.action_space) == (sync.observation_space, sync.action_space)
    assert play(ours, 5) == play(sync, 5)
    assert play(ours, [3, 1, 2], 50) == play(sync, [3, 1, 2], 50)


def test_async_gives_the_same():
    envs = gym.make_vec("Student-v0", 3, "async", vector_kwargs={"context": "spawn"})
    try:
        assert play(envs, 0, 50) == play(gym.make_vec("Student-v0", 3), 0, 50)
    finally:
        envs.close()


def test_copies_carry_on_alike_and_apart():
    envs = gym.make_vec("MaximizationBias-v0", 3)
    play(envs, 0, 10)
    clones = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
    assert play(envs, None) == play(clones[0], None) == play(clones[1], None)


def test_a_spec_makes_it_again():
    envs = gym.make_vec("Maze-v0", 3, seed=4, slip=0.2, autoreset_mode="SameStep", max_episode_steps=9)
    assert play(gym.make_vec(envs.spec), 0, 50) == play(envs, 0, 50)


@pytest.mark.parametrize("limit", [None, 7])
def test_the_time_limit_is_that_of_the_spec(limit):
    edited = dataclasses.replace(gym.spec("JumpGrid-v0"), max_episode_steps=limit)
    for spec in edited, gym.make("JumpGrid-v0", max_episode_steps=limit or -1).spec:
        ours, sync = gym.make_vec(spec, 3), gym.make_vec(spec, 3, "sync")
        assert isinstance(ours, TabularVectorEnv)
        assert play(ours, 0, 300) == play(sync, 0, 300) == play(gym.make_vec(ours.spec), 0, 300)


@pytest.mark.parametrize("name", ["CartPole-v1", "Testbed-v0", "Watermelon-v0"])
def test_setting_np_random_settles_what_follows_as_in_gymnasiums_own(name):
    def run(seed_before, seed):
        envs = gym.make_vec(name, 3)
        if seed_before is not None:
            envs.reset(seed=seed_before)
        envs.np_random = generator = np.random.default_rng(seed)
        seen = [envs.reset(), *(envs.step(np.zeros(3, int)) for _ in range(300))]
        assert envs.np_random is generator and envs.np_random_seed == -1
        return list(map(plain, seen))

    assert run(None, 0) == run(1, 0) == run(2, 0) != run(2, 1)


def test_setting_np_random_in_mid_episode_gives_what_sync_gives():
    ours, sync = (gym.make_vec("MaximizationBias-v0", 3, kind) for kind in (None, "sync"))
    assert play(ours, 0, 5) == play(sync, 0, 5)
    ours.np_random = np.random.default_rng(1)
    sync.set_attr("np_random", np.random.default_rng(1))
    assert play(ours, None, 20) == play(sync, None, 20)


def test_np_random_takes_a_generator_and_is_no_reset():
    envs = gym.make_vec("Watermelon-v0", 2)
    with pytest.raises(TypeError, match="np_random"):
        envs.np_random = 0
    envs.np_random = np.random.default_rng(0)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_and_masks_are_those_of_sync(mode):
    both = [gym.make_vec("Student-v0", 2, kind, render_mode=mode) for kind in (None, "sync")]
    for envs in both:
        envs.reset(seed=0)
    for actions in [0, 1], [2, 4], [0, 0]:
        for envs in both:
            envs.step(actions)
        assert np.array_equal(both[0].render(), both[1].render())
        assert np.array_equal(both[0].action_masks(), both[1].call("action_masks"))


def test_gymnasiums_wrappers_work_on_it():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("GridWorld-v0", 2, layout="S.G"))
    envs.reset(seed=0)
    envs.step([1, 1])
    info = envs.step([1, 3])[4]
    assert (info["episode"]["r"][0], info["_episode"].tolist()) == (-2, [True, False])


def test_any_integer_array_will_do_and_nothing_else_moves_it():
    envs, twin = (gym.make_vec("NoisyGrid-v0", 3) for _ in range(2))
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0, 0])
    envs.reset(seed=0)
    twin.reset(seed=0)
    for actions in [0, 0, 4], [0, -1, 0], [0, 0], [[0, 0, 0]], [0.0, 1, 1], 1, np.full(3, 2**63, np.uint64):
        with pytest.raises((ValueError, TypeError), match="action"):
            envs.step(actions)
    for actions in np.arange(3, dtype=np.int8), np.arange(6)[::2] // 2, np.broadcast_to(1, 3), (1, 2, 3):
        assert plain(envs.step(actions)) == plain(twin.step(np.array(actions, dtype=np.int64)))


def test_without_autoreset_an_ended_copy_must_be_reset():
    envs = gym.make_vec("GridWorld-v0", 2, layout="SG", autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(gym.error.ResetNeeded, match="first reset"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    envs.step([0, 1])
    with pytest.raises(gym.error.ResetNeeded, match="copy 1"):
        envs.step([0, 0])


def test_bad_arguments():
    for name, value in {"num_envs": 0, "autoreset_mode": "next", "max_episode_steps": 0, "slipp": 1}.items():
        with pytest.raises((ValueError, TypeError), match=name):
            gym.make_vec("GridWorld-v0", **{name: value})
    envs = gym.make_vec("GridWorld-v0", 2)
    for arguments in {"seed": [1]}, {"seed": -1}, {"seed": [1, "2"]}, {"options": {"reset_mask": [0, 1]}}:
        with pytest.raises((ValueError, TypeError), match=r"seed|reset_mask"):
            envs.reset(**arguments)

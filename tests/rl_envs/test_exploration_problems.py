"""DeepSea, FourRooms, Racetrack, Easy21 and the mazes that change."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rl_agents as rl
from rl_envs.catalogue import build
from rl_envs.model.lookup import NoModel

UP, RIGHT, DOWN, LEFT = range(4)


def after(mdp, state, action):
    """The chance of each next state, by label."""
    row = gym.make("Tabular-v0", mdp=mdp).unwrapped.P[mdp.states.index(state)][mdp.actions.index(action)]
    found = {}
    for chance, to, *_ in row:
        found[mdp.states[to]] = found.get(mdp.states[to], 0) + chance
    return found


@pytest.mark.parametrize("size", [2, 10, 50])
def test_deep_sea(size):
    mdp = build("DeepSea-v0", size=size)
    assert rl.solve(mdp).value == pytest.approx(0.99)
    assert rl.evaluate(mdp, "uniform").value == pytest.approx(0.5**size - 0.005)
    assert rl.episode_length(mdp, "uniform") == pytest.approx(size)


def test_the_seed_of_deep_sea_draws_which_action_is_right():
    first, second = (rl.solve(build("DeepSea-v0", seed=seed)).policy[:100:11].tolist() for seed in (0, 1))
    assert first != second and set(first) == {0, 1}


def test_stochastic_deep_sea():
    mdp = build("DeepSea-v0", stochastic=True)
    # The dive is given up at the first move that fails.
    assert rl.solve(mdp).value == pytest.approx(0.9**9 - 0.001 * sum(0.9**k for k in range(10)))
    env = gym.make("DeepSea-v0", stochastic=True)
    env.reset(seed=0)
    for cell, spread in ((9, 0), 1), ((9, 9), 1), ((9, 4), 0), ((8, 0), 0):
        rewards = [(env.reset(options={"state": cell}), env.step(0))[1][1] for _ in range(500)]
        assert np.std(rewards) == pytest.approx(spread, abs=0.1)


def test_four_rooms():
    mdp = build("FourRooms-v0")
    assert (~mdp.terminal).sum() + 1 == 104  # with the goal
    others = dict.fromkeys([(2, 4), (4, 4), (3, 3)], 1 / 9)
    assert after(mdp, (3, 4), "right") == pytest.approx({(3, 5): 2 / 3} | others)
    assert rl.solve(build("FourRooms-v0", slip=0)).value == pytest.approx(0.9**13)


def test_easy21():
    mdp = build("Easy21-v0")
    best = rl.solve(mdp)
    values = best.value, *(best.V[mdp.states.index(state)] for state in [(1, 21), (10, 1)])
    assert_allclose(values, [0.063076, 0.953639, -0.296773], atol=2e-6)


def test_racetrack():
    mdp = build("Racetrack-v0", layout=["...G", "..##", "..##", "SS##"])
    assert after(mdp, (3, 0, 0, 0), (1, 1)) == pytest.approx({(2, 1, 1, 1): 0.9, (3, 0, 0, 0): 0.1})
    crashed = {(3, 0, 0, 0): 0.05, (3, 1, 0, 0): 0.05}
    assert after(mdp, (2, 1, 1, 1), (1, -1)) == pytest.approx({(0, 1, 2, 0): 0.9} | crashed)
    assert not mdp.mask[mdp.states.index((2, 1, 1, 1)), mdp.actions.index((-1, -1))]
    # Leaving the start takes 1 / 0.9 steps, and the next one finishes at either speed.
    assert rl.solve(build("Racetrack-v0", layout="S.G")).value == pytest.approx(-1 / 0.9 - 1)
    speeds = [state[2:] for state in build("Racetrack-v0").states if state != "end"]
    assert (np.min(speeds), np.max(speeds)) == (0, 4)


@pytest.mark.parametrize("layout", ["G..S", "S...#...G", "...G", "S.H.G"])
def test_a_track_that_cannot_be_driven_is_refused(layout):
    with pytest.raises(ValueError, match="line of"):
        build("Racetrack-v0", layout=layout)


@pytest.mark.parametrize("rewards", [[1, 5], np.array([1, 5]), {(0, 3): 5, (0, 0): 1}])
def test_each_goal_has_its_own_reward(rewards):
    assert_allclose(rl.solve(build("GridWorld-v0", layout="GS.G", goal_reward=rewards)).Q[1, [1, 3]], [3, 0])


@pytest.mark.parametrize("rewards", [[1], [1, 2, 3], {(0, 0): 1, (0, 1): 5}])
def test_goal_rewards_must_match_the_goals(rewards):
    with pytest.raises(ValueError, match=r"each goal \(\(0, 0\), \(0, 3\)\)"):
        build("GridWorld-v0", layout="GS.G", goal_reward=rewards)


@pytest.mark.parametrize(
    ("name", "change", "shortest"), [("BlockingMaze-v0", 1000, [10, 16]), ("ShortcutMaze-v0", 3000, [16, 10])]
)
def test_a_maze_follows_one_model_and_then_the_other(name, change, shortest):
    env = gym.make(name)
    assert_allclose([rl.solve(maze).value for maze in env.unwrapped.mazes], 0.95 ** (np.array(shortest) - 1))
    tables = [gym.make("Tabular-v0", mdp=maze).unwrapped.P for maze in env.unwrapped.mazes]
    for seed in 0, 1:  # seeding puts the wall back
        state, _ = env.reset(seed=seed)
        for step, action in enumerate(np.random.default_rng(seed).integers(4, size=2 * change).tolist()):
            ((_, *expected),) = tables[step >= change][state][action]
            found = list(env.step(action)[:3])
            # A model has no way out of a wall, which may have closed on the walker.
            assert found == expected or env.unwrapped.mazes[step >= change].terminal[state]
            state = env.reset()[0] if found[2] else found[0]
    with pytest.raises(NoModel):
        rl.solve(env)


def test_the_wall_moves_after_exactly_so_many_steps_and_traps_nobody():
    for change, cells in (6, [44, 44, 44]), (7, [44, 35, 26]):
        env = gym.make("BlockingMaze-v0", change_after=change, render_mode="ansi")
        env.reset(seed=0)
        assert "########." in env.render()
        assert [env.step(action)[0] for action in [RIGHT] * 5 + [UP] * 3][5:] == cells
        assert ".########" in env.render()


def test_both_loops_and_a_saved_agent_see_the_same_maze(tmp_path):
    fast = rl.QLearning(gym.make("BlockingMaze-v0"), seed=0).learn(700)
    fast.save(tmp_path / "agent")
    plain = rl.QLearning(gym.Wrapper(gym.make("BlockingMaze-v0")), seed=0).learn(20_000)
    assert (fast.loop, plain.loop, fast.gamma) == ("compiled", "plain", 0.95) and plain.Q.any()
    for agent in fast, rl.load(tmp_path / "agent", gym.make("BlockingMaze-v0")):
        assert_array_equal(agent.learn(19_300).Q, plain.Q)

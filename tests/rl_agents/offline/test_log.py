import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_agents.offline import collecting

DATA = Path(__file__).parents[2] / "data"
HEADER = "episode,state,action,reward,next_state,terminated\n"


@pytest.fixture
def read(tmp_path):
    def read(text, reader=rl.Log.read, **options):
        (tmp_path / "file.csv").write_text(text, encoding="utf-8")
        return reader(tmp_path / "file.csv", **options)

    return read


def test_stored_files_still_open():
    log = rl.Log.read(DATA / "log.csv")
    assert list(log.episodes()) == [
        [("s0", "a0", 0, "s1", False), ("s1", "a0", 1, "end", True)],
        [("s0", "a1", 0, "s1", False), ("s1", "a0", 3, "end", True)],
    ]
    assert log.probability.tolist() == [0.5] * 4
    assert rl.read_policy(DATA / "policy.csv") == {"s0": {"a0": 1}, "s1": {"a0": 1, "a1": 0}}


@pytest.mark.parametrize("half", ["0.5", "1/2"])
def test_episodes_may_interleave_and_one_that_just_stops_is_truncated(read, half):
    log = read(HEADER + f"007,a,x,{half},b,no\n7,b,x,2,a,no\n\n007 ,b,y,3,,yes\n")
    assert list(log.episodes()) == [
        [("a", "x", 0.5, "b", False), ("b", "y", 3, "(end)", True)],
        [("b", "x", 2, "a", False)],
    ]
    assert log.truncated.tolist() == [False, True]


def test_numbered_labels_are_sorted_and_others_can_be_ordered(read):
    text = HEADER + "0,10,y,0,9,0\n0,9,x,0,,1\n"
    assert (read(text).states, read(text).actions) == (("9", "10", "(end)"), ("y", "x"))
    ordered = read(text, actions="xyz")
    assert ordered.actions == ("x", "y", "z")
    assert list(ordered.episodes()) == list(read(text).episodes())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,a,x,0,b,1\n0,b,x,0,a,0\n", "row 3: this episode already stopped in row 2"),
        (HEADER + "0,a,x,0,b,0\n1,a,x,0,b,0\n0,a,x,0,b,0\n", "row 4: state is 'a', but row 2 .* led to 'b'"),
        (HEADER + "0,a,x,0,b,0\n,b,x,0,a,0\n", "row 3: episode is empty"),
        (HEADER + "0,a,go,0,a,0\n0,a,Go,0,a,0\n", "row 3: the action 'Go' looks like 'go'"),
        (HEADER.replace("\n", ",probability\n") + "0,a,x,0,b,0,0\n", "row 2: probability is 0"),
        (HEADER.replace("terminated", "done") + "0,a,x,0,b,0\n", "no column 'terminated'"),
    ],
)
def test_a_faulty_log_gets_its_row_and_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,action\na,x\na,y\n", "row 2: state 'a' has several actions"),
        ("state,action,probability\nb,x,1\na,x,0.5\n", "row 3: state 'a' .* add up to 0.5"),
        ("state,action,probability\na,x,0.5\na,x,0.5\n", "row 3: .* listed twice"),
    ],
)
def test_a_faulty_policy_gets_its_row_and_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, rl.read_policy)


def test_a_large_log_equals_its_dataframe(tmp_path):
    # Large enough to be read in parts, with labels and episode numbers that grow on the way.
    rng, rows = np.random.default_rng(0), 200_000
    state = rng.integers(1 + np.arange(rows + 1))
    columns = {"episode": np.arange(rows) // 3, "state": state[:-1], "action": rng.integers(3, size=rows)}
    frame = pd.DataFrame(
        columns | {"reward": rng.normal(size=rows), "next_state": state[1:], "terminated": False}
    )
    frame.to_csv(tmp_path / "log.csv", index=False, sep=";", decimal=",")
    read, direct = rl.Log.read(tmp_path / "log.csv"), rl.Log.from_frame(frame)
    assert read.states == tuple(map(str, direct.states))
    for name in "offsets", "state", "action", "next_state", "reward":
        np.testing.assert_allclose(getattr(read, name), getattr(direct, name), rtol=1e-11)
    pd.testing.assert_frame_equal(direct.to_frame()[frame.columns], frame)


def test_a_dataframe_keeps_its_labels_and_stays_untouched():
    frame = pd.DataFrame(
        {"Episode": ["p", "p"], "state": [1, 2], "action": [(0, 1), "x"], "reward": [1.0, 2.0]}
        | {"next state": [2, None], "terminated": pd.array([None, True], dtype="boolean")},
        index=["first", "second"],
    )
    log = rl.Log.from_frame(frame)
    frame.loc["second", "reward"] = np.nan
    assert repr(list(log.episodes())) == "[[(1, (0, 1), 1.0, 2, False), (2, 'x', 2.0, '(end)', True)]]"
    with pytest.raises(ValueError, match="row second: reward"):
        rl.Log.from_frame(frame)


@pytest.mark.parametrize("name", ["Watermelon-v0", "Blackjack-v1", "FrozenLake-v1"])
def test_a_collected_log_survives_saving(tmp_path, name):
    log = rl.collect(gym.make(name), episodes=30, seed=0, max_steps=5)
    log.save(tmp_path / "log.csv")
    order = {"states": log.states, "actions": log.actions}
    for found in rl.Log.read(tmp_path / "log.csv", **order), rl.Log.from_frame(log.to_frame(), **order):
        for field in "offsets", "state", "action", "reward", "next_state", "terminated", "probability":
            assert np.array_equal(getattr(found, field), getattr(log, field))


def test_collect_draws_the_policy_and_repeats_with_its_seed():
    env, policy = gym.make("KArmedBandit-v0", max_episode_steps=100), np.array([[0.2, 0.8]])
    log, again, other = (rl.collect(env, policy, episodes=50, seed=seed) for seed in (0, 0, 1))
    assert log.action.mean() == pytest.approx(0.8, abs=0.02)
    assert np.array_equal(log.probability, policy[0, log.action])
    # With one stream for both, the arm drawn would give away the reward.
    assert rl.fit_mdp(log).to_arrays()[1][0] == pytest.approx([0.4, 0.2], abs=0.04)
    assert np.array_equal(log.reward, again.reward)
    assert not np.array_equal(log.reward, other.reward)
    assert log.truncated.all()


def test_collect_keeps_to_legal_actions():
    env = gym.make("Gambler-v0", goal=8)
    for wrapped in env, gym.wrappers.TransformReward(env, float):
        log = rl.collect(wrapped, episodes=50, seed=0)
        legal = env.unwrapped.mdp.mask[log.state]
        assert legal[np.arange(len(log)), log.action].all()
        assert np.array_equal(log.probability, 1 / legal.sum(axis=1))
    with pytest.raises(ValueError, match="takes action 4 in state 1, where it is masked"):
        rl.collect(env, np.full(9, 3), episodes=20, seed=0)


def test_collect_takes_a_solution_or_a_mapping():
    env = gym.make("Watermelon-v0", max_episode_steps=20)
    mapping = {"healthy": "water", "dry": "water", "overwatered": "no_water"}
    logs = [rl.collect(env, policy, episodes=3, seed=0) for policy in (rl.solve(env), mapping)]
    assert list(logs[0].episodes()) == list(logs[1].episodes())
    with pytest.raises(ValueError, match="no action for state 'overwatered'"):
        rl.collect(env, {"healthy": "water"}, episodes=3, seed=0)


class Shifted(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2, start=7), gym.spaces.Discrete(3, start=-2)

    def reset(self, *, seed=None, options=None):
        return 7, {}

    def step(self, action):
        return 8, action, False, False, {}


def test_collect_honours_shifted_spaces_and_never_hangs(monkeypatch):
    (episode,) = rl.collect(Shifted(), {7: -2, 8: 0}, episodes=1, max_steps=2).episodes()
    assert episode == [(7, -2, -2, 8, False), (8, 0, 0, 8, False)]
    monkeypatch.setattr(collecting, "MAX_EPISODE_STEPS", 100)
    with pytest.raises(ValueError, match=r"not ended in 100 steps.*max_steps"):
        rl.collect(Shifted(), episodes=1)
    with pytest.raises(TypeError, match="DiscretizeObservation"):
        rl.collect(gym.make("CartPole-v1"), episodes=1)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_a_local_minari_dataset(tmp_path, monkeypatch, name):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make(name, max_episode_steps=4)
    wanted, buffers = list(rl.collect(env, episodes=8, seed=0).episodes()), []
    for episode in wanted:
        state, action, reward, next_state, terminated = map(list, zip(*episode, strict=True))
        seen = [state[0], *next_state]
        seen = tuple(map(list, zip(*seen, strict=True))) if name == "Blackjack-v1" else seen
        cut = [False] * (len(episode) - 1) + [not terminated[-1]]
        steps = {"actions": action, "rewards": reward, "terminations": terminated, "truncations": cut}
        buffers.append(minari.data_collector.EpisodeBuffer(observations=seen, **steps))
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author and a link
        dataset = minari.create_dataset_from_buffers("tests/small-v0", buffers, env)
    assert list(rl.Log.from_minari(dataset).episodes()) == wanted
    assert list(rl.Log.from_minari("tests/small-v0").episodes()) == wanted

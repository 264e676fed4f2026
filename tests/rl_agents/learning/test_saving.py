import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.cli.agents import AGENTS
from rl_agents.learning import defaults
from rl_envs import MDP
from rl_envs.files import archive

STORED = Path(__file__).parents[2] / "data" / "agents-format-1"
PLANNERS = rl.ValueIteration, rl.OptimisticPlanning  # their values are right to a tolerance


def melon(**options):
    return gym.make("Watermelon-v0", **options)


@pytest.fixture
def path(tmp_path):
    rl.Sarsa(melon(), seed=0).learn(100).save(tmp_path / "agent.npz")
    return tmp_path / "agent.npz"


def bet(capital, stake):
    won = capital + stake == 8
    return [(0.4, capital + stake, won, won), (0.6, capital - stake, 0, capital == stake)]


def stored_environment(name, **options):
    """The one that a file of tests/data was saved on."""
    if name.startswith("table"):
        mdp = MDP.load(STORED / "varied" / "unordered.csv", gamma=0.9, **options)
        return gym.make("Tabular-v0", mdp=mdp, max_episode_steps=9)
    if name.startswith("gambler"):
        mdp = MDP.from_function(bet, 3, lambda capital: range(1, min(capital, 8 - capital) + 1), **options)
        return gym.make("Tabular-v0", mdp=mdp)
    if name.startswith("bandit"):
        return gym.make("Testbed-v0", seed=1)
    ids = {"lake": "FrozenLake-v1", "melon": "Watermelon-v0", "taxi": "Taxi-v4"}
    return gym.make(ids[name.split("-")[0]]) if "-" in name else gym.make("RiverSwim-v0", max_episode_steps=7)


def assert_holds(agent, values):
    for name, wanted in values.items():
        found = agent.history.returns if name == "returns" else getattr(agent, name)
        np.testing.assert_allclose(
            found, wanted, rtol=1e-9, atol=1e-6 * isinstance(agent, PLANNERS), err_msg=name
        )


@pytest.mark.parametrize("file", sorted(STORED.rglob("*.npz")), ids=lambda file: file.stem)
def test_files_of_format_1_hold_what_the_release_read_and_carry_on_as_it_did(file, tmp_path):
    """Never write these files anew: migrate them instead."""
    values = json.loads((file.parent / "values.json").read_text())[file.stem]
    agent = rl.load(file, stored_environment(file.stem, sort=False))
    assert_holds(agent, values["stored"])
    agent.save(tmp_path / "again")
    later, counts = values["after_50_more_steps"], agent.seen.visits.copy()
    if isinstance(agent, rl.OptimisticPlanning):  # it goes on from its counts, but explores by a new rule
        assert (agent.learn(50).rule.model.tries - counts).sum() == 50
        assert (agent.learn(3000).policy == rl.solve(agent.env).policy).mean() > 0.8
    elif isinstance(agent, rl.OffPolicyMonteCarlo):  # its weights now fade, so only its path is the same
        assert_holds(agent.learn(50), {"returns": later["returns"]})
    else:
        assert_holds(agent.learn(50), later)
    again = rl.load(tmp_path / "again", stored_environment(file.stem, sort=False))
    assert_holds(again, values["stored"])


def test_every_released_learner_has_a_stored_file():
    newer = {"LSTD", "TDC", "LinUCB", "LinearThompson", "PosteriorSampling", "UCBVI"}
    assert {file.stem for file in STORED.glob("*.npz")} == set(AGENTS.values()) - newer


@pytest.mark.parametrize("name", ["table-DynaQ", "gambler-MonteCarlo"])
def test_an_agent_stored_on_numbers_out_of_order_says_how_it_opens(name):
    with pytest.raises(ValueError, match="sort=False"):
        rl.load(STORED / "varied" / f"{name}.npz", stored_environment(name))


def test_a_saved_agent_keeps_the_defaults_that_it_had(tmp_path, monkeypatch):
    rl.ExpectedSarsa(melon()).save(tmp_path / "agent")
    monkeypatch.setattr(defaults, "OFF_POLICY", rl.EpsilonGreedy(0.9))
    monkeypatch.setattr(defaults, "NEARLY_GREEDY", rl.Greedy())
    stored = rl.load(STORED / "ExpectedSarsa.npz", stored_environment("ExpectedSarsa"))
    for agent in stored, rl.load(tmp_path / "agent", melon()):
        assert agent.rule.policy.explorer == rl.EpsilonGreedy(0.3)
        assert agent.rule.target.explorer == rl.EpsilonGreedy(rl.Harmonic(1))


def test_the_wrong_environment_is_named(path):
    with pytest.raises(ValueError, match=r"Watermelon-v0.*Discrete\(4\), not Discrete\(16\)"):
        rl.load(path, gym.make("GridWorld-v0"))
    with pytest.raises(ValueError, match="another model"):
        rl.load(path, melon(variant="book"))
    assert rl.load(path, gym.make("Tabular-v0", mdp=melon().unwrapped.mdp)).steps == 100


def test_damaged_edited_and_newer_files_are_refused(path):
    header, arrays = archive.read(path, "agent", 2)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="damaged"):
        rl.load(path, melon())
    archive.write(path, "agent", 3, header, arrays)
    with pytest.raises(ValueError, match="newer"):
        rl.load(path, melon())
    arrays["rule.recent"]["state"] = 10**9
    archive.write(path, "agent", 2, header, arrays)
    with pytest.raises(ValueError, match="checksum"):
        rl.load(path, melon())


def test_an_agent_of_another_environment_keeps_its_tables_and_repeats(tmp_path):
    agent = rl.QLearning(gym.make("Blackjack-v1"), initial=np.ones((704, 2)), seed=np.int64(1)).learn(500)
    agent.save(tmp_path / "a")
    first, second = (rl.load(tmp_path / "a", gym.make("Blackjack-v1")) for _ in range(2))
    assert np.array_equal(first.Q, agent.Q)
    assert np.array_equal(first.learn(500).Q, second.learn(500).Q)


def test_a_predictor_keeps_a_policy_that_came_from_an_object(tmp_path):
    rl.TD(melon(), rl.solve(melon())).save(tmp_path / "a")
    assert rl.load(tmp_path / "a", melon()).policy[:3].argmax(axis=1).tolist() == [0, 0, 1]

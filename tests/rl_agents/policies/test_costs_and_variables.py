"""Costs and named variables in tables, files and pictures."""

import json
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import rl_agents as rl
from rl_envs import MDP
from rl_envs.catalogue import build

COSTS = Path(__file__).parents[2] / "data" / "tables" / "costs.csv"
P = [[[0.8, 0.2], [1, 0]], [[0, 1], [1, 0]]]
ROWS = pd.read_csv(COSTS).to_numpy().tolist()


def by_function(state, action):
    return [(p, to, cost) for here, taken, to, p, cost in ROWS if (here, taken) == (state, action)]


MACHINES = {
    "file": lambda: MDP.load(COSTS),
    "frame": lambda: MDP.from_transitions(pd.read_csv(COSTS)),
    "heading": lambda: MDP.from_transitions(
        pd.read_csv(COSTS).rename(columns={"cost": "EUR"}).assign(reward=1), columns={"cost": "EUR"}
    ),
    "plural": lambda: MDP.from_transitions(pd.read_csv(COSTS).rename(columns={"cost": "Costs"})),
    "rows": lambda: MDP.from_transitions(ROWS, costs=True),
    "arrays": lambda: MDP.from_arrays(P, [[0, 10], [4, 10]], costs=True),
    "function": lambda: MDP.from_function(by_function, "good", ["keep", "replace"], costs=True),
    "replaced": lambda: MDP.load(COSTS).replace(start="worn"),
    "read anew": lambda: MDP.from_transitions(ROWS).replace(costs=True),
}


@pytest.mark.parametrize("form", MACHINES)
def test_costs_are_made_small(form):
    best = rl.solve(MACHINES[form](), gamma=0.9)
    assert best.policy.tolist() == [0, 1] and pytest.approx([-15.254237, -23.728814]) == best.V
    assert list(best.to_frame().columns) == ["state", "action", "cost", "runner_up", "loss"]
    assert best.to_frame()["cost"].tolist() == (-best.V).tolist() and best.to_frame()["loss"][1] > 0


def test_a_reward_column_comes_before_a_cost_column():
    assert not MDP.from_transitions(pd.read_csv(COSTS).assign(reward=1)).costs
    assert MDP.load(COSTS, columns={"reward": "cost"}).outcomes.reward.max() == 10
    with pytest.raises(ValueError, match="holds costs"):
        MDP.load(COSTS, costs=False)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "npz"])
def test_a_model_file_keeps_costs(suffix, tmp_path):
    MDP.load(COSTS).save(path := tmp_path / f"model.{suffix}")
    assert MDP.load(path).costs and MDP.load(path).outcomes.reward.tolist() == [0, 0, -4, -10]
    assert suffix != "csv" or path.read_text().splitlines()[1] == "good,keep,good,0.8,0.0,False"


def shop(variables, **options):
    """Each state has its own best action, so that a state which is misread shows."""
    probe = MDP.from_function(lambda state, action: [(1, state, 0)], None, 1, variables=variables)
    cost = np.random.default_rng(0).random((probe.n_states, 3))

    def outcomes(state, action):
        number = probe.states.index(state)
        yield 1, probe.states[(number + 1) % probe.n_states], cost[number, action]

    return MDP.from_function(outcomes, None, 3, variables=variables, gamma=0.5, **options)


SHOPS = [
    {"fresh": 3, "old": 3},
    {"stock": range(-2, 3)},
    {"value": [0.5, 1, 0.1 + 0.2], "Action": ["1", "Dry", "dry"], "state": [False, True], "state_value": 2},
    {"step": [(1, 2), (3,)], "steps": ["=a", "b,c"]},
]


@pytest.mark.parametrize("variables", SHOPS)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_table_of_variables_reads_back(variables, suffix, tmp_path):
    mdp, path = shop(variables, costs=True), tmp_path / f"policy.{suffix}"
    for horizon in None, 2:
        best = rl.solve(mdp, horizon=horizon)
        best.save(path)
        for policy in [rl.read_policy(path), best.to_frame()]:
            assert pytest.approx(best.V, abs=1e-5) == rl.evaluate(mdp, policy, horizon=horizon).V


@pytest.mark.parametrize("variables", SHOPS)
def test_an_archive_keeps_variables(variables, tmp_path):
    (mdp := shop(variables)).save(tmp_path / "model.npz")
    assert MDP.load(tmp_path / "model.npz").states == mdp.states


def test_only_what_an_earlier_release_would_lose_has_a_later_format(tmp_path):
    def version(mdp):
        mdp.save(tmp_path / "model.npz")
        with zipfile.ZipFile(tmp_path / "model.npz") as archive:
            return json.loads(archive.read("header.json"))["version"]

    assert list(map(version, [MDP.from_transitions(ROWS), MDP.load(COSTS), shop(SHOPS[0])])) == [1, 2, 2]


def test_variables_name_the_columns_and_are_matched_by_name():
    mdp = shop(SHOPS[0])
    frame = (best := rl.solve(mdp)).to_frame()
    assert list(frame.columns) == ["fresh", "old", "action", "value", "runner_up", "loss"]
    assert list(zip(frame["fresh"], frame["old"], strict=True)) == list(mdp.states)
    assert [best.action(state) for state in mdp.states] == best.policy.tolist()
    assert best.action("(2, 1)") == best.policy[7]
    edited = frame.assign(note="checked")[["old", "note", "fresh", "action"]].rename(columns={"old": "Old"})
    assert rl.evaluate(mdp, edited[::-1]).value == pytest.approx(best.value)
    with pytest.raises(ValueError, match="no column 'old'"):
        rl.evaluate(mdp, frame.rename(columns={"old": "stale"}))
    with pytest.raises(ValueError, match="depends on 'day'"):
        rl.evaluate(mdp, pd.concat([frame.assign(day=day) for day in (1, 2)])[["day", *frame.columns]])
    with pytest.raises(ValueError, match="old is 3"):
        best.action((0, 3))
    named = list(rl.solve(shop(SHOPS[2])).to_frame().columns[:4])
    assert named == ["state_state_value", "state_Action", "state_state", "state_value"]


def test_a_learner_shows_costs_too():
    agent = rl.QLearning(gym.make("Perishable-v0"), seed=0).learn(steps=500)
    frame = agent.to_frame()
    assert list(frame.columns[:4]) == ["age_0", "age_1", "action", "cost"]
    assert np.array_equal(frame["cost"], -agent.V)


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text)).replace("\N{NO-BREAK SPACE}", " ")


def test_pictures_show_costs_over_the_variables():
    best = rl.solve(mdp := build("Perishable-v0"))
    axes = rl.plot(mdp, best).axes[0]
    assert (axes.get_title(), axes.get_ylabel(), axes.get_xlabel()) == ("cost", "age_0", "age_1")
    assert np.array_equal(axes.images[0].get_array().ravel(), -best.V)
    machine = MDP.load(COSTS, gamma=0.9)
    assert "cost 23.7" in texts(rl.plot(machine, rl.solve(machine)))


def test_a_picture_of_many_variables_is_a_slice_through_the_start():
    mdp = shop(dict.fromkeys("abcd", 2)).replace(start=(1, 1, 1, 0))
    figure = rl.plot(mdp, best := rl.solve(mdp))
    assert np.array_equal(figure.axes[0].images[0].get_array().ravel(), best.V[2::4])
    assert "as at the start: c = 1; d = 0." in texts(figure)


def stay(state, action):
    yield 1, state, action


@pytest.mark.parametrize("flags", [["true", "false"], ["TRUE", "FALSE"], [True, False]])
def test_a_saved_policy_reads_back_where_a_variable_spells_flags(flags, tmp_path):
    mdp = MDP.from_function(stay, (flags[0], 0), 2, variables={"open": flags, "stock": 2}, gamma=0.5)
    rl.solve(mdp).save(tmp_path / "policy.csv")
    assert pytest.approx(2) == rl.evaluate(mdp, rl.read_policy(tmp_path / "policy.csv")).V


def test_a_bare_value_outside_the_only_variable_is_named_as_such():
    best = rl.solve(MDP.from_function(stay, 0, 2, variables={"stock": 3}, gamma=0.5))
    with pytest.raises(ValueError, match="stock is 7, not in range"):
        best.action(7)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_layouts_variables_head_the_columns_beside_a_terminal_label(suffix, tmp_path):
    env = gym.make("Easy21-v0")
    best = rl.solve(env)
    assert best.to_frame().iloc[-2:, :2].to_numpy().tolist() == [[10, 21], ["end", ""]]
    best.save(tmp_path / f"best.{suffix}")
    assert rl.evaluate(env, rl.read_policy(tmp_path / f"best.{suffix}")).value == pytest.approx(best.value)

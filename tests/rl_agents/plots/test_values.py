import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import rl_agents as rl
from rl_agents.cli.show import show
from rl_envs import MDP
from rl_envs.catalogue import build
from rl_envs.registry import CATALOGUE
from tests.rl_agents.plots.looking import arrows, assert_legible, words


@pytest.mark.parametrize("name", CATALOGUE)
def test_no_label_is_cut_or_overlaps(name):
    assert_legible(rl.plot(build(name), rl.solve(build(name))))


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_are_legible(seed):
    mdp = build("Garnet-v0", states=3 + seed, actions=2, branching=2, seed=seed)
    figure = rl.plot(mdp, rl.solve(mdp))
    assert_legible(figure)
    assert sum("%" in word for word in words(figure) if word.startswith("action")) == 4 * mdp.n_states


def test_a_grid_shows_values_and_all_optimal_actions():
    env = gym.make("GridWorld-v0", layout="S.\n.G", step_reward=-2.5)
    figure = rl.plot(env, rl.solve(env))
    assert arrows(figure) == {(0, 0, "right"), (0, 0, "down"), (0, 1, "down"), (1, 0, "right")}
    assert {"-5.00", "-2.50", "S", "G"} <= set(words(figure))


def test_gymnasiums_grids_are_drawn_in_their_own_order_of_actions():
    lake = gym.make("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False)
    assert arrows(rl.plot(lake, rl.solve(lake))) == {(0, 0, "right"), (0, 1, "down")}
    cliff = gym.make("CliffWalking-v1")
    assert {(3, 0, "up"), (2, 5, "right"), (2, 11, "down")} <= arrows(rl.plot(cliff, rl.solve(cliff)))


def test_a_graph_shows_each_outcome():
    env = gym.make("Watermelon-v0")
    shown = words(rl.plot(env, rl.solve(env)))
    assert {"dry V = 1.64", "no_water 60%, -100", "water 40%, -100"} <= set(shown)
    assert sum("%," in word for word in shown) == 12 + 1  # and the note
    assert "dry" in words(rl.plot(env))


def test_curves_and_heat_maps_hold_the_solution():
    best = rl.solve(gambler := build("Gambler-v0"))
    top, bottom = rl.plot(gambler, best).axes
    assert np.array_equal(top.lines[0].get_ydata()[1:100], best.V[1:100])
    capitals, stakes = bottom.collections[0].get_offsets().T
    assert stakes[capitals == 51].tolist() == [0, 48]  # stakes 1 and 49
    best = rl.solve(servers := build("AccessControl-v0"))
    values, actions = (axes.images[0].get_array() for axes in rl.plot(servers, best).axes[:2])
    assert np.array_equal(values.ravel(), best.V) and np.array_equal(actions.ravel(), best.policy)


def test_agents_evaluations_and_arrays():
    env = gym.make("GridWorld-v0", layout="S.G")
    agent, evaluation = rl.QLearning(env, seed=0), rl.evaluate(env, "uniform")
    assert len(arrows(rl.plot(env, agent))) == 8  # nothing learned: all tie
    for source in agent.learn(steps=2000), evaluation, SimpleNamespace(V=[0, 0, 0], policy=[1, 1, 0]):
        assert arrows(rl.plot(env, source)) == {(0, 0, "right"), (0, 1, "right")}
    assert {"7", "-∞"} <= set(words(rl.plot(env, [7, -np.inf, 0])))
    chain = gym.make("RandomWalk-v0")
    assert_legible(rl.plot(chain, rl.TDLambda(chain, "uniform", seed=0).learn(episodes=10)))


@pytest.mark.parametrize(
    "name", ["KArmedBandit-v0", "Student-v0", "Inventory-v0", "AccessControl-v0", "NoisyGrid-v0"]
)
def test_values_that_are_not_finite(name):
    mdp = build(name)
    assert_legible(
        rl.plot(mdp, SimpleNamespace(V=np.full(mdp.n_states, -np.inf), Q=np.full(mdp.mask.shape, -np.inf)))
    )


@pytest.mark.parametrize("n_states", [1, 3, 20])
def test_labels_are_only_text(n_states):
    states = [r"$\oops$", "健康", "の", *range(17)][:n_states]
    rows = [(s, a, states[i - 1], 1, r) for i, s in enumerate(states) for r, a in enumerate(["$5^$", "浇水"])]
    mdp = MDP.from_transitions(rows)
    figure = rl.plot(mdp, rl.solve(mdp))
    assert_legible(figure)
    shown = " ".join(words(figure))
    assert "$5^$" in shown and ("浇水" in shown or "#1" in shown)
    assert n_states == 1 or (r"$\oops$" in shown and "の" in shown)  # a font in Matplotlib has this one


def test_what_does_not_fit():
    env = gym.make("Watermelon-v0")
    with pytest.raises(ValueError, match=r"V must have shape \(4,\)"):
        rl.plot(env, rl.solve(build("ABChain-v0")).V)
    with pytest.raises(ValueError, match="another problem"):
        rl.plot(env, rl.solve(build("ABChain-v0")))
    with pytest.raises(TypeError, match="a result, an agent, an array of values or a policy, not int"):
        rl.plot(env, 3)


def test_a_notebook_can_show_the_figure():
    assert rl.plot(build("ABChain-v0"))._repr_png_().startswith(b"\x89PNG")


def test_show_keeps_earlier_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    show("ABChain-v0")
    show("ABChain-v0", bare=True)
    show("GridWorld-v0", Path("map.svg"), ["layout=S.G"], gamma=0.5)
    assert capsys.readouterr().out.split() == ["ABChain-v0.png", "ABChain-v0-2.png", "map.svg"]
    assert "−1.50" in Path("map.svg").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="suffix"):
        show("ABChain-v0", Path("values.csv"))
    assert len(list(tmp_path.iterdir())) == 3


def test_melon_show_needs_no_pyplot(tmp_path):
    code = "import atexit, sys; atexit.register(lambda: print('matplotlib.pyplot' in sys.modules))\n"
    code += "from rl_agents.cli import main; main()"
    command = [sys.executable, "-c", code, "show", "Watermelon-v0", "--bare", "-o", tmp_path / "melon.png"]
    assert subprocess.check_output(command, text=True).splitlines() == [str(tmp_path / "melon.png"), "False"]
    with Image.open(tmp_path / "melon.png") as image:
        assert image.width > 1000

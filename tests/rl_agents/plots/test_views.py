"""What `show`, `x`, `y`, `at`, `step` and `ax` draw, and pictures with no model."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.testing import assert_allclose, assert_array_equal

import rl_agents as rl
from rl_envs import MDP
from rl_envs.catalogue import build
from rl_envs.model.lookup import describe
from tests.rl_agents.plots.looking import arrow_areas, arrows, assert_legible, image, tagged, words


def counter(**options):
    """Nothing moves, and with gamma 0 a state's value spells it: 1000a + 100b + 10c + d."""

    def outcomes(state, action):
        yield 1.0, state, float(np.dot(state, [1000, 100, 10, 1])) - action

    variables = {"a": 2, "b": 3, "c": 4, "d": 5}
    return MDP.from_function(outcomes, (1, 2, 3, 4), 2, variables=variables, gamma=0, **options)


def written(figure):
    return {text.get_position(): text.get_text().replace("−", "-") for text in figure.axes[0].texts}


def test_q_goes_in_the_triangle_that_faces_its_way():
    lake = gym.make("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False)
    figure = rl.plot(lake, rl.solve(lake, gamma=0.5), show="Q")
    found = [written(figure)[0.325 * x, 0.325 * y] for x, y in [(0, -1), (1, 0), (0, 1), (-1, 0)]]
    assert found == ["0.25", "0.50", "0.00", "0.25"]  # into the wall, on, into the hole, into the wall
    darkness = -tagged(figure, "floor")[0].get_facecolor()[:4, :3].sum(axis=1)
    assert darkness[1] > darkness[0] == darkness[3] > darkness[2]


def test_a_cliff_does_not_take_the_whole_scale():
    figure = rl.plot(cliff := build("CliffGrid-v0"), rl.solve(cliff), show="Q")
    assert "-113" in written(figure).values() and figure.axes[1].get_ylim()[0] > -30


def test_q_and_visits_on_a_graph():
    env = gym.make("Watermelon-v0")
    figure = rl.plot(env, rl.solve(env), show="Q")
    assert {"no_water 60%, -100 Q = -59.8", "water 50%, +1 Q = 1.64"} <= set(words(figure))
    assert_legible(figure)
    river = build("RiverSwim-v0")  # its parallel arrows need more room for a third line
    assert "left +0.005 Q = 0.00500" in words(rl.plot(river, rl.solve(river, horizon=1), show="Q"))
    steps = [[("dry", "water", -1, "dry", False)] * 3 + [("dry", "no_water", -100, "withered")]]
    shown = set(words(rl.plot(rl.QLearning(env).replay(steps), show="visits")))
    assert {
        "dry visits 4",
        "healthy visits 0",
        "water 50%, -1 tried 3",
        "no_water 60%, -100 tried 1",
    } <= shown


def test_visits_of_a_map_and_of_arms_add_up():
    agent = rl.Sarsa(gym.make("GridWorld-v0"), seed=0).learn(3000)
    assert (
        sum(int(text) for text in written(rl.plot(agent, show="visits")).values() if text.isdigit()) == 3000
    )
    bars = (
        rl.plot(rl.Bandit(gym.make("KArmedBandit-v0"), seed=0).learn(300), show="visits")
        .axes[0]
        .collections[0]
    )
    assert sum(path.vertices[:, 1].max() for path in bars.get_paths()) == 300


def test_q_over_variables_is_in_costs_and_leaves_out_masked_actions():
    best = rl.solve(mdp := counter(costs=True))
    panels = rl.plot(mdp, best, show="Q").axes
    assert panels[1].get_title() == "cost of action 1"
    assert image(panels[1]).tolist() == [[33, 133, 233], [1033, 1133, 1233]]
    best = rl.solve(gambler := build("Gambler-v0", goal=20))
    assert_array_equal(
        np.isfinite(image(rl.plot(gambler, best, show="Q").axes[0])).T[1:-1], gambler.mask[1:-1]
    )


def test_slices_say_where_the_other_variables_are():
    best = rl.solve(mdp := counter())
    figure = rl.plot(mdp, best, x="b", y="d", at={"a": 0, "c": 1})
    assert_array_equal(image(figure.axes[0]), 10 + np.add.outer(range(5), [0, 100, 200]))
    assert figure.get_suptitle() == "Only the states where a = 0; c = 1."
    figure = rl.plot(mdp, best, x=3, at={"b": 1, "d": (1, 3)})
    assert figure.axes[0].lines[0].get_ydata().tolist() == [1131, 1132, 1133]
    assert "Only the states where b = 1, and as at the start: a = 1; c = 3." in words(figure)
    assert [tick.get_text() for tick in figure.axes[1].get_xticklabels()] == ["1", "2", "3"]
    figure = rl.plot(mdp, best, x="b", y="d", at={"c": 0})  # one variable is left, and gets panels
    assert (figure.axes[2].get_title(), image(figure.axes[2])[4, 2]) == ("value, a: 1", 1204)
    assert_legible(figure)


def test_labels_that_are_tuples_can_be_sliced():
    best = rl.solve(track := build("Racetrack-v0", layout=["S....G"], noise=0))
    figure = rl.plot(track, best, x="column", at={"speed right": 1})
    assert figure.axes[0].lines[0].get_ydata()[1:].tolist() == [-2, -2, -1, -1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x": "e"}, "x must name a variable.*'a', 'b', 'c', 'd'"),
        ({"x": "a", "y": 0}, "both 'a'"),
        ({"x": "a", "at": {"a": 1}}, "both an axis and held"),
        ({"at": {"c": 9}}, "'c' has no value 9: it has 0, 1, 2, 3"),
        ({"at": dict.fromkeys("abcd", 0)}, "no variable is left"),
        ({"at": ["a"]}, "at must map"),
        ({"x": "a", "surface": True}, "needs two variables"),
        ({"show": "q"}, "show must be one of"),
        ({"show": "visits"}, "one of our learners"),
        ({"step": 1}, "horizon"),
        ({"ax": 3}, "ax must be"),
        ({"ax": Figure().subplots(3)}, "needs 2 axes"),
    ],
)
def test_options_that_do_not_fit(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rl.plot(mdp := counter(), rl.solve(mdp), **options)


def test_a_horizon_shows_the_step_that_is_asked_for():
    stay_or_leave = [("in", "stay", "in", 1, 1), ("in", "leave", "out", 1, 3)]
    mdp = MDP.from_transitions(stay_or_leave, terminal=["out"])
    best = rl.solve(mdp, horizon=4, gamma=0.9, terminal_values={"in": 1})
    assert {"Shown at step 0, with 4 of 4 steps left.", "in V = 4.90"} <= set(words(rl.plot(mdp, best)))
    last = rl.plot(mdp, best, step=3, show="Q")
    assert {"Shown at step 3, with 1 of 4 steps left.", "in V = 3", "stay +1 Q = 1.90"} <= set(words(last))
    for policy in {"in": "stay"}, [{"in": "leave"}, {"in": "stay"}, {"in": "stay"}]:
        assert "in V = 2" in words(rl.plot(mdp, rl.evaluate(mdp, policy, horizon=3), step=1))
    with pytest.raises(ValueError, match="step must be a whole number from 0 to 3"):
        rl.plot(mdp, best, step=4)


def test_the_long_run_shows_the_bias():
    mdp = MDP.from_transitions([("a", "go", "b", 1, 6), ("b", "go", "a", 1, 2)], costs=True)
    shown = words(rl.plot(mdp, rl.solve(mdp, average=True)))
    assert {"a bias of cost 1", "b bias of cost -1"} <= set(shown)
    assert any(text.startswith("The long-run cost is 4 per step.") for text in shown)


def test_a_random_policy_shows_its_probabilities():
    env = gym.make("GridWorld-v0", layout="S.G")
    areas = arrow_areas(rl.plot(env, lambda state: {"up": 0.2, "right": 0.8}))
    assert len(areas) == 4 and areas[0, 0, "right"] / areas[0, 0, "up"] == pytest.approx(4)
    mdp = MDP.from_transitions([("a", "buy", "b", 1, 1), ("a", "wait", "b", 1, 0)], terminal=["b"])
    best = rl.solve(mdp, constraints={"budget": ([[1, 0], [0, 0]], 0.3)})
    assert {"buy +1 taken 30%", "wait 0 taken 70%"} <= set(words(rl.plot(mdp, best)))


def test_sample_runs_reach_the_finish_or_crash():
    track = build("Racetrack-v0", layout=["S.....G"], noise=0)
    assert tagged(rl.plot(track, rl.solve(track)), "run")[1].get_xdata().tolist() == [0, 1, 3, 6]
    figure = rl.plot(track, lambda car: (1, 0) if car[1] else (0, 1))
    assert tagged(figure, "crashes")[0].get_xdata().round().tolist() == [1, 1, 1]


def test_given_axes():
    figure = Figure((12, 4))
    panels, best = figure.subplots(1, 3), rl.solve(mdp := counter())
    assert rl.plot(mdp, best, ax=panels[:2]) is figure
    assert image(panels[0]).tolist() == [[34, 134, 234], [1034, 1134, 1234]] and not image(panels[1]).any()
    assert "c = 3; d = 4" in " ".join(panels[0].get_title().split())
    grid = build("GridWorld-v0", layout="S.G")
    assert arrows(rl.plot(grid, rl.solve(grid), ax=panels[2])) == {(0, 0, "right"), (0, 1, "right")}
    assert not figure.get_suptitle() and not figure.get_supxlabel()
    solid = Figure().add_subplot(projection="3d")
    assert tagged(rl.plot(mdp, best, ax=solid), "surface") and solid.get_zlim() == (34, 1234)


def test_gymnasiums_blackjack_is_laid_out_as_the_exact_one():
    best = rl.solve(exact := build("ExactBlackjack-v0"))
    ours, theirs = rl.plot(exact, best), rl.plot(gym.make("Blackjack-v1"), best)
    for one, other in zip(ours.axes[:4], theirs.axes[:4], strict=True):
        assert one.get_title() == other.get_title()
        assert_array_equal(image(one), image(other))
    agent = rl.QLearning(gym.make("Blackjack-v1")).replay([[((20, 3, 0), 0, 1.0, (20, 3, 0))]])
    figure = rl.plot(agent)
    assert np.argwhere(image(figure.axes[2]) > 0).tolist() == [[20 - 12, 3 - 1]]
    assert np.isnan(image(figure.axes[1])).all() and "Grey: never visited." in words(figure)


def test_a_box_is_sampled_in_its_own_units():
    agent = rl.Sarsa(gym.make("MountainCar-v0"), features=rl.TileCoding(), seed=0).learn(3000)
    axes = rl.plot(agent).axes[0]
    assert (axes.get_title(), axes.get_xlabel(), axes.get_ylabel()) == ("cost to go", "position", "velocity")
    assert_allclose(axes.images[0].get_extent(), [-1.2, 0.6, -0.07, 0.07], rtol=1e-6)
    assert image(axes)[52, 38] == -agent.values([-1.2 + 38.5 * 0.018, 2.5 * 0.0014]).max() > 0
    policy = image(rl.plot(agent.env, lambda seen: 2 * int(seen[1] > 0)).axes[0])
    assert (policy[:50] == 0).all() and (policy[50:] == 2).all()
    with pytest.raises(ValueError, match="Bins"):
        rl.plot(agent, show="visits")
    with pytest.raises(ValueError, match="another problem"):
        rl.plot(gym.make("CartPole-v1"), agent)


def test_bins_fill_their_cells():
    agent = rl.QLearning(gym.make("MountainCar-v0"), features=rl.Bins((5, 4)), seed=0).learn(2000)
    counts = image(rl.plot(agent, show="visits").axes[0])
    assert counts[::25, ::20].sum() == 2000
    assert_array_equal(counts, np.kron(agent.seen.state_visits.reshape(5, 4).T, np.ones((25, 20))))


def test_a_slice_through_a_deep_agent():
    sb3, env = pytest.importorskip("stable_baselines3"), gym.make("CartPole-v1")
    model = sb3.DQN("MlpPolicy", env, buffer_size=10, seed=0, device="cpu")
    figure = rl.plot(env, model, at={"velocity": 0.5, "angle": (0, 0.1)})
    seen = np.array([0, 0.5, 0.0005, -1.98], np.float32)
    expected = model.q_net(model.policy.obs_to_tensor(seen)[0]).max().item()
    assert image(figure.axes[0])[0, 0] == pytest.approx(expected, abs=1e-5)
    assert figure.get_suptitle() == "Only the states where velocity = 0.5; position = 0."


def test_an_evaluation_shows_its_own_actions_unless_they_are_random():
    grid = build("GridWorld-v0", layout="S.G")
    figure = rl.plot(grid, rl.evaluate(grid, lambda _: "left", gamma=0.5))
    assert arrows(figure) == {(0, 0, "left"), (0, 1, "left")} and "policy's actions" in " ".join(
        words(figure)
    )
    figure = rl.plot(grid, rl.evaluate(grid, "uniform"))
    assert arrows(figure) == {(0, 0, "right"), (0, 1, "right")} and "greedy" in figure.get_suptitle()
    by_step = rl.evaluate(grid, [dict.fromkeys(grid.states, way) for way in ("up", "down")], horizon=2)
    for step, way in enumerate(["up", "down"]):
        assert arrows(rl.plot(grid, by_step, step=step)) == {(0, 0, way), (0, 1, way)}


def solids(count):
    return Figure((4 * count, 4)).subplots(1, count, subplot_kw={"projection": "3d"}, squeeze=False)[0]


@pytest.mark.parametrize("name", ["Blackjack-v1", "ExactBlackjack-v0"])
def test_blackjack_in_given_axes(name):
    draw = partial(rl.plot, gym.make(name), rl.solve(build("ExactBlackjack-v0")))
    (one,), two = solids(1), solids(2)
    two[0].set_title("mine")
    draw(ax=one), draw(ax=two)
    assert one.get_title().endswith("usable ace = False.\nvalue")
    assert [axes.get_title() for axes in two] == ["mine", "value, usable ace: False"]
    with pytest.raises(ValueError, match=r"order: value, usable ace: True \(proj.*action.*True \(flat\)"):
        draw(ax=solids(4))


def test_easy21_has_the_dealer_across():
    best = rl.solve(mdp := build("Easy21-v0"))
    axes = rl.plot(mdp, best).axes[0]
    assert axes.get_xlabel() == "dealer's card" and mdp.states[1] == (1, 2)
    assert image(axes)[1, 0] == best.V[1]
    assert "dealer's card" in best.to_frame().reset_index()


def test_a_surface_with_holes_has_whole_facets_and_dots():
    V = np.full(211, np.nan)
    V[[0, 1, 21, 22, 100, 101]] = 1
    facets, dots = tagged(rl.plot(build("Easy21-v0"), V, surface=True), "surface")
    assert (len(facets.get_array()), len(dots.get_array())) == (1, 2)


def test_features_say_that_unvisited_values_are_the_initial_ones():
    agent = rl.Sarsa(gym.make("MountainCar-v0"), seed=0).learn(100)
    assert "Grey: never visited, so the values there are the initial ones." in words(rl.plot(agent))


def test_visits_tell_unexplored_from_impossible_and_label_low_counts():
    figure = rl.plot(rl.QLearning(gym.make("DeepSea-v0", size=4), seed=0).learn(24), show="visits")
    assert_array_equal(~figure.axes[0].images[1].get_array().mask[::-1], np.triu(np.ones((4, 4)), 1))
    assert figure.axes[1].get_yticks().tolist() == [1, 2, 5, 10]


def test_headings_give_money_limits_and_entropy():
    mdp = MDP.from_transitions([("a", "buy", "a", 1, 12276), ("a", "wait", "a", 1, 0)], gamma=0.5)
    for options, text in [
        ({"average": True}, "reward is 12,276 per step"),
        ({"constraints": {"cash": ([[2000, 0]], 1500)}}, "Limit on cash: usage 1,500, price 6.138."),
        ({"temperature": 2}, "include entropy"),
    ]:
        assert text in rl.plot(mdp, rl.solve(mdp, **options)).get_suptitle()


def test_a_pdf_has_truetype_fonts(tmp_path):
    before = rcParams["pdf.fonttype"]
    rl.plot(build("NoisyGrid-v0")).savefig(tmp_path / "a.pdf")
    written = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in written and b"/Type3" not in written and rcParams["pdf.fonttype"] == before


def test_policies_from_a_log_are_drawn_as_policies():
    env = gym.make("Watermelon-v0")
    log = rl.collect(env, episodes=100, seed=0)
    better = rl.improve(log, gamma=0.9)
    assert words(rl.plot(env, better)) == words(rl.plot(env, better.policy))
    shown = " ".join(words(rl.plot(env, rl.fit_policy(log))))
    assert "taken" in shown and "V =" not in shown


def test_an_unknown_start_is_not_marked():
    class Corridor(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(1)

        def __init__(self):
            self.P = {state: {0: [(1.0, min(state + 1, 2), 0.0, state > 0)]} for state in range(3)}

    mdp = MDP.claimed(describe(Corridor()))
    assert np.isnan(mdp.start).all()
    figure = rl.plot(mdp)
    assert [disc.get_linewidth() for disc in figure.findobj(Circle)] == [1, 1, 1]
    assert "start" not in figure.get_supxlabel()

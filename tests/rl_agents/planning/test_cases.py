"""Faults that other planners have, and published values."""

import math

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.planning import PrecisionWarning
from rl_envs import MDP

METHODS = [rl.solve, rl.value_iteration, rl.policy_iteration, rl.modified_policy_iteration, rl.linear_program]
every_method = pytest.mark.parametrize("method", METHODS)


def near(expected, tolerance=1e-6):
    return pytest.approx(expected, abs=tolerance, rel=0)


def undiscounted(*rows):
    return MDP.from_transitions([(*row, row[2] == "end") for row in rows], gamma=1)


@every_method
def test_values_are_not_off_by_a_constant(method):
    mdp = MDP.from_arrays([[[0.75, 0.25]], [[0.25, 0.75]]], [1, 3], gamma=0.9)
    assert near([200 / 11, 240 / 11]) == method(mdp).V


@every_method
@pytest.mark.parametrize(("n", "reward", "gamma"), [(3, 2, 0.5), (3, 0, 0.9), (3, 2, 0), (1, 2, 0.5)])
def test_degenerate_models(method, n, reward, gamma):
    found = method(MDP.from_arrays(np.full((n, 2, n), 1 / n), np.full(n, reward)), gamma=gamma)
    assert near([reward / (1 - gamma)] * n) == found.V
    assert found.optimal_actions.all()


@every_method
def test_ends_although_the_first_greedy_policy_does_not(method):
    found = method(undiscounted(("a", "stay", "a", 1, -1), ("a", "go", "end", 1, -5)))
    assert (found.value, found.policy[0]) == (near(-5), 1)


@every_method
def test_endless_gain_is_an_error(method):
    with pytest.raises(ValueError, match="state 'rich' is unbounded"):
        method(undiscounted(("poor", "go", "end", 1, 0), ("rich", "stay", "rich", 1, 1)))


def test_walking_into_a_wall_for_ever():
    V = rl.evaluate(gym.make("GridWorld-v0"), np.zeros(16, int)).V.reshape(4, 4)
    assert V[:, 0] == near([0, -1, -2, -3])
    assert V[:, 1:].ravel().tolist() == [-math.inf] * 11 + [0]


@every_method
def test_a_dead_end_is_worth_minus_infinity(method):
    rows = [("a", "risk", "end", 0.99, 9), ("a", "risk", "pit", 0.01, 0), ("a", "safe", "end", 1, 1)]
    found = method(undiscounted(*rows, ("pit", "safe", "pit", 1, -1)))
    assert near([1, -math.inf, 0]) == found.V
    assert found.error_bound <= 1e-6
    assert found.policy.tolist()[:2] == [1, 1]


@every_method
def test_a_cycle_that_cancels_has_a_total_only_if_leaving_is_as_good(method):
    cycle = [("a", "go", "b", 1, 1), ("b", "go", "a", 1, -1)]
    for exits in [], [("b", "leave", "end", 1, -0.5)]:
        with pytest.raises(ValueError, match="does not exist"):
            method(undiscounted(*cycle, *exits))
    found = method(undiscounted(*cycle, ("b", "leave", "end", 1, 3)))
    assert near([4, 3, 0]) == found.V
    assert found.policy[1] == 1


@every_method
def test_a_fair_bet_is_not_endless_gain(method):
    assert method(undiscounted(("a", "bet", "a", 0.1, 9 * 0.7), ("a", "bet", "a", 0.9, -0.7))).value == 0


@every_method
def test_mirrored_branches_are_both_optimal(method):
    rows = [("fork", side, side, 1, 0.1) for side in ("left", "right")]
    rows += [
        (side, "left", to, p, 0.3) for side in ("left", "right") for to, p in [(side, 0.7), ("fork", 0.3)]
    ]
    assert method(MDP.from_transitions(rows, gamma=0.95)).optimal_actions[0].all()


@every_method
def test_a_gambler_who_may_stake_nothing_still_finishes(method):
    rows = [
        (capital, stake, capital + sign * stake, p, capital + sign * stake == 8)
        for capital in range(1, 8)
        for stake in range(min(capital, 8 - capital) + 1)
        for sign, p in [(1, 0.4), (-1, 0.6)]
    ]
    mdp = MDP.from_transitions(rows, states=9, terminal=[0, 8], gamma=1)
    found = method(mdp)
    assert found.V[3] == near(0.256)
    assert near(found.V) == rl.evaluate(mdp, found).V


@every_method
@pytest.mark.parametrize(
    ("name", "criterion", "value", "digits"),
    [
        ("CliffWalking-v1", {"gamma": 0.9}, -7.458134, 6),
        ("Taxi-v4", {}, 6.327, 3),
        ("FrozenLake-v1", {}, 0.5420, 4),
        ("FrozenLake-v1", {"gamma": 1}, 14 / 17, 6),
        ("FrozenLake-v1", {"horizon": 100}, 0.744190, 6),
        ("AccessControl-v0", {"average": True}, 2.747642, 6),
    ],
)
def test_published_values(method, name, criterion, value, digits):
    env = gym.make(name)
    found = method(env, **criterion)
    assert found.value == near(value, 0.5 * 10**-digits + 1e-6)
    assert near(found.V, 2e-6) == rl.evaluate(env, found, **criterion).V


def test_watermelon():
    env, book = gym.make("Watermelon-v0"), gym.make("Watermelon-v0", variant="book")
    assert near([2, 18 / 11, 2, 0], 1e-12) == rl.solve(env).V
    assert rl.solve(book).Q[0, 1] == near(1.403636)
    assert near([-54.082193, -71.207552, -63.276713, 0]) == rl.evaluate(env, "uniform").V
    assert near([0.2, 0.160039, 0.2, -100]) == rl.solve(book, horizon=10, average=True).V


def test_a_callback_sees_the_textbooks_sweeps():
    env, tables, in_place = gym.make("GridWorld-v0"), {}, {}
    found = rl.iterative_evaluation(env, "uniform", callback=tables.__setitem__)
    assert tables[3][:8] == near([0, -2.4, -2.9, -3.0, -2.4, -2.9, -3.0, -2.9], 0.05)
    assert found.V[:8] == near([0, -14, -20, -22, -14, -18, -20, -20])
    assert list(tables) == list(range(1, found.iterations + 1))
    rl.iterative_evaluation(env, "uniform", callback=in_place.__setitem__, in_place=True)
    assert in_place[1][:3] == near([0, -1, -1.25])
    rl.value_iteration(env, horizon=2, callback=tables.__setitem__)
    assert tables[2][:4] == near([0, -1, -2, -2])


def test_a_warm_start_saves_sweeps_and_is_not_changed():
    env = gym.make("FrozenLake8x8-v1")
    cold = rl.value_iteration(env)
    kept = cold.V.copy()
    assert rl.value_iteration(env, initial=cold).iterations <= 1 < cold.iterations
    assert near(kept) == rl.solve(env, initial=cold.V).V
    assert np.array_equal(cold.V, kept)


@pytest.mark.parametrize("method", [rl.solve, rl.policy_iteration, rl.linear_program])
def test_large_values_still_reach_the_tolerance(method):
    gamma = 1 - 2**-24
    found = method(MDP.from_arrays([[[0.75, 0.25]], [[0.25, 0.75]]], [1, 3]), gamma=gamma)
    assert near(2**25 + np.array([-1, 1]) / (1 - gamma / 2), found.error_bound) == found.V
    assert found.error_bound <= 1e-6


@every_method
@pytest.mark.parametrize("criterion", [{"gamma": 0.5}, {"gamma": 1}, {"horizon": 200}])
def test_a_tolerance_out_of_reach_is_reported(method, criterion):
    mdp = undiscounted(("a", "go", "a", 0.5, 1), ("a", "go", "end", 0.5, 1))
    with pytest.warns(PrecisionWarning, match="bound reached") as caught:
        found = method(mdp, tol=1e-30, **criterion)
    assert abs(found.value - 1 / (1 - criterion.get("gamma", 1) / 2)) <= found.error_bound < 1e-11
    assert caught[0].filename == __file__


@every_method
@pytest.mark.parametrize("horizon", [None, 100])
def test_overflow_is_an_error(method, horizon):
    with pytest.raises(ValueError, match="too large"):
        method(MDP.from_arrays([[[1]]], [1e307], gamma=0.99), horizon=horizon)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.TransformReward(gym.make("Watermelon-v0"), abs),
        lambda: gym.wrappers.FlattenObservation(gym.make("FrozenLake-v1")),
        lambda: gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.5),
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
    ],
)
def test_an_environment_that_its_model_does_not_describe(make):
    for call in rl.solve, lambda env: rl.evaluate(env, "uniform"):
        with pytest.raises(ValueError, match=r"P does not describe .* bare model"):
            call(make())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gamma": 1.5}, "gamma"),
        ({"tol": 0}, "tol"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 2.5}, "horizon"),
        ({"horizon": 10**9}, "GiB"),
        ({"average": "yes"}, "average"),
        ({"average": True, "gamma": 0.9}, "no discount"),
        ({"initial": [0, 0]}, "4 values"),
        ({"initial": [0, 0, math.nan, 0]}, "finite"),
        ({"initial": [0] * 4, "horizon": 3}, "warm start"),
        ({"callback": 3}, "callback"),
        ({"sweeps": 0}, "sweeps"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        rl.modified_policy_iteration(gym.make("Watermelon-v0"), **arguments)


@pytest.mark.parametrize("method", METHODS[:-1])
@pytest.mark.parametrize("gamma", [0.9, 1])
def test_a_wild_warm_start_changes_nothing(method, gamma):
    env = gym.make("FrozenLake-v1")
    initial = np.random.default_rng(0).normal(0, 1e30, 16)
    assert near(rl.solve(env, gamma=gamma).V, 2e-6) == method(env, gamma=gamma, initial=initial).V


def test_terminal_values_go_by_label_and_need_a_horizon():
    env = gym.make("Watermelon-v0")
    best = rl.solve(env)
    assert near(best.V) == rl.solve(env, gamma=0.9, horizon=3, terminal_values=best).V
    by_label = rl.solve(env, horizon=2, terminal_values={"dry": 50})
    assert near(rl.solve(env, horizon=2, terminal_values=[0, 50, 0, 0]).V) == by_label.V
    for options, message in [
        ({"terminal_values": [0] * 4}, "give a horizon"),
        ({"horizon": 2, "terminal_values": {"dyr": 1}}, "no state 'dyr'"),
        ({"horizon": 2, "terminal_values": [0, np.nan, 0, 0]}, "finite, not nan in state 'dry'"),
    ]:
        with pytest.raises(ValueError, match=message):
            rl.solve(env, **options)
    with pytest.raises(ValueError, match="terminal state"):
        rl.solve(gym.make("FrozenLake-v1"), horizon=2, terminal_values={15: 1})


def test_only_a_long_solve_shows_its_progress(capsys, monkeypatch):
    env = gym.make("Watermelon-v0")
    rl.solve(env)  # compiles
    assert rl.solve(env, progress=True).value == pytest.approx(2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("rl_agents.planning.running.PATIENCE", 0)
    rl.value_iteration(env, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_values_that_settle_before_the_horizon(tol):
    halving = MDP.from_transitions([("a", "go", "a", 0.5, 1, False), ("a", "go", "end", 0.5, 1, True)])
    for horizon in 3, 60, 61, 10**4:
        found = rl.evaluate(halving, "uniform", horizon=horizon, tol=tol)
        assert abs(found.value - 2 * (1 - 0.5**horizon)) <= found.error_bound <= tol
        assert found.Q[0, 0] == pytest.approx(found.value)

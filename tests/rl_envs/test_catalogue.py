"""The catalogue against published and independently computed values."""

import itertools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rl_agents as rl
from rl_envs import catalogue
from rl_envs.catalogue import baird, build

# id, arguments, policy (None for the optimal one), the first values, tolerance
REFERENCES = [
    ("Watermelon-v0", {}, None, [2, 1.636364, 2, 0], 2e-6),
    ("Watermelon-v0", {}, "uniform", [-54.082193, -71.207552, -63.276713, 0], 2e-6),
    ("Watermelon-v0", {"variant": "book"}, None, [2, 1.636364, 2, -1000], 2e-6),
    ("Watermelon-v0", {"variant": "book"}, "uniform", [-561.127335, -716.728824, -639.46251, -1000], 2e-6),
    ("GridWorld-v0", {}, "uniform", [0, -14, -20, -22, -14, -18, -20, -20], 2e-6),
    ("ABChain-v0", {}, None, [0.75, 0.75, 0], 2e-6),
    ("StudentChain-v0", {}, None, [-12.54321, 1.45679, 4.320988, 10, 0.802469, -22.54321], 2e-6),
    ("Student-v0", {}, None, [6, 8, 10, 6], 2e-6),
    ("Student-v0", {}, "uniform", np.array([-17, 35, 96, -30]) / 13, 2e-6),
    ("RandomWalk-v0", {}, None, np.arange(6) / 6, 2e-6),
    ("RandomWalk-v0", {"n": 19, "left_reward": -1}, None, [0, *np.linspace(-0.9, 0.9, 19), 0], 2e-6),
    ("LongWalk-v0", {}, None, [-0.921960], 2e-6),
    ("Baird-v0", {}, None, [0] * 7, 2e-6),
    ("JumpGrid-v0", {}, "uniform", [3.3, 8.8, 4.4, 5.3, 1.5], 0.05),
    ("JumpGrid-v0", {}, None, [22.0, 24.4, 22.0, 19.4, 17.5], 0.05),
    (
        "NoisyGrid-v0",
        {},
        None,
        [0.812, 0.868, 0.918, 0, 0.762, 0, 0.660, 0, 0.705, 0.655, 0.611, 0.388],
        5e-4,
    ),
    ("MaximizationBias-v0", {}, None, [0, -0.1, 0], 2e-6),
    ("Forest-v0", {}, None, [26.244, 29.484, 33.484], 2e-6),
    ("Forest-v0", {"gamma": 0.96}, None, [74.6496, 78.1056, 82.1056], 2e-6),
]


@pytest.mark.parametrize(("name", "arguments", "policy", "values", "tolerance"), REFERENCES)
def test_reference_values(name, arguments, policy, values, tolerance):
    env = gym.make(name, **arguments)
    result = rl.evaluate(env, policy) if policy else rl.solve(env)
    assert_allclose(result.V[: len(values)], values, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("variant", "unwatered", "withered"), [("default", 1.636364, 0), ("book", 1.403636, -100)]
)
def test_watermelon(variant, unwatered, withered):
    mdp = build("Watermelon-v0", variant=variant)
    best = rl.solve(mdp)
    assert [mdp.actions[action] for action in best.policy[:3]] == ["water", "water", "no_water"]
    assert best.Q[0, 1] == pytest.approx(unwatered, abs=2e-6)
    assert_allclose(rl.solve(mdp, horizon=10, average=True).V, [0.2, 0.160039, 0.2, withered], atol=2e-6)


def test_q_of_a_bandit_is_its_means():
    assert_allclose(rl.solve(build("KArmedBandit-v0")).Q, [[0.4, 0.2]])
    gaussian = build("KArmedBandit-v0", means=np.array([-1, 3, 2]), distribution="gaussian", std=2)
    assert_allclose(rl.solve(gaussian).Q, [[-1, 3, 2]])
    assert_allclose(gaussian.outcomes.spread, 2)


def test_testbed_arms_are_seeded_normal_and_apart_from_the_noise():
    means = build("Testbed-v0", arms=5000, seed=3).outcomes.reward
    assert stats.kstest(means, "norm").pvalue > 0.01
    assert np.array_equal(catalogue.builder("Testbed-v0")(5000, 3).outcomes.reward, means)
    assert not np.isin(means, np.random.default_rng(3).standard_normal(6000)).any()
    for seeds in (1, 2), (None, None):
        first, second = (build("Testbed-v0", seed=seed).outcomes.reward for seed in seeds)
        assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "value"), [("WindyGrid-v0", -15), ("CliffGrid-v0", -13), ("DynaMaze-v0", 0.95**13)]
)
def test_shortest_paths(name, value):
    assert rl.solve(build(name)).value == pytest.approx(value, abs=2e-6)


def test_long_walk_has_the_books_states_and_groups():
    mdp = build("LongWalk-v0")
    assert (list(mdp.states), mdp.gamma, mdp.start[499]) == (list(range(1, 1001)), 1, 1)
    P = np.zeros((1000, 1000))
    for state, row in gym.make("LongWalk-v0").unwrapped.P.items():
        for probability, to, _, terminated in row[0]:
            P[state, to] += probability * (not terminated)
    visits, V = np.linalg.solve(np.eye(1000) - P.T, mdp.start), rl.solve(mdp).V
    assert np.average(V[:100], weights=visits[:100]) == pytest.approx(-0.830053, abs=2e-6)


def test_expected_td_updates_diverge_on_baird():
    env, X = gym.make("Baird-v0").unwrapped, baird.FEATURES
    assert (env.mdp.actions, env.mdp.gamma, X.shape) == (("dashed", "solid"), 0.99, (7, 8))
    behaviour, target = (
        np.einsum("sa,sat->st", p, np.asarray(env.P)) for p in (baird.BEHAVIOUR, baird.TARGET)
    )
    assert_allclose([env.mdp.start, *behaviour], 1 / 7)
    assert_allclose(target[:, 6], 1)
    w = baird.FIRST_WEIGHTS
    for _ in range(1000):
        w = w + 0.01 / 7 * X.T @ (0.99 * target @ X @ w - X @ w)
    assert w.max() > 100


def test_starts():
    assert_allclose(build("ABChain-v0").start, [1 / 8, 7 / 8, 0])
    assert build("RandomWalk-v0", n=19).start[10] == 1


def test_student_in_the_pub():
    mdp = build("Student-v0")
    assert rl.solve(mdp).Q[mdp.states.index("C3"), mdp.actions.index("pub")] == pytest.approx(9.4, abs=2e-6)


def test_maximization_bias_has_ten_noisy_actions_in_b_only():
    mdp = build("MaximizationBias-v0")
    assert mdp.mask[:2].sum(axis=1).tolist() == [2, 10]
    assert mdp.outcomes.spread[:12].tolist() == [0, 0] + [1] * 10


def test_gambler():
    assert_allclose(rl.solve(build("Gambler-v0")).V[[25, 50, 75]], [0.16, 0.4, 0.64], atol=2e-6)
    timid = (1 - (2 / 3) ** np.arange(7)) / (1 - (2 / 3) ** 7)  # with the odds in favour, stake 1
    assert_allclose(rl.solve(build("Gambler-v0", goal=7, p_heads=0.6)).V[:7], timid, atol=2e-6)


def test_car_rental():
    assert_allclose(rl.solve(build("CarRental-v0")).V[[0, -1]], [421.4141, 636.9896], rtol=0, atol=1e-4)


def test_blackjack():
    mdp = build("ExactBlackjack-v0")
    hits = [int(state != "end" and state[0] != "natural" and state[0] < 20) for state in mdp.states]
    V = rl.evaluate(mdp, np.array(hits), tol=1e-9).V
    assert V[mdp.states.index((13, 2, True))] == pytest.approx(-0.2772042, abs=1e-7)
    assert V[mdp.states.index(("natural", 1))] == pytest.approx(9 / 13)
    assert V[mdp.states.index(("natural", 5))] == pytest.approx(1)
    assert V[mdp.states.index((21, 5, True))] < 0.9


def test_blackjack_deals_as_gymnasium_does():
    mdp, theirs, dealt = build("ExactBlackjack-v0"), gym.make("Blackjack-v1", sab=True).unwrapped, Counter()
    theirs.reset(seed=0)
    for _ in range(6000):
        total, _, usable = theirs.reset()[0]
        natural = total == 21
        while total < 12:
            total, _, usable = theirs.step(1)[0]
        dealt["natural" if natural else (total, bool(usable))] += 1
    expected = Counter()
    for state, chance in zip(mdp.states[:-1], mdp.start, strict=False):
        expected["natural" if state[0] == "natural" else (state[0], state[2])] += 6000 * chance
    assert stats.chisquare([dealt[hand] for hand in expected], list(expected.values())).pvalue > 0.01


def test_access_control():
    assert rl.solve(build("AccessControl-v0"), average=True).value == pytest.approx(2.747642, abs=2e-6)


def test_river_swim():
    env = gym.make("RiverSwim-v0", n=3).unwrapped
    P, R = np.asarray(env.P), np.asarray(env.R)
    assert_allclose(P[:, 0], [[1, 0, 0], [1, 0, 0], [0, 1, 0]])
    assert_allclose(P[:, 1], [[0.4, 0.6, 0], [0.05, 0.6, 0.35], [0, 0.4, 0.6]])
    assert_allclose((P * R).sum(axis=2), [[0.005, 0], [0, 0], [0, 1]])


@pytest.mark.parametrize(("capacity", "demand"), [(6, 2.5), (40, 0.5), (3, 0)])
def test_inventory_against_counting(capacity, demand):
    costs = {"price": 7, "unit_cost": 3, "order_cost": 2, "holding_cost": 0.5}
    env = gym.make("Inventory-v0", capacity=capacity, max_order=4, demand=demand, **costs).unwrapped
    chances = stats.poisson.pmf(range(80), demand)
    for stock, order in itertools.product(range(capacity + 1), range(5)):
        assert env.mdp.mask[stock, order] == (stock + order <= capacity)
        held = stock + order if stock + order <= capacity else stock
        left = np.maximum(held - np.arange(80), 0)
        profit = 7 * (held - left) - 3 * (held - stock) - 2 * (held > stock) - 0.5 * left
        assert_allclose(env.P[stock, order], np.bincount(left, chances, capacity + 1), atol=1e-14)
        assert env.P[stock, order] @ env.R[stock, order] == pytest.approx(chances @ profit)


def test_garnet_picks_distinct_next_states_evenly():
    mdp = build("Garnet-v0", states=6, actions=500, branching=3, seed=1)
    sets = Counter(map(tuple, mdp.outcomes.next_state.reshape(-1, 3).tolist()))
    assert set(sets) == set(itertools.combinations(range(6), 3))
    assert stats.chisquare(list(sets.values())).pvalue > 0.01


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("GridWorld-v0", {"slipp": 0.1}, "no argument 'slipp'; did you mean 'slip'"),
        ("ABChain-v0", {"n": 3}, "it takes none"),
        ("GridWorld-v0", {"slip": 1.5}, "slip must be"),
        ("GridWorld-v0", {"gamma": -1}, "gamma must be"),
        ("GridWorld-v0", {"step_reward": "a lot"}, "step_reward must be a number"),
        ("Watermelon-v0", {"variant": "paper"}, "variant must be one of"),
        ("KArmedBandit-v0", {"means": [0.5, 2]}, "bernoulli means must be"),
        ("KArmedBandit-v0", {"means": []}, "must list one or more"),
        ("Testbed-v0", {"seed": -1}, "seed must be"),
        ("RandomWalk-v0", {"n": 2.5}, "n must be a whole number"),
        ("CarRental-v0", {"requests": [1, 2, 3]}, "requests must list 2"),
        ("CarRental-v0", {"cars": 1000}, "past the limit"),
        ("Gambler-v0", {"goal": 10**9}, "past the limit"),
        ("Maze-v0", {"height": 10**6, "width": 10**6}, "height . width must be"),
        ("Garnet-v0", {"states": 2, "branching": 3}, "branching must be"),
        ("AccessControl-v0", {"payments": [1, 1]}, "payments must all differ"),
        ("Tabular-v0", {"mdp": np.eye(2)}, "mdp must be an MDP"),
        ("Tabular-v0", {}, "mdp"),
    ],
)
def test_bad_arguments(name, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make(name, **arguments)


def test_models_are_shared_by_their_exact_arguments():
    means = np.full(2000, 0.5)
    first = build("KArmedBandit-v0", means=means)
    assert build("KArmedBandit-v0", means=means.copy()) is first
    means[1000] = 0.75
    assert rl.solve(build("KArmedBandit-v0", means=means)).value == 0.75
    build("RandomWalk-v0", n=1)
    with pytest.raises(TypeError):
        build("RandomWalk-v0", n=True)
    for seed in range(catalogue.KEPT_MODELS):
        build("Testbed-v0", arms=3, seed=seed)
    assert build("KArmedBandit-v0", means=np.full(2000, 0.5)) is not first

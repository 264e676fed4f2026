"""Entropy-regularised optima against closed forms and dense arithmetic, and what users do with them."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_envs import MDP
from rl_envs.catalogue.perishable import perishable

CRITERIA = [{"gamma": 0.9}, {"gamma": 1}, {"horizon": 5}, {"horizon": 4, "gamma": 0.5, "average": True}]


def problem(seed):
    """With masks, outcomes that end, and a last state that is terminal."""
    rng = np.random.default_rng(seed)
    n, n_actions = rng.integers(2, 7), rng.integers(1, 5)
    P = rng.random((n, n_actions, n)) * (rng.random((n, n_actions, n)) < 0.5)
    P[..., -1] += 0.2
    P /= P.sum(axis=2, keepdims=True)
    R = rng.normal(size=(n, n_actions)).round(seed % 3)  # some with ties
    mask = rng.random(R.shape) < 0.7
    mask[:, -1] = True
    options = {"states": n, "actions": n_actions, "mask": mask, "terminal": [n - 1]}
    mdp = MDP.from_outcomes(*np.indices(P.shape), P, R[..., None], **options)
    return mdp, P[:-1, :, :-1].astype(np.longdouble), np.where(mask, R, -np.inf)[:-1]


@pytest.mark.parametrize("temperature", [1e-13, 0.01, 1, 1e5])
@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_for_the_optimum_and_for_the_policy(seed, temperature):
    (mdp, P, R), criterion = problem(seed), CRITERIA[seed % 4]
    best = rl.solve(mdp, temperature=temperature, **criterion)
    steps, gamma = criterion.get("horizon", 600), criterion.get("gamma", 1)
    V = own = np.zeros(len(R), np.longdouble)
    for policy in np.broadcast_to(best.probabilities, (steps, *mdp.mask.shape))[::-1, :-1]:
        Q = R + gamma * P @ V
        V = temperature * np.logaddexp.reduce(Q / temperature, axis=1)
        paid = np.where(policy > 0, R - temperature * np.log(np.where(policy > 0, policy, 1)), 0)
        own = (policy * (paid + gamma * P @ own)).sum(axis=1)
    scale = steps if "average" in criterion else 1
    assert np.abs(np.array([V, own]) / scale - best.V[:-1]).max() <= best.error_bound <= 1e-6
    assert best.V[-1] == 0
    assert np.allclose(best.Q[:-1], Q / scale, atol=1e-6)
    assert not (best.probabilities * ~mdp.mask).any()


@pytest.mark.parametrize("gamma", [0, 0.9, 1 - 1e-6])
def test_one_state(gamma):
    best = rl.solve(MDP.from_arrays(np.ones((1, 3, 1)), [[0, 1, 2]]), gamma=gamma, temperature=2)
    weights = np.exp([0, 0.5, 1])
    assert abs(best.value - 2 * math.log(weights.sum()) / (1 - gamma)) <= best.error_bound + 1e-9 <= 1e-6
    assert np.allclose(best.probabilities, weights / weights.sum())
    assert best.optimal_actions.tolist() == [[False, False, True]]


def waiting(cost):
    rows = [("in", "wait", "in", 1, cost), ("in", "idle", "in", 1, cost), ("in", "leave", "out", 1, 0)]
    return MDP.from_transitions(rows, terminal=["out"], costs=True, gamma=1)


@pytest.mark.parametrize("cost", [5, 0.7, math.log(2) + 1e-5])
def test_gamma_1_sums_over_all_paths(cost):
    best = rl.solve(waiting(cost), temperature=1)
    assert best.value == pytest.approx(-math.log1p(-2 * math.exp(-cost)), abs=1e-6)
    assert best.to_frame()["cost"][0] == -best.value


@pytest.mark.parametrize("cost", [math.log(2), 0.69, 0, -1])
def test_gamma_1_is_refused_where_entropy_pays_for_never_ending(cost):
    with pytest.raises(ValueError, match="'in' is unbounded at gamma 1"):
        rl.solve(waiting(cost), temperature=1)


def test_even_a_tiny_temperature_makes_a_free_cycle_unbounded():
    with pytest.raises(ValueError, match="unbounded"):
        rl.solve(gym.make("FrozenLake-v1"), gamma=1, temperature=1e-15)


@pytest.mark.parametrize("name", ["CliffGrid-v0", "NoisyGrid-v0", "Taxi-v4", "Inventory-v0"])
def test_the_smallest_temperature_gives_the_plain_optimum(name):
    env = gym.make(name)
    cold, plain = rl.solve(env, temperature=5e-324), rl.solve(env)
    assert np.allclose([cold.V, rl.evaluate(env, cold).V], plain.V, atol=2e-6)


def test_huge_temperatures():
    env = gym.make("Watermelon-v0")
    with pytest.warns(rl.PrecisionWarning):
        assert np.allclose(rl.solve(env, gamma=0, temperature=1e20).probabilities, 0.5)
    for criterion in {}, {"horizon": 3}:
        with pytest.raises(ValueError, match="too large"):
            rl.solve(env, temperature=1e308, **criterion)


def test_a_huge_penalty_does_not_spoil_the_bound():
    mdp = MDP.from_arrays(np.ones((1, 3, 1)), [[-1e18, 0, -1e18]])
    assert rl.solve(mdp, temperature=1).error_bound < 1e-9


def test_terminal_values_and_warm_starts():
    env = gym.make("Watermelon-v0")
    best = rl.solve(env, temperature=0.5)
    assert np.allclose(rl.solve(env, temperature=0.5, gamma=0.9, horizon=2, terminal_values=best).V, best.V)
    assert np.allclose(rl.solve(env, temperature=0.5, initial=[1e6, -1e6, 0, 7]).V, best.V)


def test_a_model_that_is_not_stored():
    stored, unstored = (perishable(2, 1, stored=stored) for stored in (True, False))
    for criterion in {}, {"horizon": 3}:
        one, other = (rl.solve(mdp, temperature=2, **criterion) for mdp in (stored, unstored))
        assert np.abs(one.V - other.V).max() <= one.error_bound + other.error_bound
        assert np.allclose(one.probabilities, other.probabilities, atol=1e-5)
    with pytest.raises(ValueError, match="stored=True"):
        rl.solve(unstored, gamma=1, temperature=2)


def test_it_serves_as_a_policy(tmp_path):
    env = gym.make("Watermelon-v0")
    best = pickle.loads(pickle.dumps(rl.solve(env, temperature=0.5)))
    best.save(tmp_path / "policy.csv")
    value = rl.evaluate(env, best.probabilities).value
    for policy in best, best.action, best.to_frame(), rl.read_policy(tmp_path / "policy.csv"):
        assert rl.evaluate(env, policy).value == pytest.approx(value)
    log = rl.collect(env, best, episodes=5, seed=0)
    assert np.allclose(log.probability, best.probabilities[log.state, log.action])
    assert best.predict(np.zeros(10_000, int))[0].mean() == pytest.approx(best.probabilities[0, 1], abs=0.03)
    assert rl.plot(env, best).axes
    by_step = rl.solve(env, temperature=0.5, horizon=3)
    assert rl.evaluate(env, by_step.to_frame()).value == pytest.approx(rl.evaluate(env, by_step).value)
    assert by_step.predict(0)[1] == (1,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": 0}, "above 0.*leave it out"),
        ({"temperature": -1}, "temperature must be"),
        ({"temperature": math.inf}, "finite"),
        ({"average": True}, "long-run average"),
        ({"constraints": {}}, "constraints"),
        ({"gamma": 1}, "no episode ends from state 0"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rl.solve(MDP.from_arrays(np.ones((1, 2, 1)), [[-5, -5]]), **{"temperature": 1} | options)

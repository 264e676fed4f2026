"""A model that is not stored, or is dense, gives what its sparse table gives."""

import pickle
import tracemalloc
import warnings

import gymnasium as gym
import numba
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.planning.operators.sparse import DenseModel, sparse_model
from rl_envs import MDP

SEEDS = 24
rng = np.random.default_rng(0)
SHAPE = SEEDS, 6, 3, 3  # seed, state, action, outcome
AFTER, REWARD, CHANCE = rng.integers(6, size=SHAPE), rng.integers(-3, 4, SHAPE), rng.random(SHAPE)
CHANCE[::3, ..., 1:] = 0  # sure moves, and so periods and several classes
CHANCE /= CHANCE.sum(axis=-1, keepdims=True)
ENDS = (rng.random(SHAPE) < 0.2) & (np.arange(SEEDS) % 4 == 1)[:, None, None, None]
LEGAL = (rng.random(SHAPE[:3]) < 0.6) | (np.arange(3) == 1)


@numba.njit
def outcomes(state, action):  # the first variable picks the model, so one compilation serves all
    seed, place = state
    for k in range(3 * LEGAL[seed, place, action]):
        at = seed, place, action, k
        yield CHANCE[at], (seed, AFTER[at]), REWARD[at], ENDS[at]


def both(seed):
    options = {"variables": {"seed": range(seed, seed + 1), "place": range(6)}, "costs": seed % 2 == 0}
    options["terminal"] = [(seed, 5)] * (seed % 8 == 2)
    return (MDP.from_function(outcomes, (seed, 0), 3, stored=stored, **options) for stored in (True, False))


def random_policy(seed, mdp):
    weights = np.random.default_rng(seed).random(mdp.mask.shape) * mdp.mask
    return weights / weights.sum(axis=1, keepdims=True)


def assert_same(found, truth, tol=1e-6):
    assert found.error_bound <= tol
    np.testing.assert_allclose(found.V, truth.V, rtol=0, atol=found.error_bound + truth.error_bound)
    np.testing.assert_allclose(found.Q, truth.Q, rtol=0, atol=2e-5)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_discounted_and_horizon(seed):
    stored, unstored = both(seed)
    policy = random_policy(seed, stored)
    for criterion in {"gamma": 0.95}, {"horizon": 5, "terminal_values": np.arange(6)}:
        truth = rl.solve(stored, **criterion)
        for method in rl.solve, rl.value_iteration, rl.policy_iteration, rl.modified_policy_iteration:
            found = method(unstored, **criterion)
            assert_same(found, truth)
            assert_same(found, rl.evaluate(stored, found, **criterion))
            assert np.array_equal(found.optimal_actions, truth.optimal_actions)
    assert_same(rl.evaluate(unstored, policy, gamma=0.95), rl.evaluate(stored, policy, gamma=0.95))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_long_run_is_right_or_refused_for_the_right_reason(seed):
    stored, unstored = both(seed)
    truth = rl.solve(stored, average=True)
    for method in rl.solve, rl.value_iteration:
        if np.ptp([*truth.V, *[0] * stored.outcomes.terminated.any().item()]) > 1e-6:
            with pytest.raises(ValueError, match="several recurrent classes"):
                method(unstored, average=True)
            continue
        found = method(unstored, average=True)
        assert np.abs(found.V - truth.V).max() <= found.error_bound + truth.error_bound <= 1e-6
        assert_same(found, rl.evaluate(stored, found, average=True))
        assert found.Q.max(axis=1) == pytest.approx(found.bias, abs=1e-5)


def test_refinement_reaches_a_tolerance_that_plain_sweeps_cannot():
    stored, unstored = both(4)
    with warnings.catch_warnings(action="error"):
        assert_same(rl.solve(unstored, gamma=0.99999), rl.solve(stored, gamma=0.99999))


def test_a_policy_with_gaps():
    stored, unstored = both(3)
    best = rl.solve(stored, gamma=0.9)
    reached = rl.occupancy(stored, best, gamma=0.9).any(axis=1)
    policy = {state: best.action(state) for state, kept in zip(best.states, reached, strict=True) if kept}
    found = rl.evaluate(unstored, policy, gamma=0.9)
    assert np.isnan(found.V).any()
    assert_same(found, rl.evaluate(stored, policy, gamma=0.9))


@pytest.mark.parametrize(
    ("call", "what"),
    [
        (lambda mdp: rl.solve(mdp, gamma=1), "gamma 1"),
        (rl.linear_program, "linear program"),
        (lambda mdp: rl.solve(mdp, constraints={"a": (np.ones((6, 3)), 1)}), "constraints"),
        (lambda mdp: rl.occupancy(mdp, "uniform"), "spends its time"),
        (lambda mdp: rl.value_iteration(mdp, average=True, in_place=True), "in place"),
    ],
)
def test_what_needs_a_table_is_refused(call, what):
    with pytest.raises(ValueError, match=f"{what}.*stored=True"):
        call(list(both(4))[1])


@pytest.mark.parametrize(
    ("life", "lead", "issue", "value"),
    [(4, 1, "fifo", -1477.2126), (4, 1, "lifo", -1512.8553), (3, 2, "lifo", -1576.9120)],
)
def test_perishable_with_no_array_of_q_until_it_is_asked_for(life, lead, issue, value):
    env = gym.make("Perishable-v0", life=life, lead=lead, issue=issue, stored=False)
    first = rl.solve(env)  # compiles
    tracemalloc.start()
    best = rl.solve(env)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert best.value == pytest.approx(value, abs=6e-5)
    assert kept < first.Q.nbytes / 3
    assert pickle.loads(pickle.dumps(best)).Q.max(axis=1) == pytest.approx(best.V)


@pytest.mark.parametrize("criterion", [{"gamma": 0.99}, {"horizon": 3}])
def test_a_dense_model(criterion):
    rng = np.random.default_rng(1)
    P, R = rng.dirichlet(np.full(200, 0.5), (200, 3)), rng.random((200, 3))
    mdp = MDP.from_arrays(P, R, mask=R.max(axis=1, keepdims=True) > R)
    assert isinstance(sparse_model(MDP.from_arrays(P, R)), DenseModel)
    for model in mdp, MDP.from_arrays(P, R):
        V = np.zeros(200)
        for _ in range(criterion.get("horizon", 2500)):
            V = np.where(model.mask, R + criterion.get("gamma", 1) * (P @ V), -np.inf).max(axis=1)
        found = rl.solve(model, **criterion)
        assert np.abs(found.V - V).max() <= found.error_bound + 2e-9

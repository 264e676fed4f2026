"""Constrained optima against the linear program over occupancies, and what users do with the result."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rl_agents as rl
from rl_envs import MDP

CRITERIA = [{"gamma": 0.9}, {"gamma": 1}, {"average": True}, {"horizon": 4}, {"horizon": 3, "average": True}]
WATER = np.array([[1, 0]] * 4)


def problem(seed):
    """Every policy has one recurrent class or, at gamma 1, ends."""
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 5]
    n, n_actions, k = rng.integers(2, 7), rng.integers(2, 4), rng.integers(1, 4)
    P = rng.random((n, n_actions, n)) * (rng.random((n, n_actions, n)) < 0.4)
    P[..., 0] += 0.1
    P /= P.sum(axis=2, keepdims=True)
    R, usage = rng.normal(size=(n, n_actions)), rng.random((k, n, n_actions))
    if seed % 3 == 0:  # with many ties
        R, usage = R.round(), usage.round()
    mask = rng.random(R.shape) < 0.8
    mask[:, 0] = True
    state, action, after = np.indices(P.shape)
    ends = (after == 0) & (criterion == {"gamma": 1})
    start = rng.dirichlet(np.ones(n)) if seed % 2 else 0
    mdp = MDP.from_outcomes(
        state, action, after, P, R[..., None], ends, states=n, actions=n_actions, mask=mask, start=start
    )
    return mdp, P * ~ends, R, usage, criterion


def program(mdp, P, R, usage, limits, criterion):
    (n, n_actions), steps = R.shape, criterion.get("horizon", 1)
    leave, enter = np.kron(np.eye(n), np.ones(n_actions)), P.reshape(-1, n).T
    if "horizon" in criterion:
        flow, supply = (
            np.kron(np.eye(steps), leave) - np.kron(np.eye(steps, k=-1), enter),
            np.kron(np.eye(steps)[0], mdp.start),
        )
    elif "average" in criterion:
        flow, supply = np.vstack([leave - enter, np.ones(R.size)]), np.eye(n + 1)[n]
    else:
        flow, supply = leave - criterion["gamma"] * enter, mdp.start
    weights = np.ones(steps) / (steps if "average" in criterion else 1)
    bounds = [(0, None if legal else 0) for legal in np.tile(mdp.mask.ravel(), steps)]
    rows = np.kron(weights, usage.reshape(len(usage), -1))
    return linprog(-np.kron(weights, R.ravel()), rows, limits, flow, supply, bounds)


def used(mdp, usage, policy, criterion):
    _, chance, after, _, ends, _ = mdp.outcomes
    pairs = mdp.outcome_pairs()
    columns = *np.divmod(pairs, mdp.n_actions), after, chance, usage.ravel()[pairs], ends
    paid = MDP.from_outcomes(
        *columns, states=mdp.n_states, actions=mdp.n_actions, mask=mdp.mask, start=mdp.start
    )
    return rl.evaluate(paid, policy, **criterion).value


@pytest.mark.parametrize("seed", range(100))
def test_against_the_linear_program(seed):
    mdp, P, R, usage, criterion = problem(seed)
    limits = [
        used(mdp, each, "uniform", criterion) * [0.6, 0.9, 1.01, 1.2][seed // 5 % 4] + 1e-3 for each in usage
    ]
    constraints, truth = (
        dict(enumerate(zip(usage, limits, strict=True))),
        program(mdp, P, R, usage, limits, criterion),
    )
    if truth.status == 2:
        with pytest.raises(ValueError, match="cannot be met"):
            rl.solve(mdp, constraints=constraints, **criterion)
        return
    best = rl.solve(mdp, constraints=constraints, **criterion)
    assert best.error_bound <= 1e-6
    assert best.value == pytest.approx(-truth.fun, abs=best.error_bound + 1e-10)
    assert list(best.prices.values()) == pytest.approx(-truth.ineqlin.marginals, abs=1e-5)
    assert pytest.approx(best.V, abs=1e-8) == rl.evaluate(mdp, best, **criterion).V
    for name, (each, limit) in constraints.items():
        assert used(mdp, each, best.probabilities, criterion) == pytest.approx(best.usage[name], abs=1e-8)
        assert best.usage[name] <= limit + 1e-7
    if seed % 3 and "horizon" not in criterion:  # ties, as between one step and the next, allow more
        assert np.count_nonzero((best.probabilities > 0).sum(axis=-1) > 1) <= len(limits)


@pytest.mark.parametrize("criterion", [{}, {"horizon": 6}])
def test_the_random_policy_survives_a_file_a_pickle_and_predict(tmp_path, criterion):
    env = gym.make("Watermelon-v0")
    best = rl.solve(env, constraints={"water": (WATER, 2)}, **criterion)
    best.save(tmp_path / "policy.csv")
    for policy in (
        rl.read_policy(tmp_path / "policy.csv"),
        best.to_frame(),
        best.policy,
        pickle.loads(pickle.dumps(best)),
    ):
        assert rl.evaluate(env, policy, **criterion).value == pytest.approx(best.value)
        assert (rl.occupancy(env, policy, **criterion) * WATER).sum() == pytest.approx(2)
    *step, state, _ = np.argwhere((best.probabilities > 0) & (best.probabilities < 1))[0]
    shares = best.action(best.states[state], *step)
    actions, _ = best.predict(np.full(40_000, state), [np.full(40_000, t) for t in step] or None)
    assert np.mean(actions == 0) == pytest.approx(shares["water"], abs=0.02)


def test_usage_is_matched_by_label_and_prices_have_the_sign_of_rewards():
    rows = [("on", "cheap", "on", 1, 1), ("on", "dear", "on", 1, 4)]
    mdp = MDP.from_transitions(rows, costs=True)
    smoke = pd.DataFrame({"dear": [0], "cheap": [2]}, index=["on"])
    best = rl.solve(mdp, average=True, constraints={"smoke": (smoke, 0.5)})
    assert best.action("on") == pytest.approx({"cheap": 0.25, "dear": 0.75})
    assert (best.value, best.prices["smoke"]) == pytest.approx((-3.25, 1.5))
    none = rl.solve(mdp, average=True, constraints={"smoke": (smoke, 0)})
    assert (none.value, none.prices["smoke"]) == pytest.approx((-4, 1.5))
    with pytest.raises(ValueError, match=r"still uses .* of 'smoke' \(limit -1\)"):
        rl.solve(mdp, average=True, constraints={"smoke": (smoke, -1)})


def test_a_first_step_can_choose_among_classes_but_time_cannot_be_shared_between_them():
    rows = [
        ("a", "stay", "a", 1, 1),
        ("b", "stay", "b", 1, 0),
        ("s", "to a", "a", 1, 0),
        ("s", "to b", "b", 1, 0),
    ]
    fork = MDP.from_transitions(rows, start="s")
    usage = pd.DataFrame({"stay": {"a": 1}})
    assert rl.solve(fork, average=True, constraints={"u": (usage, 0.3)}).action("s")["to a"] == pytest.approx(
        0.3
    )
    pair = MDP.from_transitions([*rows[:2], ("a", "to b", "b", 1, -9), ("b", "to a", "a", 1, -9)])
    with pytest.raises(ValueError, match="no single policy"):
        rl.solve(pair, average=True, constraints={"u": (usage, 0.3)})


def test_a_policy_that_would_use_for_ever_is_passed_over():
    mdp = MDP.from_transitions([("a", "idle", "a", 1, 0, False), ("a", "stop", "a", 1, 0, True)])
    best = rl.solve(mdp, gamma=1, constraints={"fuel": ([[1, 0]], 5)})
    assert (best.value, best.usage["fuel"]) == (0, 0)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([(WATER, 1)], "must map each name"),
        ({"water": WATER}, "must map each name"),
        ({"water": ([1, 0], 1)}, r"'water' must be numbers of shape \(4, 2\)"),
        ({"water": (WATER * np.nan, 1)}, "not finite in state 'healthy'"),
        ({"water": (WATER, "much")}, "limit of 'water'"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rl.solve(gym.make("Watermelon-v0"), constraints=constraints)

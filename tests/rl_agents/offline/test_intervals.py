"""Intervals where the log is thin, or was used twice."""

import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rl_agents as rl
from benchmarks import improvement, off_policy
from rl_agents.offline import chain
from rl_agents.offline.estimating import METHODS


def one_step(state, action, reward):
    frame = pd.DataFrame({"state": state, "action": action, "reward": reward})
    return rl.Log.from_frame(frame, one_step=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clicks", [0, 3])
def test_rare_clicks_get_clopper_and_pearsons_upper_bound(method, clicks):
    arms = {"new": [1] * clicks + [0] * (300 - clicks), "old": [1] * 10 + [0] * 1990}
    log = one_step("s", [arm for arm in arms for _ in arms[arm]], arms["new"] + arms["old"])
    low, high = rl.estimate(log, {"s": "new"}, gamma=1, method=method).interval
    assert high == pytest.approx(stats.beta.ppf(0.975, clicks + 1, 300 - clicks), rel=0.1)
    assert low <= (stats.beta.ppf(0.025, clicks, 301 - clicks) + 1e-3 if clicks else 0)


@pytest.mark.parametrize("method", METHODS)
def test_a_log_with_no_reward_bounds_nothing(method):
    env = gym.make("FrozenLake-v1")
    logs = (rl.collect(env, episodes=100, seed=seed) for seed in range(12))
    blank = [log for log in logs if not log.reward.any()]
    assert blank
    for log in blank:
        assert rl.estimate(log, rl.solve(env, gamma=0.99), gamma=0.99, method=method).interval[1] == math.inf


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("logged", [True, False])
def test_a_log_supports_its_own_policy(method, logged):
    rng, episode = np.random.default_rng(0), np.repeat(np.arange(500), 4)
    last = np.arange(2000) % 4 == 3
    columns = {
        "episode": episode,
        "state": rng.integers(200, size=2000),
        "action": rng.integers(8, size=2000),
    }
    frame = pd.DataFrame(columns | {"reward": 1.0 * last, "terminated": last})
    log = rl.Log.from_frame(frame.assign(probability=1 / 8) if logged else frame)
    found = rl.estimate(log, "uniform", gamma=1, method=method)
    assert found.interval[0] - 1e-9 <= 1 <= found.interval[1] + 1e-9
    if logged or method in ("model", "doubly_robust", "weighted"):
        assert found.value == pytest.approx(1)
    with pytest.raises(ValueError, match="cannot support"):
        rl.estimate(log, lambda state: 0, gamma=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_a_plan_gets_no_credit_for_the_noise_that_it_was_fitted_to(method, seed):
    rng = np.random.default_rng(seed)
    state, action = rng.integers(400, size=2000), rng.integers(4, size=2000)
    log = one_step(state, action, rng.normal(size=2000))
    plan = rl.solve(rl.fit_mdp(log), gamma=1)
    found = rl.estimate(log, plan, gamma=1, method=method)
    assert found.value > 0.6
    assert -0.35 < found.interval[0] < 0
    # On fresh rewards, the same plan needs no such allowance.
    fresh = rl.estimate(one_step(state, action, rng.normal(size=2000)), plan, gamma=1, method=method)
    assert fresh.optimism == 0
    assert np.ptp(fresh.interval) < 0.25


def test_actions_tried_once_each_still_have_a_spread():
    rng = np.random.default_rng(0)
    log = one_step("s", np.arange(400), rng.normal(size=400))
    assert np.ptp(rl.estimate(log, "uniform", gamma=1).interval) >= 2 * 1.96 / 20 * 0.9


@pytest.mark.parametrize("name", ["JumpGrid-v0", "AccessControl-v0"])
def test_degenerate_weights_do_not_claim_too_much(name):
    case = next(case for case in off_policy.HELD_OUT if case.env == name)
    assert min(score.coverage for score in off_policy.study(case, 30, METHODS[2:]).values()) >= 0.9


@pytest.mark.parametrize("horizon", [7, math.inf])
def test_the_standard_error_is_the_jackknifes(horizon):
    env = gym.make("Garnet-v0", states=4, actions=2, max_episode_steps=30)
    log, policy = rl.collect(env, episodes=300, seed=0), np.tile([0.8, 0.2], (4, 1))
    frame, options = log.to_frame(), {"gamma": 0.8, "horizon": horizon}
    without = (rl.Log.from_frame(frame[frame["episode"] != left]) for left in range(300))
    values = [rl.estimate(rest, policy, resamples=20, **options).value for rest in without]
    width = np.ptp(rl.estimate(log, policy, resamples=20_000, **options).interval)
    assert width == pytest.approx(2 * 1.96 * np.std(values) * math.sqrt(299), rel=0.08)


@pytest.mark.parametrize("iterations", [chain.ITERATIONS, 1])
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_large_chain_has_the_planners_values(monkeypatch, iterations, gamma):
    monkeypatch.setattr(chain, "ITERATIONS", iterations)
    family = improvement.Family("ring", 300, 2, "dense", "poor", 2000, 0.9, 3, 0)
    log = improvement.Problem(family, 0).log()
    wanted = rl.evaluate(rl.fit_mdp(log), "uniform", gamma=gamma, tol=1e-9).value
    assert rl.estimate(log, "uniform", gamma=gamma, horizon=math.inf).value == pytest.approx(wanted)

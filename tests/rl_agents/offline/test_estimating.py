import json
import math
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from benchmarks import off_policy
from rl_agents.offline.estimating import METHODS
from rl_envs import MDP

ROOT = Path(__file__).parents[3]
BEST = {"healthy": "water", "dry": "water", "overwatered": "no_water"}


def test_the_two_episode_case():
    log, policy = rl.Log.read(ROOT / "tests/data/log.csv"), rl.read_policy(ROOT / "tests/data/policy.csv")
    found = {method: rl.estimate(log, policy, gamma=1, method=method) for method in METHODS}
    wanted = {"ordinary": 2, "weighted": 1, "per_decision": 2, "model": 2, "doubly_robust": 1}
    assert {method: answer.value for method, answer in found.items()} == pytest.approx(wanted)
    assert {(answer.horizon, answer.effective_sample_size) for answer in found.values()} == {(None, 1)}


@pytest.mark.parametrize("method", METHODS)
def test_the_two_classes(make_log, method):
    log = make_log([[("s", "top", 100, "s", True)]] + [[("s", "rest", 50, "s", True)]] * 9)
    assert rl.estimate(log, "uniform", gamma=1, method=method).value == pytest.approx(75)


@pytest.mark.parametrize("gamma", [0, 0.8, 1])
@pytest.mark.parametrize("seed", range(4))
def test_every_method_against_its_definition(seed, gamma):
    rng, horizon = np.random.default_rng(seed), 5
    behaviour, target = rng.dirichlet([9, 9], size=4), rng.dirichlet([1, 1], size=4)
    target[1] = 1, 0
    log = rl.collect(gym.make("Watermelon-v0", max_episode_steps=7), behaviour, episodes=80, seed=seed)
    model = rl.fit_mdp(log)
    left = [rl.evaluate(model, target, gamma=gamma, horizon=horizon - t, tol=1e-9) for t in range(horizon)]
    V = [*(values.V for values in left), np.zeros(4)]

    weights, returns, decisions, surprises = np.ones((80, horizon)), [], [], np.zeros((80, horizon))
    for i, (first, last) in enumerate(zip(log.offsets, log.offsets[1:], strict=False)):
        steps = range(first, min(last, first + horizon))
        ratios = [target[log.state[k], log.action[k]] / behaviour[log.state[k], log.action[k]] for k in steps]
        later = 0
        for t, k in reversed(list(enumerate(steps))):
            weights[i, t:] *= ratios[t]
            later = log.reward[k] + gamma * [*ratios, 0][t + 1] * later
            seen = log.reward[k] + gamma * V[t + 1][log.next_state[k]]
            surprises[i, t] = gamma**t * (seen - left[t].Q[log.state[k], log.action[k]])
        returns.append(sum(gamma**t * log.reward[k] for t, k in enumerate(steps)))
        decisions.append(ratios[0] * later)
    final = weights[:, -1]
    wanted = {
        "ordinary": final @ returns / 80,
        "weighted": final @ returns / final.sum(),
        "per_decision": np.mean(decisions),
        "model": left[0].value,
        "doubly_robust": left[0].value + (weights / weights.sum(axis=0) * surprises).sum(),
    }
    for method, value in wanted.items():
        found = rl.estimate(log, target, gamma=gamma, method=method, horizon=horizon, resamples=50)
        assert found.value == pytest.approx(value, abs=1e-6)
        assert found.interval[0] <= found.value <= found.interval[1]
        assert found.effective_sample_size == pytest.approx(final.sum() ** 2 / (final @ final))


@pytest.mark.parametrize("method", METHODS)
def test_the_interval_of_a_plain_mean_is_students(make_log, method):
    rewards = np.random.default_rng(0).normal(size=3000)
    log = make_log([[("s", "a", reward, "s", True)] for reward in rewards])
    low, high = rl.estimate(log, "uniform", gamma=1, method=method, resamples=2000).interval
    assert high - low == pytest.approx(2 * 1.96 * rewards.std() / math.sqrt(3000), rel=0.1)


@pytest.mark.parametrize("case", [off_policy.DESIGN[0], off_policy.HELD_OUT[1], off_policy.HELD_OUT[0]])
def test_the_default_covers_the_truth_and_beats_ordinary_sampling(case):
    default, ordinary = off_policy.study(case, 200, ["model", "ordinary"]).values()
    assert default.coverage >= 0.9
    assert default.error <= ordinary.error * (0.5 if ordinary.effective_share < 0.1 else 1)


def test_a_few_lucky_tries_give_no_certainty(make_log):
    log = make_log([[("s", "new", 1, "s", True)]] * 8 + [[("s", "old", r, "s", True)] for r in (0, 1) * 10])
    assert rl.estimate(log, {"s": "new"}, gamma=1).interval[0] < 0.8


def test_doubly_robust_corrects_a_state_that_hides_something(make_log):
    # The second step pays what the first action earned, which the state does not remember.
    episodes = [[("s", a, 0, "t", False), ("t", "x", r, "t", True)] for a, r in [("x", 1), ("y", 0)] * 20]
    found = {
        m: rl.estimate(make_log(episodes), {"s": "x", "t": "x"}, gamma=1, method=m).value for m in METHODS
    }
    assert found == pytest.approx(dict.fromkeys(METHODS, 1) | {"model": 0.5})


def test_long_episodes_do_not_overflow(make_log):
    log = make_log([[("s", "x", reward, "s", False)] * 3000 for reward in (1, 3)], probability=0.5)
    for method in "weighted", "doubly_robust", "model":
        found = rl.estimate(log, {"s": "x"}, gamma=1, method=method)
        assert (found.value, found.effective_sample_size, found.horizon) == pytest.approx((6000, 2, 3000))
    assert rl.estimate(log, {"s": "x"}, gamma=0.25, method="per_decision").value == pytest.approx(8)
    with pytest.raises(ValueError, match="too large for a float"):
        rl.estimate(log, {"s": "x"}, gamma=1, method="ordinary")


def test_no_weight_at_all_gives_no_nan(make_log):
    log = make_log([[("s", "y", 1, "s", False), ("s", "x", 1, "s", True)]] * 3)
    for method in "ordinary", "weighted", "per_decision":
        found = rl.estimate(log, {"s": "x"}, gamma=1, method=method)
        assert (found.value, found.interval, found.effective_sample_size) == (0, (-math.inf, math.inf), 0)
    assert rl.estimate(log, {"s": "x"}, gamma=1, method="doubly_robust").value == pytest.approx(1)


def test_the_answer_says_which_horizon_it_is_for(make_log):
    log = make_log([[("s", "x", 1, "s", False)] * length for length in (2, 5, 5)])
    for method in METHODS:
        found = rl.estimate(log, "uniform", gamma=1, method=method)
        assert found.horizon == (5 if method in ("model", "doubly_robust") else 2)
        assert found.value == pytest.approx(found.horizon)
    whole = rl.estimate(log, "uniform", gamma=0.9, horizon=math.inf)
    assert (whole.horizon, whole.value) == (None, pytest.approx(10))
    with pytest.raises(ValueError, match="truncated after 2 steps"):
        rl.estimate(log, "uniform", gamma=1, method="weighted", horizon=3)
    with pytest.raises(ValueError, match="never end: give a horizon"):
        rl.estimate(log, "uniform", gamma=1, horizon=math.inf)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"s": "x", "t": "y"}, "never tried 'y' in state 't'"),
        ({"s": "x", "t": {"x": 0.999, "y": 0.001}}, "never tried 'y' in state 't'"),
        ({"s": "fly"}, "never tried 'fly' in state 's'"),
        ({"s": "x"}, "no action for state 't', which it can reach"),
    ],
)
def test_a_policy_that_the_log_cannot_support_is_refused(make_log, method, policy, message):
    log = make_log([[("s", "x", 0, "t", False), ("t", "x", 1, "t", True)], [("s", "y", 2, "s", True)]] * 20)
    with pytest.raises(ValueError, match=message):
        rl.estimate(log, policy, gamma=0.9, method=method)
    assert rl.estimate(log, {"s": "y", "t": "y"}, gamma=0.9, method=method).value == pytest.approx(2)


def test_a_rare_gap_is_reported_and_widens_the_interval(make_log):
    log = make_log([[("s", "x", 1, "s", True)]] * 99 + [[("rare", "y", -9, "s", True)]])
    found = rl.estimate(log, {"s": "x", "rare": "x"}, gamma=1)
    assert found.unsupported == pytest.approx(0.01)
    assert found.interval[0] <= 0.99 - 0.09 and found.interval[1] >= 1 - 1e-9
    with pytest.raises(ValueError, match="'x' in state 'rare'"):
        rl.estimate(log, {"s": "x", "rare": "x"}, gamma=1, max_unsupported=0)
    assert rl.estimate(log, {"s": "z", "rare": "z"}, gamma=1, max_unsupported=1).unsupported == 1


def test_forms_of_a_policy_and_of_the_behaviour(tmp_path):
    env = gym.make("Watermelon-v0", max_episode_steps=4)
    log, best = rl.collect(env, episodes=100, seed=0), rl.solve(env)
    log.save(tmp_path / "log.csv")
    read = rl.Log.read(tmp_path / "log.csv")
    wanted = rl.estimate(log, BEST, gamma=0.9, method="ordinary")
    for policy in best, best.policy, np.eye(2)[best.policy]:
        assert rl.estimate(log, policy, gamma=0.9, method="ordinary") == wanted
    assert rl.estimate(read, best, gamma=0.9, method="ordinary", behaviour="uniform") == wanted
    with pytest.raises(ValueError, match="behaviour never takes"):
        rl.estimate(log, BEST, gamma=0.9, behaviour=BEST)
    with pytest.raises(ValueError, match="from step to step"):
        rl.estimate(log, rl.solve(env, horizon=4), gamma=0.9)
    with pytest.raises(ValueError, match=r"state 'dry' add up to 0.5"):
        rl.estimate(log, BEST | {"dry": {"water": 0.5}}, gamma=0.9)


def melon(*arguments):
    command = [sys.executable, "-W", "error", "-m", "rl_agents.cli", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_melon_fit(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("episode,state,action,reward,next_state,terminated\n0,[b]a,x,1,b,0\n0,b,y,2,c,0\n")
    done = melon("fit", log, "-o", tmp_path / "model.csv", "--gamma", 0.5)
    assert "'y' in state '[b]a'" in done.stdout and "for ever: 'c'" in done.stdout
    assert pytest.approx([2, 2, 0]) == rl.solve(MDP.load(tmp_path / "model.csv")).V
    assert "would replace the log" in melon("fit", log, "-o", log).stderr
    assert json.loads(melon("fit", log, "--json").stdout)["unseen"] == ["c"]


def test_melon_estimate():
    files = "examples/watermelon_log.csv", "examples/watermelon_policy.csv"
    wanted = rl.estimate(rl.Log.read(ROOT / files[0]), BEST, gamma=0.9)
    found = json.loads(melon("estimate", *files, "--gamma", 0.9, "--json").stdout)
    assert [found["value"], *found["interval"]] == pytest.approx([wanted.value, *wanted.interval])
    assert "over the first 3 steps" in melon("estimate", *files, "--horizon", 3).stdout

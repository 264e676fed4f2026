import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from benchmarks import improvement
from rl_agents.offline.counting import CountedModel
from rl_agents.offline.posterior import QPosterior
from rl_envs import MDP, TabularEnv

EXAMPLES = Path(__file__).parents[3] / "examples"
COLUMNS = {"episode": "customer", "time": "week", "state": ["plan", "activity"], "action": "offer"}
COLUMNS |= {"reward": "revenue", "terminated": "left"}


def bandit(rows):
    return rl.Log.from_frame(pd.DataFrame(rows, columns=["state", "action", "reward"]), one_step=True)


def test_only_the_state_with_evidence_changes():
    clear = [("a", "x", r) for r in (9, 11) * 50] + [("a", "y", r) for r in (-1, 1) * 150]
    tied = [("b", action, r) for action in "xyyy" for r in (-1, 1) * 50]
    better = rl.improve(bandit(clear + tied), gamma=1)
    assert better.policy == {"a": {"x": 1}, "b": {"x": 0.25, "y": 0.75}}
    assert better.changed == ("a",)
    assert (better.gain, better.behaviour_value) == pytest.approx((0.5 * 0.75 * 10, 1.25), rel=0.01)
    frame = better.to_frame()
    assert frame.drop(columns="advantage").to_numpy().tolist() == [
        ["a", "x", 1, True, 0.25, 100],
        ["a", "y", 0, True, 0.75, 300],
        ["b", "x", 0.25, False, 0.25, 100],
        ["b", "y", 0.75, False, 0.75, 300],
    ]
    assert frame["advantage"].tolist() == pytest.approx([7.5, -2.5, 0, 0], abs=0.05)


def test_one_real_difference_among_many_states_of_noise_is_found():
    rng = np.random.default_rng(0)
    state, action = rng.integers(200, size=8000), rng.integers(2, size=8000)
    reward = rng.normal(size=8000) + 3 * (state == 7) * action
    better = rl.improve(bandit(list(zip(state, action, reward, strict=True))), gamma=1)
    assert better.policy[7] == {1: 1}


def test_pure_noise_changes_nothing():
    changes = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = zip(
            rng.integers(400, size=2000), rng.integers(4, size=2000), rng.normal(size=2000), strict=True
        )
        better = rl.improve(log := bandit(list(rows)), gamma=1)
        changes += bool(better.changed)
        if not better.changed:
            assert (repr(better), better.gain) == ("<Improvement: the log supports no change>", 0)
            assert better.interval[0] < 0 < better.interval[1]
            assert rl.estimate(log, better, gamma=1, resamples=20).value == pytest.approx(log.reward.mean())
    assert changes <= 3


def test_a_log_with_one_row_or_no_reward_bounds_nothing():
    for rows in [("s", "x", 1)], [("s", "x", 0), ("s", "y", 0)] * 9:
        better = rl.improve(bandit(rows), gamma=0.9)
        assert (better.changed, better.interval) == ((), (-np.inf, np.inf))


@pytest.mark.parametrize(
    ("name", "arguments", "gamma"),
    [
        ("Watermelon-v0", {}, 0.9),
        ("Student-v0", {}, 1),
        ("FrozenLake-v1", {"is_slippery": False}, 0.9),
    ],
)
def test_plenty_of_data_gives_the_optimum(name, arguments, gamma):
    env = gym.make(name, max_episode_steps=30, **arguments)
    better = rl.improve(rl.collect(env, episodes=6000, seed=0), gamma=gamma)
    before, after = (rl.evaluate(env, policy, gamma=gamma).value for policy in ("uniform", better))
    assert after - before >= 0.95 * (rl.solve(env, gamma=gamma).value - before)
    assert better.interval[0] < after - before < better.interval[1]


@pytest.mark.parametrize("rewards", ["dense", "noisy", "rare"])
@pytest.mark.parametrize("behaviour", ["good", "poor"])
def test_it_is_safe_and_honest(rewards, behaviour):
    score = improvement.study(
        improvement.Family("random", 40, 3, rewards, behaviour, 300, 0.9, 2, 0.6), 40, False
    )
    assert score.safe >= 0.95
    assert score.covered >= 0.9
    assert score.gain > 0.2


def test_spibb_spans_the_plain_plan_and_the_behaviour():
    log = rl.collect("Garnet-v0", episodes=30, max_steps=20, seed=0)
    plain, kept = improvement.spibb(log, 0.9, (1, 10**6))
    assert np.array_equal(plain.argmax(axis=1), rl.solve(rl.fit_mdp(log), gamma=0.9).policy)
    assert np.array_equal(kept, rl.fit_policy(log))


def test_the_posteriors_chain_averages_its_action_values():
    log = improvement.Problem(improvement.SETS["tuning"][1], 0).log()
    model = CountedModel(log)
    posterior = QPosterior(model, np.random.default_rng(0).normal(size=model.n_states), 0.9)
    policy = 1 / np.bincount(model.state)[model.state]
    found = posterior.chain(policy, log.starts()).mean(posterior.means)
    assert found == pytest.approx(model.by_state(policy * posterior.shrunk.Q))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_reward_does_not_matter(scale):
    frame = rl.collect("Garnet-v0", episodes=100, max_steps=20, seed=0).to_frame()
    logs = (rl.Log.from_frame(frame.assign(reward=frame["reward"] * unit)) for unit in (1, scale))
    plain, scaled = (rl.improve(log, gamma=0.9) for log in logs)
    assert scaled.policy == plain.policy
    assert np.divide(scaled.interval, scale) == pytest.approx(plain.interval)


def test_the_result_serves_as_a_policy_by_label(tmp_path):
    log = rl.Log.read(EXAMPLES / "customers.xlsx", columns=COLUMNS)
    better, model = rl.improve(log, gamma=0.95), MDP.load(EXAMPLES / "customers_model.csv")
    value = rl.evaluate(model, better).value
    habit = rl.evaluate(model, lambda state: {"none": 0.5, "mail": 0.3, "call": 0.2}).value
    assert 0 < better.interval[0] < value - habit < better.interval[1]
    forms = [better.policy, better.to_frame(), pickle.loads(pickle.dumps(better))]
    for suffix in "csv", "xlsx", "parquet":
        better.save(tmp_path / f"policy.{suffix}")
        forms.append(rl.read_policy(tmp_path / f"policy.{suffix}"))
    wanted = rl.estimate(log, better, gamma=0.95).value
    for policy in forms:
        assert rl.evaluate(model, policy).value == pytest.approx(value)
        assert rl.estimate(log, policy, gamma=0.95).value == pytest.approx(wanted)
    assert better.action(("basic", "low")) == "call"
    steps = rl.collect(model, better, episodes=20, max_steps=5, seed=0).to_frame()
    assert set(steps["action"][steps["state"] == "('basic', 'low')"]) == {"call"}


def test_loose_transitions_and_a_start():
    frame = (
        rl.collect("Watermelon-v0", episodes=500, seed=0).to_frame().drop(columns=["episode", "truncated"])
    )
    log, env = rl.Log.from_frame(frame), gym.make("Watermelon-v0")
    better = rl.improve(log, gamma=0.9, start="dry")
    dry = better.states.index("dry")
    before, after = (rl.evaluate(env, policy, gamma=0.9).V[dry] for policy in ("uniform", better))
    assert better.interval[0] < after - before < better.interval[1]
    with pytest.raises(ValueError, match="no step from the start 'dri'; did you mean 'dry'"):
        rl.improve(log, gamma=0.9, start="dri")


def test_rewards_that_never_end_need_a_discount(make_log):
    with pytest.raises(ValueError, match=r"never end.*lower gamma"):
        rl.improve(make_log([[("s", "x", 1, "s", False)] * 3]), gamma=1)


def test_close_calls_among_large_effects_claim_no_luck():
    # To hit on 20 is far worse than to stick, which widens the prior for the hands where it hardly matters.
    mdp, errors = MDP.from_env(gym.make("ExactBlackjack-v0")), []
    before = rl.evaluate(mdp, "uniform", gamma=1).value
    for seed in range(10):
        better = rl.improve(rl.collect(mdp, episodes=3000, seed=seed), gamma=1)
        after = rl.evaluate(
            mdp, lambda s, p=better.policy: p.get(s, dict.fromkeys(mdp.actions, 0.5)), gamma=1
        )
        errors.append((better.gain - (after.value - before)) / (better.gain - better.interval[0]))
    assert np.mean(np.abs(errors) < 1) >= 0.9


def test_a_function_is_asked_only_about_the_logs_own_states():
    log = rl.Log.read(EXAMPLES / "customers.xlsx", columns=COLUMNS)
    offers = {"low": "call", "high": "none"}
    table = {(plan, activity): offers[activity] for plan in ("basic", "plus") for activity in offers}
    assert rl.estimate(log, lambda state: offers[state[1]], gamma=0.9) == rl.estimate(log, table, gamma=0.9)
    features = {state: [state[1] == "low"] for state in table}
    fitted = rl.fit_policy(log, features=features.__getitem__)
    assert fitted == pytest.approx(rl.fit_policy(log, features=features))


def test_a_log_with_states_in_several_columns_replays_on_a_model_from_a_file():
    log = rl.Log.read(EXAMPLES / "customers.xlsx", columns=COLUMNS)
    agent = rl.QLearning(TabularEnv(MDP.load(EXAMPLES / "customers_model.csv"))).replay(log)
    assert agent.action(("plus", "low")) == "call"

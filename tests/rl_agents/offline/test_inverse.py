"""Inverse RL against closed forms, a dense likelihood, and demonstrators whose reward is known."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.sparse import eye_array

import rl_agents as rl
from rl_agents.offline import likelihood
from rl_envs import MDP
from rl_envs.catalogue.grids import grid_world
from rl_envs.catalogue.perishable import perishable

WEIGHTS = np.array([1.0, -2.0, 0.5])
MELON = gym.make("Watermelon-v0")


def known(seed=0):
    """A model with masks that never ends, its P, and the features that its reward is made of."""
    rng = np.random.default_rng(seed)
    P, features = rng.dirichlet(np.full(6, 0.3), (6, 3)), rng.normal(size=(6, 3, 3))
    mask = np.arange(18).reshape(6, 3) % 7 > 0
    return MDP.from_arrays(P, features @ WEIGHTS, gamma=0.9, mask=mask), P, features


def table(text, **options):
    heading, *rows = (line.split() for line in text.split(";"))
    return rl.Log.from_frame(pd.DataFrame(rows, columns=heading), **options)


def test_one_choice_gives_the_log_odds():
    mdp = MDP.from_transitions([("s", "a", "end", 1, 0), ("s", "b", "end", 1, 0)], terminal=["end"])
    log = table("state action; s a; s a; s a; s b", one_step=True)
    features = pd.DataFrame({"is a": {("s", "b"): 0, ("s", "a"): 10}})
    assert rl.inverse_rl(mdp, log, features, penalty=1e-9).weights["is a"] == pytest.approx(np.log(3) / 10)
    assert np.allclose(rl.inverse_rl(mdp, log, penalty=1e-6).reward, [[half := np.log(3) / 2, -half], [0, 0]])


def test_a_state_never_shown_leads_back_to_those_that_were():
    log = rl.collect(MELON, rl.solve(MELON), episodes=20, seed=0)
    found = rl.inverse_rl(MELON, log)
    assert not log.counts[log.states.index("dry")].any()
    assert found.action("dry")["water"] > 0.9
    assert rl.solve(found.model).action("dry") == "water"


@pytest.mark.parametrize("horizon", [None, 6])
def test_it_maximises_the_likelihood(horizon):
    mdp, P, features = known()
    log = rl.collect(mdp, "uniform", episodes=30, max_steps=6, seed=0)  # which no reward explains well
    features[..., 0] += 5 * (np.arange(3) == 1)

    def loss(weights):
        V, logs, reward = np.zeros(6), [], np.where(mdp.mask, features @ weights, -np.inf)
        for _ in range(horizon or 60):
            Q = reward + 0.6 * P @ V
            V = np.logaddexp.reduce(Q, axis=1)
            logs.insert(0, Q - V[:, None])
        prior = 0.5 * ((weights * np.ptp(features[mdp.mask], axis=0)) ** 2).sum() / 2
        return prior - np.array(logs)[log.times if horizon else 0, log.state, log.action].sum()

    found = rl.inverse_rl(mdp, log, features, gamma=0.6, horizon=horizon, penalty=0.5)
    assert np.allclose(found.weights, minimize(loss, np.zeros(3)).x, atol=1e-5)
    assert np.allclose(found.reward, features @ found.weights * mdp.mask)


@pytest.mark.parametrize("horizon", [None, 60])
def test_it_matches_the_feature_counts(horizon):
    """Exactly, where moves are sure and episodes end, even if no reward explains the demonstrator."""
    mdp = grid_world(["S..", ".#.", "..G"], gamma=1)
    log = rl.collect(mdp, 0.5 * np.eye(4)[rl.solve(mdp).policy] + 0.125, episodes=50, seed=0)
    features = np.random.default_rng(0).random((*mdp.mask.shape, 4))
    found = rl.inverse_rl(mdp, log, features, horizon=horizon, penalty=1e-8)
    expected = np.tensordot(rl.occupancy(mdp, found), features, 2)
    assert np.allclose(expected, features[log.state, log.action].sum(axis=0) / 50, atol=1e-5)


@pytest.mark.parametrize("form", ["long", "cut", "loose"])
def test_it_recovers_the_reward_wherever_episodes_start_and_stop(form):
    mdp, _, features = known()
    truth, steps = rl.solve(mdp, temperature=1), 200 if form == "long" else 3
    log = rl.collect(mdp.replace(start=4), truth, episodes=15_000 // steps, max_steps=steps, seed=0)
    if form == "loose":
        rows = log.to_frame().drop(columns=["episode", "truncated", "reward"]).sample(frac=1, random_state=0)
        log = rl.Log.from_frame(rows)
    found = rl.inverse_rl(mdp, log, features)
    assert np.allclose(found.weights, WEIGHTS, atol=0.1)
    assert np.allclose(found.probabilities, truth.probabilities, atol=0.02)
    counts = [np.tensordot(rl.occupancy(mdp, policy), features, 2) for policy in (found, truth)]
    assert np.allclose(*counts, atol=0.2)


@pytest.mark.parametrize("name", ["CliffGrid-v0", "NoisyGrid-v0", "Inventory-v0", "Taxi-v4"])
@pytest.mark.parametrize("each_state", [False, True])
def test_solving_the_found_reward_repeats_an_expert(name, each_state):
    env = gym.make(name)
    expert, mdp = rl.solve(env), MDP.from_env(env)
    log = rl.collect(env, expert, episodes=20, max_steps=30, seed=0)
    features = np.dstack([mdp.mean_rewards, np.eye(mdp.n_states)[:, None].repeat(mdp.n_actions, 1)])
    found = rl.inverse_rl(env, log, features if each_state else None)
    assert np.isfinite(found.reward).all()
    assert np.allclose(rl.solve(found.model, temperature=1).probabilities, found.probabilities, atol=1e-5)
    assert np.allclose(found.model.mean_rewards[mdp.mask], found.reward[mdp.mask])
    assert (rl.solve(found.model).policy[log.state] == log.action).mean() > 0.97


def test_gamma_1_when_no_episode_is_seen_to_end():
    mdp = grid_world(["S....", ".....", "....G"], gamma=1)
    for demonstrator in rl.solve(mdp, temperature=0.5), "uniform":
        log = rl.collect(mdp, demonstrator, episodes=300, max_steps=4, seed=0)
        found = rl.inverse_rl(mdp, log)
        assert np.allclose(found.probabilities[0], log.counts[0] / log.counts[0].sum(), atol=0.01)
        assert rl.episode_length(mdp, found) < np.inf


def test_a_goal_feature_counts_on_entry():
    mdp = grid_world(["S..", "..G"], slip=0.1, gamma=0.9)
    found = rl.inverse_rl(mdp, rl.collect(mdp, rl.solve(mdp), episodes=10, seed=0), mdp.terminal)
    assert found.weights[0] > 5
    assert rl.evaluate(mdp, rl.solve(found.model)).value == pytest.approx(rl.solve(mdp).value)


def test_labels_match_in_any_order_and_the_result_is_a_policy(tmp_path):
    log = rl.collect(MELON, rl.solve(MELON, temperature=0.5), episodes=40, seed=0)
    frame = log.to_frame()[["episode", "state", "action"]]  # with no next states, and no word of the ends
    frame.to_csv(tmp_path / "shown.csv", index=False)
    shown = rl.Log.read(tmp_path / "shown.csv", actions=["no_water", "water"])
    features = pd.DataFrame(np.eye(4)[:, :2], log.states, ["a", "b"])
    found, plain = rl.inverse_rl(MELON, shown, features[2::-1]), rl.inverse_rl(MELON, log, eye_array(4, 2))
    assert np.allclose(found.weights[["a", "b"]], plain.weights)
    found.save(tmp_path / "policy.csv")
    saved = rl.read_policy(tmp_path / "policy.csv")
    assert rl.evaluate(MELON, found).value == pytest.approx(rl.evaluate(MELON, saved).value)
    assert rl.plot(MELON, found).axes


def test_states_that_are_tuples_take_features_by_state_or_by_pair():
    mdp = grid_world(["S..", "..G"], gamma=0.9)
    log, X = rl.collect(mdp, episodes=5, seed=0), np.random.default_rng(0).random((6, 4, 2))
    by_pair = pd.MultiIndex.from_tuples([(*s, a) for s in mdp.states for a in mdp.actions])
    for array, index in (X[:, 0], pd.MultiIndex.from_tuples(mdp.states)), (X, by_pair):
        frame = pd.DataFrame(array.reshape(-1, 2), index)[::-1]
        assert np.allclose(rl.inverse_rl(mdp, log, frame).reward, rl.inverse_rl(mdp, log, array).reward)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a go b no; b go cc no", "step 2 of episode 1 .* no state 'cc'; did you mean 'c'"),
        ("z go b no", "no state 'z'"),
        ("a run b no", "no action 'run'"),
        ("b stay b no", "masks it"),
        ("a go c no", "gets to 'c', where that never leads"),
        ("a go b yes", "terminates.*truncated"),
        ("b go c no; c go a no", "goes on, where the model's episodes end"),
    ],
)
def test_a_log_that_the_model_cannot_have_produced(text, message):
    rows = [
        ("a", "go", "b", 1, 0),
        ("a", "stay", "a", 1, 0),
        ("b", "go", "c", 1, 0, True),
        ("c", "go", "a", 1, 0),
    ]
    log = table("episode state action next_state terminated; 1 " + text.replace(";", "; 1"))
    with pytest.raises(ValueError, match=f"cannot have produced this log.*{message}"):
        rl.inverse_rl(MDP.from_transitions(rows), log)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": np.ones((3, 2))}, r"shape \(4, d\) or \(4, 2, d\)"),
        ({"features": [0, np.nan, 0, 0]}, "'dry' are not all finite"),
        ({"features": pd.Series({"dry": 1})}, "no row for state 'healthy'"),
        ({"features": "tiles"}, "numbers"),
        ({"penalty": 0}, "penalty must be above 0"),
        ({"horizon": 1}, "the horizon is 1"),
        ({"features": np.zeros(4), "gamma": 1}, "best never to end"),
        ({"problem": perishable(2, 1, stored=False)}, "stored=True"),
    ],
)
def test_what_is_refused(options, message):
    log = rl.collect(MELON, episodes=5, seed=0)
    with pytest.raises(ValueError, match=message):
        rl.inverse_rl(**{"problem": MELON, "log": log} | options)


def test_a_horizon_needs_episodes():
    with pytest.raises(ValueError, match="loose transitions"):
        rl.inverse_rl(MELON, replace(rl.collect(MELON, episodes=1, seed=0), loose=True), horizon=500)


def test_a_fit_that_stops_short_is_an_error(monkeypatch):
    monkeypatch.setattr(likelihood, "MAX_STEPS", 1)
    with pytest.raises(ValueError, match="did not converge"):
        rl.inverse_rl(MELON, rl.collect(MELON, rl.solve(MELON), episodes=5, seed=0), np.eye(4))


def test_a_log_without_rewards(tmp_path):
    text = "episode state action pay; 1 dry water 3; 1 healthy water 4"
    with pytest.raises(ValueError, match=r"no column 'reward'.*'pay'.*'reward': None"):
        table(text)
    table(text, columns={"reward": None}).save(tmp_path / "log.csv")
    log = rl.Log.read(tmp_path / "log.csv")
    assert not log.has_rewards
    assert rl.fit_policy(log)[0, 0] == 1
    estimate, improve = partial(rl.estimate, policy="uniform", gamma=0.9), partial(rl.improve, gamma=0.9)
    for use in estimate, improve, rl.fit_mdp, rl.QLearning(MELON).replay:
        with pytest.raises(ValueError, match="needs rewards"):
            use(log)


def test_a_plan_with_a_deadline_is_collected_step_by_step_and_recovered():
    env = gym.make("RiverSwim-v0", n=3)
    soft = rl.solve(env, horizon=6, temperature=0.3)
    log = rl.collect(env, soft, episodes=3000, seed=0)
    assert set(log.lengths) == {6}
    assert log.probability.tolist() == soft.probabilities[log.times, log.state, log.action].tolist()
    found = rl.inverse_rl(env, log, horizon=6)
    assert np.abs(found.probabilities - soft.probabilities)[log.times, log.state].mean() < 0.01
    plan = rl.solve(env, horizon=6)
    log = rl.collect(env, plan, episodes=50, seed=0)
    assert log.action.tolist() == plan.policy[log.times, log.state].tolist()


def test_agreement_shows_how_much_of_the_log_is_explained():
    env = gym.make("Watermelon-v0")
    log = rl.collect(env, rl.solve(env), episodes=20, seed=0)
    assert rl.inverse_rl(env, log).agreement == 1
    log = rl.collect(env, "uniform", episodes=200, seed=0)
    found = rl.inverse_rl(env, log)
    likeliest = found.probabilities.argmax(axis=1)[log.state]
    assert found.agreement == pytest.approx((likeliest == log.action).mean()) and found.agreement < 0.6


@pytest.mark.parametrize(
    ("name", "arguments"), [("Gambler-v0", {"goal": 12}), ("Garnet-v0", {}), ("NoisyGrid-v0", {})]
)
def test_no_features_is_one_feature_for_each_pair(name, arguments):
    mdp = gym.make(name, **arguments).unwrapped.mdp.replace(gamma=0.95)
    log = rl.collect(mdp, rl.solve(mdp, temperature=0.2), episodes=30, max_steps=20, seed=0)
    each = np.eye(mdp.mask.size).reshape(*mdp.mask.shape, -1)
    np.testing.assert_allclose(
        rl.inverse_rl(mdp, log).reward, rl.inverse_rl(mdp, log, each).reward, atol=1e-3
    )

"""Linear learners against tables, closed forms and plain NumPy."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.learning.contract import Trial
from rl_envs.catalogue import baird

CONTROL = [
    rl.QLearning,
    partial(rl.Sarsa, n=3),
    rl.ExpectedSarsa,
    rl.SarsaLambda,
    partial(rl.SarsaLambda, trace="true_online"),
    rl.QLambda,
    rl.MonteCarlo,
    rl.Reinforce,
    rl.ActorCritic,
]
SKEWED = np.tile([0.2, 0.3, 0.5], (6, 1)) * Trial(None, 0).env().unwrapped.mdp.mask
SKEWED /= SKEWED.sum(axis=1, keepdims=True)
PREDICTION = [
    partial(rl.TD, n=2, behaviour=SKEWED),
    rl.TDLambda,
    partial(rl.TDLambda, trace="true_online"),
    partial(rl.MonteCarloPrediction, behaviour=SKEWED),
    partial(rl.TDC, behaviour=SKEWED),
    partial(rl.LSTD, lam=0.5),
]
X = np.random.default_rng(0).normal(size=(6, 4))


def name(maker):
    return getattr(maker, "__name__", None) or "-".join([maker.func.__name__, *maker.keywords])


@pytest.mark.parametrize("maker", CONTROL + PREDICTION, ids=name)
def test_one_hot_features_give_the_tabular_result(maker):
    table, linear = (
        Trial(partial(maker, features=f), 0.5).make(plain=True).learn(2000) for f in (None, np.eye(6))
    )
    rounding = 1e-12 * ("trace" in getattr(maker, "keywords", ()))  # dutch traces are summed in another order
    np.testing.assert_allclose(table.weights, linear.weights, rtol=rounding)
    np.testing.assert_allclose(table.V, linear.V, rtol=rounding)
    assert np.array_equal(table.policy, linear.policy)
    assert np.array_equal(table.probabilities, linear.probabilities)


@pytest.mark.parametrize("maker", [rl.SarsaLambda, rl.Reinforce, rl.LSTD], ids=name)
def test_the_contract_holds_with_features(maker):
    rl.check_learner(partial(maker, features=X))


def by_lambda_returns(episodes, x, shape, alpha, gamma, lam):
    """The online lambda-return algorithm, which redoes the episode after every step. x is of (s, a)."""
    weights = np.zeros(shape)
    for steps in episodes:
        history = [weights]
        for horizon in range(1, len(steps) + 1):
            later = [
                (x(*steps[t + 1][:2]) * history[t]).sum() if t + 1 < len(steps) else 0 for t in range(horizon)
            ]
            targets, G = [], later[-1]
            for t in reversed(range(horizon)):
                G = steps[t][2] + gamma * ((1 - lam) * later[t] + lam * G)
                targets.insert(0, G)
            weights = history[0]
            for (state, action, *_), G in zip(steps, targets, strict=False):
                weights = weights + alpha * (G - (x(state, action) * weights).sum()) * x(state, action)
            history.append(weights)
    return weights


def test_true_online_rules_equal_the_online_lambda_return(blank, episodes):
    ended, features = [steps for steps in episodes if steps[-1][4]], X[:5]
    alpha = 0.5 / (features**2).sum(axis=1).max()
    settings = {"features": features, "alpha": 0.5, "gamma": 0.95, "lam": 0.95, "trace": "true_online"}
    sarsa = rl.SarsaLambda(blank(5, 3), **settings).replay(ended)
    pairs = by_lambda_returns(
        ended, lambda s, a: np.outer(features[s], np.eye(3)[a]), (4, 3), alpha, 0.95, 0.95
    )
    np.testing.assert_allclose(sarsa.weights, pairs, atol=1e-3)  # the least traces are dropped
    states = by_lambda_returns(ended, lambda s, a: features[s], 4, alpha, 0.95, 0.95)
    np.testing.assert_allclose(rl.TDLambda(blank(5, 3), **settings).replay(ended).weights, states, atol=1e-3)


def test_the_actor_follows_the_gradient_of_its_log_probability(blank):
    agent = rl.ActorCritic(blank(6, 3), features=X, alpha=0.5, normalise=False, gamma=1)
    agent.observe(2, 1, 3.0, 0, True)
    step = 0.5 / (X**2).sum(axis=1).max() * 3.0
    np.testing.assert_allclose(agent.preferences, X @ (step * np.outer(X[2], np.eye(3)[1] - 1 / 3)))


@pytest.mark.parametrize(
    ("maker", "within"),
    [(rl.LSTD, 0.02), (partial(rl.LSTD, lam=0.6), 0.03), (rl.TDC, 0.05), (rl.TD, 0.05)],
)
def test_off_policy_prediction_finds_the_fixed_point(maker, within):
    env = gym.make("Garnet-v0", states=6, actions=3, gamma=0.7, max_episode_steps=-1)
    (P, R), target, behaviour = env.unwrapped.mdp.to_arrays(), np.tile([0.2, 0.3, 0.5], (6, 1)), "uniform"
    lam, moves = getattr(maker, "keywords", {}).get("lam", 0), np.einsum("sa,sat->st", target, P)
    weighed = X.T * rl.stationary_distribution(env, behaviour) @ np.linalg.inv(np.eye(6) - 0.7 * lam * moves)
    fixed = np.linalg.solve(weighed @ (X - 0.7 * moves @ X), weighed @ (target * R).sum(axis=1))
    agent = maker(env, target, behaviour=behaviour, features=X, seed=0).learn(1_000_000)
    np.testing.assert_allclose(agent.V, X @ fixed, atol=within)


def test_the_long_walks_fixed_points():
    env, groups = gym.make("LongWalk-v0"), rl.Aggregation(10)
    lstd = rl.LSTD(env, features=groups, seed=0).learn(episodes=60_000)
    np.testing.assert_allclose(lstd.weights[[0, -1]], [-0.693224, 0.730535], atol=0.01)
    returns = rl.MonteCarloPrediction(env, features=groups, first_visit=False, seed=0).learn(episodes=60_000)
    np.testing.assert_allclose(returns.weights[[0, -1]], [-0.830053, 0.830053], atol=0.01)


def test_lstd_ignores_the_scale_of_each_feature():
    lines = [np.column_stack([np.ones(1000), np.arange(1000) * by]) for by in (1, 1e-3)]
    wide, narrow = (rl.LSTD(gym.make("LongWalk-v0"), features=x, seed=0).learn(20_000).V for x in lines)
    np.testing.assert_allclose(wide, narrow, atol=1e-9)


def test_divergence_is_an_error_and_leaves_finite_weights():
    settings = {"behaviour": baird.BEHAVIOUR, "features": baird.FEATURES, "initial": baird.FIRST_WEIGHTS}
    td = rl.TD(gym.make("Baird-v0"), baird.TARGET, alpha=0.05, seed=0, **settings)
    with pytest.raises(ValueError, match="diverged"):
        td.learn(1_000_000)
    assert np.isfinite(td.weights).all()
    tdc = rl.TDC(gym.make("Baird-v0"), baird.TARGET, seed=0, **settings).learn(100_000)
    assert np.abs(0.99 * tdc.V[6] - tdc.V).max() < 0.05


def test_fourier_features_are_the_cosines():
    agent = rl.TD(gym.make("melon/MountainCar-v0"), features=rl.Fourier(4))
    agent.weights = weights = np.random.default_rng(0).normal(size=25)
    unit = np.random.default_rng(1).random((7, 2))
    space = agent.env.observation_space
    points = space.low + unit * (space.high.astype(float) - space.low)
    np.testing.assert_allclose(
        agent.values(points), np.cos(np.pi * unit @ np.indices((5, 5)).reshape(2, -1)) @ weights
    )


def test_tiles_generalise_over_their_width_and_no_further():
    agent = rl.TD(gym.make("LongWalk-v0"), features=rl.TileCoding(tilings=20, tiles=10), alpha=1)
    agent.observe(500, 0, 1.0, 0, True)
    np.testing.assert_allclose(agent.V, np.maximum(1 - np.abs(np.arange(1000) - 500) / 100, 0), atol=0.051)
    assert agent.V[500] == pytest.approx(1)


def test_a_grids_features_go_by_row_and_column():
    agent = rl.QLearning(gym.make("WindyGrid-v0"), features=rl.Fourier(2), initial=-3)
    assert agent.weights.shape == (9, 4)
    np.testing.assert_allclose(agent.Q, -3)


def test_scores_stay_exact_on_a_finite_problem():
    maker = partial(rl.SarsaLambda, features=rl.TileCoding(4, 4))
    results = rl.compare("GridWorld-v0", {"tiles": maker}, steps=3000, seeds=[5], checkpoints=2, gamma=0.9)
    agent = maker(env := gym.make("GridWorld-v0"), gamma=0.9, seed=5).learn(3000)
    gap = rl.solve(env, gamma=0.9).value - rl.evaluate(env, agent, gamma=0.9).value
    assert results.scores("gap").iloc[0, 0] == pytest.approx(gap, abs=1e-6)


@pytest.mark.parametrize(
    ("maker", "features", "words"),
    [
        (rl.DynaQ, X, "DynaQ needs a table"),
        (partial(rl.TDLambda, offline=True), X, "needs a table"),
        (rl.QLearning, X[:5], "6 rows"),
        (rl.QLearning, X * np.nan, "finite"),
        (rl.QLearning, rl.Bins(3), "Aggregation"),
        (rl.QLearning, rl.Aggregation([0, 1]), "each of 6 states"),
        (rl.QLearning, "tiles", "TileCoding"),
        (rl.QLearning, rl.TileCoding(tiles=(2, 3)), "each of 1 dimensions"),
        (partial(rl.SarsaLambda, trace="replacing"), X, "0 or 1"),
        (partial(rl.QLearning, initial=2), X, "no constant"),
    ],
)
def test_what_cannot_work_is_refused(blank, maker, features, words):
    with pytest.raises((TypeError, ValueError), match=words):
        maker(blank(6, 3), features=features)


def test_values_that_follow_from_weights_cannot_be_assigned(blank):
    agent = rl.QLearning(blank(6, 3), features=X)
    with pytest.raises(ValueError, match="read-only"):
        agent.Q[0] = 1
    with pytest.raises(AttributeError, match="weights"):
        agent.Q = 1

"""Learners reach the values that the planners compute. benchmarks/quality.py does this at full size."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rl_agents as rl
from benchmarks import quality
from rl_envs import MDP

CONTROL = quality.OFF_POLICY + quality.OTHERS
PREDICTORS = [
    partial(rl.MonteCarloPrediction, first_visit=False),
    rl.MonteCarloPrediction,
    partial(rl.TD, n=2),
    rl.TDLambda,
    rl.LambdaReturn,
    partial(rl.LambdaReturn, summed=False),
    *(
        partial(rl.MonteCarloPrediction, behaviour="uniform", sampling=s)
        for s in ("weighted", "ordinary", "per_decision")
    ),
]


@pytest.mark.parametrize("learner", CONTROL)
@pytest.mark.parametrize("name", quality.SMALL)
def test_defaults_find_the_optimum(learner, name):
    steps = 5000 if learner is rl.OptimisticPlanning else 1_000_000
    assert quality.successes(learner, partial(gym.make, name), steps, 0.01, seeds=2) == 2


@pytest.mark.parametrize("learner", [*CONTROL, rl.DifferentialQLearning])
def test_defaults_do_not_depend_on_the_scale_of_the_rewards(learner):
    model = gym.make("Watermelon-v0").unwrapped
    runs = []
    for scale in 1, 2**-12, 2**12:
        mdp = MDP.from_arrays(np.asarray(model.P), np.asarray(model.R) * scale, gamma=0.9, terminal=[3])
        runs.append(learner(gym.make("Tabular-v0", mdp=mdp), seed=0).learn(1000).seen.visits.tolist())
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_predictions_are_unbiased_by_a_short_time_limit(predictor):
    env = gym.make("Garnet-v0", states=4, actions=2, gamma=0.8, max_episode_steps=3)
    policy = np.tile([0.7, 0.3], (4, 1))
    assert_allclose(predictor(env, policy, seed=0).learn(2_000_000).V, rl.evaluate(env, policy).V, atol=0.06)


def test_on_policy_learners_reach_the_values_of_their_exploring_policy():
    env = gym.make("Garnet-v0", states=4, actions=2, gamma=0.7, max_episode_steps=5)
    for learner in rl.Sarsa, rl.SarsaLambda, rl.MonteCarlo, rl.ExpectedSarsa:
        agent = learner(env, explore=rl.EpsilonGreedy(0.5), seed=0).learn(2_000_000)
        assert_allclose(agent.Q, rl.evaluate(env, agent.probabilities).Q, atol=0.02)


def test_off_policy_learners_reach_q_star():
    env = gym.make("Garnet-v0", states=4, actions=2, gamma=0.7, max_episode_steps=5)
    for learner in (*quality.OFF_POLICY, rl.QLambda, rl.TreeBackup, rl.PrioritizedSweeping):
        assert_allclose(learner(env, seed=0).learn(1_000_000).Q, rl.solve(env).Q, atol=0.05)


def test_the_t_step_average_of_the_start():
    env = gym.make("Watermelon-v0")
    agent = rl.MonteCarloPrediction(env, [0, 0, 1, 0], horizon=10, average=True, seed=0).learn(
        episodes=50_000
    )
    assert agent.V[0] == pytest.approx(0.2, abs=0.005)
    assert set(agent.history.lengths) == {10}


def test_differential_q_learning_finds_the_gain():
    env = gym.make("AccessControl-v0")
    agent = rl.DifferentialQLearning(env, seed=0).learn(2_000_000)
    assert rl.evaluate(env, agent.policy, average=True).value == pytest.approx(2.747642, rel=0.01)
    assert agent.gain == pytest.approx(2.747642, rel=0.03)


def test_optimistic_planning_needs_few_steps():
    assert (
        quality.successes(rl.OptimisticPlanning, partial(gym.make, "RiverSwim-v0", n=20), 20_000, 0.05, 2)
        == 2
    )
    assert quality.successes(rl.OptimisticPlanning, partial(gym.make, "FrozenLake-v1"), 6400, 0.05, 2) == 2


def test_exploring_starts_reach_every_pair():
    env = gym.make("CliffGrid-v0")
    agent = rl.MonteCarlo(env, exploring_starts=True, explore=rl.Greedy(), seed=0).learn(episodes=3000)
    assert agent.seen.visits.all()
    with pytest.raises(ValueError, match="exploring starts need"):
        rl.MonteCarlo(gym.make("FrozenLake-v1"), exploring_starts=True, seed=0).learn(100)


@pytest.mark.parametrize(
    "bandit", [rl.Bandit, rl.ThompsonSampling, rl.KLUCB, rl.GradientBandit, rl.Exp3, rl.ExploreThenCommit]
)
def test_bandits_settle_on_the_best_arm(bandit):
    agent = bandit(gym.make("KArmedBandit-v0", means=[0.2, 0.8, 0.4]), seed=0).learn(5000)
    assert agent.policy[0] == 1
    assert agent.seen.visits[0, 1] > 4250


@pytest.mark.parametrize(
    ("learner", "name", "within"),
    [
        (rl.MonteCarlo, "WindyGrid-v0", 0.01),
        (partial(rl.MonteCarlo, first_visit=False), "WindyGrid-v0", 0.01),
        *((rl.OffPolicyMonteCarlo, name, 0.01) for name in ("WindyGrid-v0", "CliffGrid-v0", "Maze-v0")),
        (rl.OffPolicyMonteCarlo, "Racetrack-v0", 0.1),
    ],
)
def test_monte_carlo_defaults_mostly_succeed_where_every_step_costs(learner, name, within):
    assert quality.successes(learner, partial(gym.make, name), 2_000_000, within, seeds=5) >= 4


@pytest.mark.parametrize("lam", [0, 0.9, 1])
@pytest.mark.parametrize("predictor", [rl.TDLambda, partial(rl.TDLambda, offline=True), rl.LambdaReturn])
def test_default_steps_do_not_overshoot_where_a_state_repeats(predictor, lam):
    env = gym.make("StudentChain-v0")
    V = rl.solve(env).V
    for seed in range(5):
        agent = predictor(env, lam=lam, seed=seed)
        assert max(abs(agent.learn(episodes=1).V - V).max() for _ in range(50)) < 25
        assert abs(agent.learn(episodes=20_000).V - V).max() < 2

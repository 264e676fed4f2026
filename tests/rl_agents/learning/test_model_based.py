"""The learners that plan their exploration."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.learning.parts.pooling import pooled_chances
from rl_envs import MDP


def rescaled(name, scale, shift, **arguments):
    return gym.wrappers.TransformReward(gym.make(name, **arguments), lambda reward: scale * reward + shift)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 100), (1, -100), (1e-3, 5)])
def test_optimistic_planning_needs_no_tuning_for_scale_or_shift(scale, shift):
    river = gym.make("RiverSwim-v0", max_episode_steps=-1)
    best = rl.solve(river, average=True)
    agents = (
        rl.OptimisticPlanning(rescaled("RiverSwim-v0", scale, shift, max_episode_steps=-1), seed=s)
        for s in range(5)
    )
    regrets = [(agent.learn(10_000).seen.visits * (best.bias[:, None] - best.Q)).sum() for agent in agents]
    assert np.mean(regrets) < 100

    agent = rl.OptimisticPlanning(rescaled("DeepSea-v0", scale, shift), seed=0).learn(episodes=1000)
    assert 990 - (agent.total_reward - 10_000 * shift) / scale < 180
    assert rl.evaluate(gym.make("DeepSea-v0"), agent.policy).value == pytest.approx(0.99)


@pytest.mark.parametrize("arguments", [{"size": 50}, {"size": 20, "stochastic": True}])
def test_optimistic_planning_finds_the_treasure_of_a_hard_sea(arguments):
    env = gym.make("DeepSea-v0", **arguments)
    agent = rl.OptimisticPlanning(env, seed=0).learn(episodes=10_000)
    assert rl.evaluate(env, agent).value > 0.99 * rl.solve(env).value


def test_pooling_sharpens_chances_that_are_shared_and_spares_those_that_differ():
    random, pair = np.random.default_rng(0), np.repeat(np.arange(300), 2)

    def errors(truth, tries):
        heads = random.binomial(tries, truth)
        pooled = pooled_chances(pair, np.column_stack([heads, tries - heads]).ravel(), np.full(600, tries))
        np.testing.assert_allclose(np.bincount(pair, pooled), 1)
        return [np.sqrt(np.mean((found - truth) ** 2)) for found in (pooled[::2], heads / tries)]

    pooled, plain = errors(np.full(300, 0.3), 200)
    assert pooled < plain / 3
    for tries in 200, 10**4, 10**7:
        pooled, plain = errors(random.uniform(0.1, 0.9, 300), tries)
        assert pooled < 1.1 * plain


def test_optimistic_planning_tells_the_gamblers_stakes_apart():
    env = gym.make("Gambler-v0")
    best, uniform = rl.solve(env).value, rl.evaluate(env, "uniform").value
    found = rl.evaluate(env, rl.OptimisticPlanning(env, seed=0).learn(2_000_000)).value
    assert best - found < 0.05 * (best - uniform)


def test_an_unlucky_first_try_is_not_the_last():
    env = gym.make("KArmedBandit-v0", means=[0.01] * 9 + [0.1])
    assert all(rl.OptimisticPlanning(env, seed=seed).learn(500_000).policy[0] == 9 for seed in range(10))


def test_ucbvi_is_backward_induction_with_the_published_bonus():
    H, env = 6, gym.make("RiverSwim-v0", n=3)
    agent = rl.UCBVI(env, horizon=H, scale=1e-3, delta=0.1, budget=500, seed=0)
    moves, paid, upper = np.zeros((3, 2, 3)), np.zeros((3, 2)), np.full((H, 3, 2), float(H))
    for episode in range(40):
        state, _ = env.reset(seed=episode)
        for step in range(H):
            action = agent.act(state)
            assert upper[step, state, action] == pytest.approx(upper[step, state].max())
            after, reward, *_ = env.step(action)
            agent.observe(state, action, reward, after)
            moves[state, action, after] += 1
            paid[state, action] += reward
            state = after
        n, V = np.maximum(moves.sum(axis=2), 1e-9), np.zeros(3)
        for step in reversed(range(H)):
            bonus = 1e-3 * 7 * H * math.log(5 * 6 * 500 / 0.1) / np.sqrt(n)
            upper[step] = np.minimum(upper[step], (paid + moves @ V) / n + bonus)
            V = upper[step].max(axis=1)
    np.testing.assert_allclose(agent.rule.upper, upper)


def test_a_drawn_model_has_the_posteriors_moments(blank):
    agent = rl.PosteriorSampling(blank(4, 1), horizon=1, std=2, seed=0)
    for after, reward in (1, 3.0), (1, 5.0), (2, 1.0):
        agent.observe(0, 0, reward, after)
    drawn, found = agent.rule.drawn, []
    for _ in range(4000):
        drawn.draw(agent.rule.model, agent.seen, 0, 0)
        reward = drawn.reward[0, 0]
        found.append([reward, *(drawn.backup(agent.rule.model, V, 1, 0, 0) - reward for V in np.eye(4))])
    chances = np.array([0.25, 2.25, 1.25, 0.25]) / 4
    np.testing.assert_allclose(np.mean(found, axis=0), [9 / 4, *chances], rtol=0.08)
    np.testing.assert_allclose(np.var(found, axis=0), [4 / 4, *chances * (1 - chances) / 5], rtol=0.15)


def test_the_baselines_are_scored_by_step():
    agents = {
        "PSRL": rl.PosteriorSampling,
        "UCBVI": lambda env, seed, horizon: rl.UCBVI(env, horizon=horizon, scale=1e-3, seed=seed),
    }
    results = rl.compare("RiverSwim-v0", agents, horizon=20, episodes=1000, seeds=3, checkpoints=2, workers=1)
    assert results.scores("gap").to_numpy().max() < 0.02 * results.optimum
    early, whole = results.frame.groupby("episode")["regret"].mean()
    assert whole < 1.6 * early


def test_a_plan_by_step_is_what_rollouts_and_masked_predictions_follow():
    env = gym.make("RiverSwim-v0")
    agent = rl.UCBVI(env, horizon=20, scale=1e-3, seed=0).learn(episodes=300)
    assert agent.greedy_returns(episodes=5000, seed=0).mean() == pytest.approx(
        rl.evaluate(env, agent).value, abs=0.15
    )
    assert agent.predict([0, 0], action_masks=[[True, False], [True, True]])[0].tolist() == [0, 1]


@pytest.mark.parametrize("criterion", [{"horizon": 4}, {"average": True}])
def test_planners_aim_at_the_criterion_that_is_scored(criterion):
    rows = [(0, 0, 0, 1, 0.3), (0, 1, 1, 1, 0), (1, 0, 0, 1, 1), (1, 1, 0, 1, 1)]
    mdp, options = (
        MDP.from_transitions(rows, gamma=0.1),
        {"steps": 500, "seeds": 2, "workers": 1, **criterion},
    )
    assert (
        rl.compare(mdp, {"planner": rl.OptimisticPlanning}, **options).scores("gap").to_numpy().max() < 1e-6
    )
    with pytest.raises(ValueError, match="neither a horizon nor an average"):
        rl.compare(mdp, {"exact": rl.ValueIteration}, **options)


def test_scores_that_would_mean_nothing_are_refused():
    with pytest.raises(ValueError, match="episodes end"):
        rl.compare("FrozenLake-v1", {"Q": rl.QLearning}, steps=10, average=True)
    with pytest.raises(ValueError, match="before it changed"):
        rl.compare("BlockingMaze-v0", {"Q": rl.QLearning}, steps=10, rollouts=1)


@rl.rule
class ByStepRule(NamedTuple):
    Q: np.ndarray
    policy: rl.Policy

    def act(self, state):
        return self.policy.choose(self.Q[self.policy.seen.clock.length], state)

    def update(self, state, action, reward, next_state, terminated):
        pass


class Overriding(rl.QLearning):
    @property
    def policy(self):
        return rl.solve(self.env, horizon=20).policy


class WithChances(rl.QLearning):
    @property
    def policy(self):
        return self.probabilities


def test_a_users_policy_of_probabilities_is_not_taken_for_actions_by_step():
    env = gym.make("Watermelon-v0")
    own, plain = (kind(env, seed=0).learn(5000) for kind in (WithChances, rl.QLearning))
    assert own.predict(np.arange(4))[0].tolist() == plain.policy.tolist()
    assert rl.evaluate(env, own).value == rl.evaluate(env, plain).value
    assert own.greedy_returns(seed=0).tolist() == plain.greedy_returns(seed=0).tolist()


def test_a_users_policy_that_depends_on_the_step_is_followed_everywhere():
    env = gym.make("RiverSwim-v0", max_episode_steps=20)
    best, agent = rl.solve(env, horizon=20), rl.Learner(env, seed=0)
    rule = ByStepRule(np.eye(2)[best.policy], agent.exploring(rl.Greedy()))
    with pytest.raises(ValueError, match="horizon=T"):
        agent.use(rule)
    agent.use(rule, horizon=20)
    assert agent.Q.tolist() == rule.Q[0].tolist()
    for each in agent, Overriding(env):
        assert each.policy.tolist() == best.policy.tolist()
        assert rl.evaluate(env, each, horizon=20).value == pytest.approx(best.value)
        assert each.greedy_returns(episodes=2000, seed=0).mean() == pytest.approx(best.value, abs=0.3)
        assert [each.action(0, step) for step in (0, 19)] == ["right", "left"]
        assert each.predict([0, 0], state=(np.array([0, 19]),))[0].tolist() == [1, 0]

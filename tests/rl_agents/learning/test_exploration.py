import math

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import rl_agents as rl
from rl_agents.learning.bandits.kl_ucb import upper_bound
from rl_agents.learning.parts.priority_queue import PriorityQueue
from rl_agents.learning.parts.randomness import AGENT_STREAM, seeded
from rl_envs.jit import Kernel


def test_epsilon_greedy_shares_ties_alike_everywhere(blank):
    options = {"explore": rl.EpsilonGreedy(0.3), "initial": [[2, 2, 0]], "gamma": 1, "alpha": 1, "seed": 0}
    agent = rl.ExpectedSarsa(blank(1, 3), **options)
    assert_allclose(agent.probabilities, [[0.45, 0.45, 0.1]])
    for drawn in (
        [agent.act(0) for _ in range(20_000)],
        agent.predict(np.zeros(20_000, int), deterministic=False)[0],
    ):
        assert stats.chisquare(np.bincount(drawn), [9000, 9000, 2000]).pvalue > 0.001
    agent.observe(0, 2, 0, 0)
    assert agent.Q[0, 2] == pytest.approx(1.8)

    options["initial"] = [[0, 0, 0], [2, 2, 0]]
    agent = rl.OffPolicyMonteCarlo(blank(2, 3), sampling="ordinary", **options)
    assert agent.replay([[(0, 0, 0, 1), (1, 0, 2, 1)]]).Q[0, 0] == pytest.approx(2 * 0.5 / 0.45)


def test_softmax_neither_overflows_nor_sees_a_masked_action(blank):
    agent = rl.Bandit(blank(1, 3), explore=rl.Softmax(1), initial=[[1000, 1001, 5000]], seed=0)
    drawn = [agent.act(0, {"action_mask": [1, 1, 0]}) for _ in range(5000)]
    assert_allclose(agent.probabilities, [[0.268941, 0.731059, 0]], atol=1e-6)
    assert stats.binomtest(sum(drawn), 5000, 0.731059).pvalue > 0.001
    assert agent.V[0] == 1001


def test_ucb1(blank):
    agent = rl.Bandit(blank(1, 3), explore=rl.UCB(), seed=0).replay([[(0, 0, 0, 0)] + [(0, 1, 1, 0)] * 9])
    agent.rule.policy.explorer.indices(agent.Q[0], 0, agent.seen, indices := np.zeros(3))
    assert_allclose(indices, [2.145966, 1.715322, np.inf], atol=1e-6)
    assert (agent.act(0), agent.act(0, {"action_mask": [1, 1, 0]})) == (2, 0)


def test_round_robin_takes_turns_and_greedy_breaks_ties_at_random(blank):
    agent = rl.QLearning(blank(1, 3), explore=rl.RoundRobin())
    assert [agent.learn(1).seen.visits[0].tolist() for _ in range(4)] == [
        [1, 0, 0],
        [1, 1, 0],
        [1, 1, 1],
        [2, 1, 1],
    ]
    agent = rl.Bandit(blank(1, 3), explore=rl.Greedy(), initial=[[1, 0, 1]], seed=0)
    assert {agent.act(0) for _ in range(50)} == {0, 2}


@pytest.mark.parametrize("explore", [rl.EpsilonGreedy(0.1), rl.Softmax(1), rl.UCB()])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_diverged_table_still_gives_legal_actions(blank, explore, value):
    agent = rl.Bandit(blank(1, 3), explore=explore, seed=0)
    agent.Q[:] = value
    assert {agent.act(0, {"action_mask": [0, 1, 1]}) for _ in range(50)} <= {1, 2}
    assert agent.policy[0] == 1


@pytest.mark.parametrize(
    ("schedule", "value"),
    [
        (rl.SampleAverage(), 1 / 4),
        (rl.Harmonic(3, start=0.5, end=0.1), 0.3),
        (rl.Harmonic(8, per_visit=False), 0.5),
        (rl.Polynomial(), 1 / 3),
        (rl.Polynomial(per_visit=True), 1 / 2),
        (rl.Linear(1, 0, 16), 0.5),
        (rl.Linear(1, 0.2, 2), 0.2),
        (rl.Exponential(1, 0.2, 4), 0.4),
    ],
)
def test_schedules_at_the_fourth_visit_and_ninth_step(schedule, value):
    assert schedule.at(4, 9) == pytest.approx(value)


def test_a_schedule_sets_epsilon_by_the_visits_to_each_state(blank):
    agent = rl.Bandit(blank(2, 2), explore=rl.EpsilonGreedy(rl.SampleAverage()), initial=[[1, 0], [1, 0]])
    assert_allclose(agent.replay([[(0, 0, 1, 0)] * 3]).probabilities[:, 1], [1 / 8, 1 / 2])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rl.EpsilonGreedy(1.5), "epsilon"),
        (lambda: rl.EpsilonGreedy(rl.Linear(2, 0, 10)), "epsilon must stay"),
        (lambda: rl.EpsilonGreedy(rl.SampleAverage), "call SampleAverage"),
        (lambda: rl.Softmax(-1), "tau"),
        (lambda: rl.UCB("big"), "c must be a number"),
        (lambda: rl.Linear(1, 0, 0), "steps"),
    ],
)
def test_bad_parts_are_refused_when_made(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@Kernel
def sample(random, out):
    for i in range(out.shape[1]):
        out[0, i] = random.uniform()
    for i in range(out.shape[1]):
        out[1, i], out[2, i] = random.normal(), random.beta(2.5, 7.0)


def test_the_generator_is_sfc64_and_its_distributions_are_right():
    reference = np.random.SFC64(np.random.SeedSequence(5, spawn_key=AGENT_STREAM))
    (random, env_seed), out = seeded(5), np.zeros((3, 20_000))
    assert env_seed == reference.random_raw()
    sample(random, out)
    assert np.array_equal(out[0], np.random.Generator(reference).random(20_000))
    assert stats.kstest(out[1], "norm").pvalue > 0.001
    assert stats.kstest(out[2], stats.beta(2.5, 7).cdf).pvalue > 0.001


def test_agent_and_environment_seeded_alike_are_independent():
    env = gym.make("KArmedBandit-v0", means=[0.5, 0.5])
    agent, table = rl.Bandit(env, explore=rl.Softmax(1), seed=0), np.zeros((2, 2))
    env.reset(seed=0)
    for _ in range(1000):
        action = agent.act(0)
        table[action, int(env.step(action)[1])] += 1
    assert stats.chi2_contingency(table).pvalue > 0.001


@pytest.mark.parametrize("mean", [0, 0.03, 0.5, 0.9])
@pytest.mark.parametrize("allowed", [1e-5, 0.02, 0.7])
def test_the_kl_bound(mean, allowed):
    root = optimize.brentq(lambda q: stats.entropy([mean, 1 - mean], [q, 1 - q]) - allowed, mean, 1 - 1e-15)
    assert upper_bound(mean, allowed) == pytest.approx(root, abs=1e-7)


def test_thompson_sampling_picks_by_the_posterior(blank):
    agent = rl.ThompsonSampling(blank(1, 2), seed=0).replay([[(0, 0, 1, 0)]])
    assert (
        stats.binomtest(sum(agent.act(0) for _ in range(5000)), 5000, 1 / 3).pvalue > 0.001
    )  # Beta(2, 1) to flat


def test_exp3_and_the_gradient_bandit(blank):
    agent = rl.Exp3(blank(1, 2), epsilon=0.2).replay([[(0, 0, 1, 0)]])
    weight = math.exp(0.2 / 2 / 0.5)
    assert agent.probabilities[0, 0] == pytest.approx(0.8 * weight / (weight + 1) + 0.1)
    agent = rl.GradientBandit(blank(1, 2), alpha=0.1).replay([[(0, 0, 1, 0), (0, 1, 3, 0)]])
    assert_allclose(agent.preferences, [[-0.05, 0.05]])


def test_explore_then_commit_never_reconsiders(blank):
    agent = rl.ExploreThenCommit(blank(1, 2), pulls=1).replay(
        [[(0, 0, 0.4, 0), (0, 1, 0.5, 0), (0, 1, -9, 0)]]
    )
    assert agent.act(0) == 1


@pytest.mark.parametrize("maker", [rl.ThompsonSampling, rl.KLUCB, rl.Exp3])
def test_rewards_outside_the_unit_range_are_refused(maker):
    agent = maker(gym.make("KArmedBandit-v0", distribution="gaussian", means=[50, 60]))
    with pytest.raises(ValueError, match="from 0 to 1"):
        agent.learn(10)
    assert (agent.steps, agent.Q.any()) == (0, False)


def test_the_priority_queue_against_a_dict():
    rng, queue, known = np.random.default_rng(0), PriorityQueue.blank(30), {}
    for _ in range(2000):
        if known and rng.random() < 0.35:
            assert known.pop(queue.pop()) >= max(known.values(), default=0)
        else:
            entry, priority = int(rng.integers(30)), rng.random()
            queue.push(entry, priority)
            known[entry] = max(priority, known.get(entry, 0))
        assert queue.is_empty() == (not known)

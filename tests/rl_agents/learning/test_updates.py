"""Single updates against hand calculation, and whole runs against the textbook's boxes written densely."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rl_agents as rl

AVERAGE = rl.SampleAverage()
BOOTSTRAPPING = [
    *(rl.QLearning, rl.Sarsa, rl.ExpectedSarsa, rl.SarsaLambda, rl.QLambda, rl.TreeBackup, rl.MonteCarlo),
    *(rl.OffPolicyMonteCarlo, rl.TD, rl.TDLambda, rl.LambdaReturn, rl.MonteCarloPrediction),
    partial(rl.DynaQ, planning_steps=0),
    partial(rl.PrioritizedSweeping, planning_steps=0),
]


@pytest.mark.parametrize("maker", BOOTSTRAPPING)
@pytest.mark.parametrize(("terminated", "truncated", "value"), [(0, 1, 3), (1, 0, 1), (1, 1, 1)])
def test_truncation_bootstraps_and_termination_does_not(blank, maker, terminated, truncated, value):
    agent = maker(blank(), gamma=0.5, alpha=1, initial=4)
    agent.observe(0, 0, 1, 0, terminated, truncated)
    assert agent.V[0] == value


@pytest.mark.parametrize(
    "maker", [rl.TDLambda, rl.SarsaLambda, rl.QLambda, partial(rl.TDLambda, trace="true_online")]
)
@pytest.mark.parametrize("ending", [(True, False), (False, True), (False, False)])
def test_traces_do_not_leak_into_the_next_episode(blank, maker, ending):
    agent = maker(blank(3), gamma=1, lam=1, alpha=0.5)
    agent.observe(0, 0, 0, 2, *ending)
    agent.observe(1, 0, 1, 2, True)
    assert agent.V[:2].tolist() == [0, 0.5]


@pytest.mark.parametrize("maker", [rl.MonteCarlo, rl.MonteCarloPrediction])
@pytest.mark.parametrize(("first_visit", "Q"), [(True, [7, 6]), (False, [5.5, 6])])
def test_first_and_every_visit(blank, maker, first_visit, Q):
    agent = maker(blank(1, 2), gamma=1, first_visit=first_visit, alpha=AVERAGE)
    assert agent.replay([[(0, 0, 1, 0), (0, 1, 2, 0), (0, 0, 4, 0)]] * 2).Q[0].tolist() == Q


@pytest.mark.parametrize(
    ("sampling", "V", "Q"), [("ordinary", 2, [2, 6]), ("weighted", 1, [1, 3]), ("per_decision", 2, [2, 6])]
)
def test_ratios_run_from_t_for_v_and_from_the_next_step_for_q(blank, sampling, V, Q):
    agent = rl.MonteCarloPrediction(blank(2, 2), [0, 0], behaviour="uniform", sampling=sampling, gamma=1)
    agent.replay([[(0, 1, 0, 1), (1, 0, 3, 1)]])
    assert agent.V[0] == 0  # no weight yet, and no NaN
    agent.replay([[(0, 0, 0, 1), (1, 0, 1, 1)]])
    assert (agent.V[0], agent.Q[0].tolist()) == (V, Q)


def test_per_decision_sampling_spares_a_reward_the_later_ratios(blank):
    episode = [[(0, 0, 5, 1), (1, 1, 3, 1)]]
    make = partial(rl.MonteCarloPrediction, blank(2, 2), [0, 0], behaviour="uniform", gamma=1)
    assert make(sampling="per_decision").replay(episode).V[0] == 10
    assert make(sampling="ordinary").replay(episode).V[0] == 0


@pytest.mark.parametrize("sampling", ["ordinary", "weighted"])
def test_two_classes(blank, sampling):
    scores = [[(0, 0, 100, 0)]] + [[(0, 1, 50, 0)]] * 9
    assert rl.MonteCarloPrediction(blank(1, 2)).replay(scores).V[0] == pytest.approx(55)
    agent = rl.MonteCarloPrediction(blank(1, 2), behaviour=[[0.1, 0.9]], sampling=sampling)
    assert agent.replay(scores).V[0] == pytest.approx(75)


def test_a_behaviour_must_cover_the_policy(blank):
    with pytest.raises(ValueError, match="never takes action 1 in state 0"):
        rl.MonteCarloPrediction(blank(1, 2), behaviour=[0])


@pytest.mark.parametrize("maker", [rl.MonteCarlo, rl.OffPolicyMonteCarlo, rl.MonteCarloPrediction])
@pytest.mark.parametrize("terminated", [True, False])
def test_t_step_averages_count_missing_steps_as_zero(blank, maker, terminated):
    agent = maker(blank(3), horizon=4, average=True, initial=9)
    agent.replay([[(0, 0, 2, 1, False), (1, 0, 6, 2, terminated)]])
    assert agent.V[:2].tolist() == [8 / 4, 6 / 3]


@pytest.mark.parametrize(
    ("maker", "after"), [(rl.MonteCarloPrediction, [43, 38, 23, 13, 3]), (rl.TD, [40, 30, 20, 13, 3])]
)
def test_driving_home(blank, maker, after):
    trip = [(t, 0, minutes, t + 1) for t, minutes in enumerate(np.diff([0, 5, 20, 30, 40, 43]))]
    agent = maker(blank(6), alpha=1, gamma=1, initial=[30, 35, 15, 10, 3, 0])
    assert agent.replay([trip]).V[:5].tolist() == after


@pytest.mark.parametrize(("trace", "bell"), [("accumulating", -0.875), ("replacing", -0.5)])
def test_bell_and_light(blank, trace, bell):
    agent = rl.TDLambda(blank(2), lam=0.5, trace=trace, alpha=1, gamma=1)
    assert agent.replay([[(0, 0, 0, 0), (0, 0, 0, 0), (0, 0, 0, 1), (1, 0, -1, 1)]]).V.tolist() == [bell, -1]


AB = [[("A", "go", 0, "B"), ("B", "go", 0, "end")], *[[("B", "go", 1, "end")]] * 6, [("B", "go", 0, "end")]]


def test_the_ab_batch():
    assert rl.batch_monte_carlo(AB) == pytest.approx({"A": 0, "B": 0.75})
    assert rl.batch_td(AB) == pytest.approx({"A": 0.75, "B": 0.75})
    assert_allclose(rl.MonteCarloPrediction(gym.make("ABChain-v0")).replay(AB).V, [0, 0.75, 0])


@pytest.mark.parametrize(("batch", "lam"), [(rl.batch_td, 0), (rl.batch_monte_carlo, 1)])
def test_batch_values_are_where_the_updates_add_up_to_nothing(episodes, batch, lam):
    V, total = batch(episodes, gamma=0.9), np.zeros(5)
    V = np.array([V[state] for state in range(5)])
    for episode in episodes:
        for t, step in enumerate(episode):
            total[step[0]] += lambda_return(episode, t, V, lam) - V[step[0]]
    assert_allclose(total, 0, atol=1e-8)


def test_a_bad_recording_is_refused_whole():
    agent = rl.TD(gym.make("ABChain-v0"))
    with pytest.raises(ValueError, match="did you mean 'end'"):
        agent.replay([*AB, [("B", "go", 1, "ends")]])
    with pytest.raises(ValueError, match="more steps follow"):
        agent.replay([[(0, 0, 0, 1, True), (1, 0, 0, 2)]])
    assert agent.steps == 0


def n_step_return(episode, t, n, value_after):
    steps = episode[t : t + n]
    future = 0 if steps[-1][4] else value_after(t + len(steps))
    return sum(0.9**k * step[2] for k, step in enumerate(steps)) + 0.9 ** len(steps) * future


def lambda_return(episode, t, V, lam):
    returns = [
        n_step_return(episode, t, n, lambda k: V[episode[k - 1][3]]) for n in range(1, len(episode) - t + 1)
    ]
    return (
        sum((1 - lam) * lam**k * G for k, G in enumerate(returns[:-1]))
        + lam ** (len(returns) - 1) * returns[-1]
    )


def soft(values, epsilon):
    best = values == values.max()
    return epsilon / len(values) + (1 - epsilon) * best / best.sum()


@pytest.fixture
def replayed(blank, episodes):
    return lambda maker, **options: maker(blank(5, 3), **{"gamma": 0.9, "alpha": 0.1} | options).replay(
        episodes
    )


@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_the_offline_views_agree_with_the_definition(replayed, episodes, lam):
    V = np.zeros(5)
    for episode in episodes:
        errors = [lambda_return(episode, t, V, lam) - V[step[0]] for t, step in enumerate(episode)]
        np.add.at(V, [step[0] for step in episode], 0.1 * np.array(errors))
    assert_allclose(replayed(rl.LambdaReturn, lam=lam).V, V, atol=1e-12)
    assert_allclose(replayed(rl.TDLambda, lam=lam, offline=True).V, V, atol=1e-10)


def test_offline_lambda_one_is_every_visit_monte_carlo_with_summed_increments(replayed, episodes):
    V = np.zeros(5)
    for episode in episodes:
        G, change = 0 if episode[-1][4] else V[episode[-1][3]], np.zeros(5)
        for state, _, reward, *_ in reversed(episode):
            G = reward + 0.9 * G
            change[state] += 0.1 * (G - V[state])
        V += change
    assert_allclose(replayed(rl.TDLambda, lam=1, offline=True).V, V, atol=1e-12)


def test_true_online_traces_equal_the_online_lambda_return(replayed, episodes):
    V = np.zeros(5)
    for episode in episodes:
        tables = [V]  # at each horizon, all updates are made anew from the episode's first table
        for h in range(1, len(episode) + 1):
            V = tables[0].copy()
            for t in range(h):
                after = lambda k, e=episode, w=tables: w[k - 1][e[k - 1][3]]  # noqa: E731
                returns = [n_step_return(episode[:h], t, n, after) for n in range(1, h - t + 1)]
                G = (
                    sum(0.4 * 0.6**k * G for k, G in enumerate(returns[:-1]))
                    + 0.6 ** (h - t - 1) * returns[-1]
                )
                V[episode[t][0]] += 0.1 * (G - V[episode[t][0]])
            tables.append(V)
    assert_allclose(replayed(rl.TDLambda, lam=0.6, trace="true_online").V, V, atol=1e-10)


@pytest.mark.parametrize("n", [1, 3])
def test_n_step_td(blank, episodes, n):
    ended, V = [episode for episode in episodes if episode[-1][4]], np.zeros(5)
    for episode in ended:
        for t, (state, *_) in enumerate(episode):
            V[state] += 0.1 * (n_step_return(episode, t, n, lambda k, e=episode: V[e[k][0]]) - V[state])
    assert_allclose(rl.TD(blank(5, 3), n=n, gamma=0.9, alpha=0.1).replay(ended).V, V, atol=1e-12)


@pytest.mark.parametrize("n", [1, 3])
def test_n_step_sarsa(blank, episodes, n):
    ended, Q = [episode for episode in episodes if episode[-1][4]], np.zeros((5, 3))
    for episode in ended:
        for t, step in enumerate(episode):
            Q[step[:2]] += 0.1 * (
                n_step_return(episode, t, n, lambda k, e=episode: Q[e[k][:2]]) - Q[step[:2]]
            )
    assert_allclose(rl.Sarsa(blank(5, 3), n=n, gamma=0.9, alpha=0.1).replay(ended).Q, Q, atol=1e-12)


@pytest.mark.parametrize("trace", ["accumulating", "replacing"])
@pytest.mark.parametrize("watkins", [False, True])
def test_control_with_traces(replayed, episodes, trace, watkins):
    Q = np.zeros((5, 3))
    for episode in episodes:
        z = np.zeros_like(Q)
        for t, (s, a, reward, s2, terminated) in enumerate(episode):
            if watkins:
                z *= Q[s, a] == Q[s].max()
                future = Q[s2].max()
            else:
                future = Q[episode[t + 1][:2]] if t + 1 < len(episode) else soft(Q[s2], 0.1) @ Q[s2]
            z[s, a] = z[s, a] * (trace == "accumulating") + 1
            Q += 0.1 * (reward + 0.9 * future * (not terminated) - Q[s, a]) * z
            z *= 0.9 * 0.7
    assert_allclose(
        replayed(rl.QLambda if watkins else rl.SarsaLambda, lam=0.7, trace=trace).Q, Q, atol=1e-10
    )


def test_traces_that_fade_out_and_return(blank):
    rng, V, z = np.random.default_rng(0), np.zeros(300), np.zeros(300)
    states = rng.integers(300, size=2001).tolist()
    episode = [(s, 0, rng.normal(), s2, False) for s, s2 in zip(states, states[1:], strict=False)]  # noqa: RUF007
    for s, _, reward, s2, _ in episode:
        z[s] += 1
        V += 0.1 * (reward + 0.9 * V[s2] - V[s]) * z
        z *= 0.9 * 0.5
    agent = rl.TDLambda(blank(300), lam=0.5, gamma=0.9, alpha=0.1)
    for step in episode:
        agent.observe(*step)
    assert_allclose(agent.V, V, atol=1e-9)
    assert agent.rule.traces.live["number"] < 40


def test_tree_backup(replayed, episodes):
    Q = np.zeros((5, 3))

    def backed_up(steps):
        _, _, reward, s2, terminated = steps[0]
        values = Q[s2].copy()
        if len(steps) > 1:
            values[steps[1][1]] = backed_up(steps[1:])
        return reward + 0.9 * (not terminated) * soft(Q[s2], 0.3) @ values

    for episode in episodes:
        for t, step in enumerate(episode):
            Q[step[:2]] += 0.1 * (backed_up(episode[t : t + 3]) - Q[step[:2]])
    assert_allclose(replayed(rl.TreeBackup, n=3, target=rl.EpsilonGreedy(0.3)).Q, Q, atol=1e-12)


def test_off_policy_monte_carlo_control(replayed, episodes):
    Q, C = np.zeros((5, 3)), np.zeros((5, 3))
    for episode in episodes:
        chances = [soft(Q[s], 0.3)[a] for s, a, *_ in episode]
        G, W = 0 if episode[-1][4] else Q[episode[-1][3]].max(), 1
        for (s, a, reward, *_), chance in zip(episode[::-1], chances[::-1], strict=True):
            G = reward + 0.9 * G
            C[s, a] += W
            Q[s, a] += W / C[s, a] * (G - Q[s, a])
            if not (W := W * soft(Q[s], 0)[a] / chance):
                break
    agent = replayed(rl.OffPolicyMonteCarlo, alpha=AVERAGE, explore=rl.EpsilonGreedy(0.3), initial=0)
    assert_allclose(agent.Q, Q)


def test_q_learning_and_the_rules_that_reduce_to_it(replayed, episodes):
    Q = np.zeros((5, 3))
    for s, a, reward, s2, terminated in (step for episode in episodes for step in episode):
        Q[s, a] += 0.1 * (reward + 0.9 * Q[s2].max() * (not terminated) - Q[s, a])
    for agent in (
        replayed(rl.QLearning),
        replayed(rl.ExpectedSarsa, target=rl.Greedy()),
        replayed(rl.QLambda, lam=0),
        replayed(rl.TreeBackup, n=1),
        replayed(rl.DynaQ, planning_steps=0),
    ):
        assert_allclose(agent.Q, Q, atol=1e-12)


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "true_online"])
def test_lambda_zero_is_one_step(replayed, trace):
    assert_allclose(replayed(rl.TDLambda, lam=0, trace=trace).V, replayed(rl.TD).V, atol=1e-12)
    assert_allclose(replayed(rl.SarsaLambda, lam=0).Q, replayed(rl.Sarsa).Q, atol=1e-12)


def test_actor_critic(replayed, episodes):
    H, V = np.zeros((5, 3)), np.zeros(5)
    for episode in episodes:
        for t, (s, a, reward, s2, terminated) in enumerate(episode):
            error = reward + 0.9 * V[s2] * (not terminated) - V[s]
            H[s] += 0.1 * 0.9**t * error * (np.eye(3)[a] - np.exp(H[s]) / np.exp(H[s]).sum())
            V[s] += 0.2 * error
    assert_allclose(replayed(rl.ActorCritic, beta=0.2, normalise=False).preferences, H)


@pytest.mark.parametrize("baseline", [True, False])
def test_reinforce(replayed, episodes, baseline):
    H, V = np.zeros((5, 3)), np.zeros(5)
    for episode in episodes:
        returns = [lambda_return(episode, t, V, 1) for t in range(len(episode))]
        for t, ((s, a, *_), G) in enumerate(zip(episode, returns, strict=True)):
            H[s] += 0.1 * 0.9**t * (G - baseline * V[s]) * (np.eye(3)[a] - np.exp(H[s]) / np.exp(H[s]).sum())
            V[s] += 0.2 * (G - V[s])
    assert_allclose(replayed(rl.Reinforce, beta=0.2, normalise=False, baseline=baseline).preferences, H)


def test_prioritized_sweeping_solves_the_model_of_its_counts(replayed, episodes):
    steps = [step for episode in episodes for step in episode]
    Q = np.zeros((5, 3))
    for _ in range(300):
        for pair in np.ndindex(Q.shape):
            Q[pair] = np.mean(
                [r + 0.9 * Q[s2].max() * (not end) for s, a, r, s2, end in steps if (s, a) == pair]
            )
    assert_allclose(replayed(rl.PrioritizedSweeping, alpha=1, planning_steps=10_000).Q, Q, atol=1e-9)


def test_sarsa_learns_from_the_action_really_taken(blank):
    agent = rl.Sarsa(blank(2, 2), gamma=1, alpha=1, explore=rl.Greedy(), initial=[[0, 0], [5, -3]])
    agent.observe(0, 0, 1, 1)
    assert agent.act(1) == 0
    agent.observe(1, 1, 0, 0)
    assert agent.Q[0, 0] == 1 - 3


@pytest.mark.parametrize("maker", [rl.QLearning, rl.ExpectedSarsa, rl.QLambda, rl.Sarsa, rl.MonteCarlo])
def test_a_masked_zero_never_wins(blank, maker):
    agent = maker(blank(2, 2), gamma=1, alpha=1, initial=[[0, 0], [0, -2]])
    agent.observe(0, 0, -1, 1, False, True, {"action_mask": np.array([0, 1], np.int8)})
    assert (agent.Q[0, 0], agent.V[1], agent.policy[1], agent.predict(1)[0], agent.act(1)) == (
        -3,
        -2,
        1,
        1,
        1,
    )


@pytest.mark.parametrize("name", ["Gambler-v0", "GridWorld-v0", "FrozenLake-v1", "Blackjack-v1"])
def test_a_log_replays_by_its_labels_from_memory_or_a_file(name, tmp_path):
    log = rl.collect(gym.make(name), "uniform", episodes=20, seed=0)
    log.save(tmp_path / "log.csv")
    for source in log, rl.Log.read(tmp_path / "log.csv"):
        assert np.array_equal(rl.QLearning(gym.make(name)).replay(source).seen.visits, log.counts)


def test_integers_that_could_be_labels_are_not_guessed():
    make, episodes = partial(rl.QLearning, gym.make("Gambler-v0")), [[(50, 3, 0, 53)]]
    with pytest.raises(ValueError, match="number or a label"):
        make().replay(episodes)
    assert [make().replay(episodes, labels=given).seen.visits[50].argmax() for given in (True, False)] == [
        2,
        3,
    ]


def test_the_last_model_forgets_earlier_outcomes(blank):
    agent = rl.DynaQ(blank(2), model="last", alpha=1, gamma=0.5, initial=4, seed=0)
    assert agent.replay([[(0, 0, 9, 1, True)], [(0, 0, 1, 1, False)]]).Q[:, 0].tolist() == [3, 4]


def test_the_bonus_grows_with_the_time_since_a_try_and_reaches_untried_legal_actions(blank):
    agent = rl.DynaQ(blank(2, 3), model="last", bonus=0.5, planning_steps=200, alpha=1, gamma=0, seed=0)
    agent.act(0, {"action_mask": [1, 1, 0]})
    agent.replay([[(0, 0, 7, 1)]] + [[(1, 0, 2, 1)]] * 4)
    assert_allclose(agent.Q, [[7 + 0.5 * 4**0.5, 0.5 * 5**0.5, 0], [2, 0.5 * 5**0.5, 0.5 * 5**0.5]])
    with pytest.raises(ValueError, match='needs model="last"'):
        rl.DynaQ(blank(), bonus=0.5)


@pytest.mark.parametrize("features", [None, np.eye(2)])
def test_a_huge_weight_fades_with_its_return(blank, features):
    rare = np.array([[0.5, 0.5], [1e-6, 1 - 1e-6]])
    agent = rl.MonteCarloPrediction(
        blank(2, 2), [0, 0], behaviour=rare, alpha=0.5, gamma=1, features=features
    )
    agent.replay([[(0, 0, 0, 1), (1, 0, 9, 1)]] + [[(0, 0, 1, 1)]] * 60)
    assert agent.Q[0, 0] == pytest.approx(1)


def test_a_pessimistic_start_lets_returns_through_where_steps_cost(blank):
    episode = [(0, 0, -1, 1), (1, 0, -1, 1)]
    assert rl.OffPolicyMonteCarlo(blank(2, 2), gamma=1).replay([episode]).V.tolist() == [-2, -1]
    assert rl.OffPolicyMonteCarlo(blank(2, 2), gamma=1, initial=0).replay([episode]).Q[0, 0] == 0

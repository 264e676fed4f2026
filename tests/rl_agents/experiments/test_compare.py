import threading
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import rl_agents as rl

AGENTS = {"Q": rl.QLearning, "MC": rl.MonteCarlo}


def wrapped(name, **options):
    """Takes the plain loop, and still shows its model."""
    return lambda: gym.wrappers.RecordEpisodeStatistics(gym.make(f"rl_envs:{name}", **options))


def shared(Q):
    tied = Q.max(axis=1, keepdims=True) == Q
    return tied / tied.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def melon():
    return rl.compare("Watermelon-v0", AGENTS, steps=120, seeds=[3, 5, 8, 13, 21, 34], checkpoints=4)


def test_each_row_is_what_the_agent_alone_would_give(melon):
    assert len(melon.frame) == 2 * 6 * 4
    assert melon.frame["gap"].max() > 0
    for row in melon.frame.to_dict("records"):
        env = gym.make("Watermelon-v0")
        agent = AGENTS[row["agent"]](env, seed=row["seed"]).learn(row["step"] - 30)
        earlier = agent.episodes
        returns = agent.learn(30).history.returns[earlier:]
        assert row["gap"] == pytest.approx(2 - rl.evaluate(env, shared(agent.Q)).value, abs=1e-6)
        assert (row["mean_reward"], row["episode"]) == (agent.total_reward / row["step"], agent.episodes)
        assert_allclose(row["return"], returns.mean() if len(returns) else np.nan)


def test_intervals_and_paired_differences_are_scipys(melon):
    scores, summary = melon.scores("mean_reward"), melon.summary()
    low, high = stats.ttest_1samp(scores["MC"], 0).confidence_interval()
    assert_allclose(summary.loc["MC", ["mean_reward_low", "mean_reward_high"]], [low, high])
    paired = stats.ttest_rel(scores["MC"], scores["Q"]).confidence_interval()
    assert_allclose(melon.differences("mean_reward").loc["MC", ["low", "high"]].astype(float), paired)
    assert melon.curves("mean_reward").loc[("MC", 120), "low"] == pytest.approx(low)
    assert melon.summary(average=True)["gap"].mean() == pytest.approx(melon.frame["gap"].mean())


@pytest.mark.parametrize("budget", [{"steps": 700}, {"episodes": 9}])
@pytest.mark.parametrize("name", ["Student-v0", "KArmedBandit-v0"])
def test_loops_threads_and_processes_give_the_same(name, budget):
    agents = AGENTS | {"TD": rl.TD, "model": lambda env, seed: rl.ValueIteration(env, seed=seed)}
    run = partial(rl.compare, agents=agents, seeds=9, checkpoints=3, **budget)
    one = run(name, workers=1, env_arguments={"max_episode_steps": 50})
    for env in partial(gym.make, name, max_episode_steps=50), wrapped(name, max_episode_steps=50):
        other = run(env, workers=2)
        assert_frame_equal(other.frame, one.frame, check_exact=True)
        assert_frame_equal(other.bias_variance, one.bias_variance, check_exact=True)


def test_a_users_own_rule_reaches_other_processes():
    @rl.rule
    class Stubborn(NamedTuple):
        Q: np.ndarray

        def act(self, state):
            return 1

        def update(self, state, action, reward, next_state, terminated):
            self.Q[state, action] = 1

    def make(env, seed):
        agent = rl.Learner(env, seed=seed)
        agent.use(Stubborn(agent.table()))
        return agent

    results = rl.compare(wrapped("KArmedBandit-v0"), {"own": make}, steps=10, seeds=2, workers=2)
    assert results.summary().loc["own", "regret"] == pytest.approx(2)


def test_at_gamma_1_the_time_limit_keeps_the_gap_finite():
    climb = partial(
        rl.QLearning, initial=np.tile([1.0, 0, 0, 0], (48, 1)), alpha=0.1
    )  # into the wall, for ever
    agents = {"climb": climb, "untaught": rl.MonteCarlo}
    results = rl.compare("CliffGrid-v0", agents, steps=1, seeds=1, env_arguments={"max_episode_steps": 40})
    assert results.optimum == -13
    uniform = rl.evaluate(gym.make("CliffGrid-v0"), "uniform", horizon=40).value
    assert_allclose(results.frame["gap"], [40 - 13, -13 - uniform])


def test_all_are_scored_with_one_gamma():
    agents = {"short": partial(rl.ValueIteration, gamma=0.1), "right": rl.ValueIteration}
    gaps = rl.compare("RiverSwim-v0", agents, steps=1, seeds=1).summary()["gap"]
    assert gaps["short"] > 1
    assert gaps["right"] == 0


def test_bandit_measures():
    agents = {"turns": partial(rl.Bandit, explore=rl.RoundRobin())}
    results = rl.compare("KArmedBandit-v0", agents, steps=1001, seeds=2)
    assert results.measures[0] == "mean_reward"
    assert_allclose(results.summary().loc["turns", ["regret", "optimal_share"]], [500 * 0.2, 501 / 1001])


def test_the_testbed_has_new_arms_for_each_seed_and_the_same_for_each_agent():
    agents = dict.fromkeys("ab", partial(rl.Bandit, explore=rl.RoundRobin()))
    results = rl.compare("Testbed-v0", agents, steps=10, seeds=20, checkpoints=1)
    arms = np.array([np.asarray(gym.make("Testbed-v0", seed=seed).unwrapped.R).ravel() for seed in range(20)])
    assert_allclose(results.frame["regret"], np.tile(10 * (arms.max(axis=1) - arms.mean(axis=1)), 2))
    by_factory = rl.compare(
        lambda seed: gym.make("Testbed-v0", seed=seed), agents, steps=10, seeds=20, checkpoints=1
    )
    assert_frame_equal(by_factory.frame, results.frame)


def test_errors_of_predictors_skip_states_that_the_policy_never_meets():
    env, policy = gym.make("Watermelon-v0"), [0, 0, 1, 0]
    results = rl.compare(env, {"TD": partial(rl.TD, policy=policy)}, steps=50, seeds=20, checkpoints=1)
    errors = np.array([rl.TD(env, policy, seed=seed).learn(50).V[[0, 2]] - 2 for seed in range(20)])
    assert_allclose(results.frame["rms_error"], np.sqrt(np.mean(errors**2, axis=1)))
    expected = np.sqrt(np.mean(errors.mean(axis=0) ** 2)), errors.var(axis=0).mean()
    assert_allclose(results.summary().loc["TD", ["bias", "variance"]], expected)


def test_without_a_model_only_counts_are_measured():
    scaled = lambda: gym.wrappers.TransformReward(gym.make("Watermelon-v0"), abs)  # noqa: E731
    for env in "Blackjack-v1", scaled:
        assert rl.compare(env, AGENTS, steps=300, seeds=2).measures == ["mean_reward", "return"]


def test_checkpoints_do_not_cut_the_episodes_of_other_environments():
    frame = rl.compare("Taxi-v4", {"Q": rl.QLearning}, steps=150, seeds=1, checkpoints=[7, 60]).frame
    assert frame[["step", "episode"]].to_numpy().tolist() == [[7, 0], [60, 0], [150, 0]]


def test_a_long_run_keeps_no_long_history():
    made = []

    def make(env, seed):
        made.append(rl.TD(env, seed=seed))
        return made[-1]

    rl.compare("ABChain-v0", {"TD": make}, steps=500_000, seeds=1, log=True)
    assert made[-1].episodes > 400_000
    assert len(made[-1].run.core.history.rows) == 0


def test_a_grid_and_its_study():
    agents = rl.grid(rl.SarsaLambda, "S", epsilon=0.2, lam=[0, 0.5], alpha=[0.1, 0.2, 0.4])
    agent = agents["S lam=0.5 alpha=0.2"](gym.make("Watermelon-v0"), seed=0)
    assert (agent.parameters["explore"], agent.parameters["lam"]) == (rl.EpsilonGreedy(0.2), 0.5)
    results = rl.compare("Watermelon-v0", agents, steps=50, seeds=3)
    lines = results.plot_study("mean_reward").axes[0].lines
    means = results.frame.query("step == 50").groupby(["lam", "alpha"])["mean_reward"].mean()
    assert_allclose([line.get_ydata() for line in lines], means.to_numpy().reshape(2, 3))


def test_names_stay_text(tmp_path):
    names = ["=1+1", "_$\\bad{$", "optimum"]
    results = rl.compare("Watermelon-v0", dict.fromkeys(names, rl.QLearning), steps=9, seeds=2, out=tmp_path)
    assert [text.get_text() for text in results.plot().legends[0].get_texts()] == [*names, "optimum"]
    assert not pd.read_csv(tmp_path / "results.csv")["agent"].str.startswith("=").any()


def test_stable_baselines3_takes_part():
    from stable_baselines3 import PPO

    ppo = partial(PPO, "MlpPolicy", n_steps=64, n_epochs=2, device="cpu")
    run = partial(
        rl.compare, "Watermelon-v0", {"PPO": ppo, "Q": rl.QLearning}, steps=128, seeds=2, checkpoints=2
    )
    frame = run(workers=1).frame
    assert frame["step"].tolist() == [64, 128] * 4
    env = gym.make("Watermelon-v0")
    alone = ppo(env, seed=1).learn(128)
    assert frame["gap"][3] == pytest.approx(2 - rl.evaluate(env, alone).value, abs=1e-6)
    assert_frame_equal(run(workers=2).frame, frame, check_exact=True)


def test_a_plain_python_agent_takes_part():
    # Without ties, since `predict` does not show them.
    untied = partial(rl.QLearning, initial=np.arange(25).reshape(5, 5) / 77)

    class Borrowed:
        def __init__(self, env, seed):
            inner = untied(env, seed=seed)
            self.act, self.observe, self.predict = inner.act, inner.observe, inner.predict

    frame = rl.compare("Student-v0", {"a": Borrowed, "b": untied}, episodes=9, seeds=2).frame
    theirs, ours = (rows.drop(columns="agent").reset_index(drop=True) for _, rows in frame.groupby("agent"))
    assert_frame_equal(theirs, ours)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": "Watermelom-v0"}, "did you mean 'Watermelon-v0'"),
        ({"env": lambda: None}, "not a Gymnasium environment"),
        ({"agents": [rl.QLearning]}, "map names"),
        ({"agents": {"Q": 3}}, "needs a new agent"),
        ({"agents": {"Q": lambda env, seed: 3}}, "An agent is"),
        ({"agents": {"Q": lambda env, seed: rl.QLearning(gym.make("Taxi-v4"))}}, "that it is given"),
        ({"agents": {"Q": partial(rl.QLearning, alpha=7)}}, "alpha"),
        ({"episodes": 5}, "either steps or episodes"),
        ({"steps": 0}, "steps"),
        ({"seeds": [1, 1]}, "none repeated"),
        ({"workers": 0}, "workers"),
        ({"checkpoints": [11]}, "checkpoint"),
        ({"steps": 10**6, "seeds": 10**5, "checkpoints": 1000}, "past the limit"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rl.compare(**{"env": "Watermelon-v0", "agents": AGENTS, "steps": 10} | change)


def test_when_one_run_fails_the_other_threads_stop():
    threads = []

    def make(env, seed):
        threads.append(threading.current_thread())
        if seed == 1:
            raise ZeroDivisionError
        return rl.QLearning(env, seed=seed)

    with pytest.raises(ZeroDivisionError):
        rl.compare("Watermelon-v0", {"Q": make}, steps=10**14, seeds=2, workers=2)
    for thread in set(threads) - {threading.current_thread()}:
        thread.join(60)
        assert not thread.is_alive()


def test_each_run_is_scored_on_the_problem_that_it_faced():
    rng = np.random.default_rng(0)
    lakes = partial(rl.compare, "FrozenLake-v1", env_arguments={"map_name": None})  # a random map each time
    arms = partial(rl.compare, lambda: gym.make("KArmedBandit-v0", means=rng.random(5)))
    garnets = partial(rl.compare, "Garnet-v0", env_arguments={"seed": None})
    for run in lakes, arms, garnets:
        assert not run({"VI": rl.ValueIteration}, steps=5, seeds=16).frame["gap"].any()
    assert garnets({"TD": rl.TD}, steps=5, seeds=16).bias_variance.empty


def test_a_factory_may_return_the_same_environment_every_time():
    env = gym.make("Watermelon-v0")
    run = partial(rl.compare, agents=AGENTS, steps=50_000, seeds=4, workers=2)
    assert_frame_equal(run(lambda: env).frame, run("Watermelon-v0").frame)


def test_a_given_gamma_reaches_the_agents_that_have_none():
    agents = {"none": rl.ValueIteration, "own": partial(rl.ValueIteration, gamma=0.99)}
    gaps = rl.compare("RiverSwim-v0", agents, steps=1, seeds=1, gamma=0.1).summary()["gap"]
    assert gaps["none"] == 0 < gaps["own"]

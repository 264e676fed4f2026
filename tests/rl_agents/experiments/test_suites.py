"""Several environments at once, the user's own measures, and plots that stay readable."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import rl_agents as rl

ENVS, AGENTS = ["Watermelon-v0", "Garnet-v0", "Testbed-v0"], {"Q": rl.QLearning, "MC": rl.MonteCarlo}
compare = partial(rl.compare, agents=AGENTS, steps=60, seeds=10, checkpoints=2, workers=1)


@pytest.fixture(scope="module")
def suite():
    return compare(ENVS)


@pytest.mark.parametrize("name", ENVS)
def test_a_score_runs_from_the_uniform_policy_to_the_optimum(suite, name):
    alone = compare(name)
    assert_frame_equal(suite.by_env[name].frame.drop(columns="score"), alone.frame, check_exact=True)
    env = gym.make(name, **({"seed": 7} if name == "Testbed-v0" else {}))
    span = rl.solve(env).value - rl.evaluate(env, "uniform").value
    assert_allclose(suite.scores().loc[name, 7], 1 - alone.scores("gap").loc[7] / span, atol=1e-6)


def test_the_interquartile_mean_and_its_interval_are_scipys(suite):
    def iqm(*envs, axis=-1):
        return stats.trim_mean(np.concatenate(envs, axis=axis), 0.25, axis=axis)

    runs, summary = suite.scores()["MC"].to_numpy().reshape(3, 10), suite.summary(statistic="iqm")
    assert summary.loc["MC", "score"] == pytest.approx(iqm(*runs))
    low, high = stats.bootstrap(tuple(runs), iqm, method="percentile", rng=1).confidence_interval
    assert_allclose(summary.loc["MC", ["score_low", "score_high"]], [low, high], atol=0.06 * (high - low))
    assert_frame_equal(suite.summary(statistic="iqm"), summary, check_exact=True)
    assert_allclose(suite.curves(statistic="iqm").loc["MC", 60], summary.loc["MC"])
    assert suite.differences().loc["MC", "mean"] == pytest.approx(suite.summary()["score"].diff()["MC"])
    one = suite.by_env["Garnet-v0"].summary(statistic="iqm")
    assert one.loc["MC", "score"] == pytest.approx(iqm(runs[1]))


def test_environments_are_not_resampled():
    agents = {"myopic": partial(rl.ValueIteration, gamma=0)}
    results = compare(["RiverSwim-v0", "KArmedBandit-v0"], agents=agents)
    assert results.scores()["myopic"].nunique() == 2
    assert np.ptp(results.summary().loc["myopic"]) < 1e-12


def test_a_profile_counts_the_runs_that_reach_each_score(suite):
    for line, (_, runs) in zip(suite.plot_profile().axes[0].lines, suite.scores().items(), strict=True):
        assert_allclose(line.get_ydata(), [(runs >= x - 1e-9).mean() for x in line.get_xdata()])
    with pytest.raises(ValueError, match="list of environments"):
        suite.by_env["Garnet-v0"].plot_profile()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": []}, "at least one"),
        ({"env": ["Forest-v0", "Forest-v0"]}, "listed twice"),
        ({"env": ["Forest-v0", "Blackjack-v1"]}, "Blackjack-v1 has no model"),
        ({"env": ["RandomWalk-v0"]}, "cannot be normalised"),
        ({"env": ["Forest-v0"], "agents": {"TD": rl.TD}}, "only predicts"),
        ({"measures": [len]}, "map names to functions"),
        ({"measures": {"gap": len}}, "'gap'"),
        ({"measures": {"alpha": len}, "agents": rl.grid(rl.Sarsa, alpha=[0.1])}, "'alpha'"),
        ({"measures": {"all": lambda agent: agent.Q}}, "'all' must give one number"),
        ({"measures": {"all": lambda agent: None}}, "'all' must give one number"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**{"env": "Forest-v0"} | change)


def test_a_users_measure_is_taken_stored_and_shown_like_ours(tmp_path):
    results = compare("Garnet-v0", measures={"top $Q/": lambda agent: agent.Q.max()}, out=tmp_path)
    assert_frame_equal(results.frame.drop(columns="top $Q/"), compare("Garnet-v0").frame, check_exact=True)
    tops = [rl.QLearning(gym.make("Garnet-v0"), seed=seed).learn(30).Q.max() for seed in range(10)]
    loaded = rl.Results.load(tmp_path)
    assert loaded.curves("top $Q/").loc[("Q", 30), "mean"] == pytest.approx(np.mean(tops))
    assert "top $Q/_low" in loaded.summary()
    assert len(loaded.plot().axes) == 3
    with pytest.raises(FileExistsError, match="a measure has other"):
        compare("Garnet-v0", measures={"top $Q/": lambda agent: agent.Q.min()}, out=tmp_path)


@pytest.mark.parametrize("runaway", [1e5, 1e100])
@pytest.mark.parametrize("measure", ["gap", "return", "regret"])
def test_a_runaway_agent_does_not_flatten_the_others(measure, runaway):
    results = compare("Garnet-v0", agents=dict.fromkeys("abc", rl.QLearning))
    sign = -1 if measure == "return" else 1
    results.frame[measure] = sign * results.frame["agent"].map({"a": 10, "b": 40, "c": runaway})
    (axes,) = results.plot(measure).axes
    points = [(60, sign * y) for y in (10, 40, runaway)]
    a, b, c = (axes.transData - axes.transAxes).transform(points)[:, 1]
    assert abs(a - b) > 0.05
    assert 0 < min(a, c) < max(a, c) < 1

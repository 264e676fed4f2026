"""The panels, axes and legends of an experiment's plots."""

from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import rl_agents as rl
from rl_agents.experiments.captions import agent_settings

ENVS = ["Watermelon-v0", "Forest-v0"]
compare = partial(rl.compare, steps=40, seeds=3, checkpoints=2, workers=1)


class Mine(rl.QLearning):
    def __init__(self, env, *, c=2.5, mode="fast", weights=(1, 2), seed=None):
        super().__init__(env, seed=seed)


@pytest.fixture(scope="module")
def suite():
    return compare(ENVS, {**rl.grid(rl.QLearning, alpha=[0.01, 0.03, 0.1, 0.3]), "mine": Mine})


@pytest.mark.parametrize("method", ["plot", "plot_study", "plot_profile"])
def test_given_axes(suite, method):
    figure = Figure((5, 4))
    axes = figure.subplots()
    assert getattr(suite, method)(ax=axes) is figure
    assert axes.lines and axes.get_legend() and not figure.legends and not figure.get_suptitle()
    assert figure.get_figwidth() == 5


def test_raw_measures_have_a_panel_for_each_environment(suite):
    for figure in suite.plot_study("regret"), suite.plot("regret"):
        assert [axes.get_title() for axes in figure.axes] == ENVS and len(figure.legends) == 1
    assert_allclose(
        figure.axes[1].lines[4].get_ydata(), suite.by_env[ENVS[1]].curves("regret")["mean"]["mine"]
    )
    with pytest.raises(ValueError, match="regret on Watermelon-v0; regret on Forest-v0"):
        suite.plot("regret", ax=Figure().subplots())


def test_a_study_keeps_other_agents_and_spreads_its_values(suite):
    (axes,) = suite.plot_study().axes
    assert_allclose(axes.lines[1].get_ydata(), suite.scores()["mine"].mean())
    assert axes.get_xscale() == "log"
    even = compare(ENVS[0], rl.grid(rl.QLearning, alpha=[0.1, 0.4, 0.7, 1]))
    assert even.plot_study().axes[0].get_xscale() == "linear"


def test_a_legend_has_the_plain_parameters_of_a_users_learner(suite):
    assert "mine\n  c=2.5, mode=fast" in [text.get_text() for text in suite.plot().legends[0].get_texts()]


def test_features_are_named_briefly():
    def settings(*features):
        agents = {str(n): partial(rl.QLearning, features=each) for n, each in enumerate(features)}
        return agent_settings(compare(ENVS[0], agents).settings)

    assert "features=array (4, 4)" in settings(np.eye(4))[0]
    assert "features=Aggregation" in settings(rl.Aggregation(2))[0]
    assert "features=Aggregation(groups=2)" in settings(rl.Aggregation(2), rl.Aggregation(4))[1]["0"]

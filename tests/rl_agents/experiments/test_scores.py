"""Scores measure what was learned, whatever the order of the actions."""

import gc
import weakref
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rl_agents as rl
from rl_agents.experiments.captions import with_interval
from rl_agents.experiments.scoring import Scorer
from rl_envs import MDP


def swapped(mdp):
    """The same model with its actions in the opposite order."""
    state, action = np.divmod(mdp.outcome_pairs(), mdp.n_actions)
    _, probability, next_state, reward, terminated, _ = mdp.outcomes
    columns = state, mdp.n_actions - 1 - action, next_state, probability, reward, terminated
    return MDP.from_outcomes(
        *columns, states=mdp.n_states, actions=mdp.n_actions, start=mdp.start, gamma=mdp.gamma
    )


def gap(env, maker, **options):
    return rl.compare(env, {"": maker}, **{"steps": 1, "seeds": 1} | options).summary()["gap"].item()


def test_a_learner_that_knows_nothing_scores_as_the_uniform_policy_in_either_order():
    melon = MDP.from_env(gym.make("Watermelon-v0"))
    for mdp in melon, swapped(melon):
        for learner in rl.OffPolicyMonteCarlo, rl.Reinforce:
            assert gap(mdp, learner) == pytest.approx(2 + 54.082193)


def test_off_policy_monte_carlo_has_not_solved_the_watermelon_after_100_steps():
    melon = MDP.from_env(gym.make("Watermelon-v0"))
    run = partial(gap, maker=rl.OffPolicyMonteCarlo, steps=100, seeds=20_000, checkpoints=1)
    ours, theirs = (run(mdp, env_arguments={"max_episode_steps": 200}) for mdp in (melon, swapped(melon)))
    assert ours == pytest.approx(theirs, abs=0.2)
    assert ours > 0.5


@pytest.mark.parametrize(
    "learner", [rl.DoubleQLearning, rl.ActorCritic, rl.OptimisticPlanning, rl.ValueIteration]
)
def test_ties_are_shared_whatever_table_the_learner_acts_by(learner):
    # A short-sighted agent sees only that both first actions pay 0. One leads on to 1, the other to 0.
    rows = [("a", "x", "good", 1, 0), ("a", "y", "bad", 1, 0)]
    rows += [(state, action, "end", 1, state == "good") for state in ("good", "bad") for action in "xy"]
    mdp = MDP.from_transitions([(*row[:4], float(row[4])) for row in rows], terminal=["end"], gamma=0.5)
    for model in mdp, swapped(mdp):
        agent = learner(env := gym.make("Tabular-v0", mdp=model), gamma=0.0, seed=0)
        assert Scorer.of(env, 0.5).score(agent) == pytest.approx(0.25)
        assert agent.policy[0] == 0


@pytest.mark.parametrize("name", ["Gambler-v0", "Taxi-v4"])
def test_masked_actions_have_no_share_in_states_never_visited(name):
    env = gym.make(name)
    mdp = MDP.from_env(env)
    legal = mdp.mask if mdp.masked else np.array([env.unwrapped.action_mask(s) for s in range(500)], bool)
    policy = legal / legal.sum(axis=1, keepdims=True)
    expected = rl.solve(env, gamma=0.9).value - rl.evaluate(env, policy, gamma=0.9).value
    tempted = partial(rl.MonteCarlo, initial=1.0 * ~legal)
    assert gap(name, tempted, gamma=0.9) == pytest.approx(expected, abs=1e-5)


def test_ties_among_many_arms():
    means, initial = np.linspace(0, 1, 70), np.zeros((1, 70))
    initial[0, [7, 8, 69]] = 1
    learner = partial(rl.MonteCarlo, initial=initial)
    found = gap("KArmedBandit-v0", learner, env_arguments={"means": means})
    assert found == pytest.approx(1 - means[[7, 8, 69]].mean())


def test_a_mixture_of_dense_rows_has_its_exact_value():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(9), (9, 5)), rng.normal(size=(9, 5))
    expected = np.linalg.solve(np.eye(9) - 0.9 * P.mean(axis=1), R.mean(axis=1))
    assert_allclose(rl.evaluate(MDP.from_arrays(P, R), "uniform", gamma=0.9).V, expected, atol=1e-9)


def test_the_model_is_freed_without_the_garbage_collector():
    def compared():
        mdp = swapped(MDP.from_env(gym.make("Watermelon-v0")))
        rl.compare(mdp, {"Q": rl.QLearning, "TD": rl.TD}, steps=50, seeds=2, workers=1)
        return weakref.ref(mdp)

    compared()  # compiling leaves cycles
    gc.disable()
    try:
        assert compared()() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((49.4612, 49.451, 49.4714), "49.461 [49.451, 49.471]"),
        ((1234.5, 1000.1, 1468.9), "1234 [1000, 1469]"),
        ((-0.001, -0.5, 0.498), "0.00 [-0.50, 0.50]"),
        ((49.4612, 49.4612, 49.4612), "49.46 [49.46, 49.46]"),
        ((2.0, np.nan, np.nan), "2"),
        ((np.inf, np.nan, np.nan), "inf"),
        ((np.nan, np.nan, np.nan), ""),
    ],
)
def test_a_mean_and_its_interval_are_rounded_alike(numbers, text):
    assert with_interval(*numbers) == text


def test_the_plot_shows_shared_and_differing_settings():
    agents = {"Q": rl.QLearning, "S": partial(rl.Sarsa, initial=5.0)}
    figure = rl.compare("Watermelon-v0", agents, steps=9, seeds=2).plot()
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend[:2] == ["Q\n  epsilon=0.3, initial=0", "S\n  epsilon=0.1, initial=5"]
    assert figure.get_supxlabel() == "Shared settings: alpha=Harmonic(delay=20)"

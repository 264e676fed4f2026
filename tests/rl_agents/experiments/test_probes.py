"""Experiments on problems that have no model."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.experiments.probes import ROLLOUT_SEEDS

POLE = "melon/CartPole-v1"


class Foreign:
    """One of our learners, passed off as an agent from elsewhere."""

    def __init__(self, env, seed, kind=rl.SarsaLambda):
        inner = kind(env, seed=seed)
        self.act, self.observe, self.predict = inner.act, inner.observe, inner.predict


def test_rollouts_are_seeded_and_leave_training_alone():
    agents = {
        "ours": rl.SarsaLambda,
        "foreign": Foreign,
        "bins": partial(rl.DynaQ, features=rl.Bins(4)),
        "TD": rl.TD,
    }
    results = rl.compare(POLE, agents, steps=1500, seeds=[3, 4], checkpoints=3, rollouts=4, workers=1)
    assert results.headline == ["greedy_return", "return"]
    agent, scores = rl.SarsaLambda(gym.make(POLE), seed=4).learn(1500), results.scores()
    assert scores["ours"][4] == agent.greedy_returns(episodes=4, seed=4 + ROLLOUT_SEEDS).mean()
    assert scores["foreign"].tolist() == scores["ours"].tolist()
    assert scores["bins"].notna().all()


def test_rollouts_serve_a_finite_problem_and_survive_saving(tmp_path):
    results = rl.compare(
        "Blackjack-v1", {"Q": rl.QLearning}, steps=3000, seeds=2, checkpoints=2, rollouts=200, out=tmp_path
    )
    assert -0.35 < results.scores().to_numpy().mean() < 0.1
    assert rl.Results.load(tmp_path).frame.equals(results.frame)
    with pytest.raises(FileExistsError, match="other rollouts"):
        rl.compare(
            "Blackjack-v1", {"Q": rl.QLearning}, steps=3000, seeds=2, checkpoints=2, rollouts=9, out=tmp_path
        )


def test_stable_baselines_takes_part_on_a_box():
    from stable_baselines3 import PPO

    agents = {"PPO": partial(PPO, "MlpPolicy", n_steps=64, device="cpu")}
    results = rl.compare(POLE, agents, steps=100, seeds=1, checkpoints=2, rollouts=2, workers=1)
    assert (results.frame["greedy_return"] >= 8).all()


@pytest.mark.parametrize(
    ("name", "kind"), [("ContextualBandit-v0", rl.LinUCB), ("DriftingBandit-v0", rl.Bandit)]
)
def test_regret_is_the_environments_own(name, kind):
    agents = {"ours": kind, "foreign": partial(Foreign, kind=kind)}
    results = rl.compare(name, agents, steps=1200, seeds=3, checkpoints=2, workers=1)
    env = kind(gym.make(name), seed=2).learn(1200).env.unwrapped
    np.testing.assert_array_equal(results.scores("regret").loc[2], env.regret)
    np.testing.assert_array_equal(results.scores("optimal_share").loc[2], env.optimal_pulls / 1200)

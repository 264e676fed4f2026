"""What release 0.2 stored. Never write these files anew: migrate them instead."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_envs import MDP

STORED = Path(__file__).parent / "data" / "release-2"
VALUES = json.loads((STORED / "values.json").read_text())


@pytest.mark.parametrize("name", VALUES["agents"])
def test_an_agent(name):
    held = VALUES["agents"][name]
    agent = rl.load(STORED / f"{name}.npz", gym.make(held["env"]))
    np.testing.assert_allclose(agent.weights, held["weights"], atol=1e-6)
    assert (agent.steps, agent.total_reward) == (60, held["total_reward"])


def test_a_model_with_costs_and_variables():
    found = rl.solve(MDP.load(STORED / "model.npz")).to_frame()
    pd.testing.assert_frame_equal(found, pd.DataFrame(VALUES["model"]))


def test_an_experiment_on_several_environments():
    results, held = rl.Results.load(STORED / "experiment"), pd.DataFrame(VALUES["experiment"])
    pd.testing.assert_frame_equal(results.frame[held.columns], held)
    assert list(results.by_env) == ["RiverSwim-v0", "Forest-v0"]

"""`solve` picks its methods by a model's shape. Whichever it picks, the answer is that of a named method."""

import numpy as np
import pytest

import rl_agents as rl
from benchmarks.speed.shape_models import shape
from rl_envs import MDP


@pytest.mark.filterwarnings("ignore::rl_agents.PrecisionWarning")
@pytest.mark.parametrize(
    "seed", [*range(53), 54, 55, 109]
)  # in 53, a goal is too many steps away for a bound
def test_every_family_under_every_criterion(seed):
    _, mdp, criterion = shape(seed, sizes=(1050, 1300))
    ours, named = rl.solve(mdp, **criterion), rl.policy_iteration(mdp, **criterion)
    np.testing.assert_allclose(ours.V, named.V, rtol=0, atol=ours.error_bound + named.error_bound)
    earned = rl.evaluate(mdp, ours, **criterion)
    np.testing.assert_allclose(earned.V, ours.V, rtol=0, atol=ours.error_bound + earned.error_bound)


def test_policy_iteration_from_a_policy_whose_values_overflow():
    n = 600  # going left is cheaper, but then the goal on the right takes some 9**600 steps
    state, action, move = np.ogrid[:n, :2, :2]
    chance, cost = np.where(action == move, 0.9, 0.1), 1 + action
    after = np.clip(state + 2 * move - 1, 0, n - 1)
    mdp = MDP.from_outcomes(state, action, after, chance, -cost, states=n, actions=2, terminal=[n - 1])
    found = rl.policy_iteration(mdp, gamma=1)
    assert found.V[300] == pytest.approx(-2 * 299 / 0.8)


@pytest.mark.parametrize("gamma", [1, 1 - 1e-7])
def test_a_tie_with_staying_put_does_not_take_a_round_for_each_state(gamma):
    n = 3000
    state, walks, move = np.ogrid[:n, :2, :2]
    after = np.clip(state + walks * (2 * move - 1), 0, n - 1)
    mdp = MDP.from_outcomes(
        state, walks, after, 0.5, after == n - 1, states=n, actions=2, terminal=[0, n - 1]
    )
    found, rate = rl.solve(mdp, gamma=gamma), np.arccosh(1 / gamma) or 1e-30
    expected = np.sinh(rate * np.arange(1, n - 1)) / np.sinh(rate * (n - 1)) / gamma
    np.testing.assert_allclose(found.V[1:-1], expected, atol=1e-6)
    assert found.iterations < 30

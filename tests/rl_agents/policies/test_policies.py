"""The forms of policy that `evaluate` takes, and a solution as a policy."""

import pickle
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_envs import MDP

ROWS = [
    ("a", "x", "b", 1, 1),
    ("a", "y", "b", 1, 2),
    ("b", "y", "end", 1, 10, True),
    ("b", "z", "end", 1, 20, True),
]
MASKED = MDP.from_transitions(ROWS, gamma=1)


class Last:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(observation), 2), None


class LastLegal:
    def predict(self, observation, deterministic=False, action_masks=None):
        return 2 - action_masks[:, ::-1].argmax(axis=1), None


def test_a_masked_prediction_acts_as_the_first_legal_action():
    assert rl.evaluate(MASKED, Last()).value == 21
    assert rl.evaluate(MASKED, LastLegal()).value == 22
    with pytest.raises(TypeError, match="probabilities"):
        rl.evaluate(MASKED, Last(), deterministic=False)


@pytest.mark.parametrize("policy", [[2, 2, 0], np.full((3, 3), 1 / 3), [[0, 1, 0], [2, 1, 0]]])
def test_an_array_with_a_masked_action_is_refused(policy):
    with pytest.raises(ValueError, match="action 'z' in state 'a', where it is masked"):
        rl.evaluate(MASKED, policy)


@pytest.mark.parametrize("policy", ["greedy", None, [0, 0], [0, 0, 7, 0], [[0, 0, -1, 0]], np.ones((4, 2))])
def test_a_malformed_policy_is_refused(policy):
    with pytest.raises(ValueError, match="policy"):
        rl.evaluate(gym.make("Watermelon-v0"), policy)


def test_a_solution_is_evaluated_over_its_own_horizon():
    env = gym.make("FrozenLake-v1")
    best = rl.solve(env, horizon=20)
    assert rl.evaluate(env, best).value == rl.evaluate(env, best.policy, horizon=20).value == best.value
    assert rl.evaluate(env, best.policy[0], horizon=20).value < best.value
    with pytest.raises(ValueError, match="20 steps"):
        rl.evaluate(env, best, horizon=21)


def test_a_solution_predicts_and_pickles():
    best = rl.solve(gym.make("Watermelon-v0"))
    assert best.predict(2) == (1, None)
    assert pickle.loads(pickle.dumps(best)).predict(np.arange(3))[0].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="-1"):
        best.predict(-1)


def test_a_learner_is_evaluated_greedily_or_as_it_explores():
    env = gym.make("Watermelon-v0")
    agent = rl.QLearning(env, explore=rl.EpsilonGreedy(0.2), seed=0).learn(steps=2000)
    assert rl.evaluate(env, agent).value == rl.evaluate(env, agent.policy).value
    exploring = rl.evaluate(env, 0.1 + 0.8 * np.eye(2)[agent.policy])
    assert rl.evaluate(env, agent, deterministic=False).value == pytest.approx(exploring.value)


def test_sb3_rolls_out_a_policy_that_depends_on_time():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    rows = [("a", "wait", "a", 1, 1), ("a", "cash", "end", 1, 3, True)]
    mdp = MDP.from_transitions(rows)
    envs = make_vec_env(lambda: gym.make("Tabular-v0", mdp=mdp, max_episode_steps=5), 2)
    assert evaluate_policy(rl.solve(mdp, horizon=5), envs, 6) == (7, 0)
    assert evaluate_policy(rl.solve(mdp, gamma=0.5), envs, 6) == (3, 0)


@pytest.mark.parametrize("name", ["PPO", "MaskablePPO", "DQN"])
def test_an_sb3_model_has_the_value_that_its_predictions_earn(name):
    import sb3_contrib
    import stable_baselines3

    env = gym.make("Tabular-v0", mdp=MASKED)
    model = getattr(sb3_contrib if name == "MaskablePPO" else stable_baselines3, name)(
        "MlpPolicy", env, seed=0
    )
    if name == "DQN":
        model.exploration_rate = 1.0  # it explores for a whole batch or not at all
    states = np.repeat([0, 1], 20_000)
    masks = {"action_masks": MASKED.mask[states]} if name == "MaskablePPO" else {}
    paid = np.array([[1, 2, 1], [10, 10, 20]])
    for deterministic, tolerance in (True, 1e-9), (False, 0.15):
        earned = 2 * paid[states, model.predict(states, deterministic=deterministic, **masks)[0]].mean()
        assert rl.evaluate(env, model, deterministic=deterministic).value == pytest.approx(
            earned, abs=tolerance
        )


def test_rows_of_zeros_are_accepted_where_episodes_have_ended():
    env = gym.make("FrozenLake-v1")
    table = np.where(MDP.from_env(env).terminal[:, None], 0, np.full((16, 4), 0.25))
    assert pytest.approx(rl.evaluate(env, "uniform").V) == rl.evaluate(env, table).V
    assert np.array_equal(*(rl.TD(env, policy, seed=0).learn(500).V for policy in (table, "uniform")))
    assert len(rl.collect(env, table, episodes=5, seed=0)) == len(rl.collect(env, episodes=5, seed=0))


def test_uniform_means_the_same_to_a_predictor_on_taxi():
    taxi = gym.make("Taxi-v4")
    exact, agent = rl.evaluate(taxi, "uniform", gamma=0.5), rl.TD(taxi, gamma=0.5, seed=0).learn(100_000)
    assert exact.value == pytest.approx(-7.88, abs=0.005)
    assert taxi.unwrapped.initial_state_distrib @ agent.V == pytest.approx(exact.value, abs=0.3)
    assert rl.evaluate(taxi, agent, gamma=0.5).value == pytest.approx(exact.value)


class LastAllowed:
    def predict(self, observation, deterministic=False, action_masks=None):
        return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1), None


def test_a_predict_that_takes_masks_is_given_taxis():
    taxi = gym.make("Taxi-v4")
    wanted = np.array([np.flatnonzero(taxi.unwrapped.action_mask(state))[-1] for state in range(500)])
    assert pytest.approx(rl.evaluate(taxi, wanted).V) == rl.evaluate(taxi, LastAllowed()).V
    assert rl.TD(taxi, LastAllowed()).policy.argmax(axis=1).tolist() == wanted.tolist()
    log = rl.collect(taxi, LastAllowed(), episodes=3, seed=0)
    assert np.array_equal(log.action, wanted[log.state])
    assert rl.estimate(log, LastAllowed(), gamma=0.5, method="ordinary").effective_sample_size == 3


class Doors(gym.Env):
    """No model, a mask that only `info` shows, and a last observation outside the space."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": np.array([1, 1, 0], np.int8)}

    def step(self, action):
        return -1, float(action), True, False, {}


def test_masks_that_come_to_light_mean_the_same_to_a_predictor_and_to_collect():
    class Highest:
        def predict(self, observation, deterministic=False, action_masks=None):
            masks = np.ones((len(observation), 3)) if action_masks is None else action_masks
            return LastAllowed().predict(observation, action_masks=masks)

    for policy, value in (Highest(), 1), (Last(), 0), ("uniform", 0.5):
        assert rl.collect(Doors(), policy, episodes=400, seed=0).reward.mean() == pytest.approx(
            value, abs=0.1
        )
        assert rl.MonteCarloPrediction(Doors(), policy, seed=0).learn(400).V[0] == pytest.approx(
            value, abs=0.1
        )
    for use in lambda: rl.collect(Doors(), [2], episodes=1), lambda: rl.TD(Doors(), [2]).learn(1):
        with pytest.raises(ValueError, match="masked"):
            use()
    with pytest.raises(ValueError, match="masked"):
        rl.TD(gym.make("Tabular-v0", mdp=MASKED), np.full((3, 3), 1 / 3))


def test_the_last_observation_may_lie_outside_the_space():
    assert rl.QLearning(Doors(), seed=0).learn(200).Q.tolist() == [[0, 1, 0]]
    assert rl.QLearning(Doors()).replay([[(0, 1, 5.0, None)]]).Q[0, 1] == 5
    with pytest.raises(ValueError, match="not in"):
        rl.QLearning(Doors()).observe(0, 1, 0.0, -1, False, True)


def test_a_policy_with_memory_is_refused():
    from sb3_contrib import RecurrentPPO

    env = gym.make("Watermelon-v0")
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0, device="cpu")
    for use in rl.evaluate, rl.TD, partial(rl.evaluate, deterministic=False), partial(rl.collect, episodes=1):
        with pytest.raises(ValueError, match="memory"):
            use(env, model)


def test_an_sb3_model_keeps_the_labels_that_it_was_trained_on():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", gym.make("Tabular-v0", mdp=MASKED), seed=0, device="cpu")
    other = MDP.from_transitions(ROWS, states=["end", "b", "a"], start="a", actions="xzy", gamma=1)
    assert rl.evaluate(other, model, deterministic=False).value == pytest.approx(
        rl.evaluate(MASKED, model, deterministic=False).value
    )
    with pytest.raises(ValueError, match="no action"):
        rl.evaluate(gym.make("FrozenLake-v1"), model)


def test_a_numbered_log_shows_predict_its_own_observations():
    class Parity:
        def predict(self, observation, deterministic=False):
            return observation % 2, None

    rows = [
        (n, state, action, state % 2 == action, None, True)
        for n, (state, action) in enumerate(product((3, 8), (0, 1)))
    ]
    frame = pd.DataFrame(rows, columns=["episode", "state", "action", "reward", "next_state", "terminated"])
    assert rl.estimate(rl.Log.from_frame(frame), Parity(), gamma=1).value == pytest.approx(1)

"""Agents from elsewhere are trained and scored truly, or refused."""

import copy
from functools import partial

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import rl_agents as rl

SMALL = {"device": "cpu", "policy_kwargs": {"net_arch": []}, "learning_rate": 0.05}
ROLLOUT = SMALL | {"n_steps": 64, "n_epochs": 2}


def run(maker, name="Watermelon-v0", steps=64):
    return rl.compare(name, {"guest": maker}, steps=steps, seeds=[1], checkpoints=2, workers=1)


def ppo_on(wrap, algorithm=PPO):
    return lambda env, seed: algorithm("MlpPolicy", wrap(env), seed=seed, **ROLLOUT)


@pytest.mark.parametrize(
    ("maker", "name", "steps", "trained"),
    [
        (partial(PPO, "MlpPolicy", **ROLLOUT), "Watermelon-v0", 10, 64),
        (partial(PPO, "MlpPolicy", **ROLLOUT), "Watermelon-v0", 100, 128),
        (partial(A2C, "MlpPolicy", **SMALL), "Watermelon-v0", 20, 20),
        (partial(DQN, "MlpPolicy", learning_starts=5, buffer_size=99, **SMALL), "Watermelon-v0", 30, 32),
        (partial(MaskablePPO, "MlpPolicy", **ROLLOUT), "Student-v0", 10, 64),
    ],
)
def test_sb3_is_trained_as_by_its_own_learn(maker, name, steps, trained):
    made = []

    def make(env, seed):
        made.append(maker(env, seed=seed))
        return made[-1]

    results, env = run(make, name, steps), gym.make(name)
    alone = maker(env, seed=1).learn(steps)
    assert made[-1]._n_updates == alone._n_updates > 0
    assert made[-1].policy.parameters_to_vector() == pytest.approx(
        alone.policy.parameters_to_vector(), abs=1e-5
    )
    last, horizon = results.frame.iloc[-1], 200 if name == "Student-v0" else None
    assert last["gap"] == pytest.approx(
        results.optimum - rl.evaluate(env, alone, horizon=horizon).value, abs=1e-6
    )
    assert (last["step"], last.get("trained_steps", steps)) == (steps, trained)
    assert (f"after {trained} steps." in repr(results)) == (trained > steps)


@pytest.mark.parametrize(
    "wrap",
    [
        Monitor,
        lambda env: make_vec_env(lambda: env),
        lambda env: VecMonitor(DummyVecEnv([lambda: env])),
        lambda env: VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False),
        lambda env: gym.wrappers.TransformReward(env, lambda reward: reward / 100),
    ],
)
def test_the_usual_wrappings_are_scored_on_the_environment_as_given(wrap):
    counts = ["step", "episode", "mean_reward"]  # the same until the first update
    assert run(ppo_on(wrap)).frame[counts].equals(run(ppo_on(lambda env: env)).frame[counts])


def test_a_makers_own_time_limit_ends_episodes():
    assert run(ppo_on(partial(gym.wrappers.TimeLimit, max_episode_steps=1))).frame["episode"].tolist() == [
        32,
        64,
    ]


def test_taxis_masks_may_come_from_an_action_masker():
    masked = partial(ActionMasker, action_mask_fn=lambda env: env.unwrapped.action_mask(env.unwrapped.s))
    assert run(ppo_on(masked, MaskablePPO), "Taxi-v4").frame["gap"].notna().all()


@pytest.mark.parametrize(
    ("maker", "message"),
    [
        (ppo_on(lambda env: gym.make("Watermelon-v0")), "that it is given"),
        (ppo_on(lambda env: "Watermelon-v0"), "that it is given"),
        (ppo_on(copy.deepcopy), "that it is given"),
        (ppo_on(lambda env: env.unwrapped), "that it is given"),
        (ppo_on(lambda env: DummyVecEnv([lambda: env, partial(copy.deepcopy, env)])), "that it is given"),
        (ppo_on(gym.wrappers.FlattenObservation), "changes the observations"),
        (ppo_on(lambda env: gym.wrappers.TransformObservation(env, lambda s: 3 - s, None)), "observations"),
        (ppo_on(lambda env: gym.wrappers.TransformAction(env, lambda a: 1 - a, None)), "changes the actions"),
        (ppo_on(lambda env: ActionMasker(env, lambda env: [True, False]), MaskablePPO), "action_masks"),
        (lambda env, seed: PPO("MlpPolicy", env, **ROLLOUT).learn(1), "without training it"),
        (partial(RecurrentPPO, "MlpLstmPolicy", n_steps=64, batch_size=64, device="cpu"), "memory"),
    ],
)
def test_what_cannot_be_scored_truly_is_refused(maker, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(maker)


@pytest.mark.parametrize("name", ["Watermelon-v0", "FrozenLake-v1"])
def test_a_guest_may_solve_the_environment_that_it_is_given(name):
    class Planner:
        def __init__(self, env, seed):
            self.predict = rl.solve(env).predict

        def act(self, observation, info):
            return int(self.predict(observation)[0])

        def observe(self, *step):
            pass

    assert not run(Planner, name).frame["gap"].any()

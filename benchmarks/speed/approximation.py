"""Learning with features, on one core. gymnax and Stable-Baselines3 take part where they are installed."""

import importlib.util
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import rl_agents as rl
from benchmarks.speed.learning import SLOW, learning, stepping_alone
from benchmarks.speed.timing import Row, best

FAST = 500_000  # steps in a timed run of the compiled loop
TILINGS, TILES, ALPHA, LAMBDA, GAMMA, EPSILON = 8, 8, 0.3, 0.9, 0.99, 0.01
SARSA = partial(rl.SarsaLambda, features=rl.TileCoding(TILINGS, TILES), alpha=ALPHA, trace="replacing")
# RL Zoo's settings for CartPole, less its schedules, which assume a budget of 100,000 steps.
PPO = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
    "learning_rate": 1e-3,
}


def rows() -> Iterator[Row]:
    if importlib.util.find_spec("gymnax"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield pool.submit(_beside_gymnax).result()
    for name in "MountainCar-v0", "CartPole-v1", "Acrobot-v1":
        [ours] = best(learning(rl.SarsaLambda, partial(gym.make, f"melon/{name}"), FAST), repeats=3)
        yield Row(f"`SarsaLambda` with its defaults, on our {name}", ours / FAST)
    ours, alone = best(
        learning(SARSA, partial(gym.make, "MountainCar-v0"), SLOW), stepping_alone("MountainCar-v0", SARSA)
    )
    yield Row("The first on Gymnasium's MountainCar", ours / SLOW, "stepping it alone", alone / SLOW)
    if importlib.util.find_spec("stable_baselines3"):
        _ours_to_threshold(0)
        ours, theirs = (
            statistics.median(map(train, range(5))) for train in (_ours_to_threshold, _ppo_to_threshold)
        )
        yield Row("Training to CartPole's threshold, the median of 5 seeds", ours, "PPO", theirs)
    yield from _bandits()


def _beside_gymnax() -> Row:
    """In a new process held to one core. With two, XLA's threads can make the loop three times slower."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    ours, theirs = best(learning(SARSA, partial(gym.make, "melon/MountainCar-v0"), FAST), _with_gymnax(SLOW))
    task = "Sarsa(0.9), 8 tilings of 8x8, on our MountainCar"
    return Row(task, ours / FAST, "gymnax under `lax.scan`", theirs / SLOW)


def _with_gymnax(steps: int) -> Callable[[], object]:
    import gymnax
    import jax
    import jax.numpy as jnp

    env, settings = gymnax.make("MountainCar-v0")
    low, span, tiling = jnp.array([-1.2, -0.07]), jnp.array([1.8, 0.14]), jnp.arange(TILINGS)
    offsets = jnp.outer(tiling, jnp.array([1, 3])) % TILINGS / TILINGS

    def choose(weights: Any, observation: Any, draws: Any) -> tuple[Any, Any]:
        cells = ((observation - low) / span * TILES + offsets).astype(int)
        active = (tiling * (TILES + 1) + cells[:, 0]) * (TILES + 1) + cells[:, 1]
        return active, jnp.where(
            draws[0] < EPSILON, (3 * draws[1]).astype(int), weights[active].sum(0).argmax()
        )

    def step(carry: Any, drawn: Any) -> Any:
        weights, traces, state, active, action = carry
        observation, state, reward, terminated, truncated, _ = env.step(drawn[0], state, action, settings)
        done = terminated | truncated
        onward, following = choose(weights, observation, drawn[1])
        error = reward + GAMMA * (1 - done) * weights[onward, following].sum() - weights[active, action].sum()
        traces = traces.at[active, action].set(1)
        weights += ALPHA / TILINGS * error * traces
        return (weights, traces * GAMMA * LAMBDA * (1 - done), state, onward, following), None

    @jax.jit
    def train(key: Any) -> Any:
        (observation, state), zeros = env.reset(key, settings), jnp.zeros((TILINGS * (TILES + 1) ** 2, 3))
        drawn = jax.random.split(key, steps), jax.random.uniform(key, (steps, 2))
        return jax.lax.scan(step, (zeros, zeros, state, *choose(zeros, observation, drawn[1][0])), drawn)[0][
            0
        ]

    return lambda: train(jax.random.key(0)).block_until_ready()


def _to_threshold(train: Callable[[], object], returns: Callable[[int], Any]) -> float:
    """The time spent training until 100 greedy episodes reach it. Trying them is not counted."""
    spent = 0.0
    while not (spent and returns(5).mean() >= 475 and returns(100).mean() >= 475):
        began = time.perf_counter()
        train()
        spent += time.perf_counter() - began
    return spent


def _ours_to_threshold(seed: int) -> float:
    agent = rl.SarsaLambda(gym.make("melon/CartPole-v1"), seed=seed)
    return _to_threshold(partial(agent.learn, 5120), lambda count: agent.greedy_returns(None, count, seed))


def _ppo_to_threshold(seed: int) -> float:
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    torch.set_num_threads(1)  # quicker for so small a network
    model = sb3.PPO("MlpPolicy", make_vec_env("CartPole-v1", 8, seed), seed=seed, device="cpu", **PPO)

    def returns(count: int) -> np.ndarray:
        trial = make_vec_env("CartPole-v1", count, seed + 1000)
        return np.array(evaluate_policy(model, trial, count, return_episode_rewards=True)[0])

    return _to_threshold(partial(model.learn, 2560, reset_num_timesteps=False), returns)


class NumpyLinUCB:
    """With the inverses kept up to date, and all arms at once."""

    def __init__(self, arms: int, size: int) -> None:
        self.inverse, self.weights = np.tile(np.eye(size), (arms, 1, 1)), np.zeros((arms, size))

    def act(self, x: np.ndarray) -> Any:
        self.gains = self.inverse @ x
        return (self.weights @ x + 2 * np.sqrt(self.gains @ x)).argmax()

    def observe(self, x: np.ndarray, arm: int, reward: float, *_: Any) -> None:
        gain = self.gains[arm]
        step = gain / (1 + gain @ x)
        self.weights[arm] += step * (reward - self.weights[arm] @ x)
        self.inverse[arm] -= step[:, None] * gain


def _bandits() -> Iterator[Row]:
    env, rng = gym.make("ContextualBandit-v0", max_episode_steps=-1), np.random.default_rng(0)
    contexts = rng.standard_normal((SLOW + 1, 10))
    rewards = (contexts @ rng.standard_normal((10, 10)) + rng.standard_normal((SLOW + 1, 1))).tolist()
    rounds = list(zip(contexts, contexts[1:], rewards, strict=False))

    def play(agent: Any) -> None:
        for context, following, paid in rounds:
            arm = agent.act(context)
            agent.observe(context, arm, paid[arm], following)

    whole, by_hand, theirs = best(
        learning(rl.LinUCB, lambda: env, FAST),
        lambda: play(rl.LinUCB(env)),
        lambda: play(NumpyLinUCB(10, 10)),
    )
    peer = "NumPy, on contexts drawn beforehand"
    yield Row("A LinUCB round in `learn`, 10 dimensions and 10 arms", whole / FAST, peer, theirs / SLOW)
    yield Row("the same through `act` and `observe`", by_hand / SLOW, peer, theirs / SLOW)

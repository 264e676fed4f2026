"""The whole `compare` call, set-up and scoring included, on all cores."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import rl_agents as rl
from benchmarks.speed.timing import Row, best
from rl_agents.cli import agents, line_ups
from rl_agents.experiments.scoring import Scorer
from rl_envs import MDP

ALPHA, EPSILON, GAMMA, LIMIT = 0.1, 0.1, 0.99, 200


def with_jax(mdp: MDP, seeds: int, steps: int) -> Callable[[], object]:
    """Q-learning on all seeds at once, jitted and vmapped. It neither scores nor counts its compilation."""
    import jax
    import jax.numpy as jnp

    # Each pair's outcomes as three equally likely ones, which is exact for FrozenLake.
    first, counts = mdp.outcomes.offsets[:-1, None], np.diff(mdp.outcomes.offsets)[:, None]
    outcome = (first + np.arange(3) % counts).reshape(*mdp.mask.shape, 3)
    after, pays, ends = (jnp.asarray(column[outcome]) for column in mdp.outcomes[2:5])

    def step(carry: Any, u: Any) -> Any:
        Q, state, elapsed = carry
        allowed = jnp.cumsum((Q[state] == Q[state].max()) | (u[0] < EPSILON))
        action = jnp.argmax(allowed > u[1] * allowed[-1])
        which = state, action, (u[2] * 3).astype(int)
        error = pays[which] + GAMMA * Q[after[which]].max() * ~ends[which] - Q[state, action]
        over = ends[which] | (elapsed + 1 >= LIMIT)
        Q = Q.at[state, action].add(ALPHA * error)
        return (Q, jnp.where(over, 0, after[which]), jnp.where(over, 0, elapsed + 1)), None

    def block(carry: Any, key: Any) -> Any:
        return jax.lax.scan(step, carry, jax.random.uniform(key, (1000, 3)))

    def run(key: Any) -> Any:
        return jax.lax.scan(block, (jnp.zeros(mdp.mask.shape), 0, 0), jax.random.split(key, steps // 1000))[
            0
        ][0]

    everything = jax.jit(jax.vmap(run))
    return lambda: everything(jax.random.split(jax.random.key(0), seeds)).block_until_ready()


def with_numpy(runs: int, pulls: int, means: np.ndarray | None) -> np.ndarray:
    """Epsilon-greedy with random ties, batched over the runs. Without `means`, the 10-armed testbed."""
    rng, run, curve = np.random.default_rng(0), np.arange(runs), np.empty(pulls)
    arms = rng.normal(size=(runs, 10)) if means is None else np.tile(means, (runs, 1))
    Q, counts = np.zeros((2, *arms.shape))
    for t in range(pulls):
        allowed = (Q.max(axis=1, keepdims=True) == Q) | (rng.random((runs, 1)) < EPSILON)
        pulled = run, (allowed * rng.random(arms.shape)).argmax(axis=1)
        reward = arms[pulled] + rng.normal(size=runs) if means is None else rng.random(runs) < arms[pulled]
        counts[pulled] += 1
        Q[pulled] += (reward - Q[pulled]) / counts[pulled]
        curve[t] = reward.mean()
    return curve


def scoring_share(name: str) -> tuple[float, float]:
    """Seconds of scoring, and of everything, in the default comparison of `melon compare` on one worker."""
    texts, steps, seeds, *_ = line_ups.line_up(gym.make(name))
    makers = {label: maker for text in texts for label, maker in agents.parse(text, None).items()}
    spent, gaps = [], Scorer.gaps

    def timed(self: Scorer, greedy: np.ndarray) -> Any:
        began = time.perf_counter()
        found = gaps(self, greedy)
        spent.append(time.perf_counter() - began)
        return found

    run = partial(rl.compare, name, makers, steps=steps, seeds=seeds, checkpoints=40, workers=1)
    Scorer.gaps = timed  # type: ignore[method-assign]
    try:
        whole = best(run, repeats=1)[0]
    finally:
        Scorer.gaps = gaps  # type: ignore[method-assign]
    return sum(spent[len(spent) // 2 :]), whole


def rows() -> Iterator[Row]:
    for means in np.array([0.4, 0.2]), np.array([0.3, 0.5, 0.45, 0.1, 0.48]), np.linspace(0.1, 0.9, 10):
        arguments = {"means": tuple(means.tolist())}
        run = partial(
            rl.compare, "KArmedBandit-v0", {"": rl.Bandit}, steps=3000, seeds=1000, env_arguments=arguments
        )
        ours, theirs = best(run, partial(with_numpy, 1000, 3000, means))
        yield Row(f"1,000 runs of 3,000 pulls, {len(means)} arms", ours, "NumPy", theirs)
    make: Any = partial(gym.make, "KArmedBandit-v0")
    run = partial(rl.compare, make, {"": rl.Bandit}, steps=3000, seeds=1000)
    ours, theirs = best(run, partial(with_numpy, 1000, 3000, np.array([0.4, 0.2])))
    yield Row("The same on 2 arms, from a function that calls `gym.make`", ours, "NumPy", theirs)
    run = partial(rl.compare, "Testbed-v0", {"": rl.Bandit}, steps=1000, seeds=2000)
    ours, theirs = best(run, partial(with_numpy, 2000, 1000, None), repeats=3)
    yield Row("The testbed, 2,000 runs of 1,000 pulls", ours, "NumPy", theirs)

    lake = MDP.from_env(gym.make("FrozenLake8x8-v1"))
    learner = partial(rl.QLearning, alpha=ALPHA, explore=rl.EpsilonGreedy(EPSILON))
    run = partial(rl.compare, "FrozenLake8x8-v1", {"": learner}, steps=200_000, seeds=256)
    ours, alone, theirs = best(run, partial(run, workers=1), with_jax(lake, 256, 200_000), repeats=2)
    yield Row("256 seeds of 200,000 steps on FrozenLake 8x8", ours, "JAX", theirs)
    yield Row("the same", ours, "one worker", alone)

    for name in "Watermelon-v0", "GridWorld-v0", "DynaMaze-v0":
        scoring, whole = scoring_share(name)
        yield Row(f"Scoring a default run of {name}", scoring, "the whole run", whole)

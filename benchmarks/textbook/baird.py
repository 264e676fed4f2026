"""Off-policy TD diverges on Baird's example, and TDC does not (Sutton and Barto, figures 11.2 and 11.5)."""

from typing import Any

import gymnasium as gym
import numpy as np

import rl_agents as rl
from benchmarks.report import Report, lines
from rl_envs.catalogue.baird import BEHAVIOUR, FEATURES, FIRST_WEIGHTS, TARGET

STEPS, GAMMA = 1000, 0.99
SQUARED_LENGTH = 5  # of every state's features. We divide alpha by it, and the book does not.


def weights_by_step(learner: Any, seed: int, **steps: float) -> np.ndarray:
    sizes = {name: step * SQUARED_LENGTH for name, step in steps.items()}
    env = gym.make("rl_envs:Baird-v0")
    agent = learner(
        env, TARGET, behaviour=BEHAVIOUR, features=FEATURES, initial=FIRST_WEIGHTS, seed=seed, **sizes
    )
    found: list[np.ndarray] = []
    agent.learn(STEPS, callback=lambda agent: found.append(agent.weights.copy()), every=10)
    return np.array(found)


def named(weights: np.ndarray) -> dict[str, np.ndarray]:
    return {"w1 to w6, mean": weights[:, :6].mean(axis=1), "w7": weights[:, 6], "w8": weights[:, 7]}


def run(report: Report) -> None:
    steps, seeds = range(10, STEPS + 1, 10), range(report.runs(100))
    td = np.array([weights_by_step(rl.TD, seed, alpha=0.01) for seed in seeds])
    sweep = np.eye(8) + 0.01 / 7 * FEATURES.T @ (GAMMA * FEATURES[6] - FEATURES)  # the expected update
    expected = np.array([np.linalg.matrix_power(sweep, k) @ FIRST_WEIGHTS for k in steps])
    report.sampled("w8 of TD, beside that of its expected updates", td[:, -1, 7], expected[-1, 7], 10)
    panels = {"semi-gradient off-policy TD": named(td[0]), "semi-gradient DP": named(expected)}
    report.save(lines(panels, steps, xlabel="steps"))

    tdc = np.array([weights_by_step(rl.TDC, seed, alpha=0.005, beta=0.05) for seed in seeds])
    values = tdc @ FEATURES.T
    # These features can express any values, so the projected Bellman error is the Bellman error itself.
    errors = {"RMS value error": values, "RMS projected Bellman error": GAMMA * values[..., 6:] - values}
    errors = {name: np.sqrt((each**2).mean(axis=-1)) for name, each in errors.items()}
    for (name, each), reference in zip(errors.items(), (2, 0), strict=True):
        report.sampled(f"{name} of TDC", each[:, -1], reference, 0.15)
    curves = named(tdc[0]) | {name: each[0] for name, each in errors.items()}
    report.save(lines({"TDC": curves}, steps, xlabel="steps"), "_tdc")

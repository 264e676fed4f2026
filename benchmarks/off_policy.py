"""python -m benchmarks.off_policy: how often each method's 95% interval holds the truth, and its error.

Each row is one problem, a behaviour policy and a target policy, over many simulated logs. The truth is the
exact value over the horizon that the estimate reports.
"""

import argparse
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rl_agents as rl
from rl_agents.offline.estimating import METHODS
from rl_envs import MDP


class Case(NamedTuple):
    """Both policies are the optimal one with a share of uniformly random actions."""

    env: str
    arguments: dict[str, Any]
    gamma: float
    limit: int
    episodes: int
    behaviour: float
    target: float


# The interval was designed on these.
DESIGN = [
    Case("Watermelon-v0", {}, 0.9, 30, 100, 0.3, 0),
    Case("Watermelon-v0", {}, 0.9, 30, 40, 0.3, 0.2),
    Case("Garnet-v0", {"states": 10, "actions": 3, "branching": 3}, 0.95, 20, 50, 1, 0.1),
    Case("FrozenLake-v1", {}, 0.99, 100, 100, 0.4, 0),
    Case("FrozenLake-v1", {}, 0.99, 100, 1000, 1, 0),
    Case("KArmedBandit-v0", {}, 1, 1, 40, 1, 0),
    Case("RiverSwim-v0", {}, 0.95, 30, 50, 0.5, 0),
    Case("FrozenLake-v1", {}, 0.9, 100, 300, 1, 0),
    Case("KArmedBandit-v0", {"means": (0.9, 0.2)}, 1, 1, 30, 1, 0),
    Case("NoisyGrid-v0", {}, 1, 50, 30, 1, 0),
    Case("MaximizationBias-v0", {}, 1, 10, 200, 1, 0.5),
    Case("ExactBlackjack-v0", {}, 1, 30, 3000, 1, 0),
]
# And checked on these.
HELD_OUT = [
    Case("Student-v0", {}, 1, 100, 100, 1, 0.2),
    Case("Forest-v0", {}, 0.9, 25, 60, 1, 0),
    Case("Gambler-v0", {"goal": 10}, 1, 100, 300, 1, 0),
    Case("Inventory-v0", {"capacity": 8, "max_order": 4}, 0.95, 30, 100, 0.6, 0),
    Case("Inventory-v0", {"capacity": 8, "max_order": 4}, 0.95, 30, 100, 0.6, 0.55),
    Case("AccessControl-v0", {"servers": 3}, 0.9, 40, 100, 1, 0.1),
    Case("WindyGrid-v0", {"slip": 0.1}, 0.95, 60, 300, 0.5, 0),
    Case("Garnet-v0", {"states": 20, "actions": 2, "branching": 5, "seed": 7}, 0.9, 10, 100, 1, 0.7),
    Case("Taxi-v4", {"is_rainy": True}, 0.95, 60, 2000, 0.3, 0),
    Case("KArmedBandit-v0", {"means": (0, 0.3, 0.5, 1), "distribution": "gaussian"}, 1, 1, 60, 1, 0.2),
    Case("JumpGrid-v0", {}, 0.9, 20, 60, 1, 0.3),
    Case("RandomWalk-v0", {}, 1, 200, 50, 1, 1),
]

# Here the data is plentiful, so an interval that nearly always covers is too wide.
PLENTIFUL = [
    Case("KArmedBandit-v0", {}, 1, 1, 3000, 1, 0),
    Case("Garnet-v0", {"states": 10, "actions": 3, "seed": 3}, 0.9, 4, 2000, 1, 0.6),
    Case("ExactBlackjack-v0", {}, 1, 30, 5000, 1, 0.5),
]
SETS = {"design": DESIGN, "held-out": HELD_OUT, "plentiful": PLENTIFUL}


class Score(NamedTuple):
    coverage: float  # a refusal counts as a miss
    error: float  # root mean square, over the logs that got an answer
    width: float  # of the median interval
    effective_share: float
    refused: int


def study(case: Case, logs: int, methods: Sequence[str] = METHODS) -> dict[str, Score]:
    env = gym.make(case.env, max_episode_steps=case.limit, **case.arguments)
    mdp = MDP.from_env(env)
    best = np.eye(mdp.n_actions)[rl.solve(mdp, gamma=min(case.gamma, 0.99)).policy]
    uniform = mdp.mask / mdp.mask.sum(axis=1, keepdims=True)
    behaviour, target = (share * uniform + (1 - share) * best for share in (case.behaviour, case.target))
    truth = functools.cache(lambda horizon: rl.evaluate(mdp, target, gamma=case.gamma, horizon=horizon).value)
    rows: dict[str, list[tuple[float, ...]]] = {method: [] for method in methods}
    for seed in range(logs):
        log = rl.collect(env, behaviour, episodes=case.episodes, seed=seed)
        for method in methods:
            try:
                found = rl.estimate(log, target, gamma=case.gamma, method=method)
            except ValueError as error:
                if "cannot support" not in str(error):
                    raise
                continue
            (low, high), true = found.interval, truth(found.horizon)
            rows[method].append(
                (low <= true <= high, found.value - true, high - low, found.effective_sample_size)
            )
    scores = {}
    for method, found_rows in rows.items():
        covered, errors, width, size = np.reshape(found_rows, (-1, 4)).T
        spread = np.sqrt(np.mean(errors**2))
        scores[method] = Score(
            covered.sum() / logs, spread, np.median(width), np.median(size) / case.episodes, logs - len(size)
        )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=200, help="simulated logs for each row")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--only", choices=SETS)
    options = parser.parse_args()
    for name, cases in SETS.items():
        if options.only not in (None, name):
            continue
        print(f"\n### {name.capitalize()} problems: coverage, error, median width\n")
        headings = ["Problem", "Episodes", "Random share", "Effective share", "Refused", *options.methods]
        print(f"| {' | '.join(headings)} |\n|---{'|--:' * (len(headings) - 1)}|")
        for case in cases:
            scores = list(study(case, options.logs, options.methods).values())
            shares = f"{case.behaviour:g} to {case.target:g}", f"{scores[0].effective_share:.1%}"
            cells = (f"{score.coverage:.1%}, {score.error:.3g}, {score.width:.3g}" for score in scores)
            row = case.env, case.episodes, *shares, scores[0].refused, *cells
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()

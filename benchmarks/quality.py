"""python -m benchmarks.quality [TABLE...]: how near each learner's defaults come to the optimal values.

`OptimisticPlanning`'s bonuses were tuned without the `HELD_OUT` problems.
"""

import inspect
import sys
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

import rl_agents as rl
from rl_agents.cli.line_ups import line_up
from rl_agents.experiments.design import with_criterion
from rl_agents.learning.features.linear import DIVERGED
from rl_agents.problems import discount
from rl_envs import MDP
from rl_envs.registry import CATALOGUE
from rl_envs.wrappers import time_limit

SEEDS, STEPS = 20, 2_000_000
OFF_POLICY = rl.QLearning, rl.ExpectedSarsa, rl.DoubleQLearning, rl.DynaQ
OTHERS = (
    *(rl.MonteCarlo, rl.OffPolicyMonteCarlo, rl.Sarsa, rl.SarsaLambda, rl.QLambda, rl.TreeBackup),
    *(rl.PrioritizedSweeping, rl.Reinforce, rl.ActorCritic, rl.OptimisticPlanning),
)
SMALL = "Watermelon-v0", "GridWorld-v0"
TOY_TEXT = "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"
COMPARED = (
    *(rl.OptimisticPlanning, rl.QLearning, rl.DoubleQLearning),
    *(rl.SarsaLambda, rl.MonteCarlo, rl.OffPolicyMonteCarlo),
)
HELD_OUT = (
    *("NoisyGrid-v0", "WindyGrid-v0", "Maze-v0", "Racetrack-v0", "Forest-v0"),
    *("ExactBlackjack-v0", "AccessControl-v0", "Perishable-v0", "Taxi-v4"),
)
PREDICTORS = rl.MonteCarloPrediction, rl.TD, rl.TDLambda, rl.LambdaReturn, rl.TDC, rl.LSTD
MAZE_LEARNERS = {
    "Dyna-Q+": partial(rl.DynaQ, model="last", bonus=0.001, alpha=1),
    **{kind.__name__: kind for kind in (rl.DynaQ, rl.QLearning, rl.OptimisticPlanning)},
}
CHANGING: dict[str, tuple[str, dict[str, Any]]] = {
    "BlockingMaze-v0": ("mean_reward", MAZE_LEARNERS),
    "ShortcutMaze-v0": ("mean_reward", MAZE_LEARNERS),
    "DriftingBandit-v0": (
        "regret",
        {"`Bandit(alpha=0.1)`": partial(rl.Bandit, alpha=0.1), "Bandit": rl.Bandit},
    ),
    "ContextualBandit-v0": ("regret", {"LinUCB": rl.LinUCB, "LinearThompson": rl.LinearThompson}),
}
CLASSIC = {"MountainCar-v0": 200_000, "CartPole-v1": 200_000, "Acrobot-v1": 500_000}
LINEAR = rl.SarsaLambda, rl.QLambda, rl.ActorCritic, rl.QLearning, rl.MonteCarlo


def successes(
    learner: Any, make_env: Any, steps: int, within: float, seeds: int = SEEDS, **criterion: Any
) -> int:
    def near(seed: int) -> bool:
        env = make_env()
        value = rl.evaluate(env, learner(env, seed=seed).learn(steps).policy, **criterion).value
        return best - value <= within * abs(best)

    best = rl.solve(make_env(), **criterion).value
    return int(in_parallel(near, seeds).sum())


def in_parallel(function: Any, seeds: int = SEEDS) -> np.ndarray:
    return np.array(Parallel(-1, backend="threading")(map(delayed(function), range(seeds))))


def catalogue() -> None:
    print(f"\n| Problem | {' | '.join(kind.__name__ for kind in COMPARED)} |\n|---|{'--:|' * len(COMPARED)}")
    for name in *CATALOGUE, *TOY_TEXT:
        env = gym.make(name)
        mdp, gamma = MDP.from_env(env), discount(env, None)
        criterion: dict[str, Any] = {"gamma": gamma, "horizon": time_limit(env) if gamma == 1 else None}
        best, uniform = rl.solve(mdp, **criterion).value, rl.evaluate(mdp, "uniform", **criterion).value
        if best - uniform < 1e-6:  # there is nothing to choose
            continue
        every_step_costs = (mdp.mean_rewards[mdp.mask & ~mdp.terminal[:, None]] < 0).all()
        allowed = min(0.05 * (best - uniform), 0.1 * abs(best) if every_step_costs else np.inf)
        gaps = (best - in_parallel(partial(_value, learner, name, mdp, criterion)) for learner in COMPARED)
        counts = " | ".join(str(np.count_nonzero(each <= allowed)) for each in gaps)
        print(f"| {name}{' (held out)' * (name in HELD_OUT)} | {counts} |", flush=True)


def _value(learner: Any, name: str, mdp: MDP, criterion: dict[str, Any], seed: int) -> float:
    return rl.evaluate(mdp, learner(gym.make(name), seed=seed).learn(STEPS).policy, **criterion).value


def prediction() -> None:
    print(f"\n| RMS error of V | {' | '.join(kind.__name__ for kind in PREDICTORS)} |")
    print(f"|---|{'--:|' * len(PREDICTORS)}")
    for name in "ABChain-v0", "StudentChain-v0", "RandomWalk-v0", "LongWalk-v0", "Baird-v0":
        task, cells = line_up(gym.make(name)).task, []
        for kind in PREDICTORS:
            fits = "behaviour" in inspect.signature(kind).parameters or not task
            cells.append(_mean(name, with_criterion(kind, **task), "rms_error", 100_000) if fits else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def changing() -> None:
    print("\n| Problem | Measure | Learners |\n|---|---|---|")
    for name, (measure, agents) in CHANGING.items():
        cells = (f"{label} {_mean(name, maker, measure, 10_000)}" for label, maker in agents.items())
        print(f"| {name} | {measure} | {'; '.join(cells)} |", flush=True)


def _mean(name: str, maker: Any, measure: str, steps: int) -> str:
    try:
        mean = rl.compare(name, {"": maker}, steps=steps, checkpoints=1).scores(measure).to_numpy().mean()
    except ValueError as error:
        if str(error) != DIVERGED:
            raise
        return "diverges"
    return f"{mean:,.0f}" if mean >= 100 else f"{mean:.2g}"


def regret() -> None:
    river = partial(gym.make, "RiverSwim-v0", max_episode_steps=-1)
    print(
        "\n| Regret | RiverSwim, 10,000 steps | DeepSea 10, 1,000 episodes | DeepSea 20 |\n|---|--:|--:|--:|"
    )
    for learner in rl.OptimisticPlanning, rl.PosteriorSampling, rl.QLearning:
        agents, run = {"": learner}, partial(rl.compare, checkpoints=1)
        found = [run(river, agents, steps=10_000, seeds=100)]
        found += [
            run("DeepSea-v0", agents, episodes=1000, horizon=n, env_arguments={"size": n}) for n in (10, 20)
        ]
        means = " | ".join(f"{each.scores('regret').to_numpy().mean():,.0f}" for each in found)
        print(f"| {learner.__name__} | {means} |", flush=True)
    print()
    for sea in {"size": 50}, {"size": 20, "stochastic": True}:
        agents = {"": rl.OptimisticPlanning}
        results = rl.compare("DeepSea-v0", agents, episodes=10_000, checkpoints=1, env_arguments=sea)
        shares = results.scores("gap").to_numpy() / results.optimum
        print(f"DeepSea {sea}: {(shares == 0).sum()} of 20 optimal, the worst {shares.max():.1%} short")


def classic_control() -> None:
    def reaches(learner: Any, name: str, seed: int) -> bool:
        agent = learner(gym.make(f"melon/{name}"), seed=seed).learn(CLASSIC[name])
        return agent.greedy_returns(seed=1000 + seed).mean() >= gym.spec(name).reward_threshold

    headings = " | ".join(f"{name}, {steps:,} steps" for name, steps in CLASSIC.items())
    print(
        f"\nAt Gymnasium's threshold over 100 greedy episodes\n\n| Learner | {headings} |\n|---|--:|--:|--:|"
    )
    for learner in LINEAR:
        counts = [in_parallel(partial(reaches, learner, name)).sum() for name in CLASSIC]
        print(f"| {learner.__name__} | {' | '.join(map(str, counts))} |", flush=True)


def main() -> None:
    tables = {table.__name__: table for table in (catalogue, regret, prediction, changing, classic_control)}
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()

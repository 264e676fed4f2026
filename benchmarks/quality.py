"""python -m benchmarks.quality: how often each learner's defaults come near the optimal value.

A cell counts the seeds, of 20, whose greedy policy is that near when evaluated exactly. The defaults were
chosen on other seeds, and without looking at the problems in the last table.
"""

from functools import partial
from typing import Any

import gymnasium as gym
from joblib import Parallel, delayed

import rl_agents as rl
from rl_envs import MDP

SEEDS, STEPS = 20, 2_000_000
OFF_POLICY = rl.QLearning, rl.ExpectedSarsa, rl.DoubleQLearning, rl.DynaQ
OTHERS = (
    *(rl.MonteCarlo, rl.OffPolicyMonteCarlo, rl.Sarsa, rl.SarsaLambda, rl.QLambda, rl.TreeBackup),
    *(rl.PrioritizedSweeping, rl.Reinforce, rl.ActorCritic, rl.OptimisticPlanning),
)
SMALL = "Watermelon-v0", "GridWorld-v0"
TOY_TEXT = "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"
UNTUNED = "NoisyGrid-v0", "WindyGrid-v0", "DynaMaze-v0", "Garnet-v0", "Forest-v0", "Student-v0"
# A tenth of the steps that bettermdptools' default Q-learning needs to come within 5%.
FEW_STEPS = {"FrozenLake-v1": 6_400, "FrozenLake8x8-v1": 70_000, "Taxi-v4": 27_000}
CLASSIC = {"MountainCar-v0": 200_000, "CartPole-v1": 200_000, "Acrobot-v1": 500_000}
LINEAR = rl.SarsaLambda, rl.QLambda, rl.ActorCritic, rl.QLearning, rl.Sarsa, rl.MonteCarlo, rl.Reinforce


def make(name: str, **arguments: Any) -> gym.Env[Any, Any]:
    """Gymnasium's problems run as our environments, with their own models and time limits."""
    if name not in TOY_TEXT:
        return gym.make(name, **arguments)
    limit = gym.spec(name).max_episode_steps or -1
    return gym.make("Tabular-v0", mdp=MDP.from_env(gym.make(name)), max_episode_steps=limit)


def successes(
    learner: Any, make_env: Any, steps: int, within: float, seeds: int = SEEDS, **criterion: Any
) -> int:
    def near(seed: int) -> bool:
        env = make_env()
        value = rl.evaluate(env, learner(env, seed=seed).learn(steps).policy, **criterion).value
        return best - value <= within * abs(best)

    best = rl.solve(make_env(), **criterion).value
    return sum(Parallel(-1, backend="threading")(map(delayed(near), range(seeds))))


def table(
    title: str, learners: Any, problems: dict[str, tuple[Any, int]], within: float = 0.01, **criterion: Any
) -> None:
    print(f"\n{title}\n\n| Learner | {' | '.join(problems)} |\n|---|{'--:|' * len(problems)}")
    for learner in learners:
        counts = [successes(learner, *problem, within, **criterion) for problem in problems.values()]
        print(f"| {learner.__name__} | {' | '.join(map(str, counts))} |", flush=True)


def classic_control() -> None:
    def reaches(learner: Any, name: str, seed: int) -> bool:
        agent = learner(gym.make(f"melon/{name}"), seed=seed).learn(CLASSIC[name])
        return agent.greedy_returns(seed=1000 + seed).mean() >= gym.spec(name).reward_threshold

    headings = " | ".join(f"{name}, {steps:,} steps" for name, steps in CLASSIC.items())
    print(
        f"\nAt Gymnasium's threshold over 100 greedy episodes\n\n| Learner | {headings} |\n|---|--:|--:|--:|"
    )
    for learner in LINEAR:
        runs = ([delayed(reaches)(learner, name, seed) for seed in range(SEEDS)] for name in CLASSIC)
        counts = [sum(Parallel(-1, backend="threading")(each)) for each in runs]
        print(f"| {learner.__name__} | {' | '.join(map(str, counts))} |", flush=True)


def main() -> None:
    def long(*names: str) -> dict[str, tuple[Any, int]]:
        return {name.rpartition("-")[0]: (partial(make, name), STEPS) for name in names}

    title = "Within 1% after 2 million steps"
    table(title, OFF_POLICY, long(*SMALL, *TOY_TEXT))
    table(
        f"{title}, by the gain",
        [rl.DifferentialQLearning],
        long("AccessControl-v0", "RiverSwim-v0"),
        average=True,
    )
    few = {f"{name}, {steps:,} steps": (partial(make, name), steps) for name, steps in FEW_STEPS.items()}
    few["RiverSwim of 20 states, 20,000 steps"] = partial(make, "RiverSwim-v0", n=20), 20_000
    table("Within 5%", [rl.OptimisticPlanning], few, 0.05)
    table(title, OTHERS, long(*SMALL))
    table(f"{title}, on problems not tuned on", OFF_POLICY + OTHERS, long(*UNTUNED))
    classic_control()


if __name__ == "__main__":
    main()

"""The watermelon problem: planners and learners, all scored exactly (Zhou, chapter 16)."""

import importlib.util
from functools import partial

import gymnasium as gym

import rl_agents as rl
from benchmarks.report import Report
from rl_agents.cli.agents import parse
from rl_agents.cli.line_ups import line_up


def run(report: Report) -> None:
    env = gym.make("rl_envs:Watermelon-v0")
    for planner in rl.value_iteration, rl.policy_iteration:
        report.exact(f"V* by {planner.__name__}", planner(env).V, [2, 1.636364, 2, 0], 2e-6)
    report.exact(
        "V of the uniform policy", rl.evaluate(env, "uniform").V, [-54.082193, -71.207552, -63.276713, 0]
    )

    learners = rl.MonteCarlo, rl.OffPolicyMonteCarlo, rl.SarsaLambda, rl.QLearning
    defaults = {learner.__name__: learner for learner in learners}
    results = rl.compare(env, defaults, steps=100_000, seeds=report.runs(100), checkpoints=1)
    for name, gaps in results.scores("gap").items():
        report.sampled(f"gap of {name} with its defaults after 100,000 steps", gaps, 0, 0)

    # What `melon compare Watermelon-v0` draws.
    texts, steps, seeds, *_ = line_up(env)
    agents = {name: maker for text in texts for name, maker in parse(text, None, brief=True).items()}
    results = rl.compare(env, agents, steps=steps, seeds=report.runs(seeds), checkpoints=40, log=True)
    report.save(results.plot())

    if not report.quick and importlib.util.find_spec("stable_baselines3"):
        from stable_baselines3 import DQN, PPO

        deep = {
            cls.__name__.lower(): partial(cls, "MlpPolicy", gamma=0.9, device="cpu") for cls in (DQN, PPO)
        }
        results = rl.compare(
            env, {"q-learning": agents["q-learning"]} | deep, steps=20_480, seeds=5, log=True
        )
        print(results)  # no reference exists for these
        report.save(results.plot(), "_deep")

"""Two arms that pay with probability 0.4 and 0.2 (Zhou, figure 16.6)."""

from functools import partial

import rl_agents as rl
from benchmarks.report import Report

CASES: dict[str, tuple[rl.Explorer, float]] = {  # the explorer, and its mean reward over 3,000 pulls
    "epsilon=0.1": (rl.EpsilonGreedy(0.1), 0.388),
    "epsilon=0.01": (rl.EpsilonGreedy(0.01), 0.380),
    "softmax tau=0.1": (rl.Softmax(0.1), 0.377),
    "softmax tau=0.01": (rl.Softmax(0.01), 0.332),
    "exploit only": (rl.Greedy(), 0.332),
    "explore only": (rl.RoundRobin(), 0.300),
}


def run(report: Report) -> None:
    agents = {name: partial(rl.Bandit, explore=explore) for name, (explore, _) in CASES.items()}
    results = rl.compare("KArmedBandit-v0", agents, steps=3000, seeds=report.runs(1000), checkpoints=60)
    for name, rewards in results.scores("mean_reward").items():
        report.sampled(f"mean reward, {name}", rewards, CASES[name][1], 0.002)
    report.save(results.plot("mean_reward"))

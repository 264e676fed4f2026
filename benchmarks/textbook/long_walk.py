"""State aggregation on the 1,000-state random walk (Sutton and Barto, figures 9.1 and 9.2)."""

import gymnasium as gym
import numpy as np

import rl_agents as rl
from benchmarks.report import Report, lines

WALK = "rl_envs:LongWalk-v0"
# The limits of the two end groups' values, and the RMS error under the on-policy distribution.
MONTE_CARLO, TD = (-0.830053, 0.830053, 0.054377), (-0.693224, 0.730535, 0.116735)


def run(report: Report) -> None:
    env, groups, episodes = gym.make(WALK), rl.Aggregation(10), 100_000
    truth, shares = rl.evaluate(env, "uniform").V, rl.stationary_distribution(env, "uniform")
    agents = {
        "gradient Monte Carlo": rl.MonteCarloPrediction(
            env, features=groups, first_visit=False, alpha=2e-5, seed=0
        ),
        "semi-gradient TD": rl.TD(env, features=groups, alpha=rl.Harmonic(1000, start=0.1), seed=0),
        "LSTD": rl.LSTD(env, features=groups, seed=0),
    }
    for (name, agent), limits in zip(agents.items(), (MONTE_CARLO, TD, TD), strict=True):
        error = np.sqrt(shares @ (agent.learn(episodes=episodes).V - truth) ** 2)
        report.exact(f"{name}: the end groups, and the error", [*agent.weights[[0, -1]], error], limits, 0.02)
    curves = {"true value": truth} | {name: agent.V for name, agent in agents.items()}
    report.save(lines({"value": curves}, np.arange(1, 1001), xlabel="state"))

    alphas = [0.02, 0.05, *(k / 10 for k in range(1, 11))]
    makers = rl.grid(rl.TD, features=rl.Aggregation(20), n=[1, 2, 4, 8, 16, 64], alpha=alphas)
    results = rl.compare(WALK, makers, episodes=10, seeds=report.runs(50), checkpoints=10)
    best = results.summary(average=True)["rms_error"].idxmin()
    report.claim(f"an n between the extremes does best: {best}", 1 < results.variants[best][1]["n"] < 64)
    figure = results.plot_study(average=True)
    figure.axes[0].set(ylim=(0.24, 0.56), xscale="linear")
    report.save(figure, "_steps")

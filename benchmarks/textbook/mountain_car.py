"""Semi-gradient Sarsa with tile coding on the mountain car (Sutton and Barto, figures 10.1 and 10.2)."""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import rl_agents as rl
from benchmarks.report import Report, lines

ALPHAS = 0.1, 0.2, 0.5  # 8 times the step size of one tile


def sarsa(alpha: float, seed: int) -> rl.Sarsa:
    env = gym.make("rl_envs:melon/MountainCar-v0", max_episode_steps=-1)
    return rl.Sarsa(env, features=rl.TileCoding(8, 8), alpha=alpha, gamma=1, explore=rl.Greedy(), seed=seed)


def run(report: Report) -> None:
    position, velocity = np.meshgrid(np.linspace(-1.2, 0.5, 40), np.linspace(-0.07, 0.07, 40))
    agent, figure = sarsa(0.3, 0), Figure(figsize=(15, 3.4))
    for number, episodes in enumerate([0, 12, 104, 1000, 9000], 1):
        agent.learn(*([None, episodes - agent.episodes] if episodes else [428]))
        cost = -agent.values(np.stack([position, velocity], axis=-1)).max(axis=-1)
        axes = figure.add_subplot(1, 5, number, projection="3d")
        axes.plot_surface(position, velocity, cost, cmap="viridis")
        title = f"episode {episodes:,}" if episodes else "step 428"
        axes.set(title=title, xlabel="position", ylabel="velocity", xticks=[-1, 0], yticks=[-0.05, 0.05])
    figure.subplots_adjust(0.01, 0.1, 0.97, 0.92)
    report.exact("the greatest cost to go after 9,000 episodes", cost.max(), 120, 15)
    report.save(figure, "_costs")

    seeds = range(report.runs(100))
    curves = {
        f"alpha {alpha} / 8": np.mean([sarsa(alpha, s).learn(episodes=500).history.lengths for s in seeds], 0)
        for alpha in ALPHAS
    }
    means, last = np.array([(curve.mean(), curve[-50:].mean()) for curve in curves.values()]).T.round()
    report.claim(f"a larger alpha learns sooner: {means} steps an episode", means[0] > means[1] > means[2])
    report.claim(f"all end between 100 and 200 steps: {last}", ((last > 100) & (last < 200)).all())
    settings = {"xlabel": "episode", "yscale": "log", "ylim": (100, 1000)}
    report.save(lines({"steps per episode": curves}, range(1, 501), **settings))

"""python -m benchmarks.gallery redraws the pictures of the README and of docs/, apart from the textbook's."""

import io
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import rl_agents as rl
from rl_envs.registry import CATALOGUE

FOLDER = Path(__file__).parent.parent / "docs" / "images"
POSES = {"MountainCar-v0": [-0.1, 0], "CartPole-v1": [0.6, 0, 0.15, 0], "Acrobot-v1": [1.1, 1.2, 0, 0]}


def save(image: Image.Image, name: str) -> None:
    path = FOLDER / f"{name}.png"
    image.convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(path)


def save_figure(figure: Figure, name: str) -> None:
    figure.savefig(image := io.BytesIO(), format="png", dpi=min(80, 900 / figure.get_figwidth()))
    save(Image.open(image), name)


def learners() -> None:
    env = gym.make("NoisyGrid-v0")
    save_figure(rl.plot(env, rl.solve(env), show="Q"), "action_values")
    car = rl.SarsaLambda(gym.make("melon/MountainCar-v0"), seed=0).learn(steps=100_000)
    save_figure(rl.plot(car, surface=True), "cost_to_go")
    rl.animate(rl.QLearning(gym.make("CliffGrid-v0"), seed=0), steps=8000, frames=40).save(
        FOLDER / "learning.gif"
    )


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    learners()
    for name in CATALOGUE:
        env = gym.make(name)
        save_figure(rl.plot(env, rl.solve(env)), name.removesuffix("-v0"))

    env = gym.make("NoisyGrid-v0", render_mode="rgb_array")
    env.reset(seed=0)
    env.step(0)
    frame: Any = env.render()
    save(Image.fromarray(frame), "frame")

    for name in "BlockingMaze", "ShortcutMaze":
        halves = []
        for change_after in 1, 0:
            env = gym.make(f"{name}-v0", change_after=change_after, render_mode="rgb_array")
            env.reset(seed=0)
            halves.append(np.asarray(env.render()))
        save(Image.fromarray(np.hstack(halves)).reduce(2), name)

    for name, state in POSES.items():
        simulated: Any = gym.make(f"melon/{name}", render_mode="rgb_array").unwrapped
        simulated.state = state
        save(Image.fromarray(simulated.render()), name.partition("-")[0])


if __name__ == "__main__":
    main()

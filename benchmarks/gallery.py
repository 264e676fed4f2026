"""python -m benchmarks.gallery redraws the pictures of docs/catalogue.md and docs/environments.md."""

import io
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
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


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in CATALOGUE:
        env = gym.make(name)
        figure = rl.plot(env, rl.solve(env))
        figure.savefig(image := io.BytesIO(), format="png", dpi=min(80, 900 / figure.get_figwidth()))
        save(Image.open(image), name.removesuffix("-v0"))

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

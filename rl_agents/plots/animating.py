"""`rl.animate`."""

import zlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from rl_agents.learning.engine.learner import Learner
from rl_agents.plots import takes
from rl_agents.plots.animation import Animation
from rl_agents.plots.playing import copy_of, play
from rl_agents.plots.plotting import view_of, viewing
from rl_agents.plots.subjects import FiniteSubject, Subject, subject_of
from rl_agents.problems import Problem
from rl_agents.spaces import is_box
from rl_envs import checks
from rl_envs.drawing import View, style
from rl_envs.drawing.film import Film

MAX_FRAMES, EPISODE_STEPS = 1000, 200
FPS, EPISODE_FPS, MAX_FPS = 5, 3, 50  # browsers slow down a GIF that is any faster


@viewing
def animate(
    agent_or_problem: Learner | Problem,
    planner_or_policy: Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    frames: int = 50,
    seed: int | None = None,
    fps: float | None = None,
    show: str = "V",
    x: str | int | None = None,
    y: str | int | None = None,
    at: Mapping[Any, Any] | None = None,
    surface: bool = False,
) -> Animation:
    """Film a learner as it trains, a planner sweep by sweep, or one episode of a policy.

    The frames are `plot`'s pictures on one scale of colours. An episode on a Box is the environment's own
    rendering. The result has `save`, and shows itself in a notebook.

    - `agent_or_problem`: a learner, which ends just as after `learn(steps, episodes)`; or a problem.
    - `planner_or_policy`: with a problem, a planner such as `rl.value_iteration` or a `functools.partial` of
      one; or else a policy in any form that `evaluate` takes, which plays in a copy of the environment.
    - `steps`: how many more a learner takes; or the most that an episode takes, by default 200.
    - `episodes`: how many more a learner takes.
    - `frames`: the most frames that follow the first, for a learner or a planner. An episode has one a step.
    - `seed`: settles an episode.
    - `fps`: frames a second. The default is 5, or for an episode 3, or on a Box the environment's own.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("NoisyGrid-v0")
    >>> rl.animate(rl.QLearning(env, seed=0), steps=2000, frames=4).save("learning.gif")
    >>> rl.animate(env, rl.value_iteration, frames=4).captions[0]
    'Value iteration: sweep 0'
    >>> rl.animate(env, rl.solve(env), seed=0).save("episode.html")
    """
    first: Any = agent_or_problem
    second, view = planner_or_policy, view_of(show, x, y, at, surface)
    frames = checks.integer("frames", frames, 1, MAX_FRAMES)
    fps = None if fps is None else checks.number("fps", fps, 0.01, MAX_FPS)
    steps, episodes, seed = (
        None if number is None else checks.integer(name, number, 0)
        for name, number in [("steps", steps), ("episodes", episodes), ("seed", seed)]
    )
    if isinstance(first, Learner) == (second is not None):
        raise TypeError("animate takes a learner alone, or a problem and then a planner or a policy")
    if second is None:
        _refuse("a learner, which has its own", seed=seed)
        if steps is None and episodes is None:
            raise TypeError("to animate a learner, give a budget: steps=, episodes= or both")
        subject = subject_of(first.env, view, first)
        return _filmed(subject, takes.training(subject, first, steps, episodes, frames), fps or FPS)
    if takes.is_planner(second):
        _refuse("a planner", steps=steps, episodes=episodes, seed=seed)
        subject = FiniteSubject(first, view, needs_model=True)
        return _filmed(subject, takes.sweeps(subject, second, frames), fps or FPS)
    _refuse("one episode of a policy; to train a learner, pass it alone", episodes=episodes)
    steps = checks.integer("an episode's steps", EPISODE_STEPS if steps is None else steps, 1, MAX_FRAMES)
    if isinstance(first, gym.Env) and is_box(first):
        return _rendered(first, second, view, steps, seed, fps)
    subject = FiniteSubject(first, view, needs_model=False)
    return _filmed(subject, takes.episode(subject, second, steps, seed), fps or EPISODE_FPS)


def _refuse(kind: str, **options: Any) -> None:
    for name, given in options.items():
        if given is not None:
            raise TypeError(f"`{name}` does not apply to {kind}")


def _filmed(subject: Subject, shown: list[takes.Take], fps: float) -> Animation:
    captions = ["\n".join(filter(None, [take.caption, take.marks.heading])) for take in shown]
    frames = list({id(take.marks): take.marks._replace(heading="") for take in shown}.values())
    layouts = {id(take.layout): take.layout for take in shown}
    films = {key: Film(subject.draw(frames, layout), captions) for key, layout in layouts.items()}

    def frame(number: int) -> np.ndarray:
        take = shown[number]
        return films[id(take.layout)].frame(captions[number], take.marks, take.place)

    return Animation(captions, frame, fps)


def _rendered(
    env: gym.Env[Any, Any], policy: Any, view: View, steps: int, seed: int | None, fps: float | None
) -> Animation:
    if view != View():
        raise ValueError(
            "an episode on a Box is the environment's own rendering, so it takes no show, x, y or at"
        )
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        raise ValueError(
            f'an episode on a Box needs the render mode "rgb_array", which {env.unwrapped} lacks'
        )
    env, captions, packed = copy_of(env, "rgb_array"), [], []
    font = ImageFont.truetype(font_manager.findfont(style.FONT), 17)
    for caption, _, _ in play(env, policy, steps, seed):
        scene = Image.fromarray(env.unwrapped.render())  # type: ignore[arg-type]
        image = Image.new("RGBA", (max(scene.width, 360), scene.height + 52), "white")
        image.paste(scene, ((image.width - scene.width) // 2, 52))
        ImageDraw.Draw(image).text((image.width / 2, 6), caption, style.INK, font, "ma", align="center")
        captions.append(caption)
        packed.append(zlib.compress(image.tobytes(), 1))  # a thousand bare frames would take a gigabyte

    def frame(number: int) -> np.ndarray:
        return np.frombuffer(zlib.decompress(packed[number]), np.uint8).reshape(image.height, image.width, 4)

    return Animation(captions, frame, fps or min(env.metadata.get("render_fps") or FPS, MAX_FPS))

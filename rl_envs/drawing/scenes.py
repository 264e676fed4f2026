"""The frames of the control problems. A point is a complex number in the problem's units, with y upwards."""

import cmath
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from rl_envs.drawing.style import BLUE, GREEN, GREY, INK, ORANGE, RED

WIDTH, HEIGHT = 608, 400  # video codecs work in blocks of 16
FINER = 2  # Pillow does not smooth edges, so we draw larger and shrink


class Scene:
    """A white frame that shows `width` units across, around `centre`."""

    def __init__(self, centre: complex, width: float) -> None:
        self.centre, self.scale = centre, FINER * WIDTH / width
        self.image = Image.new("RGB", (FINER * WIDTH, FINER * HEIGHT), "white")
        self.pen = ImageDraw.Draw(self.image)

    def polygon(self, points: Iterable[complex], colour: str) -> None:
        if pixels := self._pixels(points):
            self.pen.polygon(pixels, colour)

    def bar(self, start: complex, end: complex, width: float, colour: str) -> None:
        side = cmath.rect(width / 2, cmath.phase(end - start)) * 1j
        self.polygon([start - side, start + side, end + side, end - side], colour)

    def disc(self, centre: complex, radius: float, colour: str) -> None:
        if pixels := self._pixels([centre - radius * (1 - 1j), centre + radius * (1 - 1j)]):
            self.pen.ellipse(pixels, colour)

    def frame(self) -> np.ndarray:
        return np.array(self.image.reduce(FINER))

    def _pixels(self, points: Iterable[complex]) -> list[tuple[float, float]]:
        """None at all for a shape far outside the frame, which Pillow could take very long to clip."""
        width, height = self.image.size
        offsets = [(point - self.centre) * self.scale for point in points]
        near = all(abs(offset) < 4 * width for offset in offsets)
        return [(width / 2 + z.real, height / 2 - z.imag) for z in offsets] if near else []


def mountain_car(car: Any, state: list[float]) -> np.ndarray:
    height = 0.36  # of the hills, which gravity's pull along them fixes only up to scale

    def ground(x: float) -> complex:
        return complex(x, height * math.sin(3 * x))

    scene = Scene(complex(car.left + car.right, 0.15) / 2, car.right - car.left + 0.2)
    surface = list(map(ground, np.linspace(car.left - 0.1, car.right + 0.1, 100).tolist()))
    scene.polygon([*surface, surface[-1] - 2j, surface[0] - 2j], GREY)
    top = ground(car.goal) + 0.2j
    scene.bar(ground(car.goal), top, 0.008, INK)
    scene.polygon([top, top - 0.07j, top + 0.1 - 0.035j], GREEN)
    at, ahead = ground(state[0]), cmath.rect(1, math.atan(3 * height * math.cos(3 * state[0])))
    scene.bar(at + (-0.07 + 0.05j) * ahead, at + (0.07 + 0.05j) * ahead, 0.05, BLUE)
    for axle in -0.04, 0.04:
        scene.disc(at + (axle + 0.02j) * ahead, 0.02, INK)
    return scene.frame()


def cart_pole(cart: Any, state: list[float]) -> np.ndarray:
    scene, position, end = Scene(0.6j, 2 * cart.max_position + 0.8), state[0], cart.max_position
    scene.bar(-end - 1 - 1j, end + 1 - 1j, 2, GREY)
    for limit in -end, end:
        scene.bar(limit, limit - 0.2j, 0.04, RED)
    scene.bar(position - 0.3 + 0.21j, position + 0.3 + 0.21j, 0.24, BLUE)
    for axle in -0.18, 0.18:
        scene.disc(position + axle + 0.08j, 0.08, INK)
    hinge = position + 0.33j
    scene.bar(hinge, hinge + cmath.rect(2 * cart.half_length, math.pi / 2 - state[2]), 0.07, ORANGE)
    scene.disc(hinge, 0.05, INK)
    return scene.frame()


def acrobot(links: Any, state: list[float]) -> np.ndarray:
    scene = Scene(0, 6.8)
    scene.bar(-4 + links.goal * 1j, 4 + links.goal * 1j, 0.025, GREEN)
    elbow = cmath.rect(1, state[0] - math.pi / 2)
    tip = elbow + cmath.rect(1, state[0] + state[1] - math.pi / 2)
    scene.bar(0, elbow, 0.14, BLUE)
    scene.bar(elbow, tip, 0.14, BLUE)
    for centre, radius, colour in (0, 0.11, INK), (elbow, 0.11, ORANGE), (tip, 0.07, BLUE):
        scene.disc(centre, radius, colour)
    return scene.frame()

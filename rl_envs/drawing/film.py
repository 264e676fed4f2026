"""The frames of an animation: a picture is laid out once, and each frame redraws only its contents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_envs.drawing import style
from rl_envs.drawing.picture import LINE, Marks, Picture

LONGEST_SIDE, DPI = 1280, 100


class Film:
    """`captions` are all that will be written above the picture."""

    def __init__(self, picture: Picture, captions: Sequence[str]) -> None:
        self.picture, self.figure = picture, picture.figure
        figure, self.lines = self.figure, 1 + max(caption.count("\n") for caption in captions)
        self.heading = figure.get_suptitle().splitlines()
        figure.set_figheight(figure.get_figheight() + (self.lines + 0.4) * LINE)
        figure.set_dpi(min(DPI, int(LONGEST_SIDE / figure.get_size_inches().max())))
        room = "\n".join(["lp"] * self.lines + self.heading)
        self.title = figure.suptitle(room, fontsize=12, color=style.INK, **style.font(room, *captions))
        self.marker = picture.new_marker()
        for artist in self.title, *self._contents():
            artist.set_animated(True)
        figure.canvas.draw()
        self.background = figure.canvas.copy_from_bbox(figure.bbox)

    def frame(self, caption: str, marks: Marks, place: tuple[int, int | None] | None) -> np.ndarray:
        """(height, width, 4) bytes, with a marker at the `place` of a state and the action that led to it."""
        self.picture.paint(marks)
        self.title.set_text(
            "\n".join([*(caption.split("\n") + [""] * self.lines)[: self.lines], *self.heading])
        )
        canvas = self.figure.canvas
        canvas.restore_region(self.background)
        renderer = canvas.get_renderer()
        for artist in *self._contents(), self.title:
            artist.draw(renderer)
        if found := place and self.picture.locate(*place):
            self.marker.set(data=([found[1]], [found[2]]), transform=found[0].transData)
            self.marker.draw(renderer)
        return np.array(canvas.buffer_rgba())

    def _contents(self) -> list[Any]:
        found: list[Any] = []
        for axes in self.picture.panels:
            if axes.name == "3d":  # its parts are put in order of depth as it is drawn
                found.append(axes)
            else:
                parts = [*axes.images, *axes.collections, *axes.lines, *axes.patches, *axes.texts]
                found += sorted(parts + [*axes.spines.values()] * axes.axison, key=lambda part: part.zorder)
        return found

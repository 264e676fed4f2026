"""The frames of a video: a model's picture, drawn once, under a mark and a caption that change."""

import weakref
from functools import lru_cache, partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from rl_envs.drawing import draw, style
from rl_envs.mdp import MDP

LONGEST_SIDE = 960  # pixels
CAPTION, LINE = 0.62, 0.26  # the heights of the caption and of one of its lines, in inches
Patch = tuple[tuple[slice, slice], np.ndarray]  # a part of the frame, and its pixels


class Frames:
    def __init__(self, mdp: MDP) -> None:
        self.mdp, self.picture = mdp, draw(mdp)
        self.figure: Any = self.picture.figure
        figure: Any = self.figure
        inches = figure.get_size_inches() + np.array([0, CAPTION])
        figure.set_dpi(int(min(96, LONGEST_SIDE / inches.max())))
        pixels = np.ceil(inches * figure.dpi / 16) * 16  # video codecs work in blocks of 16
        figure.set_size_inches((pixels + 0.01) / figure.dpi)
        figure.get_layout_engine().set(rect=(0, 0, 1, 1 - CAPTION * figure.dpi / pixels[1]))
        figure.canvas.draw()
        self.clean = figure.canvas.copy_from_bbox(figure.bbox)
        self.background = np.asarray(figure.canvas.buffer_rgba())[..., :3].copy()
        weak = weakref.proxy(self)  # a cycle would keep the model and the pixels until a full collection
        self.mark = lru_cache(256)(partial(Frames._mark, weak))
        self.line = lru_cache(256)(partial(Frames._line, weak))

    def draw(self, state: int, last: tuple[int, float] | None) -> np.ndarray:
        """The frame for `state`, after the `last` action and reward."""
        patches = [self.line(0, f"state {style.name(self.mdp.states, state)}")]
        if last:
            action, reward = style.name(self.mdp.actions, last[0], 20), style.paid(last[1], self.mdp.costs)
            patches.append(
                self.line(1, f"after action {action}, {'cost' if self.mdp.costs else 'reward'} {reward}")
            )
        if place := self.picture.locate(state, last[0] if last else None):
            patches.insert(0, self.mark(*place))
        frame = self.background.copy()
        for part, pixels in patches:
            frame[part] = pixels
        return frame

    def _line(self, number: int, text: str) -> Patch:
        y = 1 - (number + 0.95) * LINE / self.figure.get_figheight()
        artist = self.figure.text(0.5, y, text, ha="center", size=12, color=style.INK, **style.font(text))
        patch = self._patch(artist, 1)
        artist.remove()
        return patch

    def _mark(self, axes: Any, x: float, y: float) -> Patch:
        mark = self.picture.new_marker()
        mark.set(data=([x], [y]), transform=axes.transData)
        return self._patch(mark, 7)

    def _patch(self, artist: Artist, margin: int) -> Patch:
        canvas, height = self.figure.canvas, len(self.background)
        canvas.restore_region(self.clean)
        self.figure.draw_artist(artist)
        left, bottom, right, top = map(round, artist.get_window_extent().padded(margin).extents)
        part = slice(max(height - top, 0), height - bottom), slice(max(left, 0), right)
        return part, np.asarray(canvas.buffer_rgba())[part][..., :3].copy()

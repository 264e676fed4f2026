"""A finished animation, and its two kinds of file."""

import base64
import html
import io
import uuid
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np
from PIL import GifImagePlugin, Image

from rl_agents.plots.palette import COLOURS, Palette, packed
from rl_envs import checks
from rl_envs.files.atomic import FileName, replacing

SUFFIXES = ".gif", ".html"
LAST_FRAME = 2000  # milliseconds for which a GIF rests before it starts again


class Animation:
    """What `animate` returns. It has `frames`, as Pillow images, with their `captions`.

    - `captions`: the words above each frame.
    - `draw`: a function from a frame's number to its (height, width, 4) bytes.
    - `fps`: frames a second.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> film = rl.animate(rl.Sarsa(gym.make("NoisyGrid-v0"), seed=0), steps=1000, frames=2)
    >>> isinstance(film, rl.Animation), len(film.frames), film.captions[0]
    (True, 3, 'Sarsa: step 0, episode 0')
    """

    def __init__(self, captions: Sequence[str], draw: Callable[[int], np.ndarray], fps: float) -> None:
        self.captions, self.fps = [caption.strip() for caption in captions], fps
        self.frames: list[Image.Image] = []
        samples = {number: draw(number) for number in {0, len(captions) // 2, len(captions) - 1}}
        palette = Palette(list(samples.values()))
        before = ~packed(samples[0])
        numbers = np.empty(before.shape, np.uint8)
        for number in range(len(captions)):
            pixels = packed(samples[number] if number in samples else draw(number))
            changed, before = np.flatnonzero(pixels != before), pixels
            numbers.ravel()[changed] = palette.numbers(pixels.ravel()[changed])
            self.frames.append(Image.fromarray(numbers.copy()))
            self.frames[-1].putpalette(palette.colours.tobytes().ljust(3 * 256, b"\0"))

    def save(self, path: FileName) -> None:
        """Write a GIF that repeats, or a page with play, pause and a slider that needs no other file.

        - `path`: a .gif or .html file.
        """
        suffix = checks.choice("the animation's suffix", Path(path).suffix.lower(), SUFFIXES)
        with replacing(path) as temporary:
            temporary.write_bytes(b"".join(self._gif()) if suffix == ".gif" else self._page().encode())

    def _gif(self) -> Iterator[bytes]:
        """Each frame after the first holds only what has changed. Pillow's own search for that is slow."""
        yield from GifImagePlugin.getheader(self.frames[0].copy(), info={"loop": 0, "optimize": False})[0]
        before = np.full(self.frames[0].size[::-1], COLOURS, np.uint8)
        for frame in self.frames:
            now = np.asarray(frame)
            changed, before = now != before, now
            changed[0, 0] |= not changed.any()
            rows, columns = (np.flatnonzero(changed.any(axis=axis)) for axis in (1, 0))
            box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
            patch = Image.fromarray(np.where(changed[box], now[box], np.uint8(COLOURS)))
            duration = max(round(1000 / self.fps, -1), LAST_FRAME * (frame is self.frames[-1]))
            corner = int(columns[0]), int(rows[0])
            yield from GifImagePlugin.getdata(
                patch, corner, duration=duration, transparency=COLOURS, disposal=1
            )
        yield b";"

    def _page(self) -> str:
        head = '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n<title>Animation</title>\n'
        return f'{head}<link rel="icon" href="data:,">\n{self._player("player")}</html>\n'

    def _repr_html_(self) -> str:
        return self._player(f"player-{uuid.uuid4().hex}")  # a notebook may hold several

    def _player(self, name: str) -> str:
        images = []
        for frame, caption in zip(self.frames, self.captions, strict=True):
            frame.save(png := io.BytesIO(), "png", compress_level=3)
            source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
            # Where scripts may not run, as in an untrusted notebook, the last frame shows.
            style = "max-width: 100%" + "; display: none" * (frame is not self.frames[-1])
            images.append(f'<img alt="{html.escape(caption)}" style="{style}" src="{source}">')
        template = Template(resources.files(__package__).joinpath("player.html").read_text(encoding="utf-8"))
        size = {"width": self.frames[0].width, "last": len(images) - 1, "delay": round(1000 / self.fps)}
        return template.substitute(name=name, images="\n".join(images), **size)

    def __repr__(self) -> str:
        return (
            f"<Animation: {len(self.frames):,} frames of {self.frames[0].width} by {self.frames[0].height}>"
        )

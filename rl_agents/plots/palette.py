"""One palette for all the frames of an animation, so that no colour flickers."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

COLOURS = 255  # a GIF keeps the last number for "unchanged"
EXACT = 24  # so many of them, those that cover the most pixels, are kept exactly


def packed(frame: np.ndarray) -> np.ndarray:
    """(height, width): each RGBA pixel as one number."""
    return frame.view("<u4")[..., 0]


class Palette:
    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        pixels = np.concatenate([packed(frame).ravel()[::3] for frame in samples])
        colours, counts = np.unique(pixels, return_counts=True)
        # Weighing by the root of the area keeps enough colours for small parts, such as a colour bar.
        weighted = _rgb(np.repeat(colours, np.sqrt(counts).astype(int)))
        rest = (
            Image.fromarray(weighted[None]).quantize(COLOURS - EXACT, Image.Quantize.MAXCOVERAGE).getpalette()
        )
        exact = _rgb(colours[np.argsort(-counts)[:EXACT]])
        self.colours = np.concatenate([exact, np.array(rest, np.uint8).reshape(-1, 3)])[:COLOURS]
        self._nearest = np.zeros(2**24, np.uint8)  # 1 more than each colour's number, once it has been met

    def numbers(self, pixels: np.ndarray) -> np.ndarray:
        """The nearest colour to each packed pixel."""
        pixels = pixels & 0xFFFFFF
        new, own = np.unique(pixels[self._nearest[pixels] == 0]), self.colours.astype(np.float32)
        for part in np.array_split(new, 1 + len(new) // 300):  # larger products would wake BLAS's threads
            self._nearest[part] = 1 + ((own * own).sum(axis=1) - _rgb(part) @ (2 * own.T)).argmin(axis=1)
        return self._nearest[pixels] - 1


def _rgb(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3])

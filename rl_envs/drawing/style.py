"""What all pictures share: their colours, and how they write labels and numbers."""

import functools
import io
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY
INK, GREY = "#1a1a1a", "#d9d9d9"
# Values darken as they rise, but stay light enough to carry black text.
SHADES = ListedColormap(colormaps["YlGnBu"](np.linspace(0, 0.58, 256))).with_extremes(bad=GREY)
FONT = "DejaVu Sans"  # comes with Matplotlib
MINUS = "\N{MINUS SIGN}"


class Marks(NamedTuple):
    """What a solution or an agent adds to the picture of a model."""

    V: np.ndarray
    Q: np.ndarray | None = None
    chosen: np.ndarray | None = None  # (S, A) booleans
    kind: str = "chosen"  # what the chosen actions are, such as "optimal"
    measure: str = "value"  # what V and Q hold


class Picture(NamedTuple):
    figure: Figure
    # Where to mark a state that an action has led to: axes and a point in them, or None if it is not shown.
    locate: Callable[[int, int | None], tuple[Axes, float, float] | None]
    marker: float = 0.25  # the width of that mark, in inches
    ring: bool = False  # whether it goes around the point rather than on it


class Canvas(Figure):
    """A figure that a notebook can show although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def new_figure(width: float, height: float, note: str = "") -> Figure:
    """A figure at least wide enough for a caption, with a note of how to read it at the bottom."""
    width = max(width, 5.0)
    sentences = re.sub(r"(?<![.;]) ", "\N{NO-BREAK SPACE}", note)  # so that lines break between them
    lines = textwrap.wrap(sentences, int(width * 13))
    spacing = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08, compress=True)
    figure = Canvas((width, height + 0.17 * len(lines)), facecolor="white", layout=spacing)
    FigureCanvasAgg(figure)
    if lines:
        figure.supxlabel("\n".join(lines), fontsize=9, color="#555555", **font(note))
    return figure


def shading(values: np.ndarray) -> Normalize:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = 0 if high - low > 1e-9 * abs(high) else max(abs(high), 1)
    return Normalize(low - margin, high + margin)


def numbers(values: np.ndarray) -> list[str]:
    """The values as text, all with the decimals that give the largest three digits."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if largest >= 1e5 or 0 < largest < 1e-3:
        texts = [f"{value:.2g}" for value in values]
    else:
        decimals = max(0, 2 - int(np.floor(np.log10(largest or 1))))
        whole = np.allclose(values, values.round(), rtol=0, atol=0.5 * 10.0**-decimals)
        texts = [f"{value:z.{0 if whole else decimals}f}" for value in values]
    return [text.replace("-", MINUS).replace("inf", "\N{INFINITY}") for text in texts]


def signed(reward: float) -> str:
    return f"{reward:+.4g}".replace("-", MINUS) if reward else "0"


def paid(reward: float, costs: bool) -> str:
    """A reward with its sign, or the cost that it stands for."""
    return signed(-reward).removeprefix("+") if costs else signed(reward)


def name(labels: Sequence[Any], number: int, width: int = 40) -> str:
    """A label as one line of text. If no installed font can write it, its number stands in."""
    text = " ".join(str(labels[number]).split())
    text = text if len(text) <= width else f"{text[: width - 1]}\N{HORIZONTAL ELLIPSIS}"
    return text if all(map(_family, text)) else f"#{number}"


def font(*texts: str) -> dict[str, Any]:
    """The properties of a text that show it as it is: dollars are no mathematics, and each glyph is found."""
    others = {_family(character) for text in texts for character in text} - {FONT, None}
    return {"fontfamily": [FONT, *sorted(map(str, others))], "parse_math": False, "usetex": False}


def label_ticks(axis: Axis, labels: Sequence[Any], most: int = 12) -> None:
    """Name the positions 0, 1, ... on an axis, or round ones among them where there are more than `most`."""
    ticks: Any = range(len(labels))
    if len(labels) > most:
        first = labels[0] if isinstance(labels[0], int) and labels[-1] == labels[0] + len(labels) - 1 else 0
        rounded = MaxNLocator(min(most, 10), steps=[1, 2, 5, 10]).tick_values(first, first + len(labels) - 1)
        ticks = [int(tick) - first for tick in rounded if 0 <= tick - first < len(labels) and tick % 1 == 0]
    texts = [name(labels, tick, 24) for tick in ticks]
    crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts)) > 44  # type: ignore[attr-defined]
    axis.set_ticks(ticks, texts, rotation=90 * crowded, **font(*texts))


@functools.cache
def _family(character: str) -> str | None:
    """A font with this character. "Last Resort" has a box for every one, so it does not count."""
    if character == "\n":
        return FONT
    for family in sorted(font_manager.get_font_names(), key=lambda family: (family != FONT, family)):
        if "lastresort" not in family.replace(" ", "").lower():
            faces = [entry for entry in font_manager.fontManager.ttflist if entry.name == family]
            regular = min(faces, key=lambda face: (face.style != "normal", face.weight != 400))
            with suppress(OSError, RuntimeError):  # removed since Matplotlib listed it
                if font_manager.get_font(regular.fname).get_char_index(ord(character)):
                    return family
    return None

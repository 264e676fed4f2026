"""What all pictures share: their colours, and how they write labels and numbers."""

import functools
import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import Affine2D

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY
INK, GREY = "#1a1a1a", "#d9d9d9"
# Values darken as they rise, but stay light enough to carry black text.
SHADES = ListedColormap(colormaps["YlGnBu"](np.linspace(0, 0.58, 256))).with_extremes(bad=GREY)
HEAT = colormaps["viridis"].with_extremes(bad=GREY)  # where no text is written on it
FONT = "DejaVu Sans"  # comes with Matplotlib
MINUS = "\N{MINUS SIGN}"
DIGIT_HEIGHT = 0.73  # in that font, as a share of its size


class Canvas(Figure):
    """A figure that a notebook can show although pyplot does not know of it."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """With TrueType fonts in a PDF, since publishers reject Matplotlib's usual Type 3."""
        later = hasattr(fname, "savefig")  # a PdfPages embeds its fonts as it closes, by the user's settings
        with rc_context({} if later else {"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


class Numeral(Text):
    """A short centred text. In an animation it is put together from outlines, which is ten times quicker."""

    def draw(self, renderer: Any) -> None:
        if not self.get_animated():
            super().draw(renderer)
        elif text := self.get_text():
            place = Affine2D().scale(renderer.points_to_pixels(self.get_fontsize()))
            place.translate(*self.get_transform().transform(self.get_position()))
            pen = renderer.new_gc()
            pen.set_linewidth(0)
            pen.set_snap(False)
            renderer.draw_path(pen, _outline(text, self.get_fontweight()), place, to_rgba(INK))


def numeral(axes: Axes, x: float, y: float, text: str = "", **properties: Any) -> Numeral:
    written = Numeral(x, y, text, ha="center", va="center_baseline", color=INK, **properties)
    written.set(clip_on=False, in_layout=False)
    axes.add_artist(written)
    return written


def axes_of(ax: Any) -> tuple[Axes, ...]:
    """Those that a user gave as `ax`."""
    axes = () if ax is None else tuple(np.ravel(np.array(ax, object)))
    if ax is not None and not (axes and all(isinstance(each, Axes) for each in axes)):
        raise TypeError(f"ax must be Matplotlib axes or a list of them, not {ax!r:.80}")
    return axes


def entitle(axes: Axes, text: str) -> None:
    """Add a line to the title."""
    if text:
        text = "\n".join(filter(None, [axes.get_title(), text]))
        axes.set_title(text, fontsize=11, **font(text))


def label_axis(axis: Axis, text: str) -> None:
    axis.set_label_text(text := name([text], 0), **font(text))


def counts(values: np.ndarray) -> list[str]:
    """Whole numbers, as short as 950, 12k or 3.1M."""
    short = EngFormatter(sep="")
    return [f"{value:.0f}" if value < 1e4 else short(float(f"{value:.3g}")) for value in values]


def numbers(values: np.ndarray) -> list[str]:
    """The values as text, all with the decimals that give the largest three digits."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if largest >= 1e5 or 0 < largest < 1e-3:
        texts = [f"{value:.2g}" for value in values.tolist()]
    else:
        decimals = max(0, 2 - int(np.floor(np.log10(largest or 1))))
        whole = np.allclose(values, values.round(), rtol=0, atol=0.5 * 10.0**-decimals)
        texts = [f"{value:z.{0 if whole else decimals}f}" for value in values.tolist()]
    return [text.replace("-", MINUS).replace("inf", "\N{INFINITY}").replace("nan", "?") for text in texts]


def amount(value: float) -> str:
    """Four digits, or all the whole ones, as in 12,276."""
    return format(value, ",.0f" if 999.95 <= abs(value) < 1e15 else "z.4g").replace("-", MINUS)


def signed(reward: float) -> str:
    return "+" * int(reward > 0) + amount(reward)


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


@functools.lru_cache(4096)
def _outline(text: str, weight: Any) -> Path:
    """At size 1, centred on 0."""
    points, codes, widths = zip(*(_glyph(character, weight) for character in text), strict=True)
    lefts = np.repeat(np.cumsum(widths) - widths - sum(widths) / 2, list(map(len, codes)))
    vertices = np.concatenate(points)
    vertices[:, 0] += lefts
    return Path(vertices, np.concatenate(codes))


@functools.cache
def _glyph(character: str, weight: Any) -> tuple[np.ndarray, np.ndarray, float]:
    properties = font_manager.FontProperties(family=[FONT], weight=weight, size=1)
    points, codes = text_to_path.get_text_path(properties, character)
    one, two = (
        text_to_path.get_text_width_height_descent(character * n, properties, False)[0] for n in (1, 2)
    )
    centred = np.array(points) / text_to_path.FONT_SCALE - (0, DIGIT_HEIGHT / 2)
    return centred, np.array(codes, Path.code_type), two - one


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

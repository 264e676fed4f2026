"""One scale of colours, or of heights, for all the frames of a picture."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LogNorm, Normalize

from rl_envs.drawing import style
from rl_envs.drawing.picture import Marks, View


class Shading(NamedTuple):
    norm: Any
    extend: str = "neither"  # the end past which some values lie

    @classmethod
    def of(cls, frames: Sequence[Marks], view: View, shown: Any) -> "Shading":
        """For the states that `shown` picks."""
        low, high = span(marks.V[shown] for marks in frames)
        if view.show == "visits":  # a few states take most of them
            least = 10 ** np.floor(np.log10(max(low, 1)))
            return cls(LogNorm(least, max(high, 10 * least)))
        extend = "neither"
        if view.show == "Q":
            # A ruinous action, such as a step off a cliff, would leave one colour for all the others.
            least, most = span(marks.Q[shown] for marks in frames if marks.Q is not None)
            reach = (high - low) or np.inf
            if least < low - 2 * reach:
                least, extend = low - reach / 2, "min"
            if most > high + 2 * reach:
                most, extend = high + reach / 2, "max" if extend == "neither" else "both"
            low, high = least, most
        margin = 0 if high - low > 1e-9 * abs(high) else max(abs(high), 1)
        return cls(Normalize(low - margin, high + margin), extend)

    def colours(self, values: np.ndarray) -> np.ndarray:
        """Light ones, to write on."""
        return style.SHADES(self.norm(np.ma.masked_invalid(values)))

    def bar(self, panels: Sequence[Axes], shades: Colormap, label: str = "", **options: Any) -> None:
        bar = panels[0].figure.colorbar(
            ScalarMappable(self.norm, shades), ax=list(panels), label=label, extend=self.extend, **options
        )
        low, high = self.norm.vmin, self.norm.vmax
        if isinstance(self.norm, LogNorm):
            ticks = 10.0 ** np.arange(round(np.log10(low)), int(np.log10(high)) + 1)
            if high < 100 * low:
                ticks = np.outer(ticks, [1, 2, 5]).ravel()
                ticks = ticks[ticks <= high]
            bar.set_ticks(ticks.tolist(), labels=style.counts(ticks))
            bar.minorticks_off()


def span(tables: Iterable[np.ndarray]) -> tuple[float, float]:
    """The least and the greatest finite number, or zeros if there is none."""
    finite = (table[np.isfinite(table)] for table in tables)
    ends = [end for table in finite if table.size for end in (table.min(), table.max())]
    return min(ends, default=0), max(ends, default=0)

"""What every kind of picture takes and gives, and the figure that it is drawn in."""

import re
import textwrap
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from rl_envs.drawing import style
from rl_envs.layouts import Layout, Variables, fitting
from rl_envs.mdp import MDP
from rl_envs.model.labels import Combinations, Labels

LINE = 0.22  # the height of a line of a heading, in inches


class Board(NamedTuple):
    """The states and actions that a picture is about. There need be no model behind them."""

    states: Labels
    actions: Labels
    terminal: np.ndarray
    start: np.ndarray  # NaN if unknown
    layout: Layout | None = None
    model: MDP | None = None
    compass: Sequence[int] = (0, 1, 2, 3)  # on a grid, the actions that go up, right, down and left

    @classmethod
    def of(cls, mdp: MDP) -> "Board":
        layout = fitting(mdp.layout, mdp.n_states, mdp.n_actions)
        if layout is None and isinstance(mdp.states, Combinations):
            layout = Variables(mdp.states.names, tuple(map(tuple, mdp.states.values)))
        return cls(mdp.states, mdp.actions, mdp.terminal, mdp.start, layout, mdp)


class Marks(NamedTuple):
    """What a solution or an agent adds to a picture."""

    V: np.ndarray  # (S,) values, costs or counts
    Q: np.ndarray | None = None  # (S, A) of the same, not finite for a masked action
    chosen: np.ndarray | None = None  # (S, A) booleans
    kind: str = "chosen"  # what the chosen actions are, such as "optimal"
    measure: str = "value"  # what V and Q hold; empty if there are only actions to show
    heading: str = ""  # what else the reader must know, such as the step
    shares: np.ndarray | None = None  # (S, A): the probabilities of the chosen actions, if they are random
    unseen: np.ndarray | None = None  # (S,): where a learner has nothing but its initial values
    costs: bool = False  # whether less is better

    def as_costs(self, measure: str) -> "Marks":
        Q = None if self.Q is None else 0.0 - self.Q
        return self._replace(V=0.0 - self.V, Q=Q, measure=self.measure and measure, costs=True)

    def picked(self, cells: np.ndarray, live: np.ndarray) -> "Marks":
        """Those of the states in `cells`, in its shape. They are blank where not `live`, or unseen."""
        unseen = None if self.unseen is None else self.unseen[cells] & live
        known = live if unseen is None else live & ~unseen
        Q, chosen, shares = (
            None if table is None else np.where(known[..., None], table[cells], blank)
            for table, blank in [(self.Q, np.nan), (self.chosen, False), (self.shares, 0.0)]
        )
        V = np.where(known, self.V[cells], np.nan)
        return self._replace(V=V, Q=Q, chosen=chosen, shares=shares, unseen=unseen)


class View(NamedTuple):
    """What the user asked of a picture, as `rl.plot` describes it."""

    show: str = "V"
    x: Any = None
    y: Any = None
    at: Mapping[Any, Any] = {}
    surface: bool = False
    axes: tuple[Axes, ...] = ()
    preferred: Sequence[int] = ()  # the order in which variables go by panel, up and across, if unasked

    @property
    def slices(self) -> bool:
        return self.x is not None or self.y is not None or bool(self.at) or self.surface

    def write(self, values: np.ndarray) -> list[str]:
        return style.counts(values) if self.show == "visits" else style.numbers(values)

    def room(self) -> tuple[float, float]:
        """The width and height of the user's axes, in inches."""
        box, dpi = self.axes[0].bbox, self.axes[0].figure.dpi
        return box.width / dpi, box.height / dpi


class Picture(NamedTuple):
    """It is laid out for all the marks that it will ever show, so that they share its scale."""

    panels: Sequence[Axes]
    paint: Callable[[Marks], Any]  # shows one of those marks in place of the last
    # Where to mark a state that an action has led to: axes and a point in them, or None if it is not shown.
    locate: Callable[[int, int | None], tuple[Axes, float, float] | None]
    marker: float = 0.25  # the width of that mark, in inches
    ring: bool = False  # whether it goes around the point rather than on it

    @property
    def figure(self) -> Any:
        return self.panels[0].figure.figure  # the whole, if the axes are in a subfigure

    def new_marker(self) -> Line2D:
        """The mark of a state, which has yet to be given its place."""
        marker = Line2D(
            [], [], marker="o", markersize=72 * self.marker, mfc=style.RED, mec="white", figure=self.figure
        )
        if self.ring:
            marker.set(mfc="none", mec=style.ORANGE, mew=7)
        return marker


def sheet(
    view: View,
    size: tuple[float, float],
    headings: Sequence[str],
    note: str = "",
    shape: tuple[int, int] = (1, 1),
    count: int | None = None,
    solid: Container[int] = (),
    names: Sequence[str] = (),
) -> list[Axes]:
    """The user's axes, or else `count` new ones in `shape` over a `note` of how to read them.

    The panels whose numbers are in `solid` have three dimensions. `names` say what each shows.
    """
    count = count or shape[0] * shape[1]
    width = view.room()[0] if view.axes else max(size[0], 5.0)  # wide enough for a caption
    parts = "\n".join(headings).splitlines()
    heading = "\n".join(_wrapped(text, max(int(width * 11), 30)) for text in parts if text)
    if view.axes:
        if [axes.name == "3d" for axes in view.axes] != [number in solid for number in range(count)]:
            kinds = ('projection="3d"' if number in solid else "flat" for number in range(count))
            listed = (f"{name} ({kind})" for name, kind in zip(names or ["the picture"], kinds, strict=True))
            given = ", ".join("3D" if axes.name == "3d" else "flat" for axes in view.axes)
            raise ValueError(
                f"this picture needs {count} axes{', in this order' * (count > 1)}: {'; '.join(listed)}. "
                f"But ax has {len(view.axes)}: {given}"
            )
        style.entitle(view.axes[0], heading)
        return list(view.axes)

    sentences = re.sub(r"(?<![.;]) ", "\N{NO-BREAK SPACE}", note.strip())  # so that lines break between them
    lines = textwrap.wrap(sentences, int(width * 13))
    height = size[1] + 0.17 * len(lines) + LINE * len(heading.splitlines())
    spacing = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08, compress=not solid)
    figure = style.Canvas((width, height), facecolor="white", layout=spacing)
    FigureCanvasAgg(figure)
    if lines:
        figure.supxlabel("\n".join(lines), fontsize=9, color="#555555", **style.font(note))
    if heading:
        figure.suptitle(heading, fontsize=11, color=style.INK, **style.font(heading))
    places = figure.add_gridspec(*shape, width_ratios=[1.35 if i in solid else 1 for i in range(shape[1])])
    return [figure.add_subplot(places[i], projection="3d" if i in solid else None) for i in range(count)]


def _wrapped(text: str, width: int) -> str:
    """In lines of about the same length, none of which ends at an equals sign."""
    glued = text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    ways = (textwrap.wrap(glued, most, break_long_words=most == width) for most in range(1, width + 1))
    lines = min(ways, key=lambda lines: (max(map(len, lines)) > width, len(lines), max(map(len, lines))))
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")

"""A small model as states joined by labelled arrows. All lengths are in inches."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Polygon
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from rl_envs.drawing import routes, style
from rl_envs.drawing.picture import Marks, Picture, View, sheet
from rl_envs.drawing.scales import Shading
from rl_envs.drawing.style import INK
from rl_envs.layouts import Graph
from rl_envs.mdp import MDP

MAX_STATES, MAX_OUTCOMES, MAX_EDGES = 12, 200, 36
NAME_SIZE, LABEL_SIZE = 11, 9.5  # points


class Edge(NamedTuple):
    source: int
    target: int
    actions: list[int]  # those with the same chances and rewards share an arrow
    label: str


def draw(mdp: MDP, layout: Graph | None, frames: Sequence[Marks], view: View) -> Picture | None:
    """None if the model is too large or tangled to read this way."""
    if mdp.n_states > MAX_STATES or not mdp.stored or mdp.n_outcomes > MAX_OUTCOMES:
        return None
    edges, last = _edges(mdp, frames, view), frames[-1] if frames else None
    if len(edges) > MAX_EDGES:
        return None
    # Each text gets room for the longest that any frame makes it.
    every: Sequence[Marks | None] = frames if frames else (None,)
    names = zip(*(_names(mdp, marks, view) for marks in every), strict=True)
    radius = max(0.35, *(abs(_extent(max(name, key=len), NAME_SIZE)) / 2 + 0.05 for name in names))
    labels = list(zip(*(_labels(edges, marks, view) for marks in every), strict=True))
    if layout:
        positions = np.array([complex(*position) for position in layout.positions])
    else:  # clockwise on a ring, from the left
        turns = np.arange(mdp.n_states) / mdp.n_states
        positions = -np.exp(-2j * np.pi * turns) / (2 * np.sin(np.pi / mdp.n_states))
    sizes = [
        max((_extent(text, LABEL_SIZE) for text in set(label)), key=abs) + 0.08 + 0.04j for label in labels
    ]
    plan = routes.arrange(positions, radius, [edge[:2] for edge in edges], sizes)
    if plan is None:
        return None

    low, high = plan.bounds()
    size = (high - low).real + 0.2, (high - low).imag + 0.2
    (axes,) = sheet(view, size, [last.heading] if last else [], _note(mdp, last, view))
    axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect=1)
    axes.set_axis_off()
    zoom = min(np.divide(view.room(), size)) if view.axes else 1.0
    arrows, texts, discs = [], [], []
    for edge, path, spot in zip(edges, plan.paths, plan.labels, strict=True):
        single = len(edge.actions) == 1 and 1 < mdp.n_actions <= len(style.COLOURS)
        arrows.append(_arrow(axes, path, style.COLOURS[edge.actions[0]] if single else "#666666", zoom))
        texts.append(_write(axes, spot, edge.label, zoom * LABEL_SIZE))
        texts[-1].set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1.5 * zoom})
    for state, (centre, name) in enumerate(zip(plan.nodes, _names(mdp, None, view), strict=True)):
        colour = style.GREY if mdp.terminal[state] else "white"
        width = zoom * (3 if mdp.start[state] > 0 else 1)  # an unknown start is NaN
        discs.append(Circle((centre.real, centre.imag), radius, fc=colour, ec=INK, lw=width, zorder=2.5))
        axes.add_patch(discs[-1])
        texts.append(_write(axes, centre, name, zoom * NAME_SIZE))
    shading = Shading.of(frames, view._replace(show=view.show.replace("Q", "V")), ~mdp.terminal)

    def paint(marks: Marks) -> None:
        for text, words in zip(texts, _labels(edges, marks, view) + _names(mdp, marks, view), strict=True):
            text.set_text(words)
        for disc, colour, ends in zip(discs, shading.colours(marks.V), mdp.terminal, strict=True):
            if not ends:
                disc.set_facecolor("white" if tuple(colour) == to_rgba(style.GREY) else colour)
        if marks.chosen is not None and mdp.n_actions > 1:
            for edge, stress, text in zip(edges, arrows, texts, strict=False):
                stress(chosen := bool(marks.chosen[edge.source, edge.actions[0]]))
                text.set_color(INK if chosen else "#666666")

    nodes = plan.nodes
    return Picture([axes], paint, lambda s, _: (axes, nodes[s].real, nodes[s].imag), 2 * radius, ring=True)


def _names(mdp: MDP, marks: Marks | None, view: View) -> list[str]:
    names = [textwrap.fill(style.name(mdp.states, state), 14) for state in range(mdp.n_states)]
    if not (marks and marks.measure):
        return names
    symbol = "V =" if marks.measure == "value" else marks.measure
    return [f"{name}\n{symbol} {value}" for name, value in zip(names, view.write(marks.V), strict=True)]


def _labels(edges: list[Edge], marks: Marks | None, view: View) -> list[str]:
    labels = [edge.label for edge in edges]
    pairs = [edge.source for edge in edges], [edge.actions[0] for edge in edges]
    if marks and marks.shares is not None:
        taken = (
            f"\ntaken {100 * share:.3g}%" * bool(0 < share < 1) for share in marks.shares[pairs].round(3)
        )
        labels = list(map(str.__add__, labels, taken))
    if marks and marks.Q is not None and view.show != "V":
        form = "{}\ntried {}" if view.show == "visits" else "{}\nQ = {}"
        # Each gets its own digits, or a ruinous action would hide the differences between the good ones.
        labels = list(map(form.format, labels, (view.write(Q)[0] for Q in marks.Q[pairs][:, None])))
    return labels


def _edges(mdp: MDP, frames: Sequence[Marks], view: View) -> list[Edge]:
    # Actions share an arrow only if every frame says the same of them.
    tables = [
        part
        for marks in frames
        for part in (marks.chosen, marks.shares, marks.Q if view.show != "V" else None)
    ]
    said = np.stack([mdp.mask, *(part for part in tables if part is not None)], axis=-1)
    table, shared = mdp.outcomes, defaultdict(list)
    for state, action in np.argwhere(mdp.mask & ~mdp.terminal[:, None]).tolist():
        chances: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        pair = state * mdp.n_actions + action
        for outcome in range(table.offsets[pair], table.offsets[pair + 1]):
            chance, target, reward, ends = (column[outcome].item() for column in table[1:5])
            spread = table.spread[outcome] if len(table.spread) else 0
            text = style.paid(reward, mdp.costs) + f" \N{PLUS-MINUS SIGN} {spread:.3g}" * bool(spread)
            chances[target][text + ", ends" * bool(ends and not mdp.terminal[target])] += chance
        for target, rewards in chances.items():
            lines = (text if p > 1 - 1e-12 else f"{100 * p:.3g}%, {text}" for text, p in rewards.items())
            shared[state, target, "\n".join(lines), said[state, action].tobytes()].append(action)

    edges = []
    for (state, target, label, _), actions in shared.items():
        if mdp.n_actions > 1:
            few = len(actions) <= 3
            names = (
                ", ".join(style.name(mdp.actions, a) for a in actions) if few else f"{len(actions)} actions"
            )
            kind = "action " if few and isinstance(mdp.actions[0], int) else ""
            label = f"{textwrap.fill(kind + names, 16)}\n{label}"
        edges.append(Edge(state, target, actions, label))
    return edges


def _extent(text: str, size: float) -> complex:
    properties = FontProperties(family=style.font(text)["fontfamily"], size=size)
    lines = text.split("\n")
    width = max(
        text_to_path.get_text_width_height_descent(line or " ", properties, False)[0] for line in lines
    )
    return complex(width, 1.2 * size * len(lines)) / 72


def _write(axes: Axes, at: complex, text: str, size: float) -> Text:
    return axes.text(
        at.real, at.imag, text, ha="center", va="center", size=size, color=INK, **style.font(text)
    )


def _arrow(axes: Axes, path: np.ndarray, colour: str, zoom: float) -> Callable[[bool | None], None]:
    """Draw it, and give a function that makes it thick if it is chosen and thin if not."""
    (line,) = axes.plot([], color=colour, solid_capstyle="butt")
    axes.add_patch(tip := Polygon(np.zeros((3, 2)), fc=colour, ec="none"))

    def stress(chosen: bool | None) -> None:
        width, head = {None: (1.4, 0.13), True: (3, 0.18), False: (0.9, 0.11)}[chosen]
        shaft = path[: np.flatnonzero(abs(path - path[-1]) >= 0.8 * head)[-1] + 1]
        heading = (path[-1] - shaft[-1]) / abs(path[-1] - shaft[-1])
        corners = path[-1] + heading * head * np.array([0, -1 + 0.4j, -1 - 0.4j])
        shaft = np.append(shaft, path[-1] - 0.8 * head * heading)
        line.set(data=(shaft.real, shaft.imag), linewidth=zoom * width)
        tip.set_xy(np.column_stack([corners.real, corners.imag]))

    stress(None)
    return stress


def _note(mdp: MDP, marks: Marks | None, view: View) -> str:
    amount = "cost" if mdp.costs else "reward"
    parts = [f"Arrows: {'action, ' * (mdp.n_actions > 1)}probability if below 100%, {amount}."]
    if marks and marks.chosen is not None and mdp.n_actions > 1:
        parts.append(f"Thick arrows: {marks.kind if marks.shares is None else 'the policy'}.")
    if view.show == "Q":
        parts.append(f"Q: the action's {marks and marks.measure}, over all its outcomes.")
    if (mdp.start > 0).any():
        parts.append("Thick black ring: start.")
    if mdp.terminal.any():
        parts.append("Grey: end.")
    return " ".join(parts)

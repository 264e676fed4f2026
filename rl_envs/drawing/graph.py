"""A small model as states joined by labelled arrows. All lengths are in inches."""

import textwrap
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Polygon
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from rl_envs.drawing import routes, style
from rl_envs.drawing.style import INK, Marks, Picture
from rl_envs.layouts import Graph
from rl_envs.mdp import MDP

MAX_STATES, MAX_OUTCOMES, MAX_EDGES = 12, 200, 36
NAME_SIZE, LABEL_SIZE = 11, 9.5  # points


class Edge(NamedTuple):
    source: int
    target: int
    actions: list[int]  # those with the same chances and rewards share an arrow
    label: str


def draw(mdp: MDP, layout: Graph | None, marks: Marks | None) -> Picture | None:
    """None if the model is too large or tangled to read this way."""
    if mdp.n_states > MAX_STATES or not mdp.stored or mdp.n_outcomes > MAX_OUTCOMES:
        return None
    edges = _edges(mdp, marks)
    if len(edges) > MAX_EDGES:
        return None
    names = [textwrap.fill(style.name(mdp.states, state), 14) for state in range(mdp.n_states)]
    if marks:
        symbol = "cost" if mdp.costs else "V ="
        names = [
            f"{name}\n{symbol} {value}" for name, value in zip(names, style.numbers(marks.V), strict=True)
        ]
    radius = max(0.35, *(abs(_extent(name, NAME_SIZE)) / 2 + 0.05 for name in names))
    if layout:
        positions = np.array([complex(*position) for position in layout.positions])
    else:  # clockwise on a ring, from the left
        turns = np.arange(mdp.n_states) / mdp.n_states
        positions = -np.exp(-2j * np.pi * turns) / (2 * np.sin(np.pi / mdp.n_states))
    sizes = [_extent(edge.label, LABEL_SIZE) + 0.08 + 0.04j for edge in edges]
    plan = routes.arrange(positions, radius, [edge[:2] for edge in edges], sizes)
    if plan is None:
        return None

    low, high = plan.bounds()
    figure = style.new_figure((high - low).real + 0.2, (high - low).imag + 0.2, _note(mdp, marks))
    axes = figure.add_subplot(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect=1)
    axes.set_axis_off()
    for edge, path, spot in zip(edges, plan.paths, plan.labels, strict=True):
        chosen = None
        if marks and marks.chosen is not None and mdp.n_actions > 1:
            chosen = bool(marks.chosen[edge.source, edge.actions[0]])
        single = len(edge.actions) == 1 and 1 < mdp.n_actions <= len(style.COLOURS)
        _arrow(axes, path, style.COLOURS[edge.actions[0]] if single else "#666666", chosen)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        _write(axes, spot, edge.label, LABEL_SIZE).set(bbox=box, color="#666666" if chosen is False else INK)
    shades = ScalarMappable(style.shading(marks.V[~mdp.terminal]), style.SHADES) if marks else None
    for state, (centre, name) in enumerate(zip(plan.nodes, names, strict=True)):
        colour: Any = style.GREY if mdp.terminal[state] else "white"
        if marks and shades and not mdp.terminal[state] and np.isfinite(marks.V[state]):
            colour = shades.to_rgba(marks.V[state])
        width = 3 if mdp.start[state] else 1
        axes.add_patch(Circle((centre.real, centre.imag), radius, fc=colour, ec=INK, lw=width, zorder=2.5))
        _write(axes, centre, name, NAME_SIZE)
    nodes = plan.nodes
    return Picture(figure, lambda s, _: (axes, nodes[s].real, nodes[s].imag), 2 * radius, ring=True)


def _edges(mdp: MDP, marks: Marks | None) -> list[Edge]:
    table, shared = mdp.outcomes, defaultdict(list)
    for state, action in np.argwhere(mdp.mask & ~mdp.terminal[:, None]).tolist():
        chances: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        pair = state * mdp.n_actions + action
        for outcome in range(table.offsets[pair], table.offsets[pair + 1]):
            chance, target, reward, ends = (column[outcome].item() for column in table[1:5])
            spread = table.spread[outcome] if len(table.spread) else 0
            text = style.paid(reward, mdp.costs) + f" \N{PLUS-MINUS SIGN} {spread:.3g}" * bool(spread)
            chances[target][text + ", ends" * bool(ends and not mdp.terminal[target])] += chance
        chosen = marks and marks.chosen is not None and marks.chosen[state, action]
        for target, rewards in chances.items():
            lines = (text if p > 1 - 1e-12 else f"{100 * p:.3g}%, {text}" for text, p in rewards.items())
            shared[state, target, "\n".join(lines), chosen].append(action)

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


def _arrow(axes: Axes, path: np.ndarray, colour: str, chosen: bool | None) -> None:
    width, head = {None: (1.4, 0.13), True: (3, 0.18), False: (0.9, 0.11)}[chosen]
    shaft = path[: np.flatnonzero(abs(path - path[-1]) >= 0.8 * head)[-1] + 1]
    heading = (path[-1] - shaft[-1]) / abs(path[-1] - shaft[-1])
    corners = path[-1] + heading * head * np.array([0, -1 + 0.4j, -1 - 0.4j])
    shaft = np.append(shaft, path[-1] - 0.8 * head * heading)
    axes.plot(shaft.real, shaft.imag, color=colour, linewidth=width, solid_capstyle="butt")
    axes.add_patch(Polygon(np.column_stack([corners.real, corners.imag]), fc=colour, ec="none"))


def _note(mdp: MDP, marks: Marks | None) -> str:
    amount = "cost" if mdp.costs else "reward"
    parts = [f"Arrows: {'action, ' * (mdp.n_actions > 1)}probability if below 100%, {amount}."]
    if marks and marks.chosen is not None and mdp.n_actions > 1:
        parts.append(f"Thick arrows: {marks.kind}.")
    return " ".join([*parts, "Thick black ring: start.", *["Grey: end."] * bool(mdp.terminal.any())])

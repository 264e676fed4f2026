"""Route a graph's arrows around its nodes, and place their labels clear of both.

A point is a complex number, in inches. So is the size of a box: its width plus i times its height.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ALONG = np.linspace(0, 1, 121)
BENDS = sorted(np.arange(-8, 9) / 8, key=abs)  # of the control point, as a share of the way between nodes
GAPS = 1.35, 1.8, 2.4, 3.0  # between neighbouring nodes: the first that leaves room is taken
LANE = 0.5  # between arrows that join the same two nodes


class Plan(NamedTuple):
    nodes: np.ndarray
    radius: float
    paths: list[np.ndarray]
    labels: list[complex]
    sizes: Sequence[complex]

    def bounds(self) -> tuple[complex, complex]:
        """The lower left and upper right corners of it all, with a margin."""
        reach = (self.radius + 0.1) * (1 + 1j)
        corners = [np.array(self.labels) + side * np.array(self.sizes) / 2 for side in (-1, 1)]
        points = np.concatenate([self.nodes - reach, self.nodes + reach, *self.paths, *corners])
        low = complex(points.real.min(), points.imag.min())
        high = complex(points.real.max(), points.imag.max())
        return low - 0.05 - 0.05j, high + 0.05 + 0.05j


def arrange(
    positions: np.ndarray, radius: float, edges: Sequence[tuple[int, int]], sizes: Sequence[complex]
) -> Plan | None:
    """The tightest plan in which no label touches a node or another label, and fewest cover other arrows."""
    apart = abs(positions - positions[:, None])
    positions = positions / apart[apart > 0].min(initial=np.inf) if len(positions) > 1 else positions
    plans = []
    # In a narrower gap, labels would hide their arrows.
    least = min(GAPS[-1], 3 * max((size.imag for size in sizes), default=0))
    for gap in (gap for gap in GAPS if gap >= least):
        nodes = positions * (2 * radius + gap)
        paths = _paths(nodes, radius, edges, sizes)
        if placed := _labels(nodes, radius, paths, sizes):
            plans.append((placed[1], Plan(nodes, radius, paths, placed[0], sizes)))
            if placed[1] == 0:
                break
    return min(plans, key=lambda plan: plan[0])[1] if plans else None


def _paths(
    nodes: np.ndarray, radius: float, edges: Sequence[tuple[int, int]], sizes: Sequence[complex]
) -> list[np.ndarray]:
    bundles = defaultdict(list)
    for number, edge in enumerate(edges):
        bundles[min(edge), max(edge)].append(number)
    paths: dict[int, np.ndarray] = {}
    # Short arrows go first and loops last, each keeping clear of those before it.
    for a, b in sorted(bundles, key=lambda ends: abs(nodes[ends[0]] - nodes[ends[1]]) or np.inf):
        numbers, others = bundles[a, b], np.delete(nodes, [a, b])
        if a == b:
            for number in numbers:
                taken = np.concatenate([others, *paths.values()])
                paths[number] = _loop(nodes[a], radius, sizes[number], taken, nodes.mean())
            continue
        way = nodes[b] - nodes[a]
        across = 1j * way / abs(way)
        # Low labels can pass each other along their arrows. Tall ones need a whole lane each.
        lane = max(
            LANE, *((1.05 if sizes[n].imag > LANE else 0.75) * _reach(sizes[n], across) for n in numbers)
        )
        lanes = 2 * lane * (np.arange(len(numbers)) - (len(numbers) - 1) / 2) * across
        outward = 1 if ((nodes[a] + way / 2 - nodes.mean()) / across).real >= -1e-9 else -1
        options = [
            [
                _arc(nodes[a], nodes[a] + way * (0.5 - 1j * outward * bend) + shift, nodes[b], radius)
                for shift in lanes
            ]
            for bend in BENDS
        ]
        taken = np.concatenate([np.empty(0), *(path[::3] for path in paths.values())])
        best = min(options, key=lambda arcs: _clutter(np.concatenate(arcs), others, radius, taken))
        for number, path in zip(numbers, best, strict=True):
            paths[number] = path if edges[number][0] == a else path[::-1]
    return [paths[number] for number in range(len(edges))]


def _clutter(points: np.ndarray, nodes: np.ndarray, radius: float, taken: np.ndarray) -> tuple[int, int]:
    """How far a path runs through nodes, and alongside other paths for longer than a crossing."""
    alongside = (abs(points[::3, None] - taken) < 0.12).any(axis=1).sum()
    return int((abs(points[:, None] - nodes) < radius + 0.3).sum()), int(alongside) // 8


def _arc(start: complex, control: complex, end: complex, radius: float) -> np.ndarray:
    """The part of a parabola that lies between two nodes."""

    def curve(t: np.ndarray) -> np.ndarray:
        return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end

    t = np.linspace(0, 1, 500)
    outside = t[np.minimum(abs(curve(t) - start), abs(curve(t) - end)) >= radius + 0.02]
    return curve(outside[0] + ALONG * (outside[-1] - outside[0]))


def _loop(centre: complex, radius: float, size: complex, taken: np.ndarray, middle: complex) -> np.ndarray:
    """A loop on the side of a node with most room, and among those the side furthest from the middle."""
    sides = 1j * np.exp(2j * np.pi * np.arange(24) / 24)
    tips = centre + sides * (radius + 0.5)
    room = abs(tips[:, None] - taken).min(axis=1, initial=0.9 + abs(size) / 2)
    side = sides[np.argmax(room + 1e-3 * abs(tips - middle))]
    start, end = ((radius + 0.02) * np.exp(turn * 0.17j / radius) for turn in (1, -1))
    t, far = ALONG, radius + 0.85
    curve = (1 - t) ** 3 * start + 3 * t * (1 - t) * (far + (1 - 2 * t) * 0.75j) + t**3 * end
    return centre + side * curve


def _reach(size: complex, direction: complex) -> float:
    """A box's extent along a direction."""
    return abs(direction.real) * size.real + abs(direction.imag) * size.imag


def _distance(points: np.ndarray, size: np.ndarray | complex) -> np.ndarray:
    """From points to a box centred on 0."""
    outside = abs(points.real) - size.real / 2, abs(points.imag) - size.imag / 2
    return np.hypot(*np.maximum(outside, 0))


def _labels(
    nodes: np.ndarray, radius: float, paths: list[np.ndarray], sizes: Sequence[complex]
) -> tuple[list[complex], int] | None:
    """Each label's centre, on its path near the middle, and how many of them cover another path."""
    centres: dict[int, complex] = {}
    covering = 0
    heads = np.array([path[-1] for path in paths])
    # Short paths go first, since they have the fewest places for a label.
    for number in sorted(range(len(paths)), key=lambda i: abs(paths[i][0] - paths[i][-1])):
        path, size = paths[number], sizes[number]
        spots = path[sorted(range(0, len(path), 3), key=lambda i: abs(i - len(path) // 2))]
        if abs(path[0] - path[-1]) < 0.4:  # a loop is too small to carry its label, which goes beyond it
            side = spots[0] - (path[0] + path[-1]) / 2
            sides = side / abs(side) * np.exp(1j * np.array([0, 0.6, -0.6, 1.2, -1.2]))
            spots = spots[0] + sides * (_reach(size, sides) / 2 + 0.03)
        spots = spots[:, None]
        clear = (_distance(nodes - spots, size) > radius + 0.03).all(axis=1)
        clear &= (_distance(heads - spots, size) > 0.17).all(axis=1)
        boxes = size + np.array(sizes)[list(centres)]
        clear &= (_distance(np.array(list(centres.values())) - spots, boxes) > 0).all(axis=1)
        if not clear.any():
            return None
        others = np.concatenate([np.empty(0), *paths[:number], *paths[number + 1 :]])
        covered = np.where(clear, (_distance(others - spots, size) == 0).sum(axis=1), np.inf)
        centres[number] = spots[covered.argmin(), 0]
        covering += covered.min() > 0
    return [centres[number] for number in range(len(paths))], covering

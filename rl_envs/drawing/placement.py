"""Which state goes in which cell of a `Variables` layout."""

import itertools
import math
import operator

import numpy as np

from rl_envs.layouts import Variables
from rl_envs.model.labels import Combinations, Coordinates, Finder, Labels

MAX_ORDERS = 24  # every order of four variables


def state_cells(layout: Variables, states: Labels) -> np.ndarray:
    """The number of the state in each cell, or -1 where there is none, in the shape of the layout."""
    count = math.prod(layout.shape)
    if isinstance(states, Combinations):
        if layout.names == states.names and layout.values == tuple(map(tuple, states.values)):
            return np.arange(count).reshape(layout.shape)
        if sorted(layout.names) == sorted(states.names):
            order = [layout.names.index(name) for name in states.names]
            numbers = (
                states.find(tuple(cell[at] for at in order)) for cell in itertools.product(*layout.values)
            )
            return np.reshape([-1 if number is None else number for number in numbers], layout.shape)
    elif isinstance(states, (range, Coordinates)) and count <= len(states):  # positions, not values
        return np.arange(count).reshape(layout.shape)
    found = _by_label(layout, states)
    # Labels that fit only in part may be other names for the layout's values, in the layout's order.
    if (found < 0).any() and count <= len(states) and _in_step(layout, states[:count]):
        return np.arange(count).reshape(layout.shape)
    if (found < 0).all():
        raise ValueError(
            f"the layout of {', '.join(layout.names)} does not fit the {len(states)} states: it has "
            f"{count} cells, and none for a label such as {states[0]!r}"
        )
    return found.reshape(layout.shape)


def _by_label(layout: Variables, states: Labels) -> np.ndarray:
    """Labels may list the variables in another order than the layout, so take the one that fits most."""
    finder, best = Finder(states), np.full(math.prod(layout.shape), -1)
    for order in itertools.islice(itertools.permutations(range(len(layout.values))), MAX_ORDERS):
        labels = map(operator.itemgetter(*order), itertools.product(*layout.values))
        found = np.array([-1 if number is None else number for number in map(finder.find, labels)])
        if (found >= 0).sum() > (best >= 0).sum():
            best = found
        if (best >= 0).sum() == min(len(best), len(states)):
            break
    return best


def _in_step(layout: Variables, labels: Labels) -> bool:
    """Whether each part of the labels, laid out in order, changes along one axis at most."""
    if not all(isinstance(label, tuple) and len(label) == len(layout.shape) for label in labels):
        return not isinstance(labels[0], tuple) or len(labels[0]) != len(layout.shape)
    for part in zip(*labels, strict=True):
        grid = np.fromiter(part, object).reshape(layout.shape)
        if sum((grid != grid.take([0], axis)).any() for axis in range(grid.ndim)) > 1:
            return False
    return True

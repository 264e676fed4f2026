"""The features of every state of a finite problem, worked out once."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.features.coders import Scale, coder_of, constant_weights
from rl_agents.learning.features.kinds import Aggregation, Bins
from rl_agents.learning.features.linear import FeatureRows
from rl_envs.jit import Kernel
from rl_envs.model.labels import Labels

MAX_ENTRIES = 3 * 10**8  # states times active features


class Basis(NamedTuple):
    rows: FeatureRows
    size: int  # the number of features
    constant: np.ndarray | None  # the weights that make every value 1, if there are such


def basis_of(features: Any, states: Labels) -> Basis:
    if isinstance(features, Bins):
        raise TypeError("Bins cuts up a Box. For finite observations, use Aggregation or TileCoding")
    if isinstance(features, Aggregation):
        return _grouped(features.groups, len(states))
    if isinstance(features, (np.ndarray, list)) or type(features) is tuple:
        return _listed(np.asarray(features), len(states))
    points = _coordinates(states)
    coder = coder_of(features, points.shape[1])
    if len(states) * coder.active > MAX_ENTRIES:
        raise ValueError(f"{features} on {len(states):,} states is past the limit of {MAX_ENTRIES:,} entries")
    scale = Scale.of(features, points.min(axis=0), points.max(axis=0))
    return Basis(encoded(coder, scale, points), coder.size, constant_weights(coder))


def encoded(coder: Any, scale: Scale, observations: np.ndarray) -> FeatureRows:
    rows = FeatureRows.blank(len(observations), coder.active)
    _encode(coder, scale, observations, rows)
    return rows


@Kernel
def _encode(coder: Any, scale: Scale, observations: np.ndarray, rows: FeatureRows) -> None:
    for row in range(len(observations)):
        scale.apply(observations[row])
        coder.write(observations[row], scale.unit, rows.numbers[row], rows.value[row])
        rows.measure(row)


def _coordinates(states: Labels) -> np.ndarray:
    """Labels that are numbers or tuples of them, as a grid's cells are. Others go by their positions."""
    try:
        points = np.array(list(states), float).reshape(len(states), -1)
    except (TypeError, ValueError):
        points = np.full((1, 1), np.nan)
    return points if np.isfinite(points).all() else np.arange(len(states), dtype=float)[:, None]


def _grouped(groups: Any, n_states: int) -> Basis:
    if not np.ndim(groups):
        groups = np.arange(n_states) * min(groups, n_states) // n_states
    if groups.shape != (n_states,):
        raise ValueError(
            f"groups must be a number, or a label for each of {n_states} states, not {groups.shape}"
        )
    rows, size = FeatureRows.blank(n_states, 1), int(groups.max()) + 1
    rows.numbers[:, 0], rows.value[:], rows.longest["square"] = groups, 1.0, 1.0
    return Basis(rows, size, np.ones(size))


def _listed(table: np.ndarray, n_states: int) -> Basis:
    shaped = table.ndim == 2 and len(table) == n_states and table.dtype.kind in "biuf"
    if not (shaped and np.isfinite(table).all() and table.any()):
        raise ValueError(
            f"an array of features must have {n_states} rows of finite numbers, one for each state and not "
            f"all 0, but this is {table.dtype} of shape {table.shape}. Each action gets weights of its own"
        )
    table = table.astype(float)
    index = np.argsort(table == 0, axis=1, kind="stable")[:, : np.count_nonzero(table, axis=1).max()]
    rows = FeatureRows.blank(*index.shape)
    rows.numbers[:], rows.value[:] = index, np.take_along_axis(table, index, axis=1)
    rows.longest["square"] = (rows.value**2).sum(axis=1).max()
    totals = table.sum(axis=1)
    if totals[0] and (totals == totals[0]).all():
        return Basis(rows, table.shape[1], np.full(table.shape[1], 1 / totals[0]))
    flat = np.flatnonzero((table == table[0]).all(axis=0) & (table[0] != 0))
    constant = np.eye(1, table.shape[1], flat[0])[0] / table[0, flat[0]] if len(flat) else None
    return Basis(rows, table.shape[1], constant)

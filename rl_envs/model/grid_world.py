"""Turn a map into the arguments of `MDP.from_outcomes`, for GridWorld-v0 and for map files alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rl_envs import checks
from rl_envs.layouts import Cell
from rl_envs.model.constructors import COLUMNS, Arguments, check_size
from rl_envs.model.labels import Coordinates
from rl_envs.model.maps import read_map

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
CLIFF_REWARD = -100
GoalReward = float | Sequence[float] | Mapping[Cell, float]


def grid_arguments(
    layout: str | Iterable[str],
    slip: float = 0.0,
    step_reward: float = -1.0,
    goal_reward: GoalReward = 0.0,
    hole_reward: float = -100.0,
    bump_reward: float = 0.0,
    wind: Sequence[int] = (),
    jumps: Iterable[tuple[Cell, Cell, float]] = (),
    gamma: float = 1.0,
    slip_back: bool = False,
) -> Arguments:
    """The catalogue's `grid_world` explains the parameters, and has the same defaults."""
    grid = read_map(layout, wind, jumps)
    slip = checks.number("slip", slip, 0, 1)
    cells, width = grid.letters.ravel(), grid.shape[1]
    floor = np.isin(cells, [b".", b"F", b"S"])
    starts = cells == b"S" if b"S" in cells else floor
    if not starts.any():
        raise ValueError("layout has no cell to start in: add an S or a floor cell")

    # By cell and direction of travel: where the move ends and what it pays.
    state = np.arange(len(cells), dtype=np.int32)[:, None]
    target = _targets(grid.letters == b"#", grid.wind)
    on_entering = np.full(len(cells), checks.number("step_reward", step_reward))
    on_entering[cells == b"G"] += _goal_rewards(goal_reward, grid.letters)
    on_entering[cells == b"H"] += checks.number("hole_reward", hole_reward)
    on_entering[cells == b"C"] = CLIFF_REWARD
    reward = on_entering[target] + checks.number("bump_reward", bump_reward) * (target == state)
    for (row, column), (to_row, to_column), paid in grid.jumps:
        target[row * width + column], reward[row * width + column] = to_row * width + to_column, paid

    action = np.arange(4)[:, None]
    slips = [-1, 1, 2] if checks.flag("slip_back", slip_back) else [-1, 1]
    turns, chance = ([0, *slips], [1 - slip] + [slip / len(slips)] * len(slips)) if slip else ([0], [1.0])
    travel = (action + turns) % 4
    columns: Any = [state[..., None], action, target[:, travel], np.array(chance), reward[:, travel]]
    del target, reward
    if b"C" in cells:
        falls = (cells == b"C")[columns[2]] & floor[:, None, None]
        columns = _restarted(columns, falls, np.flatnonzero(starts))
    return dict(zip(COLUMNS, columns, strict=False)) | {
        "states": Coordinates(grid.shape),
        "actions": MOVES,
        "gamma": gamma,
        "start": starts / starts.sum(),
        "terminal": ~floor,
        "layout": grid,
    }


def _goal_rewards(given: Any, letters: np.ndarray) -> float | list[float]:
    """One reward for all goals, or one for each in reading order."""
    if isinstance(given, str) or not hasattr(given, "__len__"):
        return checks.number("goal_reward", given)
    goals = [tuple(cell) for cell in np.argwhere(letters == b"G").tolist()]
    by_cell = isinstance(given, Mapping)
    if not (set(given) == set(goals) if by_cell else np.shape(given) == (len(goals),)):
        cells = checks.listing(list(map(str, goals))) or "there are none"
        raise ValueError(f"goal_reward must be a number, or one for each goal ({cells}), not {given!r:.60}")
    return [checks.number("each goal_reward", paid) for paid in (map(given.get, goals) if by_cell else given)]


def _targets(wall: np.ndarray, wind: Sequence[int]) -> np.ndarray:
    """(cells, 4): where each move ends. It goes sideways first, then up or down until something stops it."""
    height, width = wall.shape
    row, column = np.arange(height)[:, None], np.arange(width)
    highest = np.maximum.accumulate(np.where(wall, row + 1, 0))
    lowest = np.minimum.accumulate(np.where(wall, row - 1, height - 1)[::-1])[::-1]
    push = np.array([max(-height, min(up, height)) for up in wind or [0]])
    target = np.empty((*wall.shape, 4), dtype=np.int32)
    for direction, (down, right) in enumerate(MOVES.values()):
        beside = np.clip(column + right, 0, width - 1)
        beside = np.where(wall[row, beside], column, beside)
        to_row = np.clip(row + down - push, highest[row, beside], lowest[row, beside])
        target[..., direction] = np.where(wall, row * width + column, to_row * width + beside)
    return target.reshape(-1, 4)


def _restarted(columns: list[np.ndarray], falls: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
    """The outcomes with each fall from the cliff replaced by one outcome for each start."""
    fallen = int(falls.sum())
    check_size(falls.size + fallen * len(starts))
    copies = np.where(falls, len(starts), 1).ravel()
    state, action, target, chance, reward, falls = (
        np.repeat(column, copies) for column in np.broadcast_arrays(*columns, falls)
    )
    target[falls] = np.tile(starts, fallen)
    chance[falls] /= len(starts)
    return [state, action, target, chance, reward]

"""Grid worlds. `grid_world` builds them all."""

from collections.abc import Iterable, Sequence

import numpy as np

from rl_envs import checks
from rl_envs.catalogue.common import check_size, generator
from rl_envs.catalogue.maps import MAX_CELLS, random_maze, read_map
from rl_envs.layouts import Cell
from rl_envs.mdp import MDP
from rl_envs.model.labels import Coordinates

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
CLIFF_REWARD = -100


def grid_world(
    layout: str | Iterable[str] = ("G...", "....", "....", "...G"),
    slip: float = 0.0,
    step_reward: float = -1.0,
    goal_reward: float = 0.0,
    hole_reward: float = -100.0,
    bump_reward: float = 0.0,
    wind: Sequence[int] = (),
    jumps: Iterable[tuple[Cell, Cell, float]] = (),
    gamma: float = 1.0,
) -> MDP:
    """Walk on a map. The default is Sutton and Barto's example 4.1.

    State `row * width + column`; actions up, right, down and left. Cells are `.` or `F` floor, `#` wall, `S`
    start, `G` goal, `H` hole and `C` cliff. With no `S`, any floor cell starts. A goal or a hole ends the
    episode; a cliff pays -100 in all and returns to the start. Walls and cliffs keep their index, as
    terminal states that are never entered.

    A move slips to one side or the other with probability `slip` in all. It pays `step_reward`, plus
    `goal_reward` or `hole_reward` on entering one, plus `bump_reward` if it gets nowhere. `wind` gives each
    column's upward push on a move that starts there. `jumps` lists (from, to, reward): every action in the
    first cell leads to the second and pays that reward in all.
    """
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
    on_entering[cells == b"G"] += checks.number("goal_reward", goal_reward)
    on_entering[cells == b"H"] += checks.number("hole_reward", hole_reward)
    on_entering[cells == b"C"] = CLIFF_REWARD
    reward = on_entering[target] + checks.number("bump_reward", bump_reward) * (target == state)
    for (row, column), (to_row, to_column), paid in grid.jumps:
        target[row * width + column], reward[row * width + column] = to_row * width + to_column, paid

    action = np.arange(4)[:, None]
    turns, chance = ([0, -1, 1], [1 - slip, slip / 2, slip / 2]) if slip else ([0], [1.0])
    travel = (action + turns) % 4
    columns: list[np.ndarray] = [
        state[..., None],
        action,
        target[:, travel],
        np.array(chance),
        reward[:, travel],
    ]
    del target, reward
    if b"C" in cells:
        falls = (cells == b"C")[columns[2]] & floor[:, None, None]
        columns = _restarted(columns, falls, np.flatnonzero(starts))
    return MDP.from_outcomes(
        *columns,
        states=Coordinates(grid.shape),
        actions=MOVES,
        gamma=gamma,
        start=starts / starts.sum(),
        terminal=~floor,
        layout=grid,
    )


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


def jump_grid() -> MDP:
    """Sutton and Barto, example 3.5. Two cells jump, for 10 and for 5; a bump pays -1; gamma is 0.9."""
    jumps = [((0, 1), (4, 1), 10.0), ((0, 3), (2, 3), 5.0)]
    return grid_world(["....."] * 5, step_reward=0, bump_reward=-1, jumps=jumps, gamma=0.9)


def noisy_grid(slip: float = 0.2, step_reward: float = -0.04, gamma: float = 1.0) -> MDP:
    """Russell and Norvig's 4x3 world, with exits that pay +1 and -1."""
    return grid_world(["...G", ".#.H", "S..."], slip, step_reward, 1, -1, gamma=gamma)


def windy_grid(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 6.5. An upward wind blows between start and goal; each step pays -1."""
    rows = ["." * 10] * 3
    return grid_world([*rows, "S......G..", *rows], slip, wind=[0, 0, 0, 1, 1, 1, 2, 2, 1, 0])


def cliff_grid(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 6.6. The shortest way to the goal runs along a cliff; each step pays -1."""
    return grid_world(["." * 12] * 3 + ["SCCCCCCCCCCG"], slip)


def dyna_maze(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 8.1. Only the goal pays, 1, and gamma is 0.95."""
    rows = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
    return grid_world(rows, slip, step_reward=0, goal_reward=1, gamma=0.95)


def maze(
    height: int = 11,
    width: int = 11,
    seed: int | None = 0,
    loops: float = 0.0,
    slip: float = 0.0,
    step_reward: float = -1.0,
    goal_reward: float = 0.0,
    gamma: float = 1.0,
) -> MDP:
    """A random maze from the top left to the bottom right. Odd sides look best.

    There is one way through, unless `loops`, the chance that an inner wall is opened, adds more.
    """
    height, width = checks.integer("height", height, 1), checks.integer("width", width, 1)
    checks.integer("height * width", height * width, 2, MAX_CELLS)
    rows = random_maze(height, width, checks.number("loops", loops, 0, 1), generator(seed))
    return grid_world(rows, slip, step_reward, goal_reward, gamma=gamma)

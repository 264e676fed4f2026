"""Make the map of a random maze."""

import numpy as np


def random_maze(height: int, width: int, loops: float, rng: np.random.Generator) -> list[str]:
    """A map with S at the top left, G at the bottom right, and a way from S to every floor cell.

    Rooms lie at even rows and columns. A depth-first walk joins them into a tree, and then each wall left
    between two rooms is opened with probability `loops`.
    """
    # A border of cells that count as seen keeps the walk inside.
    unseen = np.zeros((height + 4, width + 4), dtype=np.uint8)
    unseen[2:-2:2, 2:-2:2] = 1
    floor, waiting, stride = bytearray(unseen), bytearray(unseen), width + 4
    moves, draws = (-stride, 1, stride, -1), iter(rng.random(int(unseen.sum())).data)
    path = [2 * stride + 2]
    waiting[path[0]] = 0
    while path:
        here = path[-1]
        if ways := [move for move in moves if waiting[here + 2 * move]]:
            move = ways[int(next(draws) * len(ways))]
            floor[here + move], waiting[here + 2 * move] = 1, 0
            path.append(here + 2 * move)
        else:
            path.pop()

    is_floor = np.frombuffer(floor, dtype=bool).reshape(unseen.shape)[2:-2, 2:-2]
    for doors in is_floor[::2, 1:-1:2], is_floor[1:-1:2, ::2]:
        doors |= rng.random(doors.shape) < loops
    is_floor[(height - 1) // 2 * 2 :, (width - 1) // 2 * 2 :] = True  # an even side ends past the last room
    cells = np.where(is_floor, b".", b"#")
    cells[0, 0], cells[-1, -1] = b"S", b"G"
    return [row.tobytes().decode() for row in cells]

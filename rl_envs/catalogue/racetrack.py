"""The racetrack of Sutton and Barto, exercise 5.12."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from rl_envs import checks
from rl_envs.layouts import Track
from rl_envs.mdp import MDP
from rl_envs.model.maps import read_map

Car = tuple[int, int, int, int]  # row, column, and the speeds up and to the right
TOP_SPEED = 4
ACCELERATIONS = tuple(product((-1, 0, 1), repeat=2))
TRACK = (
    "####........G",
    "##..........G",
    "#...........G",
    "............G",
    "......#######",
    ".....########",
    ".....########",
    ".....########",
    "....#########",
    "....#########",
    "....#########",
    "...##########",
    "...##########",
    "SSS##########",
)


def racetrack(layout: str | Iterable[str] = TRACK, noise: float = 0.1) -> MDP:
    """Drive round a right turn in as few steps as you can. Gamma is 1.

    - States: those that can be reached of (row, column, speed up, speed right), and end. Any cell of the
      start line starts, at rest.
    - Actions: add -1, 0 or 1 to each speed, labelled (up, right). Those that would take a speed outside 0 to
      4, or stop the car off the start line, are masked.
    - Rewards: -1 a step. A car whose way leaves the track returns to the start line, at rest.
    - Ending: when its way meets the finish line.

    Arguments:

    - `layout`: rows of text, or one string of lines. Cells are `.` track, `#` off the track, `S` the start
      line and `G` the finish line.
    - `noise`: the chance that neither speed changes, whatever the action.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Racetrack-v0", layout=["S.....G"], noise=0)
    >>> round(rl.solve(env).value)  # 1 + 2 + 3 cells
    -3
    """
    rows, noise = read_map(layout).rows, checks.number("noise", noise, 0, 1)
    cells = {(row, column): cell for row, line in enumerate(rows) for column, cell in enumerate(line)}
    starts = [(*at, 0, 0) for at, cell in cells.items() if cell == "S"]
    if not starts or {"H", "C"} & set(cells.values()):
        raise ValueError("a track needs a start line of S, and has no holes or cliffs")

    def drive(row: int, column: int, up: int, right: int) -> list[Any]:
        """The equally likely states after a move. Its way is the nearest cells to a straight line."""
        length = max(up, right)
        for part in range(1, length + 1):
            at = row - int(up * part / length + 0.5), column + int(right * part / length + 0.5)
            if (cell := cells.get(at, "#")) in "G#":
                return ["end"] if cell == "G" else starts
        return [(row - up, column + right, up, right)]

    def outcomes(car: Car, action: tuple[int, int]) -> Iterator[tuple[float, Any, float, bool]]:
        at, speeds = car[:2], (car[2] + action[0], car[3] + action[1])
        if min(speeds) >= 0 and max(speeds) <= TOP_SPEED and (any(speeds) or cells[at] == "S"):
            for chance, ends in (1 - noise, drive(*at, *speeds)), (noise, drive(*car)):
                yield from ((chance / len(ends), to, -1.0, to == "end") for to in ends if chance)

    start = dict.fromkeys(starts, 1 / len(starts))
    mdp = MDP.from_function(outcomes, start, ACCELERATIONS, gamma=1, layout=Track(rows))
    if "end" not in mdp.states:
        raise ValueError("no car can reach a finish line of G: it drives only up and to the right")
    return mdp

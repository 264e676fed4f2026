"""Mazes whose wall moves once. No one model describes them, so they are simulated."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.catalogue.grids import grid_world
from rl_envs.envs.rendering import Renderer
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.jit import compiled
from rl_envs.mdp import MDP
from rl_envs.model.physics import Floats, Noise

CELL, STEPS = range(2)  # the parts of a state
HEIGHT, WIDTH = 6, 9
START, GOAL = 5 * WIDTH + 3, 8
UP, RIGHT, DOWN, LEFT = range(4)


@compiled
class MovingWall(NamedTuple):
    walls: np.ndarray  # (2, cells): before and after the change
    change_after: int

    def start(self, state: Floats, noise: Floats) -> None:
        state[CELL] = float(START)

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        cell = int(state[CELL]) % (HEIGHT * WIDTH)  # whatever `state` was set to
        row = cell // WIDTH + int(action == DOWN) - int(action == UP)
        column = cell % WIDTH + int(action == RIGHT) - int(action == LEFT)
        walls = self.walls[int(state[STEPS] >= self.change_after)]
        if 0 <= row < HEIGHT and 0 <= column < WIDTH and not walls[row * WIDTH + column]:
            cell = row * WIDTH + column
        state[CELL], state[STEPS] = float(cell), state[STEPS] + 1
        return (1.0, True) if cell == GOAL else (0.0, False)

    def observe(self, state: Floats, out: np.ndarray) -> None:
        pass


class ChangingMazeEnv(SimulatedEnv):
    """Steps are counted across episodes, and from 0 again when the environment is seeded."""

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012
    gamma = 0.95

    def __init__(self, walls: tuple[str, str], change_after: int, render_mode: str | None) -> None:
        maps = [["........G", "." * WIDTH, "." * WIDTH, wall, "." * WIDTH, "...S....."] for wall in walls]
        self.mazes = tuple(grid_world(rows, step_reward=0, goal_reward=1, gamma=self.gamma) for rows in maps)
        self._renderers = [Renderer(maze) for maze in self.mazes]
        blocked = np.array([maze.layout.letters.ravel() == b"#" for maze in self.mazes])
        physics = MovingWall(blocked, checks.integer("change_after", change_after, 0, 2**53))
        super().__init__(physics, 2, Noise(0, 0), gym.spaces.Discrete(HEIGHT * WIDTH), 4, render_mode)

    @property
    def maze(self) -> MDP:
        """The one of `mazes` that holds now."""
        return self.mazes[(self._state[STEPS] if self._state else 0) >= self._listed.change_after]

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        if self._state:
            self._state = [self._state[CELL], 0.0]

    def _frame(self, state: list[float]) -> Any:
        renderer = self._renderers[state[STEPS] >= self._listed.change_after]
        return renderer.render("ansi" if self.render_mode == "ansi" else "rgb_array", int(state[CELL]), None)


class BlockingMazeEnv(ChangingMazeEnv):
    """Sutton and Barto, example 8.2. The short way round a wall closes, and a longer one opens.

    - States: `row * 9 + column` of a 6x9 grid, where (5, 3) starts. `state` holds that and the steps so far,
      which seeding puts back to 0. `mazes` holds the models before and after the change.
    - Actions: up, right, down and left.
    - Rewards: 1 on entering the goal, and otherwise 0. Gamma is 0.95.
    - Ending: at the goal, in the top right.

    Arguments:

    - `change_after`: the number of steps, over all episodes, after which the wall moves.
    - `render_mode`: None, "ansi", "rgb_array" or "human".

    >>> import gymnasium as gym, rl_envs
    >>> [maze.layout.rows[3] for maze in gym.make("BlockingMaze-v0").unwrapped.mazes]
    ['########.', '.########']
    """

    def __init__(self, change_after: int = 1000, render_mode: str | None = None) -> None:
        super().__init__(("########.", ".########"), change_after, render_mode)


class ShortcutMazeEnv(ChangingMazeEnv):
    """Sutton and Barto, example 8.3. A shorter way round a wall opens, and the long one stays.

    States, actions, rewards and ending are those of BlockingMaze-v0.

    - `change_after`: the number of steps, over all episodes, after which the shortcut opens.
    - `render_mode`: None, "ansi", "rgb_array" or "human".

    >>> import gymnasium as gym, rl_envs
    >>> [maze.layout.rows[3] for maze in gym.make("ShortcutMaze-v0").unwrapped.mazes]
    ['.########', '.#######.']
    """

    def __init__(self, change_after: int = 3000, render_mode: str | None = None) -> None:
        super().__init__((".########", ".#######."), change_after, render_mode)

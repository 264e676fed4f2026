"""Grid worlds. `grid_world` builds them all."""

from collections.abc import Iterable, Sequence

from rl_envs import checks
from rl_envs.catalogue.common import generator
from rl_envs.catalogue.mazes import random_maze
from rl_envs.layouts import Cell
from rl_envs.mdp import MDP
from rl_envs.model.grid_world import GoalReward, grid_arguments
from rl_envs.model.maps import MAX_CELLS


def grid_world(
    layout: str | Iterable[str] = ("G...", "....", "....", "...G"),
    slip: float = 0.0,
    step_reward: float = -1.0,
    goal_reward: GoalReward = 0.0,
    hole_reward: float = -100.0,
    bump_reward: float = 0.0,
    wind: Sequence[int] = (),
    jumps: Iterable[tuple[Cell, Cell, float]] = (),
    gamma: float = 1.0,
    slip_back: bool = False,
) -> MDP:
    """Walk on a map. The default is Sutton and Barto's example 4.1.

    - States: `row * width + column`, labelled (row, column). Walls and cliffs keep their number, as terminal
      states that are never entered.
    - Actions: up, right, down and left.
    - Rewards: as the arguments say. A cliff pays -100 in all, and returns to the start.
    - Ending: in a goal or a hole.

    Arguments:

    - `layout`: rows of text, or one string of lines. Cells are `.` or `F` floor, `#` wall, `S` start, `G`
      goal, `H` hole and `C` cliff. With no `S`, any floor cell starts.
    - `slip`: the chance that a move goes to one side or the other instead, half to each.
    - `step_reward`: what each move pays.
    - `goal_reward`: what entering a goal pays, on top of `step_reward`. For a reward of each goal's own,
      list them row by row, or map each (row, column) to its reward.
    - `hole_reward`: the same for a hole.
    - `bump_reward`: the same for a move that gets nowhere.
    - `wind`: each column's upward push on a move that starts there.
    - `jumps`: a list of (from, to, reward), with cells as (row, column). Every action in the first cell leads
      to the second, and pays that reward in all.
    - `gamma`: the discount.
    - `slip_back`: whether a slip may go backwards too, with a third of its chance for each way.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("GridWorld-v0", layout=["S.#", "..G"], slip=0.1).unwrapped.mdp
    >>> mdp.n_states, mdp.states[5]
    (6, (1, 2))
    """
    rules = slip, step_reward, goal_reward, hole_reward, bump_reward, wind, jumps, gamma, slip_back
    return MDP.from_outcomes(**grid_arguments(layout, *rules))


def jump_grid() -> MDP:
    """Sutton and Barto, example 3.5: a 5x5 grid on which two cells jump. Gamma is 0.9.

    - States: `row * width + column`, labelled (row, column). Any starts.
    - Actions: up, right, down and left.
    - Rewards: 10 for the jump from (0, 1) to (4, 1), 5 from (0, 3) to (2, 3), -1 for a bump, else 0.
    - Ending: none.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("JumpGrid-v0").unwrapped.mdp
    >>> mdp.mean_rewards[1].tolist()
    [10.0, 10.0, 10.0, 10.0]
    """
    jumps = [((0, 1), (4, 1), 10.0), ((0, 3), (2, 3), 5.0)]
    return grid_world(["....."] * 5, step_reward=0, bump_reward=-1, jumps=jumps, gamma=0.9)


def noisy_grid(slip: float = 0.2, step_reward: float = -0.04, gamma: float = 1.0) -> MDP:
    """Russell and Norvig's slippery 4x3 world.

    - States: `row * width + column`, labelled (row, column). The bottom left starts.
    - Actions: up, right, down and left.
    - Rewards: `step_reward`, plus 1 on entering the good exit and -1 on entering the bad one.
    - Ending: at either exit.

    Arguments:

    - `slip`: the chance that a move goes to one side or the other instead, half to each.
    - `step_reward`: what each move pays.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("NoisyGrid-v0").unwrapped.mdp
    >>> mdp.layout.rows
    ('...G', '.#.H', 'S...')
    """
    return grid_world(["...G", ".#.H", "S..."], slip, step_reward, 1, -1, gamma=gamma)


def windy_grid(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 6.5: a 7x10 grid with an upward wind. Gamma is 1.

    - States: `row * width + column`, labelled (row, column). (3, 0) starts.
    - Actions: up, right, down and left.
    - Rewards: -1 a step.
    - Ending: at the goal, (3, 7).

    Arguments:

    - `slip`: the chance that a move goes to one side or the other instead, half to each.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("WindyGrid-v0").unwrapped.mdp
    >>> mdp.layout.wind
    (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
    """
    rows = ["." * 10] * 3
    return grid_world([*rows, "S......G..", *rows], slip, wind=[0, 0, 0, 1, 1, 1, 2, 2, 1, 0])


def cliff_grid(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 6.6: a 4x12 grid whose shortest way runs along a cliff. Gamma is 1.

    - States: `row * width + column`, labelled (row, column). The bottom left starts.
    - Actions: up, right, down and left.
    - Rewards: -1 a step, or -100 for a fall, which returns to the start.
    - Ending: at the goal, in the bottom right.

    Arguments:

    - `slip`: the chance that a move goes to one side or the other instead, half to each.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("CliffGrid-v0").unwrapped.mdp
    >>> mdp.layout.rows[-1]
    'SCCCCCCCCCCG'
    """
    return grid_world(["." * 12] * 3 + ["SCCCCCCCCCCG"], slip)


def dyna_maze(slip: float = 0.0) -> MDP:
    """Sutton and Barto, example 8.1: a 6x9 maze where planning speeds up learning. Gamma is 0.95.

    - States: `row * width + column`, labelled (row, column). (2, 0) starts.
    - Actions: up, right, down and left.
    - Rewards: 1 on entering the goal, and otherwise 0.
    - Ending: at the goal, in the top right.

    Arguments:

    - `slip`: the chance that a move goes to one side or the other instead, half to each.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("DynaMaze-v0").unwrapped.mdp
    >>> mdp.n_states, mdp.n_actions
    (54, 4)
    """
    rows = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
    return grid_world(rows, slip, step_reward=0, goal_reward=1, gamma=0.95)


def four_rooms(slip: float = 1 / 3, gamma: float = 0.9) -> MDP:
    """Sutton, Precup and Singh (1999): four rooms joined by hallways, with 104 free cells in all.

    - States: `row * 13 + column`, labelled (row, column). The top left, (1, 1), starts.
    - Actions: up, right, down and left.
    - Rewards: 1 on entering the goal, and otherwise 0.
    - Ending: at the goal, which is the hallway between the two rooms on the right.

    Arguments:

    - `slip`: the chance that a move goes one of the other three ways instead, a third to each.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("FourRooms-v0").unwrapped.mdp
    >>> int((mdp.layout.letters != b"#").sum())
    104
    """
    rows = """
        #############
        #S....#.....#
        #.....#.....#
        #...........#
        #.....#.....#
        #.....#.....#
        ##.####.....#
        #.....###G###
        #.....#.....#
        #.....#.....#
        #...........#
        #.....#.....#
        #############
    """
    return grid_world(rows, slip, step_reward=0, goal_reward=1, gamma=gamma, slip_back=True)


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
    """A random maze. Odd sides look best.

    - States: `row * width + column`, labelled (row, column). The top left starts.
    - Actions: up, right, down and left.
    - Rewards: `step_reward`, plus `goal_reward` on entering the goal.
    - Ending: at the goal, in the bottom right.

    Arguments:

    - `height`: the number of rows, walls included.
    - `width`: the number of columns, walls included.
    - `seed`: draws the model. With None, each one made is new.
    - `loops`: the chance that an inner wall is opened. At 0 there is one way through.
    - `slip`: the chance that a move goes to one side or the other instead, half to each.
    - `step_reward`: what each move pays.
    - `goal_reward`: what entering a goal pays, on top of `step_reward`.
    - `gamma`: the discount.

    >>> import gymnasium as gym, rl_envs
    >>> mdp = gym.make("Maze-v0", height=5, width=7).unwrapped.mdp
    >>> mdp.layout.shape
    (5, 7)
    """
    height, width = checks.integer("height", height, 1), checks.integer("width", width, 1)
    checks.integer("height * width", height * width, 2, MAX_CELLS)
    rows = random_maze(height, width, checks.number("loops", loops, 0, 1), generator(seed))
    return grid_world(rows, slip, step_reward, goal_reward, gamma=gamma)

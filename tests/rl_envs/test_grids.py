import inspect
import json

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from rl_envs import TabularEnv, layouts
from rl_envs.catalogue import build
from rl_envs.catalogue.grids import grid_world, maze
from rl_envs.model.grid_world import grid_arguments
from rl_envs.registry import CATALOGUE

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def arrays(mdp):
    env = TabularEnv(mdp)
    return np.asarray(env.P), np.asarray(env.R)


def random_map(rng):
    cells = rng.choice(list("...F##SGHC"), rng.integers(1, 6, 2))
    cells.flat[rng.integers(cells.size)] = "."
    return cells


def rows_of(cells):
    return ["".join(row) for row in cells]


def walked(cells, slip, wind):
    """The start, P and expected rewards, one cell at a time. Step -1, goal 5, hole -7, bump -0.5."""
    height, width = cells.shape
    start = (cells == "S") if "S" in cells else np.isin(cells, [".", "F"])
    start = start.ravel() / start.sum()
    P, R = np.zeros((cells.size, 4, cells.size)), np.zeros((cells.size, 4))

    def free(row, column):
        return 0 <= row < height and 0 <= column < width and cells[row, column] != "#"

    for state, action in np.ndindex(R.shape):
        if cells.flat[state] in "#GHC":
            P[state, action, state] = 1
            continue
        for turn, chance in (0, 1 - slip), (1, slip / 2), (3, slip / 2):
            (row, column), (down, right) = divmod(state, width), MOVES[(action + turn) % 4]
            down -= wind[column]
            column += right * free(row, column + right)
            for _ in range(abs(down)):
                row += np.sign(down) * free(row + np.sign(down), column)
            if cells[row, column] == "C":
                P[state, action] += chance * start
                R[state, action] -= chance * 100
            else:
                to = row * width + column
                P[state, action, to] += chance
                R[state, action] += chance * (
                    -1 + {"G": 5, "H": -7}.get(cells.flat[to], 0) - (to == state) / 2
                )
    return start, P, R


def test_random_maps_against_walking_them():
    rng = np.random.default_rng(0)
    for trial in range(150):
        cells, slip = random_map(rng), rng.choice([0, 0.3, 1])
        wind = rng.integers(-2, 3, cells.shape[1]) * (trial % 2)
        mdp = grid_world(rows_of(cells), slip, -1, 5, -7, -0.5, wind)
        (P, R), expected = arrays(mdp), walked(cells, slip, wind)
        for ours, theirs in zip([mdp.start, P, (P * R).sum(axis=2)], expected, strict=True):
            assert_allclose(ours, theirs, atol=1e-12)
        assert np.array_equal(mdp.terminal, np.isin(cells, list("#GHC")).ravel())


def test_p_turns_with_a_slippery_map():
    rng = np.random.default_rng(1)
    for _ in range(50):
        cells = random_map(rng)
        was = np.rot90(np.arange(cells.size).reshape(cells.shape), -1).ravel()
        before, after = (arrays(grid_world(rows_of(c), slip=0.3))[0] for c in (cells, np.rot90(cells, -1)))
        assert_allclose(after, before[np.ix_(was, [3, 0, 1, 2], was)], atol=1e-15)


def test_a_damaged_map_is_refused_at_the_damage():
    rng = np.random.default_rng(2)
    for _ in range(100):
        cells = random_map(rng)
        row, column = (rng.integers(side) for side in cells.shape)
        ragged = [*rows_of(cells), rows_of(cells)[0] + "."]
        with pytest.raises(ValueError, match=f"row {len(cells)}, column {cells.shape[1]}: this row has"):
            grid_world(ragged)
        cells[row, column] = rng.choice(list("xsg0$*墙"))
        with pytest.raises(ValueError, match=f"row {row}, column {column}: .* is not a cell"):
            grid_world(rows_of(cells))


@pytest.mark.parametrize(
    "text", ["S.\n#G", "\n    S.\n    #G\n  ", "S.\r\n#G\r\n", ("S.", "#G"), iter(["S.\n", "#G\n"])]
)
def test_ways_to_write_a_map(text):
    assert build("GridWorld-v0", layout=text).layout.rows == ("S.", "#G")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": ""}, "no cells"),
        ({"layout": "#G"}, "no cell to start in"),
        ({"layout": 4}, "rows of text"),
        ({"layout": [[".", "G"]]}, "rows of text"),
        ({"wind": [1, 2]}, "each of the 4 columns"),
        ({"wind": [0, 0, 0, 0.5]}, "wind must be a whole number"),
        ({"jumps": [(1, 2)]}, "jumps must list"),
        ({"jumps": [((0, 1), (4, 0), 1)]}, "row must be"),
        ({"jumps": [((0, 0), (1, 1), 1)]}, "it is 'G'"),
        ({"jumps": [((0, 1), (1, 1), 1)] * 2}, "two jumps"),
    ],
)
def test_bad_maps(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        grid_world(**arguments)


def test_a_jump_takes_every_action_and_can_end_the_episode():
    env = gym.make("GridWorld-v0", layout="S#G", slip=0.5, jumps=[((0, 0), (0, 2), 3)]).unwrapped
    assert {outcome[1:] for outcomes in env.P[0].values() for outcome in outcomes} == {(2, 3, True)}


def test_the_cliff_is_gymnasiums():
    ours, theirs = gym.make("CliffGrid-v0").unwrapped.P, gym.make("CliffWalking-v1").unwrapped.P
    assert all(dict(ours[state]) == theirs[state] for state in range(37))


def test_mazes_of_any_size_are_connected_trees():
    for seed, (height, width) in enumerate([(1, 2), (2, 1), (2, 2), (1, 9), (4, 7), (8, 8), (21, 31)]):
        letters = maze(height, width, seed).layout.letters
        assert letters.shape == (height, width)
        assert (letters[0, 0], letters[-1, -1]) == (b"S", b"G")
        assert ndimage.label(floor := letters != b"#")[1] == 1
    assert (floor[1:] & floor[:-1]).sum() + (floor[:, 1:] & floor[:, :-1]).sum() == floor.sum() - 1


def test_a_maze_follows_its_seed_and_loops():
    assert maze(seed=1).layout == maze(seed=1).layout != maze(seed=2).layout
    assert maze(5, 5, loops=1).layout.rows == ("S....", ".#.#.", ".....", ".#.#.", "....G")


@pytest.mark.parametrize("name", CATALOGUE)
def test_layouts_survive_json(name):
    layout = build(name).layout
    assert layouts.from_json(json.loads(json.dumps(layouts.to_json(layout)))) == layout


@pytest.mark.parametrize("value", [{"kind": "globe"}, {"kind": "grid"}, [1], {"kind": "graph", "x": 1}])
def test_what_is_no_layout(value):
    with pytest.raises(ValueError, match="does not describe a layout"):
        layouts.from_json(value)


def test_a_map_file_has_the_defaults_of_grid_world():
    _, *for_files = inspect.signature(grid_arguments).parameters.values()
    _, *for_the_id = inspect.signature(grid_world).parameters.values()
    assert for_files == for_the_id

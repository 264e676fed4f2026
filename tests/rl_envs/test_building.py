"""How constructors number labels, match labelled input, and pay an (S,) reward."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_envs import MDP, drawing
from rl_envs.layouts import Variables

DATA = Path(__file__).parents[1] / "data"


def values(mdp, gamma=0.9):
    return dict(zip(mdp.states, rl.solve(mdp, gamma=gamma, tol=1e-10).V.tolist(), strict=True))


def test_numbered_states_are_in_order_and_the_first_row_starts():
    path = DATA / "tables" / "numbered_states.csv"
    frame = pd.read_csv(path)
    for mdp in (
        MDP.load(path, terminal=[0]),
        MDP.from_transitions(frame, terminal=[0]),
        MDP.from_transitions(frame.to_numpy().tolist(), terminal=[0]),
    ):
        assert rl.solve(mdp, gamma=1).V.tolist() == pytest.approx([0, 6, 5])
        assert mdp.start.tolist() == [0, 1, 0]
    assert MDP.load(path, terminal=[0]).states == ("0", "1", "2")


def bet(capital, stake):
    won, lost = capital + stake, capital - stake
    return [(0.4, won, won == 8, won == 8), (0.6, lost, 0, lost == 0)]


def stakes(capital):
    return range(min(capital, 8 - capital), 0, -1)


def test_a_function_numbers_capitals_and_stakes_in_order():
    mdp = MDP.from_function(bet, 3, stakes)
    assert (mdp.states, mdp.actions, mdp.start.argmax()) == (tuple(range(9)), (1, 2, 3, 4), 3)
    assert rl.solve(mdp, gamma=1).V[4] == pytest.approx(0.4)


def test_without_sorting_labels_come_as_they_appear():
    mdp = MDP.from_function(bet, 3, stakes, sort=False)
    assert (mdp.states, mdp.actions) == ((3, 6, 0, 5, 1, 4, 2, 8, 7), (3, 2, 1, 4))
    path = DATA / "agents-format-1" / "varied" / "unordered.csv"
    mdp = MDP.load(path, sort=False)
    assert (mdp.states, mdp.actions) == (("2", "1", "3", "0"), ("1", "0"))
    assert values(mdp) == pytest.approx(values(MDP.load(path)))


def test_an_order_that_is_given_is_kept():
    assert MDP.from_function(lambda s, a: [(1, s, a)], 0, [1, -1]).actions == (1, -1)
    mdp = MDP.from_transitions([(0, 0, 1, 1, 0), (1, 1, 0, 1, 0)], states=[1, 0], actions=[1, 0])
    assert (mdp.states, mdp.actions, mdp.start.tolist()) == ((1, 0), (1, 0), [1, 0])


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        (["10", "-1", "9"], ["-1", "9", "10"]),
        ([str(2**60 + 1), str(2**60)], [str(2**60), str(2**60 + 1)]),
        ([2, 1, "end"], [2, 1, "end"]),
        ([(1, 0), (0, 0)], [(1, 0), (0, 0)]),
    ],
)
def test_labels_are_sorted_only_if_all_are_numbers(labels, wanted):
    assert list(MDP.from_transitions([(x, "go", x, 1, 0) for x in labels]).states) == wanted


def test_after_sorting_labels_name_states_and_arrays_follow_the_model(tmp_path):
    rows = [(state, action, 10, 1, action) for state in (30, 10, 20) for action in (2, 1)]
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"])
    frame.to_csv(tmp_path / "m.csv", index=False)
    mask = [[True, False], [True, True], [True, True]]
    for options in (
        {"start": 20, "terminal": [30], "mask": mask},
        {"start": [0, 1, 0], "terminal": [False, False, True], "mask": mask},
        {"start": pd.Series({20: 1.0}), "terminal": pd.Series({30: True, 10: False})}
        | {"mask": pd.DataFrame(mask, [10, 20, 30], [1, 2]).iloc[::-1, ::-1]},
    ):
        for mdp in MDP.from_transitions(rows, **options), MDP.load(tmp_path / "m.csv", **options):
            assert (mdp.start.tolist(), mdp.terminal.tolist()) == ([0, 1, 0], [0, 0, 1])
            assert list(values(mdp, 0.5).values()) == pytest.approx([2, 3, 0])


@pytest.mark.parametrize(
    ("probabilities", "accepted"),
    [
        *((x, True) for x in ([0.3333] * 3, [0.33] * 3, [0.17] * 6, [0.13, 0.88], [0.667, 0.0333, 0.3])),
        *((x, False) for x in ([0.5, 0.4], [0.5, 0.49], [0.3] * 3, [0.9, 0.09], [0.99], [1, 0.02])),
        *((x, False) for x in ([0.333, 0.333, 0.33], [0.05] * 19, [1 / 3, 1 / 3, 0.333])),
    ],
)
def test_probabilities_may_miss_1_by_their_rounding_only(probabilities, accepted):
    rows = [("a", "go", "a", p, 0) for p in probabilities]
    if accepted:
        assert MDP.from_transitions(rows).outcomes.probability.sum() == pytest.approx(1, abs=1e-15)
    else:
        with pytest.raises(ValueError, match="add up to"):
            MDP.from_transitions(rows)


@pytest.mark.parametrize("states", [["b", "c", "a"], [2, 0, 1], [(0, 1), (0, 0), (1, 0)]])
@pytest.mark.parametrize("actions", [["y", "x"], ["z", "x", "y"], ["x"]])
def test_labelled_arrays_are_matched_by_label(states, actions):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(3), (3, len(actions))), rng.normal(size=(3, len(actions)))
    wanted = values(MDP.from_arrays(P, R, states=states))

    def shuffled(frame):
        return frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]

    index, pairs = pd.Index(states), pd.MultiIndex.from_tuples([(s, a) for s in states for a in actions])
    by_action = {a: shuffled(pd.DataFrame(P[:, at], index, index)) for at, a in enumerate(actions)}
    stacked, table = pd.DataFrame(P.reshape(-1, 3), pairs, index), pd.DataFrame(R, index, actions)
    for mdp in (
        MDP.from_arrays(by_action, shuffled(table), action_first=True),
        MDP.from_arrays(list(by_action.values()), shuffled(table), action_first=True, actions=actions),
        MDP.from_arrays(shuffled(stacked), shuffled(table)),
        MDP.from_arrays(shuffled(stacked), pd.Series(R.ravel(), pairs).iloc[::-1]),
        MDP.from_arrays(P, shuffled(table), states=states, actions=actions),
    ):
        assert values(mdp) == pytest.approx(wanted)


def test_a_chain_as_one_dataframe():
    P = pd.DataFrame([[1, 0], [1, 0]], ["a", "b"], ["b", "a"])
    assert values(MDP.from_arrays(P, pd.Series({"b": 1, "a": 0})), 0.5) == pytest.approx({"a": 1, "b": 2})
    assert values(MDP.from_arrays(P.to_numpy(), pd.Series({1: 1, 0: 0})), 0.5) == pytest.approx({0: 0, 1: 1})
    with pytest.raises(ValueError, match="R names 'c', which is no state"):
        MDP.from_arrays(P, pd.Series({"c": 1, "a": 0}))
    with pytest.raises(ValueError, match="R lacks the state 'b'"):
        MDP.from_arrays(P, pd.Series({"a": 0}))
    with pytest.raises(ValueError, match="action_first=True"):
        MDP.from_arrays({"x": P, "y": P}, [0, 1])


def test_a_dense_matrix_with_a_row_for_each_pair():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(3), (3, 2)), rng.normal(size=(3, 2))
    np.testing.assert_allclose(MDP.from_arrays(P.reshape(6, 3), R).to_arrays()[0], P)
    by_action = P.swapaxes(0, 1).reshape(6, 3)
    np.testing.assert_allclose(MDP.from_arrays(by_action, R, action_first=True).to_arrays()[0], P)


def test_a_terminal_states_own_reward_needs_reward_on():
    P = np.array([[[0, 1]], [[0, 1]]])
    with pytest.raises(ValueError, match=r'terminal state 1 the reward 1.*reward_on="entry"'):
        MDP.from_arrays(P, [0, 1], terminal=[1])
    assert values(MDP.from_arrays(P, [0, 1], terminal=[1], reward_on="entry")) == {0: 1, 1: 0}
    assert values(MDP.from_arrays(P, [0, 1], terminal=[1], reward_on="leaving")) == {0: 0, 1: 0}
    assert values(MDP.from_arrays(P, [-1, -1], terminal=[1])) == {0: -1, 1: 0}
    with pytest.raises(ValueError, match="reward_on must be one of"):
        MDP.from_arrays(P, [0, 1], reward_on="exit")
    with pytest.raises(ValueError, match="reward_on is for an R of shape"):
        MDP.from_arrays(P, [[0], [1]], reward_on="entry")


def walk(layout, allowed=lambda x, y: True):
    """Cells (x, y) in the order of a search from the middle. A step pays 10 * x + y."""

    def outcomes(cell, move):
        x, y = cell[0] + move[0], cell[1] + move[1]
        inside = 0 <= x < 3 and 0 <= y < 4 and allowed(x, y)
        return [(1, (x, y) if inside else cell, 10 * cell[0] + cell[1])]

    return MDP.from_function(outcomes, (1, 1), [(0, 1), (1, 0), (0, -1), (-1, 0)], layout=layout)


def heat_map(mdp):
    return drawing.draw(mdp).figure.axes[0].images[0].get_array().filled(np.nan)


def test_a_layout_places_states_by_label(tmp_path):
    xs, ys, paid = (0, 1, 2), (0, 1, 2, 3), 10.0 * np.arange(3)[:, None] + np.arange(4)
    layout = Variables(("x", "y"), (xs, ys))
    np.testing.assert_array_equal(heat_map(walk(layout)), paid)
    np.testing.assert_array_equal(heat_map(walk(Variables(("y", "x"), (ys, xs[::-1])))), paid[::-1].T)
    triangle = np.where(np.add.outer(xs, ys) <= 3, paid, np.nan)
    np.testing.assert_array_equal(heat_map(walk(layout, lambda x, y: x + y <= 3)), triangle)
    walk(None).save(tmp_path / "m.csv")
    np.testing.assert_array_equal(heat_map(MDP.load(tmp_path / "m.csv", layout=layout)), paid)
    with pytest.raises(ValueError, match=r"none for a label such as \(1, 1\)"):
        heat_map(walk(Variables(("x", "y"), (tuple("abc"), tuple("abcd")))))


def test_a_layout_of_one_variable_goes_by_label_too():
    layout = Variables(("capital",), (tuple(range(9)),))
    ordered, found = (MDP.from_function(bet, 3, stakes, sort=sort, layout=layout) for sort in (True, False))
    curves = [drawing.draw(mdp).figure.axes[0].lines[0].get_ydata() for mdp in (ordered, found)]
    np.testing.assert_array_equal(*curves)


def test_a_layout_may_rename_values_that_are_in_its_order():
    states = [(x, y) for x in range(2) for y in range(2)]
    layout = Variables(("x", "y"), ((1, 2), (0, 1)))
    mdp = MDP.from_transitions([(s, "go", s, 1, at) for at, s in enumerate(states)], layout=layout)
    assert heat_map(mdp).tolist() == [[0, 1], [2, 3]]


def test_a_listed_terminal_state_need_not_be_reached():
    def outcomes(state, action):
        yield 1, min(state + 1, 2), 1

    mdp = MDP.from_function(outcomes, 0, 1, states=iter(range(4)), terminal=[3, 9])
    assert mdp.terminal.tolist() == [False, False, False, True]


def test_a_map_names_an_argument_that_it_does_not_take(tmp_path):
    (path := tmp_path / "map.txt").write_text("S.G")
    with pytest.raises(TypeError, match="a map has no argument 'slp'; did you mean 'slip'"):
        MDP.load(path, slp=0.1)

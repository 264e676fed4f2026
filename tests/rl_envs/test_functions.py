"""Models over named variables, stored or not, against a plain listing of the same function."""

import copy
import itertools
import math
import pickle
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rl_agents as rl
from rl_envs import MDP, TabularEnv, check_model
from rl_envs.catalogue import build
from rl_envs.model import scan
from rl_envs.model.function import NotStored

LEVELS = [0.1, 0.2, 0.3, 0.7]
VARIABLES = {"place": range(-2, 4), "level": LEVELS, "size": [8, 1, 3]}
STATES = list(itertools.product(*VARIABLES.values()))
ACTIONS = [-1, 0, 2]
START = {(0, 0.1, 8): 0.25, (1, 0.3, 1): 0.75}
SHARES = np.random.default_rng(0).dirichlet(np.ones(3), 6)


def walk(state, move):
    """It has illegal pairs, states with no action, rounded and zero probabilities, noise and endings."""
    place, level, size = state
    if place == 3 or place + move < -2:
        return
    if place == -2 and size == 3:
        yield 1.0, state, 0.0, True, 0.0
        return
    to, shares = min(place + move, 3), SHARES[place + 2]
    if size == 1:
        for other in (8, 1, 3):
            yield 0.333, (to, level, other), level * other, to == 3, 0.0
        return
    yield 0.0, (99, level, size), 50.0, False, 0.0
    yield shares[0], (to, level + 0.1 if level < 0.25 else 0.7, 1), -1.0 * size, to == 3, 0.5
    yield shares[1], (place, 0.1, 3), 1.0 * move, False, 0.0
    yield shares[2], (99 if move else place, level, size), 2.0, move != 0, 0.0


def model(function=walk, **options):
    return MDP.from_function(function, START, ACTIONS, variables=VARIABLES, gamma=0.9, **options)


def listed(state, move, sign, terminal):
    """(probability, next state, reward, terminated, spread) by the definition, with no library code."""
    if state in terminal or state[0] == 3:
        return [(1, STATES.index(state), 0, True, 0)]
    given = [outcome for outcome in walk(state, move) if outcome[0]]
    total, rows = sum(outcome[0] for outcome in given), []
    for p, to, reward, ended, spread in given:
        to = state if to[0] == 99 else (to[0], round(to[1], 9), to[2])
        rows.append((p / total, STATES.index(to), sign * reward, ended or to in terminal, spread))
    return rows


def whole_table(mdp):
    return mdp.outcomes_of(range(mdp.mask.size))


def assert_same(one, other):
    for ours, theirs in zip(whole_table(one), whole_table(other), strict=True):
        assert ours.dtype == theirs.dtype and ours.tobytes() == theirs.tobytes()
    for name in (
        "mask",
        "masked",
        "terminal",
        "start",
        "n_outcomes",
        "largest_reward",
        "mean_rewards",
        "costs",
    ):
        assert np.array_equal(getattr(one, name), getattr(other, name)), name


@pytest.fixture(scope="module")
def unstored():
    return model(stored=False)


@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.parametrize("terminal", [[], [(2, 0.7, 1), (0, 0.1, 3)]])
def test_a_plain_function_gives_what_it_says(costs, terminal):
    mdp = model(costs=costs, terminal=terminal)
    assert list(mdp.states) == STATES == [mdp.states[i] for i in range(len(STATES))]
    for pair, (state, move) in enumerate(itertools.product(STATES, ACTIONS)):
        rows, found = listed(state, move, -1 if costs else 1, terminal), mdp.outcomes_of([pair])
        assert mdp.mask.flat[pair] == bool(rows)
        assert np.allclose(np.column_stack(found[1:]), np.reshape(rows, (-1, 5)), rtol=1e-14)
    ends = [s in terminal or s[0] == 3 for s in STATES]
    assert mdp.terminal.tolist() == [e or (s[0], s[2]) == (-2, 3) for s, e in zip(STATES, ends, strict=True)]


@pytest.mark.parametrize("seed", range(4))
def test_every_form_is_the_same_model(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    mask = rng.random((len(STATES), 3)) < 0.7
    mask[:, 1] = True
    options = {"costs": seed % 2 == 1}
    if seed > 1:
        options |= {"mask": mask, "terminal": rng.random(len(STATES)) < 0.1}
        monkeypatch.setattr(scan, "ROWS", 2)  # the buffer has to grow, and calls have to resume
        monkeypatch.setattr(scan, "WORK_PER_CALL", 5)
    plain = model(**options)
    unstored = model(stored=False, **options)
    assert_same(plain, unstored)
    assert_same(plain, model(numba.njit(walk, boundscheck=True), **options))
    assert (unstored.function.widest, unstored.function.ends, unstored.stored) == (4, True, False)
    taken = plain.mask * rng.integers(2, size=plain.mask.shape)
    assert np.array_equal(plain.moves(taken), unstored.moves(taken))


def test_any_labels_serve_a_plain_function_and_actions_may_be_a_function():
    def outcomes(state, action):
        assert action in legal(state)
        yield 1, ("wet" if action == "water" else "dry", state[1]), 1

    def legal(state):
        return ["wait", "water"] if state[0] == "dry" else ["wait"]

    variables = {"soil": ["wet", "dry"], "plot": [None, (1, 2)]}
    mdp = MDP.from_function(outcomes, ("dry", None), legal, variables=variables)
    assert mdp.actions == ("wait", "water") and mdp.mask[:, 1].tolist() == [False, False, True, True]
    assert mdp.outcomes.next_state.tolist() == [2, 3, 2, 0, 3, 1] and mdp.start[2] == 1
    with pytest.raises(TypeError, match="must be a number; or use stored=True"):
        MDP.from_function(outcomes, ("dry", None), legal, variables=variables, stored=False)


@numba.njit(boundscheck=True)
def faulty(state, fault):
    (x,) = state
    here = x == 7
    yield (
        0.4 if here and fault == "total" else -0.5 if here and fault == "negative" else 0.5,
        (x + 100 * (here and fault == "outside"),),
        math.nan if here and fault == "reward" else np.zeros(3)[5 * (here and fault == "index")],
    )
    if here and fault == "raise":
        raise KeyError("mine")
    yield 0.5, (x,), 1 / (not here or fault != "divide")


FAULTS = {
    "total": "the probabilities add up to 0.9, not 1",
    "negative": "a probability must be from 0 to 1",
    "outside": r"the next state \(107,\) is outside the variables: x is 107, not in range\(0, 9\)",
    "reward": "a reward must be finite",
    "index": "raised IndexError",
    "divide": "raised ZeroDivisionError",
    "raise": "raised KeyError: 'mine'",
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("form", ["plain", "compiled", "not stored"])
def test_an_error_names_the_state_and_the_action(fault, form):
    function = getattr(faulty, "py_func", faulty) if form == "plain" else faulty
    mask = np.tile(np.array(list(FAULTS)) == fault, (9, 1))
    with pytest.raises(ValueError, match=rf"\(7,\), (action )?'{fault}'.*{FAULTS[fault]}"):
        MDP.from_function(
            function, 0, list(FAULTS), variables={"x": 9}, mask=mask, stored=form != "not stored"
        )


def test_a_numba_generator_needs_no_variables():
    mdp = MDP.from_function(faulty, (3,), ["none"])
    assert mdp.states == ((3,),) and mdp.mean_rewards.tolist() == [[0.5]]


def test_a_state_with_no_action_must_be_out_of_reach():
    def outcomes(state, action):
        if state[0] < 2:
            yield 1, (state[0] + 1,), 0

    with pytest.raises(ValueError, match=r"state \(2,\) has no actions and is not terminal"):
        MDP.from_function(outcomes, 0, 1, variables={"x": 4})
    mdp = MDP.from_function(outcomes, -1, 1, variables={"x": range(-1, 4)}, terminal=2)
    assert mdp.terminal.tolist() == [False] * 3 + [True] * 2 and mdp.start[0] == 1


def test_what_cannot_be_built_is_refused_with_the_reason():
    def bare(state, action):
        yield 1.0, 0, 0.0

    def foreign(state, action):
        yield 1.0, copy.copy(state), 0.0

    def refused(error, match, function=walk, **options):
        with pytest.raises(error, match=match):
            MDP.from_function(function, None, 1, **{"variables": {"x": 3}, "stored": False} | options)

    refused(ValueError, "needs `variables`", variables=None)
    refused(TypeError, "must map names to values", variables=["x"])
    refused(TypeError, "in order", variables={"x": {1, 2}})
    refused(ValueError, "used twice", variables={"x": [1, 1]})
    refused(MemoryError, "use fewer values", variables=dict.fromkeys("abcdefgh", 1000))
    refused(ValueError, "max_states.*stored=False", variables={"x": 10**7}, stored=True)
    refused(ValueError, "max_outcomes.*stored=False", foreign, stored=True, max_outcomes=2)
    refused(TypeError, "yields its outcomes", lambda state, action: [(1, state, 0)])
    refused(TypeError, "`states`", states=[1, 2, 3])
    refused(ValueError, "0 is not a tuple with one value for each of x", bare)
    refused(TypeError, "(?s)cannot compile.*stored=True", foreign)


def test_what_needs_a_table_is_refused_with_the_way_out(unstored, tmp_path):
    for ask in (
        lambda: unstored.outcomes,
        lambda: unstored.save(tmp_path / "model.npz"),
        lambda: unstored.replace(mask=unstored.mask),
        lambda: np.asarray(TabularEnv(unstored).P),
        unstored.to_arrays,
    ):
        with pytest.raises(NotStored, match="build it with stored=True"):
            ask()
    other = unstored.replace(gamma=0.5, start=(2, 0.2, 3))
    assert (other.gamma, other.start.argmax()) == (0.5, STATES.index((2, 0.2, 3)))
    ours, theirs = (whole_table(mdp.replace(terminal=[5, 30])) for mdp in (unstored, model()))
    assert all(map(np.array_equal, ours, theirs))


def test_the_environment_samples_what_the_table_would(unstored):
    ours, theirs = (gym.make("Tabular-v0", mdp=mdp) for mdp in (unstored, model()))
    check_env(ours.unwrapped, skip_render_check=True)
    check_model(ours, steps=1000)
    for state in 0, 11, 40, 71:
        assert dict(ours.unwrapped.P[state]) == dict(theirs.unwrapped.P[state])
        assert np.array_equal(ours.unwrapped.R[state, 2], theirs.unwrapped.R[state, 2])
    rng = np.random.default_rng(0)
    assert ours.reset(seed=1)[0] == theirs.reset(seed=1)[0]
    for step in range(2000):
        if step % 5 == 0:
            options = {"state": int(rng.integers(len(STATES)))}
            ours.reset(options=options), theirs.reset(options=options)
        if step % 500 == 1:
            ours = pickle.loads(pickle.dumps(copy.deepcopy(ours)))
        action = int(rng.integers(3))  # which may be masked
        assert repr(ours.step(action)) == repr(theirs.step(action))
    ours.unwrapped.state = 72
    with pytest.raises(IndexError):
        ours.step(0)


def test_the_vector_environment_does_too(unstored):
    both = [gym.make_vec("Tabular-v0", 3, mdp=mdp) for mdp in (unstored, model())]
    assert np.array_equal(*(envs.reset(seed=0)[0] for envs in both))
    for actions in np.random.default_rng(0).integers(3, size=(300, 3)):
        assert np.array_equal(*(envs.step(actions)[:4] for envs in both))


def test_both_loops_learn_the_same_and_a_saved_agent_carries_on(unstored, tmp_path):
    def agent(mdp, wrap=lambda env: env):
        return rl.QLearning(wrap(gym.make("Tabular-v0", mdp=mdp)), seed=0)

    whole = agent(model()).learn(steps=3000)
    assert np.array_equal(whole.Q, agent(unstored, gym.Wrapper).learn(steps=3000).Q)
    agent(unstored).learn(steps=1000).save(tmp_path / "agent.npz")
    resumed = rl.load(tmp_path / "agent.npz", gym.make("Tabular-v0", mdp=unstored))
    assert np.array_equal(whole.Q, resumed.learn(steps=2000).Q)
    with pytest.raises(ValueError, match="model"):
        rl.load(tmp_path / "agent.npz", gym.make("Tabular-v0", mdp=model(stored=False, costs=True)))
    logs = [rl.collect(mdp, whole, episodes=5, seed=0).to_frame() for mdp in (unstored, model())]
    assert logs[0].equals(logs[1])


# Perishable-v0


def one_day(state, order, demand, life, issue):
    """The next state and the cost, with the stock as a list of its units' ages."""
    due, units = [order, *state[:-life]], [age for age, n in enumerate(state[-life:]) for _ in range(n)]
    left = (units[::-1] if issue == "fifo" else units)[demand:]
    waste = left.count(life - 1)
    cost = 3 * order + 5 * max(demand - len(units), 0) + 7 * waste + len(left) - waste
    return (*due, *(left.count(age) for age in range(life - 1))), cost


@pytest.mark.parametrize("issue", ["fifo", "lifo"])
@pytest.mark.parametrize(("life", "lead", "stored"), [(1, 1, True), (2, 2, True), (2, 2, False)])
def test_perishable_follows_its_description(life, lead, stored, issue):
    from scipy.stats import gamma

    chances = np.diff([0, *gamma.cdf(np.arange(100) + 0.5, 4), 1])
    env = gym.make("Perishable-v0", life=life, lead=lead, issue=issue, stored=stored).unwrapped
    states, rng = env.mdp.states, np.random.default_rng(0)
    for state, order in rng.integers([len(states), 11], size=(20, 2)).tolist():
        days = [one_day(states[state], order, demand, life, issue) for demand in range(101)]
        P = np.bincount([states.index(to) for to, _ in days], chances, len(states))
        assert np.allclose(env.P[state, order], P, rtol=0, atol=1e-14)
        assert env.mdp.mean_rewards[state, order] == pytest.approx(-chances @ [cost for _, cost in days])


@pytest.mark.parametrize(
    ("life", "lead", "values"),
    [(2, 1, (-1510.4701, -1603.5974)), (3, 1, (-1479.0589, -1542.6981)), (3, 2, (-1504.6980, -1576.9120))],
)
def test_perishable_has_the_known_values(life, lead, values):
    for issue, value in zip(["fifo", "lifo"], values, strict=True):
        mdp = build("Perishable-v0", life=life, lead=lead, issue=issue)
        assert mdp.stored and mdp.costs and rl.solve(mdp).value == pytest.approx(value, abs=6e-5)


def test_a_model_that_is_not_stored_holds_nothing_for_each_pair():
    mdp = build("Perishable-v0", life=3, stored=False)
    assert not mdp.masked and mdp.mask.strides == pickle.loads(pickle.dumps(mdp)).mask.strides == (0, 0)
    assert len(pickle.dumps(mdp)) < 14 * mdp.n_states


def test_building_holds_less_than_the_model_twice():
    build("Perishable-v0", life=3, lead=2, gamma=0.1)
    tracemalloc.start()
    mdp = build("Perishable-v0", life=3, lead=2, gamma=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * sum(column.nbytes for column in mdp.outcomes)


def test_the_default_perishable_needs_no_numba():
    code = (
        "import sys, gymnasium as gym, rl_envs; gym.make('Perishable-v0'); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

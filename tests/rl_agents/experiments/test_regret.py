"""Regret, horizons and the long-run average, against sums over recorded steps and plain NumPy planning."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import rl_agents as rl
from rl_envs import MDP

RANDOM = np.random.default_rng(0)
P, R = RANDOM.dirichlet(np.full(4, 0.3), (4, 3)), RANDOM.random((4, 3))  # by state and action
H = 5
compare = partial(rl.compare, seeds=3, checkpoints=3, workers=1)


def model(ending=0.0):
    """Each step ends the episode with this probability."""
    rows = [(s, a, t, P[s, a, t] * (1 - ending), R[s, a], False) for s, a, t in np.ndindex(P.shape)]
    rows += [(s, a, s, ending, R[s, a], True) for s, a in np.ndindex(R.shape) if ending]
    return MDP.from_transitions(rows, start=0, gamma=0.9)


def backward(steps, gamma=1.0):
    """Q* for each step."""
    tables = [R]
    while len(tables) < steps:
        tables.insert(0, R + gamma * P @ tables[0].max(axis=1))
    return np.array(tables)


def value(schedule):
    V, states = np.zeros(4), np.arange(4)
    for actions in schedule[::-1]:
        V = (R + P @ V)[states, actions]
    return V[0]


class Tape(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.steps = []

    def reset(self, **options):
        (self.at, info), self.time = self.env.reset(**options), 0
        return self.at, info

    def step(self, action):
        self.steps.append((self.time, self.at, action))
        result = self.env.step(action)
        self.at, self.time = result[0], self.time + 1
        return result


class Foreign:
    def __init__(self, env, seed):
        inner = rl.QLearning(env, seed=seed)
        self.act, self.observe, self.predict = inner.act, inner.observe, inner.predict


@pytest.mark.parametrize(
    ("ending", "criterion", "Q"),
    [
        (0.1, {}, backward(900, 0.81)[:1]),
        (0.1, {"gamma": 1}, backward(900, 0.9)[:1]),
        (0.0, {}, backward(900)[:1]),  # the bias, give or take a constant
        (0.0, {"average": True}, backward(900)[:1]),
        (0.0, {"horizon": H}, backward(H)),
        (0.0, {"horizon": H, "average": True}, backward(H)),
        (0.1, {"horizon": H, "gamma": 0.5}, backward(H, 0.45)),
    ],
)
def test_regret_is_the_sum_of_the_shortfalls_in_every_loop(ending, criterion, Q):
    make = partial(gym.make, "Tabular-v0", mdp=model(ending), max_episode_steps=criterion.get("horizon", 50))
    agents = {
        "copied": partial(rl.QLearning, gamma=0.9),
        "made": lambda env, seed: rl.QLearning(env, seed=seed),
        "foreign": Foreign,
    }
    below, expected = Q.max(axis=2, keepdims=True) - Q, []
    for seed in range(3):
        rl.QLearning(tape := Tape(make()), gamma=0.9, seed=seed).learn(99)
        expected += [np.cumsum([below[min(t, len(Q) - 1), s, a] for t, s, a in tape.steps])[32::33]]
    run = partial(compare, agents=agents, steps=99, **criterion)
    plain = lambda: gym.wrappers.RecordEpisodeStatistics(make())  # noqa: E731
    for results in run(make), run(plain), run(make, measures={"n": lambda agent: 0}):
        assert_allclose(results.frame["regret"], np.tile(np.ravel(expected), 3), atol=1e-4)


def test_regret_on_the_cliff_is_the_return_less_the_best():
    frame = compare("CliffGrid-v0", {"Q": rl.QLearning, "plan": rl.ValueIteration}, episodes=30).frame
    assert_allclose(frame["regret"], -13 * frame["episode"] - frame["mean_reward"] * frame["step"], atol=1e-6)


def test_regret_is_left_out_where_it_cannot_be_had():
    rows = [(0, 0, 0, 1, 1, True), (0, 1, 1, 1, 0, False), (1, 0, 1, 1, -1, False), (1, 1, 1, 1, -1, False)]
    trap = MDP.from_transitions(rows, start=0, gamma=1)
    assert compare(trap, {"Q": rl.QLearning}, steps=9).measures == ["gap", "return", "mean_reward"]
    assert "regret" not in compare("RandomWalk-v0", {"TD": rl.TD}, steps=9).frame
    unstored = compare("Perishable-v0", {"Q": rl.QLearning}, steps=9, env_arguments={"stored": False})
    assert "regret" not in unstored.frame


def test_the_average_scores_the_gain():
    results = compare(model, {"Q": rl.QLearning}, steps=6, average=True)
    assert results.optimum == pytest.approx(backward(901)[0, 0].max() - backward(900)[0, 0].max())
    Q = rl.QLearning(gym.make("Tabular-v0", mdp=model()), seed=2).learn(6).Q
    tied = Q.max(axis=1, keepdims=True) == Q
    policy = tied / tied.sum(axis=1, keepdims=True)
    visited = np.linalg.matrix_power(np.einsum("sa,sat->st", policy, P), 900)[0]
    assert results.scores("gap")["Q"][2] == pytest.approx(
        results.optimum - visited @ (policy * R).sum(axis=1)
    )


SCHEDULE = RANDOM.integers(3, size=(H, 4))


class ByStep(rl.QLearning):
    def __init__(self, env, horizon=2, seed=None):
        super().__init__(env, seed=seed)
        self.schedule = SCHEDULE[:horizon]

    @property
    def policy(self):
        return self.schedule


class Planner:
    def __init__(self, env, seed, horizon):
        self.predict, self.count = rl.solve(env, horizon=horizon).predict, None

    def act(self, observation, info):
        action, self.count = self.predict(observation, self.count)
        return int(action)

    def observe(self, observation, action, reward, after, terminated, truncated, info):
        self.count = None if truncated else self.count


class Counting(Foreign):
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.predict = lambda seen, state=None, deterministic=True: (
            SCHEDULE[state or 0, seen],
            (state or 0) + 1,
        )


class Tabled(Foreign):
    policy = SCHEDULE


def test_time_dependent_policies_are_scored_as_such():
    agents = {"ours": ByStep, "predict": Counting, "policy": Tabled, "best": Planner}
    results, best = compare(model, agents, episodes=6, horizon=H), backward(H)[0, 0].max()
    assert results.optimum == pytest.approx(best)
    assert_allclose(results.summary()["gap"], [best - value(SCHEDULE)] * 3 + [0])
    assert results.summary().loc["best", "regret"] == 0
    assert (results.frame["step"] == H * results.frame["episode"]).all()
    per_step = compare(model, agents, episodes=6, horizon=H, average=True)
    assert_allclose(per_step.frame["gap"], results.frame["gap"] / H)


def test_the_horizon_goes_to_makers_that_have_none_and_limits_every_environment():
    agents = {"none": rl.MonteCarlo, "own": partial(rl.MonteCarlo, horizon=3)}
    run = partial(compare, agents=agents, episodes=6, horizon=H)
    results = run(model())
    assert [about["horizon"] for about in results.settings["agents"].values()] == [H, 3]
    for env in model, gym.make("Tabular-v0", mdp=model()):
        assert_frame_equal(run(env).frame, results.frame, check_exact=True)
    assert compare("Forest-v0", {"Q": rl.QLearning}, episodes=1, horizon=300).frame["step"].eq(300).all()


class Remembers(Foreign):
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.predict = lambda seen, state=None, deterministic=True: (seen * 0, (seen,))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agents": {"A": ByStep}}, "'A' has a policy for 2 steps.*horizon=2"),
        ({"agents": {"A": Counting}}, "'A' keeps a state.*horizon"),
        ({"agents": {"A": Remembers}, "horizon": H}, "'A' keeps a state"),
        ({"agents": {"A": rl.TD}, "average": True}, "'A' only predicts"),
        ({"average": True, "gamma": 0.5}, "no discount"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 9, "env_arguments": {"max_episode_steps": 4}}, "before the horizon"),
    ],
)
def test_what_a_criterion_cannot_score_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"env": model(), "agents": {"Q": rl.QLearning}, "steps": 9} | change)

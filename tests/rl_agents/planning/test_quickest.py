"""Without a discount, the policy is one of the quickest among the optimal ones."""

import itertools
import math
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rl_agents as rl
from rl_envs import MDP

METHODS = [rl.solve, rl.value_iteration, rl.policy_iteration, rl.modified_policy_iteration, rl.linear_program]
every_method = pytest.mark.parametrize("method", METHODS)


def tied_model(seed):
    """An MDP with many ties, and its chances (S, A, S + 1) and mean rewards (S, A). State S is the end."""
    rng = np.random.default_rng(seed)
    n, n_actions = int(rng.integers(2, 6)), int(rng.integers(2, 4))
    on_the_way = [[0], [0, 0, 0, -1], [-1], [0, -1], [0, 0, 1], [1, -1, -1]][seed % 6]
    at_the_end = [[1], [0], [0, 1], [-1, 0]][rng.integers(4)]
    ending, forward = rng.choice([0, 0.15, 0.3]), rng.random() < 0.4
    P, R, rows = np.zeros((n, n_actions, n + 1)), np.zeros((n, n_actions)), []
    for state, action in np.ndindex(n, n_actions):
        weights = rng.integers(1, 3, rng.integers(1, 3))
        for chance in weights / weights.sum():
            after, end = int(rng.integers(state if forward else 0, n)), bool(rng.random() < ending)
            reward = rng.choice(at_the_end if end else on_the_way)
            rows.append((state, action, after, chance, reward, end))
            P[state, action, n if end else after] += chance
            R[state, action] += chance * reward
    return MDP.from_transitions(rows, states=n, actions=n_actions), P, R


class Chain:
    """What a policy does, by dense linear algebra."""

    def __init__(self, P, R, policy):
        n = len(R)
        moves, reward = np.vstack([P[range(n), policy], np.eye(n + 1)[n]]), np.append(R[range(n), policy], 0)
        self.moves, self.reach = moves, np.linalg.matrix_power(np.eye(n + 1, dtype=bool) | (moves > 0), n)
        self.recurrent = (self.reach <= self.reach.T).all(axis=1)
        limit = (moves + np.eye(n + 1)) / 2
        for _ in range(40):
            limit = limit @ limit
            limit /= limit.sum(axis=1, keepdims=True)
        self.gain = (limit @ reward)[:n]
        self.bias = np.linalg.solve(np.eye(n + 1) - moves + limit, reward - limit @ reward)[:n]
        self.total = self.until(self.recurrent, reward)
        self.total[(self.reach @ (self.recurrent & (abs(reward) > 1e-12)))[:n]] = -np.inf
        self.ends = ~(self.reach[:n, :n] @ self.recurrent[:n])

    def until(self, targets, reward):
        """The sum of rewards until a target is reached, or inf if it may never be."""
        on = ~targets & self.reach[:, targets].any(axis=1)
        total = np.where(on | targets, 0, np.inf)
        system = np.eye(on.sum()) - self.moves[on][:, on]
        risk = np.linalg.solve(system, self.moves[on][:, ~on & ~targets].sum(axis=1))
        total[on] = np.where(risk > 1e-12, np.inf, np.linalg.solve(system, reward[on]))
        return total[:-1]

    def steps(self, targets):
        return self.until(targets, np.ones(len(targets)))


def assert_quickest(answers, P, R, worth, then=None):
    chains = [Chain(P, R, policy) for policy in itertools.product(range(R.shape[1]), repeat=len(R))]
    best = np.max([worth(chain) for chain in chains], axis=0)
    optimal = [chain for chain in chains if (worth(chain) >= best - 1e-9).all()]
    if then:
        second = np.max([then(chain) for chain in optimal], axis=0)
        optimal = [chain for chain in optimal if (then(chain) >= second - 1e-9).all()]
        for found in answers:
            assert then(found) == pytest.approx(second, abs=1e-8)
            assert then(Chain(P, R, found.policy)) == pytest.approx(second, abs=1e-8)
    finite, ends = best > -np.inf, np.any([chain.ends for chain in optimal], axis=0)
    optimal = [chain for chain in optimal if np.array_equal(chain.ends, ends)]
    targets = np.any([chain.recurrent for chain in optimal], axis=0)
    fewest = np.min([chain.steps(targets) for chain in optimal], axis=0)
    kept = targets & np.append(finite, True)
    for found in answers:
        chain = Chain(P, R, found.policy)
        assert found.error_bound <= 1e-6
        assert worth(chain) == pytest.approx(found.V, abs=found.error_bound + 1e-13, rel=0)
        assert worth(chain) == pytest.approx(best, abs=1e-9)
        assert np.array_equal(chain.ends, ends)
        assert chain.steps(targets)[finite] == pytest.approx(fewest[finite])
        assert not chain.reach[kept][:, ~kept].any()
        assert found.optimal_actions[range(len(R)), found.policy].all()


@pytest.mark.parametrize("seed", range(180))
def test_the_total_against_every_policy(seed):
    mdp, P, R = tied_model(seed)
    try:
        answers = [method(mdp, gamma=1) for method in METHODS]
    except ValueError as error:
        assert "unbounded" in str(error) or "does not exist" in str(error)
    else:
        assert_quickest(answers, P, R, lambda chain: chain.total)


@pytest.mark.parametrize("seed", range(120))
def test_the_long_run_against_every_policy(seed):
    mdp, P, R = tied_model(seed)
    answers = [method(mdp, average=True) for method in METHODS]
    assert_quickest(answers, P, R, lambda chain: chain.gain, then=lambda chain: chain.bias)
    policy = np.random.default_rng(seed).integers(mdp.n_actions, size=mdp.n_states)
    for found in answers[0], rl.evaluate(mdp, policy, average=True):
        chain, moves = Chain(P, R, getattr(found, "policy", policy)), P[..., :-1]
        change = (moves @ chain.gain - chain.gain[:, None]).round(9)
        Q = np.where(change == 0, R - chain.gain[:, None] + moves @ chain.bias, np.copysign(np.inf, change))
        np.testing.assert_allclose(found.Q, Q, atol=1e-8)
        np.testing.assert_allclose(found.bias, chain.bias, atol=1e-8)
    best = answers[0]
    assert np.array_equal(best.optimal_actions, best.bias[:, None] - 1e-8 <= best.Q)


@pytest.mark.parametrize("seed", range(100))
def test_a_horizon_against_exact_fractions(seed):
    mdp, P, R = tied_model(seed)
    exact = np.vectorize(lambda x: Fraction(x).limit_denominator(100), otypes=[object])
    P, R, states = exact(P[..., :-1]), exact(R), range(len(R))
    horizon, tol = 2 + seed % 7, [1e-6, 1e-13][seed // 6 % 2]  # the tighter takes the careful backup
    found = METHODS[seed % len(METHODS)](mdp, horizon=horizon, tol=tol)
    V = steps = np.zeros(len(R), object)
    for actions in found.policy[::-1]:
        Q, left = R + P @ V, 1 + P @ steps
        V, steps = Q[states, actions], left[states, actions]
        assert all((V[s], -steps[s]) == max(zip(Q[s], -left[s], strict=True)) for s in states)
    assert np.abs(V.astype(float) - found.V).max() <= found.error_bound <= tol


@every_method
def test_the_large_frozen_lake_is_mostly_crossed_within_its_time_limit(method):
    env = gym.make("FrozenLake8x8-v1")
    found = method(env, gamma=1)
    assert found.value == pytest.approx(1)
    assert rl.episode_length(env, found) == pytest.approx(117, abs=0.5)
    assert rl.evaluate(env, found, horizon=200).value == pytest.approx(0.89, abs=0.005)


def test_a_lake_that_is_not_slippery_is_crossed_at_once_whatever_the_horizon():
    env = gym.make("FrozenLake8x8-v1", is_slippery=False)
    for criterion in {"gamma": 1}, {"horizon": 200}, {"horizon": 200, "average": True}:
        assert rl.episode_length(env, rl.solve(env, **criterion)) == 14


def rearranged(mdp, seed, scale=1):
    """The model with its states and actions shuffled and its rewards scaled."""
    rng = np.random.default_rng(seed)
    states, actions = rng.permutation(mdp.n_states), rng.permutation(mdp.n_actions)
    state, action = np.divmod(mdp.outcome_pairs(), mdp.n_actions)
    _, chance, after, reward, terminated, _ = mdp.outcomes
    columns = states[state], actions[action], states[after], chance, scale * reward, terminated
    return MDP.from_outcomes(
        *columns, states=mdp.n_states, actions=mdp.n_actions, start=mdp.start[np.argsort(states)]
    )


@pytest.mark.parametrize("scale", [1e-9, 1e5])
def test_the_unit_of_reward_does_not_matter(scale):
    mdp = rearranged(MDP.from_env(gym.make("FrozenLake8x8-v1")), 0, scale)
    found = rl.solve(mdp, gamma=1)
    assert rl.episode_length(mdp, found) == pytest.approx(117, abs=0.5)


@pytest.mark.parametrize(("size", "frozen", "seed"), [(16, 0.95, 2), (24, 0.9, 0), (32, 0.9, 1)])
def test_near_ties_on_a_large_lake_keep_the_guarantee_in_any_order(size, frozen, seed):
    lake, lengths = MDP.from_env(gym.make("FrozenLake-v1", desc=generate_random_map(size, frozen, seed))), []
    for mdp in lake, rearranged(lake, 0), rearranged(lake, 1):
        found = rl.solve(mdp, gamma=1)
        own = rl.evaluate(mdp, found, gamma=1, tol=1e-10)
        assert np.abs(own.V - found.V).max() - own.error_bound <= found.error_bound <= 1e-6
        lengths.append(rl.episode_length(mdp, found))
    assert lengths == pytest.approx([lengths[0]] * 3, rel=1e-4)


@every_method
def test_small_losses_do_not_add_up(method):
    """Each short cut saves a step and loses less than `tol`, but together they lose more."""
    n, loss, tol = 200, 5e-11, 1e-9
    rows = [(2 * n, 0, 0, 1, 1, True)]
    for state in range(0, 2 * n, 2):
        rows += [(state, 0, state + 1, 1, 0, False), (state + 1, 0, state + 2, 1, 0, False)]
        rows += [(state, 1, state + 2, 1, -loss, False)]
    found = method(MDP.from_transitions(rows, states=2 * n + 1, actions=2), gamma=1, tol=tol)
    assert loss * found.policy.sum() <= found.error_bound <= tol


@every_method
@pytest.mark.parametrize("criterion", [{"gamma": 1}, {"average": True}])
def test_it_ends_rather_than_stays_if_both_are_worth_the_same(method, criterion):
    rows = [("a", "wait", "a", 1, 0, False), ("a", "go", "b", 1, -1, False), ("b", "go", "a", 1, 1, True)]
    mdp = MDP.from_transitions(rows)
    assert rl.episode_length(mdp, method(mdp, **criterion)) == 2


@every_method
def test_a_state_worth_minus_infinity_still_tries_to_end(method):
    rows = [("a", "wait", "a", 1, -1, False), ("pit", "wait", "pit", 1, -1, False)]
    rows += [("a", "risk", "a", 0.9, 0, True), ("a", "risk", "pit", 0.1, 0, False)]
    found = method(MDP.from_transitions(rows), gamma=1)
    assert (found.value, found.policy[0]) == (-math.inf, 1)

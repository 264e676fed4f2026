"""Every method and criterion against all deterministic policies, evaluated in exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import rl_agents as rl
from rl_envs import MDP

METHODS = [
    rl.solve,
    rl.value_iteration,
    lambda *args, **kwargs: rl.value_iteration(*args, in_place=True, **kwargs),
    rl.policy_iteration,
    rl.modified_policy_iteration,
    rl.linear_program,
]
EVALUATORS = [
    rl.evaluate,
    rl.iterative_evaluation,
    lambda *args, **kwargs: rl.iterative_evaluation(*args, in_place=True, **kwargs),
]
NEARLY_1 = 1 - Fraction(1, 10**30)
SEEDS = range(80)


def random_model(seed):
    """An MDP, and each state's dict from legal action to (chance, next state, reward, terminated) rows."""
    rng = np.random.default_rng(seed)
    n_states, n_actions = int(rng.integers(1, 6)), int(rng.integers(1, 4))
    rewards = [[-2, -1, 0, 0, 1], [-1, 0, 0], [-3, -1, -1, 1], [0], [-1, 1, -1]][seed % 5]
    ending, branching = rng.choice([0, 0.15, 0.4]), rng.integers(1, 4)
    table = [{} for _ in range(n_states)]
    for choices in table:
        for action in rng.permutation(n_actions)[: rng.integers(1, n_actions + 1)].tolist():
            weights = rng.integers(1, 4, rng.integers(1, branching + 1)).tolist()
            ends = (rng.random(len(weights)) < ending).tolist()
            choices[action] = [
                (
                    Fraction(w, sum(weights)),
                    int(rng.integers(n_states)),
                    int(rng.choice([-4, 0, 3] if end else rewards)),
                    end,
                )
                for w, end in zip(weights, ends, strict=True)
            ]
    rows = [
        (s, a, to, float(p), r, end) for s, row in enumerate(table) for a in row for p, to, r, end in row[a]
    ]
    start = rng.dirichlet(np.ones(n_states))
    return MDP.from_transitions(rows, states=n_states, actions=n_actions, start=start), table


def followed(table, policy):
    """The one list of outcomes in each state. `policy` holds actions, or dicts from action to chance."""
    policy = [p if isinstance(p, dict) else {p: 1} for p in policy]
    return [
        [(w * p, *rest) for a, w in mix.items() for p, *rest in row[a]]
        for row, mix in zip(table, policy, strict=True)
    ]


def backup(outcomes, V, gamma):
    return sum(p * (r + (0 if end else gamma * V[to])) for p, to, r, end in outcomes)


def discounted(chain, gamma):
    n = len(chain)
    rows = [[Fraction(i == j) for j in range(n)] + [backup(chain[i], [0] * n, 0)] for i in range(n)]
    for row, outcomes in zip(rows, chain, strict=True):
        for p, to, _, end in outcomes:
            row[to] -= 0 if end else gamma * p
    for i in range(n):
        pivot = rows[i] = [x / rows[i][i] for x in rows[i]]
        rows = [
            row if row is pivot else [x - row[i] * y for x, y in zip(row, pivot, strict=True)] for row in rows
        ]
    return np.array([float(row[-1]) for row in rows])


def average(chain):
    return discounted(chain, NEARLY_1) / 1e30


def total(chain):
    """The values (-inf where rewards never stop), and the recurrent states that gain and that swing."""
    n = len(chain)
    reach = np.eye(n + 1, dtype=bool)
    for state, outcomes in enumerate(chain):
        reach[state, [n if end else to for _, to, _, end in outcomes]] = True
    reach = np.linalg.matrix_power(reach, n)
    paid = np.array([backup(outcomes, [0] * n, 0) != 0 for outcomes in chain] + [False])
    restless = ((reach <= reach.T).all(axis=1) & (reach @ paid))[:n]
    V = discounted(chain, NEARLY_1)
    return np.where(reach[:n, :n] @ restless, -np.inf, V), restless & (V > 1e15), restless & (abs(V) < 1e15)


def every_chain(table):
    return [followed(table, policy) for policy in itertools.product(*table)]


def random_policy(seed, mdp):
    weights = np.random.default_rng(seed).integers(0, 3, mdp.mask.shape) * mdp.mask
    weights[np.arange(mdp.n_states), mdp.mask.argmax(axis=1)] += ~weights.any(axis=1)
    exact = [{a: Fraction(w, sum(row)) for a, w in enumerate(row) if w} for row in weights.tolist()]
    return weights / weights.sum(axis=1, keepdims=True), exact


def assert_within_bound(found, V, tol=1e-6):
    assert found.error_bound <= tol
    # The fractions that stand for gamma 1, and their conversion to floats, have errors of their own.
    np.testing.assert_allclose(found.V, V, rtol=2e-16, atol=found.error_bound + 1e-24)


def assert_q_and_value(found, mdp, table, later, gamma):
    Q = [
        [float(backup(row[a], later, gamma)) if a in row else -math.inf for a in range(mdp.n_actions)]
        for row in table
    ]
    np.testing.assert_allclose(found.Q, Q, rtol=0, atol=found.error_bound + 1e-12)
    assert found.value == pytest.approx(mdp.start @ found.V)
    if isinstance(found, rl.Solution):
        best = np.max(Q, axis=1, keepdims=True)
        assert (
            np.array_equal(found.optimal_actions, mdp.mask & (best - 1e-9 <= Q)) or found.error_bound > 1e-5
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_discounted(seed):
    mdp, table = random_model(seed)
    gamma, tol = [0, 0.5, 0.9, 0.96875][seed % 4], [1e-6, 0.1, 1e-11][seed % 3]
    best = np.max([discounted(chain, Fraction(gamma)) for chain in every_chain(table)], axis=0)
    for method in METHODS:
        found = method(mdp, gamma=gamma, tol=tol)
        assert_within_bound(found, best, tol)
        assert_within_bound(found, discounted(followed(table, found.policy), Fraction(gamma)), tol)
        assert_q_and_value(found, mdp, table, best, gamma)
    policy, exact = random_policy(seed, mdp)
    V = discounted(followed(table, exact), Fraction(gamma))
    for method in EVALUATORS:
        found = method(mdp, policy, gamma=gamma, tol=tol)
        assert_within_bound(found, V, tol)
        assert_q_and_value(found, mdp, table, V, gamma)


def check_total(calls, chains):
    """Yields each call's result and the true values, or checks that it raises the right error."""
    values, gaining, swinging = (np.max(part, axis=0) for part in zip(*map(total, chains), strict=True))
    error = "unbounded" if gaining.any() else "does not exist" if (values[swinging] < -1e-9).any() else None
    for call in calls:
        if error:
            with pytest.raises(ValueError, match=error):
                call()
        else:
            found = call()
            assert_within_bound(found, values)
            yield found, values


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_total(seed):
    mdp, table = random_model(seed)
    initial = np.random.default_rng(seed).normal(0, 10, mdp.n_states)
    calls = [lambda method=method: method(mdp, gamma=1) for method in METHODS]
    calls += [lambda method=method: method(mdp, gamma=1, initial=initial) for method in METHODS[:-1]]
    for found, best in check_total(calls, every_chain(table)):
        assert_within_bound(found, total(followed(table, found.policy))[0])
        assert_q_and_value(found, mdp, table, best, 1)
    policy, exact = random_policy(seed, mdp)
    calls = [lambda method=method: method(mdp, policy, gamma=1) for method in EVALUATORS]
    for found, V in check_total(calls, [followed(table, exact)]):
        assert_q_and_value(found, mdp, table, V, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_average(seed):
    mdp, table = random_model(seed)
    best = np.max([average(chain) for chain in every_chain(table)], axis=0)
    for method in METHODS:
        found = method(mdp, average=True)
        assert_within_bound(found, best)
        assert_within_bound(found, average(followed(table, found.policy)))
        assert found.optimal_actions[np.arange(mdp.n_states), found.policy].all()
    policy, exact = random_policy(seed, mdp)
    for method in EVALUATORS:
        assert_within_bound(method(mdp, policy, average=True), average(followed(table, exact)))


@pytest.mark.parametrize("seed", SEEDS)
def test_horizon(seed):
    mdp, table = random_model(seed)
    # The tighter tolerance takes the backup that rounds less.
    gamma, horizon, tol = [1, 0.75][seed % 2], 1 + seed % 7, [1e-6, 1e-6, 3e-13][seed % 3]

    last = np.random.default_rng(seed).integers(-3, 4, mdp.n_states) * (seed % 4 > 1)
    ending = {"gamma": gamma, "horizon": horizon, "terminal_values": last}

    def induct(options):
        V = (last * ~mdp.terminal).tolist()
        for step in reversed(range(horizon)):
            later, V = V, [max(backup(o, V, Fraction(gamma)) for o in row) for row in options(step)]
        return np.array(V, dtype=float), later

    best, later = induct(lambda _: [row.values() for row in table])
    found = METHODS[seed % len(METHODS)](mdp, **ending, tol=tol)
    assert_within_bound(found, best, tol)
    assert_q_and_value(found, mdp, table, later, gamma)
    assert_within_bound(found, induct(lambda t: [[o] for o in followed(table, found.policy[t])])[0], tol)
    assert_within_bound(rl.solve(mdp, **ending, average=True), best / horizon)

    policy, exact = random_policy(seed, mdp)
    V, later = induct(lambda _: [[o] for o in followed(table, exact)])
    found = rl.evaluate(mdp, policy, **ending, tol=10 * tol)
    assert_within_bound(found, V, 10 * tol)
    assert_q_and_value(found, mdp, table, later, gamma)

    rng = np.random.default_rng(seed)
    schedule = np.array([[rng.choice(list(row)) for row in table] for _ in range(horizon)])
    V, _ = induct(lambda t: [[o] for o in followed(table, schedule[t])])
    assert_within_bound(rl.evaluate(mdp, schedule, **ending, tol=tol), V, tol)


@pytest.mark.parametrize("seed", SEEDS)
def test_analysis(seed):
    mdp, table = random_model(seed)
    policy, exact = random_policy(seed, mdp)
    chain, states = followed(table, exact), range(mdp.n_states)

    def counting(state, chain):
        return [[(p, to, int(s == state), end) for p, to, _, end in chain[s]] for s in states]

    for gamma in (Fraction(3, 4), NEARLY_1):
        visits = np.array([mdp.start @ discounted(counting(state, chain), gamma) for state in states])
        visits[visits > 1e15] = np.inf
        found = rl.occupancy(mdp, policy, gamma=float(gamma))
        np.testing.assert_allclose(found, np.where(policy > 0, visits[:, None], 0) * policy, atol=1e-12)
    assert rl.episode_length(mdp, policy) == pytest.approx(visits.sum())

    start = [Fraction(p) / sum(map(Fraction, mdp.start)) for p in mdp.start]
    again = [
        [(p * q, s, 0, False) for p, to, _, end in row for s, q in (enumerate(start) if end else [(to, 1)])]
        for row in chain
    ]
    shares = [mdp.start @ average(counting(state, again)) for state in states]
    np.testing.assert_allclose(rl.stationary_distribution(mdp, policy), shares, atol=1e-12)

    mean = np.array(
        [[float(backup(row.get(a, []), [0] * len(table), 0)) for a in range(mdp.n_actions)] for row in table]
    )
    best = rl.solve(mdp, horizon=5)
    assert (rl.occupancy(mdp, best) * mean).sum() == pytest.approx(best.value)
    assert (rl.occupancy(mdp, policy, horizon=5) * mean).sum() == pytest.approx(
        rl.evaluate(mdp, policy, horizon=5).value
    )

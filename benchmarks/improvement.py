"""python -m benchmarks.improvement: whether `improve` is safe, useful and honest, against exact values.

A family is a kind of random problem, a behaviour and a size of log. Each of its logs comes from a problem of
its own. The peer is SPIBB (Laroche, Trichelair and Tachet des Combes, 2019), given the same estimate of the
behaviour and, for each family, the count threshold that truly does best there.
"""

import argparse
import itertools
import zlib
from typing import Any, NamedTuple

import numpy as np

import rl_agents as rl
from rl_agents.offline.estimating import METHODS
from rl_envs import MDP

THRESHOLDS = 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100  # 1 is the plain plan over the tried actions
HARM = 0.05  # of the span from the uniform policy to the optimum
RARE = 0.02  # the mean chance of a rare reward


class Family(NamedTuple):
    shape: str  # "random" next states, or a "ring" on which moves are short and rewards vary smoothly
    states: int
    actions: int
    rewards: str  # "dense", "noisy", "rare", or "none" for pure noise
    behaviour: str  # "good" or "poor"
    episodes: int
    gamma: float
    branching: int
    greed: float  # how often a good behaviour takes the best action on purpose


def families(shapes: list[tuple[str, int, int, float, int, float]]) -> list[Family]:
    kinds: Any = itertools.product(shapes, ("dense", "noisy", "rare"), ("good", "poor"), (50, 300, 3000))
    return [Family._make([*shape[:3], *kind, *shape[3:]]) for shape, *kind in kinds]


# The constants in rl_agents.offline were chosen on all but the held-out set.
SETS = {
    "tuning": families(
        [
            ("random", 60, 4, 0.95, 3, 0.6),
            ("ring", 30, 2, 0.9, 3, 0.5),
            ("random", 400, 12, 0.9, 2, 0.7),
            ("random", 20, 25, 0.9, 4, 0.5),
            ("ring", 100, 5, 0.95, 2, 0.8),
            ("random", 1000, 2, 0.92, 5, 0.4),
        ]
    ),
    "held-out": families(
        [("ring", 20, 25, 0.93, 3, 0.65), ("random", 150, 6, 0.97, 4, 0.45), ("ring", 1000, 2, 0.88, 2, 0.55)]
    ),
    # With thousands of tries of each action, an interval that nearly always covers is too wide.
    "plentiful": [
        Family("random", states, actions, rewards, behaviour, 3000, 0.85, 3, 0.5)
        for states, actions in [(4, 3), (10, 2)]
        for rewards in ("dense", "noisy")
        for behaviour in ("good", "poor")
    ],
    "noise": [
        Family("random", states, actions, "none", "poor", episodes, 0.9, branching, 0)
        for states, actions, branching in [(20, 2, 1), (100, 25, 3), (1000, 4, 2)]
        for episodes in (50, 300, 3000)
    ],
}
ENDING, LIMIT = 0.05, 20  # the chance that a step ends its episode, and the time limit


class Problem:
    """One draw from a family, with a fast simulator of its logs."""

    def __init__(self, family: Family, seed: int) -> None:
        self.family, self.rng = family, np.random.default_rng([zlib.crc32(repr(family).encode()), seed])
        rng, (S, A), B = self.rng, family[1:3], family.branching
        here = np.arange(S)[:, None, None]
        self.next_state, self.chance = rng.integers(S, size=(S, A, B)), rng.dirichlet(np.ones(B), (S, A))
        self.mean = rng.random((S, A))
        if family.shape == "ring":
            self.next_state = (here + rng.integers(-3, 4, size=(S, A, B))) % S
            self.mean = 0.3 * self.mean + 0.35 * (1 + np.sin(6 * np.pi * here[:, 0] / S))
        if family.rewards in ("rare", "none"):
            self.mean = RARE * self.mean**3 / np.mean(self.mean**3) * (family.rewards == "rare")
        self.mdp = MDP.from_outcomes(
            *(here[..., None], np.arange(A)[:, None, None], self.next_state[..., None]),
            *(self.chance[..., None] * [1 - ENDING, ENDING], self.mean[..., None, None], [False, True]),
            states=S,
            actions=A,
            gamma=family.gamma,
            start=np.full(S, 1 / S),
        )
        best = rl.solve(self.mdp)
        self.optimum, self.best = best.value, np.eye(A)[best.policy]
        self.behaviour = 0.5 / A + 0.5 * rng.dirichlet(np.ones(A), S)
        if family.behaviour == "good":
            self.behaviour = family.greed * self.best + (1 - family.greed) * self.behaviour

    def value(self, policy: Any, horizon: int | None = None) -> float:
        return rl.evaluate(self.mdp, policy, gamma=self.family.gamma, horizon=horizon).value

    def log(self) -> rl.Log:
        rng, family, steps = self.rng, self.family, []

        def draw(chances: np.ndarray) -> np.ndarray:
            return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)

        state = rng.integers(family.states, size=family.episodes)
        for _ in range(LIMIT):
            action = draw(self.behaviour[state])
            onward = self.next_state[state, action, draw(self.chance[state, action])]
            steps.append((state, action, onward))
            state = onward
        ending = rng.geometric(ENDING, family.episodes)[:, None] - 1
        kept = np.arange(LIMIT) <= ending
        state, action, onward = (np.transpose(column)[kept] for column in zip(*steps, strict=True))
        reward = self.mean[state, action]
        if family.rewards == "rare":
            reward = 1.0 * (rng.random(len(reward)) < reward)
        elif family.rewards != "dense":
            reward = reward + rng.normal(size=len(reward))
        offsets, ended = np.append(0, kept.sum(axis=1).cumsum()), (np.arange(LIMIT) == ending)[kept]
        columns = state, action, reward, onward, ended, self.behaviour[state, action]
        return rl.Log(self.mdp.states, self.mdp.actions, offsets, *columns)


def spibb(log: rl.Log, gamma: float, thresholds: tuple[int, ...] = THRESHOLDS) -> list[np.ndarray]:
    """For each threshold: keep the behaviour on pairs tried less often, and be greedy with the rest."""
    from scipy.sparse import csr_array

    counts, behaviour, (S, A) = log.counts, rl.fit_policy(log), log.counts.shape
    per_try = 1 / counts.ravel()[log.pair]
    P = csr_array((gamma * per_try * ~log.terminated, (log.pair, log.next_state)), (S * A, S))
    R, V, policies = np.bincount(log.pair, per_try * log.reward, S * A), np.zeros(S), []
    for threshold in thresholds:
        trusted = counts >= threshold
        kept, free = behaviour * ~trusted, (behaviour * trusted).sum(axis=1)
        change = np.inf
        while change > 1e-4 * np.abs(R).max():
            Q = (R + P @ V).reshape(S, A)
            best = np.where(trusted, Q, -np.inf).argmax(axis=1)
            V, before = (kept * Q).sum(axis=1) + free * Q[np.arange(S), best], V
            change = np.abs(V - before).max()
        policies.append(kept + free[:, None] * np.eye(A)[best])
    return policies


class Score(NamedTuple):
    """Gains are shares of the possible gain, from the behaviour to the optimum."""

    safe: float
    covered: float
    claimed: float  # the share of logs whose interval is above 0
    gain: float
    peer: float
    error: float  # the root mean square error of the reported gain, over the mean half width


def study(family: Family, logs: int, peer: bool = True) -> Score:
    rows, peers = [], []
    for seed in range(logs):
        problem = Problem(family, seed)
        log, before = problem.log(), problem.value(problem.behaviour)
        better, acted = rl.improve(log, gamma=family.gamma), log.counts.any(axis=1, keepdims=True)
        table = np.zeros(log.counts.shape)
        for state, shares in better.policy.items():
            table[state, list(shares)] = list(shares.values())
        # In a state that the log never shows, things go on as before.
        tables = [table, *(spibb(log, family.gamma) if peer else [table])]
        gain, *others = (problem.value(np.where(acted, t, problem.behaviour)) - before for t in tables)
        possible, (low, high) = (problem.optimum - before) or 1.0, better.interval
        safe = gain >= -HARM * (problem.optimum - problem.value("uniform"))
        rows.append((safe, low <= gain <= high, low > 0, gain / possible, better.gain - gain, high - low))
        peers.append(np.array(others) / possible)
    safe, covered, claimed, gain, error, width = np.transpose(rows)
    tightness = np.sqrt(np.mean(error**2)) / np.median(width / 2)
    return Score._make(
        [*map(np.mean, (safe, covered, claimed, gain)), np.mean(peers, axis=0).max(), tightness]
    )


def coverage(family: Family, logs: int) -> np.ndarray:
    """(policies, methods): how often `estimate` covers the value of a fixed policy and of the log's plan."""
    covered = np.zeros((2, len(METHODS)))
    for seed in range(logs):
        problem = Problem(family, seed)
        log = problem.log()
        fixed = 0.7 * problem.behaviour + 0.3 * problem.best
        for row, policy in enumerate([fixed, *spibb(log, family.gamma, (1,))]):
            truth = problem.value(policy, LIMIT)
            for column, method in enumerate(METHODS):
                options: Any = {"method": method, "horizon": LIMIT, "max_unsupported": 1, "resamples": 500}
                low, high = rl.estimate(log, policy, gamma=family.gamma, **options).interval
                covered[row, column] += low <= truth <= high
    return covered / logs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=40, help="simulated logs for each family")
    parser.add_argument("--only", choices=SETS, nargs="+", default=list(SETS))
    parser.add_argument("--estimate", action="store_true", help="the coverage of `estimate` instead")
    options = parser.parse_args()
    for name in options.only:
        print(f"\n### {name.capitalize()} families\n")
        fields = [*METHODS, *(f"plan, {m}" for m in METHODS)] if options.estimate else Score._fields
        print(f"| family | {' | '.join(fields)} |\n|---{'|--:' * len(fields)}|")
        rows = []
        for family in SETS[name]:
            found = (
                coverage(family, options.logs).ravel() if options.estimate else study(family, options.logs)
            )
            rows.append(found)
            print(
                f"| {' '.join(map(str, family[:6]))} | {' | '.join(f'{x:.2f}' for x in found)} |", flush=True
            )
        table = np.array(rows)
        summary = {"mean": table.mean(axis=0), "least": table.min(axis=0)}
        summary["3,000 episodes"] = table[[family.episodes == 3000 for family in SETS[name]]].mean(axis=0)
        if not options.estimate and (table[:, 4] < 0.25).any():
            summary["where SPIBB gains under a quarter"] = table[table[:, 4] < 0.25].mean(axis=0)
        for title, row in summary.items():
            print(f"| {title} | {' | '.join(f'{x:.3f}' for x in row)} |")


if __name__ == "__main__":
    main()

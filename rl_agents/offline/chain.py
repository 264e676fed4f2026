"""What a policy does in the model counted from a log."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from rl_agents.offline.bootstrap import Bootstrap
from rl_agents.offline.fitting import Tally
from rl_agents.offline.log import Log
from rl_envs import MDP
from rl_envs.checks import listing
from rl_envs.labels import Labels
from rl_envs.reach import distances

BATCH = 50_000  # outcomes: resamples of a small chain are solved side by side, as one model
ENDLESS = "in the log's model this policy may never end: give a horizon or a lower gamma"


class Rows(NamedTuple):
    """Outcomes, as arrays that broadcast to (copies of the chain, outcomes)."""

    state: Any
    next_state: Any
    probability: Any
    reward: Any
    terminated: Any


class Chain:
    """The states that the policy can reach, numbered from 0, and the logged outcomes of its actions there.

    Where the policy takes an action that the log never tried, the chain leaves the log: it ends and pays
    `assumed`.
    """

    def __init__(self, log: Log, policy: np.ndarray, gamma: float, horizon: float) -> None:
        self.log, self.policy, self.gamma = log, policy, gamma
        self.horizon = horizon if gamma**horizon > 1e-16 else math.inf
        tally, n_actions = Tally.of(log), len(log.actions)
        state, action = np.divmod(tally.pair, n_actions)
        taken = policy[state, action] > 0
        starts = log.state[log.offsets[:-1]]
        onward = taken & ~tally.terminated
        roots = np.bincount(starts, minlength=len(log.states)) > 0
        reached = distances(state[onward], tally.next_state[onward], roots) < np.inf
        kept = taken & reached[state]
        self.states = np.flatnonzero(reached)
        self.number = number = np.where(reached, np.cumsum(reached) - 1, -1)
        self.starts = number[starts]

        # By outcome, and then by pair.
        self.terminated = tally.terminated[kept]
        self.next_state = np.where(self.terminated, 0, number[tally.next_state[kept]])
        pairs, self.pair = np.unique(tally.pair[kept], return_inverse=True)
        self.state, self.share = number[pairs // n_actions], policy[np.divmod(pairs, n_actions)]
        # The log's steps that show one of those outcomes, and which.
        self.steps = np.flatnonzero(kept[tally.of_step])
        self.outcome = (np.cumsum(kept) - 1)[tally.of_step[self.steps]]

        tries = log.counts.ravel()[pairs]
        self.probability = np.bincount(self.outcome, minlength=len(self.pair)) / tries[self.pair]
        self.reward = np.bincount(self.pair[self.outcome], log.reward[self.steps], len(pairs)) / tries
        self.start = np.bincount(self.starts, minlength=len(self.states)) / log.n_episodes
        tried = np.bincount(self.state, self.share, len(self.states))
        self.leaving = np.where(tried < 1 - 1e-12, 1 - tried, 0)
        self.assumed = 0.0

    def chance_of_leaving(self) -> float:
        """Discounted like a reward, which is how much the unknown can weigh in the value."""
        if not self.leaving.any():
            return 0.0
        return float(
            self.start @ self._solve(self._logged(self.probability, 0 * self.reward), self._leaving(1))[0]
        )

    def gaps(self, actions: Labels) -> str:
        """Where the policy leaves the log, in words, the most visited states first."""
        found, counts = [], self.log.counts
        states = self.states[self.leaving > 0]
        for state in states[np.argsort(-counts[states].sum(axis=1), kind="stable")].tolist():
            missing = np.setdiff1d(np.flatnonzero(self.policy[state]), np.flatnonzero(counts[state]))
            label = self.log.states[state]
            found += [f"{actions[action]!r} in state {label!r}" for action in missing.tolist()]
            found += [] if len(missing) else [f"any action in state {label!r}"]
        return listing(found)

    def values(self) -> np.ndarray:
        return self._solve(self._logged(self.probability, self.reward), self._leaving(self.assumed))[0]

    def resampled(self, bootstrap: Bootstrap) -> np.ndarray:
        """The value of the policy in the model counted anew from each resample.

        Resampling alone is blind to an outcome that an action has not shown yet, such as a rare failure, and
        would claim certainty after a few lucky tries. So each action also gets about one extra try, whose
        outcome is that of a random step logged in the same state under any action.
        """
        from scipy.sparse import csr_array

        from rl_agents.planning.results import PrecisionWarning

        def by_group(values: Any, rows: np.ndarray, groups: np.ndarray, size: int) -> Any:
            return csr_array((np.broadcast_to(values, len(rows)), (rows, groups)), (size, bootstrap.n_groups))

        group, pair = np.repeat(bootstrap.group, self.log.lengths)[self.steps], self.pair[self.outcome]
        tables = (
            by_group(1.0, self.outcome, group, len(self.pair)),
            by_group(1.0, pair, group, len(self.share)),
            by_group(self.log.reward[self.steps], pair, group, len(self.share)),
            by_group(1 / len(self.starts), self.starts, bootstrap.group, len(self.states)),
        )
        by_state, visits = np.argsort(self.log.state, kind="stable"), self.log.counts.sum(axis=1)
        first, visits = (column[self.states[self.state]] for column in (np.cumsum(visits) - visits, visits))
        found, size = [], max(1, BATCH // (len(self.pair) + len(self.share) + len(self.states)))
        for weights in np.split(bootstrap.weights, range(size, len(bootstrap.weights), size)):
            times, tries, paid, start = ((table @ weights.T).T for table in tables)
            extra = bootstrap.rng.standard_exponential(tries.shape)
            step = by_state[first + bootstrap.rng.integers(visits, size=tries.shape)]
            logged = self._logged(times / (tries + extra)[:, self.pair], paid / tries)
            borrowed = self._borrowed(step, extra / (tries + extra))
            # A resample that hardly ever ends has rough values, but only their rank among the others counts.
            with warnings.catch_warnings(action="ignore", category=PrecisionWarning):
                V = self._solve(logged, borrowed, self._leaving(self.assumed))
            found.append((start * V).sum(axis=1))
        return np.concatenate(found)

    def surprises(self, V: np.ndarray) -> np.ndarray:
        """By step of the log: reward + gamma * V(next_state) - Q(state, action), or 0 off the chain.

        Under a horizon, V and Q are those of the time that is left.
        """
        found = np.zeros(len(self.log))

        def back_up(later: np.ndarray, part: Any) -> np.ndarray:
            onward = self.gamma * later[self.next_state] * ~self.terminated
            Q = self.reward + np.bincount(self.pair, self.probability * onward, len(self.share))
            steps, outcome = self.steps[part], self.outcome[part]
            found[steps] = self.log.reward[steps] + onward[outcome] - Q[self.pair[outcome]]
            return np.bincount(self.state, self.share * Q, len(later)) + self.leaving * self.assumed

        if self.horizon == math.inf:
            back_up(V, slice(None))
            return found
        time = self.steps - np.repeat(self.log.offsets[:-1], self.log.lengths)[self.steps]
        order = np.argsort(time)
        bounds, V = np.searchsorted(time[order], np.arange(self.horizon + 1)), np.zeros_like(V)
        for t in reversed(range(int(self.horizon))):
            V = back_up(V, order[bounds[t] : bounds[t + 1]])
        return found

    def _logged(self, probability: np.ndarray, reward: np.ndarray) -> Rows:
        """From probabilities by outcome and rewards by pair."""
        chance = probability * self.share[self.pair]
        return Rows(self.state[self.pair], self.next_state, chance, reward[..., self.pair], self.terminated)

    def _borrowed(self, step: np.ndarray, probability: np.ndarray) -> Rows:
        """Each pair goes as one step of the log went."""
        next_state, ended = self.number[self.log.next_state[step]], self.log.terminated[step]
        outside = (next_state < 0) & ~ended
        reward = self.log.reward[step] + outside * self.gamma * self.assumed
        return Rows(self.state, np.maximum(next_state, 0), probability * self.share, reward, ended | outside)

    def _leaving(self, reward: float) -> Rows:
        exits = np.flatnonzero(self.leaving)
        return Rows(exits, 0, self.leaving[exits], reward, True)

    def _solve(self, *parts: Rows) -> np.ndarray:
        """(copies, states) values."""
        from rl_agents.planning import evaluate

        copies, size = len(np.atleast_2d(parts[0].probability)), len(self.states)
        shapes = [(copies, len(part.state)) for part in parts]
        order = np.argsort(np.concatenate([part.state for part in parts]), kind="stable")
        state, next_state, probability, reward, terminated = (
            np.hstack(list(map(np.broadcast_to, column, shapes)))[:, order]
            for column in zip(*parts, strict=True)
        )
        shift = size * np.arange(copies)[:, None]
        scale = np.abs(reward).max() or 1.0  # the planner's tolerance is absolute
        columns = state + shift, 0, next_state + shift, probability, reward / scale, terminated
        model = MDP.from_outcomes(*columns, states=copies * size, actions=1)
        horizon = None if self.horizon == math.inf else int(self.horizon)
        steps = min(self.horizon, 1 / (1 - self.gamma) if self.gamma < 1 else 10 * self.log.lengths.max())
        try:
            V = evaluate(model, "uniform", gamma=self.gamma, horizon=horizon, tol=1e-9 * steps).V
        except ValueError as error:  # it names states by the numbers of this chain
            raise ValueError(ENDLESS) from error
        if not np.isfinite(V).all():
            raise ValueError(ENDLESS)
        return scale * V.reshape(copies, size)

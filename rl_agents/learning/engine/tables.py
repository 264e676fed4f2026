"""A learner's tables: making them for an environment, and reading values and actions from them."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine.core import Core
from rl_agents.learning.parts.experience import Experience, Policy, first_best
from rl_agents.learning.parts.exploration import Explorer, Follow
from rl_agents.learning.parts.randomness import seeded
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize, schedule
from rl_agents.policies.domain import Domain
from rl_agents.policies.labelled import Labelled, Source
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import discount, find_model
from rl_agents.spaces import Numbering
from rl_envs import checks
from rl_envs.jit import Kernel
from rl_envs.model.constructors import MAX_PAIRS


class Tables(Labelled):
    """Rows and columns number the observations and actions from 0, in the order of their spaces."""

    _core: Core
    _env_seed: int | None  # None once it is used

    def __init__(self, env: gym.Env[Any, Any], gamma: float | None = None, seed: int | None = None) -> None:
        if not isinstance(env, gym.Env):
            fix = f"gym.make({env!r})" if isinstance(env, str) else 'gym.make("Tabular-v0", mdp=...)'
            raise TypeError(f"a learner needs a Gymnasium environment, such as {fix}, not {env!r}")
        self.env = env
        self._gamma = discount(env, gamma)
        self._observations = Numbering(env.observation_space)
        self._actions = Numbering(env.action_space, "action")
        self.shape = self._observations.size, self._actions.size
        if self.shape[0] * self.shape[1] > MAX_PAIRS:
            raise ValueError(f"a table of shape {self.shape} is past the limit of {MAX_PAIRS:,} entries")
        random, env_seed = seeded(None if seed is None else checks.integer("seed", seed, 0))
        self._env_seed = env_seed
        self._predict_seed = env_seed + 1
        self.seen = Experience.blank(*self.shape, random)

    # For building a rule.

    def table(self, initial: Any = 0.0, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """A new (S, A) table, or one of another shape, from a number or an array of that shape."""
        table = np.zeros(shape or self.shape)
        if not (isinstance(initial, (int, float)) and initial == 0):
            _fill("initial", table, initial)
        return table

    def step_size(self, alpha: Schedule, shape: tuple[int, ...] | None = None, high: float = 1) -> StepSize:
        if isinstance(alpha, (int, float)):
            checks.positive("alpha", alpha, high)
        return StepSize(
            schedule("alpha", alpha, high), np.zeros(shape or self.shape, np.int64), self.seen.clock
        )

    def exploring(self, explore: Explorer, name: str = "explore") -> Policy:
        if not (isinstance(explore, tuple) and hasattr(explore, "choose")):
            raise TypeError(f"{name} must be an explorer such as EpsilonGreedy(0.1), not {explore!r}")
        return Policy(explore, self.seen)

    def following(self, policy: Any) -> Policy:
        """A fixed policy, in any form that `evaluate` takes."""
        return self._following(PolicyTable(policy, self._domain).stationary())

    def _following(self, read: PolicyTable) -> Policy:
        if (faults := read.faults()).any() and (mdp := find_model(self.env)) is not None:
            read.steps_to_fault(mdp)
        return Policy(Follow(read.table[:, : self.shape[1]] * ~faults[:, None]), self.seen)

    def episode(self) -> Episode:
        return Episode.blank(self.seen.clock)

    def parts(
        self, initial: Any, alpha: Schedule, explore: Explorer
    ) -> tuple[np.ndarray, StepSize, Policy, float]:
        """The fields that most rules start with: Q, alpha, policy and gamma."""
        return self.table(initial), self.step_size(alpha), self.exploring(explore), self.gamma

    # For reading what was learned.

    @property
    def rule(self) -> Any:
        return self._core.rule

    @property
    def gamma(self) -> float:
        return self._gamma

    @property
    def Q(self) -> np.ndarray:
        """(S, A) action values. This is the live table, so copy it to keep it."""
        if not hasattr(self.rule, "Q"):
            raise AttributeError(f"{type(self).__name__} learns V only; MonteCarloPrediction learns Q too")
        return self.rule.Q.view()

    @Q.setter
    def Q(self, values: Any) -> None:
        _fill("Q", self.Q, values)

    @property
    def V(self) -> np.ndarray:
        """(S,) state values: the rule's own live table, or else the largest legal Q."""
        if hasattr(self.rule, "V"):
            return self.rule.V.view()
        best = np.where(self.seen.legal, self.Q, -np.inf).max(axis=1)
        best.flags.writeable = False
        return best

    @V.setter
    def V(self, values: Any) -> None:
        if not hasattr(self.rule, "V"):
            raise AttributeError(f"V follows from Q in {type(self).__name__}: set Q")
        _fill("V", self.rule.V, values)

    @property
    def policy(self) -> np.ndarray:
        """(S,) greedy legal actions; of equal ones, the first."""
        return self._greedy(np.arange(self.shape[0]), None)

    @property
    def probabilities(self) -> np.ndarray:
        """(S, A) probabilities with which `act` would choose now."""
        return self._weigh(np.arange(self.shape[0]), None)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """Stable-Baselines3's `predict`, for one observation or a batch. It changes nothing learned."""
        states = self._observations.numbers(observation)
        rows = states.ravel()
        legal = None if action_masks is None else _as_masks(action_masks, (*states.shape, self.shape[1]))
        if deterministic:
            actions = self._greedy(rows, legal)
        else:
            chances = self._weigh(rows, legal).cumsum(axis=1)
            actions = (chances > self._spare_random.random((len(rows), 1)) * chances[:, -1:]).argmax(axis=1)
        return self._actions.elements(actions.reshape(states.shape)), state

    def _scores(self) -> np.ndarray:
        """The table whose largest entry in each row is the greedy action."""
        return self.Q

    def _greedy(self, rows: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        actions = np.empty(len(rows), np.int64)
        _best_of_rows(self._scores(), rows, self._legal(rows) if legal is None else legal, actions)
        return actions

    def _legal(self, rows: Any) -> np.ndarray:
        # In a state never met we have seen no mask. Naming a legal action there changes nothing learned,
        # and keeps `policy` valid for `evaluate`.
        if (known := self._known_masks()) is None:
            return self.seen.legal[rows]
        return np.where(self.seen.state_visits[rows, None] > 0, self.seen.legal[rows], known[rows])

    def _known_masks(self) -> np.ndarray | None:
        return self._domain.masks

    @cached_property
    def _domain(self) -> Domain:  # type: ignore[override]
        return Domain.of_env(self.env)

    def _source(self, deterministic: bool = True) -> Source:
        own = self._domain._replace(legal=None, advised=None)  # it knows its masks itself
        return Source(own, self._greedy if deterministic else self._weigh, adapts=True, predicts=True)

    def _ranking(self) -> np.ndarray | None:
        return np.where(self._legal(slice(None)), self.Q, -np.inf) if hasattr(self, "Q") else None

    def _weigh(self, rows: np.ndarray, legal: np.ndarray | None, policy: Policy | None = None) -> np.ndarray:
        # A copy of the experience, with one row per query, so that no mask or random number is disturbed.
        seen = self.seen._replace(
            legal=np.ascontiguousarray(self._legal(rows) if legal is None else legal),
            visits=self.seen.visits[rows],
            state_visits=self.seen.state_visits[rows],
            random=seeded(self._predict_seed)[0],
        )
        behaviour, values = self._behaviour()
        explorer, out = (policy or behaviour).explorer, np.empty((len(rows), self.shape[1]))
        if isinstance(explorer, Follow):
            explorer = Follow(explorer.table[rows])
        _weigh_rows(explorer, values[rows], seen, out)
        return out

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        """How the rule explores, and the table that it explores by."""
        return self.rule.policy, self._scores()

    @cached_property
    def _spare_random(self) -> np.random.Generator:
        return np.random.default_rng(self._predict_seed)

    def _note_mask(self, state: int, mask: Any) -> None:
        known = self.seen.legal[state]
        if type(mask) is not np.ndarray or mask.itemsize != 1 or mask.tobytes() != known.tobytes():
            known[:] = _as_masks(mask, known.shape)[0]


@Kernel
def _best_of_rows(scores: np.ndarray, rows: np.ndarray, legal: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(rows)):
        out[index] = first_best(scores[rows[index]], legal[index])


@Kernel
def _weigh_rows(explorer: Any, values: np.ndarray, seen: Experience, out: np.ndarray) -> None:
    for row in range(len(values)):
        explorer.weigh(values[row], row, seen, out[row])


def _fill(name: str, table: np.ndarray, values: Any) -> None:
    given = np.asarray(values)
    if given.dtype.kind not in "iuf" or given.shape not in ((), table.shape) or not np.isfinite(given).all():
        got = (
            f"an array of shape {given.shape}" if given.ndim and given.shape != table.shape else repr(values)
        )
        raise ValueError(
            f"{name} must be a finite number or a finite array of shape {table.shape}, not {got}"
        )
    table[...] = given


def _as_masks(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    masks = np.asarray(given)
    if masks.shape != shape or masks.dtype.kind not in "biuf":
        raise ValueError(f"an action mask must be booleans of shape {shape}, not {given!r}")
    masks = masks.reshape(-1, shape[-1]).astype(bool)
    if not masks.any(axis=1).all():
        raise ValueError("an action mask must allow at least one action, unless the episode has terminated")
    return masks

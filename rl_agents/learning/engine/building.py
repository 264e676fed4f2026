"""What a learner's constructor builds its rule from."""

from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rl_agents.learning.engine.core import Core
from rl_agents.learning.engine.run import Env, Run
from rl_agents.learning.parts import storage
from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.exploration import Explorer, Follow
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize, schedule
from rl_agents.policies.domain import Domain, aligned
from rl_agents.policies.forms import PolicyLike
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import discount, find_model
from rl_envs import checks


class RemembersArguments:
    """Notes what it was made with, for `repr` and `save`, whatever a subclass's `__init__` takes."""

    _given: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._given = args, kwargs
        return self


class RuleBuilder(RemembersArguments):
    """Rows and columns number the observations and actions from 0, in the order of their spaces."""

    _kind_of_run = Run

    def __init__(self, env: Env, gamma: float | None = None, seed: int | None = None) -> None:
        if not isinstance(env, gym.Env):
            fix = f"gym.make({env!r})" if isinstance(env, str) else 'gym.make("Tabular-v0", mdp=...)'
            raise TypeError(f"a learner needs a Gymnasium environment, such as {fix}, not {env!r}")
        self._gamma = discount(env, gamma)
        self.run = self._kind_of_run(env, None if seed is None else checks.integer("seed", seed, 0))
        self.shape = self.run.shape

    @property
    def env(self) -> Env:
        """The environment that `learn` trains on."""
        return self.run.env

    @env.setter
    def env(self, env: Env) -> None:
        self.run.env = env

    @property
    def gamma(self) -> float:
        """The discount."""
        return self._gamma

    @property
    def seen(self) -> Experience:
        """The masks, counts and random numbers that every rule can draw on."""
        return self.run.seen

    @property
    def rule(self) -> Any:
        """What was handed to `use`."""
        return self.run.core.rule

    def use(self, rule: Any, *, horizon: int = 0) -> None:
        """Learn by a rule. A constructor calls this last.

        - `rule`: an instance of a class decorated with `@rule`.
        - `horizon`: end each episode after so many steps; 0 leaves that to the environment.
        """
        if not hasattr(rule, "start_state"):
            raise TypeError(f"{type(rule).__name__} is no rule: decorate its class with @rule")
        for name, shape in ("Q", self.shape), ("V", self.shape[:1]):
            if hasattr(rule, name) and np.shape(getattr(rule, name)) != shape:
                raise ValueError(f"the rule's {name} must have shape {shape}")
        history = storage.Buffer(*storage.buffer_parts(self.seen.clock, reward=float, length=int))
        self.run.set_core(Core(rule, self.seen, history, horizon))

    def table(self, initial: ArrayLike = 0.0, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """A new table.

        - `initial`: a number, an array of the table's shape, or a pandas object, which is matched by label.
        - `shape`: by default (S, A).
        """
        table = np.zeros(shape or self.shape)
        if not (isinstance(initial, (int, float)) and initial == 0):
            self._fill("initial", table, initial)
        return table

    def step_size(self, alpha: Schedule, shape: tuple[int, ...] | None = None, high: float = 1) -> StepSize:
        """A step size for each entry of a table.

        - `alpha`: a number or a schedule.
        - `shape`: that of the table, by default (S, A).
        - `high`: the most that alpha may be.
        """
        if isinstance(alpha, (int, float)):
            checks.positive("alpha", alpha, high)
        updates = np.zeros(shape or self.shape, np.int64)
        return StepSize(schedule("alpha", alpha, high), updates, self.seen.clock)

    def exploring(self, explore: Explorer, name: str = "explore") -> Policy:
        """A policy that chooses from a table of values.

        - `explore`: an explorer, such as `EpsilonGreedy(0.1)`.
        - `name`: what an error calls it.
        """
        if not (isinstance(explore, tuple) and hasattr(explore, "choose")):
            raise TypeError(f"{name} must be an explorer such as EpsilonGreedy(0.1), not {explore!r}")
        return Policy(explore, self.seen)

    def following(self, policy: PolicyLike) -> Policy:
        """A fixed policy.

        - `policy`: in any form that `evaluate` takes.
        """
        return self._following(PolicyTable(policy, self._domain).stationary())

    def episode(self) -> Episode:
        """A list for the steps of an episode, which grows as needed."""
        return Episode.blank(self.seen.clock)

    def parts(
        self, initial: ArrayLike, alpha: Schedule, explore: Explorer
    ) -> tuple[np.ndarray, StepSize, Policy, float]:
        """The fields that most rules start with: Q, alpha, policy and gamma.

        - `initial`: as for `table`.
        - `alpha`: as for `step_size`.
        - `explore`: as for `exploring`.
        """
        return self.table(initial), self.step_size(alpha), self.exploring(explore), self.gamma

    def _following(self, read: PolicyTable) -> Policy:
        if (faults := read.faults()).any() and (mdp := find_model(self.env)) is not None:
            read.steps_to_fault(mdp)
        return Policy(Follow(read.table[:, : self.shape[1]] * ~faults[:, None]), self.seen)

    @cached_property
    def _domain(self) -> Domain:
        return Domain.of_env(self.env)

    def _fill(self, name: str, table: np.ndarray, values: Any) -> None:
        given = np.asarray(aligned(name, values, self._domain) if hasattr(values, "iloc") else values)
        fits = given.shape in ((), table.shape)
        if not (fits and given.dtype.kind in "iuf" and np.isfinite(given).all()):
            got = repr(values) if fits else f"an array of shape {given.shape}"
            raise ValueError(
                f"{name} must be a finite number or a finite array of shape {table.shape}, not {got}"
            )
        table[...] = given

"""What a learner's constructor builds its rule from."""

from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rl_agents.learning.defaults import Traits, Usual
from rl_agents.learning.engine.core import OPTIONAL
from rl_agents.learning.engine.run import Env, Run
from rl_agents.learning.features.finite import Basis, basis_of
from rl_agents.learning.features.kinds import Aggregation, Bins, Features, TileCoding
from rl_agents.learning.features.linear import (
    LinearQ,
    LinearStepSize,
    LinearTraces,
    LinearV,
    LinearValues,
    weights_of,
)
from rl_agents.learning.features.sensing import Optimism
from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.exploration import UCB, Explorer, Follow, RoundRobin
from rl_agents.learning.parts.returns import MAX_LENGTH, Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize, schedule
from rl_agents.learning.parts.traces import REPLACING, Traces
from rl_agents.policies.domain import Domain, aligned
from rl_agents.policies.forms import PolicyLike
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import discount, find_model
from rl_agents.spaces import is_box
from rl_envs import checks
from rl_envs.wrappers import time_limit

TABULAR = Traits()
LEAST_TRACE = 1e-4  # with features that overlap, far more weights have a trace, so small ones go sooner
LONGEST_FUTURE = 1000  # steps, for optimism with no discount


class RemembersArguments:
    """Notes what it was made with, for `repr` and `save`, whatever a subclass's `__init__` takes."""

    _given: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._given = args, kwargs
        return self


class RuleBuilder(RemembersArguments):
    """Rows and columns number the observations and actions from 0, in the order of their spaces."""

    needs_table = True  # false where the rule changes its values only through its step size or traces
    _kind_of_run = Run
    _horizon: int | None = None  # T, where `policy` is (T, S)
    _usual_features: Any = TileCoding()  # on a Box

    def __init__(
        self, env: Env, gamma: float | None = None, seed: int | None = None, features: Features | None = None
    ) -> None:
        if not isinstance(env, gym.Env):
            fix = f"gym.make({env!r})" if isinstance(env, str) else 'gym.make("Tabular-v0", mdp=...)'
            raise TypeError(f"a learner needs a Gymnasium environment, such as {fix}, not {env!r}")
        if features is None and is_box(env):
            features = self._usual_features
        if self.needs_table and not (features is None or isinstance(features, Bins)):
            raise TypeError(
                f"{type(self).__name__} needs a table. To make one of a Box of observations, pass "
                "features=Bins(n); for other features, use a learner such as SarsaLambda"
            )
        self._gamma, self._features = discount(env, gamma), features
        self.run = self._kind_of_run(env, None if seed is None else checks.integer("seed", seed, 0), features)
        self.shape = self.run.shape
        self._listed = None if features is None or self.run.box else basis_of(features, self._domain.states)
        self._traits = TABULAR if features is None else self._traits_of_features()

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

    def use(self, rule: Any, *, horizon: int = 0, memory: int = MAX_LENGTH) -> None:
        """Learn by a rule. A constructor calls this last.

        - `rule`: an instance of a class decorated with `@rule`.
        - `horizon`: end each episode after so many steps; 0 leaves that to the environment. With a horizon
          T, a rule that has its own `act` may have a (T, S, A) `Q`, and `policy` is then (T, S).
        - `memory`: how many of an episode's latest steps the rule looks back on; by default all. With
          features on a Box, the number of an earlier state is given to another.
        """
        if not hasattr(rule, "start_state"):
            raise TypeError(f"{type(rule).__name__} is no rule: decorate its class with @rule")
        if (
            getattr(getattr(rule, "Q", None), "shape", None) == (horizon, *self.shape)
            and type(rule).act is not OPTIONAL["act"]
        ):
            self._horizon = horizon
        steps = (horizon,) if self._horizon else ()
        for name, shape in ("Q", steps + self.shape), ("V", self.shape[:1]):
            values = getattr(rule, name, None)
            if not (values is None or isinstance(values, LinearValues) or np.shape(values) == shape):
                by_step = ", or (T, S, A) with use(rule, horizon=T) and an `act` of its own" * (name == "Q")
                raise ValueError(f"the rule's {name} must have shape {shape}{by_step}")
        self.run.use(rule, horizon, memory)

    def table(self, initial: Any = 0.0, shape: tuple[int, ...] | None = None) -> Any:
        """A new table, or with features the weights that are read as one.

        - `initial`: a number, an array of the table's shape, or a pandas object, which is matched by label.
        - `shape`: by default (S, A).
        """
        initial, shape, basis = self._settled(initial), shape or self.shape, self._basis
        if basis is None:
            table: Any = np.zeros(shape)
        else:
            weights = np.zeros(self._weights_shape(shape))
            table = (LinearQ if shape[1:] else LinearV)(weights, basis.rows, np.zeros(weights.shape[1]))
        if isinstance(initial, str) and initial == "optimistic":
            self._be_optimistic(table)
        elif not (isinstance(initial, (int, float)) and initial == 0):
            self._fill("initial", table, initial)
        return table

    def step_size(self, alpha: Schedule, shape: tuple[int, ...] | None = None, high: float = 1) -> Any:
        """A step size for each entry of a table.

        - `alpha`: a number or a schedule.
        - `shape`: that of the table, by default (S, A).
        - `high`: the most that alpha may be.
        """
        if isinstance(alpha := self._settled(alpha), (int, float)):
            checks.positive("alpha", alpha, high)
        varying, shape = schedule("alpha", alpha, high), shape or self.shape
        if self._basis is None:
            return StepSize(varying, np.zeros(shape, np.int64), self.seen.clock)
        updates = np.zeros(self._weights_shape(shape), np.int64)
        return LinearStepSize(varying, updates, self.seen.clock, self._basis.rows.longest)

    def exploring(self, explore: Explorer, name: str = "explore") -> Policy:
        """A policy that chooses from a table of values.

        - `explore`: an explorer, such as `EpsilonGreedy(0.1)`.
        - `name`: what an error calls it.
        """
        if isinstance(explore := self._settled(explore), (UCB, RoundRobin)) and self.run.slotted:
            raise ValueError(
                f"{type(explore).__name__} counts visits, which needs a table: use features=Bins(n)"
            )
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
        self, initial: Any, alpha: Schedule, explore: Explorer
    ) -> tuple[np.ndarray, StepSize, Policy, float]:
        """The fields that most rules start with: Q, alpha, policy and gamma.

        - `initial`: as for `table`.
        - `alpha`: as for `step_size`.
        - `explore`: as for `exploring`.
        """
        return self.table(initial), self.step_size(alpha), self.exploring(explore), self.gamma

    def _traces(self, values: Any, lam: float, trace: str, dutch: bool = False) -> Any:
        traces = Traces.blank(weights_of(values).size, self.gamma, lam, self._settled(trace), dutch)
        if self._basis is None:
            return traces
        if traces.kind == REPLACING and self._traits.graded:
            raise ValueError('trace="replacing" needs features that are 0 or 1: use "accumulating"')
        return LinearTraces(traces, LEAST_TRACE * self._traits.overlapping)

    @property
    def _basis(self) -> Basis | None:
        return self.run.box.basis if self.run.box else self._listed

    def _basis_for_matrices(self, most: int) -> Basis:
        """The features, which for a table are one for each state."""
        basis = self._basis or basis_of(Aggregation(self.shape[0]), range(self.shape[0]))
        if basis.size > most:
            raise ValueError(
                f"{type(self).__name__} keeps a matrix of features, so it takes at most {most:,} "
                f"and not {basis.size:,}: give fewer, such as Fourier(2) or Aggregation(100)"
            )
        return basis

    def _traits_of_features(self) -> Traits:
        if (basis := self._basis) is None:
            return Traits(on_box=True)
        on_box, rows = self.run.slotted, basis.rows
        binary = isinstance(self._features, TileCoding) or (not on_box and np.isin(rows.value, (0, 1)).all())
        return Traits(on_box or rows.numbers.shape[1] > 1, on_box, not binary)

    def _settled(self, value: Any) -> Any:
        """An argument, with a default resolved for these features."""
        return value[getattr(self._traits, value.when)] if isinstance(value, Usual) else value

    def _weights_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        if shape not in (self.shape, self.shape[:1]) or self._basis is None:
            raise ValueError(f"with features a table is by state, or by state and action, and not {shape}")
        return self._basis.size, shape[-1] if shape[1:] else 1

    def _be_optimistic(self, Q: Any) -> None:
        if not self.run.box or weights_of(Q).ndim != 2:
            raise ValueError('initial="optimistic" is for control on a Box: give a number')
        if (constant := self._basis.constant if self._basis else np.ones(len(Q))) is not None:
            steps = min(1 / max(1 - self.gamma, 1 / LONGEST_FUTURE), time_limit(self.env) or np.inf)
            self.run.sensor = self.run.sensor._replace(
                optimism=Optimism.of(Q.weights if self._basis else Q, constant, steps)
            )

    def _following(self, read: PolicyTable) -> Policy:
        if (faults := read.faults()).any() and (mdp := find_model(self.env)) is not None:
            read.steps_to_fault(mdp)
        return Policy(Follow(read.table[:, : self.shape[1]] * ~faults[:, None]), self.seen)

    @cached_property
    def _domain(self) -> Domain:
        if box := self.run.box:
            return Domain(box.labels(), self.run.actions.labels(), named=False, observed=False)
        return Domain.of_env(self.env)

    def _fill(self, name: str, table: Any, values: Any) -> None:
        if self.run.box and np.ndim(values) and self.run.sensor.scale.adapts and not self.seen.clock["steps"]:
            raise ValueError(
                f"an array for {name} means nothing until this agent has scaled unbounded observations: "
                "give the features a finite low and high, or carry on from a copy of the other agent"
            )
        if isinstance(table, LinearValues) and self._basis:
            table, constant = weights_of(table), self._basis.constant
            if isinstance(values, (int, float, np.number)) and values != 0:
                if constant is None:
                    raise ValueError(
                        f"these features have no constant, so give {name} as {table.shape} weights"
                    )
                values = np.broadcast_to(values * constant, table.T.shape).T
            values = np.asarray(values)
        given = np.asarray(aligned(name, values, self._domain) if hasattr(values, "iloc") else values)
        fits = given.shape in ((), table.shape)
        if not (fits and given.dtype.kind in "iuf" and np.isfinite(given).all()):
            got = repr(values) if fits else f"an array of shape {given.shape}"
            raise ValueError(
                f"{name} must be a finite number or a finite array of shape {table.shape}, not {got}"
            )
        table[...] = given

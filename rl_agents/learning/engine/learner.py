"""The verbs that every learner has."""

import inspect
import math
from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine import core, training
from rl_agents.learning.engine.core import ENDED, JUMPED, PAUSED, Core
from rl_agents.learning.engine.replay import numbered
from rl_agents.learning.engine.tables import Tables
from rl_agents.learning.parts import storage
from rl_envs.jit import Pinned

Env = gym.Env[Any, Any]
NATIVE = "_handle", "_act", "_observe", "_pinned"


class History(NamedTuple):
    """The undiscounted return and the length of each finished episode."""

    returns: np.ndarray
    lengths: np.ndarray


class Learner(Tables):
    """An agent that learns by a rule, through `learn` or in a loop of your own with `act` and `observe`.

    A subclass calls `super().__init__`, builds its rule from `parts` and the like, and hands it to `use`.
    """

    _given: tuple[tuple[Any, ...], dict[str, Any]]
    _left_at: tuple[Any, ...] | None = None  # see `training.resume_point`
    _keeps_history = True  # experiments read checkpoints instead, and save the memory
    _live_scores = True  # whether `_scores` is one array that the rule keeps up to date

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._given = args, kwargs  # for `repr` and `save`
        return self

    def use(self, rule: Any, *, horizon: int = 0) -> None:
        """Learn by this rule. With a `horizon`, end each episode after that many steps."""
        if not hasattr(rule, "start_state"):
            raise TypeError(f"{type(rule).__name__} is no rule: decorate its class with @rule")
        for name, shape in ("Q", self.shape), ("V", self.shape[:1]):
            if hasattr(rule, name) and np.shape(getattr(rule, name)) != shape:
                raise ValueError(f"the rule's {name} must have shape {shape}")
        history = storage.Buffer(*storage.buffer_parts(self.seen.clock, reward=float, length=int))
        self._set_core(Core(rule, self.seen, history, horizon))

    def learn(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        *,
        callback: Callable[[Self], Any] | None = None,
        every: int = 1000,
        progress: bool = False,
    ) -> Self:
        """Train for so many more steps or episodes, whichever comes first.

        `callback(agent)` is called after each `every` steps and, as in Stable-Baselines3, stops the run by
        returning False. A later call carries on in mid-episode on our environments, if nobody else has
        moved them; otherwise it closes that episode as truncated and resets.
        """
        self._set_core(self._core)  # so that both loops see the globals of a user's rule as they are now
        training.train(self, steps, episodes, callback, every, progress)
        return self

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action to take, exploring as in training."""
        state = self._observations.number(observation)
        if info and "action_mask" in info:
            self._note_mask(state, info["action_mask"])
        action = self._choose(state)
        return action if self._actions.plain else self._actions.element(action)

    def observe(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        info: dict[str, Any] | None = None,
    ) -> None:
        """Learn from the step really taken. One that does not follow on from the last starts an episode."""
        state, number = self._observations.number(observation), self._actions.number(action)
        self._learn_from(state, number, reward, next_observation, terminated, truncated, info)

    def replay(self, episodes: Any, *, labels: bool | None = None) -> Self:
        """Learn from a `Log`, or from lists of (state, action, reward, next_state[, terminated]).

        States and actions are the environment's own, or labels of its model. Where an integer could be
        either, `labels` must say which. The last step of an episode terminates it unless it says otherwise.
        """
        for episode in numbered(episodes, self._domain, labels):
            self._cut_short()
            for state, action, reward, next_state, terminated in episode:
                self._learn_from(state, action, reward, self._observations.element(next_state), terminated)
        self._cut_short()
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that `rl_agents.load` needs to carry on as if nothing had happened."""
        from rl_agents.learning.engine.saving import save

        save(self, path)

    @property
    def steps(self) -> int:
        return int(self.seen.clock["steps"])

    @property
    def episodes(self) -> int:
        """How many are finished."""
        return int(self.seen.clock["episodes"])

    @property
    def total_reward(self) -> float:
        return float(self.seen.clock["total_reward"])

    @property
    def history(self) -> History:
        rows = self._core.history.rows[: self._core.history.fill["used"]]
        return History(rows["reward"].copy(), rows["length"].copy())

    @property
    def loop(self) -> str:
        """Which loop `learn` takes on this environment: "compiled" or "plain"."""
        return training.loop_for(self).name

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that this agent was made with, defaults included, apart from the environment."""
        bound = inspect.signature(type(self).__init__).bind(self, *self._given[0], **self._given[1])
        bound.apply_defaults()
        found = dict(list(bound.arguments.items())[2:])
        for name, parameter in bound.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                found |= found.pop(name)
        return found | ({"gamma": self.gamma} if "gamma" in found else {})

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            return f"<array {value.shape}>" if isinstance(value, np.ndarray) else repr(value)

        listed = ", ".join(f"{name}={show(value)}" for name, value in self.parameters.items())
        return f"<{type(self).__name__}({listed}) after {self.steps:,} steps>"

    def _reset(self) -> int:
        """Start an episode in the environment. Only the first is seeded."""
        wanted = self._start_state()
        options = None if wanted < 0 else {"state": self._observations.element(wanted)}
        observation, info = self.env.reset(seed=self._env_seed, options=options)
        self._env_seed = None
        state = self._observations.number(observation)
        if options and state != wanted:
            raise ValueError('exploring starts need an environment that obeys reset(options={"state": ...})')
        if "action_mask" in info:
            self._note_mask(state, info["action_mask"])
        return state

    def _learn_from(
        self,
        state: int,
        action: int,
        reward: Any,
        observation: Any,
        terminated: bool,
        truncated: bool = False,
        info: dict[str, Any] | None = None,
    ) -> int | None:
        """Check a step, then learn from it. Gives the next state, or None if the episode is over."""
        next_state = self._observations.next_number(observation, terminated, state)
        try:
            finite = math.isfinite(reward)
        except TypeError:
            finite = False
        if not finite:
            raise ValueError(f"a reward must be a finite number, not {reward!r}")
        if info and "action_mask" in info and not terminated:
            self._note_mask(next_state, info["action_mask"])
        report = self._observe(self._handle, state, action, reward, next_state, terminated, truncated)
        if not report:
            return next_state
        if report == JUMPED:
            self._cut_short()
            return self._learn_from(state, action, reward, observation, terminated, truncated)
        if report & PAUSED:
            self._attend()
        return None if report & ENDED else next_state

    def _choose(self, state: int) -> int:
        return self._act(self._handle, state)

    def _start_state(self) -> int:
        if type(self.rule).start_state is core.OPTIONAL["start_state"]:
            return -1
        return core.start_state.bind(self._pinned)(self._handle)

    def _cut_short(self) -> None:
        if self.seen.clock["length"]:
            core.cut_short(self._core)
            self._left_at = None
        if self.seen.clock["paused"]:
            self._attend()

    def _attend(self) -> None:
        """Do what compiled code paused for."""
        history = self._core.history
        if not self._keeps_history and len(history.rows) >= 2**14:
            history.fill["used"] = 0
        self._set_core(storage.grown(self._core))
        self.seen.clock["paused"] = False

    # Machine code, and the core in the form that it takes. Each is made when first needed.

    @cached_property
    def _pinned(self) -> Pinned:
        return Pinned(self._core)

    @cached_property
    def _handle(self) -> Any:
        return self._pinned.handle

    @cached_property
    def _act(self) -> Callable[..., int]:
        return core.act.bind(self._pinned, 0)

    @cached_property
    def _observe(self) -> Callable[..., int]:
        return core.observe.bind(self._pinned, 0, 0, 0.0, 0, False, False)

    def _set_core(self, new: Core) -> None:
        for name in NATIVE:
            vars(self).pop(name, None)
        self._core = new

    def __getstate__(self) -> dict[str, Any]:
        # A copied record would be cut off from its memory, so records travel as arrays.
        state = {name: value for name, value in vars(self).items() if name not in NATIVE}
        return _converted(state, np.void, np.array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_converted(state, np.ndarray, lambda array: array if array.ndim else array[()]))


def _converted(state: dict[str, Any], kind: type, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """`state` with each part of this kind converted once, so that shared parts stay shared."""
    done: dict[int, Any] = {}

    def change(part: Any) -> Any:
        return done.setdefault(id(part), convert(part)) if isinstance(part, kind) else part

    return {name: storage.rebuilt(value, change) for name, value in state.items()}

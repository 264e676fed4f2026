"""The state of one learner's run, and its moves one step at a time."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine import core
from rl_agents.learning.engine.box import BoxNumbering
from rl_agents.learning.engine.core import ENDED, JUMPED, PAUSED, Core
from rl_agents.learning.features.sensing import ASIDE, FIRST, NoSensor
from rl_agents.learning.parts import storage
from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.randomness import seeded
from rl_agents.spaces import Numbering, is_box
from rl_envs import TabularEnv
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.jit import Pinned
from rl_envs.jit.marks import is_ours
from rl_envs.model.constructors import MAX_PAIRS

Env = gym.Env[Any, Any]
MACHINE_CODE = "_pinned", "_handle", "_act", "_observe"
NO_SENSOR = NoSensor()
START_IGNORED = 'exploring starts need an environment that obeys reset(options={"state": ...})'


class Run:
    """All that changes as a learner trains. States and actions are numbered from 0 here."""

    core: Core  # once there is a rule
    masks_bind = True  # whether to keep to `info["action_mask"]`
    asks_python = False  # whether each action takes a call of the user's own function

    def __init__(self, env: Env, seed: int | None, features: Any = None) -> None:
        self.env, self.actions = env, Numbering(env.action_space, "action")
        self.box = BoxNumbering(env.observation_space, features) if is_box(env) else None  # type: ignore[arg-type]
        self.observations: Any = self.box or Numbering(env.observation_space)
        self.shape = self.observations.size, self.actions.size
        self.slotted = not self.shape[0]  # whether a state is only the slot that holds a recent observation
        if self.shape[0] * self.shape[1] > MAX_PAIRS:
            raise ValueError(f"a table of shape {self.shape} is past the limit of {MAX_PAIRS:,} entries")
        random, env_seed = seeded(seed)
        self.seen = Experience.blank(self.box.rows if self.box else self.shape[0], self.shape[1], random)
        self.sensor: Any = self.box.new_sensor(self.seen) if self.box else NO_SENSOR
        self.env_seed: int | None = env_seed  # None once the first reset has used it
        self.predict_seed = env_seed + 1
        self.left_at: tuple[Any, ...] | None = None  # `position` when training last stopped

    def use(self, rule: Any, horizon: int, memory: int) -> None:
        history = storage.Buffer(*storage.buffer_parts(self.seen.clock, reward=float, length=int))
        if self.slotted:
            self.sensor.states.most[0] = FIRST + memory + 2  # with the next state, and a spare
        self.set_core(Core(rule, self.seen, history, horizon, self.sensor))

    def set_core(self, new: Core) -> None:
        self.core, self.seen, self.sensor = new, new.seen, new.sensor
        if self.box:
            self.box.attach(new.sensor)
        self._forget(*MACHINE_CODE)

    def refresh(self) -> None:
        """Let a user's code see its globals as they are now."""
        if ("_act" in vars(self) or "_observe" in vars(self)) and self._has_users_code:
            self.set_core(self.core)

    def position(self) -> tuple[Any, ...] | None:
        """Differs whenever the environment or the agent has moved. Only our environments can tell."""
        inner = self.env.unwrapped
        steps = int(self.seen.clock["steps"])
        if isinstance(inner, SimulatedEnv):
            return inner.moves, None if inner.state is None else tuple(inner.state), steps
        return (inner.moves, inner.state, steps) if isinstance(inner, TabularEnv) else None

    def can_resume(self) -> bool:
        """Whether the agent and its environment stand in mid-episode just as training left them."""
        return self.left_at is not None and self.left_at == self.position() and self.seen.clock["length"] > 0

    def reset(self) -> int:
        """Start an episode in the environment. Only the first is seeded."""
        own_starts = type(self.core.rule).start_state is not core.OPTIONAL["start_state"]
        wanted = core.start_state.bind(self._pinned)(self._handle) if own_starts else -1
        options = None if wanted < 0 else {"state": self.observations.element(wanted)}
        observation, info = self.env.reset(seed=self.env_seed, options=options)
        self.env_seed = None
        state = self.observations.number(observation)
        if options and state != wanted:
            raise ValueError(START_IGNORED)
        if "action_mask" in info:
            self.note_mask(state, info["action_mask"])
        return state

    def choose(self, state: int) -> int:
        return self._act(self._handle, state)

    def learn_from(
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
        try:
            finite = math.isfinite(reward)
        except TypeError:
            finite = False
        if not finite:
            raise ValueError(f"a reward must be a finite number, not {reward!r}")
        next_state = self.observations.next_number(observation, terminated, state)
        if info and "action_mask" in info and not terminated:
            self.note_mask(next_state, info["action_mask"])
        report = self._observe(self._handle, state, action, reward, next_state, terminated, truncated)
        if not report:
            return next_state
        if report == JUMPED:
            state = self.begin_at(state)
            return self.learn_from(state, action, reward, observation, terminated, truncated, info)
        if report & PAUSED:
            self.attend()
        return None if report & ENDED else next_state

    def begin_at(self, state: int) -> int:
        """Close the episode under way, and give the number that this state has as the first of a new one."""
        self.cut_short()
        if not self.slotted:
            return state
        legal, state = (
            self.seen.legal[ASIDE].copy(),
            self.state_of(self.sensor.states.observations[ASIDE].reshape(self.observations.shape)),
        )
        self.seen.legal[state] = legal
        return state

    def state_of(self, observation: Any) -> int:
        """The state that a step began in."""
        return self.observations.number(observation)

    def make_room(self, slots: int) -> None:
        """Have so many slots, in every array that has a row for each."""
        larger = {id(old): np.resize(old, (slots, *old.shape[1:])) for old in self._by_slot()}
        self.set_core(storage.swapped(self.core, larger))

    def _by_slot(self) -> list[np.ndarray]:
        slots = self.sensor.states
        return [*self.seen[:3], slots.rows.numbers, slots.rows.value, slots.observations]

    def note_mask(self, state: int, mask: Any) -> None:
        known = self.seen.legal[state]
        if type(mask) is not np.ndarray or mask.itemsize != 1 or mask.tobytes() != known.tobytes():
            known[:] = as_masks(mask, known.shape)[0]

    def cut_short(self) -> None:
        """Close the episode under way, if there is one, as truncated."""
        if self.seen.clock["length"]:
            core.cut_short(self.core)
            self.left_at = None
        if self.seen.clock["paused"]:
            self.attend()

    def attend(self) -> None:
        """Do what compiled code paused for: make room in its buffers."""
        self.set_core(storage.grown(self.core))
        self.seen.clock["paused"] = False
        if self.slotted:
            count, most = len(self.seen.legal), int(self.sensor.states.most[0])
            if self.seen.clock["state"] + storage.MARGIN >= count < most:
                self.make_room(min(4 * count, most))

    def drop_history(self) -> None:
        """Keep no record of episodes, so that memory does not grow with them."""
        history = self.core.history
        self.set_core(self.core._replace(history=history._replace(rows=history.rows[:0])))

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    @cached_property
    def _has_users_code(self) -> bool:
        def users(part: Any) -> bool:
            return isinstance(part, tuple) and (not is_ours(type(part)) or any(map(users, part)))

        return users(self.core.rule) or users(self.sensor)

    # Machine code, and the core in the form that it takes. Each is made when first needed.

    @cached_property
    def _pinned(self) -> Pinned:
        return Pinned(self.core)

    @cached_property
    def _handle(self) -> Any:
        return self._pinned.handle

    @cached_property
    def _act(self) -> Callable[..., int]:
        return core.act.bind(self._pinned, 0)

    @cached_property
    def _observe(self) -> Callable[..., int]:
        return core.observe.bind(self._pinned, 0, 0, 0.0, 0, False, False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in MACHINE_CODE}


def as_masks(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    masks = np.asarray(given)
    if masks.shape != shape or masks.dtype.kind not in "biuf":
        raise ValueError(f"an action mask must be booleans of shape {shape}, not {given!r}")
    masks = masks.reshape(-1, shape[-1]).astype(bool)
    if not masks.any(axis=1).all():
        raise ValueError("an action mask must allow at least one action, unless the episode has terminated")
    return masks

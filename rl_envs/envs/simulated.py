"""The Gymnasium environment that runs a physics, for problems that have no table."""

from operator import index
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.envs.rendering import Window
from rl_envs.model.physics import Noise, Physics


class SimulatedEnv(gym.Env[Any, Any]):
    """Runs `physics`, as the compiled loop also does. All that changes is `state`, `np_random` and `moves`.

    - `physics`: a `@compiled` NamedTuple with `start`, `move` and `observe`, as `Physics` describes.
    - `size`: how many numbers a state has.
    - `noise`: how many each reset and each step draws from `np_random`, and of which distribution.
    - `observation_space`: a Box of one axis; Discrete(n), where the state's first number is observed; or
      Discrete(1) if there is nothing to observe.
    - `n_actions`: how many actions there are.
    - `render_mode`: None, or one of the class's `metadata["render_modes"]`.
    """

    gamma: float | None = None  # the discount that the problem is posed with
    reset_options: tuple[str, ...] = ()  # numbers of the physics that `reset` may change for its own draw

    def __init__(
        self,
        physics: Physics,
        size: int,
        noise: Noise,
        observation_space: gym.spaces.Box | gym.spaces.Discrete,
        n_actions: int,
        render_mode: str | None = None,
    ) -> None:
        box = isinstance(observation_space, gym.spaces.Box) and len(observation_space.shape) == 1
        self._n_states = int(getattr(observation_space, "n", 1)) if observation_space.shape == () else 1
        if not box and observation_space != gym.spaces.Discrete(self._n_states):
            raise ValueError(
                f"observations must be a Box of one axis or Discrete(n), not {observation_space}"
            )
        self.render_mode = checks.choice("render_mode", render_mode, [None, *self.metadata["render_modes"]])
        self.observation_space, self.action_space = observation_space, gym.spaces.Discrete(n_actions)
        self.moves = 0  # rises with every reset and step, so a learner can tell if anyone else made one
        self._physics, self._size, self._noise, self._n_actions = physics, size, noise, n_actions
        self._spaces = self.observation_space, self.action_space
        self._observed = gym.spaces.flatdim(observation_space) if box else 0
        self._dtype = observation_space.dtype
        # Python reads a list much faster than an array, and computes the same bits from it.
        parts: Any = physics
        self._listed = parts._make(part.tolist() if isinstance(part, np.ndarray) else part for part in parts)
        self._state: list[float] | None = None
        self._window = Window()

    @property
    def state(self) -> list[float] | None:
        """None before the first reset. Each move makes a new list, so one that you keep stays as it was."""
        return self._state

    @state.setter
    def state(self, value: Any) -> None:
        if value is not None and np.shape(value) != (self._size,):
            raise ValueError(f"a state must list {self._size} numbers, not {value!r:.60}")
        self._state = None if value is None else [checks.number("each part of a state", x) for x in value]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and give its first observation and an info.

        - `seed`: restarts the random numbers.
        - `options`: those that the problem names.
        """
        physics = self._with_options(options) if options else self._listed
        if seed is not None:
            self.reseed(seed)
        state = self._state[:] if self._state else [0.0] * self._size
        physics.start(state, self._draw(self._noise.per_reset))
        return self._enter(state), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Give the next observation, the reward, terminated, truncated and an info.

        - `action`: a number from 0.
        """
        if type(action) is not int:
            try:
                action = index(action)
            except TypeError:
                raise TypeError(f"an action must be an integer, not {action!r}") from None
        if not 0 <= action < self._n_actions:
            raise ValueError(f"action {action} is outside 0 to {self._n_actions - 1}")
        if self._state is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        state, count = self._state[:], self._noise.per_step
        reward, terminated = self._listed.move(state, action, self._draw(count) if count else ())
        return self._enter(state), reward, terminated, False, {}

    def reseed(self, seed: int) -> None:
        """Restart the random numbers, as a seeded `reset` does first.

        - `seed`: as for `reset`.
        """
        super().reset(seed=seed)

    def render(self) -> Any:
        """A (height, width, 3) image for "rgb_array", and a window for "human"."""
        if self.render_mode is None:
            gym.logger.warn("nothing to render: no render_mode was passed to gym.make")
            return None
        if self._state is None:
            raise gym.error.ResetNeeded("call reset() before render()")
        frame = self._frame(self._state)
        if self.render_mode == "human":
            self._window.show(frame, self.metadata["render_fps"])
            return None
        return frame

    def close(self) -> None:
        self._window.close()

    def _frame(self, state: list[float]) -> np.ndarray:
        """The picture of a state, in a subclass that has render modes."""
        raise NotImplementedError

    def _draw(self, count: int) -> list[float]:
        return self._noise.sampler(self.np_random)(count).tolist()

    def _enter(self, state: list[float]) -> Any:
        """Finish a move, and give its observation."""
        self._state = state
        self.moves += 1
        if self.render_mode == "human":
            self.render()
        if not self._observed:
            return int(state[0]) if self._n_states > 1 else 0
        observation = np.empty(self._observed, self._dtype)
        self._listed.observe(state, observation)
        return observation

    def _with_options(self, options: dict[str, Any]) -> Any:
        # Exploring starts ask for the only observation.
        if not self._observed and self._n_states == 1 and options == {"state": 0}:
            return self._listed
        if unknown := [name for name in options if name not in self.reset_options]:
            known = " and ".join(map(repr, self.reset_options)) or "none"
            raise ValueError(f"reset has no option {unknown[0]!r}; it takes {known}")
        return self._listed._replace(**{name: checks.number(name, x) for name, x in options.items()})

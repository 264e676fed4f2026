"""The logic of an environment that has no table, and the same as dynamics for a compiled loop."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from rl_envs.jit import compiled

Floats = Any  # a list in Python, for speed, and an array in compiled code


class Physics(Protocol):
    """A `@compiled` NamedTuple of constants. All that changes is in `state`, and all chance in `noise`."""

    def start(self, state: Floats, noise: Floats) -> None:
        """Begin an episode. `state` is as the last one left it, or all 0 before the first."""

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        """Change `state`, and give the reward and whether the episode terminated."""

    def observe(self, state: Floats, out: np.ndarray) -> None:
        """Write the observation."""


class Noise(NamedTuple):
    """How many numbers each reset and each step draws: standard normal ones, or uniform on [0, 1)."""

    per_reset: int
    per_step: int
    normal: bool = False

    def sampler(self, rng: np.random.Generator) -> Any:
        return rng.standard_normal if self.normal else rng.random

    def enough_for(self, moves: int) -> int:
        """The most numbers that so many moves can use, where a step follows every reset."""
        return moves * self.per_step + (moves + 1) // 2 * max(self.per_reset - self.per_step, 0)


@compiled
class SimulatedDynamics(NamedTuple):
    """Moves its own `state` in place. The loop's draws are ignored."""

    physics: Physics
    state: np.ndarray
    observation: np.ndarray  # flat, and empty for a Discrete space
    noise: np.ndarray
    counts: np.ndarray  # the numbers used from `noise`, and the moves that used them
    per_reset: int
    per_step: int
    masks: np.ndarray  # empty
    n_states: int  # of a Discrete space, or else 1
    gaussian: bool = False

    def reset(self, uniform: float, wanted: int) -> int:
        first = self.take(self.per_reset)
        self.physics.start(self.state, self.noise[first : self.counts[0]])
        self.physics.observe(self.state, self.observation)
        return self.number()

    def step(self, state: int, action: int, uniform: float, normal: float) -> tuple[int, float, bool]:
        first = self.take(self.per_step)
        reward, terminated = self.physics.move(self.state, action, self.noise[first : self.counts[0]])
        self.physics.observe(self.state, self.observation)
        return self.number(), reward, terminated

    def mask(self, state: int, legal: np.ndarray) -> None:
        pass

    def number(self) -> int:
        """The loop's state, which it will use as an index."""
        if self.n_states == 1:
            return 0
        if not 0 <= self.state[0] < self.n_states:
            raise ValueError("the physics left the observation space")
        return int(self.state[0])

    def take(self, count: int) -> int:
        """Count a move, and give the place of its first number."""
        self.counts[0] += count
        self.counts[1] += 1
        return self.counts[0] - count

"""The Gymnasium environment that samples an MDP."""

from bisect import bisect_right
from functools import cached_property
from operator import index
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.envs.rendering import Move, Renderer
from rl_envs.envs.views import Rewards, Transitions
from rl_envs.mdp import MDP
from rl_envs.model.labels import find
from rl_envs.model.sampling import BLOCK, SMALL, draw


class TabularEnv(gym.Env[Any, Any]):
    """Samples `mdp`. Observations and actions are numbers into `mdp.states` and `mdp.actions`.

    `reset(options={"state": s})` starts in s: an observation, or a label that is no integer. A masked
    action acts as the state's first legal one. Where the model masks anything, `info["action_mask"]` holds
    the new state's mask.
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, mdp: MDP, render_mode: str | None = None) -> None:
        if not isinstance(mdp, MDP):
            raise TypeError(f"mdp must be an MDP, such as MDP.from_arrays(P, R), not {type(mdp).__name__}")
        self._mdp = mdp
        self.render_mode = checks.choice("render_mode", render_mode, [None, *self.metadata["render_modes"]])
        self.observation_space = gym.spaces.Discrete(mdp.n_states)
        self.action_space = gym.spaces.Discrete(mdp.n_actions)
        self.state: int | None = None
        self._n_actions = mdp.n_actions
        self._gaussian = len(mdp.outcomes.spread) > 0
        self._plain = not (self._gaussian or mdp.masked or render_mode)
        self._last: Move | None = None  # kept only for pictures
        self._renderer = Renderer(mdp)
        self._tables: Any = None
        self._starts: Any = None
        self._masks: Any = None
        # Draws made but not yet used, the next one last.
        self._uniform: list[float] = []
        self._normal: list[float] = []
        self._drawn = 0

    @property
    def mdp(self) -> MDP:
        return self._mdp

    @cached_property
    def P(self) -> Transitions:
        return Transitions(self._mdp)

    @cached_property
    def R(self) -> Rewards:
        return Rewards(self._mdp)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        state = starting_state(self._mdp, options) if options else None
        if seed is not None:
            self.reseed(seed)
        uniform = self._uniform.pop() if self._uniform else self._refill()
        if self._tables is None:
            self._prepare()
        if state is None:
            starts, below = self._starts
            state = starts[bisect_right(below, uniform) - 1]
        self.state, self._last = state, None
        if self.render_mode == "human":
            self.render()
        return state, {} if self._masks is None else {"action_mask": self._masks[state].copy()}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if type(action) is not int:
            try:
                action = index(action)
            except TypeError:
                raise TypeError(f"an action must be an integer, not {action!r}") from None
        if not 0 <= action < self._n_actions:
            raise ValueError(f"action {action} is outside 0 to {self._n_actions - 1}")
        if self.state is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        first, number, below, next_state, rewards, terminated, spread = self._tables or self._prepare()
        pair = self.state * self._n_actions + action
        uniform = self._uniform.pop() if self._uniform else self._refill()
        outcome, count = first[pair], number[pair]
        if count > 1:  # what `sampling.pick` does, but in C
            outcome = bisect_right(below, uniform, outcome + 1, outcome + count) - 1
        self.state = state = next_state[outcome]
        if self._plain:
            return state, rewards[outcome], terminated[outcome], False, {}

        reward = rewards[outcome]
        if self._gaussian:
            reward += spread[outcome] * self._normal[len(self._uniform)]
        if self.render_mode:
            self._last = action, reward
            if self.render_mode == "human":
                self.render()
        info = {} if self._masks is None else {"action_mask": self._masks[state].copy()}
        return state, reward, terminated[outcome], False, info

    def action_masks(self) -> np.ndarray:
        """The legal actions now, under the name that sb3-contrib's MaskablePPO calls."""
        if self.state is None:
            raise gym.error.ResetNeeded("call reset() before action_masks()")
        return self._mdp.mask[self.state].copy()

    def render(self) -> Any:
        """Text for "ansi", a (height, width, 3) image for "rgb_array", and a window for "human"."""
        if self.render_mode is None:
            gym.logger.warn('nothing to render: pass a render_mode, such as "ansi", to gym.make')
            return None
        if self.state is None:
            raise gym.error.ResetNeeded("call reset() before render()")
        return self._renderer.render(self.render_mode, self.state, self._last, self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._uniform = value, -1, []

    @property
    def moves(self) -> int:
        """A count that rises with every reset and step, so a learner can tell if anyone else made one."""
        return self._drawn - len(self._uniform)

    def reseed(self, seed: int) -> None:
        """Restart the random numbers, as a seeded `reset` does first."""
        super().reset(seed=seed)
        self._uniform = []

    def take_draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Hand the next random numbers to a loop that makes moves: any that wait, else `count` or more."""
        if left := len(self._uniform):
            waiting, self._uniform = self._uniform, []
            return np.array(waiting[::-1]), np.array(self._normal[:left][::-1])
        blocks = -(-count // BLOCK)
        self._drawn += blocks * BLOCK
        return draw(self.np_random, blocks, self._gaussian)

    def return_draws(self, uniform: np.ndarray, normal: np.ndarray) -> None:
        """Take back the unused end of what `take_draws` gave."""
        self._uniform, self._normal = uniform[::-1].tolist(), normal[::-1].tolist()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tables": None, "_starts": None, "_masks": None}

    def _refill(self) -> float:
        self.return_draws(*self.take_draws(1))
        return self._uniform.pop()

    def _prepare(self) -> tuple[Any, ...]:
        if self._mdp.masked:
            masks = self._mdp.mask.view(np.int8)
            self._masks = list(masks) if len(masks) < SMALL else masks
        tables = self._mdp.python_sampler
        self._tables, self._starts = tables[:-2], tables[-2:]
        return self._tables


def starting_state(mdp: MDP, options: dict[str, Any]) -> int | None:
    """The state that the options of `reset` ask for, if they do."""
    for name in options:
        checks.choice("a reset option", name, ["state"])
    state = options.get("state")
    if isinstance(state, (int, np.integer)):
        return checks.integer("the state to start in", state, 0, mdp.n_states - 1)
    return None if state is None else find("state", mdp.states, state)

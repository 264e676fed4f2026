"""The Gymnasium environment that samples an MDP."""

from operator import index
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.envs.rendering import Move, Renderer
from rl_envs.envs.views import Rewards, Transitions
from rl_envs.mdp import MDP
from rl_envs.model.dynamics import BLOCK, draw
from rl_envs.model.labels import find


class TabularEnv(gym.Env[Any, Any]):
    """Samples `mdp`. Observations and actions are numbers into `mdp.states` and `mdp.actions`.

    `reset(options={"state": s})` starts in s: an observation, or a label that is no integer. A masked
    action acts as the state's first legal one. Where the model masks anything, `info["action_mask"]` holds
    the new state's mask.

    - `mdp`: the model.
    - `render_mode`: None, "ansi", "rgb_array" or "human".

    >>> from rl_envs import MDP, TabularEnv
    >>> env = TabularEnv(MDP.from_transitions([("off", "flip", "on", 1, 5), ("on", "flip", "off", 1, 0)]))
    >>> env.reset(seed=0)
    (0, {})
    >>> env.step(0)
    (1, 5.0, False, False, {})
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
        self._gaussian = len(mdp.outcomes.spread) > 0 if mdp.stored else mdp.function.gaussian
        self._masked, self._plain = mdp.masked, not (mdp.masked or render_mode)
        self._last: Move | None = None  # kept only for pictures
        self._renderer = Renderer(mdp)
        self._dynamics: Any = None  # set whenever there are draws, so that `step` need not check
        self._views: tuple[Transitions, Rewards] | None = None
        # Draws made but not yet used, the next one last.
        self._uniform: list[float] = []
        self._normal: list[float] = []
        self._drawn = 0

    @property
    def mdp(self) -> MDP:
        return self._mdp

    @property
    def P(self) -> Transitions:
        """The transition probabilities: `P[s, a, s2]`, or toy-text's `P[s][a]`."""
        return self._viewed()[0]

    @property
    def R(self) -> Rewards:
        """The mean rewards, `R[s, a, s2]`."""
        return self._viewed()[1]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode, and give its first state and an info.

        - `seed`: restarts the random numbers.
        - `options`: `{"state": s}` starts in s.
        """
        wanted = starting_state(self._mdp, options) if options else -1
        if seed is not None:
            self.reseed(seed)
        uniform = self._uniform.pop() if self._uniform else self._refill()
        self.state = state = self._dynamics.reset(uniform, wanted)
        self._last = None
        if self.render_mode == "human":
            self.render()
        return state, {"action_mask": self._dynamics.masks[state].copy()} if self._masked else {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Give the next state, the reward, terminated, truncated and an info.

        - `action`: a number into `mdp.actions`.
        """
        if type(action) is not int:
            try:
                action = index(action)
            except TypeError:
                raise TypeError(f"an action must be an integer, not {action!r}") from None
        if not 0 <= action < self._n_actions:
            raise ValueError(f"action {action} is outside 0 to {self._n_actions - 1}")
        if (state := self.state) is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        try:
            uniform = self._uniform.pop()
        except IndexError:
            uniform = self._refill()
        normal = self._normal[len(self._uniform)] if self._gaussian else 0.0
        state, reward, terminated = self._dynamics.step(state, action, uniform, normal)
        self.state = state
        if self._plain:
            return state, reward, terminated, False, {}
        if self.render_mode:
            self._last = action, reward
            if self.render_mode == "human":
                self.render()
        info = {"action_mask": self._dynamics.masks[state].copy()} if self._masked else {}
        return state, reward, terminated, False, info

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
        """Restart the random numbers, as a seeded `reset` does first.

        - `seed`: as for `reset`.
        """
        super().reset(seed=seed)
        self._uniform = []

    def take_draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Hand the next uniform and normal numbers to a loop that makes moves.

        - `count`: the fewest to draw, if none are waiting.
        """
        if left := len(self._uniform):
            waiting, self._uniform = self._uniform, []
            return np.array(waiting[::-1]), np.array(self._normal[:left][::-1])
        count = -(-count // BLOCK) * BLOCK
        self._drawn += count
        uniform, normal = np.empty(count), np.empty(count * self._gaussian)
        draw(self.np_random, uniform, normal)
        return uniform, normal

    def return_draws(self, uniform: np.ndarray, normal: np.ndarray) -> None:
        """Take back the unused end of what `take_draws` gave.

        - `uniform`, `normal`: the numbers, the next one first.
        """
        self._uniform, self._normal = uniform[::-1].tolist(), normal[::-1].tolist()
        self._dynamics = self._mdp.python_dynamics

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dynamics": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # one by one, since writing to `__dict__` would slow every step
            setattr(self, name, value)
        if self._uniform:
            self._dynamics = self._mdp.python_dynamics

    def _refill(self) -> float:
        self.return_draws(*self.take_draws(1))
        return self._uniform.pop()

    def _viewed(self) -> tuple[Transitions, Rewards]:
        # Not a cached_property, which reads `__dict__` and so would slow every later step.
        self._views = self._views or (Transitions(self._mdp), Rewards(self._mdp))
        return self._views


def starting_state(mdp: MDP, options: dict[str, Any]) -> int:
    """The state that the options of `reset` ask for, or -1."""
    for name in options:
        checks.choice("a reset option", name, ["state"])
    state = options.get("state")
    if isinstance(state, (int, np.integer)):
        return checks.integer("the state to start in", state, 0, mdp.n_states - 1)
    return -1 if state is None else find("state", mdp.states, state)

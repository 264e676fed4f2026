"""Many copies of an environment, stepped in one compiled loop. `gym.make_vec` builds it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rl_envs import checks
from rl_envs.envs.rendering import Move, Renderer
from rl_envs.envs.tabular import TabularEnv, starting_state
from rl_envs.jit import Kernel, Pinned, compiled, unpin
from rl_envs.mdp import MDP
from rl_envs.model.dynamics import BLOCK, Dynamics, draw

MAX_ENVS = 1_000_000
MOVED, BAD_ACTION, NEEDS_RESET, NEEDS_DRAWS = range(4)
BOUND = "_pinned", "_step", "_rows"  # what `_bind` makes, which cannot be copied


@compiled
class Copies(NamedTuple):
    """The state of every copy.

    Each has its own random stream, as a single environment has. A row of draws holds a block, and before it
    the last draw of the block before, since a step that also resets takes two.
    """

    dynamics: Dynamics
    n_actions: int
    time_limit: int
    next_step: bool  # the autoreset mode
    same_step: bool
    state: np.ndarray
    elapsed: np.ndarray
    ended: np.ndarray  # waiting for a reset
    final: np.ndarray  # the state that the latest episode ended in
    cursor: np.ndarray  # the next draw in the row
    uniform: np.ndarray
    normal: np.ndarray

    def restart(self, i: int, wanted: int) -> None:
        self.state[i] = self.dynamics.reset(self.uniform[i, self.cursor[i]], wanted)
        self.cursor[i] += 1
        self.elapsed[i], self.ended[i] = 0, False


@Kernel
def _reset(handle: Any, chosen: np.ndarray, wanted: int) -> None:
    copies = unpin(handle)
    for i in chosen:
        copies.restart(i, wanted)


@Kernel
def _step(
    handle: Any, actions: np.ndarray, reward: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
) -> int:
    """Move every copy, or none and say why."""
    copies = unpin(handle)
    for i in range(len(actions)):
        if not 0 <= actions[i] < copies.n_actions:
            return BAD_ACTION
        if not copies.next_step and copies.ended[i]:
            return NEEDS_RESET
        if copies.cursor[i] >= BLOCK:
            return NEEDS_DRAWS
    for i in range(len(actions)):
        if copies.ended[i]:
            copies.restart(i, -1)
            reward[i], terminated[i], truncated[i] = 0.0, False, False
        else:
            cursor = copies.cursor[i]
            normal = copies.normal[i, cursor] if copies.dynamics.gaussian else 0.0
            move = copies.dynamics.step(copies.state[i], actions[i], copies.uniform[i, cursor], normal)
            copies.state[i], reward[i], terminated[i] = move
            copies.cursor[i] = cursor + 1
            copies.elapsed[i] += 1
            truncated[i] = copies.elapsed[i] >= copies.time_limit
            copies.ended[i] = terminated[i] | truncated[i]
            if copies.same_step and copies.ended[i]:
                copies.final[i] = copies.state[i]
                copies.restart(i, -1)
    return MOVED


class TabularVectorEnv(VectorEnv):
    """`num_envs` copies of `TabularEnv(mdp)`. Under the same seeds it gives what `SyncVectorEnv` gives.

    - `mdp`: the model that all copies share.
    - `num_envs`: how many, up to a million.
    - `max_episode_steps`: the time limit, or None.
    - `autoreset_mode`: "NextStep", "SameStep" or "Disabled", as in Gymnasium.
    - `render_mode`: None, "ansi" or "rgb_array".

    >>> from rl_envs import MDP, TabularVectorEnv
    >>> envs = TabularVectorEnv(MDP.from_transitions([(0, "go", 1, 1, 5), (1, "go", 0, 1, 0)]), num_envs=2)
    >>> envs.reset(seed=0)[0].tolist(), envs.step([0, 0])[1].tolist()
    ([0, 0], [5.0, 5.0])
    """

    def __init__(
        self,
        mdp: MDP,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = checks.choice("render_mode", render_mode, [None, "ansi", "rgb_array"])
        single = TabularEnv(mdp)
        self.mdp, self.P, self.R = mdp, single.P, single.R
        self.num_envs = n = checks.integer("num_envs", num_envs, 1, MAX_ENVS)
        name = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        mode = AutoresetMode(checks.choice("autoreset_mode", name, [mode.value for mode in AutoresetMode]))
        self.autoreset_mode = mode
        self.metadata = single.metadata | {"render_modes": ["ansi", "rgb_array"], "autoreset_mode": mode}
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, n)
        self.action_space = batch_space(single.action_space, n)

        never = 2**62
        limit = never if max_episode_steps in (None, -1) else max_episode_steps
        self._copies = Copies(
            mdp.dynamics,
            mdp.n_actions,
            checks.integer("max_episode_steps", limit, 1, never),
            next_step=mode is AutoresetMode.NEXT_STEP,
            same_step=mode is AutoresetMode.SAME_STEP,
            state=np.zeros(n, np.int64),
            elapsed=np.zeros(n, np.int64),
            ended=np.zeros(n, bool),
            final=np.zeros(n, np.int64),
            cursor=np.zeros(n, np.int64),
            uniform=np.zeros((n, BLOCK + 1)),
            normal=np.zeros((n, (BLOCK + 1) * mdp.dynamics.gaussian)),
        )
        self._streams: list[Any] = [None] * n  # each copy's generator
        self._started = False
        self._renderer = Renderer(mdp)
        self._last: list[Move] = []  # kept only for pictures
        self._bind()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode in each copy, and give their states and an info.

        - `seed`: a list with one for each copy, or s for s, s + 1, ...
        - `options`: "state", where all start, and "reset_mask", booleans for the copies to reset.
        """
        copies, options = self._copies, dict(options or {})
        which = self._chosen(options.pop("reset_mask", None))
        state, chosen, seeds = starting_state(self.mdp, options), np.flatnonzero(which), self._seeds(seed)
        self._started = True
        for i in chosen.tolist():
            if seeds[i] is not None or self._streams[i] is None:
                self._streams[i], copies.cursor[i] = seeding.np_random(seeds[i])[0], BLOCK + 1
        if seeds[0] is not None:
            super().reset(seed=seeds[0])
        self._refill()
        _reset.bind(self._pinned, chosen, state)(self._pinned.handle, chosen, state)
        return copies.state.copy(), self._masks(copies.state, which)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Give the next states, the rewards, terminated, truncated and an info.

        - `actions`: an integer for each copy.
        """
        copies, n = self._copies, self.num_envs
        actions = np.asarray(actions)
        if actions.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {actions.dtype}")
        if actions.shape != copies.state.shape:
            raise ValueError(f"actions must have shape {copies.state.shape}, not {actions.shape}")
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        actions = np.ascontiguousarray(actions, np.int64)
        reward, terminated, truncated = np.empty(n), np.empty(n, bool), np.empty(n, bool)
        given = self._pinned.handle, actions, reward, terminated, truncated
        while (status := self._step(*given)) == NEEDS_DRAWS:
            self._refill()
        if status == BAD_ACTION:
            wrong = actions[(actions < 0) | (actions >= copies.n_actions)][0]
            raise ValueError(f"action {wrong} is outside 0 to {copies.n_actions - 1}")
        if status == NEEDS_RESET:
            raise gym.error.ResetNeeded(
                f"the episode of copy {copies.ended.argmax()} has ended, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        if self.render_mode:
            self._last = list(zip(actions.tolist(), reward.tolist(), strict=True))
        info = self._masks(copies.state)
        if copies.same_step and (over := terminated | truncated).any():
            final = np.full(n, None)
            final[over] = copies.final[over]
            info |= {"final_obs": final, "final_info": self._masks(copies.final, over)}
            info |= {"_final_obs": over, "_final_info": over.copy()}
        return copies.state.copy(), reward, terminated, truncated, info

    @property
    def np_random(self) -> np.random.Generator:
        """Set it, and every copy draws from that generator until the copy is given a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise TypeError(f"np_random must be a numpy.random.Generator, not {type(value).__name__}")
        self._np_random, self._np_random_seed = value, -1
        self._streams = [value] * self.num_envs
        self._copies.cursor[:] = BLOCK + 1  # drop the draws that were made ahead

    def action_masks(self) -> np.ndarray:
        """(num_envs, A) booleans: the legal actions now."""
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before action_masks()")
        return self.mdp.mask[self._copies.state]

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before render()")
        copies = self._copies
        moves = [self._last[i] if steps else None for i, steps in enumerate(copies.elapsed)]
        return tuple(map(partial(self._renderer.render, self.render_mode), copies.state.tolist(), moves))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in BOUND}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._copies = self._copies._replace(dynamics=self.mdp.dynamics)
        self._bind()

    def _bind(self) -> None:
        copies = self._copies
        self._pinned = Pinned(copies)
        self._step = _step.bind(self._pinned, copies.state, copies.uniform[0], copies.ended, copies.ended)
        self._rows = list(copies.uniform[:, 1:]), list(copies.normal[:, 1:])

    def _refill(self) -> None:
        """Give a new block to each copy with fewer than two draws left."""
        copies, streams, (uniform, normal) = self._copies, self._streams, self._rows
        short = np.flatnonzero(copies.cursor >= BLOCK)
        copies.uniform[short, 0] = copies.uniform[short, BLOCK]
        if copies.dynamics.gaussian:
            copies.normal[short, 0] = copies.normal[short, BLOCK]
        for i in short.tolist():
            draw(streams[i], uniform[i], normal[i])
        copies.cursor[short] -= BLOCK

    def _masks(self, states: np.ndarray, which: np.ndarray | None = None) -> dict[str, Any]:
        if not self.mdp.masked:
            return {}
        masks = self.mdp.mask.view(np.int8).take(states, axis=0)
        if which is None:
            return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}
        return {"action_mask": masks * which[:, None], "_action_mask": which.copy()}

    def _chosen(self, mask: Any) -> np.ndarray:
        mask = np.ones(self.num_envs, bool) if mask is None else np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} {mask.shape}")
        if not (self._started or mask.all()):
            raise gym.error.ResetNeeded("the first reset() must reset every copy")
        return mask

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = checks.integer("seed", seed, 0)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise ValueError(f"seed must be one number or a list of {self.num_envs}, not of {len(seed)}")
        return [None if each is None else checks.integer("seed", each, 0) for each in seed]

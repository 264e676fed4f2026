"""Let compiled code stand in for an environment, where that provably changes nothing.

A stand-in offers the environment's dynamics and its random numbers, and is then told where it has got to.
"""

import inspect
import math
import sys
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.envs.tabular import TabularEnv
from rl_envs.model import toy_text
from rl_envs.model.dynamics import NO_MASKS, TableDynamics
from rl_envs.model.lookup import DYNAMICS, Description, describe, is_replaced
from rl_envs.model.physics import SimulatedDynamics
from rl_envs.wrappers import layers, time_limit, wrappers

IDLE_WRAPPERS = TimeLimit, OrderEnforcing, PassiveEnvChecker
TOY_TEXT = {"frozen_lake": "FrozenLakeEnv", "cliffwalking": "CliffWalkingEnv", "taxi": "TaxiEnv"}
TESTED_VERSIONS = "1.3.", "1.4."  # of Gymnasium; add one when the tests pass with it
# Checking that a toy-text table is unchanged takes as long as CHECK_STEPS + S / STATES_PER_STEP steps.
CHECK_STEPS, STATES_PER_STEP = 16, 20
NO_DRAWS = np.empty(0)
# Numbers that a simulation draws ahead. The most fill a megabyte; going below the least saves nothing.
MOST_NOISE, LEAST_NOISE = 2**17, 128
NOISE_PIECE = 2**12  # the generator's state is noted this often, so winding back redraws no more
UNREAD_DRAWS = np.zeros(MOST_NOISE)  # only their number matters, as a count of moves


def stand_in(env: gym.Env[Any, Any], steps: float = math.inf) -> "StandIn | None":
    """None if anything between a learner and the model might do more than sample it.

    Also None if stepping the environment itself is quicker, for so few `steps`.
    """
    if isinstance(getattr(env, "unwrapped", None), SimulatedEnv):
        return SimulatedStandIn(env) if _only_simulates(env) else None
    found, inner = describe(env), env.unwrapped
    if found.doubt or inner.render_mode is not None or not idly_wrapped(env):
        return None
    if found.author is TabularEnv:
        made: StandIn = StandIn(env, found.model.dynamics)
    elif (
        _is_stock_toy_text(found)
        and steps > CHECK_STEPS + len(found.model) / STATES_PER_STEP
        and (table := _toy_text_table(found)) is not None
    ):
        made = ToyTextStandIn(env, table)
    else:
        return None
    spaces = env.observation_space, env.action_space
    sizes = [space.n for space in spaces if type(space) is gym.spaces.Discrete and space.start == 0]
    return made if sizes == [made.dynamics.n_states, made.dynamics.n_actions] else None


def idly_wrapped(env: gym.Env[Any, Any]) -> bool:
    """Whether the only wrappers are time limits and checkers."""
    return all(type(wrapper) in IDLE_WRAPPERS for wrapper in wrappers(env))


def set_timers(env: gym.Env[Any, Any], elapsed: int) -> None:
    """Tell every time limit how long the episode has been."""
    for layer in layers(env):
        if isinstance(layer, TimeLimit):
            layer._elapsed_steps = elapsed  # type: ignore[assignment]


class StandIn:
    """For a `TabularEnv`."""

    editable = False  # whether the user's code can change the model

    def __init__(self, env: gym.Env[Any, Any], dynamics: Any) -> None:
        self.env, self.dynamics, self.limit = env, dynamics, time_limit(env)
        self.inner: Any = env.unwrapped
        # What a kernel's type depends on. All tables have one type, and each function or physics its own.
        self.varying = () if isinstance(dynamics, TableDynamics) else dynamics
        # Gymnasium's checkers have to see the first reset.
        self.checked = any(type(wrapper) is not TimeLimit for wrapper in wrappers(env))

    def reseed(self, seed: int) -> None:
        self.inner.reseed(seed)

    def take_draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The next uniform and normal numbers, of which `count` are sure to be used."""
        return self.inner.take_draws(count)

    def return_draws(self, uniform: np.ndarray, normal: np.ndarray) -> None:
        """Take back the unused end of the latest draws."""
        self.inner.return_draws(uniform, normal)

    def stands_at(self, state: int) -> bool:
        """False if the user's code has put the environment elsewhere than the learner believes."""
        return bool(self.inner.state == state)

    def settle(self, state: int, action: int, elapsed: int) -> None:
        """Be in `state`, `elapsed` steps after a reset, of which the latest took `action`."""
        self.inner.state = state
        set_timers(self.env, elapsed)


class ToyTextStandIn(StandIn):
    """For Gymnasium's FrozenLake, CliffWalking and Taxi, which draw one uniform number for each move."""

    editable = True

    def reseed(self, seed: int) -> None:
        self.inner.np_random, self.inner._np_random_seed = gym.utils.seeding.np_random(seed)

    def take_draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self.inner.np_random
        self._before, self._drawn = rng.bit_generator.state, max(count, 1024)
        return rng.random(self._drawn), NO_DRAWS

    def return_draws(self, uniform: np.ndarray, normal: np.ndarray) -> None:
        if len(uniform):  # these environments hold no draws back, so wind the generator back instead
            self.inner.np_random.bit_generator.state = self._before
            self.inner.np_random.random(self._drawn - len(uniform))

    def stands_at(self, state: int) -> bool:
        return bool(self.inner.s == state)

    def settle(self, state: int, action: int, elapsed: int) -> None:
        self.inner.s, self.inner.lastaction = state, action if elapsed else None
        if hasattr(self.inner, "taxi_orientation"):  # as its reset leaves them
            self.inner.taxi_orientation, self.inner.fickle_step = 0, False
        set_timers(self.env, elapsed)


class SimulatedStandIn(StandIn):
    """For a `SimulatedEnv`. Its dynamics hold the state from `take_draws` until `settle`."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        inner: Any = env.unwrapped
        noise = inner._noise
        state, observation = np.zeros(inner._size), np.zeros(inner._observed, inner._dtype)
        ahead, counts = np.empty(max(MOST_NOISE, noise.enough_for(1))), np.zeros(2, np.int64)
        parts = inner._physics, state, observation, ahead, counts, noise.per_reset, noise.per_step
        super().__init__(env, SimulatedDynamics(*parts, NO_MASKS, inner._n_states))
        per_pair = max(noise.enough_for(2), 2)
        self._most, self._least = (2 * (size // per_pair) or 1 for size in (MOST_NOISE, LEAST_NOISE))
        self._guess, self._drawn, self._holding = self._least, 0, False
        self._marks: list[Any] = []  # the generator's state before each piece of the noise

    def take_draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Refill the noise, and give a dummy draw for each move that it covers. A step follows each reset."""
        inner, dynamics = self.inner, self.dynamics
        self._wind_back()
        if not self._holding and inner.state is not None:
            dynamics.state[:] = inner.state
            inner._listed.observe(inner.state, dynamics.observation)
        self._holding = True
        if count < self._guess:  # with a budget of episodes, `count` is far below the moves to come
            count, self._guess = self._guess, 4 * self._guess
        moves, rng = min(count, self._most), inner.np_random
        self._marks, drawn = [], inner._noise.enough_for(moves)
        for first in range(0, drawn, NOISE_PIECE):
            self._marks.append(rng.bit_generator.state)
            self._drawn = min(first + NOISE_PIECE, drawn)
            inner._noise.sampler(rng)(out=dynamics.noise[first : self._drawn])
        return UNREAD_DRAWS[:moves], NO_DRAWS

    def return_draws(self, uniform: np.ndarray, normal: np.ndarray) -> None:
        self._wind_back()
        self._guess = self._least

    def stands_at(self, state: int) -> bool:
        return bool(self.inner._n_states == 1 or (self.inner.state and self.inner.state[0] == state))

    def settle(self, state: int, action: int, elapsed: int) -> None:
        if moves := int(self.dynamics.counts[1]):
            self.inner._state = self.dynamics.state.tolist()
            self.inner.moves += moves
        self.dynamics.counts[1], self._holding = 0, False
        set_timers(self.env, elapsed)

    def _wind_back(self) -> None:
        """Leave the generator as if it had drawn only the noise that was used."""
        if (used := int(self.dynamics.counts[0])) < self._drawn:
            rng, (piece, rest) = self.inner.np_random, divmod(used, NOISE_PIECE)
            rng.bit_generator.state = self._marks[piece]
            self.inner._noise.sampler(rng)(rest)
        self.dynamics.counts[0] = self._drawn = 0


def _only_simulates(env: gym.Env[Any, Any]) -> bool:
    """Whether `step` and `reset` do nothing but run the physics and count the time."""
    inner: Any = env.unwrapped
    return (
        inner.render_mode is None
        and idly_wrapped(env)
        and all(getattr(type(inner), name) is getattr(SimulatedEnv, name) for name in DYNAMICS)
        and not any(is_replaced(layer, name) for layer in layers(env) for name in DYNAMICS)
        and (env.observation_space, env.action_space) == inner._spaces
        and type(inner._np_random) in (np.random.Generator, type(None))
    )


def _is_stock_toy_text(found: Description) -> bool:
    """Whether it is one of Gymnasium's very classes, with the code that it came with."""
    kind = type(found.layer)
    if TOY_TEXT.get(kind.__module__.removeprefix("gymnasium.envs.toy_text.")) != kind.__name__:
        return False
    module = sys.modules[kind.__module__]
    return (
        gym.__version__.startswith(TESTED_VERSIONS)
        and type(found.layer._np_random) in (np.random.Generator, type(None))
        and all(
            inspect.isfunction(code) and code.__globals__.get("__package__") == module.__package__
            for code in (kind.step, kind.reset, module.categorical_sample)
        )
    )


_tables: WeakKeyDictionary[Any, tuple[Any, TableDynamics | None]] = WeakKeyDictionary()


def _toy_text_table(found: Description) -> TableDynamics | None:
    """The table as it is now, since people edit `P` in place. Comparing is much quicker than reading."""
    env, P = found.layer, found.model
    start = np.asarray(env.initial_state_distrib)
    seen, table = _tables.get(env, (None, None))
    try:
        if seen != (P, start.tobytes()):
            copy = {s: {a: list(map(tuple, P[s][a])) for a in P[s]} for s in P}
            table = _sampled_as_toy_text(found, start)
            _tables[env] = (copy, start.tobytes()), table
    except (LookupError, TypeError, ValueError):  # the plain loop will show what is wrong, if it matters
        return None
    return table


def _sampled_as_toy_text(found: Description, start: np.ndarray) -> TableDynamics | None:
    """Gymnasium takes the first outcome whose running total is above the draw, or else the very first."""
    n_states, n_actions = int(found.layer.observation_space.n), int(found.layer.action_space.n)
    rows: list[tuple[Any, ...]] = []
    numbers = []
    for outcomes in (found.model[s][a] for s in range(n_states) for a in range(n_actions)):
        total, before = 0.0, len(rows)
        for probability, *outcome in outcomes:
            if not (isinstance(probability, (int, float)) and probability >= 0):
                return None  # a float32 would add up differently
            rows.append((total, *outcome))
            total += probability
        if total < 1:
            rows.append((total, *outcomes[0][1:]))
        numbers.append(len(rows) - before)
    below, next_state, reward, terminated = map(np.array, zip(*rows, strict=True))
    inside = next_state.dtype.kind == "i" and next_state.min() >= 0 and next_state.max() < n_states
    if not (inside and np.isfinite(reward).all() and start.shape == (n_states,) and (start >= 0).all()):
        return None
    number, starts = np.array(numbers, np.uint32), np.flatnonzero(start)
    masks = toy_text.advised_masks(found)
    return TableDynamics.of(
        *(number.cumsum(dtype=np.uint32) - number, number),
        *(below, next_state.astype(np.uint32), reward.astype(float), terminated.astype(bool), NO_DRAWS),
        *(np.append(starts, 0).astype(np.uint32), np.append(0.0, start.cumsum()[starts])),
        *(NO_MASKS if masks is None else masks, n_actions, False, False),
    )

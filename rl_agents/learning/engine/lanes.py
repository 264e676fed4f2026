"""The compiled loop. It runs one agent, or many side by side, each in its own lane."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.engine.checkpoints import NEVER, Checkpoints, Watched
from rl_agents.learning.engine.core import Core
from rl_agents.learning.engine.run import START_IGNORED
from rl_agents.learning.parts.storage import apart, fields
from rl_envs.jit import Kernel, compiled
from rl_envs.jit.stacking import Stacked
from rl_envs.model.dynamics import Dynamics

# A step waits for the one before it, so the processor is given this many runs to work on in the meantime.
INTERLEAVED = 4
PLACE = fields(
    state=np.uint32,  # unsigned, which spares Numba's test for a negative index
    action=np.uint32,  # the latest
    elapsed=int,  # steps since the latest reset
    used=int,  # of its draws
    stop=int,  # the draw at which to hand back to Python
    row=int,  # its next row of the checkpoints
    step_due=int,  # the step and the episode at which a checkpoint or the budget needs a look
    episode_due=int,
    under_way=bool,  # false between episodes
    spent=bool,  # whether the budget is
)


def blank_places(count: int) -> np.ndarray:
    """Where each lane's environment stands, and how far the lane may go."""
    return apart(count, PLACE)


class Lane(NamedTuple):
    core: Core
    watched: Watched


@compiled
class Limits(NamedTuple):
    episode_length: int = NEVER  # the environment's time limit
    steps: int = NEVER  # the budget, counted from the agent's very first step
    episodes: int = NEVER

    def review(self, place: Any, lane: Lane, checkpoints: Checkpoints) -> None:
        """Take a checkpoint if one is due, stop if the budget is spent, and note when to look again."""
        clock = lane.core.seen.clock
        if checkpoints.due(place.row, clock):
            checkpoints.take(place.row, lane.core.seen, lane.watched)
            place.row += 1
        mark = checkpoints.marks[place.row]
        place.step_due = self.steps if checkpoints.by_episode else min(mark, self.steps)
        place.episode_due = min(mark, self.episodes) if checkpoints.by_episode else self.episodes
        place.spent = clock.steps >= self.steps or clock.episodes >= self.episodes
        if place.spent or clock.paused:
            place.stop = place.used


@Kernel
def drive(
    lanes: Stacked,
    environments: Stacked,
    places: np.ndarray,
    uniform: np.ndarray,
    normal: np.ndarray,
    limits: Limits,
    checkpoints: Checkpoints,
) -> None:
    """Use each lane's draws up to its `stop`, unless its budget is spent or its agent pauses first."""
    for first in range(0, len(places), INTERLEAVED):
        moved = True
        while moved:
            moved = False
            for number in range(first, min(first + INTERLEAVED, len(places))):
                index = np.uint64(number)
                place = places[index]
                if place.used >= place.stop:
                    continue
                lane, dynamics, draw = lanes.at(number), environments.at(number), np.uint64(place.used)
                core, clock = lane.core, lane.core.seen.clock
                place.used, moved = place.used + 1, True
                if not place.under_way:
                    _reset(core, dynamics, place, uniform[index, draw])
                    continue
                noise = normal[index, draw] if dynamics.gaussian else 0.0
                _step(core, dynamics, place, uniform[index, draw], noise, limits.episode_length)
                if clock.steps >= place.step_due or clock.episodes >= place.episode_due or clock.paused:
                    limits.review(place, lane, checkpoints)


@compiled
def _reset(core: Core, dynamics: Dynamics, place: Any, uniform: float) -> None:
    wanted = core.rule.start_state()
    if wanted >= len(core.seen.legal):
        raise ValueError("the rule chose a start outside the observation space")
    state = dynamics.reset(uniform, wanted)
    if wanted >= 0 and state != wanted:
        raise ValueError(START_IGNORED)
    dynamics.mask(state, core.seen.legal[state])
    place.state, place.elapsed, place.under_way = state, 0, True


@compiled
def _step(core: Core, dynamics: Dynamics, place: Any, uniform: float, normal: float, limit: int) -> None:
    state: Any = np.int64(place.state)
    action = core.act(state)
    next_state: Any
    next_state, reward, terminated = dynamics.step(state, action, uniform, normal)
    place.state, place.action, place.elapsed = next_state, action, place.elapsed + 1
    if not terminated:
        dynamics.mask(next_state, core.seen.legal[next_state])
    next_state = np.int64(next_state)
    place.under_way = not core.observe(state, action, reward, next_state, terminated, place.elapsed >= limit)

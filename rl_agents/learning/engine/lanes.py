"""The compiled loop. It runs one agent, or many side by side, each in its own lane."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.engine.checkpoints import NEVER, Checkpoints, Watched
from rl_agents.learning.engine.core import Core
from rl_agents.learning.engine.run import START_IGNORED
from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import fields
from rl_envs.jit import Kernel, compiled
from rl_envs.jit.stacking import Stacked, copy_at
from rl_envs.model.dynamics import Dynamics

# A step waits for the one before it, so the processor is given this many runs to work on in the meantime.
INTERLEAVED = 4
# Where a lane's environment stands, and how far the lane may go.
PLACE = fields(
    state=np.uint32,  # unsigned, which spares Numba's test for a negative index
    action=np.uint32,  # the latest
    elapsed=int,  # steps since the latest reset
    used=int,  # of its draws
    stop=int,  # the draw at which to hand back to Python
    row=int,  # its next row of the checkpoints
    step_due=int,  # the step and the episode at which a checkpoint or the budget needs a look
    episode_due=int,
    regret=float,  # so far, where it depends on the step of the episode
    under_way=bool,  # false between episodes
    spent=bool,  # whether the budget is
)


class Lane(NamedTuple):
    core: Core
    watched: Watched


@compiled
class Limits(NamedTuple):
    episode_length: int  # the environment's time limit
    steps: int  # the budget, counted from the agent's very first step
    episodes: int

    @classmethod
    def of(cls, time_limit: float | None, steps: int, episodes: int) -> "Limits":
        return cls(int(min(time_limit or NEVER, NEVER)), steps, min(episodes, NEVER))

    def review(
        self, place: Any, state: int, seen: Experience, watched: Watched, checkpoints: Checkpoints
    ) -> None:
        """Take a checkpoint if one is due, stop if the budget is spent, and note when to look again."""
        clock, by_step = seen.clock, len(checkpoints.shortfalls) > 1
        if by_step:
            step = min(place.elapsed, len(checkpoints.shortfalls)) - 1
            place.regret += checkpoints.shortfalls[step, state, place.action]
        if checkpoints.due(place.row, clock):
            checkpoints.take(place.row, seen, watched)
            if by_step:
                checkpoints.totals[place.row].regret = place.regret
            place.row += 1
        mark = checkpoints.marks[place.row]
        place.step_due = self.steps if checkpoints.by_episode else min(mark, self.steps)
        if by_step:  # look after every step, which spares other runs a test in the loop
            place.step_due = 0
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
    first = last = number = waiting = 0
    while True:
        # Take turns among a few lanes until none can move, and then go on to the next few.
        if waiting == last - first:
            first, last, waiting = last, min(last + INTERLEAVED, len(places)), 0
            if first == last:
                return
        number = number + 1 if first <= number + 1 < last else first
        index = np.uint64(number)
        place = places[index]
        if place.used >= place.stop:
            waiting += 1
            continue
        core, watched = copy_at(lanes, number)
        dynamics: Dynamics = copy_at(environments, number)
        seen, draw = core.seen, np.uint64(place.used)
        place.used, waiting = place.used + 1, 0

        if not place.under_way:
            wanted = core.rule.start_state()
            if wanted >= len(seen.legal):
                raise ValueError("the rule chose a start outside the observation space")
            place.state = core.sensor.started(dynamics, dynamics.reset(uniform[index, draw], wanted))
            if wanted >= 0 and place.state != wanted:
                raise ValueError(START_IGNORED)
            dynamics.mask(place.state, seen.legal)
            place.elapsed, place.under_way = 0, True
            continue

        state: Any = np.int64(place.state)
        action, elapsed = core.act(state), place.elapsed + 1
        noise = normal[index, draw] if dynamics.gaussian else 0.0
        after, reward, terminated = dynamics.step(state, action, uniform[index, draw], noise)
        after = core.sensor.moved(dynamics, state, after, terminated)
        place.state, place.action, place.elapsed = after, action, elapsed
        if not terminated:
            dynamics.mask(after, seen.legal)
        if core.observe(state, action, reward, np.int64(after), terminated, elapsed >= limits.episode_length):
            place.under_way = False
        if (
            seen.clock.steps >= place.step_due
            or seen.clock.episodes >= place.episode_due
            or seen.clock.paused
        ):
            limits.review(place, state, seen, watched, checkpoints)

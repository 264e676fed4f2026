"""The two loops that drive a run. They draw the same random numbers and leave the same state behind."""

from typing import Any

from rl_agents.learning.engine.checkpoints import NO_CHECKPOINTS, NOTHING, Checkpoints, Watched
from rl_agents.learning.engine.lanes import PLACE, Lane, Limits, drive
from rl_agents.learning.engine.run import Run
from rl_agents.learning.parts.storage import apart
from rl_envs.envs.stand_ins import NO_DRAWS, StandIn
from rl_envs.jit.stacking import Stacked


class PlainLoop:
    """Calls the environment's own `reset` and `step`."""

    def __init__(self, run: Run, state: int | None) -> None:
        self.run = run
        self.state = state  # None between episodes

    def advance(self, steps: int, episodes: int) -> None:
        """Go on until either budget is spent."""
        run, state = self.run, self.state
        step, choose, learn_from = run.env.step, run.choose, run.learn_from
        as_action = None if run.actions.plain else run.actions.element
        for _ in range(steps):
            if state is None:
                state = run.reset()
            action = choose(state)
            taken = as_action(action) if as_action else action
            observation, reward, terminated, truncated, info = step(taken)
            state = learn_from(state, action, reward, observation, terminated, truncated, info)
            if state is None:
                episodes -= 1
                if episodes == 0:
                    break
        self.state = state


class CompiledLoop(PlainLoop):
    """Does in machine code what the environment and its time limit would do, then brings them up to date."""

    def __init__(self, run: Run, state: int | None, env: StandIn) -> None:
        super().__init__(run, state)
        self.env, self.environments = env, Stacked(as_seen_by(run, env.dynamics))
        self.places = apart(1, PLACE)
        self.checkpoints, self.watched = NO_CHECKPOINTS, NOTHING
        self.drive: Any = None  # a growing buffer keeps its type, so one look-up serves the whole run

    def fill(self, checkpoints: Checkpoints, row: int, watched: Watched) -> None:
        """From now on, take each checkpoint as it comes due, starting with this row."""
        self.checkpoints, self.places["row"], self.watched = checkpoints, row, watched

    def advance(self, steps: int, episodes: int) -> None:
        run, env, clock, place = self.run, self.env, self.run.seen.clock, self.places[0]
        if self.state is None and run.env_seed is not None:
            if env.checked:
                self.state = run.reset()
            else:
                env.reseed(run.env_seed)
                run.env_seed = None
        limits = Limits.of(env.limit, int(clock["steps"]) + steps, int(clock["episodes"]) + episodes)
        place["state"], place["under_way"] = self.state or 0, self.state is not None
        place["elapsed"], place["used"], place["step_due"], place["spent"] = clock["length"], 0, 0, False
        uniform = normal = NO_DRAWS
        try:
            while not place["spent"]:
                if place["used"] == len(uniform):
                    # No more draws than are sure to be used: the plain loop would not have made them yet.
                    sure = min(limits.steps - int(clock["steps"]), limits.episodes - int(clock["episodes"]))
                    (uniform, normal), place["used"] = env.take_draws(sure), 0
                place["stop"], lanes = len(uniform), Stacked(Lane(run.core, self.watched))
                draws = uniform[None], normal[None]
                given = lanes, self.environments, self.places, *draws, limits, self.checkpoints
                self.drive = self.drive or drive.bind(
                    *given, varying=(run.core.rule, run.core.sensor, self.watched, env.varying)
                )
                self.drive(*given)
                if clock["paused"]:
                    run.attend()
        finally:
            self.state = int(place["state"]) if place["under_way"] else None
            env.settle(int(place["state"]), int(place["action"]), int(place["elapsed"]))
            env.return_draws(uniform[place["used"] :], normal[place["used"] :])


def as_seen_by(run: Run, dynamics: Any) -> Any:
    """Without the masks, if the run ignores them."""
    return dynamics if run.masks_bind else dynamics._replace(masks=dynamics.masks[:0, :0])

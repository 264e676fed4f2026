"""Train one run: its budget, its choice of loop, callbacks, progress and checkpoints."""

import time
import warnings
from collections.abc import Callable
from typing import Any

from rl_agents.learning.engine.checkpoints import NEVER, NO_CHECKPOINTS, NOTHING, Checkpoints, Watched, take
from rl_agents.learning.engine.loops import CompiledLoop, PlainLoop
from rl_agents.learning.engine.run import Env, Run
from rl_agents.progress import progress_bar
from rl_envs import checks
from rl_envs.envs.stand_ins import stand_in
from rl_envs.wrappers import time_limit, wrappers

LONG_EPISODE, ENDLESS_EPISODE = 10**6, 2 * 10**7
# Compiled code hears no Ctrl-C, so it runs in chunks of steps that take about this long at most.
FIRST_CHUNK, LARGEST_CHUNK, CHUNK_SECONDS = 2**12, 2**16, 0.025


class Pace:
    """How many steps to take at a time. It adapts to how long they take, but the first has to be guessed."""

    def __init__(self, rule: Any, largest: int = LARGEST_CHUNK) -> None:
        self.steps = FIRST_CHUNK // (1 + getattr(rule, "planning_steps", 0) // 100) or 1
        self.largest = largest

    def adapt(self, began: float) -> None:
        quick = time.perf_counter() - began < CHUNK_SECONDS
        self.steps = min(4 * self.steps, self.largest) if quick else self.steps // 2 or 1


class Training:
    """A stretch of training that can be advanced in parts without disturbing the episode under way."""

    def __init__(self, run: Run, at_a_time: int = NEVER) -> None:
        """`at_a_time` is the most steps between two turns of the caller's own code."""
        self.run, self.pace, self.at_a_time = run, Pace(run.core.rule), at_a_time
        resumes = run.can_resume()
        if not resumes:
            run.cut_short()
        self.choose_loop(int(run.seen.clock["state"]) if resumes else None)

    def choose_loop(self, state: int | None) -> None:
        env = stand_in(self.run.env, self.at_a_time)
        if env is None or self.run.asks_python or (state is not None and not env.stands_at(state)):
            self.loop: PlainLoop | CompiledLoop = PlainLoop(self.run, state)
        else:
            self.loop = CompiledLoop(self.run, state, env)

    def advance(self, steps: int, episodes: int, report: Callable[[], Any]) -> None:
        """Train until the agent has done this many steps or episodes in all. `report` follows each chunk."""
        run, clock = self.run, self.run.seen.clock
        while (steps_left := steps - int(clock["steps"])) > 0 and episodes > clock["episodes"]:
            run.left_at, began = None, time.perf_counter()  # in case the chunk is interrupted
            self.loop.advance(min(self.pace.steps, steps_left), episodes - int(clock["episodes"]))
            if steps_left > self.pace.steps:
                self.pace.adapt(began)
            run.left_at = run.position()
            report()


def train(
    run: Run,
    steps: int | None,
    episodes: int | None,
    callback: Callable[[], Any] | None,
    every: int,
    title: str | None,
) -> None:
    """One call of `learn`. With a `title`, it shows a progress bar."""
    if steps is None and episodes is None:
        raise TypeError("learn needs a budget: steps=, episodes= or both")
    more_steps = NEVER if steps is None else checks.integer("steps", steps, 0, NEVER)
    more_episodes = NEVER if episodes is None else checks.integer("episodes", episodes, 0, NEVER)
    every, clock = checks.integer("every", every, 1) if callback else NEVER, run.seen.clock
    run.refresh()
    training = Training(run, min(every, more_steps))
    first_step, first_episode = int(clock["steps"]), int(clock["episodes"])
    last_step, last_episode = min(first_step + more_steps, NEVER), first_episode + more_episodes
    watch = endless_watch(run.env, run.core.horizon) if steps is None else None

    with progress_bar(title or "", bool(title)) as show:

        def report() -> None:
            if watch:
                watch(clock["length"])
            if title:
                by_steps = (clock["steps"] - first_step) / more_steps
                show(max(by_steps, (clock["episodes"] - first_episode) / more_episodes))

        while clock["steps"] < last_step and clock["episodes"] < last_episode:
            due = int(clock["steps"]) + every
            training.advance(min(due, last_step), last_episode, report)
            if callback and clock["steps"] == due:
                before, verdict = _whereabouts(run), callback()
                if verdict is not None and not verdict:
                    break
                if _whereabouts(run) != before:  # the callback used the environment
                    training = Training(run, training.at_a_time)
                elif isinstance(training.loop, CompiledLoop) and training.loop.env.editable:
                    training.choose_loop(training.loop.state)


def record(
    run: Run,
    checkpoints: Checkpoints,
    rows: range,
    watched: Callable[[], Watched],
    report: Callable[[], Any],
    after: Callable[[int], Any] | None = None,
) -> None:
    """Train a new run through these rows of `checkpoints`, calling `after` with each.

    `watched()` gives the tables to note.
    """
    run.drop_history()
    training = Training(run)
    endless = endless_watch(run.env, run.core.horizon) if checkpoints.by_episode else None

    def watch() -> None:
        report()
        if endless:
            endless(run.seen.clock["length"])

    if (
        not after
        and isinstance(training.loop, CompiledLoop)
        and (tables := watched()).are_live(run.core.rule)
    ):
        training.loop.fill(checkpoints, rows[0], tables)
        training.advance(*checkpoints.budget(rows[-1]), watch)
        return
    counting = training.loop if isinstance(training.loop, CompiledLoop) else None
    if counting:  # it takes no checkpoints, but sums the regret that visits cannot give
        counting.fill(NO_CHECKPOINTS._replace(shortfalls=checkpoints.shortfalls), 0, NOTHING)
    for row in rows:
        training.advance(*checkpoints.budget(row), watch)
        take(checkpoints, row, run.seen, watched())
        if counting and len(checkpoints.shortfalls) > 1:
            checkpoints.totals["regret"][row] = counting.places["regret"][0]
        if after:
            after(row)


def endless_watch(env: Env, horizon: int = 0) -> Callable[[int], None] | None:
    """A check of an episode's length, for where only the end of an episode can end the training."""
    if horizon or time_limit(env):
        return None
    fix = "this environment has no time limit: set max_episode_steps, or give a budget of steps too"
    warned = False

    def watch(length: int) -> None:
        nonlocal warned
        if length > ENDLESS_EPISODE:
            raise RuntimeError(f"an episode has not ended in {ENDLESS_EPISODE:,} steps, and {fix}")
        if length > LONG_EPISODE and not warned:
            warned = True
            warnings.warn(f"an episode has passed {LONG_EPISODE:,} steps, and {fix}", stacklevel=6)

    return watch


def _whereabouts(run: Run) -> tuple[Any, ...]:
    """The best signs of whether anything has moved: for others' environments, the time limit's count."""
    counts = [getattr(wrapper, "_elapsed_steps", None) for wrapper in wrappers(run.env)]
    return run.position(), int(run.seen.clock["steps"]), counts

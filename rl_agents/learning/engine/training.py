"""One call of `learn`: its budget, its choice of loop, callbacks and progress."""

import time
import warnings
from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING, Any

from rl_agents.learning.engine.checkpoints import NEVER, Checkpoints, take
from rl_agents.learning.engine.loops import CompiledLoop, PlainLoop
from rl_agents.progress import progress_bar
from rl_envs import TabularEnv, checks
from rl_envs.wrappers import time_limit, wrappers

if TYPE_CHECKING:
    from rl_agents.learning.engine.learner import Learner

LONG_EPISODE, ENDLESS_EPISODE = 10**6, 2 * 10**7
FIRST_CHUNK, LARGEST_CHUNK, CHUNK_SECONDS = 2**12, 2**16, 0.025


def loop_for(agent: "Learner") -> type[PlainLoop]:
    return CompiledLoop if CompiledLoop.fits(agent) else PlainLoop


def resume_point(agent: "Learner") -> tuple[Any, ...] | None:
    """Differs whenever the environment or the agent has moved. Only our environments can tell."""
    inner = agent.env.unwrapped
    return (inner.moves, inner.state, agent.steps) if isinstance(inner, TabularEnv) else None


def _whereabouts(agent: "Learner") -> tuple[Any, ...]:
    """The best signs of whether anything has moved: for others' environments, the time limit's count."""
    counts = [getattr(wrapper, "_elapsed_steps", None) for wrapper in wrappers(agent.env)]
    return resume_point(agent), agent.steps, counts


def can_resume(agent: "Learner") -> bool:
    """Whether the agent and its environment stand in mid-episode just as `learn` left them."""
    unmoved = agent._left_at is not None and agent._left_at == resume_point(agent)
    return unmoved and agent.seen.clock["length"] > 0


class Run:
    """A stretch of training that can be advanced in parts without disturbing the episode under way."""

    def __init__(self, agent: "Learner") -> None:
        # Chunks adapt to the time that they take, but the first has to be guessed.
        self.agent, self.chunk = (
            agent,
            FIRST_CHUNK // (1 + getattr(agent.rule, "planning_steps", 0) // 100) or 1,
        )
        resumes = can_resume(agent)
        if not resumes:
            agent._cut_short()
        self.loop = loop_for(agent)(agent, int(agent.seen.clock["state"]) if resumes else None)

    def advance(self, steps: int, episodes: int, report: Callable[[], Any] | None, *extra: Any) -> None:
        """Train until the agent has done this many steps or episodes in all. Ctrl-C works between chunks."""
        agent, clock = self.agent, self.agent.seen.clock
        while (steps_left := steps - int(clock["steps"])) > 0 and episodes > clock["episodes"]:
            agent._left_at = None  # in case the chunk is interrupted
            began = time.perf_counter()
            self.loop.run(min(self.chunk, steps_left), episodes - int(clock["episodes"]), *extra)
            if steps_left > self.chunk:
                quick = time.perf_counter() - began < CHUNK_SECONDS
                self.chunk = min(4 * self.chunk, LARGEST_CHUNK) if quick else self.chunk // 2 or 1
            agent._left_at = resume_point(agent)
            if report:
                report()

    def record(self, checkpoints: Checkpoints, marks: list[int], stop: Event | None = None) -> None:
        """Train up to the last of `marks`, filling the next row of `checkpoints` at each, unless stopped."""
        agent = self.agent
        agent._keeps_history = False
        endless = endless_watch(agent) if checkpoints.by_episode else None

        def watch() -> None:
            if stop and stop.is_set():  # Ctrl-C reaches only the main thread
                raise InterruptedError
            if endless:
                endless()

        budgets = ((NEVER, mark) if checkpoints.by_episode else (mark, NEVER) for mark in marks)
        if isinstance(self.loop, CompiledLoop) and agent._live_scores:
            *_, whole = budgets
            self.advance(*whole, watch, _watching(checkpoints, agent))  # the loop fills the rows itself
            return
        for budget in budgets:
            self.advance(*budget, watch)
            take_checkpoint(checkpoints, agent)


def take_checkpoint(checkpoints: Checkpoints, agent: "Learner") -> None:
    """Fill the next row from the agent as it stands."""
    take(_watching(checkpoints, agent), agent.seen)


def _watching(checkpoints: Checkpoints, agent: "Learner") -> Checkpoints:
    if checkpoints.estimates.shape[1]:
        return checkpoints._replace(values=agent.V)
    if not checkpoints.greedy.shape[1]:
        return checkpoints
    masks = agent._known_masks() if agent.shape[0] > 1 else None  # a bandit sees its only mask at once
    if masks is not None:
        checkpoints = checkpoints._replace(masks=masks.copy())  # read-only arrays would be compiled apart
    return checkpoints._replace(scores=agent._scores())


def train(
    agent: "Learner",
    steps: int | None,
    episodes: int | None,
    callback: Callable[[Any], Any] | None,
    every: int,
    progress: bool,
) -> None:
    if steps is None and episodes is None:
        raise TypeError("learn needs a budget: steps=, episodes= or both")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of the agent, not {callback!r}")
    more_steps = NEVER if steps is None else checks.integer("steps", steps, 0, NEVER)
    more_episodes = NEVER if episodes is None else checks.integer("episodes", episodes, 0, NEVER)
    every = checks.integer("every", every, 1) if callback else NEVER
    run = Run(agent)
    first_step, first_episode = agent.steps, agent.episodes
    last_step, last_episode = min(first_step + more_steps, NEVER), first_episode + more_episodes
    watch = endless_watch(agent) if steps is None else None

    with progress_bar(type(agent).__name__, progress) as show:

        def report() -> None:
            if watch:
                watch()
            if progress:
                by_steps = (agent.steps - first_step) / more_steps
                show(max(by_steps, (agent.episodes - first_episode) / more_episodes))

        while agent.steps < last_step and agent.episodes < last_episode:
            due = agent.steps + every
            run.advance(min(due, last_step), last_episode, report)
            if callback and agent.steps == due:
                before = _whereabouts(agent)
                verdict = callback(agent)
                if verdict is not None and not verdict:
                    break
                if _whereabouts(agent) != before:  # the callback used the environment
                    run = Run(agent)


def endless_watch(agent: "Learner") -> Callable[[], None] | None:
    """A check to run now and then where only the end of an episode can end the training."""
    if agent._core.horizon or time_limit(agent.env):
        return None
    fix = "this environment has no time limit: set max_episode_steps, or give a budget of steps too"
    warned = False

    def watch() -> None:
        nonlocal warned
        length = agent.seen.clock["length"]
        if length > ENDLESS_EPISODE:
            raise RuntimeError(f"an episode has not ended in {ENDLESS_EPISODE:,} steps, and {fix}")
        if length > LONG_EPISODE and not warned:
            warned = True
            warnings.warn(f"an episode has passed {LONG_EPISODE:,} steps, and {fix}", stacklevel=6)

    return watch

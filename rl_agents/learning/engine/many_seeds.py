"""Train copies of one new agent under many seeds, without making an agent or an environment for each.

Each copy gives the very bits that an agent made with its seed would give.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rl_agents.learning.engine.checkpoints import NEVER, Checkpoints, Watched
from rl_agents.learning.engine.lanes import INTERLEAVED, PLACE, Lane, Limits, drive
from rl_agents.learning.engine.learner import Learner
from rl_agents.learning.engine.loops import as_seen_by
from rl_agents.learning.engine.run import Run
from rl_agents.learning.engine.training import Pace, endless_watch
from rl_agents.learning.parts import storage
from rl_agents.learning.parts.randomness import seeded_at_once
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.envs.stand_ins import StandIn, stand_in
from rl_envs.jit.marks import is_ours
from rl_envs.jit.stacking import CAN_STACK, Stacked, across, arrays, memory_of
from rl_envs.model.dynamics import BLOCK, draw
from rl_envs.seeding import MAX_SEED, generators

DRAWS_IN_CACHE = 2**17  # for all lanes together: a megabyte
MOST_DRAWS = 2**14  # for one lane at a time
MOST_BYTES = 2**25  # of the agents that are in memory together
ROW_BYTES = 200  # generously, what a buffer takes for each step or outcome that it holds


def can_copy(maker: Any, agent: Learner, seeds: Sequence[int]) -> bool:
    """Whether the agents that `maker` makes surely differ from `agent` only in their random numbers."""
    while isinstance(maker, partial):
        maker = maker.func
    return (
        CAN_STACK
        and maker is type(agent)
        and is_ours(maker)
        and agent.loop == "compiled"
        and not isinstance(agent.env.unwrapped, SimulatedEnv)
        and agent.watched().are_live(agent.rule)
        and max(seeds) <= MAX_SEED
    )


def record(
    run: Run,
    watched: Watched,
    seeds: Sequence[int],
    checkpoints: Checkpoints,
    report: Callable[[], Any],
    rewards: np.ndarray | None = None,
) -> None:
    """Fill `checkpoints`, an equal share of its rows for each seed, from copies of a new `run`.

    `rewards` may give each seed its own reward for every outcome of the model.
    """
    run.drop_history()
    env = stand_in(run.env)
    assert env is not None
    rows = len(checkpoints.totals) // len(seeds)
    limits = Limits.of(env.limit, *checkpoints.budget(rows - 1))
    guess = limits.steps if limits.steps < NEVER else 100 * limits.episodes
    draws = min(MOST_DRAWS, (guess + guess // 50) // BLOCK * BLOCK + BLOCK)  # resets take draws too
    width = min(len(seeds), _width(run, env, limits, draws))
    words, env_seeds = seeded_at_once(seeds)
    streams, dynamics = generators(env_seeds), as_seen_by(run, env.dynamics)
    pace = Pace(run.core.rule, DRAWS_IN_CACHE)
    endless = endless_watch(run.env, run.core.horizon) if checkpoints.by_episode else None
    uniform, normal = np.empty((width, draws)), np.empty((width, draws * dynamics.gaussian))
    kernel: Any = None

    unused = Stacked.copies(Lane(run.core, watched), width)
    memory = memory_of(unused.first.core.seen.legal)
    blank = memory[0].copy()
    environments = Stacked(dynamics) if rewards is None else Stacked.copies(dynamics, width)

    for first in range(0, len(seeds), width):
        count = min(width, len(seeds) - first)
        lanes, places, memory[:] = unused, storage.apart(count, PLACE), blank
        across(lanes, lanes.first.core.seen.random.words)[:count] = words[first : first + count]
        if rewards is not None:
            across(environments, environments.first.reward)[:count] = rewards[first : first + count]
        places["row"], places["used"] = rows * np.arange(first, first + count), draws

        while (going := ~places["spent"]).any():
            empty = going & (places["used"] == draws)
            for lane in np.flatnonzero(empty).tolist():
                draw(streams[first + lane], uniform[lane], normal[lane])
            places["used"][empty] = 0
            places["stop"] = np.minimum(places["used"] + going * -(-pace.steps // count), draws)
            given = lanes, environments, places, uniform, normal, limits, checkpoints
            kernel = kernel or drive.bind(
                *given, varying=(lanes.first.core.rule, lanes.first.watched, env.varying)
            )
            began = time.perf_counter()
            kernel(*given)
            pace.adapt(began)
            clocks = across(lanes, lanes.first.core.seen.clock)
            if endless:
                endless(clocks["length"].max())
            if clocks["paused"].any():
                clocks["paused"] = False
                lanes = _with_room(lanes, width)
            report()


def _width(run: Run, env: StandIn, limits: Limits, draws: int) -> int:
    """How many runs to have in memory together."""
    size = sum(array.nbytes for array in arrays(run.core))
    # Buffers grow with an episode, or with the outcomes seen.
    if any(map(storage.is_buffer, storage.stored(run.core.rule).values())):
        size += ROW_BYTES * min(limits.steps, max(limits.episode_length, env.dynamics.n_outcomes))
    return max(1, min(MOST_BYTES // size, DRAWS_IN_CACHE // draws // INTERLEAVED * INTERLEAVED))


def _with_room(lanes: Stacked, count: int) -> Stacked:
    """The same agents, with more room in each buffer that is nearly full in any of them."""
    larger = storage.grown(lanes.first, lambda fill: across(lanes, fill)["used"].max())
    moved = Stacked.copies(larger, count)
    for old, new in zip(arrays(lanes.first), arrays(moved.first), strict=True):
        across(moved, new)[(slice(None), *map(slice, old.shape))] = across(lanes, old)
    return moved

"""What each frame of an animation shows: a learner's training, a planner's sweeps, or a policy's episode."""

import inspect
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine.learner import Learner
from rl_agents.planning import linear_program, solve
from rl_agents.planning.criteria.action_values import action_values
from rl_agents.planning.criteria.given_values import initial_values
from rl_agents.planning.criteria.optimising import operator_of
from rl_agents.plots.networks import has_network
from rl_agents.plots.playing import copy_of, play
from rl_agents.plots.reading import OWN, Followed
from rl_agents.plots.subjects import FiniteSubject, Subject
from rl_agents.policies.domain import Domain
from rl_agents.policies.reader import PolicyTable
from rl_envs import TabularEnv
from rl_envs.drawing import Marks
from rl_envs.layouts import Track

MAX_BYTES = 2**32  # of the values that all frames hold
VISIBLE = 1e-3  # the share of the values' size by which sweeps must still change them to be worth frames


class Take(NamedTuple):
    caption: str
    marks: Marks
    layout: Any
    place: tuple[int, int | None] | None = None  # the state to mark, and the action that led to it


def training(
    subject: Subject, agent: Learner, steps: int | None, episodes: int | None, frames: int
) -> list[Take]:
    def take(_: Any = None) -> None:
        caption = f"{type(agent).__name__}: step {agent.steps:,}, episode {agent.episodes:,}"
        if not takes or takes[-1].caption != caption:
            takes.append(Take(caption, subject.marks(agent), subject.layout()))

    takes: list[Take] = []
    take()
    _check_size(takes[0].marks, frames)
    subject.draw([takes[0].marks])  # so that an option that does not fit is refused before any training
    if episodes is None:
        take(agent.learn(steps, callback=take, every=max(1, -(-(steps or 0) // frames))))
        return takes
    # No callback counts episodes, but to stop between two of them changes nothing.
    last_step = None if steps is None else agent.steps + steps
    for more in np.diff(_spread(episodes, frames)).tolist():
        take(agent.learn(None if last_step is None else last_step - agent.steps, more))
        if agent.steps == last_step:
            break
    return takes


def is_planner(candidate: Any) -> bool:
    function = candidate.func if isinstance(candidate, partial) else candidate
    if not inspect.isfunction(function):
        return False
    return function in (solve, linear_program) or "callback" in inspect.signature(function).parameters


def sweeps(subject: FiniteSubject, planner: Callable[..., Any], frames: int) -> list[Take]:
    """The planner runs twice: once to find which sweeps change anything visible, and once to keep those."""
    changes: list[float] = []
    mdp = subject.model
    assert mdp
    latest = first = initial_values(getattr(planner, "keywords", {}).get("initial"), mdp)[:-1]

    def note(number: int, V: np.ndarray) -> None:
        nonlocal latest
        before, latest = latest, np.where(np.isfinite(V), V, 0)
        changes.append(np.abs(latest - before).max())

    reports = "callback" in inspect.signature(planner).parameters
    result = planner(subject.problem, **{"callback": note} if reports else {})
    if not (posed := getattr(result, "_posed", None)):
        raise TypeError(f"a planner must return what rl.value_iteration does, not {type(result).__name__}")
    if posed["average"] and not posed["horizon"]:
        raise ValueError(
            "the long-run average has no sweeps of one V to show: plot its result, or give a horizon"
        )
    if not (reports or posed["horizon"]):
        raise ValueError("this planner has no sweeps to show: use rl.value_iteration or rl.policy_iteration")
    final, layout, title = subject.marks(result), subject.layout(), result.method.capitalize()
    _check_size(final, frames)
    if horizon := posed["horizon"]:
        steps = _spread(horizon - 1, frames)[::-1].tolist()
        return [Take(title, subject.marks(result, step), layout) for step in steps]

    size = np.abs(result.V[np.isfinite(result.V)]).max(initial=0)
    visible = int(np.count_nonzero(np.cumsum(changes[::-1]) > VISIBLE * size))
    wanted, takes, model = set(_spread(visible, frames - 1).tolist()), [], operator_of(mdp)
    unit = "iteration" if "policy" in result.method else "sweep"

    def keep(number: int, V: np.ndarray) -> None:
        if number in wanted and number < len(changes):
            ended = np.append(V, 0)
            values = SimpleNamespace(V=V, Q=action_values(model, posed["gamma"], ended, ended, 0).Q)
            marks = subject.marks(values)._replace(heading=final.heading)
            marks = marks._replace(chosen=final.chosen, kind=OWN) if final.kind == OWN else marks
            takes.append(Take(f"{title}: {unit} {number:,}", marks, layout))

    if getattr(planner, "func", planner).__module__.startswith("rl_agents."):  # others may start anywhere
        keep(0, first)
    planner(subject.problem, callback=keep)
    last = final if final.kind == OWN else final._replace(kind="greedy")
    return [*takes, Take(f"{title}: converged at {unit} {len(changes):,}", last, layout)]


def episode(subject: FiniteSubject, policy: Any, steps: int, seed: int | None) -> list[Take]:
    """A marker moves over the policy's picture, which under a horizon is that of each step."""
    problem = subject.problem
    env = copy_of(problem, None) if isinstance(problem, gym.Env) else TabularEnv(subject.model)  # type: ignore[arg-type]
    source = policy if hasattr(policy, "V") or has_network(policy) else Followed(policy)
    marks, takes = subject.marks(source), []
    read = PolicyTable(policy, Domain.of_env(env))
    if read.schedule is not None:
        _check_size(marks, steps := min(steps, len(read.schedule)))
    for step, (caption, state, action) in enumerate(play(env, policy, steps, seed, read)):
        if read.schedule is not None and 0 < step < len(read.schedule):
            marks = subject.marks(source, step)
        layout = subject.layout(env)
        if isinstance(layout, Track) and not subject.view.slices:  # sample runs would be taken for this one
            marks = marks if marks.chosen is None else marks._replace(chosen=None, shares=None)
        takes.append(Take(caption, marks, layout, (state, action)))
    return takes


def _spread(last: int, parts: int) -> np.ndarray:
    """Whole numbers from 0 to `last`, evenly spaced in at most so many parts."""
    return np.unique(np.linspace(0, last, parts + 1).round().astype(int))


def _check_size(marks: Marks, frames: int) -> None:
    each = sum(part.nbytes for part in marks if isinstance(part, np.ndarray))
    if each * frames > MAX_BYTES:
        raise ValueError(
            f"{frames:,} frames of this problem need {each * frames / 2**30:,.1f} GiB, past the limit of "
            f"{MAX_BYTES >> 30} GiB: ask for at most {MAX_BYTES // each:,}"
        )

"""What a picture is about: the states of a model or of a discrete space, or a slice through a Box."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine.learner import Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.features.coders import UNBOUNDED
from rl_agents.learning.features.kinds import Bins
from rl_agents.plots.known import PREFERRED, meaning_of
from rl_agents.plots.networks import has_network, network_values
from rl_agents.plots.reading import NO_STEPS, Followed, marks_of, with_policy
from rl_agents.policies.domain import Domain
from rl_agents.policies.functions import of_observation
from rl_agents.problems import Problem, find_model, model_of
from rl_agents.spaces import Numbering, is_box
from rl_envs import MDP, drawing
from rl_envs.catalogue.changing_mazes import ChangingMazeEnv
from rl_envs.drawing import Board, Marks, Picture, View, slices, variables
from rl_envs.layouts import Grid, Layout, Variables
from rl_envs.model import toy_text
from rl_envs.model.lookup import describe

MAX_PAIRS = 10**8  # of a space with no model: far more than any table that has been learned
MAX_DIMENSIONS = 32
SAMPLES = 100  # along each axis of a Box
SPREADS = 3  # an unbounded axis spans so many standard deviations each way, or else units
COMPASS = "up", "right", "down", "left"
CLIFF = ("." * 12,) * 3 + ("SCCCCCCCCCCG",)  # the map of Gymnasium's CliffWalking


class FiniteSubject:
    def __init__(self, problem: Problem, view: View, needs_model: bool) -> None:
        self.problem, meaning = problem, meaning_of(problem)
        env = problem if isinstance(problem, gym.Env) else None
        self.model = find_model(env) if env and not needs_model else model_of(problem)
        found = describe(env) if env else None
        named: MDP | None = self.model or (found.labelled if found else None)
        if named:
            self.domain, board = Domain.of_model(named, env), Board.of(named)._replace(model=self.model)
        else:
            self.domain, board = _of_spaces(env, meaning.variables)
        if found and found.same_spaces and toy_text.origin(found) in ("frozen_lake", "cliffwalking"):
            lake = getattr(found.layer, "desc", None)
            rows = CLIFF if lake is None else tuple(row.tobytes().decode() for row in lake)
            compass = [*map((meaning.actions or meaning_of(found.layer).actions).index, COMPASS)]
            board = board._replace(layout=Grid(rows), compass=compass)
        self.board = board._replace(actions=meaning.actions or board.actions)
        preferred = meaning.preferred or PREFERRED.get(getattr(board.layout, "names", ()), ())
        self.view = view._replace(at={**meaning.ranges, **view.at}, preferred=preferred)

    def layout(self, env: Any = None) -> Layout | None:
        """As it is now, in `env` or else the problem itself: a maze's wall may move."""
        inner = getattr(env or self.problem, "unwrapped", None)
        moves = isinstance(inner, ChangingMazeEnv) and self.domain.shape == inner.maze.mask.shape
        return inner.maze.layout if moves else self.board.layout  # type: ignore[union-attr]

    def marks(self, source: Any, step: int = 0) -> Marks:
        marks = marks_of(source, self.domain, self.model, self.view.show, step)
        if self.domain.costs and self.view.show != "visits":
            names = {"value": "cost", "bias": "bias of cost", "reward per step": "cost per step"}
            return marks.as_costs(names.get(marks.measure, ""))
        return marks

    def draw(self, frames: Sequence[Marks], layout: Layout | None = None) -> Picture:
        return drawing.draw(self.board._replace(layout=layout or self.layout()), frames, self.view)


def _of_spaces(env: Any, names: Sequence[str]) -> tuple[Domain, Board]:
    space = Numbering(env.observation_space)
    if (pairs := space.size * Numbering(env.action_space, "action").size) > MAX_PAIRS:
        raise ValueError(f"{pairs:,} pairs of states and actions are past a picture's limit of {MAX_PAIRS:,}")
    domain, layout = Domain.of_env(env), None
    states = domain.states
    if not space.scalar:
        values: list[Any] = [
            tuple(range(low, low + n)) for low, n in zip(space.starts, space.sizes, strict=True)
        ]
        if "usable ace" in names:  # in the textbook's order, and so placed by label
            values[-1], states = (True, False), tuple(states)
        layout = Variables(tuple(names or _numbered(len(values))), tuple(values))
    terminal, start = np.zeros(space.size, bool), np.full(space.size, np.nan)
    return domain, Board(states, domain.actions, terminal, start, layout)


def _numbered(count: int) -> list[str]:
    return [f"observation {number}" for number in range(count)]


class BoxSubject:
    """The axes are settled at once, so that they stay the same while `source` learns."""

    def __init__(self, env: Any, view: View, source: Any) -> None:
        self.space, self.actions = env.observation_space, Numbering(env.action_space, "action")
        self.meaning = meaning = meaning_of(env)
        if (size := math.prod(self.space.shape)) > MAX_DIMENSIONS:
            raise ValueError(
                f"an observation of {size:,} numbers is past a picture's limit of {MAX_DIMENSIONS}"
            )
        self.learner = isinstance(source, Learner)
        if self.learner and (source.env.observation_space.shape != self.space.shape or not source.run.box):
            raise ValueError(f"this agent is for another problem: it observes {source.env.observation_space}")
        preferred = meaning.preferred or [*reversed(range(min(size, 2))), *range(2, size)]
        self.view = view._replace(preferred=preferred)
        self.cut = slices.cut(self._variables(source, size), self.view)

    def layout(self) -> None:
        return None

    def marks(self, source: Any, step: int = 0) -> Marks:
        points, show = self.cut.points(), self.view.show
        cells = np.arange(math.prod(points.shape[:-1])).reshape(points.shape[:-1])
        observations = points.reshape(-1, *self.space.shape)
        if self.learner and not source.run.slotted:
            marks = marks_of(source, source._domain, None, show, step)
            marks = marks.picked(source.run.box.query(observations)[0][cells], cells >= 0)
        else:
            if show == "visits":
                raise ValueError(
                    'on a Box, show="visits" needs a learner with features=Bins(n), which counts them'
                )
            if step:
                raise ValueError(NO_STEPS)
            marks = self._asked(source, observations)
            # Features give a value everywhere. Only the actions mean nothing where they all still tie.
            marks = marks.picked(cells, cells >= 0)._replace(V=marks.V[cells])
        return marks.as_costs(self.meaning.cost) if self.meaning.cost and show != "visits" else marks

    def draw(self, frames: Sequence[Marks], layout: None = None) -> Picture:
        picture = variables.sliced(self.cut, self.meaning.actions or self.actions.labels(), frames, self.view)
        picture.paint(frames[-1])
        return picture

    def _asked(self, source: Any, observations: np.ndarray) -> Marks:
        values = None
        if self.learner or has_network(source):
            values = source.values(observations) if self.learner else network_values(source, observations)
        if values is not None and values.ndim == 2:
            greedy = values == values.max(axis=1, keepdims=True)
            unseen = greedy.all(axis=1) if self.learner and self.actions.size > 1 else None
            return Marks(
                values.max(axis=1), values if self.view.show == "Q" else None, greedy, "greedy", unseen=unseen
            )
        if self.view.show == "Q":
            raise ValueError('show="Q" needs action values, and this has none')
        if values is not None and isinstance(source, Predictor):
            return Marks(values)
        if values is not None:
            taken = self.actions.numbers(source.predict(observations, deterministic=True)[0])
            return Marks(values, None, taken[:, None] == np.arange(self.actions.size), "likeliest")
        ask = of_observation(source.policy if isinstance(source, Followed) else source, self.actions)
        shares = np.array(
            [ask(each) if ask else np.full(self.actions.size, 1 / self.actions.size) for each in observations]
        )
        return with_policy(Marks(np.full(len(shares), np.nan), measure=""), shares)

    def _variables(self, source: Any, size: int) -> list[slices.Continuous]:
        low, high = (np.array(end, float).ravel() for end in (self.space.low, self.space.high))
        middle, spread, bins = np.zeros(size), np.ones(size), np.ones(size, int)
        if self.learner:  # its features may have bounds of their own, or have measured the spread
            scale = source.run.sensor.scale
            own, measured = scale.gain > 0, scale.squares > 0
            low[own], high[own] = scale.low[own], scale.low[own] + 1 / scale.gain[own]
            middle[measured] = scale.mean[measured]
            spread[measured] = np.sqrt(scale.squares[measured] / scale.counted[measured])
            if isinstance(source._features, Bins):
                bins[:] = source._features.n
        low = np.where(low > -UNBOUNDED, low, np.minimum(middle, high) - SPREADS * spread)
        high = np.where(high < UNBOUNDED, high, np.maximum(middle, low) + SPREADS * spread)
        found = []
        for number, name in enumerate(self.meaning.variables or _numbered(size)):
            least, most = self.meaning.ranges.get(name, (low[number], high[number]))
            usual = self.meaning.usual[number] if self.meaning.usual else float(f"{(least + most) / 2:.3g}")
            # Each bin gets the same number of samples.
            count = min(bins[number] * -(-SAMPLES // bins[number]), 5 * SAMPLES)
            found.append(
                slices.Continuous(name, least, most if most > least else least + 1, usual, int(count))
            )
        return found


Subject = FiniteSubject | BoxSubject


def subject_of(problem: Problem, view: View, source: Any) -> Subject:
    """With no `source` of values or actions, only a model has anything to show."""
    if source is not None and isinstance(problem, gym.Env) and is_box(problem):
        return BoxSubject(problem, view, source)
    return FiniteSubject(problem, view, needs_model=source is None)

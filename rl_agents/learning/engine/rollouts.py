"""Try a greedy policy on an environment, with no learning."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.engine import training
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.run import Env, Run
from rl_agents.learning.features.linear import LinearValues, tabulated
from rl_agents.learning.parts.experience import Experience, first_best


@rule
class GreedyRule(NamedTuple):
    scores: Any
    seen: Experience

    def act(self, state: int) -> int:
        return first_best(self.scores[state], self.seen.legal[state])

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        pass


class ScheduleRule(GreedyRule):
    """Its `scores` are (T, S) actions."""

    def act(self, state: int) -> int:
        return self.scores[self.seen.clock.length, state]


def greedy_returns(
    trained: Run, scores: Any, by_step: bool, features: Any, env: Env, episodes: int, seed: int | None
) -> np.ndarray:
    """`scores` are values, or with `by_step` (T, S) actions."""
    if (env.observation_space, env.action_space) != (trained.env.observation_space, trained.env.action_space):
        raise ValueError(f"{env} has other spaces than the environment that the agent learns on")
    run = Run(env, seed, features)
    if run.box:
        run.sensor = run.sensor._replace(scale=trained.sensor.scale._replace(adapts=False))
    if isinstance(scores, LinearValues) and run.slotted:
        scores = scores._replace(rows=run.sensor.states.rows)
    elif run.slotted:
        raise TypeError("a predictor has no greedy policy of its own")
    else:
        scores = np.array(tabulated(scores), order="C")
    run.use((ScheduleRule if by_step else GreedyRule)(scores, run.seen), len(scores) * by_step, memory=1)
    training.train(run, None, episodes, None, 1, None)
    return run.core.history.rows["reward"][:episodes].copy()

"""Let agents from elsewhere take part: Stable-Baselines3 models, and anything with `act` and `observe`."""

from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.experiments.setting import Maker
from rl_agents.learning.checkpoints import Checkpoints
from rl_agents.learning.learner import Env
from rl_agents.learning.randomness import seeded
from rl_agents.learning.training import ENDLESS_EPISODE
from rl_agents.policies.domain import Domain
from rl_agents.policies.reader import PolicyTable
from rl_agents.spaces import Numbering


def check(name: str, agent: Any, by_episode: bool) -> None:
    steps_itself = hasattr(agent, "num_timesteps") and hasattr(agent, "learn")
    if not (
        hasattr(agent, "predict") and (steps_itself or (hasattr(agent, "act") and hasattr(agent, "observe")))
    ):
        raise TypeError(
            f"{name!r} made {agent!r}. An agent is one of ours, a Stable-Baselines3 model, or has "
            "`act`, `observe` and `predict`"
        )
    if steps_itself and by_episode:
        raise ValueError(f"{name!r} sets its schedules by the number of steps: give a budget of steps")


class Tally(gym.Wrapper[Any, Any, Any, Any]):
    """Counts what happens, and fills each checkpoint just before the next step, after any learning."""

    def __init__(self, env: Env, rows: Checkpoints, marks: list[int]) -> None:
        super().__init__(env)
        self.rows, self.marks = rows, marks[::-1]
        self.numberings = Numbering(env.observation_space), Numbering(env.action_space, "action")
        self.agent: Any = None
        self.steps = self.episodes = self.length = 0
        self.reward = self.finished_reward = 0.0
        self.pulls = np.zeros(self.numberings[1].size, np.int64)

    def step(self, action: Any) -> Any:
        self.take_if_due()
        result = _, reward, terminated, truncated, _ = self.env.step(action)
        self.steps, self.length, self.reward = self.steps + 1, self.length + 1, self.reward + float(reward)
        self.pulls[self.numberings[1].number(action)] += 1
        if terminated or truncated:
            self.episodes, self.length, self.finished_reward = self.episodes + 1, 0, self.reward
        if self.rows.by_episode and self.length > ENDLESS_EPISODE:
            raise RuntimeError(
                f"an episode has not ended in {ENDLESS_EPISODE:,} steps: set max_episode_steps"
            )
        return result

    def take_if_due(self) -> None:
        rows = self.rows
        if self.marks and (self.episodes if rows.by_episode else self.steps) >= self.marks[-1]:
            self.marks.pop()
            row = rows.filled["rows"]
            rows.totals[row] = self.steps, self.episodes, self.reward, self.finished_reward
            if rows.policies.shape[1]:
                rows.policies[row] = PolicyTable(self.agent, Domain.of_env(self.env)).table.argmax(axis=1)
                rows.pulls[row] = self.pulls
            rows.filled["rows"] += 1


def record(maker: Maker, env: Env, seed: int, rows: Checkpoints, marks: list[int]) -> None:
    tally = Tally(env, rows, marks)
    tally.agent = agent = maker(tally, seed=seed)
    if hasattr(agent, "num_timesteps"):
        agent.learn(marks[-1], callback=lambda *_: bool(tally.marks))
        tally.take_if_due()
        return
    observation, info = tally.reset(seed=seeded(seed)[1])
    while tally.marks:
        action = agent.act(observation, info)
        after, reward, terminated, truncated, info = tally.step(action)
        agent.observe(observation, action, reward, after, terminated, truncated, info)
        tally.take_if_due()
        observation, info = tally.reset() if terminated or truncated else (after, info)

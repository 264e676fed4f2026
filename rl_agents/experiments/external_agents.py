"""Let agents from elsewhere take part: Stable-Baselines3 models, and anything with `act` and `observe`."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from rl_agents.experiments.contract import OWN_ENV, CheckedPredictor, KeepsState, trains_itself
from rl_agents.experiments.design import Maker
from rl_agents.experiments.probes import Probe
from rl_agents.experiments.time_dependent import predicted_schedule
from rl_agents.learning.engine.checkpoints import Checkpoints, packed
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.training import endless_watch
from rl_agents.learning.parts.randomness import seeded
from rl_agents.policies.domain import Domain
from rl_agents.policies.reader import PolicyTable
from rl_agents.spaces import Numbering
from rl_envs.wrappers import Transparent

# SB3 seeds and draws from the global generators of Python, NumPy and PyTorch, so such agents take turns.
TURN = threading.RLock()


class Recorder(Transparent):
    """Counts what happens, and fills each checkpoint just before the next step, after any learning."""

    def __init__(self, env: Env, rows: Checkpoints, probe: Probe, seed: int) -> None:
        super().__init__(env)
        self.rows, self.endless = rows, endless_watch(env) if rows.by_episode else None
        self.probe, self.run_seed, self.who = probe, seed, repr(probe.name)
        self.actions = Numbering(env.action_space, "action")
        self.domain: Any = Domain.of_env(env) if rows.greedy.shape[1] else None
        self.row = 0  # the next to fill
        self.agent: Any = None
        self.observation: Any = None
        self.last: tuple[Any, Any] = None, None  # the observation and action that the latest step began with
        self.steps = self.episodes = self.length = 0
        self.reward = self.finished_reward = 0.0
        self.pulls = np.zeros(self.actions.size, np.int64)

    def reset(self, **options: Any) -> Any:
        if self.length:  # cut short from outside, as by the maker's own time limit
            self._end_episode()
        self.observation, info = self.env.reset(**options)
        return self.observation, info

    def step(self, action: Any) -> Any:
        if self.agent is None:
            raise ValueError(f"{self.who} must return a new agent without training it: `compare` does that")
        try:
            number = self.actions.number(action)
        except ValueError:
            raise ValueError(
                f"{self.who} took the action {action!r}, which is not in {self.action_space}"
            ) from None
        self.take_if_due()
        self.last = self.observation, action
        result = self.observation, reward, terminated, truncated, _ = self.env.step(action)
        self.steps, self.length, self.reward = self.steps + 1, self.length + 1, self.reward + float(reward)
        self.pulls[number] += 1
        if terminated or truncated:
            self._end_episode()
        if self.endless:
            self.endless(self.length)
        return result

    def _end_episode(self) -> None:
        self.episodes, self.length, self.finished_reward = self.episodes + 1, 0, self.reward

    @property
    def done(self) -> bool:
        return self.row == len(self.rows.totals)

    def take_if_due(self) -> None:
        rows = self.rows
        if rows.due(self.row, self):
            rows.totals[self.row] = self.steps, self.episodes, self.reward, self.finished_reward, np.nan
            if rows.greedy.shape[1]:
                rows.pulls[self.row] = self.pulls
            self.row += 1
            self.note_policy()

    def note_policy(self) -> None:
        """Write what `predict` does now to the latest row."""
        rows = self.rows
        self.probe.take(self.row - 1, self.agent, self.run_seed)
        if rows.greedy.shape[1]:
            chosen = self._policy()
            self.probe.note_schedule(self.row - 1, chosen if chosen.ndim == 2 else None)
            rows.greedy[self.row - 1] = packed(
                np.atleast_2d(chosen)[0, :, None] == np.arange(len(self.pulls))
            )

    def _policy(self) -> np.ndarray:
        """(S,) actions, or (T, S) if they depend on the step."""
        probe = self.probe
        if (schedule := probe.schedule(self.agent)) is not None:
            return schedule
        try:
            stateless = CheckedPredictor(probe.name, self.agent, self, stateless=True)
            return PolicyTable(stateless, self.domain).table.argmax(axis=1)
        except KeepsState:
            assert probe.scorer
        predictor = CheckedPredictor(probe.name, self.agent, self)
        return predicted_schedule(predictor, self.domain, probe.scorer.horizon)

    def verify(self, step: dict[str, Any], _: Any) -> bool:
        """SB3's callback, with its local variables. The model must see each step just as we saw it."""
        if self.agent.num_timesteps != self.steps:
            raise ValueError(f"{self.who} {OWN_ENV}, one step for each of its actions")
        if self.rows.greedy.shape[1]:
            state, action = self.last
            ours = {"new_obs": self.observation, "actions": action}
            if step.get("action_masks") is not None:
                masks = self.domain.masks
                ours["action_masks"] = np.ones(len(self.pulls)) if masks is None else masks[state]
            for key, value in ours.items():
                if key in step and np.ravel(step[key]).tolist() != np.ravel(value).tolist():
                    raise ValueError(
                        f"the maker's wrapper changes the {key.replace('new_obs', 'observations')} of "
                        f"{self.who}, so its policy cannot be scored on the model. "
                        "Give `compare` the wrapped environment instead"
                    )
        return True


def record(maker: Maker, env: Env, seed: int, rows: Checkpoints, probe: Probe) -> int:
    """Train a new agent, filling a row at each mark. Gives the number of steps that it took."""
    recorder = Recorder(env, rows, probe, seed)
    with TURN, _one_torch_thread():
        recorder.agent = agent = maker(recorder, seed=seed)
        try:
            if trains_itself(agent):
                _learn(agent, recorder)
            else:
                _act_and_observe(agent, recorder, seed)
        finally:
            recorder.agent = None  # the agent holds the recorder, so this would be a reference cycle
    return recorder.steps


def _learn(agent: Any, recorder: Recorder) -> None:
    agent.learn(int(recorder.rows.marks[:-1].max()), callback=recorder.verify)
    recorder.take_if_due()
    if not recorder.done:
        raise ValueError(f"{recorder.who} stopped after {recorder.steps:,} steps. It {OWN_ENV}")
    recorder.note_policy()  # `learn` finishes its rollout, past the budget if need be, and then updates


def _act_and_observe(agent: Any, recorder: Recorder, seed: int) -> None:
    observation, info = recorder.reset(seed=seeded(seed)[1])
    steps = 0
    while not recorder.done:
        action = agent.act(observation, info)
        after, reward, terminated, truncated, info = recorder.step(action)
        agent.observe(observation, action, reward, after, terminated, truncated, info)
        if recorder.steps != (steps := steps + 1):
            raise ValueError(f"{recorder.who} steps the environment itself, which `compare` does for it")
        recorder.take_if_due()
        observation, info = recorder.reset() if terminated or truncated else (after, info)


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """PyTorch's rounding depends on its number of threads, which each back end sets in its own way."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

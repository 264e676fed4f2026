"""The verbs that every learner has."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from rl_agents.learning.engine import rollouts, saving, training
from rl_agents.learning.engine.readout import Readout
from rl_agents.learning.engine.replay import numbered, steps_of
from rl_agents.learning.engine.run import Env
from rl_agents.learning.features.kinds import TileCoding
from rl_envs import checks
from rl_envs.envs.stand_ins import stand_in
from rl_envs.files.atomic import FileName

__all__ = ["Env", "History", "Learner"]


class History(NamedTuple):
    """The undiscounted return and the length of each finished episode.

    - `returns`: (episodes,) sums of rewards.
    - `lengths`: (episodes,) numbers of steps.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> rl.Bandit(gym.make("KArmedBandit-v0", max_episode_steps=10)).learn(25).history.lengths.tolist()
    [10, 10]
    """

    returns: np.ndarray
    lengths: np.ndarray


class Learner(Readout):
    """An agent that learns by a rule, through `learn` or in a loop of your own with `act` and `observe`.

    A subclass calls `super().__init__`, builds its rule from `parts` and the like, and hands it to `use`.

    - `env`: a Gymnasium environment with discrete actions.
    - `gamma`: the discount. By default it is the model's own, or else 0.99.
    - `seed`: settles the agent's random numbers and the environment's first reset.
    - `features`: `Bins(n)` makes a table of a Box. A subclass that sets `needs_table = False` takes any.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLearning(gym.make("Watermelon-v0"), seed=0).learn(steps=50_000)
    >>> isinstance(agent, rl.Learner), agent.action("dry")
    (True, 'water')
    """

    _resolved: Mapping[str, Any] = {}  # what a subclass chose for arguments that were left to it

    def learn(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        *,
        callback: Callable[[Self], Any] | None = None,
        every: int = 1000,
        progress: bool = False,
    ) -> Self:
        """Train until either budget is spent, and return the agent.

        A later call carries on in mid-episode on our environments, if nobody else has moved them; otherwise
        it closes that episode as truncated and resets.

        - `steps`, `episodes`: how many more to take. Give at least one.
        - `callback`: a function of the agent. As in Stable-Baselines3, it stops the run by returning False.
        - `every`: the number of steps between its calls.
        - `progress`: whether to show a progress bar.
        """
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of the agent, not {callback!r}")
        call, title = None if callback is None else partial(callback, self), type(self).__name__
        training.train(self.run, steps, episodes, call, every, title if progress else None)
        return self

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action to take, exploring as in training.

        - `observation`, `info`: as the environment gave them. Only the info's "action_mask" is read.
        """
        run = self.run
        state = run.observations.number(observation)
        if info and "action_mask" in info:
            run.note_mask(state, info["action_mask"])
        action = run.choose(state)
        return action if run.actions.plain else run.actions.element(action)

    def observe(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        info: dict[str, Any] | None = None,
    ) -> None:
        """Learn from one step. One that does not follow on from the last starts an episode.

        - `observation`, `action`: where the step began, and what was really done there.
        - `reward`, `next_observation`, `terminated`, `truncated`, `info`: as `step` gave them.
        """
        run = self.run
        number, state = run.actions.number(action), run.state_of(observation)
        run.learn_from(state, number, reward, next_observation, terminated, truncated, info)

    def replay(self, episodes: Any, *, labels: bool | None = None) -> Self:
        """Learn from recorded episodes, and return the agent.

        - `episodes`: a `Log`, or lists of (state, action, reward, next_state[, terminated]). The last step of
          an episode terminates it unless it says otherwise.
        - `labels`: whether states and actions are the model's labels or the environment's own numbers. It is
          needed only where an integer could be either.
        """
        run = self.run
        if run.box:
            for steps in steps_of(episodes):
                run.cut_short()
                for step in steps:
                    self.observe(*step)
        else:
            for episode in numbered(episodes, self._domain, labels):
                run.cut_short()
                for state, action, reward, next_state, terminated in episode:
                    run.learn_from(state, action, reward, run.observations.element(next_state), terminated)
        run.cut_short()
        return self

    def greedy_returns(
        self, env: Env | None = None, episodes: int = 100, seed: int | None = None
    ) -> np.ndarray:
        """The undiscounted return of each of so many episodes of `predict`'s actions. It learns nothing.

        Where there is a model, `evaluate` gives their mean exactly.

        - `env`: where to try them; by default a copy of the agent's own environment.
        - `episodes`: how many.
        - `seed`: settles that environment's first reset.
        """
        env, seed = env or copy.deepcopy(self.env), None if seed is None else checks.integer("seed", seed, 0)
        by_step = (schedule := self._schedule()) is not None
        scores = schedule if by_step else self._scores()
        return rollouts.greedy_returns(self.run, scores, by_step, self._features, env, episodes, seed)

    def save(self, path: FileName) -> None:
        """Write all that `rl_agents.load` needs to carry on as if nothing had happened.

        - `path`: the file, which is an .npz archive whatever its name.
        """
        saving.save(path, self.run, type(self).__name__, self.parameters)

    @property
    def steps(self) -> int:
        """How many it has learned from."""
        return int(self.seen.clock["steps"])

    @property
    def episodes(self) -> int:
        """How many are finished."""
        return int(self.seen.clock["episodes"])

    @property
    def total_reward(self) -> float:
        """The sum of all its rewards."""
        return float(self.seen.clock["total_reward"])

    @property
    def history(self) -> History:
        """The return and length of each finished episode."""
        history = self.run.core.history
        rows = history.rows[: history.fill["used"]]
        return History(rows["reward"].copy(), rows["length"].copy())

    @property
    def loop(self) -> str:
        """Which loop `learn` takes on this environment: "compiled" or "plain"."""
        return "plain" if self.run.asks_python or stand_in(self.env) is None else "compiled"

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that this agent was made with, defaults included, apart from the environment."""
        bound = inspect.signature(type(self).__init__).bind(self, *self._given[0], **self._given[1])
        bound.apply_defaults()
        found = dict(list(bound.arguments.items())[2:])
        for name, parameter in bound.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                found |= found.pop(name)
        found = {name: self._settled(value) for name, value in found.items()}
        if "features" in found and isinstance(self._features, TileCoding) and self.run.slotted:
            coder = self.run.sensor.states.coder
            found["features"] = self._features._replace(
                tilings=coder.active, tiles=tuple(map(int, coder.tiles))
            )
        return {**found, **({"gamma": self.gamma} if "gamma" in found else {}), **self._resolved}

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            return f"<array {value.shape}>" if isinstance(value, np.ndarray) else repr(value)

        listed = ", ".join(f"{name}={show(value)}" for name, value in self.parameters.items())
        return f"<{type(self).__name__}({listed}) after {self.steps:,} steps>"

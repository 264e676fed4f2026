"""What a rule is, and the bookkeeping around it that both loops share."""

from typing import Any, NamedTuple, TypeVar

from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import Buffer, claim, stores
from rl_envs.jit import Kernel, compiled, unpin

T = TypeVar("T")
ENDED, PAUSED, JUMPED = 1, 2, 4  # what `observe` reports, as bits


def _act(self: Any, state: int) -> int:
    return self.policy.choose(self.Q, state)


def _end_episode(self: Any, state: int, terminated: bool) -> None:
    pass


def _start_state(self: Any) -> int:
    return -1


OPTIONAL = {"act": _act, "end_episode": _end_episode, "start_state": _start_state}


def rule(cls: T) -> T:
    """Make a NamedTuple class a learning rule that runs in both loops.

    It has `update(state, action, reward, next_state, terminated)`, and may have:

    - `act(state)`, by default `self.policy.choose(self.Q, state)`;
    - `end_episode(last_state, terminated)`, where `terminated` is false if the episode was cut short;
    - `start_state()`, the state for the next episode to start in, or -1 to leave it to the environment.

    A `Learner` builds one and hands it to `use`.

    - `cls`: the class, whose fields are arrays, numbers and parts such as `StepSize`.

    >>> from typing import NamedTuple
    >>> import gymnasium as gym, numpy as np, rl_agents as rl, rl_envs
    >>> @rl.rule
    ... class LatestReward(NamedTuple):
    ...     Q: np.ndarray
    ...     policy: rl.Policy
    ...     def update(self, state, action, reward, next_state, terminated):
    ...         self.Q[state, action] = reward
    >>> agent = rl.Learner(gym.make("KArmedBandit-v0", means=(0, 1)), seed=0)
    >>> agent.use(LatestReward(agent.table(), agent.exploring(rl.RoundRobin())))
    >>> agent.learn(2).Q.tolist()
    [[0.0, 1.0]]
    """
    if not hasattr(cls, "update"):
        raise TypeError(f"the rule {cls} needs update(self, state, action, reward, next_state, terminated)")
    for name, default in OPTIONAL.items():
        if not hasattr(cls, name):
            setattr(cls, name, default)
    return compiled(cls)


@compiled
@stores(experience="seen", history="history", rule="rule", sensor="sensor")
class Core(NamedTuple):
    """All of an agent that compiled code sees."""

    rule: Any
    seen: Experience
    history: Buffer  # of the episodes; it has no rows where none is kept
    horizon: int  # the agent's own limit on an episode's length, or 0
    sensor: Any  # numbers the observations of a Box

    def act(self, state: int) -> int:
        action = self.rule.act(state)
        if not 0 <= action < self.seen.legal.shape[1]:
            raise ValueError("the rule chose an action outside the action space")
        return action

    def observe(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool, truncated: bool
    ) -> bool:
        """Learn from one step, and tell whether it ended the episode."""
        self.sensor.commit(reward, terminated)
        self.rule.update(state, action, reward, next_state, terminated)
        seen, clock = self.seen, self.seen.clock
        seen.visits[state, action] += 1
        seen.state_visits[state] += 1
        clock.steps += 1
        clock.length += 1
        clock.total_reward += reward
        clock.episode_reward += reward
        clock.state = next_state
        ended = terminated or truncated or clock.length == self.horizon
        if ended:
            self.close(terminated)
        return ended

    def close(self, terminated: bool) -> None:
        clock = self.seen.clock
        self.rule.end_episode(clock.state, terminated)
        if len(self.history.rows):
            row = self.history.rows[claim(self.history)]
            row.reward, row.length = clock.episode_reward, clock.length
        clock.episodes += 1
        clock.finished_reward = clock.total_reward
        clock.length, clock.episode_reward = 0, 0.0


# The ways in for one step at a time. Each takes a pinned Core, and indices that were checked already.


@Kernel
def act(handle: Any, state: int) -> int:
    return unpin(handle).act(state)


@Kernel
def observe(
    handle: Any, state: int, action: int, reward: float, next_state: int, terminated: bool, truncated: bool
) -> int:
    core = unpin(handle)
    clock = core.seen.clock
    if clock.length > 0 and state != clock.state:
        return JUMPED  # and nothing was learned: the open episode has to be closed first
    ended = core.observe(state, action, reward, next_state, terminated, truncated)
    return ENDED * ended + PAUSED * clock.paused


@Kernel
def cut_short(core: Core) -> None:
    core.close(False)


@Kernel
def start_state(handle: Any) -> int:
    return unpin(handle).rule.start_state()

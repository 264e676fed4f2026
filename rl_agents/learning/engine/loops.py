"""The two loops that drive a learner. They draw the same random numbers and leave the same state behind."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rl_agents.learning.engine.checkpoints import NEVER, NO_CHECKPOINTS, Checkpoints
from rl_agents.learning.engine.core import Core
from rl_agents.learning.parts.experience import Experience
from rl_envs import TabularEnv
from rl_envs.jit import Kernel, compiled
from rl_envs.model.lookup import describe
from rl_envs.model.sampling import Sampler, pick
from rl_envs.wrappers import time_limit, wrappers

if TYPE_CHECKING:
    from rl_agents.learning.engine.learner import Learner

IDLE_WRAPPERS = TimeLimit, OrderEnforcing, PassiveEnvChecker
NO_MASKS = np.empty((0, 0), bool)
NO_MASKS.flags.writeable = False  # like a model's own, so that one compilation serves both
NO_DRAWS = np.empty(0)


def idly_wrapped(env: Any) -> bool:
    """Whether the only wrappers are time limits and checkers."""
    return all(type(wrapper) in IDLE_WRAPPERS for wrapper in wrappers(env))


class PlainLoop:
    """Calls the environment's own `reset` and `step`."""

    name = "plain"

    def __init__(self, agent: "Learner", state: int | None) -> None:
        self.agent = agent
        self.state = state  # None between episodes

    def run(self, steps: int, episodes: int) -> None:
        """Go on until either budget is spent."""
        agent, state = self.agent, self.state
        step, choose, learn_from = agent.env.step, agent._choose, agent._learn_from
        as_action = None if agent._actions.plain else agent._actions.element
        for _ in range(steps):
            if state is None:
                state = agent._reset()
            action = choose(state)
            observation, reward, terminated, truncated, info = step(
                as_action(action) if as_action else action
            )
            state = learn_from(state, action, reward, observation, terminated, truncated, info)
            if state is None:
                episodes -= 1
                if episodes == 0:
                    break
        self.state = state


class CompiledLoop(PlainLoop):
    """Does in machine code what `TabularEnv` and a time limit would do, then tells them where they are."""

    name = "compiled"

    def __init__(self, agent: "Learner", state: int | None) -> None:
        super().__init__(agent, state)
        self.env = cast(TabularEnv, agent.env.unwrapped)
        self.timers: list[Any] = [wrapper for wrapper in wrappers(agent.env) if type(wrapper) is TimeLimit]
        self.checked = len(self.timers) < len(list(wrappers(agent.env)))
        limit, mdp = min(time_limit(agent.env) or NEVER, NEVER), self.env.mdp
        self.world = mdp.sampler, mdp.mask if mdp.masked else NO_MASKS, limit
        self.drive: Any = None  # a growing buffer keeps its type, so one look-up serves the whole run

    @staticmethod
    def fits(agent: "Learner") -> bool:
        """Whether skipping the environment's Python code provably changes nothing."""
        found, inner = describe(agent.env), agent.env.unwrapped
        return (
            not found.doubt
            and found.author is TabularEnv
            and inner.render_mode is None
            and idly_wrapped(agent.env)
            and agent._observations.plain
            and agent._actions.plain
            and agent.shape == found.model.mask.shape
        )

    def run(self, steps: int, episodes: int, checkpoints: Checkpoints = NO_CHECKPOINTS) -> None:
        agent, env, clock = self.agent, self.env, self.agent.seen.clock
        if self.state is None and agent._env_seed is not None:
            if self.checked:
                self.state = agent._reset()  # Gymnasium's checkers have to see one
            else:
                env.reseed(agent._env_seed)
                agent._env_seed = None
        last_step, last_episode = int(clock["steps"]) + steps, min(int(clock["episodes"]) + episodes, NEVER)
        state, over, elapsed = env.state or 0, self.state is None, int(clock["length"])
        uniform, normal, used, finished = NO_DRAWS, NO_DRAWS, 0, False
        try:
            while not finished:
                if used == len(uniform):
                    # No more draws than are sure to be used: the plain loop would not have made them yet.
                    sure = min(last_step - int(clock["steps"]), last_episode - int(clock["episodes"]))
                    (uniform, normal), used = env.take_draws(sure), 0
                given = agent._core, *self.world, uniform, normal, checkpoints, last_step, last_episode
                varying = agent.rule, checkpoints.scores, checkpoints.values
                self.drive = self.drive or _drive.bind(*given, state, over, elapsed, used, varying=varying)
                finished, state, over, elapsed, used = self.drive(*given, state, over, elapsed, used)
                if clock["paused"]:
                    agent._attend()
        finally:
            self.state, env.state = None if over else int(state), int(state)
            env.return_draws(uniform[used:], normal[used:])
            for timer in self.timers:
                timer._elapsed_steps = elapsed


@Kernel
def _drive(
    core: Core,
    model: Sampler,
    masks: np.ndarray,
    limit: int,
    uniform: np.ndarray,
    normal: np.ndarray,
    checkpoints: Checkpoints,
    last_step: int,
    last_episode: int,
    state: int,
    over: bool,
    elapsed: int,
    used: int,
) -> tuple[bool, int, bool, int, int]:
    """Use one draw for each reset or step, until they run out, the agent pauses or a budget is spent.

    Gives whether a budget is spent, and the last four arguments as they then stand.
    """
    seen, clock = core.seen, core.seen.clock
    n_states, n_actions = seen.legal.shape
    for draw in range(used, len(uniform)):
        if over:
            state, over, elapsed = core.rule.start_state(), False, 0
            if state < 0:
                state = model.starts[pick(model.starts_below, 0, len(model.starts), uniform[draw])]
            elif state >= n_states:
                raise ValueError("the rule chose a start outside the observation space")
            _note_mask(seen, masks, state)
            continue

        action = core.act(state)
        pair = np.uint64(state * n_actions + action)  # an unsigned index spares the test for a negative one
        outcome = np.uint64(pick(model.below, model.first[pair], model.number[pair], uniform[draw]))
        next_state: Any = np.int64(np.uint32(model.next_state[outcome]))
        terminated = model.terminated[outcome]
        reward = model.reward[outcome]
        if len(normal):
            reward += model.spread[outcome] * normal[draw]
        elapsed += 1
        if not terminated:
            _note_mask(seen, masks, next_state)
        over = core.observe(state, action, reward, next_state, terminated, elapsed >= limit)
        state = next_state

        if checkpoints.due(clock):
            checkpoints.take(seen)
        spent = clock.steps >= last_step or clock.episodes >= last_episode
        if spent or clock.paused:
            return spent, state, over, elapsed, draw + 1
    return False, state, over, elapsed, len(uniform)


@compiled
def _note_mask(seen: Experience, masks: np.ndarray, state: int) -> None:
    for action in range(masks.shape[1]):
        seen.legal[state, action] = masks[state, action]

"""The time of one step of learning, on one core."""

import contextlib
import importlib.util
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import table_rl

import rl_agents as rl
from benchmarks.speed.timing import Row, best
from rl_envs import MDP
from rl_envs.catalogue.garnet import garnet

LAKE = "FrozenLake8x8-v1"
FAST, SLOW = 2_000_000, 50_000  # steps in a timed run of the compiled and the plain loop
ONE_STEP = rl.Sarsa, rl.ExpectedSarsa, rl.DoubleQLearning, rl.DifferentialQLearning, rl.TD, rl.ActorCritic
EPISODIC = rl.MonteCarlo, rl.OffPolicyMonteCarlo, rl.MonteCarloPrediction, rl.LambdaReturn, rl.Reinforce
LOOKING_AHEAD = rl.TreeBackup, rl.DynaQ, rl.PrioritizedSweeping, rl.OptimisticPlanning, rl.PosteriorSampling
TRACED = rl.SarsaLambda, rl.QLambda, rl.TDLambda


def ours(name: str) -> Callable[[], gym.Env[Any, Any]]:
    """One of Gymnasium's problems as one of our environments."""
    limit = gym.spec(name).max_episode_steps
    return partial(gym.make, "Tabular-v0", mdp=MDP.from_env(gym.make(name)), max_episode_steps=limit)


def learning(maker: Any, make_env: Any, steps: int) -> Callable[[], object]:
    env = make_env()
    return lambda: maker(env, seed=0).learn(steps)


def own_loop(env: Any, agent: Any) -> None:
    state, _ = env.reset(seed=0)
    for _ in range(SLOW):
        action = agent.act(state)
        after, reward, terminated, truncated, _ = env.step(action)
        agent.observe(state, action, reward, after, terminated, truncated)
        state = env.reset()[0] if terminated or truncated else after


def with_table_rl(env: Any) -> None:
    n_states, n_actions = env.observation_space.n, env.action_space.n
    alpha = table_rl.step_size_schedulers.ConstantStepSize(0.1)
    explorer = table_rl.explorers.ConstantEpsilonGreedy(0.1, n_actions)
    agent = table_rl.learners.QLearning(n_states, n_actions, alpha, explorer, discount=0.99)
    state, _ = env.reset(seed=0)
    for _ in range(SLOW):
        state, reward, terminated, truncated, _ = env.step(agent.act(state, True))
        agent.observe(state, reward, terminated, truncated, training_mode=True)
        if terminated or truncated:
            state, _ = env.reset()


def bettermdptools_step(name: str) -> float:
    from bettermdptools.algorithms.rl import RL

    def train(env: Any) -> None:
        np.random.seed(0)  # noqa: NPY002  # it draws from the global generator
        with contextlib.redirect_stderr(io.StringIO()):
            RL(env).q_learning(n_episodes=1000, seed=0)

    counted = gym.wrappers.RecordEpisodeStatistics(gym.make(name), buffer_length=1000)
    train(counted)
    return best(partial(train, gym.make(name)), repeats=2)[0] / sum(counted.length_queue)


def stepping_alone(name: str, maker: Any) -> Callable[[], None]:
    """Repeats the very resets and steps that the learner makes, without the learner."""
    actions: list[int] = []

    def note(action: int) -> int:
        actions.append(action)
        return action

    agent = maker(gym.wrappers.TransformAction(gym.make(name), note, None), seed=0)
    seed, env = agent.run.env_seed, gym.Wrapper(gym.make(name))
    agent.learn(SLOW)

    def replay() -> None:
        env.reset(seed=seed)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return replay


def rows() -> Iterator[Row]:
    same = partial(rl.QLearning, alpha=0.1, explore=rl.EpsilonGreedy(0.1))  # the settings of table-rl here
    for name in LAKE, "Taxi-v4":
        theirs = partial(gym.make, name)
        wrapped = partial(gym.Wrapper, theirs())  # any wrapper of a user's own takes the plain loop
        tasks = [
            learning(same, theirs, FAST),
            learning(rl.QLearning, theirs, FAST),
            learning(same, ours(name), FAST),
        ]
        tasks += [learning(same, wrapped, SLOW), stepping_alone(name, same), partial(with_table_rl, theirs())]
        env = theirs()
        tasks += [partial(own_loop, env, same(env, seed=0))]
        counts = FAST, FAST, FAST, SLOW, SLOW, SLOW, SLOW
        fast, default, model, plain, alone, peer, own = np.divide(best(*tasks, repeats=3), counts)
        yield Row(f"Q-learning on Gymnasium's {name}", fast, "table-rl", peer)
        if importlib.util.find_spec("bettermdptools"):
            yield Row("the same", fast, "bettermdptools", bettermdptools_step(name))
        yield Row("the same with our default schedules", default, "table-rl", peer)
        yield Row("the same as one of our environments", model)
        yield Row("the same under a wrapper, on the plain loop", plain, "table-rl", peer)
        yield Row("the same", plain, "stepping it alone", alone)
        yield Row("`act` and `observe` in a loop of your own", own, "table-rl", peer)

    makers: dict[str, Any] = {m.__name__: m for m in ONE_STEP + EPISODIC + LOOKING_AHEAD}
    makers |= {f"{m.__name__}, lambda 0.9": partial(m, lam=0.9) for m in TRACED}
    lake, steps = ours(LAKE), FAST // 4
    for name, maker in makers.items():
        time, reference = best(learning(maker, lake, steps), learning(rl.QLearning, lake, steps), repeats=3)
        yield Row(f"{name} on {LAKE}", time / steps, "our QLearning", reference / steps)

    # A walk over a million states waits for memory, whatever the rule. So also time the small model's walk
    # in tables of a million states, which shows any work that grows with their size.
    large, small = (garnet(n, 4, 3, gamma=0.99) for n in (10**6, 100))
    padded = small.replace(states=10**6, terminal=np.arange(10**6) >= 100, mask=None, start=0, layout=None)
    for maker in rl.QLearning, rl.MonteCarlo, rl.SarsaLambda:
        agents = [maker(gym.make("Tabular-v0", mdp=mdp), seed=0) for mdp in (padded, large, small)]
        *times, base = np.divide(best(*(partial(agent.learn, FAST) for agent in agents), repeats=2), FAST)
        for where, time in zip(("100 of a million states", "a million random states"), times, strict=True):
            yield Row(f"{maker.__name__} on {where}", time, "on 100 states", base)

"""What holds for every learner."""

import copy
import inspect
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.cli.agents import AGENTS
from rl_agents.learning.engine.saving import state
from rl_envs import MDP

PLAIN = [getattr(rl, name) for name in AGENTS.values()]
VARIED = [
    partial(rl.MonteCarlo, exploring_starts=True, first_visit=False),
    partial(rl.MonteCarlo, horizon=7, average=True),
    partial(rl.OffPolicyMonteCarlo, sampling="per_decision"),
    partial(rl.MonteCarloPrediction, behaviour="uniform"),
    partial(rl.Sarsa, n=4),
    partial(rl.TD, n=3),
    partial(rl.TDLambda, trace="true_online"),
    partial(rl.TDLambda, offline=True),
    partial(rl.QLearning, explore=rl.Softmax(rl.Exponential(1, 0.1, 500)), alpha=rl.Linear(1, 0.1, 900)),
    partial(rl.Bandit, explore=rl.UCB()),
    partial(rl.ThompsonSampling, distribution="gaussian"),
]
UNIT_REWARDS = rl.ThompsonSampling, rl.KLUCB, rl.Exp3


def name(maker):
    return getattr(maker, "__name__", None) or "-".join([maker.func.__name__, *maker.keywords])


every = pytest.mark.parametrize("maker", PLAIN + VARIED, ids=name)


def make(maker, plain=False, **options):
    """On a model with masks, terminations, a spread of starts and, where allowed, Gaussian rewards."""
    rng, shape = np.random.default_rng(0), (6, 3, 3)
    mask = np.ones(shape[:2], bool)
    mask[[0, 2, 2, 5], [0, 1, 2, 1]] = False
    mdp = MDP.from_outcomes(
        *np.indices(shape)[:2],
        rng.integers(6, size=shape),
        rng.dirichlet(np.ones(3), shape[:2]),
        rng.random(shape),
        rng.random(shape) < 0.1,
        0.0 if maker in UNIT_REWARDS else 0.5,
        states=6,
        actions=3,
        mask=mask,
        gamma=0.9,
        start=[0.5, 0.25, 0.25, 0, 0, 0],
    )
    env = gym.make("Tabular-v0", mdp=mdp, max_episode_steps=11)
    if plain:
        env = gym.wrappers.RecordEpisodeStatistics(env)
    return maker(env, **{"seed": 3} | options)


def memory(agent):
    """All that an agent and its environment hold."""
    env = agent.env.unwrapped
    held = {path: part.tolist() for path, part in state(agent.run).items()}
    stream = env.np_random.bit_generator.state, env._uniform, env._normal[: len(env._uniform)]
    return held | {"env": (env.state, agent.env.get_wrapper_attr("_elapsed_steps"), stream)}


def test_the_list_is_complete():
    classes = [getattr(rl, name) for name in dir(rl) if name[0].isupper()]
    learners = {cls for cls in classes if inspect.isclass(cls) and issubclass(cls, rl.Learner)}
    assert learners - {rl.Learner, rl.Predictor} == set(PLAIN)


@every
def test_both_loops_and_a_split_run_agree_bit_for_bit(maker):
    fast, slow, split = make(maker), make(maker, plain=True), make(maker)
    assert (fast.loop, slow.loop) == ("compiled", "plain")
    fast.learn(3000)
    slow.learn(3000)
    for steps in (1, 1, 5, 249, 0, 744, 2000):
        split.learn(steps)
    assert memory(fast) == memory(slow) == memory(split)
    assert fast.steps == 3000
    assert fast.episodes > 256  # so the history had to grow
    assert np.array_equal(fast.V, slow.V)
    assert np.array_equal(fast.policy, slow.policy)

    done = fast.episodes
    assert memory(fast.learn(episodes=40)) == memory(slow.learn(episodes=40))
    assert fast.episodes == done + 40
    assert fast.history.lengths.sum() == fast.steps
    assert fast.history.returns.sum() == pytest.approx(fast.total_reward)


@every
def test_saving_copying_and_pickling_carry_on_exactly(maker, tmp_path):
    agent = make(maker).learn(2502)
    while agent.seen.clock["length"] < 2:
        agent.learn(1)
    agent.save(tmp_path / "agent")
    loaded = rl.load(tmp_path / "agent", make(maker).env)
    twins = [loaded, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    whole = make(maker).learn(agent.steps + 2500)
    for each in [agent, *twins]:
        assert memory(each.learn(2500)) == memory(whole)
    assert repr(loaded).startswith(f"<{type(agent).__name__}(")


@every
def test_reading_changes_nothing_and_keeps_to_legal_actions(maker):
    agent, untouched = make(maker).learn(300), make(maker).learn(300)
    mask, states = agent.env.unwrapped.mdp.mask, np.repeat(np.arange(6), 5)
    for deterministic in True, False:
        assert mask[states, agent.predict(states, deterministic=deterministic)[0]].all()
    assert agent.predict(2)[0].shape == ()
    assert agent.probabilities.sum(axis=1) == pytest.approx(1)
    assert not agent.probabilities[~mask].any()
    assert not agent.seen.visits[~mask].any()
    assert np.isfinite(agent.V).all()
    assert np.isfinite(rl.evaluate(agent.env, agent.policy).value)
    if not isinstance(agent, rl.Predictor):
        assert agent.Q.shape == (6, 3)
        assert rl.evaluate(agent.env, agent).value == rl.evaluate(agent.env, agent.policy).value
    assert memory(agent.learn(300)) == memory(untouched.learn(300))


@every
def test_only_the_seed_decides(maker):
    np.random.seed(1)  # noqa: NPY002
    first = make(maker).learn(200)
    assert np.random.random() == np.random.RandomState(1).random()  # noqa: NPY002
    assert memory(make(maker).learn(200)) == memory(first) != memory(make(maker, seed=4).learn(200))


@every
def test_a_bad_step_is_refused_and_leaves_the_agent_as_it_was(maker):
    agent = make(maker).learn(50)
    before = memory(agent)
    for step, message in [
        ((6, 1, 0.0, 0), "observation 6"),
        ((0, 1, 0.0, -1), "observation -1"),
        ((0, 1, 0.0, 1.5), "observation 1.5"),
        ((0, 3, 0.0, 1), "action 3"),
        ((0, 1, float("nan"), 1, False, False, {"action_mask": [1, 0, 0]}), "reward"),
        ((0, 1, 0.0, 1, False, False, {"action_mask": np.zeros(3, np.int8)}), "at least one action"),
        ((0, 1, 0.0, 1, False, False, {"action_mask": np.ones(4, np.int8)}), "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.observe(*step)
    with pytest.raises(ValueError, match="observation 9"):
        agent.act(9)
    assert memory(agent) == before


@pytest.mark.parametrize("maker", PLAIN, ids=name)
def test_bad_arguments_are_refused_at_once(maker):
    wrong = {
        "gamma": 1.5,
        "seed": -1,
        "alpha": -0.1,
        "explore": 0.1,
        "lam": 2,
        "n": 0,
        "initial": np.zeros((2, 2)),
    }
    wrong |= {"trace": "dutch", "sampling": "plain", "planning_steps": -1, "epsilon": 2, "first_visit": "yes"}
    for key in wrong.keys() & inspect.signature(maker).parameters.keys():
        with pytest.raises((ValueError, TypeError), match=key):
            make(maker, **{key: wrong[key]})
    with pytest.raises(TypeError, match="DiscretizeObservation"):
        maker(gym.make("CartPole-v1"))
    with pytest.raises(TypeError, match=r"gym\.make"):
        maker("Watermelon-v0")

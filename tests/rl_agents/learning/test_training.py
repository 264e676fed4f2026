"""`learn`: budgets, the choice of loop, other people's environments, and interruptions."""

import os
import subprocess
import sys
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import rl_agents as rl
from rl_agents.learning.engine import training
from rl_agents.spaces import Numbering
from rl_envs import TabularEnv


def melon(**options):
    return gym.make("Watermelon-v0", **options)


def test_the_first_budget_to_run_out_ends_the_run():
    assert rl.QLearning(melon(), seed=0).learn(steps=10**6, episodes=3).episodes == 3
    assert rl.QLearning(melon(), seed=0).learn(steps=1e3, episodes=10**6).steps == 1000
    with pytest.raises(TypeError, match="budget"):
        rl.QLearning(melon()).learn()


def test_history_is_what_gymnasium_records():
    env = wrappers.RecordEpisodeStatistics(melon(), buffer_length=1000)
    history = rl.Sarsa(env, seed=0).learn(episodes=500).history
    assert (history.returns.tolist(), history.lengths.tolist()) == (
        list(env.return_queue),
        list(env.length_queue),
    )


@pytest.mark.parametrize("name", ["Watermelon-v0", "FrozenLake-v1"])
def test_callbacks_and_progress_change_nothing_and_can_stop(name, capsys):
    seen = []
    agent = rl.QLearning(gym.make(name), seed=0)
    agent.learn(10**6, callback=lambda a: seen.append(a.steps) or a.steps < 900, every=300, progress=True)
    assert seen == [300, 600, 900]
    assert np.array_equal(agent.Q, rl.QLearning(gym.make(name), seed=0).learn(900).Q)
    assert "QLearning" in capsys.readouterr().err


class Doubled(TabularEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 2 * reward, *rest


def test_the_compiled_loop_is_taken_only_where_it_changes_nothing():
    patched = melon()
    patched.unwrapped.step = patched.unwrapped.step
    for env in Doubled(melon().unwrapped.mdp), patched, melon(render_mode="ansi"), gym.Wrapper(melon()):
        assert rl.QLearning(env).loop == "plain"
    checked = wrappers.OrderEnforcing(melon(disable_env_checker=False))
    for env in melon().unwrapped, checked, wrappers.TimeLimit(melon(), 5):
        fast, slow = rl.QLearning(env, seed=0), rl.QLearning(gym.Wrapper(env), seed=0)
        assert fast.loop == "compiled"
        assert np.array_equal(fast.learn(1000).Q, slow.learn(1000).Q)


def test_a_learner_keeps_gamma_under_any_wrapper_and_obeys_the_wrapper():
    agent = rl.QLearning(wrappers.TransformReward(melon(), lambda r: -r), seed=0).learn(5000)
    assert agent.gamma == 0.9
    assert agent.policy[1:3].tolist() == [1, 0]


def test_an_episode_is_closed_if_someone_else_moved_the_environment():
    env = gym.make("KArmedBandit-v0")
    agent = rl.MonteCarlo(env, seed=0).learn(10).learn(5)
    assert agent.episodes == 0
    env.step(0)
    assert agent.learn(7).history.lengths.tolist() == [15]
    agent.learn(6, callback=lambda _: env.reset() and None, every=4)
    assert agent.history.lengths.tolist() == [15, 11]
    assert rl.QLearning(gym.make("Taxi-v4"), seed=0).learn(10).learn(10).history.lengths.tolist() == [10]
    taxi = gym.make("Taxi-v4")
    agent = rl.QLearning(taxi, seed=0).learn(9, callback=lambda _: taxi.reset() and None, every=4)
    assert agent.history.lengths.tolist() == [4, 4]


class Shifted(gym.Env):
    """Pays for the last action, and has spaces that do not start at 0."""

    observation_space, action_space = spaces.Discrete(2, start=7), spaces.Discrete(3, start=-2)

    def reset(self, *, seed=None, options=None):
        return np.int64(7), {}

    def step(self, action):
        assert action in self.action_space
        return 8, np.float32(action == 0), True, False, {}


def test_spaces_that_start_elsewhere():
    agent = rl.QLearning(Shifted(), explore=rl.RoundRobin()).learn(3)
    assert agent.Q.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert (agent.act(7), agent.predict(7)[0], agent.predict([7, 8])[0].tolist()) == (-2, 0, [0, -2])


def test_blackjack_trains_as_it_is():
    agent = rl.MonteCarlo(gym.make("Blackjack-v1"), gamma=1, seed=0).learn(episodes=20_000)
    assert agent.predict((21, 10, 0))[0] == 0
    assert agent.predict(np.array([[20, 10, 0], [11, 10, 0]]))[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[5, -1], [0, 0]]),
        spaces.MultiBinary(3),
        spaces.Tuple([spaces.Discrete(2, start=1), spaces.Discrete(3)]),
    ],
)
def test_every_element_has_a_number_of_its_own(space):
    numbering = Numbering(space)
    numbers = np.arange(numbering.size)
    assert all(numbering.element(n) in space and numbering.number(numbering.element(n)) == n for n in numbers)
    assert np.array_equal(numbering.numbers(numbering.elements(numbers)), numbers)
    with pytest.raises(ValueError, match="is not in"):
        numbering.numbers(numbering.elements(numbers) + 1)


def test_a_long_episode_works_and_an_endless_one_is_reported(monkeypatch):
    agent = rl.MonteCarlo(gym.make("KArmedBandit-v0", max_episode_steps=1_500_000), first_visit=False, seed=0)
    assert agent.learn(episodes=1).Q[0] == pytest.approx([0.4, 0.2], abs=0.005)
    monkeypatch.setattr(training, "ENDLESS_EPISODE", 2 * training.LONG_EPISODE)
    with pytest.warns(UserWarning, match="no time limit"), pytest.raises(RuntimeError, match="has not ended"):
        rl.QLearning(agent.env.unwrapped).learn(episodes=1)


def own_learner(value, action=0):
    @rl.rule
    class Rule(NamedTuple):
        Q: np.ndarray

        def act(self, state):
            return action

        def update(self, state, action, reward, next_state, terminated):
            self.Q[0, 0] = value

    agent = rl.Learner(melon())
    agent.use(Rule(agent.table()))
    return agent


def test_two_rules_of_one_name_stay_apart():
    assert [own_learner(value).learn(1).Q[0, 0] for value in (1.0, 2.0)] == [1, 2]


def test_a_faulty_rule_gets_a_short_error():
    with pytest.raises(ValueError, match="outside the action space"):
        own_learner(1.0, action=2).learn(1)
    with pytest.raises(TypeError, match=r"(?s)cannot compile.*self\.Q\[0, 0\] = value") as caught:
        own_learner("text").learn(1)
    assert len(str(caught.value)) < 1500


def python(code, **variables):
    run = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


SETUP = "import gymnasium as gym, rl_envs, rl_agents as rl\nenv = gym.make('Watermelon-v0')\n"


def test_rules_run_the_same_without_numba():
    code = SETUP + (
        "for cls in rl.QLearning, rl.SarsaLambda, rl.MonteCarlo, rl.DynaQ, rl.TDLambda:\n"
        "    print([cls(e, seed=0).learn(300).V.tolist() for e in (env, gym.Wrapper(env))])"
    )
    assert python(code, NUMBA_DISABLE_JIT="1", PYTHONWARNINGS="error") == python(code)


def test_ctrl_c_stops_a_run_and_the_agent_goes_on():
    code = SETUP + (
        "import _thread, threading\n"
        "agent = rl.QLearning(env, seed=0).learn(10)\n"
        "threading.Timer(0.1, _thread.interrupt_main).start()\n"
        "try: agent.learn(10**15)\n"
        "except KeyboardInterrupt: before = agent.steps\n"
        "print(agent.learn(100_000).steps - before, agent.policy[:3])"
    )
    assert python(code) == "100000 [0 0 1]\n"

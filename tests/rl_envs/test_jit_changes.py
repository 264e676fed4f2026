"""A user's code and the values that it reads may change while a program runs, as in a notebook."""

import gc
import weakref
from types import ModuleType
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from numba.core import event

import rl_agents as rl
from rl_envs.jit import Kernel, compiled, marked_classes

SETUP = """
X, pair, small, large = 1.0, (0, 1.0), np.ones(3), np.ones(200_000)
strided = np.ones(6)[::2]
config.X = config.inner.X = 1.0

@compiled
def helper():
    return X

@compiled
def outer():
    return helper()

@compiled
def x_of(module):
    return module.X

def closure():
    value = 1.0
    def change(new):
        nonlocal value
        value = new
    return compiled(lambda: value), change

enclosed, change = closure()
config.helper = helper
"""
READER = """
@compiled
class Reader(NamedTuple):
    def read(self):
        return {}
"""
RULE = """
@rl.rule
class Rule(NamedTuple):
    Q: np.ndarray

    def act(self, state):
        return 0

    def update(self, state, action, reward, next_state, terminated):
        self.Q[0, 0] = outer()

def make(env):
    agent = rl.Learner(env)
    agent.use(Rule(agent.table()))
    return agent
"""


@compiled
class Holder(NamedTuple):
    reader: object

    def read(self):
        return self.reader.read()


@Kernel
def read(holder):
    return holder.read()


def notebook(*cells):
    names = {"__name__": "notebook", "compiled": compiled, "NamedTuple": NamedTuple, "np": np, "rl": rl}
    names["config"] = ModuleType("config")
    names["config"].inner = ModuleType("inner")
    for cell in SETUP, *cells:
        exec(cell, names)
    return names


def result(names):
    return read(Holder(names["Reader"]()))


def melon():
    return gym.make("rl_envs:Watermelon-v0")


@pytest.mark.parametrize(
    ("expression", "change"),
    [
        ("X", "X = 2.0"),
        ("X", "X = 2"),
        ("pair[1]", "pair = 0, 2.0"),
        ("small[1]", "small[1] = 2"),
        ("large[1]", "large[1] = 2"),
        ("large[1]", "large = 2 * large"),
        ("strided[1]", "strided[1] = 2"),
        ("enclosed()", "change(2.0)"),
        ("config.X", "config.X = 2.0"),
        ("config.inner.X", "config.inner.X = 2.0"),
        ("x_of(config)", "config.X = 2.0"),
        ("(config if X else config).inner.X", "config.inner.X = 2.0"),
        ("config.helper()", "X = 2.0"),
        ("(lambda: X)()", "X = 2.0"),
        ("outer()", "X = 2.0"),
        ("outer()", "@compiled\ndef helper():\n    return 2.0"),
        ("X", "Reader.read = lambda self: 2.0"),
    ],
)
def test_a_change_takes_effect(expression, change):
    names = notebook(READER.format(expression))
    assert result(names) == 1
    exec(change, names)
    assert result(names) == 2


def test_a_large_array_is_not_mistaken_for_its_copy():
    names = notebook(READER.format("large[1]"))
    assert result(names) == 1
    exec("old, large = large, large.copy(); old[1] = 5", names)
    assert result(names) == 1


def test_a_global_may_be_defined_after_a_failure():
    names = notebook(READER.format("late"))
    with pytest.raises(TypeError, match="late"):
        result(names)
    names["late"] = 3
    assert result(names) == 3


def test_new_and_old_agents_use_the_new_value_in_both_loops():
    names, envs = notebook(RULE), (melon(), gym.Wrapper(melon()))
    old = [names["make"](env).learn(1) for env in envs]
    assert [agent.Q[0, 0] for agent in old] == [1, 1]
    names["X"] = 2.0
    assert [agent.learn(1).Q[0, 0] for agent in [*map(names["make"], envs), *old]] == [2] * 4


def test_schedules_and_explorers_inside_our_own_rules_use_the_new_value():
    names = notebook("""
@compiled
class Rate(NamedTuple):
    def at(self, n, t):
        return X

@rl.explorer
class Always(NamedTuple):
    def weigh(self, values, state, seen, out):
        for action in range(len(out)):
            out[action] = action == ARM
""")
    for rate, arm in (1.0, 0), (0.5, 1):
        names |= {"X": rate, "ARM": arm}
        env = gym.make("rl_envs:Testbed-v0")
        agent = rl.QLearning(env, alpha=names["Rate"](), explore=names["Always"](), initial=0.0, seed=0)
        assert agent.learn(1).Q[0, arm] == rate * agent.total_reward != 0


def test_nothing_is_compiled_or_kept_for_code_that_has_not_changed():
    names = notebook(RULE)
    names["make"](melon()).learn(1)
    classes = []
    with event.install_recorder("numba:compile") as compilations:
        for repeat in range(1, 4):
            names["Q"] = repeat  # the name of a field, but no global of the rule's
            exec("\n" * repeat + SETUP + RULE, names)
            assert names["make"](melon()).learn(1).Q[0, 0] == 1
            classes.append(weakref.ref(names["Rule"]))
    gc.collect()
    assert compilations.buffer == []
    assert [cls() for cls in classes] == [None, None, names["Rule"]]
    assert marked_classes[-1] is names["Rule"]


def test_going_back_to_an_earlier_value_compiles_nothing():
    names = notebook(READER.format("X"))
    for names["X"] in 1.0, 2.0:
        result(names)
    names["X"] = 1.0
    with event.install_recorder("numba:compile") as compilations:
        assert result(names) == 1
    assert compilations.buffer == []

"""A folder resumes the same experiment, in any process, and never another."""

import os
import subprocess
import sys
import threading
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import LinearSchedule

import rl_agents as rl

ppo = partial(PPO, "MlpPolicy", n_steps=4, batch_size=4, n_epochs=1, device="cpu")


def scaled(factor, progress):
    return factor * progress


def later(env, seed, settings):
    """The first seed's agent does not show the setting."""
    return rl.QLearning(env, seed=seed, alpha=settings.deep["alpha"][0] if seed else 0.5)


def from_source(source, **names):
    exec(source, names)
    return names["make"]


class Bonus(gym.RewardWrapper):
    def __init__(self, env, bonus):
        super().__init__(env)
        self.bonus = bonus

    def reward(self, reward):
        return reward + self.bonus


HELPER = """
def make(env, seed):
    return rl.QLearning(env, seed=seed, alpha=helper(seed))
def helper(seed{}):
    return [{} for _ in "x"][0] if seed else 1
"""
CHANGES = {
    "clip_range": lambda x: partial(ppo, clip_range=x),
    "schedule": lambda x: partial(ppo, learning_rate=LinearSchedule(x, 0, 1)),
    "partial": lambda x: partial(ppo, learning_rate=partial(scaled, x)),
    "nested": lambda x: partial(ppo, policy_kwargs={"optimizer_kwargs": {"eps": x}}),
    "dqn": lambda x: partial(DQN, "MlpPolicy", buffer_size=9, exploration_final_eps=x, device="cpu"),
    "object": lambda x: partial(later, settings=SimpleNamespace(deep={"alpha": np.array([x])})),
    "closure": lambda x: lambda env, seed: rl.QLearning(env, seed=seed, alpha=x if seed else 1),
    "code": lambda x: from_source(HELPER.format("", x), rl=rl),
    "default": lambda x: from_source(HELPER.format(f", a={x}", "a"), rl=rl),
    "global": lambda x: from_source(HELPER.format("", "ALPHA"), rl=rl, ALPHA=x),
    "class": lambda x: from_source(
        HELPER.format("", "C.a"), rl=rl, C=type("C", (type("B", (), {"a": x}),), {})
    ),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_changed_agent_is_refused_and_an_equal_one_resumes(tmp_path, kind):
    def run(x):
        return rl.compare("Watermelon-v0", {"A": CHANGES[kind](x)}, steps=4, seeds=2, workers=1, out=tmp_path)

    assert run(0.1).frame.equals(run(0.1).frame)
    with pytest.raises(FileExistsError, match="different experiment"):
        run(0.2)


def test_a_changed_wrapper_is_refused_and_a_used_environment_resumes(tmp_path):
    run = partial(rl.compare, agents={"Q": rl.QLearning}, steps=4, seeds=2, out=tmp_path)
    run(env := Bonus(gym.make("Watermelon-v0"), 1))
    rl.QLearning(env).learn(9)
    run(env)
    with pytest.raises(FileExistsError, match="the environment has other settings"):
        run(Bonus(gym.make("Watermelon-v0"), 2))


def test_what_cannot_be_read_is_never_resumed(tmp_path):
    lock = threading.Lock()
    agents = {"Q": lambda env, seed: lock and rl.QLearning(env, seed=seed)}
    run = partial(rl.compare, "Watermelon-v0", agents, steps=4, seeds=2, out=tmp_path)
    run().save(tmp_path)
    with pytest.raises(FileExistsError, match=r"no telling whether the agent 'Q' is the same.*lock"):
        run()


SCRIPT = """
import dataclasses, enum, functools, logging, math, re
from typing import NamedTuple
import gymnasium as gym, numba, numpy as np, rl_agents as rl

@dataclasses.dataclass
class Options:
    words: frozenset = frozenset("abcdefg")
    mode: enum.Enum = enum.Enum("Mode", "FAST SLOW").FAST
    pattern: re.Pattern = re.compile("x")

@numba.njit
def half(x):
    return x / 2

@rl.rule
class Rule(NamedTuple):
    Q: np.ndarray
    def act(self, state):
        return 0
    def update(self, state, action, reward, next_state, terminated):
        self.Q[state, action] = half(reward) * math.pi

class Mine(rl.Learner):
    def __init__(self, env, seed, options=Options()):
        super().__init__(env, seed=seed)
        import helper
        logging.getLogger("mine").debug(helper.WORD)
        self.use(Rule(self.table()))

rl.compare(lambda: gym.make("FrozenLake-v1"), {"mine": Mine}, steps=4, seeds=2, out="out")
"""


def test_a_script_resumes_in_a_new_process_until_a_module_of_its_own_is_edited(tmp_path):
    def run(script, word, hash_seed):
        (tmp_path / "script.py").write_text(script)
        (tmp_path / "helper.py").write_text(f"WORD = {word!r}")
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    assert run(SCRIPT, "one", "1").stderr == ""
    assert run("# A comment changes nothing.\n" + SCRIPT, "one", "2").stderr == ""
    assert "the agent 'mine' has other settings" in run(SCRIPT, "three", "1").stderr

"""Each breach of the contract for agents from elsewhere gets an error that names the agent."""

import numpy as np
import pytest

import rl_agents as rl


class Guest:
    def __init__(self, env, seed):
        self.env = env

    def act(self, observation, info):
        return 0

    def observe(self, *step):
        pass

    def predict(self, observation, deterministic=True):
        return np.zeros_like(observation), None


BREACHES = [
    ({"__init__": lambda self, env: None}, r"maker\(env, seed=seed\)"),
    ({"observe": None}, "has no observe"),
    ({"act": lambda self, observation: 0}, r"act\(observation, info\)"),
    ({"observe": lambda self, s, a, r, t: None}, r"observe\(observation, action"),
    ({"act": lambda *_: 2}, "action 2, which is not in Discrete"),
    ({"act": lambda *_: None}, "action None"),
    ({"act": lambda self, *_: self.env.step(0) and 0}, "steps the environment itself"),
    ({"predict": lambda self, seen: (seen * 0, None)}, "deterministic=True"),
    ({"predict": lambda self, seen, **_: seen * 0}, "must return a pair"),
    ({"predict": lambda self, seen, **_: (0, None)}, "an action for each"),
    ({"predict": lambda self, seen, **_: (seen + 2, None)}, "not in Discrete"),
    ({"predict": lambda self, seen, **_: ({0: 0}[seen], None)}, "a batch of"),
]


@pytest.mark.parametrize(("methods", "message"), BREACHES)
def test_a_breach_names_the_agent(methods, message):
    with pytest.raises((TypeError, ValueError), match=message) as error:
        rl.compare("Watermelon-v0", {"mine": type("Broken", (Guest,), methods)}, steps=4, seeds=1, workers=1)
    assert "'mine'" in str(error.value)


def test_rollouts_check_predict_too():
    broken = type("Broken", (Guest,), {"predict": lambda self, seen, **_: 0})
    with pytest.raises(TypeError, match="'mine' must return a pair"):
        rl.compare("Blackjack-v1", {"mine": broken}, steps=4, seeds=1, rollouts=1, workers=1)

"""What holds for every learner, and that `check_learner` notices when it does not."""

import inspect
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.cli.agents import AGENTS
from rl_agents.learning.contract import LONG_RUN, NOISE, Trial

PLAIN = [getattr(rl, name) for name in AGENTS.values()]
VARIED = [
    partial(rl.MonteCarlo, exploring_starts=True, first_visit=False),
    partial(rl.MonteCarlo, horizon=7, average=True),
    partial(rl.OffPolicyMonteCarlo, sampling="per_decision"),
    partial(rl.MonteCarloPrediction, behaviour="uniform"),
    partial(rl.DynaQ, model="last", bonus=1e-3),
    partial(rl.Sarsa, n=4),
    partial(rl.PosteriorSampling, horizon=9),
    partial(rl.TD, n=3),
    partial(rl.TDLambda, trace="true_online"),
    partial(rl.TDLambda, offline=True),
    partial(rl.QLearning, explore=rl.Softmax(rl.Exponential(1, 0.1, 500)), alpha=rl.Linear(1, 0.1, 900)),
    partial(rl.Bandit, explore=rl.UCB()),
    partial(rl.ThompsonSampling, distribution="gaussian"),
]
UNIT_REWARDS = rl.ThompsonSampling, rl.KLUCB, rl.Exp3, rl.UCBVI


def name(maker):
    return getattr(maker, "__name__", None) or "-".join([maker.func.__name__, *maker.keywords])


def test_the_list_is_complete():
    classes = [getattr(rl, name) for name in dir(rl) if name[0].isupper()]
    learners = {cls for cls in classes if inspect.isclass(cls) and issubclass(cls, rl.Learner)}
    assert learners - {rl.Learner, rl.Predictor} == set(PLAIN)


@pytest.mark.parametrize("maker", PLAIN + VARIED, ids=name)
def test_every_learner_keeps_the_contract(maker):
    rl.check_learner(maker)
    # The check means what it says only if both loops ran, on Gaussian rewards where allowed.
    trial = Trial(maker, 0.0 if maker in UNIT_REWARDS else NOISE)
    assert (trial.make().loop, trial.make(plain=True).loop) == ("compiled", "plain")
    assert trial.make().learn(LONG_RUN).episodes > 256  # so the history had to grow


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
            maker(Trial(maker, 0.0).env(), **{key: wrong[key]})
    with pytest.raises((TypeError, ValueError), match=r"DiscretizeAction|no model"):
        maker(gym.make("Pendulum-v1"), **{"features": rl.Bins(3)} if maker is not rl.ValueIteration else {})
    if maker.needs_table and maker is not rl.ValueIteration:
        with pytest.raises(TypeError, match=f"{maker.__name__} needs a table.*Bins"):
            maker(gym.make("CartPole-v1"))
    with pytest.raises(TypeError, match=r"gym\.make"):
        maker("Watermelon-v0")


class DropsTheSeed(rl.QLearning):
    def __init__(self, env, seed):
        super().__init__(env)


class FixesTheSeed(rl.QLearning):
    def __init__(self, env, seed):
        super().__init__(env, seed=0)


class DrawsGlobally(rl.QLearning):
    def __init__(self, env, seed):
        super().__init__(env, seed=seed)
        np.random.random()  # noqa: NPY002


class LearnsByLoop(rl.QLearning):
    def __init__(self, env, seed):
        super().__init__(env, seed=seed)
        self.Q = float(self.loop == "plain")


class ForgetsBetweenCalls(rl.QLearning):
    def learn(self, *args, **kwargs):
        self.Q *= 0.5
        return super().learn(*args, **kwargs)


class HidesAnArgument(rl.QLearning):
    @property
    def parameters(self):
        return super().parameters | {"alpha": 0.5}


class WritesWhenRead(rl.QLearning):
    def predict(self, *args, **kwargs):
        self.Q[0, 1] += 100
        return super().predict(*args, **kwargs)


class SwallowsErrors(rl.QLearning):
    def observe(self, *step):
        pass


@rl.explorer
class IgnoresMasks(NamedTuple):
    def weigh(self, values, state, seen, out):
        out[:] = 1 / len(out)


@rl.rule
class CountingRule(NamedTuple):
    Q: np.ndarray
    policy: rl.Policy
    counts: np.ndarray
    checks_late: bool

    def update(self, state, action, reward, next_state, terminated):
        self.counts[state, action] += 1
        if self.checks_late and not 0 <= reward <= 1:
            raise ValueError("rewards must be from 0 to 1")
        self.Q[state, action] += reward**0.5  # NaN if it is negative


class Counting(rl.Learner):
    def __init__(self, env, *, checks_late=False, view=False, seed=None):
        super().__init__(env, seed=seed)
        Q = self.table()
        counts = Q.view() if view else self.table()
        self.use(CountingRule(Q, self.exploring(rl.EpsilonGreedy()), counts, checks_late))


@pytest.mark.parametrize(
    ("maker", "message"),
    [
        (DropsTheSeed, "only the seed decides: two runs with one seed differ in rule.Q"),
        (FixesTheSeed, "only the seed decides: two seeds gave the same run"),
        (DrawsGlobally, "only the seed decides: it used a global random generator"),
        (LearnsByLoop, "bit for bit: the compiled and the plain loop differ in rule.Q"),
        (ForgetsBetweenCalls, "bit for bit: one call of learn and several differ in rule.Q"),
        (HidesAnArgument, "carry on exactly: the loaded agent and an unbroken run differ in rule.Q"),
        (partial(Counting, view=True), "carry on exactly: the copied agent and an unbroken run differ"),
        (WritesWhenRead, "legal actions: a read and an unread agent differ in rule.Q"),
        (partial(rl.QLearning, explore=IgnoresMasks()), "legal actions: it took an illegal action"),
        (SwallowsErrors, "changes nothing: observe.* gave no ValueError"),
        (partial(Counting, checks_late=True), "changes nothing: .* the reward -1.0 differ in rule.counts"),
    ],
    ids=lambda value: "" if isinstance(value, str) else name(value),
)
def test_a_broken_promise_is_named_with_its_likely_cause(maker, message):
    with pytest.raises(AssertionError, match=f"{message}.*\nLikely cause: "):
        rl.check_learner(maker, unit_rewards=True)


def test_a_learner_that_needs_unit_rewards_but_does_not_check_them_can_ask_for_them():
    rl.check_learner(Counting, unit_rewards=True)
    with pytest.raises(AssertionError, match="V is not finite"):
        rl.check_learner(Counting)


def test_a_predictor_defined_in_a_function_is_checked_to_the_end():
    class Local(rl.TD):
        def act(self, observation, info=None):
            return super().act(min(observation, 5), info)

    with pytest.raises(AssertionError, match=r"Local .* act\(9\) gave no ValueError"):
        rl.check_learner(Local)


def test_a_maker_of_something_else_is_refused():
    with pytest.raises(TypeError, match="must make a Learner"):
        rl.check_learner(lambda env, seed: env)

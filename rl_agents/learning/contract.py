"""The promises that every learner keeps, and a check of them that uses only its public interface."""

import copy
import io
import math
import pickle
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.loading import load
from rl_agents.learning.parts import storage
from rl_agents.planning import evaluate
from rl_envs import MDP, checks

STATES, ACTIONS = 6, 3
TIME_LIMIT = 11  # so that some episodes are truncated and some terminate
LONG_RUN = 3000  # steps: enough episodes that the history outgrows its first buffer
NOISE = 0.5  # the rewards' standard deviation, which makes some negative and some above 1
BAD_STEPS: list[tuple[tuple[Any, ...], str]] = [  # the arguments of `observe`, and words of the refusal
    ((STATES, 1, 0.0, 0), f"observation {STATES}"),
    ((0, 1, 0.0, -1), "observation -1"),
    ((0, 1, 0.0, 1.5), "observation 1.5"),
    ((0, ACTIONS, 0.0, 1), f"action {ACTIONS}"),
    ((0, 1, math.nan, 1, False, False, {"action_mask": [1, 0, 0]}), "reward"),
    ((0, 1, 0.0, 1, False, False, {"action_mask": np.zeros(ACTIONS, np.int8)}), "at least one action"),
    ((0, 1, 0.0, 1, False, False, {"action_mask": np.ones(ACTIONS + 1, np.int8)}), "shape"),
]


def check_learner(
    maker: Callable[..., Learner], *, unit_rewards: bool = False, box: str = "melon/MountainCar-v0"
) -> None:
    """Check that a learner keeps the promises that ours do, or raise an AssertionError that says which not.

    Only the seed decides. Both loops and a split run agree bit for bit. Saving, copying and pickling carry
    on exactly. Reading changes nothing and keeps to legal actions. A bad step is refused and changes
    nothing. Whether the learner finds a good policy is not checked.

    - `maker`: a subclass of `Learner` or `Predictor`, or any function `(env, seed=) -> learner` such as a
      partial. It is given environments with 6 states, 3 actions, masks and a time limit.
    - `unit_rewards`: whether to keep the rewards from 0 to 1. They are Gaussian otherwise, unless the
      learner refuses those with a ValueError.
    - `box`: one of our ids with a Box of observations. If the maker accepts it, the first three promises are
      checked there too, or only there.

    >>> import rl_agents as rl
    >>> rl.check_learner(rl.QLearning)
    >>> rl.check_learner(lambda env, seed: rl.QLearning(env))
    Traceback (most recent call last):
    AssertionError: QLearning breaks the promise that only the seed decides: ...
    """
    noise, refusals = 0.0 if checks.flag("unit_rewards", unit_rewards) else NOISE, []
    for trial in Trial(maker, noise), Trial(maker, noise, box):
        try:
            agent = trial.make()
        except (TypeError, ValueError) as refusal:
            refusals.append(refusal)
            continue
        if not isinstance(agent, Learner):
            raise TypeError(f"maker must make a Learner, not {agent!r}")
        try:
            agent.learn(0 if trial.box else LONG_RUN)
        except ValueError:  # if the rewards were not the reason, it is raised again below
            trial = Trial(maker, 0.0)
        _check_promises(trial, type(agent).__name__)
    if len(refusals) > 1:
        raise refusals[0]


def _check_promises(trial: "Trial", name: str) -> None:
    for check, promise, cause in PROMISES[: 3 if trial.box else None]:
        try:
            check(trial)
        except Exception as error:
            found = error if isinstance(error, AssertionError) else f"it raised {error!r}"
            raise AssertionError(
                f"{name} breaks the promise{trial.box and f', on {trial.box},'} that {promise}: {found}.\n"
                f"Likely cause: {cause}."
            ) from error


class Trial(NamedTuple):
    """Makes agents on a model with masks, terminations and several starts."""

    maker: Callable[..., Learner]
    noise: float
    box: str = ""  # the id to use instead

    def env(self) -> Env:
        if self.box:
            return gym.make(self.box, max_episode_steps=TIME_LIMIT)
        rng, shape = np.random.default_rng(0), (STATES, ACTIONS, 3)
        mask = np.ones(shape[:2], bool)
        mask[[0, 2, 2, 5], [0, 1, 2, 1]] = False
        state, action, _ = np.indices(shape)
        mdp = MDP.from_outcomes(
            state,
            action,
            next_state=rng.integers(STATES, size=shape),
            probability=rng.dirichlet(np.ones(shape[2]), shape[:2]),
            reward=rng.random(shape),
            terminated=rng.random(shape) < 0.1,
            spread=self.noise,
            states=STATES,
            actions=ACTIONS,
            mask=mask,
            gamma=0.9,
            start=[0.5, 0.25, 0.25, 0, 0, 0],
        )
        return gym.make("Tabular-v0", mdp=mdp, max_episode_steps=TIME_LIMIT)

    def make(self, seed: int = 3, plain: bool = False) -> Learner:
        return self.maker(gym.Wrapper(self.env()) if plain else self.env(), seed=seed)


def _only_the_seed_decides(trial: Trial) -> None:
    before = _global_generators()
    first, again, other = (_snapshot(trial.make(seed).learn(200)) for seed in (3, 3, 4))
    _require(_global_generators() == before, "it used a global random generator")
    _require_same(first, again, "two runs with one seed")
    _require(first != other, "two seeds gave the same run")


def _runs_agree(trial: Trial) -> None:
    fast, plain, split = trial.make().learn(LONG_RUN), trial.make(plain=True).learn(LONG_RUN), trial.make()
    for steps in 1, 1, 5, 249, 0, 744, LONG_RUN - 1000:
        split.learn(steps)
    _require_same(_snapshot(fast), _snapshot(plain), "the compiled and the plain loop")
    _require_same(_snapshot(fast), _snapshot(split), "one call of learn and several")
    _require(fast.steps == LONG_RUN, f"learn({LONG_RUN}) took {fast.steps} steps")
    _require(fast.episodes >= LONG_RUN // TIME_LIMIT, "it ran past the time limit")
    if not trial.box:
        _require(np.array_equal(fast.V, plain.V, equal_nan=True), "the loops differ in V")
        _require(np.array_equal(fast.policy, plain.policy), "the loops differ in their policy")

    done = fast.episodes
    _require_same(_snapshot(fast.learn(episodes=40)), _snapshot(plain.learn(episodes=40)), "the two loops")
    _require(fast.episodes == done + 40, f"learn(episodes=40) took {fast.episodes - done} episodes")
    returns, lengths = fast.history
    _require(lengths.sum() == fast.steps, "the history's lengths do not add up to the steps")
    _require(math.isclose(returns.sum(), fast.total_reward), "the returns do not add up to the total reward")


def _copies_carry_on(trial: Trial) -> None:
    agent = trial.make().learn(LONG_RUN)
    for _ in range(10 * TIME_LIMIT):  # stop in mid-episode, where a rule has the most to remember
        if agent.steps - agent.history.lengths.sum() < 2:
            agent.learn(1)
    with tempfile.TemporaryDirectory() as folder:
        agent.save(Path(folder, "agent"))
        loaded = load(Path(folder, "agent"), trial.env())
    _require(repr(loaded).startswith(f"<{type(agent).__name__}("), f"it was loaded as {loaded!r}")
    twins = {"saved": agent, "loaded": loaded, "copied": copy.deepcopy(agent), "unpickled": _repickled(agent)}
    whole = _snapshot(trial.make().learn(agent.steps + LONG_RUN))
    for kind, twin in twins.items():
        _require_same(_snapshot(twin.learn(LONG_RUN)), whole, f"the {kind} agent and an unbroken run")


def _reading_is_safe(trial: Trial) -> None:
    agent, unread = trial.make().learn(300), trial.make().learn(300)
    env, states = agent.env, np.repeat(np.arange(STATES), 5)
    legal = env.get_wrapper_attr("mdp").mask
    _require(not agent.seen.visits[~legal].any(), "it took an illegal action")
    for deterministic in True, False:
        actions, _ = agent.predict(states, deterministic=deterministic)
        _require(legal[states, actions].all(), "predict gave an illegal action")
    _require(agent.predict(2)[0].shape == (), "predict gave several actions for one observation")
    _require(np.abs(agent.probabilities.sum(axis=1) - 1).max() < 1e-6, "its probabilities do not sum to 1")
    _require(not agent.probabilities[~legal].any(), "an illegal action has a probability")
    _require(np.isfinite(agent.V).all(), "V is not finite")
    value = evaluate(env, agent.policy).value
    _require(np.isfinite(value), "its policy has no finite value")
    if not isinstance(agent, Predictor):
        _require(agent.Q.shape == legal.shape, f"Q has shape {agent.Q.shape}")
        _require(evaluate(env, agent).value == value, "the agent and its policy have different values")
    _require_same(_snapshot(agent.learn(300)), _snapshot(unread.learn(300)), "a read and an unread agent")


def _bad_steps_are_refused(trial: Trial) -> None:
    agent = trial.make().learn(50)
    before = _snapshot(agent)
    for step, words in BAD_STEPS:
        _require(words in _refusal(agent.observe, *step), f"observe{step} gave no ValueError about {words!r}")
    _require("observation 9" in _refusal(agent.act, 9), "act(9) gave no ValueError about the observation")
    _require_same(_snapshot(agent), before, "the agent before and after refusing")

    state = agent.env.get_wrapper_attr("state")
    for reward in -1.0, 2.0:  # a rule may refuse these itself
        twin = copy.deepcopy(agent)
        if _refusal(twin.observe, state, int(agent.predict(state)[0]), reward, state):
            _require_same(_snapshot(twin), before, f"the agent before and after refusing the reward {reward}")


# In this order, because each check relies on the promises before it.
PROMISES = [
    (
        _only_the_seed_decides,
        "only the seed decides",
        "`seed` does not reach `super().__init__`, agents share an array, or random numbers come from "
        "somewhere other than `seen.random`",
    ),
    (
        _runs_agree,
        "both loops and a split run agree bit for bit",
        "a method of the learner, such as `learn`, changes what is learned; only the rule's methods run "
        "alike in both loops and however a run is split",
    ),
    (
        _copies_carry_on,
        "saving, copying and pickling carry on exactly",
        "something that changes is kept outside the rule's stored arrays, one array is a view of another, "
        "or the arguments in `parameters` do not make the same learner again",
    ),
    (
        _reading_is_safe,
        "reading changes nothing and keeps to legal actions",
        "`act` or `weigh` ignores `seen.legal`, reading writes to the rule, the values diverge, or the rule "
        "has no `policy` field",
    ),
    (
        _bad_steps_are_refused,
        "a bad step is refused and changes nothing",
        "`update` writes before it checks the reward, or an override of `observe` or `act` skips the checks",
    ),
]


def _snapshot(agent: Learner) -> dict[str, Any]:
    """All that an agent stores, as bytes by name, and what its environment would do next."""
    held: dict[str, Any] = {}
    for root in "rule", "seen", "history":
        for path, part in storage.stored(getattr(agent, root)).items():
            array = storage.kept_rows(part) if storage.is_buffer(part) else np.asarray(part)
            # Records go field by field, because the padding between fields is arbitrary.
            held[f"{root}.{path}"] = [array[field].tobytes() for field in array.dtype.names or [...]]
    env = copy.deepcopy(agent.env)
    held["the environment's state"] = env.get_wrapper_attr("state"), env.np_random.bit_generator.state
    held["the environment's next steps"] = [
        [np.asarray(part).tolist() for part in env.step(0)[:4]] for _ in range(TIME_LIMIT)
    ]
    return held


def _require(holds: Any, otherwise: str) -> None:
    if not holds:  # `assert` would vanish under python -O
        raise AssertionError(otherwise)


def _require_same(one: dict[str, Any], other: dict[str, Any], which: str) -> None:
    different = [name for name in one | other if one.get(name) != other.get(name)]
    _require(not different, f"{which} differ in {checks.listing(different, 3)}")


def _refusal(method: Callable[..., Any], *arguments: Any) -> str:
    """The ValueError that the call raises, as text, or "" if it raises none."""
    try:
        method(*arguments)
    except ValueError as error:
        return f"ValueError: {error}"
    return ""


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _repickled(agent: Learner) -> Learner:
    """Classes go by reference, because pickle cannot find one that was defined inside a function."""
    classes: dict[int, type] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return id(classes.setdefault(id(value), value)) if isinstance(value, type) else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> type:
            return classes[key]

    Writer(file := io.BytesIO()).dump(agent)
    return Reader(io.BytesIO(file.getvalue())).load()

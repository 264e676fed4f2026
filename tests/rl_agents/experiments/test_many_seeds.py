"""Runs that share a kernel give the very bits of single runs on the plain loop."""

from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rl_agents as rl
from rl_agents.cli.agents import AGENTS
from rl_agents.learning.engine import many_seeds
from rl_agents.learning.parts.randomness import seeded, seeded_at_once
from rl_envs import seeding

WITHOUT_A_LIVE_TABLE = {
    "OptimisticPlanning",
    "LSTD",
    "LinUCB",
    "LinearThompson",
    "PosteriorSampling",
    "UCBVI",
}
SEEDS = [0, 1, 2**32 - 1, 2**32, 2**64 - 1, *range(100, 135)]  # five to a batch


def plain(name, **arguments):
    if name == "Testbed-v0":
        return lambda seed: gym.Wrapper(gym.make(name, seed=seed, **arguments))
    return lambda: gym.Wrapper(gym.make(name, **arguments))


def assert_same(name, agents, env_arguments=None, env=None, **budget):
    options = {"seeds": SEEDS, "checkpoints": 4, "workers": 1} | budget
    together = rl.compare(env or name, agents, env_arguments=None if env else env_arguments, **options)
    alone = rl.compare(plain(name, **env_arguments or {}), agents, **options)
    pd.testing.assert_frame_equal(together.frame, alone.frame, check_exact=True)
    pd.testing.assert_frame_equal(together.bias_variance, alone.bias_variance)
    assert together.optimum == alone.optimum


@pytest.mark.parametrize("name", sorted(set(AGENTS.values()) - WITHOUT_A_LIVE_TABLE))
def test_every_learner(name):
    maker = getattr(rl, name)
    assert many_seeds.can_copy(maker, maker(gym.make("RiverSwim-v0")), SEEDS)
    assert_same("RiverSwim-v0", {name: maker}, {"max_episode_steps": 300}, steps=700)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Testbed-v0", {"arms": 3, "std": 2}),
        ("KArmedBandit-v0", {"distribution": "gaussian"}),
        ("MaximizationBias-v0", {}),
        ("Gambler-v0", {"goal": 8}),
        ("FrozenLake-v1", {}),
        ("Taxi-v4", {"max_episode_steps": 20}),
    ],
)
@pytest.mark.parametrize("budget", [{"steps": 600}, {"episodes": 2}], ids=["steps", "episodes"])
def test_every_kind_of_problem(name, arguments, budget):
    agents = {"Q": partial(rl.QLearning, alpha=rl.Harmonic(5)), "TD": rl.TD, "plan": rl.ValueIteration}
    assert_same(name, agents, arguments, **budget, seeds=SEEDS[:17])


def test_several_waves_and_refills(monkeypatch):
    monkeypatch.setattr(many_seeds, "MOST_DRAWS", 256)
    monkeypatch.setattr(many_seeds, "DRAWS_IN_CACHE", 1024)
    assert_same("Testbed-v0", {"MC": rl.MonteCarlo}, steps=900)


def test_a_function_may_make_the_same_problem_or_others():
    def make(seed):
        return gym.make(
            "KArmedBandit-v0", means=(0.5, 0.1 * (seed % 5 // 3)), max_episode_steps=9 + seed % 7 // 6
        )

    options = {"steps": 50, "seeds": 48, "checkpoints": 2}
    together = rl.compare(make, {"": rl.Bandit}, **options)
    alone = rl.compare(lambda seed: gym.Wrapper(make(seed)), {"": rl.Bandit}, **options)
    pd.testing.assert_frame_equal(together.frame, alone.frame, check_exact=True)


def test_an_agent_that_may_depend_on_its_seed_is_made_for_each():
    class Hopeful(rl.Bandit):
        def __init__(self, env, seed):
            super().__init__(env, initial=np.eye(1, 2, seed % 2), alpha=1e-9, seed=seed)

    for maker in Hopeful, lambda env, seed: Hopeful(env, seed):
        gaps = rl.compare("KArmedBandit-v0", {"": maker}, steps=5, seeds=32).scores("gap")[""]
        assert gaps.tolist() == pytest.approx([0, 0.2] * 16)
    assert not many_seeds.can_copy(rl.Bandit, rl.Bandit(gym.make("KArmedBandit-v0")), [2**64])


def test_seeding_at_once_is_numpys():
    seeds = [*SEEDS, *np.random.default_rng(0).integers(2**64, size=50, dtype=np.uint64).tolist()]
    for key in (), (7,), (1, 2**32 - 1):
        wanted = [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key)) for seed in seeds]
        assert [rng.random() for rng in seeding.generators(seeds, key)] == [rng.random() for rng in wanted]
    words, env_seeds = seeded_at_once(seeds)
    assert [(r.words.tolist(), s) for r, s in map(seeded, seeds)] == list(
        zip(words.tolist(), env_seeds.tolist(), strict=True)
    )

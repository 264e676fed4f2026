"""A folder takes more agents, seeds and environments, and runs only those."""

from functools import partial

import pytest
from pandas.testing import assert_frame_equal

import rl_agents as rl
from rl_agents.experiments.runs import Task

compare = partial(rl.compare, steps=50, checkpoints=2, workers=1)
Q, BOTH = {"Q": rl.QLearning}, {"Sarsa": rl.Sarsa, "Q": rl.QLearning}


@pytest.fixture
def ran(monkeypatch):
    """The agent and seed of each run."""
    found, run = [], Task.run
    monkeypatch.setattr(
        Task, "run", lambda task: found.extend((task.name, s) for s in task.seeds) or run(task)
    )
    return found


def assert_same(found, fresh):
    assert_frame_equal(found.frame, fresh.frame, check_exact=True)
    assert_frame_equal(found.bias_variance, fresh.bias_variance, check_exact=True)
    assert (found.settings, found.optimum) == (fresh.settings, fresh.optimum)


@pytest.mark.parametrize(("env", "old"), [("Watermelon-v0", rl.TD), ("Testbed-v0", rl.Bandit)])
def test_only_what_is_new_is_run_and_the_results_are_a_fresh_runs(tmp_path, ran, env, old):
    compare(env, {"old": old}, seeds=21, out=tmp_path)
    stored = {path: path.read_bytes() for path in tmp_path.glob("runs/*")}
    ran.clear()
    grown = compare(env, Q | {"old": old}, seeds=50, out=tmp_path)
    assert ran == [("Q", seed) for seed in range(50)] + [("old", seed) for seed in range(21, 50)]
    assert all(path.read_bytes() == held for path, held in stored.items())
    for results in grown, rl.Results.load(tmp_path):
        assert_same(results, compare(env, Q | {"old": old}, seeds=50))
    with pytest.raises(FileExistsError, match="also has 'Q'"):
        compare(env, {"old": old}, seeds=50, out=tmp_path)


def test_an_addition_that_fails_leaves_the_folder_as_it_was(tmp_path):
    def flawed(alpha):
        return Q | {"new": lambda env, seed: rl.Sarsa(env, seed=seed, alpha=alpha if seed < 2 else 5 * alpha)}

    run = partial(compare, "Garnet-v0", seeds=3)
    first = run(Q, out=tmp_path)
    with pytest.raises(ValueError, match="alpha"):
        run(flawed(0.9), out=tmp_path)
    assert_same(rl.Results.load(tmp_path), first)
    assert_same(run(flawed(0.1), out=tmp_path), run(flawed(0.1)))  # and none of the flawed agent's runs


def test_a_suite_grows_and_is_saved(tmp_path, ran):
    envs = {"a/b": "Forest-v0", "a b": "Garnet-v0"}
    compare({"a/b": "Forest-v0"}, Q, seeds=2, out=tmp_path / "a")
    ran.clear()
    compare(envs, BOTH, seeds=3, out=tmp_path / "a").save(tmp_path / "b")
    assert len(ran) == 2 * 2 * 3 - 2
    fresh = compare(envs, BOTH, seeds=3)
    for name in "ab":
        assert_same(loaded := rl.Results.load(tmp_path / name), fresh)
        assert_same(loaded.by_env["a b"], fresh.by_env["a b"])
        assert (tmp_path / name / "profile.png").exists()
    for others, agents in ({"a b": "Garnet-v0"}, BOTH), (envs, BOTH | {"Q": rl.Sarsa}):
        with pytest.raises(FileExistsError, match="different experiment"):
            compare(others, agents, seeds=3, out=tmp_path / "a")

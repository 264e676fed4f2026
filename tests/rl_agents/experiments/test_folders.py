"""Output folders, killed runs and a real Dask cluster."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rl_agents as rl

SETTINGS = {"env": "Watermelon-v0", "agents": {"Q": rl.QLearning}, "steps": 200, "seeds": 8}
# Dask serves HTTP even without a dashboard, by default on a fixed port.
LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "scheduler_port": 0,
    "dashboard_address": "127.0.0.1:0",
}
LOOPBACK["scheduler_kwargs"] = {"dashboard": False}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_gets_tables_a_plot_and_a_record(tmp_path):
    results = rl.compare(**SETTINGS, out=tmp_path / "new" / "folder")
    folder = tmp_path / "new" / "folder"
    assert_frame_equal(pd.read_csv(folder / "results.csv"), results.frame, check_dtype=False)
    record = json.loads((folder / "experiment.json").read_text())
    assert record["settings"]["agents"]["Q"]["explore"]["epsilon"]["value"] == 0.3
    assert record["versions"]["numpy"] == np.__version__
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    results.save(tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").read_bytes() == (folder / "results.csv").read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        {"steps": 201},
        {"seeds": 7},
        {"seeds": range(1, 10)},
        {"horizon": 5},
        {"measures": {"steps": lambda agent: agent.steps}},
        {"env": ["Watermelon-v0"]},
        {"agents": {"Sarsa": rl.Sarsa}},
        {"gamma": 0.5},
        {"env_arguments": {"variant": "book"}},
        {"env_arguments": {"max_episode_steps": 7}},
        {"agents": {"Q": rl.Sarsa}},
        {"agents": {"Q": lambda env, seed: rl.QLearning(env, seed=seed, initial=np.ones((4, 2)))}},
    ],
)
def test_another_experiment_is_never_mixed_in(tmp_path, change):
    rl.compare(**SETTINGS, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="different experiment"):
        rl.compare(**SETTINGS | change, out=tmp_path)
    with pytest.raises(FileExistsError, match="different experiment"):
        rl.compare(**SETTINGS | change).save(tmp_path)
    assert contents(tmp_path) == before


def test_someone_elses_files_are_never_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"results\.csv"):
        rl.compare(**SETTINGS, out=tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_only_unfinished_runs_are_made_again(tmp_path):
    started, fails = (
        tmp_path / "started",
        tmp_path / "fails",
    )  # in files, since a closure's data must not change

    def make(env, seed):
        if seed == 5 and fails.exists():
            raise KeyboardInterrupt
        with started.open("a") as file:
            file.write(str(seed))
        return rl.QLearning(env, seed=seed)

    run = partial(rl.compare, **SETTINGS | {"agents": {"Q": make}}, workers=1, out=tmp_path)
    fails.touch()
    with pytest.raises(KeyboardInterrupt):
        run()
    with pytest.raises(ValueError, match="unfinished"):
        rl.Results.load(tmp_path)
    started.unlink()
    fails.unlink()
    assert_frame_equal(run().frame, rl.compare(**SETTINGS).frame, check_exact=True)
    assert started.read_text() == "0567"  # the first is the trial that checks the arguments


def test_a_damaged_or_foreign_batch_is_run_again(tmp_path):
    whole = rl.compare(**SETTINGS, out=tmp_path / "a")
    rl.compare(**SETTINGS | {"agents": {"Q": rl.Sarsa}}, out=tmp_path / "b")
    files = sorted((tmp_path / "a" / "runs").iterdir())
    files[0].write_bytes(b"")
    files[1].write_bytes(files[1].read_bytes()[:500])
    files[2].write_bytes(files[3].read_bytes())
    files[4].write_bytes(sorted((tmp_path / "b" / "runs").iterdir())[4].read_bytes())
    assert_frame_equal(rl.compare(**SETTINGS, out=tmp_path / "a").frame, whole.frame, check_exact=True)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    rl.compare(**SETTINGS, out="~/x.csv")  # a folder, whatever its name
    rl.Results.load("~/x.csv").save("~/y")
    assert {path.parent.name for path in tmp_path.glob("*/results.csv")} == {"x.csv", "y"}
    assert not (tmp_path / "~").exists()


def test_of_two_experiments_that_start_at_once_only_one_gets_the_folder(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(rl.compare, **SETTINGS | {"steps": steps}, out=tmp_path) for steps in (10, 20)]
    (winner,) = (run.result() for run in runs if not isinstance(run.exception(), FileExistsError))
    assert_frame_equal(rl.Results.load(tmp_path).frame, winner.frame)


def test_a_killed_command_resumes(tmp_path):
    command = [sys.executable, "-m", "rl_agents.cli", "compare", "Watermelon-v0", "-a", "q-learning"]
    command += ["--steps=5000000", "--seeds=12", "--workers=1", "--linear", f"--out={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("runs/agent*.npz")):
            time.sleep(0.01)
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/agent*.npz")}
    assert 0 < len(kept) < 12
    subprocess.run(command, check=True, capture_output=True)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    whole = rl.compare(
        "Watermelon-v0", {"q-learning": rl.QLearning}, steps=5_000_000, seeds=12, checkpoints=40
    )
    assert_frame_equal(pd.read_csv(tmp_path / "results.csv"), whole.frame, check_dtype=False)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_dask_cluster_gives_the_same_even_if_a_worker_dies(tmp_path):
    from distributed import LocalCluster

    here, died = os.getpid(), tmp_path / "died"

    def make(env, seed):
        if seed == 4 and os.getpid() != here and not died.exists():
            died.touch()
            os.kill(os.getpid(), 9)
        return rl.QLearning(env, seed=seed)

    env = partial(gym.make, "rl_envs:Watermelon-v0")
    run = partial(rl.compare, env, {"Q": make, "TD": rl.TD}, steps=2000, seeds=8)
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **LOOPBACK) as cluster:
        remote = run(scheduler=cluster.scheduler_address)
    assert died.exists()
    assert_frame_equal(remote.frame, run(workers=1).frame, check_exact=True)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("threads", [1, 3])
def test_sb3_runs_on_the_cluster_and_gives_the_local_results(tmp_path, threads):
    from distributed import LocalCluster
    from stable_baselines3 import PPO

    def make(env, seed):
        if threading.current_thread() is not threading.main_thread():
            (tmp_path / f"on the worker {seed}").touch()
        return PPO("MlpPolicy", env, seed=seed, n_steps=64, n_epochs=1, device="cpu")

    run = partial(rl.compare, "Watermelon-v0", {"PPO": make}, steps=128, seeds=3, checkpoints=2)
    with LocalCluster(
        n_workers=1, threads_per_worker=threads, processes=False, local_directory=tmp_path, **LOOPBACK
    ) as cluster:
        remote = run(scheduler=cluster.scheduler_address)
    assert len(list(tmp_path.glob("on the worker *"))) == 3
    assert_frame_equal(remote.frame, run(workers=1).frame, check_exact=True)

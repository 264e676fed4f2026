import json
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rl_agents as rl
from rl_agents.cli.agents import parse


def test_the_main_job(melon):
    status, out, _ = melon("compare Watermelon-v0")
    assert status == 0
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if "[" in line}
    assert {"value-iteration", "monte-carlo", "sarsa-lambda", "q-learning"} < rows.keys()
    assert rows["value-iteration"][:3] == ["0", "[0,", "0]"]
    assert float(rows["value-iteration"][3]) == pytest.approx(0.2, abs=0.01)
    assert "Shared settings: alpha=Harmonic(delay=10), epsilon=0.1" in out
    earned = [float(row[3]) for name, row in rows.items() if name != "value-iteration"]
    assert max(earned) - min(earned) < 0.25
    assert Path(out.split("Plot: ")[1].strip()).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("ABChain-v0", "RMS error"),
        ("KArmedBandit-v0", "regret"),
        ("GridWorld-v0", "return"),
        ("FrozenLake-v1", "gap"),
    ],
)
def test_default_agents_suit_the_problem_and_plots_are_kept(melon, name, column):
    outs = [melon(f"compare {name} --steps 600 --seeds 2")[1] for _ in range(2)]
    assert column in outs[0]
    assert len(list(Path().glob("*.png"))) == 2


def test_the_recorded_command_repeats_the_run(melon):
    line = (
        'compare RandomWalk-v0 -e n=7 -a "td:n=[1,2],alpha=Harmonic(5)" --episodes 6 --seeds 3 --json --out a'
    )
    first = json.loads(melon(line)[1])
    assert [row["agent"][-3:] for row in first["summary"]] == ["n=1", "n=2"]
    command = json.loads(Path("a/experiment.json").read_text())["command"]
    assert melon(command.removeprefix("melon ") + " --out b")[0] == 0
    assert Path("a/results.csv").read_text() == Path("b/results.csv").read_text()
    assert Path("b/study.png").exists()


def test_settings_that_differ_are_shown(melon):
    out = melon("compare Watermelon-v0 -a q-learning -a off-policy-monte-carlo --steps 9 --seeds 2")[1]
    first, second = (line for line in out.splitlines() if "[" in line)
    assert ("epsilon=0.3" in first, "epsilon=Harmonic(delay=1000, start=0.4, end=0.01)" in second) == (
        True,
        True,
    )


def test_the_recorded_command_resumes_a_default_line_up(melon):
    assert melon("compare Watermelon-v0 --steps 9 --seeds 2 --out a")[0] == 0
    command = json.loads(Path("a/experiment.json").read_text())["command"]
    assert melon(command.removeprefix("melon ") + " --out a")[0] == 0


def test_train_scores_an_untaught_agent_as_the_uniform_policy(melon):
    assert "of 2: 56.0822" in melon("train Watermelon-v0 --steps 0")[1]


def test_agents_by_text():
    (maker,) = parse(
        "Sarsa_Lambda: lambda=0.5, trace=accumulating, tau=Linear(1, 0.1, steps=9)", 0.7
    ).values()
    given = maker(gym.make("Watermelon-v0"), seed=0).parameters
    assert (given["lam"], given["trace"], given["gamma"]) == (0.5, "accumulating", 0.7)
    assert given["explore"] == rl.Softmax(rl.Linear(1, 0.1, 9))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare Watermelom-v0", "did you mean 'Watermelon-v0'"),
        ("compare watermelon", "did you mean 'Watermelon-v0'"),
        ("compare Pendulum-v1", "DiscretizeAction"),
        ("compare Watermelon-v0 -a qlearning", "did you mean 'q-learning'"),
        ("compare Watermelon-v0 -a sarsa:alfa=1", "no parameter 'alfa'"),
        ("compare Watermelon-v0 -a sarsa:alpha=2", "alpha must be"),
        ("compare Watermelon-v0 -a sarsa:0.1", "NAME=VALUE"),
        ("compare Watermelon-v0 -a 'sarsa:alpha=print(1)'", "explorer or schedule"),
        ("compare Watermelon-v0 -a sarsa -a sarsa", "twice"),
        ("compare Watermelon-v0 -e variant=film", "variant must be"),
        ("compare FrozenLake-v1 -e map_name=9x9", "9x9"),
        ("compare Watermelon-v0 --seeds 0", "seeds must be"),
        ("compare Watermelon-v0 --steps many", "--steps"),
        ("compare", "Missing argument"),
        ("conpare", "compare"),
        ("train Watermelon-v0 --resume nothing.npz", "nothing.npz"),
        ("train Watermelon-v0 --save no/folder.npz", "no folder"),
        ("train Watermelon-v0 -a sarsa:n=[1,2]", "one of our agents"),
    ],
)
def test_bad_input_is_one_line_and_a_failure(melon, line, message):
    status, out, err = melon(line)
    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert message in err


def test_list(melon):
    out = melon("list")[1]
    assert "Watermelon-v0" in out
    assert "melon/CartPole-v1" in out
    assert "q-learning" in out


def test_training_in_two_goes_equals_one(melon):
    assert melon("train Watermelon-v0 -a sarsa --steps 777 --seed 2 --save a.npz")[0] == 0
    assert "exists" in melon("train Watermelon-v0 --save a.npz")[2]
    assert "after 1,000 steps" in melon("train Watermelon-v0 --resume a.npz --steps 223")[1]
    whole = rl.Sarsa(gym.make("Watermelon-v0"), seed=2).learn(1000)
    assert np.array_equal(rl.load("a.npz", gym.make("Watermelon-v0")).Q, whole.Q)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_saves_a_run_and_stops_a_comparison(tmp_path):
    code = (
        "import _thread, sys, threading, time, rl_agents.cli as cli\n"
        "def interrupt_once_running():\n"
        "    while not any(f.f_code.co_name in ('advance', 'record')"
        " for f in sys._current_frames().values()): time.sleep(0.001)\n"
        "    _thread.interrupt_main()\n"
        "threading.Thread(target=interrupt_once_running, daemon=True).start()\n"
        "cli.main()"
    )
    start = [sys.executable, "-c", code]
    endless = ["Watermelon-v0", "-a", "q-learning", f"--steps={10**14}"]
    subprocess.run(
        [*start, "train", *endless, f"--save={tmp_path / 'a'}"], check=True, capture_output=True, timeout=120
    )
    assert rl.load(tmp_path / "a", gym.make("Watermelon-v0")).steps > 0
    assert subprocess.run([*start, "compare", *endless], capture_output=True, timeout=120).returncode == 130


def test_help_loads_nothing_heavy():
    code = "import sys, rl_agents.cli; print({'numpy', 'numba', 'gymnasium', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("RiverSwim-v0 --horizon 20", "gamma 1, horizon 20, optimal value 3.39726"),
        ("RiverSwim-v0 --average", "reward per step"),
        ("RiverSwim-v0 Forest-v0", "interquartile mean"),
    ],
)
def test_compare_takes_a_criterion_or_several_problems_and_its_folder_grows(melon, words, shown):
    assert shown in melon(f"compare {words} -a sarsa --steps 40 --checkpoints 2 --seeds 2 --out a")[1]
    command = json.loads(Path("a/experiment.json").read_text())["command"].removeprefix("melon ")
    grown = json.loads(melon(f"{command} -a q-learning --json --out a")[1])
    assert [row["agent"] for row in grown["summary"]] == ["sarsa", "q-learning"]
    assert Path(grown["plot"]).exists()


def test_bairds_line_up_shows_td_diverge_where_the_others_do_not(melon):
    rows = json.loads(melon("compare Baird-v0 --seeds 3 --json")[1])["summary"]
    errors = {row["agent"]: row["rms_error"] for row in rows}
    assert errors["td"] > 100 and errors["tdc"] < 2.5 and errors["lstd"] < 1e-9

"""What one command writes the next can read, and no command loses a user's file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import rl_agents as rl
from rl_agents.cli.destination import Destination

ROOT = Path(__file__).parents[3]
MELON = [sys.executable, "-m", "rl_agents.cli"]


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    for folder in "examples", "tests/data/tables":
        shutil.copytree(ROOT / folder, tmp_path, dirs_exist_ok=True)


def value(melon, line):
    status, out, err = melon(f"{line} --json")
    assert status == 0, err
    return json.loads(out)["value"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_policy_passes_from_command_to_command(melon, suffix):
    assert melon(f"fit watermelon_log.csv -o model.{suffix} --gamma 0.9")[0] == 0
    assert melon(f"solve model.{suffix} -o policy.{suffix}")[0] == 0
    assert value(melon, f"evaluate Watermelon-v0 policy.{suffix}") == pytest.approx(2)
    assert melon(f"evaluate Watermelon-v0 policy.{suffix}")[2] == ""
    assert value(melon, f"estimate watermelon_log.csv policy.{suffix} --gamma 0.9") == value(
        melon, "estimate watermelon_log.csv watermelon_policy.csv --gamma 0.9"
    )


def test_horizons_random_policies_and_agents_pass_too(melon):
    best = value(melon, "solve FrozenLake-v1 --horizon 20 -o steps.csv")
    assert value(melon, "evaluate FrozenLake-v1 steps.csv") == pytest.approx(best)
    assert "water 50%, no_water 50%" in melon("evaluate Watermelon-v0 uniform -o coin.csv")[1]
    assert value(melon, "evaluate watermelon.csv coin.csv --gamma 0.9") == pytest.approx(-54.082193)
    melon("train Watermelon-v0 --save agent.npz")
    assert value(melon, "evaluate Watermelon-v0 agent.npz -o learned.csv") == pytest.approx(2)
    assert rl.read_policy("learned.csv")["overwatered"] == {"no_water": 1}


def test_tables_are_read_under_their_own_headings_and_encoding(melon):
    assert "with -c state=HEADING" in melon("solve other_headings.csv")[2]
    assert value(melon, "solve is_terminal.csv -c terminated= --gamma 0.5") == pytest.approx(20)
    columns = "-c state=idstatefrom -c action=idaction -c next_state=idstateto"
    assert value(melon, f"solve other_headings.csv {columns} --gamma 0.9") == pytest.approx(18.620690)
    for command in "show", "train --steps 9", "compare --steps 9 --seeds 2 -a sarsa":
        assert melon(f"{command} other_headings.csv {columns}")[0] == 0
    Path("old.csv").write_text(
        "state,action,next_state,probability,reward,Bemerkung\nüber,a,über,1,1,\n", "cp1252"
    )
    status, out, err = melon("solve old.csv --encoding cp1252 -o policy.csv")
    assert (status, "über" in out, "not used: 'Bemerkung'" in err) == (0, True, True)
    assert value(melon, "evaluate old.csv policy.csv --encoding cp1252 --gamma 0.5") == pytest.approx(2)


@pytest.mark.parametrize(
    "line",
    [
        "fit watermelon_log.csv -o mine.npz",
        "show Watermelon-v0 -o mine.png",
        "solve Watermelon-v0 -o mine.csv",
        "evaluate Watermelon-v0 uniform -o mine.csv",
        "train Watermelon-v0 --steps 9 --save mine.npz",
    ],
)
def test_only_force_replaces_a_file(melon, line):
    (mine := Path(line.split()[-1])).write_bytes(b"mine")
    status, out, err = melon(line)
    assert (status, out, mine.read_bytes()) == (1, "", b"mine")
    assert "--force" in err
    assert melon(f"{line} --force")[0] == 0
    assert mine.read_bytes() != b"mine"


@pytest.mark.parametrize("existed", [False, True])
def test_two_runs_that_save_to_one_name_are_both_kept(tmp_path, existed):
    path, agents = tmp_path / "agent.npz", [rl.Sarsa(gym.make("Watermelon-v0")).learn(n) for n in (1, 2)]
    if existed:
        path.write_bytes(b"as both --resume found it")
    destinations = [Destination(path, force=existed) for _ in agents]
    paths = [destination.write(agent.save) for destination, agent in zip(destinations, agents, strict=True)]
    assert [(p.name, rl.load(p, gym.make("Watermelon-v0")).steps) for p in paths] == [
        ("agent.npz", 1),
        ("agent-2.npz", 2),
    ]


def test_a_failed_save_leaves_no_file(melon):
    assert melon("solve Watermelon-v0 -o policy.json")[0] == 1
    assert not Path("policy.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it has neither signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_saves_the_run(tmp_path, name):
    code = (
        "import os, signal, threading, time, rl_agents.cli as cli\n"
        "def send_once_heard():\n"
        f"    while not callable(signal.getsignal(signal.{name})): time.sleep(0.01)\n"
        f"    os.kill(os.getpid(), signal.{name})\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        "threading.Thread(target=send_once_heard, daemon=True).start()\n"
        "cli.main()"
    )
    line = ["train", "Watermelon-v0", f"--steps={10**14}", f"--save={tmp_path / 'a'}"]
    subprocess.run([sys.executable, "-c", code, *line], check=True, capture_output=True, timeout=120)
    assert rl.load(tmp_path / "a", gym.make("Watermelon-v0")).steps > 0


def test_labels_that_the_stream_cannot_encode_are_escaped(tmp_path):
    (tmp_path / "m.csv").write_text("state,action,next_state,probability,reward\n干,浇水,干,1,1\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u6d47\u6c34" in subprocess.check_output([*MELON, "solve", tmp_path / "m.csv"], env=environment)


def test_a_table_of_costs_and_variables_is_printed_saved_and_read_back(melon):
    status, out, _ = melon("solve Perishable-v0 -o stock.csv")
    assert status == 0 and out.split()[:8] == [
        "age_0",
        "age_1",
        "cost",
        "action",
        "0",
        "0",
        "1510.470057",
        "4",
    ]
    assert "Cost from the start: 1510.470057" in out
    _, out, err = melon("evaluate Perishable-v0 stock.csv --json")
    assert err == "" and json.loads(out)["cost"] == -json.loads(out)["value"] == pytest.approx(1510.4701)

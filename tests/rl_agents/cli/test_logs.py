import json
import shutil
import sys
from pathlib import Path

import pytest

import rl_agents as rl
from rl_agents.cli import logs

ROOT = Path(__file__).parents[3]
CUSTOMERS = (
    "customers.xlsx -c episode=customer -c time=week -c state=plan,activity -c action=offer "
    "-c reward=revenue -c terminated=left --gamma 0.95"
)


@pytest.fixture(autouse=True)
def files(tmp_path):
    for path in *ROOT.glob("examples/customers*"), *ROOT.glob("tests/data/tables/*.csv"):
        shutil.copy(path, tmp_path)


@pytest.mark.parametrize("output", ["policy.csv", "policy.xlsx"])
def test_a_workbook_becomes_a_policy_that_the_other_commands_read(melon, output):
    status, out, err = melon(f"improve {CUSTOMERS} -o {output}")
    assert (status, err) == (0, "")
    assert "basic, low: call 19% -> 100% (185 tries)" in out
    assert rl.read_policy(output)["('basic', 'low')"]["call"] == 1
    assert "--force" in melon(f"improve {CUSTOMERS} -o {output}")[2]
    found = json.loads(melon(f"improve {CUSTOMERS} -o {output} --force --json")[1])
    assert ["basic", "low"] in found["changed"]
    assert f"earns about {found['gain']:.0f} more" in out

    status, out, err = melon(f"evaluate customers_model.csv {output} --json")
    assert (status, err) == (0, "")
    true = json.loads(out)["value"]
    status, out, err = melon(f"estimate {CUSTOMERS} {output} --horizon inf --json")
    assert (status, err) == (0, "")
    low, high = json.loads(out)["interval"]
    assert low < true < high


def test_a_small_log_supports_no_change(melon):
    status, out, _ = melon(f"improve {CUSTOMERS.replace('.xlsx', '.csv')}")
    assert status == 0
    assert "The log supports no change" in out
    assert "would replace the log" in melon(f"improve {CUSTOMERS} -o customers.xlsx --force")[2]


def test_messages_name_the_commands_own_options(melon):
    bandit = "bandit_log.csv -c state=segment -c action=banner -c reward=click -c probability="
    assert "pass --one-step" in melon(f"improve {bandit}")[2]
    assert "4 steps in 4 episodes" in melon(f"improve {bandit} --one-step")[1]
    assert "pass --start STATE" in melon("estimate tuples_no_episode.csv uniform")[2]
    assert (
        "Value 1.5 " in melon("estimate tuples_no_episode.csv uniform --start low --start high --gamma 0")[1]
    )
    Path("log.csv").write_text("episode,date,s,a,r\n1,01/02/2026,a,x,1\n1,02/01/2026,b,x,1\n")
    assert "--time-format '%d/%m/%Y'" in melon("fit log.csv")[2]
    assert json.loads(melon("fit log.csv --time-format %d/%m/%Y --json")[1])["steps"] == 2


def test_the_solvers_bound_is_not_offered_as_a_fitted_values_accuracy(melon):
    rl.collect("Gambler-v0", episodes=1000, seed=0).save("log.csv")
    assert "melon improve" in melon("fit log.csv -o model.csv")[1]
    bound, caution = melon("solve model.csv --gamma 1")[1].splitlines()[-2:]
    assert bound.startswith("Solver's error") and bound.endswith("if the model is exact")
    assert "fitted to a log" in caution
    assert "fitted" not in melon("solve Gambler-v0")[1]


def test_long_calls_show_progress_on_a_terminal(melon, monkeypatch):
    monkeypatch.setattr(logs, "LONG", 1000)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = melon(f"improve {CUSTOMERS}")[2]
    assert "Reading" in shown and "Improving" in shown
    assert "Estimating" in melon(f"estimate {CUSTOMERS} uniform")[2]

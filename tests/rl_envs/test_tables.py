"""The one reader and writer of tables, in each format."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rl_agents as rl
from rl_agents.problems import make
from rl_envs import MDP
from rl_envs.files import delimited, parquet, workbooks
from rl_envs.files.tables import is_table, label_column, unused_columns, write_table

DATA = Path(__file__).parents[1] / "data"
TABLES, RELEASED = DATA / "tables", DATA / "logs-release-1"
HEADER = "state,action,next_state,probability,reward\n"
OURS = HEADER.strip().split(",")
STEPS = "offsets", "state", "action", "reward", "next_state", "terminated", "probability"
formats = pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".tsv.xz", ".parquet", ".xlsx"])


@pytest.fixture
def file(tmp_path):
    def file(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return file


@pytest.fixture
def saved(tmp_path, suffix):
    """Writes a frame as pandas does, which is without our writer."""

    def saved(frame):
        path = tmp_path / f"table{suffix}"
        if suffix == ".parquet":
            frame.to_parquet(path)
        elif suffix == ".xlsx":
            frame.to_excel(path, index=False, engine="openpyxl")
        else:
            frame.to_csv(path, index=False, sep="\t" if ".tsv" in suffix else ",")
        return path

    return saved


def assert_same(a, b):
    assert (list(a.states), list(a.actions), a.gamma) == (list(b.states), list(b.actions), b.gamma)
    assert all(map(np.array_equal, (*a.outcomes, a.start, a.mask), (*b.outcomes, b.start, b.mask)))


def rewards(file, cells, separator=";"):
    rows = [OURS, *(["a", f"x{number}", "a", "1", f'"{cell}"'] for number, cell in enumerate(cells))]
    return MDP.load(file("\n".join(map(separator.join, rows)))).outcomes.reward.tolist()


@pytest.mark.parametrize("name", ["labelled.csv", "labelled.tsv", "numbered.csv", "cells.csv"])
def test_logs_that_the_first_release_wrote_read_as_they_did(name):
    log, wanted = rl.Log.read(RELEASED / name), json.loads((RELEASED / "values.json").read_text())[name]
    assert {field: list(getattr(log, field)) for field in wanted} == wanted


@pytest.mark.parametrize("name", ["model.csv", "model.tsv"])
def test_models_that_the_first_release_wrote_read_as_they_did(name):
    mdp, wanted = MDP.load(RELEASED / name), json.loads((RELEASED / "values.json").read_text())["model"]
    assert (list(mdp.states), list(mdp.actions)) == (wanted["states"], wanted["actions"])
    assert rl.solve(mdp).V.tolist() == pytest.approx(wanted["V"], abs=1e-6)


def test_carriage_returns_lose_no_row():
    assert rl.solve(MDP.load(TABLES / "carriage_returns.csv")).value == pytest.approx(100)


def test_a_point_in_a_semicolon_file_may_group_thousands():
    with pytest.raises(ValueError, match=r"row 2: reward '1\.250' may be thousands"):
        MDP.load(TABLES / "thousands.csv")


@pytest.mark.parametrize(
    ("cells", "separator", "wanted"),
    [
        (["1.250"], ",", [1.25]),
        (["1.250"], "\t", [1.25]),
        (["1.250", "0.5"], ";", [1.25, 0.5]),
        (["1,250", "0,5"], ";", [1.25, 0.5]),
        (["1.2500", "0.125"], ";", [1.25, 0.125]),
        (["1,250.5", "-1,000,000.25", "(2.5)", "3-"], ",", [1250.5, -1000000.25, -2.5, -3]),
        (["1.250,5", "1\xa0250,5", "12 000", "1'250", "(0,5)"], ";", [1250.5, 1250.5, 12000, 1250, -0.5]),
    ],
)
def test_numbers_that_can_be_read_in_one_way_only(file, cells, separator, wanted):
    assert rewards(file, cells, separator) == wanted


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1.250", "0,5"], "\t"),
        (["1.250", "0,5", "0.5"], ";"),
        (["(1.250)"], ";"),
        (["2.000", "1.250,5"], ","),
    ],
)
def test_numbers_that_can_be_read_in_two_ways(file, cells, separator):
    with pytest.raises(ValueError, match=r"row 2: .* may be thousands"):
        rewards(file, cells, separator)


def test_is_terminal_and_discount_are_read(file):
    assert rl.solve(MDP.load(TABLES / "is_terminal.csv"), gamma=0.5).value == pytest.approx(10)
    assert MDP.load(file(HEADER.replace("\n", ",Discount\n") + "a,x,a,1,1,0.5\n")).gamma == 0.5


def test_a_column_that_is_not_ours_can_be_left_out(file):
    path = file(HEADER.replace("\n", ",discount,done\n") + "a,x,a,1,1,10%,yes\na,y,a,1,1,20%,yes\n")
    mdp = MDP.load(path, columns={"gamma": None, "terminated": None})
    assert (mdp.gamma, mdp.outcomes.terminated.any()) == (None, False)


def test_unused_columns_are_reported_for_each_table(file):
    path = file(HEADER.replace("\n", ",ends,, Note \n") + "a,x,a,1,1,yes,,hm\n")
    with unused_columns() as outer:
        with unused_columns() as inner:
            MDP.load(path)
        MDP.load(path, columns={"terminated": "ends"})
        rl.Log.from_frame(pd.read_csv(DATA / "log.csv"))
    MDP.load(path)
    assert inner == [(str(path), ["ends", "Note"])]
    assert outer == [*inner, (str(path), ["Note"]), ("the DataFrame", [])]


def test_costs_are_never_taken_for_rewards():
    for mdp in MDP.load(TABLES / "costs.csv"), MDP.from_transitions(pd.read_csv(TABLES / "costs.csv")):
        assert mdp.costs and mdp.outcomes.reward.tolist() == [0, 0, -4, -10]


def test_a_frame_goes_by_position_only_if_it_has_no_headings():
    rows = [("a", "x", "b", 1, 2, False, 3), ("b", "x", "a", 1, 0, True, 0)]
    assert_same(MDP.from_transitions(pd.DataFrame(rows)), MDP.from_transitions(rows))
    with pytest.raises(ValueError, match="The headings are 'p', 'q'"):
        MDP.from_transitions(pd.DataFrame(rows, columns=list("pqrstuv")))


def test_rounded_probabilities_are_rescaled(file):
    assert MDP.load(TABLES / "rounded.csv").outcomes.probability[:3] == pytest.approx([1 / 3] * 3, abs=1e-15)
    path = file(
        HEADER.replace("\n", ",start_probability\n")
        + "".join(f"{state},x,{to},33.33%,0,0.333\n" for state in "abc" for to in "abc")
    )
    assert MDP.load(path).start == pytest.approx([1 / 3] * 3, abs=1e-15)
    policy = rl.read_policy(file("state,action,probability\na,x,0.33\na,y,0.33\na,z,0.33\n"))
    assert policy == {"a": pytest.approx(dict.fromkeys("xyz", 1 / 3))}


@formats
def test_other_headings(saved):
    frame = pd.read_csv(TABLES / "other_headings.csv")
    columns = {"state": "idstatefrom", "action": "IdAction", "next_state": "idstateto"}
    for mdp in MDP.load(saved(frame), columns=columns), MDP.from_transitions(frame, columns=columns):
        assert rl.solve(mdp, gamma=0.9).V.tolist() == pytest.approx([18.620690, 20.689655], abs=1e-5)
    with pytest.raises(ValueError, match=r"The headings are 'idstatefrom', 'idaction'.*columns="):
        MDP.load(saved(frame))


def test_headings_that_differ_only_by_a_prime(file):
    columns = dict(zip(OURS, ["s", "a", "s'", "p", "r"], strict=True))
    assert MDP.load(file("My model\ns';s;a;p;r\nb;a;x;1;0\na;b;x;1;0\n"), columns=columns).states == (
        "a",
        "b",
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"from": "state"}, "'from' is not one of state, action"),
        ({"reward": "rewrd2"}, "no column 'rewrd2'.*did you mean 'reward'"),
        ({"reward": ["reward", "probability"]}, "takes one heading"),
        ({"state": ["state", "action"]}, "as many headings"),
        ({"reward": None}, "needs a column for reward"),
    ],
)
def test_wrong_columns(columns, message):
    with pytest.raises(ValueError, match=message):
        MDP.load(DATA / "model.csv", columns=columns)


@formats
def test_each_format_gives_what_csv_does(saved):
    model, log, policy = (DATA / f"{name}.csv" for name in ("model", "log", "policy"))
    assert_same(MDP.load(saved(pd.read_csv(model))), MDP.load(model))
    assert_same(make(str(saved(pd.read_csv(model)))).unwrapped.mdp, MDP.load(model))
    assert list(rl.Log.read(saved(pd.read_csv(log))).episodes()) == list(rl.Log.read(log).episodes())
    assert rl.read_policy(saved(pd.read_csv(policy))) == rl.read_policy(policy)


@formats
def test_several_headings_make_a_tuple(saved):
    frame = pd.DataFrame(
        {"x": [3, 4], "kind": ["007", "dry"], "ace": [True, False], "action": "go", "episode": 1}
        | {"x2": pd.array([4, None]), "kind2": ["dry", None], "ace2": [False, None]}
        | {"probability": 1, "reward": [1, 2], "terminated": [False, True]}
    )
    state = {"state": ["x", "kind", "ace"]}
    both, path = state | {"next_state": ["x2", "kind2", "ace2"]}, saved(frame)
    for found in (
        MDP.load(path, columns=both),
        MDP.from_transitions(frame, columns=both),
        rl.Log.read(path, columns=both),
        rl.Log.from_frame(frame, columns=both),
    ):
        assert list(map(str, found.states)) == ["(3, '007', True)", "(4, 'dry', False)", "(end)"]
    assert list(rl.read_policy(path, columns=state)) == [(3, "007", True), (4, "dry", False)]
    for start in (4, "dry", False), "(4, 'dry', False)":
        assert MDP.load(path, columns=both, start=start).start.tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match=r"row \d: a part of state is empty"):
        rl.read_policy(saved(frame.assign(kind=["a", None])), columns=state)


def test_a_tuple_names_the_state_with_its_text(file):
    path = file(HEADER + '"(0, 0)",x,"(0, 1)",1,1\n"(0, 1)",x,"(1, 1)",1,1\n')
    for terminal in (1, 1), [(1, 1)]:
        mdp = MDP.load(path, start=(0, 1), terminal=terminal)
        assert (mdp.start.tolist(), mdp.terminal.tolist()) == ([0, 1, 0], [0, 0, 1])


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "café"), ("gbk", "浇水"), ("utf-16", "浇水")])
def test_encodings(file, encoding, label):
    text = f"{label}\nepisode,terminated,{HEADER}1,no,{label},x,{label},1,0\n"
    path = file(text, encoding=encoding)
    assert MDP.load(path, encoding=encoding).states == rl.Log.read(path, encoding=encoding).states == (label,)
    assert list(rl.read_policy(path, encoding=encoding)) == [label]
    with pytest.raises(ValueError, match=r"not UTF-8.*encoding="):
        MDP.load(path)
    with pytest.raises(ValueError, match="no text encoding 'klingon'"):
        MDP.load(path, encoding="klingon")


def test_quotes(file):
    assert MDP.load(file(HEADER + 'a, "x, ""y"" ", a, 1, 0\na, 5" nail, a, 1, 0')).actions == (
        'x, "y"',
        '5" nail',
    )
    for rows in 1, 600_000:
        with pytest.raises(ValueError, match="a quote is never closed"):
            MDP.load(file(HEADER.replace("\n", ",note\n") + 'a,x,a,1,0,"hm\n' + "a,y,a,0,0,a note\n" * rows))


@formats
def test_a_policy_with_more_columns_and_terminal_states(tmp_path, suffix):
    frame = pd.DataFrame({"state": label_column("state", ["end", (3, 4), "007"], np.arange(3))})
    frame["action"] = label_column("action", [1, "=go"], np.array([-1, 0, 1]))
    frame = frame.assign(value=[0, -np.inf, 1.5], runner_up=[None, "=go", 1], loss=[np.nan, 1, 2])
    write_table(frame, tmp_path / f"policy{suffix}")
    assert rl.read_policy(tmp_path / f"policy{suffix}") == {"(3, 4)": {"1": 1}, "007": {"=go": 1}}


TEXTS = "=1+1", "'=b", "-a", "@a", "007", "7", "1.250", "TRUE", "NA", "a\rb", "a\nb", 'x, "y"', "浇水"
TEXTS += "_x000D_", "<r>a</r>", "http://a.b", "{=A1}", "Dry", "dry", "a\x01b", "#N/A"


@formats
def test_what_we_write_reads_back_the_same(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"saved{suffix}"
    rows = [
        (state, action, rng.choice(TEXTS).item(), p, rng.normal() * 10.0 ** rng.integers(-20, 20), p < 0.2, p)
        for state in TEXTS
        for action in rng.permutation(TEXTS)[:3].tolist()
        for p in rng.dirichlet([1, 1])
    ]
    named = MDP.from_transitions(rows, gamma=0.9, start=rng.dirichlet(np.ones(len(TEXTS))))
    named = MDP.from_transitions(rows, gamma=0.9, start=named.start, actions=sorted(named.actions))
    numbered = MDP.from_transitions([("2", "1", "1", 1, 1.125), ("1", "0", "2", 1, 0)], sort=False)
    for mdp in named, numbered:
        mdp.save(path)
        assert_same(MDP.load(path), mdp)

    log = rl.collect(gym.make("Tabular-v0", mdp=named), episodes=200, seed=0)
    log.save(path)
    found = rl.Log.read(path)
    assert found.states == TEXTS
    assert all(np.array_equal(getattr(found, field), getattr(log, field)) for field in STEPS)


def test_text_stays_text_for_other_programs(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "007", "{=A1}"], "b": [0.1 + 0.2, 2, np.nan]})
    write_table(frame, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(x, "s") for x in ["=a", *frame["=a"]]]
    assert [cell.value for cell in sheet["B"]] == ["b", 0.1 + 0.2, 2, None]
    write_table(frame, tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), frame)
    write_table(frame, tmp_path / "t.csv.gz")
    assert gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).startswith(b"'=a,b\r\n'=1+1,")


def test_a_workbook_as_people_keep_it(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Notes on each state and action"])
    sheet = book.create_sheet("Model")
    for row in (
        [],
        [None, "Title"],
        [None, *OURS],
        [None, 1, "x", "1", 0.5, 1.125],
        [None, None, "x", 1, "50%", 2],
    ):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save(path)
    assert (MDP.load(path).states, MDP.load(path).outcomes.reward.tolist()) == (("1",), [1.125, 2])

    book.copy_worksheet(sheet)["F5"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(ValueError, match=r"'Model', 'Model Copy'.*sheet="):
        MDP.load(path)
    with pytest.raises(ValueError, match="row 5: reward '#DIV/0!' is not a number"):
        MDP.load(path, sheet="Model Copy")
    assert MDP.load(path, sheet="Model").n_states == 1


def test_the_types_of_parquet(tmp_path):
    columns = {
        "state": pa.array([[0, 1], [0, 1], [2, 3]]),
        "action": pa.DictionaryArray.from_arrays(pa.array([2, 2, 1], pa.int8()), ["unused", "y", "x"]),
        "next_state": pa.array([[2, 3], None, [0, 1]]),
        "probability": pa.array([0.1, 0.9, 1], pa.float32()),
        "reward": pa.array(["1.250", "2", "3"]).cast(pa.decimal128(6, 3)),
        "terminated": pa.array([None, True, False]),
        "gamma": pa.nulls(3),
    }
    pq.write_table(pa.table(columns), tmp_path / "m.parquet", row_group_size=2)
    mdp = MDP.load(tmp_path / "m.parquet")
    assert (mdp.states, mdp.actions) == (("(0, 1)", "(2, 3)", "(end)"), ("x", "y"))
    assert (mdp.outcomes.probability[:2].tolist(), mdp.outcomes.reward[0]) == ([0.1, 0.9], 1.25)


@pytest.mark.parametrize("suffix", [".csv.gz", ".csv.bz2", ".csv.xz", ".parquet", ".xlsx"])
def test_damaged_and_missing_files(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    with pytest.raises(FileNotFoundError):
        MDP.load(path)
    MDP.load(DATA / "model.csv").save(path)
    for content in path.read_bytes()[:-40], (DATA / "model.csv").read_bytes(), b"":
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"m\..*(damaged|cannot read|empty)"):
            MDP.load(path)


def test_small_files_that_unpack_past_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_UNPACKED_BYTES", 2**20)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 2**20)
    monkeypatch.setattr(parquet, "MAX_ROWS", 1000)
    (tmp_path / "m.csv.gz").write_bytes(gzip.compress(bytes(2**21)))
    with zipfile.ZipFile(tmp_path / "m.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet", bytes(2**21))
    pq.write_table(pa.table({"state": pa.nulls(1001)}), tmp_path / "m.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="past the limit"):
            MDP.load(path)
    with pytest.raises(ValueError, match="a workbook holds 1,048,576 rows"):
        write_table(pd.DataFrame({"a": np.zeros(2**20)}), tmp_path / "big.xlsx")


def test_tables_are_known_by_their_suffix():
    assert all(map(is_table, ["a.csv", "A.TSV", "a.b.csv.gz", Path("a.parquet"), "a.xlsx"]))
    assert not any(map(is_table, ["a.npz", "a.txt", "a.gz", "a.csv/b", "csv", "Taxi-v4"]))


def test_plain_arrays_point_to_from_arrays(tmp_path):
    np.savez(tmp_path / "m.npz", P=np.ones((1, 1, 1)), R=np.ones(1))
    with pytest.raises(ValueError, match=r"plain arrays \(P, R\).*from_arrays"):
        MDP.load(tmp_path / "m.npz")


@pytest.mark.parametrize(("rows", "cause"), [("S.#G", "no goal can be reached"), ("S..", "it has no goal")])
def test_a_map_with_no_way_out(file, rows, cause):
    with pytest.raises(ValueError, match=cause):
        rl.solve(MDP.load(file(rows, "map.txt")))
    assert rl.solve(MDP.load(file(rows, "map.txt")), gamma=0.5).value == pytest.approx(-2)


def test_making_an_environment_loads_no_library_for_tables():
    code = (
        "import sys, gymnasium as gym, rl_envs, rl_agents.problems\n"
        "env = gym.make('Watermelon-v0'); env.reset(); env.step(0)\n"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=DATA.parents[1])

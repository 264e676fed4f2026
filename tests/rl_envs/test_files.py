import io
import json
import os
import random
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from rl_envs import MDP
from rl_envs.files import archive, tables
from rl_envs.files.atomic import replacing
from rl_envs.registry import CATALOGUE

DATA = Path(__file__).parents[1] / "data"
CLEAN = (DATA / "model.csv").read_text()
HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="model.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return MDP.load(tmp_path / name, **options)

    return load


def assert_same(a, b):
    assert (list(a.states), list(a.actions), a.gamma, a.layout) == (
        list(b.states),
        list(b.actions),
        b.gamma,
        b.layout,
    )
    assert all(map(np.array_equal, (*a.outcomes, a.start, a.mask), (*b.outcomes, b.start, b.mask)))


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("name", ["model.csv", "model.npz", "../../examples/watermelon.csv"])
def test_stored_models_still_open(name):
    wanted = gym.make("Watermelon-v0").unwrapped.mdp.replace(layout=None)
    assert_same(MDP.load(DATA / name, gamma=0.9, layout=None), wanted)


def test_a_stored_map_takes_the_arguments_of_a_grid(load):
    wanted = gym.make("GridWorld-v0", layout=["S.#", ".HG"], slip=0.2).unwrapped.mdp
    assert_same(MDP.load(DATA / "map.txt", slip=0.2), wanted)
    assert_same(load("\ufeff\r\nS.# \r\n \r\n.HG", "MAP.TXT", slip=0.2), wanted)
    with pytest.raises(ValueError, match=r"map.txt: layout row 1, column 2"):
        load("S..\n..?", "map.txt")


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
AS_PEOPLE_SAVE_IT = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "decimal commas and percent": SEMICOLONS.replace("0,4", "40,0 %"),
    "quoted decimal commas": CLEAN.replace("0.4", '"0,4"'),
    "tabs": CLEAN.replace(",", "\t"),
    "headings": CLEAN.replace("state,action,next_state,probability", " STATE,Action ,Next State,Prob"),
    "column order": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "extra column": each_line(lambda line: f'"a, é note",{line}'),
    "trailing separators": CLEAN.replace("e\n", "e,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "title": '\ufeff"My melons,\nby state"\nsep=,\n\n' + CLEAN,
    "percent": CLEAN.replace("0.4", "40%"),
    "fraction": CLEAN.replace("0.4", "2/5"),
    "minus sign": CLEAN.replace("-", "−"),
    "TRUE": CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
    "yes": CLEAN.replace("true", "Yes").replace("false", ""),
    "1": CLEAN.replace("true", "1").replace("false", "0"),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_files_as_people_save_them(load, name):
    assert_same(load(AS_PEOPLE_SAVE_IT[name]), load(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n1,2\n", "The headings are 'a', 'b'.*columns="),
        (HEADER, "no rows"),
        (CLEAN.replace("reward", "pay"), "no column 'reward'"),
        (CLEAN.replace("terminated", "termianted"), "rename 'termianted'"),
        (CLEAN.replace("terminated", "done"), "rename 'done'"),
        (CLEAN.replace("terminated", "Reward"), "two columns named 'reward'"),
        ("Title\n\n" + HEADER + "\na,go,a,1,lots\n", "row 5: reward 'lots' is not a number"),
        (HEADER + "a,go,a,1,\n", "row 2: reward must be a finite number"),
        (HEADER + "a,go,a,1,inf\n", "row 2: reward must be a finite number"),
        (HEADER + "a,go,a,1/0,1\n", "row 2: probability '1/0'"),
        (HEADER + "a,go,a,100,1\n", "row 2: probability must be from 0 to 1"),
        (HEADER + "a,go,a,1,0\n,go,a,1,0\n", "row 3: state is empty"),
        (HEADER + "a,go,,1,0\n", "row 2: next_state is empty"),
        (HEADER + "a,go,a,1,2,5\n", "row 2: there are more cells"),
        (HEADER + "a,go,a,0,2\n" * 300 + "a,go,a,1,2,5\n", "row 302: there are more cells"),
        (HEADER + 'a,go,a,1,"1,250"\n', "row 2: reward '1,250' may be thousands"),
        (SEMICOLONS.replace("-100", "-1.000"), "row 9: reward '-1.000' may be thousands"),
        (CLEAN.replace("true", "maybe"), "row 9: terminated 'maybe'"),
        (CLEAN.replace("0.6", "0.5", 1), "model.csv: state 'healthy', action 'water'.*0.9"),
        (CLEAN.replace(",dry", ",dyr", 1), "did you mean 'dry'"),
        (CLEAN.replace("\ndry", "\nDry", 1), "row 7: the state 'dry' looks like 'Dry' in row 6"),
        (CLEAN.replace("water", "water\u200b", 1), "the action 'water' looks like"),
        (HEADER + "1,go,1.0,1,0\n", "'1.0' looks like '1'"),
        (HEADER.replace("\n", ",gamma\n") + "a,x,a,1,0,0.9\na,y,a,1,0,0.8\n", "row 3: gamma is 0.8"),
        (CLEAN.replace("dry", "干").encode("gbk"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ((HEADER + "a,go,a,0,2\n" * 20_000 + "é,go,a,1,0\n").encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_a_faulty_table_gets_its_row_and_cause(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


@pytest.mark.parametrize("last", ["x", "a label that is longer than any above it", "长" * 100])
def test_labels_stay_text(load, last):
    labels = ["NA", "None", "007", "7", "nan", "TRUE", "健康", "a", "A", *map("s{}".format, range(300)), last]
    assert load(HEADER + "".join(f"{x},null,{x},1,0\n" for x in labels)).states == tuple(labels)


def test_labels_that_look_alike_can_be_kept_apart(load):
    assert load(HEADER + "xO,go,Xo,1,0\nXo,go,xO,1,0\n", exact_labels=True).states == ("xO", "Xo")


def test_a_number_names_the_state_with_that_label(load):
    mdp = load(HEADER + "2,go,1,1,0\n1,go,0,1,0\n", start=1, terminal=[0])
    assert (mdp.states, mdp.start.tolist(), mdp.terminal.tolist()) == (("0", "1", "2"), [0, 1, 0], [1, 0, 0])
    assert load(HEADER + "2,go,0,1,0\n0,go,2,1,0\n", states=[0, 2]).states == ("0", "2")


def test_a_terminated_row_needs_no_next_state(load):
    assert load(CLEAN.replace("withered", "")).states == ("healthy", "dry", "overwatered", "(end)")


@pytest.mark.parametrize("name", sorted(set(CATALOGUE) - {"CarRental-v0"}))
def test_the_catalogue_survives_saving(tmp_path, name):
    mdp = gym.make(name).unwrapped.mdp
    mdp.save(tmp_path / "model.npz")
    assert_same(MDP.load(tmp_path / "model.npz"), mdp)

    mdp.save(tmp_path / "model.tsv")
    texts = {"states": list(map(str, mdp.states)), "actions": list(map(str, mdp.actions))}
    found = MDP.load(tmp_path / "model.tsv")
    assert_same(found, mdp.replace(**texts, layout=None))


def test_an_archive_keeps_the_types_of_labels(tmp_path):
    labels = [1, "1", 1.5, None, ("a", (2, 3)), frozenset([4]), np.int64(9)]
    MDP.from_transitions([(x, True, x, 1, 0) for x in labels]).save(tmp_path / "m.npz")
    assert MDP.load(tmp_path / "m.npz").states == tuple(labels)
    with pytest.raises(ValueError, match="would be the same as 1"):
        MDP.load(tmp_path / "m.npz").save(tmp_path / "m.csv")
    with pytest.raises(TypeError, match="cannot save the label"):
        MDP.from_transitions([(int, 0, int, 1, 0)]).save(tmp_path / "m.npz")
    assert os.listdir(tmp_path) == ["m.npz"]


def test_text_is_never_written_as_a_formula(tmp_path):
    labels = ["=1+1", "+a", "-a", "-1+1", "@a", "'=b", "'c", "-1", 'x,"y"', "a\rb", "[red]"]
    MDP.from_transitions([(x, x, x, 1, -1) for x in labels]).save(tmp_path / "m.csv")
    written = pd.read_csv(tmp_path / "m.csv", dtype=str)
    assert written.state.tolist() == ["'" + x for x in labels[:6]] + labels[6:]
    assert MDP.load(tmp_path / "m.csv").states == tuple(labels)

    frame = pd.DataFrame({"=a": ["=1", None], "b": [-1.5, 2], "c": [" =1", 3]})
    tables.write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=a,b,c\n'=1,-1.5,' =1\n,2.0,3\n"
    assert frame.iloc[0, 0] == "=1"


def test_unknown_suffixes_and_large_files_are_refused(tmp_path, load):
    with pytest.raises(ValueError, match=r"\.csv"):
        load(CLEAN, "model.ods")
    with pytest.raises(ValueError, match=r"\.npz"):
        load(CLEAN).save(tmp_path / "model")
    for name in "big.csv", "big.txt":
        with (tmp_path / name).open("wb") as file:
            file.truncate(tables.MAX_BYTES + 1)
        with pytest.raises(ValueError, match="past the limit"):
            MDP.load(tmp_path / name)
        (tmp_path / name).unlink()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_text()) == (["kept.txt"], "old")
    with pytest.raises(FileNotFoundError, match=r"missing.a\.txt"), replacing(tmp_path / "missing" / "a.txt"):
        pass


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_replacing_keeps_permissions_and_links(tmp_path):
    ordinary, new, private, link = (tmp_path / name for name in "abcd")
    ordinary.touch()
    private.touch(0o600)
    link.symlink_to(private)
    for path in new, link:
        with replacing(path) as temporary:
            temporary.write_text("new")
    assert new.stat().st_mode == ordinary.stat().st_mode
    assert (link.is_symlink(), private.read_text(), private.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_an_archive_says_what_it_is(tmp_path):
    path = tmp_path / "saved"
    archive.write(path, "agent", 2, {"seed": 2**100}, {"Q": np.eye(2), "file": np.float64(1)})
    header, arrays = archive.read(path, "agent", 3)
    assert (header, arrays["Q"].tolist(), arrays["file"]) == ({"seed": 2**100}, [[1, 0], [0, 1]], 1)
    with np.load(path) as plain:
        assert plain["Q"].shape == (2, 2)
    with pytest.raises(ValueError, match="holds a saved agent, not a saved model"):
        archive.read(path, "model", 2)
    with pytest.raises(ValueError, match="newer"):
        archive.read(path, "agent", 1)


def test_an_archive_is_not_trusted(tmp_path):
    path = tmp_path / "a.npz"

    def read(member, claimed=None):
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("header.json", json.dumps({"kind": "model", "version": 1, "header": {}}))
            file.writestr("x.npy", member.getvalue())
            file.filelist[-1].file_size = claimed or file.filelist[-1].file_size
        archive.read(path, "model", 1)

    huge, pickled = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    np.save(pickled, np.array([{}]))
    with pytest.raises(ValueError, match="claims 8,000,000,000,000 bytes"):
        read(huge)
    with pytest.raises(ValueError, match="past the limit of 8 GiB"):
        read(huge, claimed=8 * 10**12)
    with pytest.raises(ValueError, match="damaged"):
        read(pickled)


def test_damage_to_any_byte_is_noticed_or_harmless(load):
    whole, rng = (DATA / "model.npz").read_bytes(), random.Random(0)
    wanted = load(whole, "m.npz")
    for at in rng.sample(range(len(whole)), 300):
        with pytest.raises(ValueError, match="damaged"):
            load(whole[:at], "m.npz")
        try:
            found = load(whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :], "m.npz")
        except ValueError as error:
            assert "m.npz" in str(error)
        else:
            assert_same(found, wanted)


@pytest.mark.parametrize(
    ("name", "value"),
    [("next_state", [4] * 14), ("offsets", [0] * 8 + [10**12]), ("reward", [1.0]), ("mask", [True])],
)
def test_a_saved_model_is_checked_again(tmp_path, name, value):
    header, arrays = archive.read(DATA / "model.npz", "model", 1)
    archive.write(tmp_path / "m.npz", "model", 1, header, arrays | {name: np.array(value)})
    with pytest.raises(ValueError, match="damaged"):
        MDP.load(tmp_path / "m.npz")

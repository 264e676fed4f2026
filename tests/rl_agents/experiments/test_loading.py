"""`Results.load` opens whatever any release wrote."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rl_agents as rl

STORED = Path(__file__).parents[2] / "data" / "experiments-format-1"
VALUES = json.loads((STORED / "values.json").read_text())


def assert_same(found, expected):
    assert_frame_equal(found.frame, expected.frame, check_exact=True)
    assert_frame_equal(found.bias_variance, expected.bias_variance, check_exact=True)
    assert (found.settings, found.optimum) == (expected.settings, expected.optimum)
    assert repr(found.variants) == repr(expected.variants)


@pytest.mark.parametrize("batches", [True, False])
@pytest.mark.parametrize("name", VALUES)
def test_format_1_gives_what_the_release_held(tmp_path, name, batches):
    shutil.copytree(
        STORED / name, tmp_path / "old", ignore=None if batches else shutil.ignore_patterns("runs")
    )
    results, held = rl.Results.load(tmp_path / "old"), VALUES[name]
    assert_frame_equal(results.frame, pd.DataFrame(held["frame"]), check_exact=True)
    assert_frame_equal(results.summary().reset_index(), pd.DataFrame(held["summary"]))
    assert results.optimum == held["optimum"]
    variants = {
        k: [family, {p: repr(v) for p, v in own.items()}] for k, (family, own) in results.variants.items()
    }
    assert json.dumps(variants) == json.dumps(held["variants"])
    assert results.settings == json.loads((STORED / name / "experiment.json").read_text())["settings"]
    if held["bias_variance"]:
        expected = pd.DataFrame(held["bias_variance"])
        if not batches:
            expected.loc[expected["episode"] < 10, ["bias", "variance"]] = np.nan
            assert results.summary(average=True)["bias"].isna().all()
        assert_frame_equal(results.bias_variance, expected)
    results.save(tmp_path / "new")  # which takes the differences and draws the plots
    assert (tmp_path / "new" / "study.png").exists() == bool(held["variants"])
    assert_same(rl.Results.load(tmp_path / "new"), results)


def test_format_1_is_never_added_to(tmp_path):
    old = shutil.copytree(STORED / "no_model", tmp_path / "old")
    with pytest.raises(FileExistsError, match=r"earlier release.*Results\.load"):
        rl.compare("Blackjack-v1", {"Q": rl.QLearning}, steps=50, seeds=2, checkpoints=2, out=old)
    with pytest.raises(FileExistsError, match="earlier release"):
        rl.Results.load(old).save(old)


def test_an_unfinished_folder_of_format_1_gives_its_finished_agents(tmp_path):
    old = shutil.copytree(
        STORED / "control", tmp_path / "old", ignore=shutil.ignore_patterns("*.csv", "*3-batch1*")
    )
    with pytest.warns(UserWarning, match=r"lacks 'QLearning alpha=0\.5'"):
        assert rl.Results.load(old).summary()["gap"].tolist() == VALUES["control"]["summary"]["gap"][:3]
    shutil.rmtree(old / "runs")
    with pytest.raises(ValueError, match="unfinished"):
        rl.Results.load(old)


def test_format_2_keeps_everything(tmp_path):
    agents = dict.fromkeys(["=1+1", " 007", "NA", "", "瓜\r\n"], rl.QLearning)
    agents |= rl.grid(rl.TDLambda, trace=["replacing"], offline=[True], alpha=[0.1, rl.Harmonic(5)])
    agents |= rl.grid(rl.MonteCarlo, horizon=[None, 3], explore=[rl.EpsilonGreedy(rl.Linear(1, 0, 9))])
    results = rl.compare("Watermelon-v0", agents, steps=20, seeds=[4, 2], checkpoints=2, out=tmp_path / "a")
    results.save(tmp_path / "b")
    for name in "ab":
        assert_same(rl.Results.load(tmp_path / name), results)


def test_what_cannot_be_opened_says_why(tmp_path):
    load = partial(rl.Results.load, tmp_path)
    with pytest.raises(FileNotFoundError, match="not an experiment's folder"):
        load()
    rl.compare("Watermelon-v0", {"Q": rl.QLearning}, steps=4, seeds=2, out=tmp_path, command="melon x")
    (tmp_path / "results.npz").write_bytes(b"")
    with pytest.raises(ValueError, match=r"damaged.*repeat `melon x`"):
        load()
    for text, message in ('{"format": 3, "versions": {}}', "upgrade"), ("[]", "damaged"):
        (tmp_path / "experiment.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            load()

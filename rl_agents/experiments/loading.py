"""Open an experiment's folder, whichever release wrote it.

Format 1 has no file of the results as a whole. They are put together from its batches, or from its CSV
tables where `Results.save` wrote no batches.
"""

import itertools
import re
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from rl_agents.experiments import folder
from rl_agents.experiments.describing import digest
from rl_agents.experiments.frames import COUNTS, MEASURES, Fields, gathered
from rl_agents.experiments.scoring import Columns, Scorer
from rl_agents.experiments.variants import Variants, from_text, setting
from rl_envs.files import archive
from rl_envs.registry import CATALOGUE

GUARD = re.compile(r"^'(?='*(\s*[=+\-@]|[\t\r]))")  # what format 1 put before text that looks like a formula


def load(given: str | PathLike[str]) -> Fields:
    path = Path(given).expanduser()
    record = folder.read_record(path)
    if record["format"] == 1:
        return _format_1(path, record["settings"])
    repeat = f"`{record['command']}`" if record.get("command") else "the call that made it"
    try:
        return folder.read_results(path, record["settings"])
    except FileNotFoundError:
        raise ValueError(f"the experiment in {path} is unfinished: to finish it, repeat {repeat}") from None
    except ValueError as error:
        raise ValueError(f"{error}. To write it again, repeat {repeat}") from None


def _format_1(path: Path, settings: dict[str, Any]) -> Fields:
    runs = {name: _batches(path, number, settings) for number, name in enumerate(settings["agents"])}
    if not (path / "results.csv").exists():
        return _finished_agents(path, settings, runs)
    try:
        tables = _rows_by_agent(path, settings)
        variants = _variants(tables, settings)
        by_agent = [runs[name] or [_columns(tables[name], settings)] for name in runs]
    except (ValueError, KeyError) as error:
        raise ValueError(f"{path / 'results.csv'} is damaged or has been edited: {error}") from None
    frame, _, optimum, bias_variance, _ = gathered(by_agent, settings, variants)
    if not all(runs.values()):
        bias_variance = _with_last_bias(bias_variance, path, settings)
        if optimum is None and "gap" in frame:
            optimum = _solved_again(settings)
    return frame, settings, optimum, bias_variance, variants


def _batches(path: Path, agent: int, settings: dict[str, Any]) -> list[Columns]:
    """All of an agent's batches, or none if one is missing or damaged."""
    found: list[Columns] = []
    while sum(len(columns["step"]) for columns in found) < len(settings["seeds"]):
        try:
            found.append(archive.read(path / "runs" / f"agent{agent}-batch{len(found)}.npz", "runs", 1)[1])
        except (FileNotFoundError, ValueError):
            return []
    return found


def _finished_agents(path: Path, settings: dict[str, Any], runs: dict[str, list[Columns]]) -> Fields:
    """The agents that have all their seeds, since this format cannot be resumed."""
    agents = {name: about for name, about in settings["agents"].items() if runs[name]}
    if not agents:
        raise ValueError(
            f"the experiment in {path} is unfinished, and no agent has all its seeds: run it in a new folder"
        )
    if missing := [repr(name) for name in runs if name not in agents]:
        warnings.warn(f"the experiment in {path} is unfinished: it lacks {', '.join(missing)}", stacklevel=5)
    return gathered([runs[name] for name in agents], settings | {"agents": agents}, {})


def _read_text(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=object, keep_default_na=False)


def _rows_by_agent(path: Path, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Each agent's rows of results.csv, in the order of the seeds and checkpoints."""
    table, unit = _read_text(path / "results.csv"), settings["unit"]
    names = table["agent"].map(lambda text: GUARD.sub("", text))
    table.index = pd.MultiIndex.from_arrays([names, table["seed"].map(int), table[unit].map(int)])
    return {
        name: table.loc[list(itertools.product([name], settings["seeds"], settings["checkpoints"]))]
        for name in settings["agents"]
    }


def _numbers(texts: pd.Series) -> np.ndarray:
    return np.array([float(text or "nan") for text in texts])


def _columns(rows: pd.DataFrame, settings: dict[str, Any]) -> Columns:
    """An agent's rows as one batch."""
    columns = {name: rows[name].map(int).to_numpy() for name in COUNTS}
    for name in MEASURES:
        if name == "return" or (name in rows and (rows[name] != "").any()):
            columns[name] = _numbers(rows[name])
    return {name: values.reshape(len(settings["seeds"]), -1) for name, values in columns.items()}


def _variants(tables: dict[str, pd.DataFrame], settings: dict[str, Any]) -> Variants:
    """A grid's values are the extra columns. An agent's name is the grid's, followed by them in order."""
    variants = {}
    for name, rows in tables.items():
        about, varied = settings["agents"][name], {}
        cells = rows.iloc[0].drop(["agent", "seed", *COUNTS, *MEASURES], errors="ignore")
        for key in sorted(cells.index[cells != ""], key=lambda key: name.rfind(f" {key}=")):
            text = GUARD.sub("", cells[key])
            value = from_text(text)
            # The table has 1.0 for 1 in a column with gaps, and does not tell 1 from "1". The record does.
            varied[key] = about[key] if key in about and about[key] in (value, text) else value
        if varied:
            ending = "".join(f" {setting(*item)}" for item in varied.items())
            if name.endswith(ending):
                family = name.removesuffix(ending)
            else:  # a value that only prints, or an agent that was renamed
                family = name.rpartition(f" {next(iter(varied))}=")[0] or about["class"].split()[0]
            variants[name] = family, varied
    return variants


def _with_last_bias(known: pd.DataFrame, path: Path, settings: dict[str, Any]) -> pd.DataFrame:
    """Without its batches, a predictor has a bias and variance only in the summary of the last checkpoint."""
    if not (path / "summary.csv").exists() or "bias" not in (summary := _read_text(path / "summary.csv")):
        return known
    marks, parts = settings["checkpoints"], []
    for row in summary[summary["bias"] != ""].to_dict("records"):
        name = GUARD.sub("", row["agent"])
        if len(known) and (own := known["agent"] == name).any():
            parts.append(known[own])
        else:
            last = {key: [np.nan] * (len(marks) - 1) + [float(row[key])] for key in ("bias", "variance")}
            parts.append(pd.DataFrame({"agent": name, settings["unit"]: marks} | last))
    return pd.concat(parts, ignore_index=True)


def _solved_again(settings: dict[str, Any]) -> float | None:
    """The optimal value, if the environment is ours or Gymnasium's and its record gives the same model."""
    about, seeds = settings["env"], settings["seeds"]
    spec = gym.registry.get(about["id"])
    if not (spec and (spec.id in CATALOGUE or str(spec.entry_point).startswith("gymnasium.envs.toy_text."))):
        return None
    changes: list[dict[str, int]] = [{}]
    if settings["env_per_seed"]:
        if about["arguments"].get("seed") != seeds[0]:
            return None
        changes = [{"seed": seed} for seed in seeds]
    optima: list[float] = []
    for change in changes:
        try:
            env = gym.make(
                spec.id, max_episode_steps=about["time_limit"] or -1, **about["arguments"] | change
            )
        except (ValueError, TypeError):  # an argument that the record only names, such as an array
            return None
        if (scorer := Scorer.of(env, settings["gamma"])) is None:
            return None
        mdp = scorer.mdp
        if not (optima or settings["model"].endswith(digest(*mdp.outcomes, mdp.start, mdp.mask))):
            return None
        optima.append(scorer.optimum)
    return float(np.resize(optima, len(seeds)).mean())  # over the runs, to round as it did then

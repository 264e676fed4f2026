"""An experiment's folder: what was asked for, the runs finished so far, and at last the results."""

import contextlib
import hashlib
import json
import os
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rl_agents.experiments.fingerprints import UNKNOWN
from rl_agents.experiments.frames import Fields
from rl_agents.experiments.scoring import Columns
from rl_agents.experiments.variants import Variants, from_text
from rl_envs.files import archive
from rl_envs.files.atomic import replacing

FORMAT = 2
RECORD, RESULTS = "experiment.json", "results.npz"
TABLES, PLOTS = ("results.csv", "summary.csv", "differences.csv"), ("curves.png", "study.png", "profile.png")
OUTPUTS = RESULTS, "runs", "envs", *TABLES, *PLOTS
GROWING = "agents", "seeds", "envs", "fingerprints"  # the settings that a later call may add to


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("watermelon-rl", "gymnasium", "numpy", "numba", "scipy", "stable-baselines3", "torch"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def read_record(path: Path) -> dict[str, Any]:
    """The folder's `format`, `settings`, `versions` and `command`."""
    try:
        record = json.loads((path / RECORD).read_text(encoding="utf-8"))
        newer = record["format"] > FORMAT
        if not (newer or ({"agents", "seeds", "checkpoints", "unit"} <= record["settings"].keys())):
            raise ValueError
        record["versions"] = dict(record["versions"])
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{path} is not an experiment's folder: it has no {RECORD}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{path / RECORD} is damaged or not ours") from None
    if newer:
        raise ValueError(
            f"{path} is in format {record['format']}, newer than the {FORMAT} that this release reads: "
            "upgrade watermelon-rl"
        )
    return record


def env_folder(path: Path, name: str) -> Path:
    """Where one of several environments is kept. The digest tells apart names that read alike here."""
    return path / "envs" / (re.sub("[^A-Za-z0-9]+", "-", name)[-40:] + "-" + _digest(name)[:8])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


class Folder:
    """Claims `path` for one experiment, and refuses a folder that holds another.

    The experiment may have more agents, seeds or environments than the folder. The record changes only
    with the results, so an addition that fails or is given up leaves the folder as it was.
    """

    def __init__(self, path: Any, settings: dict[str, Any], command: str | None = None) -> None:
        self.path, self.settings = Path(path).expanduser(), settings
        self.record = {"format": FORMAT, "settings": settings, "versions": versions(), "command": command}
        taken = [name for name in OUTPUTS if os.path.lexists(self.path / name)]
        if not (self.path / RECORD).exists():
            if taken:
                raise FileExistsError(
                    f"{self.path} already holds {taken[0]}, but no {RECORD}: choose another folder"
                )
            self._claim()
        self._check_same()

    def _claim(self) -> None:
        """Write the record whole, unless another process has just written its own."""
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / f".{os.urandom(8).hex()}.json"
        try:
            self._write_record(draft)
            with contextlib.suppress(FileExistsError):
                try:
                    os.link(draft, self.path / RECORD)
                except OSError:  # not every file system has links
                    with (self.path / RECORD).open("xb") as file:
                        file.write(draft.read_bytes())
        finally:
            draft.unlink(missing_ok=True)

    def _write_record(self, file: Path) -> None:
        with replacing(file) as temporary:
            temporary.write_text(json.dumps(self.record, indent=2, ensure_ascii=False), encoding="utf-8")

    def _check_same(self) -> dict[str, Any]:
        """Gives the folder's record."""
        old = read_record(self.path)
        if old["format"] < FORMAT:
            raise FileExistsError(
                f"{self.path} is from an earlier release, which scored tied actions differently, so nothing "
                "can be added to it. Open it with Results.load, and choose a new folder for new runs"
            )
        before = old["settings"] | {"release": old["versions"].get("watermelon-rl")}
        now = self.settings | {"release": versions().get("watermelon-rl")}
        if cause := _conflict(before, json.loads(json.dumps(now))):
            raise FileExistsError(
                f"{self.path} holds a different experiment ({cause}): choose a new folder, "
                "or open this one with Results.load"
            )
        return old

    def _owner(self, agent: str) -> str:
        """A digest of all that settles an agent's runs, but for their seeds."""
        shared = {key: value for key, value in self.settings.items() if key not in GROWING}
        marks = self.settings["fingerprints"]
        own = agent, self.settings["agents"][agent], marks["agents"][agent]
        return _digest([shared, marks["env"], marks.get("measures"), own])

    def batches(self, agent: str) -> Iterator[tuple[range, Columns]]:
        """An agent's finished batches, in order and with no overlap, each with its seeds' places.

        One that is damaged, or comes from another experiment, counts as not yet run.
        """
        owner, stop = self._owner(agent), 0
        for file in sorted(self.path.glob(f"runs/agent-{owner}-*.npz")):
            try:
                header, columns = archive.read(file, "runs", FORMAT)
                runs = range(header["first"], header["first"] + len(columns["step"]))
            except (FileNotFoundError, ValueError, KeyError):
                continue
            if runs.start >= stop and header == self._batch_header(owner, runs, columns):
                stop = runs.stop
                yield runs, columns

    def store(self, agent: str, runs: range, columns: Columns) -> None:
        owner = self._owner(agent)
        header = self._batch_header(owner, runs, columns)
        file = self.path / "runs" / f"agent-{owner}-{runs.start:08}-{header['seeds'][:8]}.npz"
        file.parent.mkdir(exist_ok=True)
        archive.write(file, "runs", FORMAT, header, columns)

    def _batch_header(self, owner: str, runs: range, columns: Columns) -> dict[str, Any]:
        seeds = _digest(self.settings["seeds"][runs.start : runs.stop])
        return {"owner": owner, "first": runs.start, "seeds": seeds, "columns": sorted(columns)}

    def store_results(
        self, frame: pd.DataFrame, optimum: float | None, bias_variance: pd.DataFrame, variants: Variants
    ) -> None:
        if self._check_same()["settings"] != self.settings:  # another process may have added to it meanwhile
            self._write_record(self.path / RECORD)
        arrays: Columns = {}
        header = {
            "settings": self.settings,  # so that the two cannot fall out of step
            "frame": _encoded(frame, arrays),
            "optimum": optimum,
            "bias_variance": _encoded(bias_variance, arrays),
            "variants": {
                name: [family, {key: [str(value), isinstance(value, str)] for key, value in varied.items()}]
                for name, (family, varied) in variants.items()
            },
        }
        archive.write(self.path / RESULTS, "results", FORMAT, header, arrays)


def read_results(path: Path, settings: dict[str, Any]) -> Fields:
    header, arrays = archive.read(path / RESULTS, "results", FORMAT)
    variants = {
        name: (family, {key: text if is_text else from_text(text) for key, (text, is_text) in varied.items()})
        for name, (family, varied) in header["variants"].items()
    }
    frame, bias_variance = (_decoded(header[name], arrays) for name in ("frame", "bias_variance"))
    return frame, header.get("settings", settings), header["optimum"], bias_variance, variants


def _conflict(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Why the settings `now` are neither those from `before` nor an addition to them."""
    changed = [key for key in now | before if key not in GROWING and before.get(key) != now.get(key)]
    if changed or ("envs" in before) != ("envs" in now):
        return f"other {', '.join(changed or ['envs'])}".replace("checkpoints", "checkpoints or budget")
    if now["seeds"][: len(before["seeds"])] != before["seeds"]:
        return f"it has {len(before['seeds']):,} seeds, and more can only follow those"
    for key in "agents", "envs":
        if missing := [repr(name) for name in before.get(key, ()) if name not in now[key]]:
            return f"it also has {', '.join(missing)}, whose results would be lost"
    if "envs" in before:  # the folder of each checks the rest
        return None
    for name, about in before["agents"].items():
        if about != now["agents"][name]:
            return f"the agent {name!r} has other settings, and needs a new name"
    old, new = before.get("fingerprints"), now.get("fingerprints")
    if not (old and new):
        return None if old == new else "other code or data"
    pairs = {f"the agent {name!r}": (mark, new["agents"][name]) for name, mark in old["agents"].items()}
    pairs["the environment"] = old["env"], new["env"]
    pairs["a measure"] = old.get("measures", ""), new.get("measures", "")
    return next((_change(what, marks) for what, marks in pairs.items() if marks[0] != marks[1]), None)


def _change(what: str, marks: tuple[str, str]) -> str:
    """Where the settings read the same, and the fingerprints differ."""
    for mark in marks:
        if mark.startswith(UNKNOWN):
            return f"or may do: there is no telling whether {what} is the same, as {mark.split(' ', 2)[2]}"
    return f"{what} has other settings or code, or reads other data"


def _encoded(table: pd.DataFrame, arrays: Columns) -> list[dict[str, Any]]:
    """The table's columns as JSON. Their numbers, or the codes of their texts, are added to `arrays`."""
    columns = []
    for name, values in table.items():
        column = {"name": name, "array": f"column{len(arrays)}", "type": str(values.dtype)}
        if values.dtype.kind not in "biuf":
            values, labels = pd.factorize(values)
            column["labels"] = labels.tolist()
        arrays[column["array"]] = np.asarray(values)
        columns.append(column)
    return columns


def _decoded(columns: list[dict[str, Any]], arrays: Columns) -> pd.DataFrame:
    table = {}
    for column in columns:
        values = arrays[column["array"]]
        if "labels" in column:
            values = np.array([*column["labels"], np.nan], object)[values]  # the code -1 is a missing value
        table[column["name"]] = pd.Series(values, dtype=object if column["type"] == "object" else None)
    return pd.DataFrame(table) if table else pd.DataFrame()

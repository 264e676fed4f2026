"""An experiment's folder: what was asked for, the runs finished so far, and at last the results."""

import contextlib
import hashlib
import json
import os
import platform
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
OUTPUTS = RESULTS, "runs", "results.csv", "summary.csv", "differences.csv", "curves.png", "study.png"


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


def batch_file(path: Path, key: tuple[int, int]) -> Path:
    return path / "runs" / "agent{}-batch{}.npz".format(*key)


class Folder:
    """Claims `path` for one experiment, and refuses a folder that holds another."""

    def __init__(self, path: Any, settings: dict[str, Any], command: str | None = None) -> None:
        self.path, self.settings = Path(path).expanduser(), settings
        self.owner = hashlib.sha256(json.dumps(settings).encode()).hexdigest()
        taken = [name for name in OUTPUTS if os.path.lexists(self.path / name)]
        if not (self.path / RECORD).exists():
            if taken:
                raise FileExistsError(
                    f"{self.path} already holds {taken[0]}, but no {RECORD}: choose another folder"
                )
            self._claim({"format": FORMAT, "settings": settings, "versions": versions(), "command": command})
        self._check_same()

    def _claim(self, record: dict[str, Any]) -> None:
        """Write the record whole, unless another process has just written its own."""
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / f".{os.urandom(8).hex()}.json"
        try:
            with replacing(draft) as temporary:
                temporary.write_text(json.dumps(record, indent=2, ensure_ascii=False), encoding="utf-8")
            with contextlib.suppress(FileExistsError):
                try:
                    os.link(draft, self.path / RECORD)
                except OSError:  # not every file system has links
                    with (self.path / RECORD).open("xb") as file:
                        file.write(draft.read_bytes())
        finally:
            draft.unlink(missing_ok=True)

    def _check_same(self) -> None:
        old = read_record(self.path)
        if old["format"] < FORMAT:
            raise FileExistsError(
                f"{self.path} is from an earlier release, which scored tied actions differently, so nothing "
                "can be added to it. Open it with Results.load, and choose a new folder for new runs"
            )
        before = old["settings"] | {"release": old["versions"].get("watermelon-rl")}
        now = self.settings | {"release": versions().get("watermelon-rl")}
        changed = [name for name in now | before if json.dumps(before.get(name)) != json.dumps(now.get(name))]
        if changed:
            named = ", ".join(name for name in changed if name != "fingerprints")
            marks = before.get("fingerprints"), now.get("fingerprints")
            cause = f"other {named}" if named else _change(*marks)
            raise FileExistsError(
                f"{self.path} holds a different experiment ({cause}): choose a new folder, "
                "or open this one with Results.load"
            )

    def load(self, key: tuple[int, int]) -> Columns | None:
        """A finished batch. One that is damaged, or comes from another folder, counts as not yet run."""
        try:
            header, columns = archive.read(batch_file(self.path, key), "runs", FORMAT)
        except (FileNotFoundError, ValueError):
            return None
        return columns if header == self._batch_header(key, columns) else None

    def store(self, key: tuple[int, int], columns: Columns) -> None:
        (file := batch_file(self.path, key)).parent.mkdir(exist_ok=True)
        archive.write(file, "runs", FORMAT, self._batch_header(key, columns), columns)

    def _batch_header(self, key: tuple[int, int], columns: Columns) -> dict[str, Any]:
        return {"experiment": self.owner, "batch": list(key), "columns": sorted(columns)}

    def store_results(
        self, frame: pd.DataFrame, optimum: float | None, bias_variance: pd.DataFrame, variants: Variants
    ) -> None:
        arrays: Columns = {}
        header = {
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
    return frame, settings, header["optimum"], bias_variance, variants


def _change(before: Any, now: Any) -> str:
    """Which fingerprint differs, where the settings read the same."""
    if not (before and now):
        return "other code or data"
    pairs = {f"the agent {name!r}": (before["agents"][name], mark) for name, mark in now["agents"].items()}
    pairs["the environment"] = before["env"], now["env"]
    what, marks = next((what, marks) for what, marks in pairs.items() if marks[0] != marks[1])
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

"""Models as tables, grid maps and archives."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from rl_envs import layouts
from rl_envs.files import archive, cells
from rl_envs.files.atomic import FileName
from rl_envs.files.headings import Columns, Headings
from rl_envs.files.tables import FORMATS, frame_table, is_table, label_column, read_table, write_table
from rl_envs.mdp import MDP
from rl_envs.model import constructors
from rl_envs.model.constructors import Arguments
from rl_envs.model.labels import Coordinates, Labels, in_order
from rl_envs.model.outcomes import Outcomes
from rl_envs.model.rounding import TOLERANCE

if TYPE_CHECKING:
    from rl_envs.files.columns import Table

Model = TypeVar("Model", bound=MDP)
VERSION = 1
MAX_MAP_BYTES = 2**27
INDICES = "state_index", "action_index"  # these keep the order of labels in a saved model
COLUMNS = Columns(
    required=("state", "action", "next_state", "probability", "reward"),
    optional=("terminated", "reward_spread", "start_probability", "gamma", *INDICES),
    numbers=("probability", "reward", "reward_spread", "start_probability", "gamma", *INDICES),
)


def load(
    path: FileName,
    headings: Headings,
    encoding: str | None,
    sheet: str | None,
    exact: bool,
    sort: bool,
    options: Arguments,
) -> MDP:
    if is_table(path):
        table = read_table(path, COLUMNS, headings, encoding, sheet)
        return _from_table(MDP, table, exact, sort, options)
    if (suffix := Path(path).suffix.lower()) not in (".npz", ".txt"):
        raise ValueError(f"cannot load {path}: a model is a table ({FORMATS}), a .txt map or an .npz file")
    if headings or sheet is not None:
        raise ValueError(f"{path} is not a table ({FORMATS}), so it has no columns or sheets")
    return _read_archive(path, options) if suffix == ".npz" else _read_map(path, encoding, options)


def save(mdp: MDP, path: FileName) -> None:
    if is_table(path):
        _write_table(mdp, path)
    elif Path(path).suffix.lower() == ".npz":
        _write_archive(mdp, path)
    else:
        raise ValueError(f"cannot save {path}: the name must end in .npz, {FORMATS}")


def from_frame(kind: type[Model], frame: Any, headings: Headings, sort: bool, options: Arguments) -> Model:
    if not headings and list(getattr(frame, "columns", [None])) in (list(range(n)) for n in (5, 6, 7)):
        frame = frame.set_axis(constructors.COLUMNS[: frame.shape[1]], axis=1)  # it has no headings
    return _from_table(kind, frame_table(frame, COLUMNS, headings), True, sort, options)


def _from_table(kind: type[Model], table: "Table", exact: bool, sort: bool, options: Arguments) -> Model:
    terminated, options = table.flags("terminated"), dict(options)
    states, state, next_state = table.states(terminated, exact, options.get("states"), sort)
    actions, action = table.labels("action", exact, options.pop("actions", None), sort)
    spread = table.numbers("reward_spread", 0, blank=0) if "reward_spread" in table else 0.0
    amounts = table.numbers("probability", 0, 1 + TOLERANCE), table.numbers("reward")
    if options.get("states") is not None:
        options["states"] = states
    if table.text:
        options |= {name: _spelled(name, options.get(name), states) for name in ("start", "terminal")}
    if options.get("gamma") is None:
        options["gamma"] = _stated(table, "gamma", np.zeros_like(state)).get(0)
    if options.get("start") is None and (start := _stated(table, "start_probability", state)):
        options["start"] = {states[number]: share for number, share in start.items()}
    columns = state, action, next_state, *amounts, terminated, spread
    try:
        return kind.from_outcomes(**constructors.listed(columns, states, actions, False, options))
    except ValueError as error:
        raise ValueError(f"{table.source}: {error}") from None


def _stated(table: "Table", name: str, owner: np.ndarray) -> dict[int, float]:
    """Each owner's value from a column that may give it in any of the owner's rows."""
    if name not in table:
        return {}
    values = table.numbers(name, 0, 1, blank=np.nan)
    stated: dict[int, float] = {}
    for row in np.flatnonzero(~np.isnan(values)):
        if (earlier := stated.setdefault(int(owner[row]), float(values[row]))) != values[row]:
            raise table.error(row, f"{name} is {values[row]:g}, but an earlier row says {earlier:g}")
    return stated


def _spelled(name: str, given: Any, states: Labels) -> Any:
    """A file's labels are text, so `start=3` means the state "3" and never the fourth."""
    if given is None or (hasattr(given, "iloc") and (name == "start" or given.dtype.kind == "b")):
        return given
    if isinstance(given, Mapping):
        return dict(zip(cells.spelled(given, states), given.values(), strict=True))
    if isinstance(given, str | tuple) or not isinstance(given, Iterable):
        (label,) = cells.spelled([given], states)
        if label in states or not isinstance(given, tuple):
            return label
    listed = list(given)
    by_position = name == "start" or all(isinstance(x, bool | np.bool_) for x in listed)
    return listed if by_position else cells.spelled(listed, states)


def _write_table(mdp: MDP, path: FileName) -> None:
    import pandas as pd

    table = mdp.outcomes
    state, action = np.divmod(mdp.outcome_pairs(), mdp.n_actions)
    frame = pd.DataFrame({"state": label_column("state", mdp.states, state)})
    frame["action"] = label_column("action", mdp.actions, action)
    frame["next_state"] = label_column("state", mdp.states, table.next_state)
    frame = frame.assign(probability=table.probability, reward=table.reward, terminated=table.terminated)
    if len(table.spread):
        frame["reward_spread"] = table.spread
    if mdp.start[0] != 1:
        starts = np.flatnonzero(mdp.start)
        frame["start_probability"] = pd.Series(mdp.start[starts], table.offsets[starts * mdp.n_actions])
    if mdp.gamma is not None:
        frame["gamma"] = pd.Series([mdp.gamma])
    for kind, numbers in ("state", state), ("action", action):
        if not _reads_back(frame[kind].unique().tolist(), frame[kind].cat.categories.tolist()):
            frame[f"{kind}_index"] = numbers
    write_table(frame, path)


def _reads_back(as_they_appear: list[str], labels: list[str]) -> bool:
    """Whether a reader would put the labels in their order, and take none for another's misspelling."""
    return list(in_order(as_they_appear)) == labels and len(set(map(cells.look, labels))) == len(labels)


def _read_map(path: FileName, encoding: str | None, options: Arguments) -> MDP:
    from rl_envs.catalogue.grids import grid_world

    file = Path(path).expanduser()
    if file.stat().st_size > MAX_MAP_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_MAP_BYTES >> 20} MiB for a map")
    try:
        lines = file.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff").splitlines()
        return grid_world(layout=[line for line in lines if line.strip()], **options)
    except (LookupError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _write_archive(mdp: MDP, path: FileName) -> None:
    labels = {"states": _labels_to_json(mdp.states), "actions": _labels_to_json(mdp.actions)}
    header = labels | {"gamma": mdp.gamma, "layout": layouts.to_json(mdp.layout)}
    arrays = mdp.outcomes._asdict() | {"start": mdp.start, "mask": mdp.mask}
    archive.write(path, "model", VERSION, header, arrays)


def _read_archive(path: FileName, options: Arguments) -> MDP:
    try:
        header, arrays = archive.read(path, "model", VERSION)
    except archive.PlainArrays as error:
        raise ValueError(f"{error}: open it with numpy.load, and call MDP.from_arrays(P, R)") from None
    # Compiled code trusts a model's indices, so the file goes through every check that a new model does.
    try:
        offsets, probability, next_state, reward, terminated, spread = (arrays[x] for x in Outcomes._fields)
        states, actions = _labels_from_json(header["states"]), _labels_from_json(header["actions"])
        mask, counts = arrays["mask"], np.diff(offsets)
        fits = ((counts >= 0) & (counts <= len(reward))).all() and counts.sum() == len(reward)
        columns = probability, next_state, reward, terminated, spread if len(spread) else reward
        if (
            not fits
            or mask.shape != (len(states), len(actions))
            or {c.shape for c in columns} != {(len(reward),)}
        ):
            raise ValueError("its arrays do not fit together")
        state, action = np.divmod(np.repeat(np.arange(mask.size), counts), len(actions))
        mdp = MDP.from_outcomes(
            *(state, action, next_state, probability, reward, terminated, spread if len(spread) else 0.0),
            states=states,
            actions=actions,
            gamma=header["gamma"],
            start=arrays["start"],
            mask=mask,
            layout=layouts.from_json(header["layout"]),
        )
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return mdp.replace(**options) if options else mdp


def _labels_to_json(labels: Labels) -> dict[str, Any]:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    if isinstance(labels, Coordinates):
        return {"cells": list(map(int, labels.shape))}
    return {"labels": list(map(_label_to_json, labels))}


def _label_to_json(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple):
        return list(map(_label_to_json, label))
    if isinstance(label, frozenset):
        return {"set": list(map(_label_to_json, label))}
    if label is None or isinstance(label, (str, int, float)):
        return label
    raise TypeError(
        f"cannot save the label {label!r}: use text, numbers, None, or tuples or frozensets of those, "
        "such as with mdp.replace(states=map(str, mdp.states))"
    )


def _labels_from_json(value: dict[str, Any]) -> Labels:
    if "range" in value:
        return range(*value["range"])
    return Coordinates(tuple(value["cells"])) if "cells" in value else _label_from_json(value["labels"])


def _label_from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset(_label_from_json(value["set"]))
    return tuple(map(_label_from_json, value)) if isinstance(value, list) else value

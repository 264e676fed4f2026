"""Models as .npz archives, which keep everything."""

from typing import Any

import numpy as np

from rl_envs import layouts
from rl_envs.files import archive
from rl_envs.files.atomic import FileName
from rl_envs.model.constructors import Build, Built
from rl_envs.model.labels import Combinations, Coordinates, Labels
from rl_envs.model.outcomes import Outcomes

VERSION = 2  # adds costs and variables. A model with neither is saved as 1, which earlier releases read.


def write(
    path: FileName,
    states: Labels,
    actions: Labels,
    outcomes: Outcomes,
    start: np.ndarray,
    mask: np.ndarray,
    gamma: float | None,
    layout: Any,
    costs: bool,
) -> None:
    labels = {"states": _labels_to_json(states), "actions": _labels_to_json(actions)}
    header = labels | {"gamma": gamma, "layout": layouts.to_json(layout)}
    arrays = outcomes._asdict() | {"start": start, "mask": mask}
    if costs:
        header["costs"] = True
    archive.write(path, "model", VERSION if costs or isinstance(states, Combinations) else 1, header, arrays)


def read(build: Build[Built], path: FileName) -> Built:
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
        costs = header.get("costs", False)
        reward = 0.0 - reward if costs else reward  # the file holds rewards either way
        return build(
            *(state, action, next_state, probability, reward, terminated, spread if len(spread) else 0.0),
            states=states,
            actions=actions,
            gamma=header["gamma"],
            start=arrays["start"],
            mask=mask,
            layout=layouts.from_json(header["layout"]),
            costs=costs,
        )
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _labels_to_json(labels: Labels) -> dict[str, Any]:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    if isinstance(labels, Combinations):
        return {"variables": dict(zip(labels.names, map(_labels_to_json, labels.values), strict=True))}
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
    if "variables" in value:
        return Combinations.of(
            {name: _labels_from_json(own) for name, own in dict(value["variables"]).items()}
        )
    if "range" in value:
        return range(*value["range"])
    return Coordinates(tuple(value["cells"])) if "cells" in value else _label_from_json(value["labels"])


def _label_from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset(_label_from_json(value["set"]))
    return tuple(map(_label_from_json, value)) if isinstance(value, list) else value

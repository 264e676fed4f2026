"""Open a saved agent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rl_agents
from rl_agents.learning import migration
from rl_agents.learning.engine import saving
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.policies.forms import ActionWeights
from rl_envs.files import archive
from rl_envs.files.atomic import FileName
from rl_envs.jit import marked_classes

OTHER_MODEL = "another model. If only the order of numbered labels differs, build the model with sort=False"


def load(path: FileName, env: Env) -> Learner:
    """A saved agent, ready to carry on. If it uses a class of your own, define that first.

    - `path`: a file that a learner's `save` wrote, in this release or any earlier one.
    - `env`: an environment like the one that it was saved on. One of ours is put back where that one was.

    >>> import tempfile, gymnasium as gym, rl_agents as rl, rl_envs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rl.QLearning(gym.make("Watermelon-v0"), seed=0).learn(1000).save(f"{folder}/agent.npz")
    ...     rl.load(f"{folder}/agent.npz", gym.make("Watermelon-v0")).learn(500).steps
    1500
    """
    header, arrays = archive.read(path, "agent", saving.FORMAT)
    # Compiled code trusts the indices in its arrays, so they must be the very ones that it wrote.
    if header.pop("checksum", None) != saving.checksum(header, arrays):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    _check_environment(path, header["environment"], saving.identity(env))
    kind, parameters = _named(header["class"], _subclasses(Learner)), _decoded(header["parameters"], arrays)
    if header["place"]:
        header["place"]["generator"] = _decoded(header["place"]["generator"], arrays)
    if "format" not in header:
        arrays = migration.from_format_1(kind, env, parameters, arrays)
    for name in ("policy", "behaviour") if issubclass(kind, Predictor) else ():
        if isinstance(parameters.get(name), np.ndarray):  # masks that come to light later still apply to it
            parameters[name] = ActionWeights(parameters[name])
    agent = kind(env, **parameters)
    try:
        saving.restore(agent.run, header, arrays)
    except ValueError as error:
        raise ValueError(f"{path} does not fit {kind.__name__} as it is defined now: {error}") from None
    return agent


def _check_environment(path: FileName, saved: dict[str, Any], here: dict[str, Any]) -> None:
    ignored = "id" if saved["model"] else "model"  # a model says more than an id
    for key in saved:
        if key != ignored and saved[key] != here[key]:
            other = f"the {key.replace('_', ' ')} {saved[key]}, not {here[key]}"
            what = OTHER_MODEL if key == "model" else other
            raise ValueError(f"{path} is for another environment, {saved['id']}: it has {what}")


def _decoded(value: Any, arrays: saving.Arrays) -> Any:
    if not isinstance(value, dict):
        return value
    if "dict" in value:
        return {name: _decoded(part, arrays) for name, part in value["dict"].items()}
    if "array" in value:
        return arrays[value["array"]]
    in_order = [_decoded(part, arrays) for part in value.get("fields", ())]  # as format 1 has them
    return _named(value["class"], marked_classes)(*in_order, **_decoded(value.get("named"), arrays) or {})


def _subclasses(cls: type) -> Iterator[type]:
    subclass: type
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _named(name: str, known: Any) -> Any:
    """The latest known class of this name. A file never makes us import or call anything else."""
    if name in dir(rl_agents):
        getattr(rl_agents, name)  # ours load on first use
    found = [cls for cls in known if cls.__name__ == name]
    if not found:
        raise ValueError(f"this agent uses the class {name}: define or import it before loading")
    return found[-1]

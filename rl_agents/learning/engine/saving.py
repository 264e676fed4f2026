"""Save a learner, and load it to carry on exactly as it would have.

The file is an archive (see `rl_envs.files.archive`) of the learner's class name and arguments and every
array of its core by dotted path. Renaming a field of a rule therefore changes the format.
"""

import hashlib
import json
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

import rl_agents
from rl_agents.learning.engine import migration, training
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.loops import idly_wrapped
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.parts import storage
from rl_agents.policies.forms import Weights
from rl_envs import MDP, TabularEnv, checks
from rl_envs.files import archive
from rl_envs.jit import marked_classes
from rl_envs.model.lookup import describe
from rl_envs.wrappers import wrappers

FORMAT = 2
OTHER_MODEL = "another model. If only the order of numbered labels differs, build the model with sort=False"
GENERATORS = {"PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"}


def save(agent: Learner, path: str | PathLike[str]) -> None:
    arrays = {name: np.asarray(part) for name, part in _state(agent)}
    inner = agent.env.unwrapped
    header: dict[str, Any] = {
        "format": FORMAT,
        "class": type(agent).__name__,
        "parameters": _encoded(agent.parameters, arrays),
        "environment": _identity(agent.env),
        "env_seed": agent._env_seed,
        "predict_seed": agent._predict_seed,
        "place": None,
    }
    if isinstance(inner, TabularEnv) and agent._env_seed is None:
        arrays["uniform"], arrays["normal"] = inner.take_draws(0)
        inner.return_draws(arrays["uniform"], arrays["normal"])
        header["place"] = {
            "state": inner.state,
            "generator": _encoded(inner.np_random.bit_generator.state, arrays),
            # Another wrapper may hold state of its own, which no file has.
            "resumes": bool(training.can_resume(agent) and idly_wrapped(agent.env)),
        }
    archive.write(path, "agent", FORMAT, header | {"checksum": _checksum(header, arrays)}, arrays)


def load(path: str | PathLike[str], env: Env) -> Learner:
    """The agent that was saved to `path`, on `env`. One of our environments is put back where it was.

    A class of your own must be defined before you load an agent that uses it.
    """
    header, arrays = archive.read(path, "agent", FORMAT)
    # Compiled code trusts the indices in its arrays, so they must be the very ones that it wrote.
    if header.pop("checksum", None) != _checksum(header, arrays):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    here = _identity(env)
    for key, saved in header["environment"].items():
        if saved not in (None, here[key]) and not (
            key == "id" and here["model"] and header["environment"]["model"]
        ):
            what = f"the {key.replace('_', ' ')} {saved}, not {here[key]}" if key != "model" else OTHER_MODEL
            raise ValueError(
                f"{path} is for another environment, {header['environment']['id']}: it has {what}"
            )
    kind, parameters = _named(header["class"], _subclasses(Learner)), _decoded(header["parameters"], arrays)
    if "format" not in header:
        migration.from_format_1(kind, env, parameters, arrays)
    for name in ("policy", "behaviour") if issubclass(kind, Predictor) else ():
        if isinstance(parameters.get(name), np.ndarray):  # masks that come to light later still apply to it
            parameters[name] = Weights(parameters[name])
    agent = kind(env, **parameters)
    _restore(agent, arrays, path)
    agent._predict_seed, agent._env_seed = header["predict_seed"], header["env_seed"]
    if header["place"] and isinstance(env.unwrapped, TabularEnv):
        _put_back(agent, env.unwrapped, header["place"], arrays)
    elif agent._env_seed is None:  # an environment that we cannot restore still gets a repeatable seed
        agent._env_seed = agent._predict_seed + agent.steps
    return agent


def _state(agent: Learner) -> Iterator[tuple[str, Any]]:
    """Each array and record of the core once, under the first path that reaches it."""
    seen = set()
    for path, part in storage.leaves(agent._core, "core"):
        if isinstance(part, (np.ndarray, np.void)) and id(part) not in seen:
            seen.add(id(part))
            yield path, part


def _restore(agent: Learner, arrays: dict[str, np.ndarray], path: Any) -> None:
    rows = {
        id(part): arrays[name] for name, part in _state(agent) if name.endswith(".rows") and name in arrays
    }

    def resized(part: Any) -> Any:
        if storage.is_buffer(part) and id(part.rows) in rows:
            return part._replace(rows=np.zeros(len(rows[id(part.rows)]), part.rows.dtype))
        return part

    agent._set_core(storage.rebuilt(agent._core, resized))
    for name, part in _state(agent):
        saved = arrays.get(name)
        if saved is None or saved.shape != part.shape or saved.dtype.names != part.dtype.names:
            raise ValueError(f"{path} does not fit {type(agent).__name__} as it is defined now: see {name}")
        for key in part.dtype.names or [...]:
            part[key] = saved[key]


def _put_back(
    agent: Learner, inner: TabularEnv, place: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    agent.env.reset(options={"state": place["state"]})
    state = _decoded(place["generator"], arrays)
    generator = getattr(np.random, checks.choice("generator", state["bit_generator"], GENERATORS))()
    generator.state = state
    inner.np_random = np.random.Generator(generator)
    inner.return_draws(arrays["uniform"], arrays["normal"])
    if place["resumes"]:
        for wrapper in wrappers(agent.env):
            if isinstance(wrapper, TimeLimit):
                wrapper._elapsed_steps = int(agent.seen.clock["length"])  # type: ignore[assignment]
        agent._left_at = training.resume_point(agent)


def _identity(env: Env) -> dict[str, Any]:
    inner = env.unwrapped
    try:
        model = MDP.claimed(describe(inner))
        parts = *model.outcomes, model.known_start(), model.mask
        # Rounded, because a model built from exp or log may differ in its last bits on another machine.
        digest = _checksum(
            {}, {str(i): np.round(p, 9) + 0 if p.dtype == float else p for i, p in enumerate(parts)}
        )
    except ValueError:
        digest = None
    return {
        "observation_space": str(env.observation_space),
        "action_space": str(env.action_space),
        "model": digest,
        "id": inner.spec.id if inner.spec else type(inner).__name__,
    }


def _checksum(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        for key in array.dtype.names or [...]:  # field by field: the padding between them is arbitrary
            digest.update(f"{name}{array.shape}".encode() + array[key].tobytes())
    return digest.hexdigest()


def _encoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """An argument as JSON. Its arrays are added to `arrays`."""
    if value is None or isinstance(value, (bool, int, float, str, np.generic)):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, dict):
        return {"dict": {name: _encoded(part, arrays) for name, part in value.items()}}
    if hasattr(type(value), "_fields"):
        return {"class": type(value).__name__, "fields": [_encoded(part, arrays) for part in value]}
    if np.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"an agent with the argument {value!r} cannot be saved")
    arrays[name := f"argument{len(arrays)}"] = np.asarray(value)
    return {"array": name}


def _decoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(value, dict):
        return value
    if "dict" in value:
        return {name: _decoded(part, arrays) for name, part in value["dict"].items()}
    if "array" in value:
        return arrays[value["array"]]
    return _named(value["class"], marked_classes)(*(_decoded(part, arrays) for part in value["fields"]))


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

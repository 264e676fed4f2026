"""A run as a header and arrays, and back again, so that it carries on exactly as it would have.

The arrays go by the names that each part declares with `storage.stores`.
"""

import hashlib
import json
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.lib.recfunctions import repack_fields

from rl_agents.learning.engine.run import Env, Run
from rl_agents.learning.parts import storage
from rl_envs import MDP, TabularEnv, checks
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.envs.stand_ins import idly_wrapped, set_timers
from rl_envs.files import archive
from rl_envs.files.atomic import FileName
from rl_envs.model.lookup import describe

FORMAT = 2
GENERATORS = {"PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"}
Arrays = dict[str, np.ndarray]


def save(path: FileName, run: Run, learner: str, parameters: dict[str, Any]) -> None:
    arrays, inner = state(run), run.env.unwrapped
    header: dict[str, Any] = {
        "format": FORMAT,
        "class": learner,
        "parameters": _encoded(parameters, arrays),
        "environment": identity(run.env),
        "env_seed": run.env_seed,
        "predict_seed": run.predict_seed,
        "place": None,
    }
    if isinstance(inner, TabularEnv) and run.env_seed is None:
        arrays["uniform"], arrays["normal"] = inner.take_draws(0)
        inner.return_draws(arrays["uniform"], arrays["normal"])
        header["place"] = _place(run, inner.state, arrays)
    elif isinstance(inner, SimulatedEnv) and run.env_seed is None and inner.state is not None:
        arrays["physics"], header["place"] = np.array(inner.state, float), _place(run, None, arrays)
    archive.write(path, "agent", FORMAT, header | {"checksum": checksum(header, arrays)}, arrays)


def _place(run: Run, state: int | None, arrays: Arrays) -> dict[str, Any]:
    return {
        "state": state,
        "generator": _encoded(run.env.unwrapped.np_random.bit_generator.state, arrays),
        # Another wrapper may hold state of its own, which no file has.
        "resumes": bool(run.can_resume() and idly_wrapped(run.env)),
    }


def state(run: Run) -> Arrays:
    """All that a run has learned and counted, by name."""
    return {
        name: repack_fields(storage.kept_rows(part)) if storage.is_buffer(part) else np.asarray(part)
        for name, part in storage.stored(run.core).items()
    }


def restore(run: Run, header: dict[str, Any], arrays: Arrays) -> None:
    """Make a new run the one that was saved. `header` has had its generator's state decoded."""
    for name, part in storage.stored(run.core).items():
        if storage.is_buffer(part):
            part.fill["used"] = len(arrays.get(name, ()))
    run.set_core(storage.grown(run.core))
    if run.slotted:
        run.make_room(len(arrays.get("experience.legal", run.seen.legal)))
    for name, part in storage.stored(run.core).items():
        target, saved = storage.kept_rows(part) if storage.is_buffer(part) else part, arrays.get(name)
        keys = target.dtype.names or ()
        if saved is None or saved.shape != target.shape or not set(keys) <= set(saved.dtype.names or ()):
            raise ValueError(f"see {name}")
        for key in keys or [...]:
            target[key] = saved[key]

    run.predict_seed, run.env_seed = header["predict_seed"], header["env_seed"]
    if header["place"] and isinstance(inner := run.env.unwrapped, (TabularEnv, SimulatedEnv)):
        _put_back(run, inner, header["place"], arrays)
    elif run.env_seed is None:  # an environment that we cannot restore still gets a repeatable seed
        run.env_seed = run.predict_seed + int(run.seen.clock["steps"])


def _put_back(run: Run, inner: Any, place: dict[str, Any], arrays: Arrays) -> None:
    run.env.reset(options=None if "physics" in arrays else {"state": place["state"]})
    name = checks.choice("generator", place["generator"]["bit_generator"], GENERATORS)
    generator = getattr(np.random, name)()
    generator.state = place["generator"]
    inner.np_random = np.random.Generator(generator)
    if "physics" in arrays:
        inner.state = arrays["physics"]
    else:
        inner.return_draws(arrays["uniform"], arrays["normal"])
    if place["resumes"]:
        set_timers(run.env, int(run.seen.clock["length"]))
        run.left_at = run.position()


def identity(env: Env) -> dict[str, Any]:
    """What must be the same in an environment for a saved agent to fit it."""
    inner = env.unwrapped
    try:
        model = MDP.claimed(describe(inner))
        parts = model.sample()
        # Rounded, because a model built from exp or log may differ in its last bits on another machine.
        rounded = {str(i): np.round(p, 9) + 0 if p.dtype == float else p for i, p in enumerate(parts)}
        digest = checksum({}, rounded)
    except ValueError:
        digest = None
    return {
        "observation_space": _space(env.observation_space),
        "action_space": str(env.action_space),
        "model": digest,
        "id": inner.spec.id.removeprefix("melon/") if inner.spec else type(inner).__name__,
    }


def _space(space: Any) -> str:
    """A Box would print by NumPy's options, and so differently in another program."""
    return f"Box({space.low.tolist()}, {space.high.tolist()})" if isinstance(space, Box) else str(space)


def checksum(header: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        for key in array.dtype.names or [...]:  # field by field: the padding between them is arbitrary
            digest.update(f"{name}{array.shape}".encode() + array[key].tobytes())
    return digest.hexdigest()


def _encoded(value: Any, arrays: Arrays) -> Any:
    """An argument as JSON. Its arrays are added to `arrays`."""
    if value is None or isinstance(value, (bool, int, float, str, np.generic)):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, dict):
        return {"dict": {name: _encoded(part, arrays) for name, part in value.items()}}
    if hasattr(type(value), "_fields"):
        return {"class": type(value).__name__, "named": _encoded(value._asdict(), arrays)}
    if np.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"an agent with the argument {value!r} cannot be saved")
    arrays[name := f"argument{len(arrays)}"] = np.asarray(value)
    return {"array": name}

"""A digest of everything that a value holds or reads, so that a folder resumes only the same experiment.

Data counts by content, as pickle would store it. A user's own code counts by its instructions, defaults,
closures, globals and imports. A library's code counts by name, with the library's version and source file.
"""

import copyreg
import dis
import functools
import hashlib
import importlib.util
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs import TabularEnv
from rl_envs.catalogue import CatalogueEnv
from rl_envs.wrappers import TRANSPARENT

UNKNOWN = "unknown"
MAX_PARTS = 2_000_000  # seconds of work; past it we give up
OURS = "rl_agents", "rl_envs"
PLAIN = type(None), bool, int, float, complex, str, bytes, range, type(...)
REFLECTION = {"globals", "eval", "exec", "__import__"}  # with these, code can read anything
HEAP_TYPE = 1 << 9  # the flag of a class that was made at run time
GENERATORS = "_np_random", "_np_random_seed"  # of environments and spaces, which each run seeds anew


def fingerprint(*values: Any) -> str:
    """The same in every process for equal values. If some part cannot be read, it is never the same twice."""
    try:
        return _Reader().digest(values).hex()[:32]
    except Exception as error:  # a user's object may raise anything when pickled
        return f"{UNKNOWN} {os.urandom(8).hex()} {error}"


class _Reader:
    def __init__(self) -> None:
        self.met: dict[int, tuple[Any, bytes]] = {}  # keeps each value, or its id could be used again

    def digest(self, value: Any) -> bytes:
        if type(value) in PLAIN:
            return hashlib.sha256(repr(value).encode()).digest()
        if id(value) not in self.met:
            if len(self.met) > MAX_PARTS:
                raise OverflowError("it holds too many objects")
            self.met[id(value)] = value, b"a cycle through %d" % len(self.met)
            total = hashlib.sha256(type(value).__qualname__.encode())
            if type(value) is np.ndarray and not (value.dtype.names or value.dtype.hasobject):
                total.update(f"{value.dtype}{value.shape}".encode())
                total.update(value.ravel().view(np.uint8).data)
            elif type(value) in (set, frozenset):  # their order differs between processes
                total.update(b"".join(sorted(map(self.digest, value))))
            else:
                for part in _parts(value):
                    total.update(self.digest(part))
            self.met[id(value)] = value, total.digest()
        return self.met[id(value)][1]


def _parts(value: Any) -> Any:
    """The values that make this one what it is."""
    kind = type(value)
    if kind in (tuple, list):
        return value
    if kind in (dict, MappingProxyType):
        return [part for item in value.items() for part in item]
    if kind in (np.ndarray, np.void):  # records by their fields, as the padding between them is arbitrary
        names = value.dtype.names
        return [(name, np.asarray(value[name])) for name in names] if names else [value.tolist()]
    if isinstance(value, ModuleType):
        return [value.__name__, _library(value.__name__) or _members(value)]
    if isinstance(value, type):
        library = _library(value.__module__) if _is_importable(value) else None
        return [value.__qualname__, library or (value.__bases__, _members(value))]
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        return value.co_code, value.co_consts, value.co_exceptiontable, value.co_argcount, names
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, (gym.Env, gym.Space)):
        return kind, _environment(value)
    if _library(kind.__module__):
        if callable(value) and hasattr(value, "py_func"):  # compiled by Numba
            return kind, value.py_func
        if kind in (staticmethod, classmethod, type(functools.cache(len))):
            return kind, value.__wrapped__
        if kind.__module__.startswith("torch") and hasattr(value, "detach"):
            return kind, value.detach().cpu().numpy()
    reduced = copyreg.dispatch_table.get(kind, methodcaller("__reduce_ex__", 4))(value)
    if isinstance(reduced, str):  # a global of some module
        return kind, reduced, None if _library(kind.__module__) else vars(value)
    return kind, *(list(part) if isinstance(part, Iterator) else part for part in reduced)


def _environment(env: Any) -> Any:
    """Its attributes, less those that only tell where its last episode stood."""
    kind = type(env)
    if kind in (TabularEnv, CatalogueEnv):
        return env.mdp, {name: part for name, part in vars(env).items() if name in ("step", "reset")}
    if f"{kind.__module__.partition('.')[0]}.{kind.__name__}" in TRANSPARENT and "step" not in vars(env):
        return env.env, vars(env).get("_max_episode_steps")
    return {name: part for name, part in vars(env).items() if name not in GENERATORS}


def _members(owner: Any) -> dict[str, Any]:
    """What a class or module defines, less what Python notes there for itself."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if (callable(member) or not name.startswith(("__", "_abc_")))
        and not (inspect.ismemberdescriptor(member) or name in ("__loader__", "__annotate_func__"))
    }


def _function(function: FunctionType) -> Iterator[Any]:
    library = _library(function.__globals__.get("__name__"))
    yield function.__qualname__, library
    if library and _is_importable(function):
        return
    yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
    yield [cell.cell_contents for cell in function.__closure__ or ()]
    if not library:
        yield from _reads(function.__code__, function.__globals__)


def _reads(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The globals that the code names and the modules that it imports, in its inner functions too."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            if step.argval in scope:
                yield scope[step.argval]
            elif step.argval in REFLECTION:
                raise ValueError(f"{code.co_name} calls {step.argval}")
        elif step.opname == "IMPORT_NAME":
            level = steps[number - 2].argval
            name = importlib.util.resolve_name("." * level + step.argval, scope.get("__package__"))
            yield _library(name.partition(".")[0]) or importlib.import_module(name)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _reads(constant, scope)


def _is_importable(code: Any) -> bool:
    """Whether its name says what it is, which is not so for one that a function made."""
    found = sys.modules.get(code.__module__)
    for name in code.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is code or (isinstance(code, type) and not code.__flags__ & HEAP_TYPE)


def _library(module: str | None) -> str | None:
    """What identifies an installed module; None for the user's own."""
    top = (module or "__main__").partition(".")[0]
    if top in OURS or top in sys.builtin_module_names:
        return module  # a folder checks our release
    if top == "__main__":
        return None
    if loaded := sys.modules.get(module or ""):
        file = vars(loaded).get("__file__") or getattr(sys.modules.get(top), "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(top), "origin", None)
    return _installed(file, top) if file else None


@functools.lru_cache(1024)
def _installed(file: str, package: str) -> str | None:
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        version = getattr(importlib.import_module(package), "__version__", "")
        return f"{package} {version} {hashlib.sha256(path.read_bytes()).hexdigest()}"
    standard = file == "frozen" or path.is_relative_to(sysconfig.get_path("stdlib"))
    return f"{package} {path.stem}" if standard else None

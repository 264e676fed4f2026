"""Everything that goes into a piece of machine code, as a key under which to cache it.

Numba builds in the values of globals and closure variables, and the code of all that is called. We follow
the same references through the live objects, so it does not matter which file or notebook cell made them.
"""

import builtins
import dis
import functools
import hashlib
import sys
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

from rl_envs.jit.marks import is_marked, is_ours, methods

LITERALS = {type(None), type(...), bool, int, float, complex, str, bytes, slice}
LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}  # the disk cache checks their versions
COPIED_BYTES = 10**6  # Numba copies a contiguous array up to this size, and points to any other


@dataclass(frozen=True)
class Fingerprint:
    """Equal for code that compiles to the same thing, even if it was defined twice."""

    digest: str  # of all that can be described by its contents or its name
    ids: tuple[int, ...]  # of the objects that cannot
    classes: tuple[type, ...] = field(compare=False)  # the named tuples among the rest
    objects: list[Any] = field(compare=False)  # kept alive, so that their ids and addresses stay valid
    portable: bool = field(compare=False)  # whether the digest alone identifies the code in another process


def fingerprint(code: Any, signature: tuple[Any, ...] = ()) -> Fingerprint:
    """The fingerprint of a function or class, the Numba types of its arguments, and all they refer to."""
    walk = _Walk()
    (walk.add_function if isinstance(code, FunctionType) else walk.add)(code)
    walk.add(signature)
    walk.add_module_attributes()
    digest = hashlib.sha256(repr(walk.words).encode()).hexdigest()
    return Fingerprint(digest, tuple(map(id, walk.objects)), tuple(walk.classes), walk.objects, walk.portable)


class _Walk:
    def __init__(self) -> None:
        self.words: list[Any] = []
        self.classes: list[type] = []
        self.objects: list[Any] = []
        self.portable = True
        self.visited: dict[Any, int] = {}
        self.modules: list[ModuleType] = []  # those used as values, as in `settings = config`
        self.names: set[str] = set()  # every name in the code so far

    def add(self, value: Any) -> None:
        if type(value) in LITERALS or isinstance(value, np.dtype):
            self.words.append(repr(value))
        elif isinstance(value, tuple):
            self.words.append(len(value))
            for part in value if type(value) is tuple else (type(value), *value):
                self.add(part)
        elif isinstance(value, (np.ndarray, np.generic)):
            self.add_array(value)
        elif not isinstance(value, (FunctionType, type, types.Type, ModuleType)):
            self.add_object(value)
        elif value in self.visited:
            self.words.append(("again", self.visited[value]))
        else:
            self.visited[value] = len(self.visited)
            self.add_definition(value)

    def add_definition(self, value: Any) -> None:
        if isinstance(value, types.Type):
            self.add((type(value).__name__, value.key))
        elif isinstance(value, ModuleType):
            self.words.append(value.__name__)
            self.modules.append(value)
        elif isinstance(value, FunctionType) and is_marked(value):
            self.add_function(value)
        elif isinstance(value, type) and hasattr(value, "_fields"):
            self.portable &= is_ours(value)
            self.classes.append(value)
            self.add((value.__module__, value.__qualname__, value._fields))
            self.add(tuple(getattr(value, "_field_defaults", {}).items()))
            for name, method in methods(value).items():
                self.words.append(name)
                self.add_function(method)
        else:
            self.add_object(value)

    def add_function(self, function: FunctionType) -> None:
        self.portable &= is_ours(function)
        digest, names, reads = _analysed(function.__code__)
        self.words.append((function.__module__, digest, is_marked(function)))
        self.names |= names
        self.add((function.__defaults__, tuple((function.__kwdefaults__ or {}).items())))
        for name, *attributes in reads:
            value = _variable(function, name)
            for attribute in attributes:
                if isinstance(value, ModuleType):
                    value = getattr(value, attribute, NotImplemented)
            self.add(value)

    def add_array(self, array: Any) -> None:
        self.words.append((repr(array.dtype), array.shape, array.strides, type(array).__name__))
        if array.flags.forc and array.nbytes <= COPIED_BYTES:
            self.words.append(hashlib.sha256(array.tobytes()).digest())
        else:
            self.add_object(array)

    def add_object(self, value: Any) -> None:
        """Something we do not look into, such as `math.exp` or an exception class."""
        module = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", None))
        name = getattr(value, "__name__", None)
        self.words.append((module, name))
        self.objects.append(value)
        versioned = module.partition(".")[0] in LIBRARIES or module.startswith(__package__)
        self.portable &= versioned and name is not None

    def add_module_attributes(self) -> None:
        """A module that is passed around could be asked for any name that the code mentions."""
        done: set[tuple[int, str]] = set()
        while left := {(i, n) for i, m in enumerate(self.modules) for n in self.names & set(vars(m))} - done:
            done |= left
            for i, name in sorted(left):
                self.add((name, vars(self.modules[i])[name]))


def _variable(function: FunctionType, name: str) -> Any:
    """The value of a global or closure variable, or NotImplemented if it has none."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name not in cells:
        return function.__globals__.get(name, getattr(builtins, name, NotImplemented))
    try:
        return cells[name].cell_contents
    except ValueError:
        return NotImplemented


@functools.lru_cache(maxsize=1024)  # more than all of our own functions
def _analysed(code: CodeType) -> tuple[bytes, frozenset[str], tuple[tuple[str, ...], ...]]:
    """A digest of the bytecode, the names in it, and the dotted names that it reads from outside."""
    reads: list[list[str]] = []
    path: list[str] = []
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation == "LOAD_GLOBAL" or (operation == "LOAD_DEREF" and name in code.co_freevars):
            reads.append(path := [name])
        elif operation in ("LOAD_ATTR", "LOAD_METHOD") and not instruction.is_jump_target:
            path.append(name)
        elif operation != "EXTENDED_ARG":
            path = []
    names = set(code.co_names)
    constants: list[Any] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # an inner function or a comprehension
            constant, inner_names, inner_reads = _analysed(constant)
            names |= inner_names
            reads += [list(read) for read in inner_reads if read[0] not in code.co_cellvars]
        constants.append(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
    # Line numbers are left out, so that code which has only moved is not compiled again.
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars
    parts = code.co_qualname, code.co_code, code.co_exceptiontable, code.co_names, constants, arguments
    digest = hashlib.sha256(repr(parts).encode()).digest()
    return digest, frozenset(names), tuple(dict.fromkeys(map(tuple, reads)))

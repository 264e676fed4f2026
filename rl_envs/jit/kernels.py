"""The way from Python into machine code."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, typeof
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError

from rl_envs.jit import indexing  # noqa: F401  (it teaches Numba)
from rl_envs.jit.addresses import ByAddress
from rl_envs.jit.cache import DiskCache
from rl_envs.jit.dispatch import dispatcher
from rl_envs.jit.fingerprints import Fingerprint, fingerprint
from rl_envs.jit.marks import is_ours

_our_classes: set[type] = {tuple}  # a set is the quickest way to tell that they need no fingerprint


class Kernel:
    """A `function` that Python calls, compiled for each set of argument types. It releases the GIL.

    With `allocates` it may make arrays. It is compiled again when any code or constant that went into it
    has changed, and it is cached on disk if all of that code is ours.
    """

    def __init__(self, function: Callable[..., Any], *, allocates: bool = False) -> None:
        self.function, self.allocates = function, allocates
        self._ours = is_ours(function)
        self._by_form: dict[Any, Callable[..., Any]] = {}
        self._by_source: dict[Fingerprint, Callable[..., Any]] = {}  # several forms can have one type

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)(*args)

    def bind(self, *args: Any, varying: Any = None) -> Callable[..., Any]:
        """The bare machine code for arguments like `args`. It checks nothing: other types can crash it.

        If only one part of the arguments can differ in type between calls, naming it as `varying` saves time.
        """
        if config.DISABLE_JIT:
            return self.function
        form = _form(args if varying is None else varying), self._ours or fingerprint(self.function)
        code = self._by_form.get(form)
        if code is None:
            with global_compiler_lock:
                code = self._by_form[form] = self._compile(args)
        return code

    def _compile(self, args: tuple[Any, ...]) -> Callable[..., Any]:
        signature = tuple(map(typeof, args))
        source = fingerprint(self.function, signature)
        if source not in self._by_source:
            # A pinned call is over too soon to be worth giving up the GIL.
            options = {"_nrt": self.allocates, "nogil": not any(isinstance(a, ByAddress) for a in args)}
            compiler = dispatcher(self.function, source, **options)
            if source.portable and not config.BOUNDSCHECK:
                compiler._cache = DiskCache(self.function, source, options)
            try:
                self._by_source[source] = compiler.compile(signature)
            except NumbaError as error:
                raise TypeError(_innermost(str(error))) from None
        return self._by_source[source]


def _form(value: Any) -> Any:
    """A key that settles the machine code for a value, many times faster than `typeof` finds its type."""
    kind = type(value)
    if kind in (int, float, bool):
        return kind
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return kind if kind in _our_classes else _version(kind), *map(_form, value)
    if isinstance(value, np.void):
        return value.dtype
    if isinstance(value, ByAddress):
        return ByAddress, _form(value.value)
    return value if callable(value) else kind  # each `numba.njit` function is a type of its own


def _version(cls: type) -> type | Fingerprint:
    """A user's class may be defined again, or read globals that have changed since the last call."""
    if not is_ours(cls):
        return fingerprint(cls)
    _our_classes.add(cls)
    return cls


def _innermost(report: str) -> str:
    """The cause and its place, out of the pages in which Numba retells it for every caller."""
    place = re.search(r'File "[^"]*", line \d+:[^^]*\^', report)
    before = report[: place.start()] if place else report
    cause = re.split(r"Failed in nopython mode pipeline.*", before)[-1].strip().splitlines()[:4]
    shown = [textwrap.shorten(line, 200) for line in cause if line.strip()]
    advice = "Compiled code cannot make or return arrays, and calls only what is marked @compiled."
    return "\n".join(["Numba cannot compile this:", *shown, place[0] if place else "", advice])

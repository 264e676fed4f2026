"""A user's generator as machine code that kernels can take as an argument."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import config, njit
from numba.core.registry import CPUDispatcher

from rl_envs.jit.dispatch import inline_generator
from rl_envs.jit.fingerprints import fingerprint

AS_USUAL = {"_nrt": True, "error_model": "python"}  # or it would inherit those of the kernel that calls it
INLINED = {"nopython": True, "forceinline": True}
_made: dict[Any, Any] = {}  # each is a type of its own, for which every kernel is compiled anew


class _Inlined(CPUDispatcher):
    def add_overload(self, result: Any) -> None:
        inline_generator(result)
        super().add_overload(result)


def jitted(generator: Any, labels: tuple[Any, ...] | None = None) -> Callable[..., Any]:
    """A function of (state, action), compiled with its globals as they are now.

    With `labels` it takes the action's place among them, since a kernel cannot hold such labels as text.
    A Numba function is compiled afresh, as one from Numba's own disk cache cannot be looped over.
    """
    plain = getattr(generator, "py_func", generator)
    if config.DISABLE_JIT:
        return plain if labels is None else lambda state, action: plain(state, labels[action])
    # A wrong index in a plain function raises IndexError, as it does in Python.
    options = AS_USUAL | getattr(generator, "targetoptions", {"boundscheck": True}) | INLINED
    key = fingerprint(plain), repr(options), repr(labels)
    if key not in _made:
        copy = FunctionType(
            plain.__code__, dict(plain.__globals__), None, plain.__defaults__, plain.__closure__
        )
        inner = _Inlined(copy, getattr(generator, "locals", {}), options)
        by_place = labels and njit(lambda state, action: inner(state, labels[action]), **AS_USUAL)
        _made[key] = by_place or inner
    return _made[key]

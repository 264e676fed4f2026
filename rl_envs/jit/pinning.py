"""Unpacking a tuple of arrays once, so that a call costs the same however many it holds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config

from rl_envs.jit.addresses import ByAddress, load, store
from rl_envs.jit.kernels import Kernel


class Pinned(ByAddress):
    """`value`, a tuple of arrays, unpacked into native form once instead of on every call.

    Bind a kernel with this object, call the result with its `handle`, and `unpin` that inside.
    """

    def __init__(self, value: Any) -> None:
        self.value = self.handle = value
        if not config.DISABLE_JIT:
            self._memory = np.zeros(_words(value), dtype=np.uint64)
            _pin(value, self._memory)
            self.handle = self._memory.ctypes.data


unpin: Callable[[Any], Any] = (lambda handle: handle) if config.DISABLE_JIT else load


def _words(value: Any) -> int:
    """At least the size of a value's native form. An array takes five words, and two per axis."""
    return sum(map(_words, value)) + 1 if isinstance(value, tuple) else 5 + 2 * np.ndim(value)


@Kernel
def _pin(value: Any, memory: np.ndarray) -> None:
    store(value, memory)

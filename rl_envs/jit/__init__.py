"""All that we ask of Numba: plain classes and functions as machine code, cached safely on disk.

`compiled` marks code that other compiled code may call. `Kernel` is a way in from Python. Both leave the
code as plain Python under NUMBA_DISABLE_JIT=1, so it can be stepped through in a debugger.

Compiled code runs without Numba's allocator, whose reference counts would triple the time of a step. So it
cannot make or return arrays: it loops over, slices and writes to those it is given. Its error messages
are constants.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rl_envs.jit.marks import compiled, marked_classes

if TYPE_CHECKING:
    from rl_envs.jit.kernels import Kernel
    from rl_envs.jit.pinning import Pinned, unpin

__all__ = ["Kernel", "Pinned", "compiled", "marked_classes", "unpin"]
_MODULES = {"Kernel": "kernels", "Pinned": "pinning", "unpin": "pinning"}


def __getattr__(name: str) -> Any:
    """These names load Numba, which a module that only marks its code should not pay for."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Finite MDPs and the Gymnasium environments that sample them. Importing this registers their ids."""

import importlib
from typing import TYPE_CHECKING, Any

from rl_envs import registry

if TYPE_CHECKING:
    from rl_envs.envs.model_check import check_model
    from rl_envs.envs.tabular import TabularEnv
    from rl_envs.envs.vector import TabularVectorEnv
    from rl_envs.mdp import MDP

__all__ = ["MDP", "TabularEnv", "TabularVectorEnv", "check_model"]
_MODULES = {
    "MDP": "mdp",
    "TabularEnv": "envs.tabular",
    "TabularVectorEnv": "envs.vector",
    "check_model": "envs.model_check",
}


def __getattr__(name: str) -> Any:
    """Each name loads on first use, so that registering the ids costs next to nothing."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])


registry.register()

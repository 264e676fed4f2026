"""The classic problems. Most are a function that builds an MDP; `rl_envs.registry` gives them ids."""

import functools
import importlib
import inspect
import pickle
from collections.abc import Callable
from typing import Any

from rl_envs import checks
from rl_envs.envs.tabular import TabularEnv
from rl_envs.mdp import MDP
from rl_envs.registry import CATALOGUE, SIMULATED

# Models are immutable, so the latest few are shared by all who ask with the same arguments.
KEPT_MODELS, KEPT_OUTCOMES = 32, 4_000_000
_kept: dict[bytes, MDP] = {}


def builder(problem: str) -> Callable[..., MDP]:
    """The function behind an id. Its signature and docstring describe the problem's arguments.

    - `problem`: an id, such as "Forest-v0".

    >>> from rl_envs.catalogue import builder
    >>> builder("Forest-v0").__name__
    'forest'
    """
    if problem in SIMULATED:
        raise ValueError(f"{problem} is simulated and has no model to build: use gym.make({problem!r})")
    if problem not in CATALOGUE:
        raise ValueError(f"the catalogue has no {problem!r}{checks.suggestion(problem, CATALOGUE)}")
    module, function = CATALOGUE[problem].builder.split(":")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)


def build(problem: str, **arguments: Any) -> MDP:
    """The model behind an id.

    - `problem`: an id, such as "Forest-v0".
    - `arguments`: the problem's own, which `help(builder(problem))` explains.

    >>> from rl_envs.catalogue import build
    >>> build("Forest-v0", n=10).n_states
    10
    """
    global _kept
    key = _key(problem, arguments)
    if (mdp := _kept.get(key)) is not None:
        return mdp
    checks.keywords(problem, arguments, _parameters(problem))
    mdp = builder(problem)(**arguments)
    if key and _size(mdp) <= KEPT_OUTCOMES:
        room = len(_kept) < KEPT_MODELS and sum(map(_size, [*_kept.values(), mdp])) <= KEPT_OUTCOMES
        _kept = (_kept if room else {}) | {key: mdp}  # replaced whole, so threads need no lock
    return mdp


def _key(problem: str, arguments: dict[str, Any]) -> bytes:
    """Empty where the same arguments may give another model. A pickle tells 1 from True, and takes arrays."""
    if arguments.get("seed", 0) is None:
        return b""
    try:
        return pickle.dumps((problem, arguments))
    except (pickle.PicklingError, TypeError, AttributeError):
        return b""


def _size(mdp: MDP) -> int:
    return mdp.n_outcomes if mdp.stored else mdp.n_states


@functools.cache
def _parameters(problem: str) -> list[str]:
    return list(inspect.signature(builder(problem)).parameters)


class CatalogueEnv(TabularEnv):
    """What `gym.make` builds for an id in the catalogue."""

    def __init__(self, problem: str, render_mode: str | None = None, **arguments: Any) -> None:
        super().__init__(build(problem, **arguments), render_mode)

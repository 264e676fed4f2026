"""Read a model in the form that Gymnasium's toy-text environments have it."""

from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.constructors import COLUMNS, Arguments
from rl_envs.lookup import Description, NoModel, keeps_spaces, own_attribute
from rl_envs.wrappers import is_transparent, layers

FORM = "(probability, next state, reward, terminated)"


def outcomes(P: Any, layer: gym.Env[Any, Any] | None = None) -> Arguments:
    """The arguments of `MDP.from_outcomes`, for the spaces of the `layer` that has P or else P's own size."""
    shape = None if layer is None else _shape(layer)
    try:
        n_states, n_actions = shape or (len(P), len(P[0]))
        lists = [P[s][a] for s in range(n_states) for a in range(n_actions)]
        probability, onward, reward, terminated = zip(*(o for found in lists for o in found), strict=True)
    except (LookupError, TypeError, ValueError) as error:
        raise NoModel(f"P[s][a] must list {FORM} for every s and a, both from 0: {error!r}") from None
    if shape is None and any(len(P[s]) != n_actions for s in range(n_states)):
        raise NoModel("every state of P must list the same actions; or use MDP.from_transitions")
    state, action = np.divmod(np.repeat(np.arange(len(lists)), list(map(len, lists))), n_actions)
    # Nothing is read from the observation that ends an episode, so it may lie outside the space.
    inside = set(range(n_states))
    if not inside.issuperset(onward):
        onward = tuple(
            s if ends and s2 not in inside else s2
            for s, s2, ends in zip(state.tolist(), onward, terminated, strict=True)
        )
    columns = state, action, onward, probability, reward, terminated
    return {"states": n_states, "actions": n_actions} | dict(zip(COLUMNS, columns, strict=False))


def start(supplier: gym.Env[Any, Any]) -> np.ndarray | None:
    """The start distribution of the layer that has P, or of the nearest inside it that starts alike."""
    for layer in layers(supplier):
        if (found := own_attribute(layer, "initial_state_distrib")) is not None:
            return found
        if not isinstance(layer, gym.Wrapper):
            return None if layer is supplier else getattr(own_attribute(layer, "mdp"), "start", None)
        kind: Any = type(layer)
        resets_alike = kind.reset is gym.Wrapper.reset or is_transparent(kind)
        if not (resets_alike and keeps_spaces(layer)):
            break
    return None


def advised_masks(found: Description) -> np.ndarray | None:
    """(S, A): Taxi's masks. They only advise, since its P covers every action."""
    if found.same_spaces and origin(found) == "taxi":
        return np.array([found.layer.action_mask(state) for state in range(len(found.model))], dtype=bool)
    return None


def origin(found: Description) -> str:
    """The toy-text module that the model's environment comes from, such as "frozen_lake"; or ""."""
    modules = (cls.__module__.rpartition(".") for cls in type(found.layer).__mro__)
    return next((name for package, _, name in modules if package == "gymnasium.envs.toy_text"), "")


def _shape(layer: gym.Env[Any, Any]) -> tuple[int, ...]:
    spaces = layer.observation_space, layer.action_space
    sizes = [int(space.n) for space in spaces if isinstance(space, gym.spaces.Discrete) and space.start == 0]
    if len(sizes) < 2:
        raise NoModel(f"{layer} has no model: that takes a table `P` over two Discrete spaces starting at 0")
    return tuple(sizes)

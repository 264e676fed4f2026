"""The one place that decides whether a model describes an environment.

A model is an `mdp` attribute, or a toy-text `P`. It describes the environment if nothing outside it can
change what `step` and `reset` do: no wrapper, no subclass and no method set on the object.
"""

import dis
import functools
import inspect
from typing import Any, NamedTuple

import gymnasium as gym

from rl_envs.wrappers import is_transparent, layers

DYNAMICS = "step", "reset"
WRAPPER_DYNAMICS = *DYNAMICS, "observation", "action", "reward"
HOW_TO_SUPPLY = "give that class a true `P` or `mdp` of its own"


class NoModel(ValueError):
    """The environment has no model, or none that describes it."""


class Description(NamedTuple):
    """What an environment says about itself, and whether it can be believed."""

    layer: Any  # the outermost wrapper or environment that has a model, or None
    model: Any  # an MDP, or a toy-text P
    author: type | None  # the class that supplied it
    doubt: str  # why the model may not describe the environment; empty if it does
    same_spaces: bool  # whether observations and actions still mean what they do in the model

    @property
    def labelled(self) -> Any:
        """The MDP whose labels and masks hold, as they do under a wrapper that shapes rewards; or None."""
        return self.model if self.same_spaces and _is_mdp(self.model) else None


def describe(env: gym.Env[Any, Any]) -> Description:
    if not isinstance(env, gym.Env):
        hint = f"; pass gym.make({env!r})" if isinstance(env, str) else ""
        raise TypeError(f"expected a Gymnasium environment, not {type(env).__name__}{hint}")
    doubt, same_spaces = "", True
    for layer in layers(env):
        kind: Any = type(layer)
        for name in DYNAMICS:
            if is_replaced(layer, name):
                doubt = doubt or f"`{name}` has been replaced on the {kind.__name__} object"
        if is_transparent(kind):
            continue
        for name, author, change in _claims(kind):
            if (model := own_attribute(layer, name)) is not None and (name == "P" or _is_mdp(model)):
                if change:
                    doubt = doubt or f"{change}. For the model as it is, pass env.unwrapped.{name}"
                elif getattr(layer, "fickle_passenger", False):
                    doubt = doubt or (
                        "a fickle passenger changes destination outside it. "
                        "For the bare model, make the environment with fickle_passenger=False"
                    )
                doubt = doubt and f"P does not describe this environment: {doubt}"
                model = getattr(model, "_mdp", model)  # our own P is a view of an MDP
                return Description(layer, model, author, doubt, same_spaces)
        if isinstance(layer, gym.Wrapper):
            same_spaces = same_spaces and keeps_spaces(layer)
            doubt = doubt or (
                f"the wrapper {kind.__name__} may change its observations, actions or rewards. "
                f"For the bare model, pass env.unwrapped; or {HOW_TO_SUPPLY}"
            )
    doubt = f"{env} has no model: that takes a table `P` over two Discrete spaces starting at 0"
    return Description(None, None, None, doubt, False)


def is_replaced(layer: Any, method: str) -> bool:
    """Whether the object has a method of its own in place of its class's."""
    # A class's method is bound anew each time. Asking `vars` would slow every later step.
    return getattr(layer, method) is getattr(layer, method)


def own_attribute(layer: Any, name: str) -> Any:
    """The attribute or None, without asking a `__getattr__` that would fetch an inner layer's."""
    try:
        return object.__getattribute__(layer, name)
    except AttributeError:
        return None


def keeps_spaces(wrapper: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    inner = wrapper.env
    return (
        not isinstance(wrapper, (gym.ObservationWrapper, gym.ActionWrapper))
        and wrapper.observation_space == inner.observation_space
        and wrapper.action_space == inner.action_space
    )


def _is_mdp(model: Any) -> bool:
    return hasattr(model, "known_start")  # the MDP asks this module, so this module cannot import it


@functools.lru_cache(256)
def _claims(kind: type) -> list[tuple[str, type | None, str]]:
    """For `mdp` and `P`, the latest first: the class that supplies it, and how a subclass departs from it."""
    methods = WRAPPER_DYNAMICS if issubclass(kind, gym.Wrapper) else DYNAMICS
    family, claims = kind.__mro__, []
    for name in "mdp", "P":
        depth = next((depth for depth, cls in enumerate(family) if _supplies(cls, name)), len(family))
        # A base class with no `step` only holds the table, for its subclasses to sample.
        samples = any("step" in vars(cls) for cls in family[depth:] if cls is not gym.Env)
        changes = [
            f"{cls.__name__} overrides `{method}` but inherits its model, so {HOW_TO_SUPPLY}"
            for cls in family[: depth * samples]
            for method in methods
            if method in vars(cls)
        ]
        claims.append((depth, name, family[depth] if depth < len(family) else None, "".join(changes[:1])))
    return [claim[1:] for claim in sorted(claims, key=lambda claim: claim[0])]


def _supplies(cls: type, name: str) -> bool:
    """Whether the class itself defines the attribute, or assigns it other than while running."""
    members = (inspect.unwrap(member) for key, member in vars(cls).items() if key not in DYNAMICS)
    codes = (member.__code__ for member in members if inspect.isfunction(member))
    return name in vars(cls) or any(
        instruction.opname == "STORE_ATTR" and instruction.argval == name
        for code in codes
        if name in code.co_names
        for instruction in dis.get_instructions(code)
    )

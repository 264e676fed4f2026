"""Which code may be compiled. A mark is only an attribute, so it needs no Numba and survives pickling."""

from types import FunctionType
from typing import Any, TypeVar

T = TypeVar("T")

MARK = "_rl_compiled"
marked_classes: list[type] = []  # the latest definition of each, oldest first


def compiled(code: T) -> T:
    """Let rules and other compiled code call `code`. Called from Python, it stays plain Python.

    - `code`: a function, or a NamedTuple class, whose public methods are then marked. They may loop, index,
      slice and use `math`, but cannot make or return arrays.

    >>> import rl_agents as rl
    >>> @rl.compiled
    ... def clipped(error, limit):
    ...     return max(-limit, min(error, limit))
    >>> clipped(7.0, 1.0)  # a rule can now call it too
    1.0
    """
    if isinstance(code, type) and issubclass(code, tuple) and hasattr(code, "_fields"):
        name = code.__module__, code.__qualname__
        others = [cls for cls in marked_classes if (cls.__module__, cls.__qualname__) != name]
        marked_classes[:] = *others, code
    elif not isinstance(code, FunctionType):
        raise TypeError(f"@compiled takes a function or a NamedTuple class, not {code!r}")
    setattr(code, MARK, True)
    return code


def any_order(function: T) -> T:
    """Let the compiler reorder a function's sums, so that it can add several terms at a time."""
    function.fastmath = {"reassoc", "contract"}  # type: ignore[attr-defined]
    return function


def replaced(values: tuple[T, ...], place: int, value: T) -> tuple[T, ...]:
    """A tuple with one value changed. Compiled code can call this, though it cannot slice by a variable."""
    return *values[:place], value, *values[place + 1 :]


def is_marked(code: Any) -> bool:
    return hasattr(code, MARK)


def methods(cls: type) -> dict[str, FunctionType]:
    """The methods that compiled code may call, inherited ones included."""
    if not is_marked(cls):
        return {}
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {name: m for name, m in members.items() if type(m) is FunctionType and not name.startswith("_")}


def is_ours(code: Any) -> bool:
    """Whether a function or class is part of this library, and so stays as it is while a program runs."""
    return str(code.__module__).startswith(("rl_envs.", "rl_agents."))

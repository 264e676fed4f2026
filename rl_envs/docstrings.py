"""Explain a parameter once, and show it in the `help()` of every function that takes it."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def explained(entries: Mapping[str, str]) -> Callable[[F], F]:
    """Replace `{shared}` in a docstring by the entries of the parameters that it does not explain itself."""

    def fill(function: F) -> F:
        if text := function.__doc__:  # python -OO drops docstrings
            names = [name for name in inspect.signature(function).parameters if f"- `{name}`:" not in text]
            shared = "\n".join(f"- `{name}`: {entries[name]}" for name in names if name in entries)
            function.__doc__ = inspect.cleandoc(text).replace("{shared}", shared)
        return function

    return fill

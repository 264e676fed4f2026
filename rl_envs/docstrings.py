"""Explain a parameter once, and show it in the `help()` of everything that takes it."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
ENTRY = re.compile(r"^- `(\w+)`: (.*(?:\n  .*)*)", re.MULTILINE)


def explaining(glossary: str) -> Callable[[T], T]:
    """A decorator that completes the docstrings of a function, or of a class and its public methods.

    The glossary has entries of the form "- `name`: ...". A docstring's own entry takes precedence. The
    entries are listed in the order of the signature, before the example.
    """
    shared = dict(ENTRY.findall(inspect.cleandoc(glossary)))

    def decorate(code: Any) -> Any:
        text, prompt, example = inspect.cleandoc(code.__doc__ or "").partition(">>>")
        meanings = shared | dict(ENTRY.findall(text))
        names = inspect.signature(code).parameters
        entries = "\n".join(f"- `{name}`: {meanings[name]}" for name in names if name in meanings)
        code.__doc__ = "\n\n".join(filter(None, [ENTRY.sub("", text).strip(), entries, prompt + example]))
        for name, member in vars(code).items():
            if inspect.isfunction(member) and not name.startswith("_"):
                decorate(member)
        return code

    return decorate

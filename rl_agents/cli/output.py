"""What the commands share in printing."""

import math
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with null for a value that is not finite.")]


def finite(value: Any) -> Any:
    """The value, or None for infinity and NaN, which JSON cannot hold."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def printable(label: Any) -> str:
    """Its text, escaped if that would break a line or steer the terminal."""
    return str(label) if str(label).isprintable() else repr(label)

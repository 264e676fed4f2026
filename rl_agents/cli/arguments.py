"""Arguments that several commands share."""

import ast
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import gymnasium as gym

EnvName = Annotated[
    str, typer.Argument(metavar="ENV", help="An id from `melon list` or Gymnasium, or a model file.")
]
EnvArguments = Annotated[
    list[str] | None,
    typer.Option("--env-arg", "-e", metavar="NAME=VALUE", help="An argument of the environment; may repeat."),
]
Gamma = Annotated[float | None, typer.Option(help="The discount. Default: the model's own, or 0.99.")]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs as a dict. A value is a Python literal, true or false, or else text."""
    found = {}
    for pair in pairs or []:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise ValueError(f"expected NAME=VALUE, not {pair!r}")
        try:
            found[name] = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            found[name] = text
    return found


def make_env(name: str, pairs: list[str] | None = None) -> "gym.Env[Any, Any]":
    from rl_agents.problems import make

    return make(name, **settings(pairs))


def new_picture(name: str) -> Path:
    """NAME.png in this folder, or NAME-2.png and so on: an earlier picture is never overwritten.

    The file is made at once, so that a command running at the same time takes another name.
    """
    stem = re.sub(r"[^\w.-]+", "-", Path(name).name)
    number = 1
    while True:
        path = Path(f"{stem}-{number}.png" if number > 1 else f"{stem}.png")
        try:
            path.touch(exist_ok=False)
            return path
        except FileExistsError:
            number += 1

"""Arguments that several commands share."""

import contextlib
import csv
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import gymnasium as gym

OPTIONS = {"one_step=True": "--one-step", "time_format=": "--time-format ", "start=STATE": "--start STATE"}

EnvName = Annotated[
    str, typer.Argument(metavar="ENV", help="An id from `melon list` or Gymnasium, or a model file.")
]
EnvArguments = Annotated[
    list[str] | None,
    typer.Option("--env-arg", "-e", metavar="NAME=VALUE", help="An argument of the environment; may repeat."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        "-c",
        metavar="NAME=HEADING[,HEADING]",
        help="The table's own heading for a column, or nothing if it has none; may repeat.",
    ),
]
Encoding = Annotated[str | None, typer.Option(help="Of the table, such as cp1252 or gbk. Default: UTF-8.")]
PolicyColumns = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADING[,HEADING]", help="As --column, for the policy's table."),
]
PolicyEncoding = Annotated[str | None, typer.Option(help="As --encoding, for the policy's table.")]
Gamma = Annotated[float | None, typer.Option(help="The discount. Default: the model's own, or 0.99.")]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs as a dict. A value is a Python literal, true or false, or else text."""
    from rl_agents import notation

    return {name: notation.value(text, {}) for name, text in map(notation.split, pairs or [])}


def table_options(columns: list[str] | None, encoding: str | None) -> dict[str, Any]:
    """The keywords of a table's reader, for those of `-c` and `--encoding` that were given."""
    from rl_agents import notation

    found = {}
    for pair in columns or []:
        name, headings = notation.split(pair, "NAME=HEADING")
        several = [heading.strip() for heading in next(csv.reader([headings], skipinitialspace=True))]
        found[name] = several or None
    return {name: given for name, given in {"columns": found, "encoding": encoding}.items() if given}


def with_table(pairs: list[str] | None, columns: list[str] | None, encoding: str | None) -> list[str]:
    """An environment's NAME=VALUE pairs, with those for reading its table."""
    table = table_options(columns, encoding)
    return (pairs or []) + [f"{name}={given!r}" for name, given in table.items()]


def make_env(name: str, pairs: list[str] | None = None, *used: str) -> "gym.Env[Any, Any]":
    """`used` are headings of its table that the command reads besides."""
    from rl_agents.problems import make

    with naming_unused_columns(*used):
        return make(name, **settings(pairs))


def read_policy(name: str, columns: list[str] | None, encoding: str | None, exact_labels: bool) -> Any:
    """What POLICY stands for: the word uniform, or a table."""
    import rl_agents as rl

    if name == "uniform":
        return name
    if name.lower().endswith(".npz"):
        raise ValueError(f"{name} is no table. For an agent's, run: melon evaluate ENV {name} -o policy.csv")
    ours = "value", "cost", "runner_up", "loss", "changed", "behaviour", "count", "advantage"
    with naming_unused_columns(*ours):
        try:
            return rl.read_policy(name, exact_labels=exact_labels, **table_options(columns, encoding))
        except ValueError as error:
            raise ValueError(with_options(str(error), "--policy-column")) from None


def with_options(message: str, column: str = "-c") -> str:
    """The library's advice names Python's keywords. Name the command line's options instead."""
    for keyword, option in OPTIONS.items():
        message = message.replace(keyword, option)
    return re.sub(r"columns=\{'(\w+)': (?:None|(.+?))(?:, \.\.\.)?\}", rf"{column} \1=\2", message)


@contextlib.contextmanager
def naming_unused_columns(*expected: str) -> Iterator[None]:
    """Those that we write beside a table's own are `expected`, and go unmentioned."""
    from rl_envs.files.tables import unused_columns

    with unused_columns() as unused:
        yield
    for source, headings in unused:
        if headings := [heading for heading in headings if heading not in expected]:
            print(f"melon: {source}: columns not used: {', '.join(map(repr, headings))}", file=sys.stderr)

"""The `melon` command. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys

import typer

from rl_agents.cli import compare, listing, logs, show, solve, train
from rl_agents.cli.arguments import with_options

app = typer.Typer(
    help="Solve, learn and compare on tabular problems.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in compare, listing, solve, show, train, logs:
    module.register(app)


def main() -> None:
    """Bad input ends the program with one line. Set MELON_TRACEBACK=1 to see where it came from."""
    # Imports and compilation make millions of lasting objects. Searching them for garbage again and again,
    # and once more at exit, would slow a short run noticeably.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label that the stream cannot encode is escaped
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "melon", standalone_mode=False))
    except Exception as error:
        usage = getattr(error, "format_message", None)  # Typer's own errors
        expected = ValueError, TypeError, OSError, MemoryError, ImportError, RuntimeError
        if "MELON_TRACEBACK" in os.environ or not (usage or isinstance(error, expected)):
            raise
        message = usage() if usage else str(error) or repr(error)
        print("melon:", *with_options(message).split(), file=sys.stderr)
        sys.exit(2 if usage else 1)

"""melon show"""

from pathlib import Path
from typing import Annotated

import typer

from rl_agents.cli.arguments import Columns, Encoding, EnvArguments, EnvName, Gamma, make_env, with_table
from rl_agents.cli.destination import Destination, Force, picture_name, write_new


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    name: EnvName,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .png, .svg or .pdf file. Default: a new ENV.png.")
    ] = None,
    force: Force = False,
    env_arg: EnvArguments = None,
    column: Columns = None,
    encoding: Encoding = None,
    gamma: Gamma = None,
    bare: Annotated[bool, typer.Option("--bare", help="Draw the problem without solving it.")] = False,
) -> None:
    """Save a picture of a problem with its optimal values and actions."""
    from rl_agents import plot, solve
    from rl_envs import checks
    from rl_envs.files.atomic import replacing

    def save(path: Path) -> None:
        with replacing(path) as temporary:
            figure.savefig(temporary, dpi=150)

    if out:
        checks.choice("the picture's suffix", out.suffix.lower(), [".png", ".svg", ".pdf", ".jpg", ".jpeg"])
    destination = out and Destination(out, force)
    env = make_env(name, with_table(env_arg, column, encoding))
    figure = plot(env, None if bare else solve(env, gamma=gamma))
    print(destination.write(save) if destination else write_new(picture_name(name), save))

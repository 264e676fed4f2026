"""Grid worlds as text files, with a line for each row of the map."""

import inspect
from pathlib import Path

from rl_envs import checks
from rl_envs.files.atomic import FileName
from rl_envs.model.constructors import Arguments, Build, Built
from rl_envs.model.grid_world import grid_arguments

MAX_MAP_BYTES = 2**27


def read(build: Build[Built], path: FileName, encoding: str | None, options: Arguments) -> Built:
    checks.keywords("a map", options, list(inspect.signature(grid_arguments).parameters)[1:])
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_MAP_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_MAP_BYTES >> 20} MiB for a map")
    try:
        lines = file.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff").splitlines()
        return build(**grid_arguments([line for line in lines if line.strip()], **options))
    except (LookupError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None

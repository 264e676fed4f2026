"""Where a command writes. None replaces a user's file unless it is told to."""

import itertools
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]


class Destination:
    """A file to write later. It is checked now, so that no work is done in vain."""

    def __init__(self, path: Path, force: bool = False) -> None:
        self.path = path.expanduser()
        if self.path.is_dir():
            raise IsADirectoryError(f"cannot write {path}: it is a folder")
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent} to save in")
        if self.path.is_file() and not force:
            raise FileExistsError(f"{path} exists: choose another name, or replace it with --force")
        self._found = _version(self.path)

    def write(self, save: Callable[[Path], Any]) -> Path:
        """Call `save` with the path, and return that. A file that someone wrote there meanwhile is kept."""
        if self._found and (self._found == _version(self.path) or not self.path.is_file()):
            save(self.path)
            return self.path
        path = write_new(self.path, save)
        if path != self.path:
            print(f"melon: {self.path} was written by something else meanwhile, and is kept", file=sys.stderr)
        return path


def write_new(path: Path, save: Callable[[Path], Any]) -> Path:
    """Call `save` with the first free name of NAME.png, NAME-2.png and so on, and return it."""
    suffix = "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix
    for number in itertools.count(1):
        free = path.with_name(f"{path.name.removesuffix(suffix)}-{number}{suffix}") if number > 1 else path
        with suppress(FileExistsError):
            free.touch(exist_ok=False)  # only one process can succeed in this
            break
    try:
        save(free)
    except BaseException:
        free.unlink(missing_ok=True)
        raise
    return free


def picture_name(name: str) -> Path:
    """NAME.png in this folder, for an id or a file's name."""
    return Path(re.sub(r"[^\w.-]+", "-", Path(name).name) + ".png")


def _version(path: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_mtime_ns
